"""Lays the file, a variant and a sweep point over the ruleset. It runs for every point, so it caches."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from simkit.errors import Problems, gather
from simkit.files.bestiary import Bestiary
from simkit.files.entries import Entry
from simkit.files.members import ORDINARY, Member, build_side, read_members
from simkit.files.pieces import Piece, Slot, assemble, is_section, lay, read_piece, read_pieces, slot_of
from simkit.files.plan import Side
from simkit.files.rules import SIDES, Plain, Ruleset, Setting
from simkit.files.rulesets import Sheet, Shelf, in_order, paths_of, stacked
from simkit.files.sweeps import Axis, Keys
from simkit.files.values import value_of

Kept = TypeVar("Kept")
Picks = Sequence[int]  # which value of each axis

_GROUPS = {"ruleset": "rules", **{key: key for key in ("rules", "params", *SIDES)}}  # built apart
_CACHED = 10_000


@dataclass(frozen=True, slots=True, eq=False)
class Layer:
    """What the file sets, or one variant."""

    name: str
    values: dict[Keys, Entry]  # `ruleset`, `rules.extends`, and each key of `params`, `party` and `monsters`
    pieces: tuple[Piece, ...]  # the rest of `rules`


def read_layer(name: str, table: dict[str, Entry]) -> Layer:
    values: dict[Keys, Entry] = {("ruleset",): table["ruleset"]} if "ruleset" in table else {}
    pieces: list[Piece] = []
    problems = Problems()
    for group in ("params", *SIDES):
        with problems:
            if group in SIDES and group in table and not table[group].is_table:
                raise table[group].not_a("a table", f"to say who is on the side, write `{group}.members = …`")
            if group in table:
                values |= {(group, key): each for key, each in table[group].table().items()}
    if rules := table.get("rules"):
        with problems:
            if not rules.is_table:
                raise rules.not_a("a table", "to name a ruleset, write `ruleset = …`")
            pieces = read_pieces(rules)
            if "default_base" in rules.value:
                raise rules.value["default_base"].key_error("`default_base` belongs in a ruleset's own file")
            if "extends" in rules.value:
                values["rules", "extends"] = rules.value["extends"]
    problems.stop()
    return Layer(name, values, tuple(pieces))


def split_rule_key(axis: Axis) -> tuple[Keys, int]:
    """The section that an axis under `rules` is in, and where its piece's name stands in the dotted key."""
    at = 1
    while is_section(axis.keys[1 : at + 1]):
        at += 1
    return axis.keys[1:at], at


def _takes_any_whole_number(setting: Setting) -> bool:
    return type(setting.default) is int and not setting.choices


