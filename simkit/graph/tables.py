"""Lowers look-ups in tables and labels."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from simkit.files.rules import Row, Table
from simkit.formula.syntax import Call, Expr, Formula
from simkit.graph.formulas import Lowering
from simkit.graph.nodes import Lookup
from simkit.graph.values import ENCOUNTER, Kind, Many, Single, Value
from simkit.graph.work import Work

if TYPE_CHECKING:
    from simkit.graph.encounter import Encounter

NO_ROW = "has no row for {}"
ROW_OPERATIONS = 20  # charged each time a row is written out, which tables that call tables multiply


class Chart:
    """A table under one set of params. Rows without dice are worked out once, for every call."""

    def __init__(self, encounter: "Encounter", table: Table) -> None:
        self.table = table
        self._builder = encounter.builder
        self._rolled: set[Row] = set()
        self._lookups: dict[Table, Lookup] = {}
        self._results: dict[Row, Single] = {}
        for row in table.leaves():
            if isinstance(row.result, Formula):
                work = Lowering(encounter, row.result, table.name, ENCOUNTER, False)
                self._results[row] = work.one(row.result.tree, "a table's row")
                if work.rolls:
                    self._rolled.add(row)
            else:
                assert isinstance(row.result, str)
                self._results[row] = encounter.builder.plain(row.result)
        self._typed = False

    def call(self, work: Work, at: Call) -> Value:
        if len(at.arguments) != (levels := self.table.depth):
            message = f"`{self.table.name}` takes {levels} {'key' if levels == 1 else 'keys'}"
            raise work.error(at, f"{message}, but has {len(at.arguments)}")
        keys = [work.value(part) for part in at.arguments]
        if self._rolled and any(isinstance(key, Many) for key in keys):
            raise work.spreads_a_die(at)
        path = f"{at.key}({at.site})"
        return work.spread(
            at, at.arguments, keys, lambda *each: self.look_up(work, at, at.arguments, each, path)
        )

    def look_up(
        self, work: Work, at: Expr, parts: Sequence[Expr], keys: Sequence[Single], path: str
    ) -> Single:
        if not self._typed:
            self._results = dict(
                zip(self._results, work.alike(at, list(self._results.values())), strict=True)
            )
            self._typed = True
        work.rolls += bool(self._rolled)
        found = self._level(work, at, self.table, parts, keys, path)
        return found._replace(fault=work.first(*(key.fault for key in keys), found.fault))

    def _level(
        self, work: Work, at: Expr, table: Table, parts: Sequence[Expr], keys: Sequence[Single], path: str
    ) -> Single:
        graph, key = work.graph, self._key(work, table, parts[0], keys[0])
        if table not in self._lookups:
            self._lookups[table] = self._row_numbers(table)
        starts, numbers = self._lookups[table]
        row_number = graph.lookup(key.node, Lookup(starts, numbers))
        work.encounter.saw_lookup(work, table, key, row_number)
        like = next(iter(self._results.values()))
        results = {
            number: self._result(work, at, table.rows[number - 1], parts, keys, path)
            for number in range(max(row_number.low, 1), row_number.high + 1)
        }
        nowhere = next(iter(results.values()), like)
        missing = work.fault(
            graph.lookup(key.node, Lookup(starts, tuple(int(not number) for number in numbers))),
            at,
            f"the table `{self.table.name}` {NO_ROW}",
            key,
            help="add that row, or an `else` row",
        )
        rows = [results.get(number, nowhere) for number in numbers]
        return like._replace(
            node=graph.piecewise(key.node, starts, [row.node for row in rows]),
            over=like.over and graph.piecewise(key.node, starts, [row.over or graph.true for row in rows]),
            fault=work.first(missing, graph.piecewise(key.node, starts, [row.fault for row in rows])),
        )

    def _key(self, work: Work, table: Table, part: Expr, key: Single) -> Single:
        keyed = [row for row in table.rows[:2] if not row.is_else]
        if keyed and keyed[0].word is not None and key.kind is not Kind.TEXT:
            raise work.mismatch(part, key, f"the rows of `{self.table.name}` are words")
        if key.kind is Kind.TEXT and not (keyed and keyed[0].word is None):
            return key
        return work.whole(part, key, "a table key")

    def _result(
        self, work: Work, at: Expr, row: Row, parts: Sequence[Expr], keys: Sequence[Single], path: str
    ) -> Single:
        path = f"{path}/{'else' if row.is_else else row.word or row.low}/"
        if isinstance(row.result, Table):
            return self._level(work, at, row.result, parts[1:], keys[1:], path)
        if row not in self._rolled:
            return self._results[row]
        assert isinstance(row.result, Formula)
        work.graph.spend(ROW_OPERATIONS)
        inner = Lowering(work.encounter, row.result, work.name, work.owner, work.stepped, work.path + path)
        return work.alike(at, (inner.one(row.result.tree, "a table's row"), self._results[row]))[0]

    def _row_numbers(self, table: Table) -> Lookup:
        """Which row, from 1, covers each key. 0 is none."""
        otherwise = next((number for number, row in enumerate(table.rows, 1) if row.is_else), 0)
        lowest = otherwise
        begins, ends = {}, {}
        for number, row in enumerate(table.rows, 1):
            if row.is_else:
                continue
            low, high = (row.low, row.high) if row.word is None else [self._builder.word(row.word)] * 2
            if low is None:
                lowest = number
            else:
                begins[low] = number
            if high is not None:
                ends[high + 1] = otherwise
        changes = sorted((ends | begins).items())
        return Lookup(tuple(start for start, _ in changes), (lowest, *(number for _, number in changes)))
