"""Times the exact solver beside Icepool: `python -m benchmarks.exact`.

Each side works out one figure from nothing, after imports, and the best of a few runs counts.
"""

import sys
from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from math import isclose
from time import perf_counter
from types import ModuleType
from typing import Any, NamedTuple

import simkit

RUNS = 3


class Problem(NamedTuple):
    name: str
    experiment: dict[str, Any]
    peer: Callable[[ModuleType], Any]  # given Icepool, the die whose mean is the figure


def formula(name: str, text: str, peer: Callable[[ModuleType], Any]) -> Problem:
    return Problem(f"{name}: {text}", {"report": [text]}, peer)


PARTY = {
    "report": ["count(party.members.caught)"],
    "party": {"members": [{"level": level} for level in range(1, 9)]},
    "rules": {
        "traits": {"level": 1},
        "encounter": {"stealth": "d100"},
        "member": {
            "wisdom": "4d6kh3",
            "faces": "if wisdom < 9 then 4 else if wisdom < 15 then 6 else if wisdom < 18 then 8 else 10",
            "caught": "5 * 2d(faces) + level <= stealth",
        },
    },
}


def party_of_eight(icepool: ModuleType) -> Any:
    def alertness(wisdom: int) -> Any:
        return 2 @ icepool.d(4 if wisdom < 9 else 6 if wisdom < 15 else 8 if wisdom < 18 else 10)

    roll = 5 * icepool.d6.highest(4, 3).map(alertness)
    return icepool.d100.map(lambda stealth: sum(roll + level <= stealth for level in range(1, 9)))


def fight(party: int, party_hp: int, monsters: int, monster_hp: int) -> Problem:
    member = {
        "hp": {"start": "hit_points", "next": "max(hp - wounds, 0)"},
        "target": "pick(foe.members.hp > 0)",
        "damage": "if hp > 0 and d20 >= to_hit then d(weapon) else 0",
        "wounds": "received(foe.members.damage, foe.members.target)",
    }
    experiment = {
        "report": ["party.standing_at_the_end"],
        "party": {"members": [{"count": party, "hit_points": party_hp, "to_hit": 12, "weapon": 8}]},
        "monsters": {"members": [{"count": monsters, "hit_points": monster_hp}]},
        "rules": {
            "traits": {"hit_points": 4, "to_hit": 14, "weapon": 6},
            "side": {"standing_at_the_end": "any(members.hp > 0)"},
            "repeat": {
                "until": "not all(sides.standing)",
                "side": {"standing": "any(members.hp > 0)"},
                "member": member,
            },
        },
    }
    name = f"fight: {party} with {party_hp} hit points against {monsters} with {monster_hp}"
    return Problem(name, experiment, partial(fight_out, (party_hp,) * party, (monster_hp,) * monsters))


def fight_out(party: tuple[int, ...], monsters: tuple[int, ...], icepool: ModuleType) -> Any:
    """Like members are interchangeable, and a round in which nobody is hurt is rerolled.

    That is many times faster than Icepool's own `map(..., repeat="inf")`.
    """
    d = icepool.d
    blows = [(d(20) >= to_hit).if_else(d(weapon), 0).simplify() for to_hit, weapon in ((12, 8), (14, 6))]

    def strike(hp: tuple[int, ...], target: int, damage: int) -> tuple[int, ...]:
        return tuple(sorted((*hp[:target], max(hp[target] - damage, 0), *hp[target + 1 :])))

    @cache
    def struck(hp: tuple[int, ...], attackers: int, side: int) -> Any:
        before = struck(hp, attackers - 1, side) if attackers > 1 else icepool.Die([hp])
        return icepool.map(strike, before, d(len(hp)) - 1, blows[side], star=False)

    @cache
    def survivors(hp: tuple[int, ...], attackers: int, side: int) -> Any:
        return struck(hp, attackers, side).map(lambda left: tuple(filter(None, left)), star=False)

    @cache
    def result(ours: tuple[int, ...], theirs: tuple[int, ...]) -> Any:
        if not ours or not theirs:
            return bool(ours)

        def onwards(*after: tuple[int, ...]) -> Any:
            return icepool.Reroll if after == (ours, theirs) else result(*after)

        sides = survivors(ours, len(theirs), 1), survivors(theirs, len(ours), 0)
        return icepool.map(onwards, *sides, star=False).simplify()

    return result(party, monsters)


def opposed(dice: int, faces: int, icepool: ModuleType) -> Any:
    pool = icepool.d(faces).pool(dice)
    return pool.sort_pair(">", pool).size()


PROBLEMS = [
    formula("long sum", "300d6", lambda icepool: 300 @ icepool.d6),
    formula("long sum", "100d6 + 100d8", lambda icepool: 100 @ icepool.d6 + 100 @ icepool.d8),
    formula("keep", "60d20kh20", lambda icepool: icepool.d20.highest(60, 20)),
    formula("keep", "40d10dl10dh10", lambda icepool: icepool.d10.pool(40)[10:-10].sum()),
    formula("opposed pools", "count(pool(10d6) > pool(10d6))", partial(opposed, 10, 6)),
    formula("opposed pools", "count(pool(16d10) > pool(16d10))", partial(opposed, 16, 10)),
    formula("rolled count", "(d100)d10", lambda icepool: icepool.d100 @ icepool.d10),
    formula("rolled count", "(3d20)d10kh5", lambda ice: (3 @ ice.d20).map(lambda n: ice.d10.highest(n, 5))),
    Problem("party of eight against one stealth roll", PARTY, party_of_eight),
    fight(1, 20, 1, 20),
    fight(2, 5, 3, 3),
    fight(3, 4, 3, 4),
]


def time_simkit(problem: Problem) -> tuple[float, float]:
    """Every run has a solver of its own, so nothing is remembered from the last."""
    began = perf_counter()
    figure = simkit.run(problem.experiment, engine="exact").summary["value"][0]
    return perf_counter() - began, figure


def time_icepool(problem: Problem) -> tuple[float, float]:
    """Icepool keeps results in its modules and its dice, so it is imported afresh."""
    for name in [name for name in sys.modules if name.partition(".")[0] == "icepool"]:
        del sys.modules[name]
    icepool = import_module("icepool")
    began = perf_counter()
    figure = float(problem.peer(icepool).mean())
    return perf_counter() - began, figure


def row(problem: Problem) -> tuple[str, float, float]:
    ours, figure = min(time_simkit(problem) for _ in range(RUNS))
    theirs, expected = min(time_icepool(problem) for _ in range(RUNS))
    assert isclose(figure, expected, rel_tol=1e-9), f"{problem.name}: {figure} is not Icepool's {expected}"
    return problem.name, ours, theirs


def rows() -> list[tuple[str, float, float]]:
    """Each problem's name, with simkit's seconds and Icepool's."""
    return [row(problem) for problem in PROBLEMS]


def main() -> None:
    print(f"{'':52}{'simkit':>10}{'Icepool':>10}{'ratio':>8}")
    for name, ours, theirs in map(row, PROBLEMS):
        print(f"{name:52}{ours:9.4f}s{theirs:9.4f}s{theirs / ours:7.1f}x")


if __name__ == "__main__":
    main()