class Setups:
    def __init__(
        self, file: Layer, variants: list[Layer], axes: list[Axis], shelf: Shelf, bestiary: Bestiary
    ) -> None:
        self.file, self.variants, self.axes = file, variants, axes
        self.shelf, self.bestiary = shelf, bestiary
        self.values = [file.values | variant.values for variant in variants]
        self.on = {
            group: [at for at, axis in enumerate(axes) if _GROUPS[axis.keys[0]] == group]
            for group in _GROUPS.values()
        }
        # Variants that leave a group alone share what is built for it.
        self.alike = [{group: self._if_it_sets(variant, group) for group in self.on} for variant in variants]
        self.cache: dict[Hashable, Any] = {}
        self.older: dict[Hashable, Any] = {}

    @staticmethod
    def _if_it_sets(variant: Layer, group: str) -> Layer | None:
        touches = any(_GROUPS[keys[0]] == group for keys in variant.values) or (
            group == "rules" and variant.pieces
        )
        return variant if touches else None

    def _kept(self, key: Hashable, make: Callable[..., Kept], *arguments: object) -> Kept:
        kept: Kept | None = self.cache.get(key)
        if kept is None:
            kept = self.older.get(key) or make(*arguments)
            # Two generations, so that what is still in use outlives the clearing, and stays the same object.
            if len(self.cache) >= _CACHED:
                self.older, self.cache = self.cache, {}
            self.cache[key] = kept
        return kept

    def given(self, variant: int, picks: Picks, group: str) -> dict[str, Entry]:
        """The strongest value of each key in a group."""
        values = {
            keys[-1]: entry for keys, entry in self.values[variant].items() if _GROUPS[keys[0]] == group
        }
        axes = ((self.axes[at], picks[at]) for at in self.on[group])
        return values | {axis.keys[-1]: axis.value(pick) for axis, pick in axes if len(axis.keys) <= 2}

    def at(self, variant: int, picks: Picks) -> tuple[Ruleset, dict[str, Plain], Side, Side]:
        rules = self.rules(variant, picks)
        party = self.side(variant, picks, rules, "party")
        monsters = self.side(variant, picks, rules, "monsters")
        return rules, self.params(variant, picks, rules), party, monsters

    def rules(self, variant: int, picks: Picks) -> Ruleset:
        key = ("rules", self.alike[variant]["rules"], *[picks[at] for at in self.on["rules"]])
        return self._kept(key, self._new_rules, variant, picks)

    def _new_rules(self, variant: int, picks: Picks) -> Ruleset:
        name, sheets = self._sheets(variant, picks)
        laid = self.beneath_axes(variant, picks)
        for at in self.on["rules"]:
            if self.axes[at].keys not in (("ruleset",), ("rules", "extends")):
                laid = lay(laid, [self._piece(at, picks[at], laid)])
        return assemble(name, laid, paths_of(sheets))

    def _sheets(self, variant: int, picks: Picks) -> tuple[str, list[Sheet]]:
        given = self.given(variant, picks, "rules")
        references = [given["ruleset"]] if "ruleset" in given else []
        references += given["extends"].one_or_more() if "extends" in given else []
        named = [self.shelf.find(each) for each in references]
        return named[0].name if named else "rules", in_order(named)

    def inherited(self, variant: int, picks: Picks) -> dict[Slot, Piece]:
        """The pieces of the ruleset and the file."""
        _, sheets = self._sheets(variant, picks)
        return self._kept(("inherited", *sheets), lambda: lay(stacked(sheets), self.file.pieces))

    def beneath_axes(self, variant: int, picks: Picks) -> dict[Slot, Piece]:
        return lay(self.inherited(variant, picks), self.variants[variant].pieces)

    def _piece(self, at: int, pick: int, laid: dict[Slot, Piece]) -> Piece:
        axis = self.axes[at]
        section, named = split_rule_key(axis)
        value, inner = axis.value(pick), list(axis.names[named + 1 :])
        if not inner:
            return self._kept((axis, pick), read_piece, section, value)
        old = laid.get(slot_of(section, axis.keys[named]))
        if old is None or old.section != section:
            whole = ".".join(axis.names[: named + 1])
            raise axis.entry.key_error(f"there is no `{whole}` to change a part of")
        return self._kept((axis, pick, old), old.patched, inner, value)

    def params(self, variant: int, picks: Picks, rules: Ruleset) -> dict[str, Plain]:
        key = ("params", rules, self.alike[variant]["params"])
        params = dict(self._kept(key, self._unswept_params, variant, rules))
        for at in self.on["params"]:
            axis, pick = self.axes[at], picks[at]
            setting = rules.params.get(axis.keys[1])
            if setting and type(axis.values) is range and _takes_any_whole_number(setting):
                params[axis.keys[1]] = axis.values[pick]
            elif setting:
                params[axis.keys[1]] = self._kept((axis, pick, setting), value_of, setting, axis.value(pick))
        return params

    def _unswept_params(self, variant: int, rules: Ruleset) -> dict[str, Plain]:
        def value(key: str) -> Plain:
            entry = self.values[variant].get(("params", key))
            return value_of(rules.params[key], entry) if entry else rules.params[key].default

        return dict(zip(rules.params, gather(value, rules.params), strict=True))

    def roster(self, entry: Entry | None) -> tuple[Member, ...]:
        return self._kept(entry, read_members, entry, self.bestiary) if entry else ORDINARY

    def side(self, variant: int, picks: Picks, rules: Ruleset, side: str) -> Side:
        # Rulesets with the same traits share their sides.
        traits = self._kept(rules, self._traits_token, rules)
        key = (traits, side, self.alike[variant][side], *[picks[at] for at in self.on[side]])
        return self._kept(key, self._new_side, variant, picks, rules, side)

    def _traits_token(self, rules: Ruleset) -> object:
        return self._kept(tuple(rules.traits.values()), object)

    def _new_side(self, variant: int, picks: Picks, rules: Ruleset, side: str) -> Side:
        given = self.given(variant, picks, side)
        return build_side(self.roster(given.pop("members", None)), given, rules.traits)
