"""Which random bits each die is cut from. A die's face depends on nothing else but the seed."""

from hashlib import blake2b
from typing import NamedTuple

from simkit.graph.folding import Graph
from simkit.graph.nodes import Node, Op, RollKey
from simkit.graph.ranges import few_values
from simkit.limits import LARGEST, SMALLEST

SMALL = 1024  # up to here 16 bits are seldom rejected; larger dice take 32
# Common dice for several encounters come from the same 16 bits: as many as keep rejections rare.
SHARING = {2: 4, 3: 4, 4: 4, 6: 3, 8: 4, 10: 2, 12: 2, 20: 2}
FEW = 4  # so many of each side share words with the other side; the rest fill words of their own


class Die(NamedTuple):
    stream: str
    width: int  # bytes of random bits
    sharing: int = 1  # how many encounters' dice they give
    part: int = 0  # in steps: which part of the lane's word


def key_of(seed: int, stream: str) -> int:
    digest = blake2b(f"{seed} {stream}".encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)


def die(key: RollKey, index: int, throw: str, faces: Node) -> Node:
    """One throw of one die of a term. Rolled faces give what constant ones would."""
    if faces.high <= 1:
        return faces.graph.true
    possible = [faces.low] if faces.fixed else None if key.stepped else few_values(faces)
    shared = [] if key.stepped else [each for each in SHARING if faces.low <= each <= faces.high]
    shared = [each for each in shared if possible is None or each in possible]
    options = [
        (faces.equals(each), _die(key, index, throw, faces.graph.const(each), 2, SHARING[each]))
        for each in shared
    ]
    if faces.low <= SMALL and (
        possible is None or any(1 < each <= SMALL and each not in shared for each in possible)
    ):
        options.append((faces <= SMALL, _die(key, index, throw, faces.at_least(1).at_most(SMALL), 2)))
    elif faces.low <= 1:
        options.append((faces <= 1, faces.graph.true))
    if faces.high > SMALL:
        options.append((faces > SMALL, _die(key, index, throw, faces.at_least(1), 4)))
    face = options.pop()[1]
    for chosen, option in reversed(options):
        face = chosen.select(option, face)
    return face


def _die(key: RollKey, index: int, throw: str, faces: Node, width: int, sharing: int = 1) -> Node:
    graph: Graph = faces.graph
    if not key.stepped:
        stream = repr((*key, index, throw, width, sharing > 1 and faces.low))
        return graph.make(Op.DIE, (faces,), 1, faces.high, Die(stream, width, sharing))
    # Lanes in a repeat hold unrelated encounters, so a word is shared between owners, or the dice of a term.
    group, seat = _seat(key, index)
    if key.side is not None:
        group, seat = ((group, key.side), seat) if seat >= FEW else (group, 2 * seat + key.side)
    word, part = divmod(seat, 8 // width)
    stream = repr((key.name, group, throw, width, word))
    bits = graph.make(Op.BITS, (), SMALLEST, LARGEST, (stream, width), stepped=True)
    return graph.make(Op.DIE, (faces, bits), 1, faces.high, Die(stream, width, part=part))


def _seat(key: RollKey, index: int) -> tuple[object, int]:
    """The dice that are likely to be rolled along with this one, and its place among them."""
    if key.member is not None:
        return (key.site, index), key.member
    if key.site.isdigit() and index < 2:
        return None, 2 * int(key.site) + index
    return key.site, index
