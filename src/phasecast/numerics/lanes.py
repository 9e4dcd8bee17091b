"""A cache line of numbers as one value in a kernel, for loops that the compiler does not widen by itself.

Lanes are LLVM's own vectors, which it maps to the registers of any processor. They take + − × ÷, `abs` and
`math.copysign`, also with plain numbers. An array that is read as lanes is C-ordered, and is addressed by the line.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

from phasecast.base.arrays import Array
from phasecast.numerics.jit import kernel

type Lanes = Any
_LINE = 64  # bytes
LANES = _LINE // 8  # of double precision
_INDEX = ir.IntType(32)


def aligned[Number: np.generic](array: NDArray[Number]) -> NDArray[Number]:
    """A copy that starts on a cache line, with its last axis filled up to whole lines by zeros."""
    width = _LINE // array.itemsize
    shape = *array.shape[:-1], -(-array.shape[-1] // width) * width
    buffer = np.zeros(math.prod(shape) + width, array.dtype)
    copy = buffer[-buffer.ctypes.data % _LINE // array.itemsize :][: math.prod(shape)].reshape(shape)
    copy[..., : array.shape[-1]] = array
    return copy


class _LanesType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype, self.count = dtype, 8 * _LINE // dtype.bitwidth
        super().__init__(f"lanes({dtype})")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _LanesType) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.dtype).get_value_type(), kind.count))


def _address(context: Any, builder: Any, kind: Any, array: Any, line: Any, vector: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.gep(builder.bitcast(data, vector.as_pointer()), [line])


def _lanes_among(*kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, _LanesType)), None)


def _converted(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    """The arguments in the result's type: a plain number fills all lanes."""
    wanted, values = signature.return_type, []
    for value, kind in zip(arguments, signature.args, strict=True):
        if kind != wanted and isinstance(wanted, _LanesType):
            number = context.cast(builder, value, kind, wanted.dtype)
            first = builder.insert_element(context.get_value_type(wanted)(None), number, _INDEX(0))
            values.append(builder.shuffle_vector(first, first, ir.VectorType(_INDEX, wanted.count)(None)))
        else:
            values.append(context.cast(builder, value, kind, wanted))
    return values


@intrinsic
def zeros(typing_context: Any = None) -> Any:
    """Lanes of zeros in double precision."""
    lanes = _LanesType(types.float64)
    return lanes(), lambda context, *_: context.get_value_type(lanes)(None)


@intrinsic
def load(typing_context: Any, array: Any, line: Any = None) -> Any:
    """One line of an array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = context.get_value_type(signature.return_type)
        return builder.load(_address(context, builder, array, arguments[0], arguments[1], vector), align=1)

    return (_LanesType(array.dtype)(array, types.int64), generate) if array.layout == "C" else None


@intrinsic
def store(typing_context: Any, array: Any, line: Any, lanes: Any = None) -> Any:
    """Write one line of an array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        values, place, vector = arguments
        builder.store(vector, _address(context, builder, array, values, place, vector.type), align=1)

    return (types.none(array, types.int64, _LanesType(array.dtype)), generate) if array.layout == "C" else None


