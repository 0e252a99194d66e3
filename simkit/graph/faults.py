"""Faults as nodes: the number of the first place where a rule went wrong, or 0."""

from collections.abc import Iterable
from dataclasses import dataclass

from simkit.formula.syntax import Expr, Formula
from simkit.graph.nodes import COMPARISONS, Node, Op, in_order
from simkit.graph.values import Many, Owner, Single, Value

Facts = dict[Node, tuple[int, int]]
_SKELETON = {Op.SELECT, Op.AND, Op.OR, *COMPARISONS}


@dataclass(frozen=True, slots=True)
class Site:
    """A place where a rule can go wrong, and what to say if it does."""

    formula: Formula
    at: Expr
    owner: Owner
    stepped: bool
    message: str  # with a `{}` for each culprit
    help: str
    culprits: tuple[Single, ...]
    names: tuple[tuple[str, Value], ...]  # what that part of the formula reads


def first_of(faults: Iterable[Node], none: Node) -> Node:
    result = none
    for fault in faults:
        if fault is not none and fault is not result:
            result = fault if result is none else (result > 0).select(result, fault)
    return result


def guarded(condition: Node, fault: Node) -> Node:
    """The fault, only where the condition holds."""
    if fault.high == 0 or condition.fixed:
        return condition.select(fault, 0)
    return condition.select(_assuming(_facts(condition), fault, depth=6), 0)


def any_in(value: Value) -> Node:
    """The first fault in a value, or in any entry of it that is there."""
    if not isinstance(value, Many):
        return value.fault
    inside = (
        guarded(value.size > at, each.fault) for at, each in enumerate(value.entries) if each.fault.high
    )
    return first_of((value.fault, *inside), value.size.graph.false)


def _facts(condition: Node) -> Facts:
    """Ranges that hold wherever the condition does, so `n > 0 and 6 / n > 2` needs no check."""
    facts: Facts = {}

    def narrow(node: Node, low: int, high: int) -> None:
        known = facts.get(node, (node.low, node.high))
        facts[node] = (max(low, known[0]), min(high, known[1]))

    for fact in in_order([condition], lambda node: node.args if node.op is Op.AND else ()):
        facts[fact] = (1, 1)
        facts[~fact] = (0, 0)
        if fact.op is Op.LT:
            a, b = fact.args
            narrow(a, a.low, b.high - 1)
            narrow(b, a.low + 1, b.high)
    return facts


def _assuming(facts: Facts, node: Node, depth: int) -> Node:
    low, high = facts.get(node, (node.low, node.high))
    if low == high:
        return node.graph.const(low)
    if node.op in (Op.LT, Op.EQ):
        (a_low, a_high), (b_low, b_high) = (facts.get(arg, (arg.low, arg.high)) for arg in node.args)
        if a_high < b_low:
            return node.graph.const(int(node.op is Op.LT))
        if a_low > b_high or (a_low == b_high and node.op is Op.LT):
            return node.graph.false
    if node.op in _SKELETON and depth:
        return node.graph.remake(node, tuple(_assuming(facts, arg, depth - 1) for arg in node.args))
    return node
