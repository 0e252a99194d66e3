"""What can be known of a node's values beyond its `low..high`."""

from itertools import product
from math import inf

from simkit.graph.folding import ARITHMETIC
from simkit.graph.nodes import Loop, Node, Op, in_order
from simkit.limits import LARGEST, SMALLEST

WIDTHS = (1, 2, 4, 8)
FEW = 32
_PASSES_VALUES_ON = {Op.SELECT, Op.MIN, Op.MAX, Op.ADD, Op.SUB, Op.MUL}


def width_of(low: int, high: int) -> int:
    """The bytes of the narrowest signed lane that holds the range."""
    reach = max(high, ~low)
    return 1 if reach < 1 << 7 else 2 if reach < 1 << 15 else 4 if reach < 1 << 31 else 8


def never_above(a: Node, b: Node, depth: int = 8) -> bool:
    """Whether `a <= b` follows from their ranges, or from how `min` and `max` made them."""
    if a is b or a.high <= b.low:
        return True
    if not depth:
        return False
    if a.op is Op.MAX:
        return all(never_above(each, b, depth - 1) for each in a.args)
    if b.op is Op.MIN:
        return all(never_above(a, each, depth - 1) for each in b.args)
    pairs = [(each, b) for each in a.args if a.op is Op.MIN]
    pairs += [(a, each) for each in b.args if b.op is Op.MAX]
    return any(never_above(*pair, depth - 1) for pair in pairs)


def few_values(root: Node) -> list[int] | None:
    """Every value that the node might have, if they are few."""
    known: dict[Node, set[int] | None] = {}
    for node in in_order([root], _value_sources):
        values = _values(node, [known[source] for source in _value_sources(node)])
        if values is None and node.high - node.low < FEW:
            values = set(range(node.low, node.high + 1))
        known[node] = values if values is not None and len(values) <= FEW else None
    found = known[root]
    return None if found is None else sorted(found)


def _value_sources(node: Node) -> tuple[Node, ...]:
    if node.op not in _PASSES_VALUES_ON or node.high - node.low < 2 or node.low == SMALLEST:
        return ()
    return node.args[1:] if node.op is Op.SELECT else node.args


def _values(node: Node, sources: list[set[int] | None]) -> set[int] | None:
    if node.op is Op.LOOKUP:
        return set(node.data.values)
    known = [source for source in sources if source is not None]
    if len(known) != 2:
        return None
    if node.op in ARITHMETIC:
        return {ARITHMETIC[node.op](a, b) for a, b in product(*known)}
    return {value for value in known[0] | known[1] if node.low <= value <= node.high}


def reach(loop: Loop, state: Node) -> tuple[int, int]:
    """The range that a state cannot leave within the loop's limit, given the ranges assumed for states."""
    start, after = loop.start[state], loop.next[state]
    low, high = min(start.low, after.low), max(start.high, after.high)
    if low < state.low:
        low = -_furthest(loop, state, -1)
    if high > state.high:
        high = _furthest(loop, state, 1)
    return max(low, SMALLEST), min(high, LARGEST)


def _furthest(loop: Loop, state: Node, way: int) -> int:
    """Bounds each node, times `way`, by `max(base, state + growth)`, and then takes every step."""

    def top(node: Node, sign: int = 1) -> int:
        return node.high if way * sign > 0 else -node.low

    def in_the_end(bound: tuple[float, float]) -> float:
        return max(bound[0], top(loop.start[state])) + max(bound[1], 0) * loop.limit

    def sources(node: Node) -> tuple[Node, ...]:
        return node.args if node.stepped and node.op in _PASSES_VALUES_ON and node.low > SMALLEST else ()

    bounds: dict[Node, tuple[float, float]] = {}
    for node in in_order([loop.next[state]], sources):
        inner = [bounds[source] for source in sources(node)][-2:]
        growing = [at for at, (_, growth) in enumerate(inner) if growth > -inf]
        if node is state:
            bounds[node] = (-inf, 0)
        elif not growing or node.op is Op.MUL:
            bounds[node] = (top(node), -inf)
        elif node.op is (Op.MIN if way > 0 else Op.MAX):
            bounds[node] = min(inner, key=in_the_end)
        elif node.op not in (Op.ADD, Op.SUB):
            bounds[node] = (max(inner[0][0], inner[1][0]), max(inner[0][1], inner[1][1]))
        elif node.op is Op.ADD or growing[0] == 0:
            base, growth = inner[growing[0]]
            change = top(node.args[1 - growing[0]], 1 if node.op is Op.ADD else -1)
            bounds[node] = (base + change, growth + change)
        else:
            bounds[node] = (top(node), -inf)
    return int(in_the_end(bounds[loop.next[state]]))