@intrinsic
def gather(typing_context: Any, values: Any, indices: Any, line: Any = None) -> Any:
    """values[indices[line]], for doubles and uint32 `indices` of shape (lines, lanes)."""
    lanes = _LanesType(types.float64)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        source = context.make_array(values)(context, builder, arguments[0]).data
        places = context.make_array(indices)(context, builder, arguments[1]).data
        line, vector = arguments[2], context.get_value_type(lanes)(None)
        pairs = builder.gep(builder.bitcast(places, line.type.as_pointer()), [builder.mul(line, line.type(LANES // 2))])
        # Plain loads, since many processors' own gather is slower. One load brings two indices, the first one low.
        for pair in range(LANES // 2):
            both = builder.load(builder.gep(pairs, [_INDEX(pair)]), align=4)
            for half, place in enumerate([builder.and_(both, both.type(2**32 - 1)), builder.lshr(both, both.type(32))]):
                value = builder.load(builder.gep(source, [place]))
                vector = builder.insert_element(vector, value, _INDEX(2 * pair + half))
        return vector

    return (lanes(values, indices, types.int64), generate) if indices.dtype == types.uint32 else None


@intrinsic
def total(typing_context: Any, lanes: Any = None) -> Any:
    """The sum of the lanes, by halves."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = arguments[0]
        while half := vector.type.count // 2:
            halves = (ir.VectorType(_INDEX, half)(list(range(first, first + half))) for first in (0, half))
            vector = builder.fadd(*(builder.shuffle_vector(vector, vector, each) for each in halves))
        return builder.extract_element(vector, _INDEX(0))

    return lanes.dtype(lanes), generate


@intrinsic
def where_less(typing_context: Any, left: Any, right: Any, chosen: Any, other: Any = None) -> Any:
    """`chosen if left < right else other`, for numbers or in each lane."""
    kind = _lanes_among(left, right, chosen, other) or types.float64

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = _converted(context, builder, signature, arguments)
        return builder.select(builder.fcmp_ordered("<", *values[:2]), *values[2:])

    return kind(left, right, chosen, other), generate


@intrinsic
def all_less(typing_context: Any, left: Any, right: Any = None) -> Any:
    """Whether left < right in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<", *arguments), ir.IntType(left.count))
        return builder.icmp_signed("==", bits, bits.type(-1))

    return types.boolean(left, left), generate


def _define(function: Callable[..., Any], instruction: str) -> None:
    """Lets a function of one or two numbers take lanes."""

    def typer(left: Any, right: Any = None) -> Any:
        return _lanes_among(left, right)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes, vectors = signature.return_type, _converted(context, builder, signature, arguments)
        if not instruction.startswith("llvm."):
            return getattr(builder, instruction)(*vectors, flags=["contract"])
        shape = ir.FunctionType(vectors[0].type, [each.type for each in vectors])
        name = f"{instruction}.v{lanes.count}f{lanes.dtype.bitwidth}"
        return builder.call(cgutils.get_or_insert_function(builder.module, shape, name), vectors)

    type_callable(function)(lambda context: typer)
    for kinds in [_LanesType], [_LanesType, _LanesType], [_LanesType, types.Number], [types.Number, _LanesType]:
        lower_builtin(function, *kinds)(generate)


_define(operator.add, "fadd")
_define(operator.iadd, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
_define(abs, "llvm.fabs")
_define(math.copysign, "llvm.copysign")


def panels(rows: Array) -> Array:
    """A matrix (rows, columns) as (lines, rows, lanes), which `combination` reads from end to end."""
    padded = aligned(rows)
    return aligned(padded.reshape(len(rows), padded.shape[1] // LANES, LANES).swapaxes(0, 1))


@kernel(inline=True, borrow=True)
def combination(matrix: Array, line: int, weights: Array, start: Lanes) -> Lanes:
    """`start` plus one line of weights · matrix, which is in `panels`. Four sums overlap, so that none waits."""
    rows = matrix.shape[1]
    a, b, c, d = start, zeros(), zeros(), zeros()
    for row in range(0, rows - 3, 4):
        at, own = line * rows + row, weights[np.uint64(row) :]
        a, b = a + own[0] * load(matrix, at), b + own[1] * load(matrix, at + 1)
        c, d = c + own[2] * load(matrix, at + 2), d + own[3] * load(matrix, at + 3)
    for row in range(rows // 4 * 4, rows):
        a += weights[row] * load(matrix, line * rows + row)
    return (a + b) + (c + d)


@kernel(inline=True, borrow=True)
def multiply(rows: Array, vector: Array, out: Array) -> None:
    """out = rows · vector, for `aligned` rows. Four are taken at a time, so that their sums overlap."""
    width, last = rows.shape[1] // LANES, len(rows) - 1
    for i in range(0, len(rows), 4):
        j, k, m = min(i + 1, last), min(i + 2, last), min(i + 3, last)
        a = b = c = d = zeros()
        for line in range(width):
            lanes = load(vector, line)
            a, b = a + lanes * load(rows, i * width + line), b + lanes * load(rows, j * width + line)
            c, d = c + lanes * load(rows, k * width + line), d + lanes * load(rows, m * width + line)
        out[i], out[j], out[k], out[m] = total(a), total(b), total(c), total(d)
