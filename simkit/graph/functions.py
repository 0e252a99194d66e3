"""The built-in functions. To add one, write it in terms of nodes and list it in FUNCTIONS."""

from collections.abc import Callable
from functools import partial, reduce
from typing import NamedTuple

from simkit.formula import syntax
from simkit.formula.syntax import Call, Expr
from simkit.graph import crowds, decks, dice
from simkit.graph.faults import any_in, guarded
from simkit.graph.nodes import Node, Op
from simkit.graph.ranges import never_above
from simkit.graph.sorting import ranked
from simkit.graph.values import Kind, Many, Single, Value
from simkit.graph.work import Work


class Function(NamedTuple):
    lower: Callable[[Work, Call], Value]
    example: str
    least: int = 1
    most: int | None = 1


def call(work: Work, at: Call) -> Value:
    lower, example, least, most = FUNCTIONS[at.key]
    given = len(at.arguments)
    if given < least or (most is not None and given > most):
        wanted = f"{least} or more" if most is None else least if most == least else f"{least} or {most}"
        message = f"`{at.key}` takes {wanted} {'value' if most == 1 else 'values'}, but has {given}"
        raise work.error(at, message, f"write it as `{at.key}({example})`")
    return lower(work, at)


def _extreme(work: Work, at: Expr, highest: bool, a: Single, b: Single) -> Single:
    if a.over is None and b.over is None:
        return work.number(a.node.at_least(b.node) if highest else a.node.at_most(b.node), a.fault, b.fault)
    return work.choose(work.compare(at, ">" if highest else "<", (at, at), a, b), *work.alike(at, (a, b)))


def _combined(work: Work, at: Call) -> Value:
    """`min`, `max` and `sum`."""
    join: Callable[[Single, Single], Single] = (
        partial(work.arithmetic, at, "+") if at.key == "sum" else partial(_extreme, work, at, at.key == "max")
    )
    if len(at.arguments) > 1:
        return work.each(
            at, at.arguments, lambda *values: reduce(join, map(work.numeric, at.arguments, values))
        )
    listed = work.listed(at.arguments[0], f"`{at.key}` of one thing")
    entries = [(work.numeric(at.arguments[0], each), there) for each, there in listed.with_presence()]
    faults = [listed.fault]
    if at.key == "sum":
        filler = work.alike(at, (work.number(work.graph.false), entries[0][0]))[0]
    else:
        faults.append(work.fault(listed.size < 1, at, f"an empty list has no `{at.key}`"))
        filler = entries[0][0]
        if listed.highest_first and (at.key == "max" or listed.size.fixed):
            entries = [entries[0 if at.key == "max" else max(listed.size.low - 1, 0)]]
    result = reduce(join, (work.choose(work.truth(there), each, filler) for each, there in entries))
    return result._replace(fault=work.first(*faults, result.fault))


def _truths(work: Work, at: Call, absent: int = 0) -> tuple[tuple[Node, ...], Node]:
    listed = work.listed(at.arguments[0], f"`{at.key}`")
    work.condition(at.arguments[0], listed.entries[0])
    return work.encounter.builder.once(("truths", listed, absent), _filled_out, listed, absent)


def _filled_out(listed: Many, absent: int) -> tuple[tuple[Node, ...], Node]:
    return tuple(there.select(each.node, absent) for each, there in listed.with_presence()), any_in(listed)


def _any(work: Work, at: Call) -> Value:
    truths, fault = _truths(work, at)
    return work.truth(reduce(Node.__or__, truths), fault)


def _all(work: Work, at: Call) -> Value:
    truths, fault = _truths(work, at, absent=1)
    return work.truth(reduce(Node.__and__, truths), fault)


def _count(work: Work, at: Call) -> Value:
    truths, fault = _truths(work, at)
    return work.number(work.graph.total(truths), fault)


def _first(work: Work, at: Call) -> Value:
    truths, fault = _truths(work, at)
    found = work.graph.false
    for position in range(len(truths), 0, -1):
        found = truths[position - 1].select(position, found)
    return work.number(found, fault)


def _pick(work: Work, at: Call) -> Value:
    truths, fault = _truths(work, at)
    options = crowds.so_far(work, truths)[-1]
    nth = work.graph.choice(work.roll_key(f"pick{at.site}"), options).at_most(options)
    return work.number(crowds.nth_true(work, truths, nth), fault)


def _matches(work: Work, at: Call) -> Value:
    """The size of each set of equal entries, largest first. Zeros keep the list's length."""
    listed, graph = work.listed(at.arguments[0], "`matches`"), work.graph
    if listed.kind is Kind.FRACTION:
        work.whole(at.arguments[0], listed.entries[0], "what `matches` compares")
    entries, sizes = list(listed.with_presence()), []
    for place, (entry, there) in enumerate(entries):
        same = [present & entry.node.equals(other.node) for other, present in entries]
        is_first = there & ~reduce(Node.__or__, same[:place], graph.false)
        sizes.append(is_first * graph.total(same[place:]))
    return Many(tuple(map(work.number, ranked(sizes, len(sizes)))), listed.size, any_in(listed), True)


def _size(work: Work, at: Call) -> Value:
    listed = work.listed(at.arguments[0], "`size`")
    return work.number(listed.size, listed.fault)


def _abs(work: Work, at: Call) -> Value:
    def magnitude(value: Single) -> Single:
        faults = [value.fault]
        node = work.magnitude(at, value.node, faults)
        return work.numeric(at.arguments[0], value)._replace(node=node, fault=work.first(*faults))

    return work.each(at, at.arguments, magnitude)


