"""The working of one formula for one owner: its types, its faults, and arithmetic on single values."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from fractions import Fraction
from math import lcm
from typing import TYPE_CHECKING

from simkit.errors import SimkitError, did_you_mean
from simkit.files.rules import Plain
from simkit.formula.syntax import Comparison, Constant, Expr, Formula, Sign
from simkit.graph.faults import Site, first_of, guarded
from simkit.graph.folding import Graph
from simkit.graph.nodes import Node, Op, RollKey
from simkit.graph.values import Kind, Many, Owner, Single, Value, Words
from simkit.limits import LARGEST, SMALLEST

if TYPE_CHECKING:
    from simkit.graph.encounter import Encounter

NUMBER, TRUTH, TEXT, FRACTION = Kind.NUMBER, Kind.TRUTH, Kind.TEXT, Kind.FRACTION
TOO_LARGE = "a value here is beyond 64 bits (about 9 billion billion)"
MAKE_WHOLE = "make it whole with `floor(…)`, `ceil(…)` or `round(…)`"
_OPERATIONS = {Op.ADD: Graph.add, Op.SUB: Graph.subtract, Op.MUL: Graph.multiply}
COMPARISONS: dict[Comparison, Callable[[Node, Node], Node]] = {
    "==": Node.equals,
    "!=": lambda a, b: ~a.equals(b),
    "<": Node.__lt__,
    "<=": Node.__le__,
    ">": Node.__gt__,
    ">=": Node.__ge__,
}


class Work(ABC):
    def __init__(
        self, encounter: "Encounter", formula: Formula, name: str, owner: Owner, stepped: bool, path: str = ""
    ) -> None:
        self.encounter = encounter
        self.graph = encounter.graph
        self.formula = formula
        self.name = name
        self.owner = owner
        self.stepped = stepped
        self.path = path  # leads to this formula from the name's own, through a table's row or a `start`
        self.reached = encounter.present(owner)  # where the part in hand counts: a skipped draw takes no card
        self.names: list[tuple[Expr, Value]] = []  # those read so far
        self.rolls = 0
        self.personal = 0  # how often it has read what differs between the members of a side
        self.rolling: set[int] = set()  # ids of the parts that hold an unnamed die

    @abstractmethod
    def value(self, at: Expr) -> Value: ...

    def error(self, at: Expr, message: str, help: str = "") -> SimkitError:
        return self.formula.error(at, message, help)

    def roll_key(self, site: str) -> RollKey:
        self.rolls += 1
        return RollKey(self.name, *self.owner, self.path + site, self.stepped)

    def fault(self, where: Node, at: Expr, message: str, *culprits: Single, help: str = "") -> Node:
        if where is self.graph.false:
            return where
        names = tuple(
            (self.formula.quote(name), value)
            for name, value in self.names
            if at.span[0] <= name.span[0] < at.span[1]
        )
        site = Site(self.formula, at, self.owner, self.stepped, message, help, culprits, names)
        return where.select(self.encounter.builder.number_site(site, where), 0)

    def first(self, *faults: Node) -> Node:
        return first_of(faults, self.graph.false)

    def number(self, node: Node, *faults: Node) -> Single:
        return Single(node, NUMBER, self.first(*faults))

    def truth(self, node: Node, *faults: Node) -> Single:
        return Single(node, TRUTH, self.first(*faults))

    def constant(self, at: Expr, value: Plain) -> Single:
        single = self.encounter.builder.plain(value)
        if isinstance(value, str) or (
            SMALLEST <= value.numerator <= LARGEST and value.denominator <= LARGEST
        ):
            return single
        over = single.over and self.graph.true
        return single._replace(over=over, fault=self.fault(self.graph.true, at, TOO_LARGE))

    # Types

    def mismatch(self, at: Expr, value: Value, wanted: str, help: str = "") -> SimkitError:
        found = "a list" if isinstance(value, Many) else value.kind.value
        return self.error(at, f"`{self.formula.quote(at)}` is {found}, but {wanted}", help)

    def one(self, at: Expr, role: str) -> Single:
        value = self.value(at)
        if isinstance(value, Many):
            raise self.mismatch(at, value, f"{role} is one value", "use `count(…)`, `sum(…)` or `[1]`")
        return value

    def listed(self, at: Expr, function: str) -> Many:
        value = self.value(at)
        if isinstance(value, Single):
            lists = "lists are `members.NAME`, `sides.NAME`, `pool(3d6)` and `[a, b, c]`"
            raise self.mismatch(at, value, f"{function} needs a list", lists)
        return value

    def numeric(self, at: Expr, value: Single) -> Single:
        if value.kind is TEXT:
            raise self.mismatch(at, value, "a number is needed here")
        return value._replace(kind=NUMBER) if value.kind is TRUTH else value

    def whole(self, at: Expr, value: Single, role: str) -> Single:
        if value.kind is FRACTION:
            raise self.mismatch(at, value, f"{role} must be a whole number", MAKE_WHOLE)
        return self.numeric(at, value)

    def condition(self, at: Expr, value: Single) -> Single:
        if value.kind is not TRUTH:
            example = "== '…'" if value.kind is TEXT else "> 0"
            compare = f"compare it, as in `{self.formula.quote(at)} {example}`"
            raise self.mismatch(at, value, "true or false is needed here", compare)
        return value

    def alike(self, at: Expr, values: Sequence[Single]) -> list[Single]:
        """Values that can stand in for each other, all given one type."""
        kinds = {value.kind for value in values}
        if kinds == {TEXT}:
            words = Words.union(value.words for value in values)
            return [value._replace(words=words) for value in values]
        if len(kinds) == 1:
            return list(values)
        if TEXT in kinds:
            other = min((kind.value for kind in kinds - {TEXT}), key=len)
            raise self.error(at, f"this mixes text with {other}", "make every result text, or none")
        if FRACTION in kinds:
            return [value._replace(kind=FRACTION, over=value.over or self.graph.true) for value in values]
        return [value._replace(kind=NUMBER) for value in values]

    # Lists

    def spread(
        self, at: Expr, parts: Sequence[Expr], values: Sequence[Value], work: Callable[..., Single]
    ) -> Value:
        """Works entry by entry, with each single value spread across the lists."""
        lists = [value for value in values if isinstance(value, Many)]
        if not lists:
            return work(*values)
        for part, value in zip(parts, values, strict=True):
            if isinstance(value, Single) and id(part) in self.rolling:
                raise self.spreads_a_die(part)
        size = lists[0].size
        if any(each.size is not size for each in lists):
            lengths = " and ".join(
                str(each.size.low) if each.size.fixed else "a rolled number" for each in lists
            )
            raise self.error(
                at,
                f"these lists do not pair up: their lengths are {lengths}",
                "two lists pair up if they come from the same side, or have the same fixed length\n"
                "to pair others, cut both with `top(list, min(size(a), size(b)))`",
            )
        length = min(len(each.entries) for each in lists)
        columns = [
            value.entries[:length] if isinstance(value, Many) else [value] * length for value in values
        ]
        return Many(tuple(map(work, *columns)), size, self.first(*(each.fault for each in lists)))

    def spreads_a_die(self, at: Expr) -> SimkitError:
        return self.error(
            at,
            "an unnamed die is spread across a list: it could be one roll for all, or one each",
            "name it in `[side]` for one shared roll, or in `[member]` for one each",
        )

    def each(self, at: Expr, parts: Sequence[Expr], work: Callable[..., Single]) -> Value:
        return self.spread(at, parts, [self.value(part) for part in parts], work)

    # Arithmetic, on values that have passed `numeric`

    def checked(self, at: Expr, op: Op, a: Node, b: Node, faults: list[Node]) -> Node:
        faults.append(self.fault(self.graph.overflows(op, a, b), at, TOO_LARGE))
        return _OPERATIONS[op](self.graph, a, b)

    def over_one_denominator(
        self, at: Expr, a: Single, b: Single, faults: list[Node]
    ) -> tuple[Node, Node, Node]:
        """Both numerators, and what `a`'s denominator was multiplied by."""
        a_over, b_over = a.over or self.graph.true, b.over or self.graph.true
        if a_over is b_over:
            return a.node, b.node, self.graph.true
        if a_over.fixed and b_over.fixed:
            common = lcm(a_over.low, b_over.low)
            a_over, b_over = self.graph.const(common // b_over.low), self.graph.const(common // a_over.low)
        a_node = self.checked(at, Op.MUL, a.node, b_over, faults)
        return a_node, self.checked(at, Op.MUL, b.node, a_over, faults), b_over

    def arithmetic(self, at: Expr, sign: Sign, a: Single, b: Single) -> Single:
        faults = [a.fault, b.fault]
        op = Op.ADD if sign == "+" else Op.SUB if sign == "-" else Op.MUL
        if sign == "mod":
            return self._remainder(at, a, b)
        if sign == "/":
            b = self._reciprocal(at, b, faults)
        if a.over is None and b.over is None:
            return self.number(self.checked(at, op, a.node, b.node, faults), *faults)
        if op is Op.MUL:
            left, right, scale = a.node, b.node, b.over or self.graph.true
        else:
            left, right, scale = self.over_one_denominator(at, a, b, faults)
        top = self.checked(at, op, left, right, faults)
        over = self.checked(at, Op.MUL, a.over or self.graph.true, scale, faults).at_least(1)
        if top.fixed and over.fixed:
            return self.constant(at, Fraction(top.low, over.low))._replace(fault=self.first(*faults))
        return Single(top, FRACTION, self.first(*faults), over)

    def magnitude(self, at: Expr, node: Node, faults: list[Node]) -> Node:
        if node.low >= 0:
            return node
        return node.at_least(self.checked(at, Op.SUB, self.graph.false, node, faults)).at_least(0)

    def _divisor(self, at: Expr, node: Node, faults: list[Node]) -> Node:
        guard = "guard it, as in `if n != 0 then … else 0`"
        faults.append(self.fault(node.equals(0), at, "division by zero", help=guard))
        return self.magnitude(at, node, faults).at_least(1)

    def _reciprocal(self, at: Expr, value: Single, faults: list[Node]) -> Single:
        top = value.over or self.graph.true
        over = self._divisor(at, value.node, faults)
        return Single((value.node < 0).select(0 - top, top), FRACTION, value.fault, over)

    def _remainder(self, at: Expr, a: Single, b: Single) -> Single:
        faults = [a.fault, b.fault]
        left = a.node % self._divisor(at, b.node, faults)
        return self.number(left + (left > 0).select(b.node.at_most(0), 0), *faults)

    def compare(self, at: Expr, sign: Comparison, parts: Sequence[Expr], a: Single, b: Single) -> Single:
        faults = [a.fault, b.fault]
        if a.kind is TEXT and b.kind is TEXT:
            if sign not in ("==", "!="):
                raise self.error(at, f"text cannot be compared with `{sign}`", "use `==`, `!=` or `in`")
            self._check_word(parts[1], b, parts[0], a)
            self._check_word(parts[0], a, parts[1], b)
        elif TEXT in (a.kind, b.kind):
            other = b if a.kind is TEXT else a
            raise self.error(
                at, f"this compares text with {other.kind.value}", "a word goes in single quotes"
            )
        left, right, _ = self.over_one_denominator(at, a, b, faults)
        return self.truth(COMPARISONS[sign](left, right), *faults)

    def _check_word(self, at: Expr, word: Single, other_at: Expr, other: Single) -> None:
        allowed = dict(other.words.spellings)
        if isinstance(at, Constant) and not other.words.open and word.node.low not in allowed:
            options = ", ".join(f"'{each}'" for each in list(allowed.values())[:12])
            advice = did_you_mean(str(at.value), allowed.values()) or f"it can be {options}"
            raise self.error(at, f"`{self.formula.quote(other_at)}` is never '{at.value}'", advice)

    def choose(self, condition: Single, then: Single, otherwise: Single) -> Single:
        """One of two values that are `alike`. Only the chosen one's fault counts."""
        chosen, fault = condition.node, condition.fault
        if then.fault.high or otherwise.fault.high:
            fault = self.first(fault, guarded(chosen, then.fault), guarded(~chosen, otherwise.fault))
        over = then.over and otherwise.over and chosen.select(then.over, otherwise.over)
        return Single(chosen.select(then.node, otherwise.node), then.kind, fault, over, then.words)
