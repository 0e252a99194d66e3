"""Gives out registers and writes tasks as rows of numbers, in one block of memory."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from simkit.graph.nodes import Op
from simkit.sample.instructions import (
    OPCODES,
    OPERANDS,
    ROW,
    TILE,
    TRUTH,
    VALUE,
    VECTOR,
    Extra,
    Instruction,
    Scalar,
    at_width,
)
from simkit.sample.schedule import Skip, inputs, schedule
from simkit.sample.selection import Constant, Task
from simkit.sample.streams import Die, key_of


class Program(NamedTuple):
    offset: int
    length: int


class Layout:
    """Where everything lies. Each thread gets a block of memory laid out alike."""

    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.size = VECTOR  # so that no offset is 0
        self._contents: list[tuple[int, bytes]] = []
        self._constants: dict[tuple[int, int], int] = {}

    def room(self, size: int) -> int:
        offset = self.size
        self.size += -(-size // 64) * 64
        return offset

    def holding(self, values: Sequence[object], width: int = 8) -> int:
        contents = np.array(values, dtype=np.int64).astype(f"i{width}").tobytes()
        self._contents.append((self.room(len(contents)), contents))
        return self._contents[-1][0]

    def constant(self, value: int, width: int) -> int:
        if (value, width) not in self._constants:
            self._constants[value, width] = self.holding([value] * max(VECTOR // width, 64), width) + 1
        return self._constants[value, width]

    def memory(self) -> NDArray[np.uint8]:
        block = np.zeros(self.size + 64, np.uint8)
        aligned = block[-block.ctypes.data % 64 :]
        for offset, contents in self._contents:
            aligned.data[offset : offset + len(contents)] = contents
        return aligned


class Registers:
    """Those of one length. The last one freed is given out first, as it is still in the cache."""

    def __init__(self, layout: Layout, lanes: int) -> None:
        self.layout, self.lanes = layout, lanes
        self._free: dict[int, list[int]] = defaultdict(list)

    def take(self, width: int) -> int:
        return self._free[width].pop() if self._free[width] else self.layout.room(self.lanes * width)

    def give_back(self, offset: int, width: int) -> None:
        self._free[width].append(offset)


class Assembler:
    def __init__(self, registers: Registers, placed: dict[Task, int] | None = None, clocks: int = 0) -> None:
        self.layout, self.registers, self.clocks = registers.layout, registers, clocks
        self.places = dict(placed or {})
        self.rows: list[list[int]] = []

    def row(self, kind: Instruction | Scalar, result: int, *operands: int, lanes: int = 0) -> None:
        opcode = kind if isinstance(kind, Scalar) else OPCODES[kind]
        self.rows.append([opcode, lanes, result, *operands, *[0] * (ROW - OPERANDS - len(operands))])

    def program(self) -> Program:
        return Program(self.layout.holding(self.rows), len(self.rows))

    def place(self, operand: Task | Constant) -> int:
        return self.layout.constant(*operand) if isinstance(operand, Constant) else self.places[operand]

    def write(self, roots: Sequence[Task]) -> None:
        """The roots' registers are still theirs afterwards."""
        kept = {*roots, *self.places}
        order = list(schedule(roots))
        readers = Counter(each for task in order if isinstance(task, Task) for each in inputs(task))
        skips: dict[Task, int] = {}
        for task in order:
            if isinstance(task, Skip):
                self.row(Scalar.SKIP, 0, self.place(task.when.inputs[0]), 0, self.layout.room(4))
                skips[task.when] = len(self.rows)
            elif task not in self.places:
                if task in skips:
                    self.rows[skips[task] - 1][OPERANDS + 1] = len(self.rows) - skips[task]
                self.places[task] = self.registers.take(task.width) if task.width else 0
                self._write(task, self.places[task], [self.place(each) for each in task.inputs])
                for each in inputs(task):
                    readers[each] -= 1
                    if not readers[each] and each not in kept:
                        self.registers.give_back(self.places[each], each.width)

    def _write(self, task: Task, result: int, operands: list[int]) -> None:
        kind = task.kind
        if kind is Op.DIE:
            self._die(task, task.data, result, operands)
        elif kind is Op.WHEN:
            select = at_width((Op.SELECT, TRUTH, VALUE, VALUE), task.width)
            self.row(select, result, *operands, self.layout.constant(0, task.width))
        elif kind is Scalar.STEP_WORDS:
            self.row(kind, result, key_of(self.layout.seed, task.data), self.clocks)
        elif kind is Scalar.LOAD:
            self.row(kind, result, task.data, TILE * task.width)
        elif isinstance(kind, Scalar):
            self.row(kind, task.data[0], *operands, *task.data[1:])
        elif isinstance(kind, Instruction) and kind.pattern[0] is Extra.GATHER:
            self.row(kind, result, *operands, self.layout.holding(task.data, task.width))
        elif isinstance(kind, Instruction):
            self.row(kind, result or task.data, *operands)

    def _die(self, task: Task, die: Die, result: int, operands: list[int]) -> None:
        layout, faces, given = self.layout, operands[0], task.inputs[0]
        bits = self.registers.take(die.width)
        lanes = 0 if self.clocks else TILE // die.sharing
        if self.clocks:
            self.row(Instruction((Extra.CHUNK, VALUE), 8, die.width, die.part), bits, operands[1])
        else:
            self.row(Scalar.WORDS, bits, key_of(layout.seed, die.stream), lanes * die.width // 8)
        spare = key_of(layout.seed, f"spare {die.part} {die.stream}")
        if not isinstance(given, Constant):
            # Fewer values are unfair than the die has faces, so that will do to find the suspects.
            self.row(Scalar.SIEVE, bits, faces, faces, spare, die.width, self.clocks, lanes=lanes)
        elif unfair := 256**die.width % (span := given.value**die.sharing):
            sieved = layout.constant(span, die.width), layout.constant(unfair, die.width)
            self.row(Scalar.SIEVE, bits, *sieved, spare, die.width, self.clocks, lanes=lanes)
        self.row(
            Instruction((Extra.FACE, VALUE, VALUE), die.width, task.width), result, bits, faces, lanes=lanes
        )
        for turn in range(1, die.sharing):
            assert isinstance(given, Constant)
            later = Instruction((Extra.LATER_FACE, VALUE, VALUE, VALUE), 2, 1)
            self.row(
                later, result + turn * lanes, bits, layout.constant(given.value**turn, 2), faces, lanes=lanes
            )
        self.registers.give_back(bits, die.width)
