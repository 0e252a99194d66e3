"""Each instruction as a loop over vectors, written out through Numba's intrinsics.

Numba's own loops widen small integers and leave vectorising to chance, and take several times as long to
compile. These vectors are generic LLVM, which becomes NEON, AVX2 or AVX-512 to suit the machine.
"""

from collections.abc import Callable, Iterator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from simkit.graph.nodes import Op
from simkit.sample.instructions import (
    OPCODE,
    OPCODES,
    OPERANDS,
    OVERFLOWS,
    RESULT,
    TALLIES,
    VALUE,
    VECTOR,
    Extra,
    Instruction,
    Pattern,
    leaves,
)

BIT, I32, I64 = ir.IntType(1), ir.IntType(32), ir.IntType(64)
TALLY = ir.IntType(256)  # holds the squares of 64-bit values over any number of trials


class Vectors:
    """Writes LLVM for vectors of so many lanes."""

    def __init__(self, builder: Any, lanes: int) -> None:
        self.b, self.lanes = builder, lanes

    def of(self, bits: int) -> Any:
        return ir.VectorType(ir.IntType(bits), self.lanes)

    def load(self, address: Any, width: int) -> Any:
        return self.b.load(self.b.inttoptr(address, self.of(8 * width).as_pointer()), align=1)

    def store(self, address: Any, value: Any) -> None:
        self.b.store(value, self.b.inttoptr(address, value.type.as_pointer()), align=1)

    def sized(self, value: Any, bits: int, signed: bool = True) -> Any:
        now = value.type.element.width
        if now >= bits:
            return value if now == bits else self.b.trunc(value, self.of(bits))
        return (self.b.sext if signed and now > 1 else self.b.zext)(value, self.of(bits))

    def like(self, value: Any, number: int) -> Any:
        return ir.Constant(value.type, [number] * self.lanes)

    def spread(self, scalar: Any) -> Any:
        first = self.b.insert_element(ir.Constant(self.of(scalar.type.width), None), scalar, I32(0))
        return self.b.shuffle_vector(first, first, ir.Constant(self.of(32), None))

    def reduce(self, kind: str, value: Any) -> Any:
        name = f"llvm.vector.reduce.{kind}.v{self.lanes}i{value.type.element.width}"
        signature = ir.FunctionType(value.type.element, [value.type])
        return self.b.call(cgutils.get_or_insert_function(self.b.module, signature, name), [value])

    def pick(self, sign: str, a: Any, b: Any) -> Any:
        return self.b.select(self.b.icmp_signed(sign, a, b), a, b)

    def add(self, a: Any, b: Any) -> Any:
        return self.b.add(a, self.sized(b, a.type.element.width))

    def multiply(self, a: Any, b: Any) -> Any:
        return self.b.select(a, b, self.like(b, 0)) if a.type.element == BIT else self.b.mul(a, b)

    def divide(self, a: Any, b: Any) -> Any:
        """Rounds down. Vectors divide only in floating point, which is exact enough for narrow lanes."""
        bits = a.type.element.width
        b = self.pick(">", b, self.like(b, 1))  # unused lanes hold anything
        below = self.b.ashr(a, self.like(a, bits - 1))
        a = self.b.xor(a, below)
        if bits == 64:
            return self.b.xor(self.b.udiv(a, b), below)
        real = ir.VectorType(ir.FloatType() if bits < 32 else ir.DoubleType(), self.lanes)
        quotient = self.b.fptosi(self.b.fdiv(self.b.sitofp(a, real), self.b.sitofp(b, real)), self.of(32))
        return self.b.xor(self.sized(quotient, bits), below)

    def overflows(self, work: Callable[[Any, Any], Any], a: Any, b: Any) -> Any:
        true = work(self.sized(a, 128), self.sized(b, 128))
        return self.b.icmp_signed("!=", true, self.sized(self.sized(true, 64), 128))

    def face(self, bits: Any, faces: Any) -> Any:
        """The high half of the product (Lemire, "Fast random integer generation in an interval", 2019)."""
        size = bits.type.element.width
        wide = self.b.mul(self.sized(bits, 2 * size, False), self.sized(faces, 2 * size, False))
        return self.sized(self.b.lshr(wide, self.like(wide, size)), size)

    def chunk(self, word: Any, size: int, part: int) -> Any:
        parts = 8 // size
        chunks = self.b.bitcast(word, ir.VectorType(ir.IntType(8 * size), self.lanes * parts))
        order = ir.Constant(self.of(32), list(range(part, self.lanes * parts, parts)))
        return self.b.shuffle_vector(chunks, chunks, order)


