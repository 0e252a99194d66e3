"""The rules with steps. An encounter is dropped from the arrays as soon as it ends."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from benchmarks.numpy_peers.dice import Array, Values, add_up, roll, roll_each, total

Step = Callable[..., tuple[Array, list[Array]]]  # from its number and the state: which go on, and the state


def _repeat(step: Step, state: list[Array], limit: int) -> list[Array]:
    """The last state, and then the steps taken, in the order that encounters end."""
    ended = []
    for number in range(1, limit + 1):
        going, state = step(number, *state)
        over, left = np.flatnonzero(~going | (number == limit)), np.flatnonzero(going)
        if over.size:
            ended.append([*(each.take(over, axis=-1) for each in state), np.full(over.size, number)])
            state = [each.take(left, axis=-1) for each in state]
        if not left.size:
            break
    return [np.concatenate(parts, axis=-1) for parts in zip(*ended, strict=True)]


def _aim(rng: Generator, attackers: int, foe_hp: Array) -> list[Array]:
    """For each attacker, a mask of the one standing foe that it picks."""
    if len(foe_hp) == 1:
        return [np.ones(foe_hp.shape, np.bool_)] * attackers
    standing = foe_hp > 0
    rank = standing.astype(np.int8)
    for member in range(1, len(rank)):  # several times quicker than cumsum
        rank[member] += rank[member - 1]
    picks = roll_each(rng, rank[-1], attackers, rank.shape[1])
    rank *= standing
    return [rank == pick for pick in picks]


def _wounded(hp: Array, aims: list[Array], blows: Array) -> Array:
    wounds = np.zeros(hp.shape, np.uint8)
    for aim, blow in zip(aims, blows.view(np.uint8), strict=True):
        wounds += aim.view(np.uint8) * blow
    return hp - np.minimum(hp, wounds)


def _melee(rng: Generator, party: int, monsters: int, toughness: Array, limit: int = 100) -> Values:
    def strike(hp: Array, weapon: int, foe_hp: Array, needed: int) -> Array:
        hits = (hp > 0) & (roll(rng, 20, *hp.shape) >= needed)
        return _wounded(foe_hp, _aim(rng, len(hp), foe_hp), hits * roll(rng, weapon, *hp.shape))

    def step(_: int, ours: Array, theirs: Array) -> tuple[Array, list[Array]]:
        ours, theirs = strike(theirs, 6, ours, 14), strike(ours, 8, theirs, 12)
        return (ours.max(axis=0) > 0) & (theirs.max(axis=0) > 0), [ours, theirs]

    start = [np.tile(8 * toughness, (party, 1)), np.tile(4 * toughness, (monsters, 1))]
    ours, theirs, steps = _repeat(step, start, limit)
    return {"party.wins": ours.any(axis=0) & ~theirs.any(axis=0), "steps": steps}


def fight_4v6(rng: Generator, size: int) -> Values:
    return _melee(rng, 4, 6, np.ones(size, np.uint8))


def fight_1v1(rng: Generator, size: int) -> Values:
    return _melee(rng, 1, 1, np.ones(size, np.uint8))


def fight_20v40(rng: Generator, size: int) -> Values:
    return _melee(rng, 20, 40, np.ones(size, np.uint8))


def fight_rarely_long(rng: Generator, size: int) -> Values:
    return _melee(rng, 4, 6, np.where(roll(rng, 1000, size) == 1, 200, 1).astype(np.uint16), 5000)


def fight_bx(rng: Generator, size: int) -> Values:
    def dice(faces: tuple[int, ...], size: int) -> Array:
        return np.array([roll(rng, each, size) for each in faces])

    def step(
        number: int, party: Array, orcs: Array, flee_at: Array, free: Array
    ) -> tuple[Array, list[Array]]:
        size, free = party.shape[1], free * (number == 1)
        lead = roll(rng, 6, size) - roll(rng, 6, size)
        at_orcs, at_party = _aim(rng, 4, orcs), _aim(rng, 6, party)
        needed = 15 - 3 * np.array([aim[3] for aim in at_party], np.int8)
        ours = dice((8, 8, 6, 8), size) * ((party > 0) & (free >= 0) & (roll(rng, 20, 4, size) >= 13))
        theirs = roll(rng, 6, 6, size) * ((orcs > 0) & (free <= 0) & (roll(rng, 20, 6, size) >= needed))
        orcs = _wounded(orcs, at_orcs, ours * (lead > 0))
        struck = _wounded(party, at_party, theirs * ((orcs > 0) & (add_up(orcs > 0) > flee_at)))
        orcs = _wounded(orcs, at_orcs, ours * ((lead == 0) | ((lead < 0) & (struck > 0))))
        return (struck.max(axis=0) > 0) & (add_up(orcs > 0) > flee_at), [struck, orcs, flee_at, free]

    first_check, second_check = total(rng, 2, 6, 2, size) > 6
    party_surprised, orcs_surprised = (roll(rng, 6, 2, size) <= 2).view(np.int8)
    start = [
        dice((8, 8, 6, 4), size).view(np.uint8),
        roll(rng, 8, 6, size).view(np.uint8),
        np.maximum(first_check * np.int8(5), second_check * np.int8(3)),
        orcs_surprised - party_surprised,
    ]
    party, orcs, flee_at, _, rounds = _repeat(step, start, 200)
    party_beaten, orcs_beaten = ~party.any(axis=0), add_up(orcs > 0) <= flee_at
    return {
        "party.wins": orcs_beaten & ~party_beaten,
        "monsters.wins": party_beaten & ~orcs_beaten,
        "party.deaths": add_up(party == 0),
        "monsters.deaths": add_up(orcs == 0),
        "party.hit_points_left": add_up(party),
        "rounds": rounds,
    }


def craps(rng: Generator, size: int) -> Values:
    def step(number: int, point: Array, _: Array) -> tuple[Array, list[Array]]:
        if number == 1:
            return (point > 3) & (point != 7) & (point < 11), [point, (point == 7) | (point == 11)]
        throw = total(rng, 2, 6, point.size)
        return (throw != 7) & (throw != point), [point, throw == point]

    _, won, steps = _repeat(step, [total(rng, 2, 6, size), np.zeros(size, np.bool_)], 200)
    return {"won": won, "steps": steps}


def chase(rng: Generator, size: int) -> Values:
    def step(_: int, lead: Array) -> tuple[Array, list[Array]]:
        lead = lead + roll(rng, 6, lead.size) - roll(rng, 6, lead.size)
        return (lead > 0) & (lead < 60), [lead]

    lead, steps = _repeat(step, [np.full(size, 30, np.int8)], 2000)
    return {"escapes": lead >= 60, "steps": steps}
