"""The rules without steps."""

import tomllib
from functools import cache

import numpy as np
from numpy.random import Generator

from benchmarks.catalogue import experiment_file
from benchmarks.numpy_peers.dice import Array, Text, Values, add_up, roll, roll_each, total

REACTION = np.array([0, 0, -4, -1, -1, -1, 0, 0, 0, 2, 2, 2, 5], np.int8)
AWARENESS = np.repeat(np.array([4, 6, 8, 10], np.int8), [9, 6, 3, 1])
DISTRACTION = np.array([0, 1, 1, 1, 2, 3, 3, 4, 4, 5, 5, 6, 7], np.int8)
DOINGS = ("watching", "packing", "swatting", "tumbling", "dreaming", "chatting", "reading", "limping")


def _at_most(rng: Generator, faces: int, threshold: int, size: int) -> Array:
    """The roll, or 0 where it is over the threshold."""
    rolled = roll(rng, faces, size)
    return rolled * (rolled <= threshold)


def _who_acts(party: Array, monsters: Array) -> Values:
    return {
        "party.acts_first": monsters > party,
        "monsters.acts_first": party > monsters,
        "even": party == monsters,
    }


def surprise(rng: Generator, size: int) -> Values:
    return _who_acts(_at_most(rng, 6, 2, size), _at_most(rng, 6, 2, size))


def surprise_distance(rng: Generator, size: int) -> Values:
    party, monsters = _at_most(rng, 6, 1, size), _at_most(rng, 6, 3, size)
    near, far = roll(rng, 3, size), roll(rng, 6, size) + 4
    return _who_acts(party, monsters) | {"distance": 10 * (far + (party + monsters > 0) * (near - far))}


def party_of_six(rng: Generator, size: int) -> Values:
    caught = np.zeros(size, np.int8)
    for faces, bonus in ((4, 0), (6, 1), (6, 1), (6, 3), (8, 1), (10, 2)):
        caught += total(rng, 2, faces, size) <= 7 - bonus
    return {"surprised": caught == 6, "caught": caught}


def short_table(rng: Generator, size: int) -> Values:
    return {"reaction": REACTION.take(total(rng, 2, 6, size))}


@cache
def _treasure() -> Array:
    rules = tomllib.loads(experiment_file("long_table").read_text(encoding="utf-8"))["rules"]
    table = np.zeros(101, np.uint8)
    for row, gold in rules["tables"]["treasure"].items():
        table[int(row.partition("-")[0]) :] = gold
    return table


def long_table(rng: Generator, size: int) -> Values:
    first, second = _treasure().take(roll(rng, 100, 2, size))
    return {"gold": first + second}


def text(rng: Generator, size: int) -> Values:
    return {"doing": Text(DOINGS, DISTRACTION.take(roll(rng, 12, size)) * (roll(rng, 6, size) > 2))}


def small_keep(rng: Generator, size: int) -> Values:
    dice = roll(rng, 6, 4, size)
    return {"score": add_up(dice) - dice.min(axis=0)}


def large_keep(rng: Generator, size: int) -> Values:
    kept = [np.zeros(size, np.int8)] * 5
    for die in roll(rng, 10, 20, size):
        for at, held in enumerate(kept):
            kept[at], die = np.maximum(held, die), np.minimum(held, die)
    return {"score": add_up(np.array(kept))}


def successes(rng: Generator, size: int) -> Values:
    return {"successes": add_up(roll(rng, 10, 10, size) >= 8)}


def exploding(rng: Generator, size: int) -> Values:
    dice = roll(rng, 6, 4 * size)
    again = np.flatnonzero(dice == 6)
    while again.size:
        extra = roll(rng, 6, again.size)
        dice[again] += extra
        again = again.compress(extra == 6)
    return {"damage": dice.reshape(4, size).sum(axis=0, dtype=np.int16)}


def percentile(rng: Generator, size: int) -> Values:
    party, monsters = _at_most(rng, 100, 65, size), _at_most(rng, 100, 45, size)
    return {
        "party.wins": party > monsters,
        "monsters.wins": monsters > party,
        "party.critical": (party > 0) & (party <= 13),
    }


def large_values(rng: Generator, size: int) -> Values:
    hoard = roll(rng, 1_000_000, size).astype(np.int64) * roll(rng, 10_000, size)
    hoard += roll(rng, 1000, size) + roll(rng, 1000, size)
    return {"hoard": hoard.astype(np.float64), "rich": hoard > 2_000_000_000}


def rolled_traits(rng: Generator, size: int) -> Values:
    faces = AWARENESS.take(total(rng, 3, 6, 4, size))
    caught = add_up(add_up(roll_each(rng, faces, 2, 4, size)) + (roll(rng, 6, 4, size) >> 1) <= 7)
    return {"surprised": caught == 4, "caught": caught}


def hundred_members(rng: Generator, size: int) -> Values:
    blast, slain = total(rng, 2, 6, size), np.zeros(size, np.int8)
    spared = blast - blast // 2
    for _ in range(100):
        slain += blast - spared * (roll(rng, 20, size) >= 14) >= roll(rng, 8, size)
    return {"slain": slain}


def given(rng: Generator, size: int) -> Values:
    attack = roll(rng, 20, size)
    critical = attack.compress(attack >= 12) == 20
    damage = roll(rng, 8, critical.size) + 2
    return {"damage": damage + damage * critical, "critical": critical}


def deck(rng: Generator, size: int) -> Values:
    # Each roll is a place among the cards that are left. Putting the earlier cards back makes it a card.
    cards = np.array([roll(rng, 54 - dealt, size) for dealt in range(8)])
    for dealt in reversed(range(7)):
        cards[dealt + 1 :] += cards[dealt + 1 :] >= cards[dealt]
    best = cards[:5].max(axis=0)
    return {"leads": best > cards[5:].max(axis=0), "best": best}


def wide(rng: Generator, size: int) -> Values:
    product = np.multiply(*roll(rng, 100, 2, size), dtype=np.int16)
    return {"coins": product + roll(rng, 1000, size) + roll(rng, 1000, size)}


def many_figures(rng: Generator, size: int) -> Values:
    scores = total(rng, 3, 6, 6, size)
    strength, intelligence, wisdom, dexterity, constitution, charisma = scores
    best, points = scores.max(axis=0), add_up(scores)
    return dict(zip(("str", "int", "wis", "dex", "con", "cha"), scores, strict=True)) | {
        "best": best,
        "worst": scores.min(axis=0),
        "points": points,
        "talents": add_up(scores >= 13),
        "paladin": (strength >= 12) & (wisdom >= 13) & (charisma >= 17),
        "ranger": (strength >= 13) & (intelligence >= 13) & (wisdom >= 14) & (constitution >= 14),
        "druid": (wisdom >= 12) & (charisma >= 15),
        "assassin": (strength >= 12) & (intelligence >= 11) & (dexterity >= 12),
        "monk": (strength >= 15) & (wisdom >= 15) & (dexterity >= 15),
        "hopeless": (best <= 12) | (points < 55),
    }