class Loop(Vectors):
    """One instruction."""

    def __init__(self, builder: Any, instruction: Instruction, memory: Any, row: Any) -> None:
        self.instruction, self.op = instruction, instruction.pattern[0]
        one_by_one = instruction.width >= _ONE_BY_ONE_FROM.get(self.op, VECTOR)
        super().__init__(builder, 1 if one_by_one else VECTOR // max(instruction.width, instruction.result))
        self.widths = [instruction.width if leaf == VALUE else 1 for leaf in leaves(instruction.pattern)]
        fields = [_field(builder, row, OPERANDS + at) for at in range(len(self.widths) + 1)]
        self.result = builder.add(memory, _field(builder, row, RESULT))
        self.starts = [builder.add(memory, builder.and_(each, I64(-2))) for each in fields]
        # A constant is one vector, which is read again and again.
        self.masks = [builder.sub(builder.and_(each, I64(1)), I64(1)) for each in fields]

    def write(self, lanes: Any) -> None:
        if self.op in TALLIES:
            self._tally(lanes)
            return
        width = self.instruction.result
        with cgutils.for_range_slice(self.b, I64(0), lanes, I64(self.lanes)) as (lane, _):
            result = self.sized(self._work(lane), 8 * width)
            if self.op in (Extra.FACE, Extra.LATER_FACE):
                result = self.b.add(result, self.like(result, 1))
            self.store(self.b.add(self.result, self.b.mul(lane, I64(width))), result)

    def _tally(self, lanes: Any) -> None:
        b, bits = self.b, self._partial_bits()
        partial = cgutils.alloca_once_value(b, ir.Constant(self.of(bits), None))
        whole = b.and_(lanes, I64(-self.lanes))
        with cgutils.for_range_slice(b, I64(0), whole, I64(self.lanes)) as (lane, _):
            b.store(b.add(b.load(partial), self.sized(self._work(lane), bits)), partial)
        if self.lanes > 1:
            with b.if_then(b.icmp_signed("<", whole, lanes), likely=False):
                left = self.spread(b.trunc(b.sub(lanes, whole), ir.IntType(8)))
                counted = b.icmp_unsigned("<", ir.Constant(self.of(8), list(range(self.lanes))), left)
                b.store(
                    b.add(b.load(partial), self.multiply(counted, self.sized(self._work(whole), bits))),
                    partial,
                )
        total = self.reduce("add", self.sized(b.load(partial), max(bits, 16)))
        tally = b.inttoptr(self.result, TALLY.as_pointer())
        b.store(b.add(b.load(tally, align=8), b.sext(total, TALLY)), tally, align=8)

    def _partial_bits(self) -> int:
        """Enough for one tile."""
        width = self.instruction.width
        if self.op is Extra.COUNT:
            return 8 * width
        return ({1: 32, 2: 32, 4: 64, 8: 128} if self.op is Extra.SUM else {1: 32, 2: 64, 4: 128, 8: 192})[
            width
        ]

    def _work(self, lane: Any) -> Any:
        b = self.b
        operands = (
            self.load(b.add(start, b.and_(b.mul(lane, I64(width)), mask)), width)
            for start, mask, width in zip(self.starts, self.masks, self.widths, strict=False)
        )
        return self._tree(self.instruction.pattern, operands)

    def _tree(self, pattern: Pattern, operands: Iterator[Any]) -> Any:
        if isinstance(pattern, str):
            return next(operands)
        return _WORK[pattern[0]](self, *(self._tree(part, operands) for part in pattern[1:]))

    def truth(self, value: Any) -> Any:
        return value if value.type.element == BIT else self.b.icmp_signed("!=", value, self.like(value, 0))

    def gather(self, position: Any) -> Any:
        width = self.instruction.result
        index = self.b.zext(self.b.extract_element(position, I32(0)), I64)
        return self.load(self.b.add(self.starts[1], self.b.mul(index, I64(width))), width)

    def product(self, a: Any, b: Any) -> Any:
        bits = 16 * self.instruction.width
        return self.b.mul(self.sized(a, bits), self.sized(b, bits))


# The widths at which processors have no vector form of an operation.
_ONE_BY_ONE_FROM = {Extra.GATHER: 1, Extra.DOT: 4, Extra.SUM: 8, Op.DIV: 8} | dict.fromkeys(
    OVERFLOWS.values(), 8
)
_WORK: dict[int, Callable[..., Any]] = {
    Op.ADD: Loop.add,
    Op.SUB: lambda v, a, b: v.b.sub(a, b),
    Op.MUL: Loop.multiply,
    Op.DIV: Loop.divide,
    Op.MIN: lambda v, a, b: v.pick("<", a, b),
    Op.MAX: lambda v, a, b: v.pick(">", a, b),
    Op.SHIFT: lambda v, a, b: v.b.ashr(a, b),
    Op.LT: lambda v, a, b: v.b.icmp_signed("<", a, b),
    Op.LE: lambda v, a, b: v.b.icmp_signed("<=", a, b),
    Op.EQ: lambda v, a, b: v.b.icmp_signed("==", a, b),
    Op.NE: lambda v, a, b: v.b.icmp_signed("!=", a, b),
    Op.AND: lambda v, a, b: v.b.and_(v.sized(a, 8), b),
    Op.OR: lambda v, a, b: v.b.or_(v.sized(a, 8), b),
    Op.SELECT: lambda v, chosen, a, b: v.b.select(v.truth(chosen), a, b),
    Extra.CONVERT: lambda v, a: a,
    Extra.ADD_OVERFLOWS: lambda v, a, b: v.overflows(v.b.add, a, b),
    Extra.SUB_OVERFLOWS: lambda v, a, b: v.overflows(v.b.sub, a, b),
    Extra.MUL_OVERFLOWS: lambda v, a, b: v.overflows(v.b.mul, a, b),
    Extra.FACE: Loop.face,
    Extra.LATER_FACE: lambda v, bits, before, faces: v.face(v.b.mul(bits, before), faces),
    Extra.CHUNK: lambda v, word: v.chunk(word, v.instruction.result, v.instruction.part),
    Extra.CLIP: lambda v, a, b: v.b.select(v.b.icmp_unsigned("<", a, b), a, b),
    Extra.GATHER: Loop.gather,
    Extra.COUNT: lambda v, a: a,
    Extra.SUM: lambda v, a: a,
    Extra.DOT: Loop.product,
}


def _field(builder: Any, row: Any, index: int) -> Any:
    return builder.load(builder.inttoptr(builder.add(row, I64(8 * index)), I64.as_pointer()), align=8)


def _whole_numbers(count: int, write: Callable[..., Any]) -> tuple[Any, Callable[..., Any]]:
    """An intrinsic's signature and code, where all that goes in and out is a 64-bit number."""
    return types.int64(*[types.int64] * count), lambda context, builder, signature, args: write(
        builder, *args
    )


def _dispatch(builder: Any, memory: Any, row: Any, lanes: Any) -> Any:
    done = builder.append_basic_block()
    switch = builder.switch(_field(builder, row, OPCODE), done)
    for instruction, opcode in OPCODES.items():
        case = builder.append_basic_block()
        switch.add_case(I64(opcode), case)
        builder.position_at_end(case)
        Loop(builder, instruction, memory, row).write(lanes)
        builder.branch(done)
    builder.position_at_end(done)
    return I64(0)


def _which(vectors: Vectors, truths: Any) -> Any:
    """One bit for each true lane. Few are, and finding none is much cheaper than finding which."""
    b = vectors.b
    found = cgutils.alloca_once_value(b, I64(0))
    as_bytes = b.sext(truths, vectors.of(8))
    with b.if_then(b.icmp_signed("!=", vectors.reduce("umax", as_bytes), as_bytes.type.element(0))):
        b.store(b.bitcast(truths, I64), found)
    return b.load(found)


def _suspects(width: int) -> Callable[..., Any]:
    def write(builder: Any, bits: Any, span: Any, limit: Any) -> Any:
        vectors = Vectors(builder, 64)
        left_over = builder.mul(vectors.load(bits, width), vectors.load(span, width))
        return _which(vectors, builder.icmp_unsigned("<", left_over, vectors.load(limit, width)))

    return write


def _true_lanes(builder: Any, address: Any) -> Any:
    vectors = Vectors(builder, 64)
    truths = vectors.load(address, 1)
    return _which(vectors, builder.icmp_signed("!=", truths, vectors.like(truths, 0)))


def _pointer(context: Any, address: Any, kind: Any) -> tuple[Any, Callable[..., Any]]:
    def write(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.inttoptr(args[0], context.get_value_type(signature.return_type))

    return types.CPointer(kind.instance_type)(types.int64, kind), write


work_lanes = intrinsic(lambda context, memory, row, lanes: _whole_numbers(3, _dispatch))
suspects_16 = intrinsic(lambda context, bits, span, limit: _whole_numbers(3, _suspects(2)))
suspects_32 = intrinsic(lambda context, bits, span, limit: _whole_numbers(3, _suspects(4)))
true_lanes = intrinsic(lambda context, address: _whole_numbers(1, _true_lanes))
lowest_bit = intrinsic(
    lambda context, bits: _whole_numbers(1, lambda builder, bits: builder.cttz(bits, BIT(0)))
)
pointer = intrinsic(_pointer)
