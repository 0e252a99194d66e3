"""Lowers each part of a syntax tree to nodes."""

from collections.abc import Callable
from functools import reduce
from itertools import pairwise
from typing import Any

from simkit.errors import SimkitError
from simkit.formula import syntax
from simkit.formula.syntax import Expr
from simkit.graph import crowds, dice, functions
from simkit.graph.faults import any_in, guarded
from simkit.graph.lookup import read_name
from simkit.graph.nodes import Node
from simkit.graph.values import Many, Single, Value
from simkit.graph.work import Work


class Lowering(Work):
    """Both sides of every `if` are lowered, so an error never hides behind a param."""

    shared: dict[int, Value] | None = None  # parts that are the same for every member of a side, by id

    def value(self, at: Expr) -> Value:
        if self.shared is not None and id(at) in self.shared:
            return self.shared[id(at)]
        rolls, personal = self.rolls, self.personal
        try:
            result = self.encounter.saw_part(self, at, _PARTS[type(at)](self, at))
        except RecursionError:
            raise self.error(at, "this is nested too deeply, counting the tables that it calls") from None
        except SimkitError as raised:
            if (problem := raised.problems[0]).place:
                raise
            raise self.error(at, problem.message, problem.help) from None
        if self.rolls != rolls:
            self.rolling.add(id(at))
        elif self.shared is not None and self.personal == personal and not isinstance(at, syntax.Name):
            self.shared[id(at)] = result
        return result

    def within(self, reached: Node, at: Expr) -> Value:
        """The value of a part that counts only in some encounters."""
        outer, self.reached = self.reached, reached
        value = self.value(at)
        self.reached = outer
        return value

    def split(self, reached: Node, at: Expr, condition: Value) -> tuple[Node, Node]:
        """Where a condition is reached and holds, and where it is reached and fails."""
        if isinstance(condition, Many) or not self.encounter.tracks_reach:
            return reached, reached
        holds = self.condition(at, condition).node
        return reached & holds, reached & ~holds

    def _constant(self, at: syntax.Constant) -> Value:
        return self.constant(at, at.value)

    def _name(self, at: syntax.Name) -> Value:
        value, personal = read_name(self, at)
        self.personal += personal
        self.names.append((at, value))
        return value

    def _list(self, at: syntax.ListOf) -> Value:
        entries = [self.one(entry, "an entry of a list") for entry in at.entries]
        entries = self.alike(at, entries or [self.number(self.graph.false)])
        return Many(tuple(entries), self.graph.const(len(at.entries)), self.graph.false)

    def _index(self, at: syntax.Index) -> Value:
        listed = self.listed(at.entries, "`[…]`")
        entries = listed.entries

        def entry(position: Single) -> Single:
            place = self.whole(at.position, position, "a position").node
            outside = self.fault(
                (place < 1) | (place > listed.size),
                at,
                "there is no position {} in a list of {}",
                self.number(place),
                self.number(listed.size),
                help="lists count from 1",
            )
            own = self.graph.entry(place, [each.fault for each in entries])
            over = entries[0].over and self.graph.entry(place, [each.over or each.node for each in entries])
            return entries[0]._replace(
                node=crowds.entry(self, place, tuple(each.node for each in entries)),
                over=over,
                fault=self.first(listed.fault, position.fault, outside, own),
            )

        return self.each(at, [at.position], entry)

    def _call(self, at: syntax.Call) -> Value:
        if at.key in self.encounter.rules.tables:
            return self.encounter.table(at.key).call(self, at)
        self.personal += at.key == "received"
        return functions.call(self, at)

    def _negative(self, at: syntax.Negative) -> Value:
        if isinstance(at.operand, syntax.Constant) and not isinstance(at.operand.value, str):
            return self.constant(at, -at.operand.value)
        zero = self.number(self.graph.false)
        return self.each(
            at, [at.operand], lambda a: self.arithmetic(at, "-", zero, self.numeric(at.operand, a))
        )

    def _not(self, at: syntax.Not) -> Value:
        return self.each(at, [at.operand], lambda a: self.truth(~self.condition(at.operand, a).node, a.fault))

    def _arithmetic(self, at: syntax.Arithmetic) -> Value:
        def work(*values: Single) -> Single:
            result = self.numeric(at.operands[0], values[0])
            for sign, part, value in zip(at.signs, at.operands[1:], values[1:], strict=True):
                if sign == "mod":
                    self.whole(at.operands[0] if len(at.signs) == 1 else at, result, "each side of `mod`")
                    self.whole(part, value, "each side of `mod`")
                result = self.arithmetic(at, sign, result, self.numeric(part, value))
            return result

        return self.each(at, at.operands, work)

    def _logic(self, at: syntax.Logic) -> Value:
        values, reached = [], self.reached
        for part in at.operands:
            values.append(self.within(reached, part))
            reached = self.split(reached, part, values[-1])[at.word == "or"]

        def join(a: Single, b: Single) -> Single:
            fault = b.fault.high and guarded(a.node if at.word == "and" else ~a.node, b.fault)
            node = a.node & b.node if at.word == "and" else a.node | b.node
            return self.truth(node, a.fault, self.graph.node(fault))

        return self.spread(
            at, at.operands, values, lambda *all_: reduce(join, map(self.condition, at.operands, all_))
        )

    def _compare(self, at: syntax.Compare) -> Value:
        def work(*values: Single) -> Single:
            links = zip(at.signs, pairwise(at.operands), pairwise(values), strict=True)
            return reduce(self._both, (self.compare(at, sign, parts, *pair) for sign, parts, pair in links))

        return self.each(at, at.operands, work)

    def _both(self, a: Single, b: Single) -> Single:
        return self.truth(a.node & b.node, a.fault, b.fault)

    def _between(self, at: syntax.Between) -> Value:
        return self._compare(syntax.Compare((at.low, at.value, at.high), ("<=", "<="), span=at.span))

    def _among(self, at: syntax.Among) -> Value:
        value, options = self.value(at.value), self.listed(at.options, "`in`")
        if isinstance(value, Many) and id(at.options) in self.rolling:
            raise self.spreads_a_die(at.options)
        written = at.options.entries if isinstance(at.options, syntax.ListOf) else ()

        def work(one: Single) -> Single:
            found, faults = self.graph.false, [one.fault, any_in(options)]
            for index, (option, present) in enumerate(options.with_presence() if options.size.high else ()):
                part = written[index] if written else at.options
                if written and isinstance(part, syntax.Constant):
                    option = self.constant(part, part.value)
                same = self.compare(at, "==", (at.value, part), one, option)
                found |= present & same.node
                faults.append(guarded(present, same.fault))
            return self.truth(found, *faults)

        return self.spread(at, [at.value], [value], work)

    def _if(self, at: syntax.If) -> Value:
        conditions, results, reached = [], [], self.reached
        for condition, result in zip(at.conditions, at.results, strict=False):
            conditions.append(self.within(reached, condition))
            taken, reached = self.split(reached, condition, conditions[-1])
            results.append(self.within(taken, result))
        results.append(self.within(reached, at.results[-1]))

        def work(*values: Single) -> Single:
            *options, chosen = self.alike(at, values[len(conditions) :])
            for part, condition, option in reversed(list(zip(at.conditions, values, options, strict=False))):
                chosen = self.choose(self.condition(part, condition), option, chosen)
            return chosen

        lists = [each for each in results if isinstance(each, Many)]
        tests = [each for each in conditions if isinstance(each, Single)]
        if len(lists) == len(results) and len(tests) == len(conditions):
            # Single tests choose a whole list, so the lists need not be as long as each other.
            size = work(*tests, *(self.number(each.size, each.fault) for each in lists))
            longest = max(len(each.entries) for each in lists)
            padded = (each.entries + each.entries[:1] * (longest - len(each.entries)) for each in lists)
            results = [Many(entries, size.node, size.fault) for entries in padded]
        return self.spread(at, at.conditions + at.results, conditions + results, work)

    def _given(self, at: syntax.Given) -> Value:
        raise self.error(at, "`given` can stand only in a reported figure")


_PARTS: dict[type, Callable[[Lowering, Any], Value]] = {
    syntax.Constant: Lowering._constant,
    syntax.Name: Lowering._name,
    syntax.ListOf: Lowering._list,
    syntax.Index: Lowering._index,
    syntax.Call: Lowering._call,
    syntax.Negative: Lowering._negative,
    syntax.Not: Lowering._not,
    syntax.Arithmetic: Lowering._arithmetic,
    syntax.Logic: Lowering._logic,
    syntax.Compare: Lowering._compare,
    syntax.Among: Lowering._among,
    syntax.Between: Lowering._between,
    syntax.If: Lowering._if,
    syntax.Chance: dice.chance,
    syntax.Dice: dice.total,
    syntax.Given: Lowering._given,
}
