"""What each die of a roll showed, for a trace."""

from collections.abc import Mapping

from simkit.graph.nodes import Node, Op, RollKey, Term, Throw
from simkit.sample.throws import Handful

MOST_DICE = 60  # shown from one term


def _term(node: Node) -> Term:
    term: Term = node.data[0] if node.op is Op.RANK else node.data
    return term


def key_of(node: Node) -> RollKey:
    key: RollKey = node.data if node.op is Op.CHOICE else _term(node).key
    return key


def _throws(node: Node) -> list[list[tuple[Node, Node]]]:
    """For each die, each throw's face and whether it took place. The first is before any reroll."""
    handful = Handful(_term(node), Throw(*node.args[: len(Throw._fields)]))
    dice = range(min(node.args[0].high, MOST_DICE))
    return [[(handful.face(index, "first"), node.graph.true), *handful.throws(index)] for index in dice]


def face_nodes(node: Node) -> list[Node]:
    if node.op in (Op.CHOICE, Op.CARD):
        return []
    return [each for die in _throws(node) for throw in die for each in throw]


def told(node: Node, known: Mapping[Node, int]) -> str:
    if node.op is Op.CHOICE:
        return f"pick: {known[node]} of {known[node.args[0]]}"
    if node.op is Op.CARD:
        return f"{node.data.deck}: {node.data.cards[known[node] - 1]}" if known[node] else ""
    term, throw = _term(node), Throw(*map(known.__getitem__, node.args[: len(Throw._fields)]))
    shown = []
    for die in _throws(node)[: throw.dice]:
        faces = [known[face] for face, thrown in die if known[thrown]]
        before, *worths = (term.values[face - 1] if term.values else face for face in faces)
        rerolled = f"{before}>" if throw.reroll_from <= faces[0] <= throw.reroll_to else ""
        shown.append(rerolled + "+".join(map(str, worths)))
    name = f"{throw.dice if throw.dice != 1 else ''}d{list(term.values) if term.values else throw.faces}"
    return f"{name}: {' '.join(shown)}{' …' * (throw.dice > MOST_DICE)}" if shown else ""
