"""What some nodes depend on, and the order in which to roll it."""

from collections.abc import Hashable, Sequence
from itertools import pairwise
from typing import NamedTuple

from simkit.exact.spreads import Window
from simkit.exact.windows import find_windows
from simkit.exact.work import TooLarge, Work
from simkit.graph.nodes import ROLLS, Loop, Node, Op, RollKey, in_order

CHANCE = frozenset({*ROLLS, Op.FINAL})
NODE_COST = 4_000
CONST = Op.CONST


class Series(NamedTuple):
    """The needed ranks of one pool, or cards of one deck, in the order in which they are taken."""

    number: int
    nodes: list[Node]
    window: Window  # that covers them all


class Course(NamedTuple):
    """The part of a loop that some of its last values depend on."""

    loop: Loop
    states: tuple[Node, ...]  # without `step`
    carried: tuple[Node, ...]  # read in a step, but worked out before the first

    @staticmethod
    def of(wanted: Sequence[Node]) -> "Course":
        loop: Loop = wanted[0].data[0]
        states = sorted(set(loop.needed(wanted)) - {loop.step}, key=lambda state: state.data[1])
        nodes = step_nodes([loop.next[state] for state in states])
        if any(node.op is Op.HEAP for node in nodes):
            raise TooLarge  # only a crowd has them
        return Course(loop, tuple(states), tuple(n for n in nodes if not n.stepped and n.op is not CONST))

    def inputs(self) -> list[Node]:
        return [*(self.loop.start[state] for state in self.states), *self.carried]


def step_nodes(roots: Sequence[Node]) -> list[Node]:
    return in_order(roots, lambda node: node.args if node.stepped else ())


class Plan:
    """Within a step, states and the nodes that are not stepped are given, and read nothing."""

    def __init__(self, targets: Sequence[Node], work: Work, in_step: bool = False) -> None:
        self.targets = [target for target in dict.fromkeys(targets) if target.op is not CONST]
        self.operands: dict[Node, list[Node]] = {}  # without constants or repeats
        self.finals: list[Node] = []
        self.course: Course | None = None
        self._in_step = in_step
        order = in_order(self.targets, self._note_operands)
        whole = self.targets
        if self.finals:
            self.course = Course.of([final.data for final in self.finals])
            inputs = [node for node in dict.fromkeys(self.course.inputs()) if node.op is not CONST]
            self.operands.update(dict.fromkeys(self.finals, inputs))
            order = in_order(self.targets, self._note_operands)
            whole = [*whole, *inputs]
        if any(node.op is Op.HEAPS for node in order):
            raise TooLarge
        work.spend(NODE_COST * len(order))
        self.position = {node: position for position, node in enumerate(order)}
        self.readers: dict[Node, list[Node]] = {node: [] for node in order}
        for node in order:
            for operand in self.operands[node]:
                self.readers[operand].append(node)
        worked = [node for node in order if node.stepped] if in_step else order
        self.windows: dict[Node, Window] = find_windows(worked, whole)
        chances = [node for node in worked if node.op in CHANCE]
        self.all_series = _find_series(chances, self.windows)
        self.series = {node: series for series in self.all_series for node in series.nodes}
        self.chances = self._rolling_order(chances)

    def _note_operands(self, node: Node) -> list[Node]:
        operands = self.operands.get(node)
        if operands is None:
            operands = self.operands[node] = []
            if node.stepped or not self._in_step:
                for arg in node.args:
                    if arg.op is not CONST and arg not in operands:
                        operands.append(arg)
                if node.op is Op.FINAL:
                    self.finals.append(node)
        return operands

    def _rolling_order(self, chances: list[Node]) -> list[Node]:
        """Shared dice first, then member by member, so that every sum over the members advances together."""
        if not self.series and all(self._owner(node) is None for node in chances):
            return chances
        turns: dict[Hashable, list[Node]] = {None: []}
        for node in chances:
            turns.setdefault(self._owner(node), []).append(node)
        before = {node: earlier for series in self.all_series for earlier, node in pairwise(series.nodes)}

        def reads(node: Node) -> list[Node]:
            return [before[node], *self.operands[node]] if node in before else self.operands[node]

        wanted = set(chances)
        return [
            node for node in in_order([n for turn in turns.values() for n in turn], reads) if node in wanted
        ]

    def _owner(self, node: Node) -> Hashable:
        if node.op is not Op.ROLL and node.op is not Op.CHOICE:
            return node
        key: RollKey = node.data if node.op is Op.CHOICE else node.data.key
        if key.member is not None:
            return key.side, key.member
        return node if self.operands[node] else None


def _find_series(chances: Sequence[Node], windows: dict[Node, Window]) -> list[Series]:
    found: dict[Hashable, list[Node]] = {}
    for node in chances:
        if node.op is Op.RANK or node.op is Op.CARD:
            source = (node.data[0], node.args) if node.op is Op.RANK else node.data.deck
            found.setdefault(source, []).append(node)
    series = []
    for number, nodes in enumerate(found.values()):
        nodes.sort(key=lambda node: node.data[1] if node.op is Op.RANK else len(node.data.earlier))
        lows, highs = zip(*(windows[node] for node in nodes), strict=True)
        series.append(Series(number, nodes, (min(lows), max(highs))))
    return series