def _made_whole(work: Work, at: Call) -> Value:
    """`floor`, `ceil` and `round`."""

    def whole(value: Single) -> Single:
        top, over = work.numeric(at.arguments[0], value).node, value.over or work.graph.true
        nudge = over - 1 if at.key == "ceil" else over // 2 if at.key == "round" else work.graph.false
        if work.graph.overflows(Op.ADD, top, nudge).high:
            return work.number(top // over + (top % over >= over - nudge), value.fault)
        return work.number((top + nudge) // over, value.fault)

    return work.each(at, at.arguments, whole)


def _clamp(work: Work, at: Call) -> Value:
    def clamp(*values: Single) -> Single:
        value, low, high = map(work.numeric, at.arguments, values)
        return _extreme(work, at, False, _extreme(work, at, True, value, low), high)

    return work.each(at, at.arguments, clamp)


def _pool(work: Work, at: Call) -> Value:
    term = at.arguments[0]
    if not isinstance(term, syntax.Dice):
        advice = "write the dice inside it, as in `pool(3d6)`, and add to the list afterwards"
        raise work.error(term, "`pool` needs one dice term", advice)
    return dice.pool(work, term)


def _sorted(work: Work, at: Call) -> Value:
    """`sort` and `top`."""
    listed = work.listed(at.arguments[0], f"`{at.key}`")
    size, faults = listed.size, [any_in(listed)]
    if at.key == "top":
        wanted = work.whole(
            at.arguments[1], work.one(at.arguments[1], "how many to keep"), "how many to keep"
        )
        faults += [wanted.fault, work.fault(wanted.node < 0, at, "{} entries cannot be kept", wanted)]
        asked = wanted.node.at_least(0)
        size = asked if never_above(asked, size) else asked.at_most(size)
    length = min(max(size.high, 1), len(listed.entries))
    if listed.kind is Kind.FRACTION:
        return Many(_sorted_fractions(work, at, listed)[:length], size, work.first(*faults), True)
    work.numeric(at.arguments[0], listed.entries[0])
    nodes = [each.node for each in listed.entries]
    if not listed.highest_first:
        least = min(node.low for node in nodes)
        nodes = ranked([there.select(each.node, least) for each, there in listed.with_presence()], length)
    entries = (Single(node, listed.kind, work.graph.false) for node in nodes[:length])
    return Many(tuple(entries), size, work.first(*faults), True)


def _sorted_fractions(work: Work, at: Call, listed: Many) -> tuple[Single, ...]:
    order: list[Single] = []
    for entry, there in listed.with_presence():
        for place, held in enumerate(order):
            above = work.compare(at, ">", (at, at), entry, held)
            swap = work.truth(there & above.node, guarded(there, above.fault))
            order[place], entry = work.choose(swap, entry, held), work.choose(swap, held, entry)
        order.append(entry)
    return tuple(order)


def _received(work: Work, at: Call) -> Value:
    if work.owner.member is None:
        raise work.error(
            at, "`received` needs a member to receive", "use it in `[member]` or `[repeat.member]`"
        )
    place = work.owner.member + 1

    def share(amount: Single, target: Single) -> Single:
        aimed = work.whole(at.arguments[1], target, "a position").node.equals(place)
        amount = work.numeric(at.arguments[0], amount)
        return amount._replace(node=aimed * amount.node, fault=work.first(amount.fault, target.fault))

    amounts, targets = map(work.value, at.arguments)
    if heap := crowds.received(work, amounts, targets, place):
        return work.number(
            heap, *(work.encounter.builder.once(each, any_in, each) for each in (amounts, targets))
        )
    shares = work.spread(at, at.arguments, (amounts, targets), share)
    if isinstance(shares, Single):
        return shares
    faults = [any_in(shares)]
    there = (
        each._replace(node=each.node * there, fault=work.graph.false)
        for each, there in shares.with_presence()
    )
    result = reduce(partial(work.arithmetic, at, "+"), there)
    return result._replace(fault=work.first(*faults, result.fault))


def _over_steps(work: Work, at: Call) -> Value:
    assert work.encounter.steps is not None
    return work.encounter.steps.gather(work, at)


FUNCTIONS = {
    "min": Function(_combined, "a, b", most=None),
    "max": Function(_combined, "a, b", most=None),
    "sum": Function(_combined, "a, b", most=None),
    "any": Function(_any, "list"),
    "all": Function(_all, "list"),
    "count": Function(_count, "list"),
    "size": Function(_size, "list"),
    "abs": Function(_abs, "value"),
    "floor": Function(_made_whole, "value"),
    "ceil": Function(_made_whole, "value"),
    "round": Function(_made_whole, "value"),
    "clamp": Function(_clamp, "value, low, high", 3, 3),
    "pool": Function(_pool, "3d6"),
    "sort": Function(_sorted, "list"),
    "top": Function(_sorted, "list, n", 2, 2),
    "draw": Function(decks.draw, "deck, n", 1, 2),
    "deal": Function(decks.draw, "deck, n", 2, 2),
    "matches": Function(_matches, "list"),
    "received": Function(_received, "amounts, targets", 2, 2),
    "first": Function(_first, "list"),
    "pick": Function(_pick, "list"),
    "total": Function(_over_steps, "formula"),
    "ever": Function(_over_steps, "formula"),
    "last": Function(_over_steps, "formula"),
}
