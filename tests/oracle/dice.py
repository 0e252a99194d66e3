"""Every way that dice can fall, by listing them."""

import operator
from collections import Counter
from fractions import Fraction
from functools import lru_cache
from itertools import product
from math import lcm, prod

TESTS = {
    "": operator.eq,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
TAIL = Fraction(1, 10**13)  # past simkit's own cut, so that it can show nothing that is not listed here
MOST_DICE, MOST_TOTALS, MOST_HANDS = 12, 250, 3_000


class Fault(Exception):
    """The encounter reached something that has no value."""


class TooLarge(Exception):
    """There are too many ways to list."""


class Fall:
    """One way for the dice to fall. It repeats the choices in `path`, and then takes each first option."""

    def __init__(self, path, budget):
        self.path, self.budget = path, budget
        self.depth, self.ways, self.out_of = 0, 1, 1

    def choose(self, options, out_of):
        """One value from `options`, which are pairs of a value and its number of ways."""
        self.budget /= len(options)
        if self.budget < 1:
            raise TooLarge
        if self.depth == len(self.path):
            self.path.append([0, len(options)])
        value, ways = options[self.path[self.depth][0]]
        self.depth += 1
        self.ways *= ways
        self.out_of *= out_of
        return value

    def evenly(self, values):
        return self.choose(list(Counter(values).items()), len(values))


def every_way(play, budget):
    """The chance of each result of `play(fall)`, found by playing it once for each way."""
    path, ways = [], Counter()
    while True:
        fall = Fall(path, budget)
        result = play(fall)
        ways[result, fall.out_of] += fall.ways
        while path and path[-1][0] + 1 == path[-1][1]:
            path.pop()
        if not path:
            break
        path[-1][0] += 1
    odds = Counter()
    for (result, out_of), count in ways.items():
        odds[result] += Fraction(count, out_of)
    return odds


@lru_cache(maxsize=4096)
def term_ways(count, faces, modifiers, as_pool):
    """The options for `Fall.choose` of one term. Each modifier is a word, a test and a number."""
    keeps = [(word, number) for word, _, number in modifiers if word in ("kh", "kl", "dh", "dl")]
    if count < 0 or not faces or any(number < 0 for _, number in keeps):
        raise Fault("an impossible die")
    if count > MOST_DICE or len(faces) > MOST_HANDS:
        raise TooLarge
    hit = {
        word: {face for face in faces if TESTS[test](face, number)}
        for word, test, number in modifiers
        if word in ("ro", "rr", "!", "cs")
    }
    score = (lambda face: int(face in hit["cs"])) if "cs" in hit else (lambda face: face)
    # With a keep, it is the faces that are ranked, and the successes are counted afterwards.
    score_throw, score_kept = (int, score) if keeps else (score, int)
    die = _exploded(_first_throw(faces, hit), faces, hit.get("!", set()), score_throw)
    if len(die) ** count > MOST_HANDS:
        raise TooLarge
    out_of = lcm(*(chance.denominator for chance in die.values()))
    die_ways = {value: int(chance * out_of) for value, chance in die.items()}
    ways = Counter()
    for hand in product(die, repeat=count):
        kept = _kept(sorted(hand, reverse=True), keeps)
        ways[tuple(kept) if as_pool else sum(map(score_kept, kept))] += prod(map(die_ways.get, hand))
    return tuple(ways.items()), out_of**count


def _first_throw(faces, hit):
    allowed = [face for face in faces if face not in hit.get("rr", ())]
    if not allowed:
        raise Fault("an endless reroll")
    chances = Counter()
    for face in allowed:
        throws = faces if face in hit.get("ro", ()) else [face]
        for throw in throws:
            chances[throw] += Fraction(1, len(allowed) * len(throws))
    return chances


def _exploded(first_throw, faces, explosive, score):
    if explosive.issuperset(faces):
        raise Fault("an endless explosion")
    done, rolling, throw = Counter(), {0: Fraction(1)}, first_throw
    while sum(rolling.values()) > TAIL:
        if len(done) > MOST_TOTALS:
            raise TooLarge
        again = Counter()
        for (so_far, chance), (face, share) in product(rolling.items(), throw.items()):
            (again if face in explosive else done)[so_far + score(face)] += chance * share
        rolling, throw = again, _first_throw(faces, {})
    return done


def _kept(hand, keeps):
    for word, number in keeps:
        rest = max(len(hand) - number, 0)
        hand = {"kh": hand[:number], "kl": hand[rest:], "dh": hand[number:], "dl": hand[:rest]}[word]
    return hand
