"""Work across large sides in steps, at a cost that grows with the members and not with their square.

Comparing with every member is faster for a few, and is the only form that the exact solver takes. It could
not solve a repeat with so many members anyway.
"""

from collections.abc import Sequence
from itertools import accumulate
from math import prod

from simkit.graph.nodes import Node, Op
from simkit.graph.values import Kind, Many, Value
from simkit.graph.work import Work
from simkit.limits import LARGEST

PAIRS = 400  # of a party member and a monster
LONG = 16  # a list that is cheaper to pile up than to compare with
LONG_TO_PICK_FROM = 48


def _is_crowded(work: Work, length: int, least: int = LONG) -> bool:
    return work.stepped and length >= least and prod(map(len, work.encounter.cast.members)) >= PAIRS


def _heaps(places: Sequence[Node], amounts: Sequence[Node], count: int, apart: bool) -> Node:
    """Piles each amount on its place, from 1 to `count`. With `apart`, no two land on one."""
    lows, highs = [min(each.low, 0) for each in amounts], [max(each.high, 0) for each in amounts]
    low, high = (min(lows), max(highs)) if apart else (sum(lows), sum(highs))
    pairs = zip((each.at_least(0).at_most(count + 1) for each in places), amounts, strict=True)
    return places[0].graph.make(
        Op.HEAPS, tuple(node for pair in pairs for node in pair), low, high, count + 2
    )


def _heap(heaps: Node, place: Node) -> Node:
    return heaps.graph.make(Op.HEAP, (heaps, place), heaps.low, heaps.high)


def entry(work: Work, position: Node, entries: tuple[Node, ...]) -> Node:
    graph, length = work.graph, len(entries)
    if position.fixed or not _is_crowded(work, length) or all(each.fixed for each in entries):
        return graph.entry(position, entries)

    def pile() -> Node:
        return _heaps([graph.const(at + 1) for at in range(length)], entries, length, apart=True)

    picked = _heap(
        work.encounter.builder.once(("entries", entries), pile), position.at_least(1).at_most(length)
    )
    return picked.at_least(min(each.low for each in entries)).at_most(max(each.high for each in entries))


def nth_true(work: Work, truths: tuple[Node, ...], nth: Node) -> Node:
    """The position of the nth true entry. There are that many; the 0th is 0."""
    graph, once = work.graph, work.encounter.builder.once
    seen = so_far(work, truths)
    if not _is_crowded(work, len(truths), LONG_TO_PICK_FROM):
        return graph.total(each < nth for each in seen[:-1])

    def pile() -> Node:
        return _heaps(
            seen[1:], [truth * (at + 1) for at, truth in enumerate(truths)], len(truths), apart=True
        )

    return _heap(once(("trues", truths), pile), nth)


def so_far(work: Work, truths: tuple[Node, ...]) -> list[Node]:
    """How many are true before each entry, and then in all."""
    return work.encounter.builder.once(
        ("so far", truths), lambda: list(accumulate(truths, initial=work.graph.false))
    )


def received(work: Work, amounts: Value, targets: Value, place: int) -> Node | None:
    """What is aimed at one place, or None where comparing will do."""
    assert work.owner.side is not None
    receivers = len(work.encounter.cast.members[work.owner.side])
    if not (_is_crowded(work, receivers) and isinstance(amounts, Many) and isinstance(targets, Many)):
        return None

    def pile() -> Node | None:
        there = [each.node * there for each, there in amounts.with_presence()]
        whole = {amounts.kind, targets.kind} <= {Kind.NUMBER, Kind.TRUTH}
        if (
            not whole
            or amounts.size is not targets.size
            or sum(max(each.high, -each.low) for each in there) > LARGEST
        ):
            return None
        length = min(len(there), len(targets.entries))
        return _heaps(
            [each.node for each in targets.entries[:length]], there[:length], receivers, apart=False
        )

    heaps = work.encounter.builder.once(("received", amounts, targets, receivers), pile)
    return heaps and _heap(heaps, work.graph.const(place))
