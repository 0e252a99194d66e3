"""What the setups of a batch share: one graph, its words and fault sites, and all that is already lowered."""

from collections.abc import Callable, Hashable
from fractions import Fraction
from typing import Any, TypeVar

from simkit.files.rules import Plain, Setting
from simkit.formula.syntax import fold
from simkit.graph.column import Cast, Column
from simkit.graph.faults import Site
from simkit.graph.folding import Graph
from simkit.graph.nodes import Node
from simkit.graph.values import Kind, Owner, Single, Value, Words

T = TypeVar("T")


class Builder:
    def __init__(self, checked: set[object] | None = None, graph: Graph | None = None) -> None:
        self.graph = Graph() if graph is None else graph
        self.checked = set() if checked is None else checked  # rulesets whose every name has been lowered
        self.sites: list[Site] = []
        self._site_numbers: dict[Hashable, int] = {}
        self._words: dict[str, int] = {}
        self.worked: dict[Hashable, dict[Owner | None, Value]] = {}  # None is for any owner
        self._known: dict[Hashable, Any] = {}

    def once(self, key: Hashable, make: Callable[..., T], *args: object) -> T:
        if key not in self._known:
            self._known[key] = make(*args)
        known: T = self._known[key]
        return known

    def word(self, text: str) -> int:
        return self._words.setdefault(fold(text), len(self._words))

    def number_site(self, site: Site, where: Node) -> int:
        key = (site.formula, site.at.span, site.message, site.owner, where, site.culprits, site.names)
        if key not in self._site_numbers:
            self.sites.append(site)
            self._site_numbers[key] = len(self.sites)
        return self._site_numbers[key]

    def plain(self, value: Plain, setting: Setting | None = None) -> Single:
        graph = self.graph
        if isinstance(value, str):
            choices = setting.choices if setting and setting.choices else (value,)
            spellings = tuple((self.word(str(each)), str(each)) for each in choices)
            words = Words(spellings, open=bool(setting and not setting.choices))
            return Single(graph.const(self.word(value)), Kind.TEXT, graph.false, None, words)
        if isinstance(setting.default if setting else value, Fraction):
            return Single(
                graph.const(value.numerator), Kind.FRACTION, graph.false, graph.const(value.denominator)
            )
        return Single(
            graph.const(int(value)), Kind.TRUTH if isinstance(value, bool) else Kind.NUMBER, graph.false
        )

    def column(self, scope: str, values: dict[Owner, Value], cast: Cast | None = None) -> Column:
        """Equal columns are one object, so that the names that read them are found unchanged."""
        return self.once((scope, cast, *values.values()), Column, scope, values)
