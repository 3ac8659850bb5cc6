"""Picking out the few entries of dense rows that exceed a level, at the speed of memory."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from pwsc.core.arrays import AnyArray, Floats, Indices, read_only
from pwsc.core.block import Block
from pwsc.core.compiled import kernel, lean_kernel, summing_kernel

_LANES = 64


def dense_entries_above(matrix: AnyArray, sign: float, level: Floats, rows: Indices) -> Block:
    """The entries of `sign * matrix[rows]` that exceed `level`, for a C-ordered float matrix."""
    matrix, typed_sign = read_only(matrix), matrix.dtype.type(sign)
    masks = np.empty((len(rows), -(-len(level) // _LANES)), np.uint64)
    starts = np.zeros(len(rows) + 1, np.int64)
    _mark_above(matrix, typed_sign, _rounded_down(level, matrix.dtype), rows, masks, starts)
    block = Block(starts, np.empty(starts[-1], np.uint32), np.empty(starts[-1]))
    _copy_marked(matrix, typed_sign, rows, masks, block)
    return block


def dense_gains(
    matrix: AnyArray, sign: float, level: Floats, element_weights: Floats, rows: Indices
) -> Floats:
    gains = np.empty(len(rows))
    _sum_gains(read_only(matrix), sign, level, element_weights, rows, gains)
    return gains


def _rounded_down(level: Floats, dtype: np.dtype[Any]) -> AnyArray:
    """The level in the matrix's precision, such that comparisons with it come out as in float64."""
    if dtype == np.float64:
        return level
    rounded = np.empty(len(level), np.float32)
    _round_down(level, rounded, rounded.view(np.int32))
    return rounded


@lean_kernel
def _round_down(level: Floats, rounded: AnyArray, bits: AnyArray) -> None:
    for element in range(len(level)):
        rounded[element] = level[element]
    # One step down is one more in the bits of a negative number, and one less in a positive one's.
    for element in range(len(level)):
        bits[element] -= (np.float32(level[element]) > level[element]) * ((bits[element] >> 31) | 1)


@intrinsic  # type: ignore[untyped-decorator]
def _lanes_above(_context: Any, values: Any, sign: Any, level: Any, start: Any) -> Any:
    """Bit i says whether sign * values[start + i] > level[start + i]. LLVM does not find this form itself."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = ir.VectorType(context.get_data_type(values.dtype), _LANES)

        def load(position: int) -> Any:
            array = context.make_array(signature.args[position])(context, builder, arguments[position])
            address = builder.gep(array.data, [arguments[3]])
            return builder.load(builder.bitcast(address, lanes.as_pointer()), align=1)

        first_lane = builder.insert_element(ir.Constant(lanes, None), arguments[1], ir.IntType(32)(0))
        signs = builder.shuffle_vector(first_lane, first_lane, ir.VectorType(ir.IntType(32), _LANES)(None))
        above = builder.fcmp_ordered(">", builder.fmul(load(0), signs), load(2))
        return builder.bitcast(above, ir.IntType(_LANES))

    return types.uint64(values, sign, level, start), generate


@intrinsic  # type: ignore[untyped-decorator]
def _count_bits(_context: Any, mask: Any) -> Any:
    return types.int64(mask), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


@kernel
def _mark_above(
    matrix: AnyArray, sign: Any, level: AnyArray, rows: Indices, masks: AnyArray, starts: Indices
) -> None:
    whole_words, size = len(level) // _LANES, 0
    for position in range(len(rows)):
        values = matrix[rows[position]]
        for word in range(whole_words):
            mask = _lanes_above(values, sign, level, word * _LANES)
            masks[position, word] = mask
            size += _count_bits(mask)
        if whole_words < masks.shape[1]:
            mask = np.uint64(0)
            for element in range(whole_words * _LANES, len(level)):
                mask |= np.uint64(sign * values[element] > level[element]) << np.uint64(element % _LANES)
            masks[position, whole_words] = mask
            size += _count_bits(mask)
        starts[position + 1] = size


@kernel
def _copy_marked(matrix: AnyArray, sign: Any, rows: Indices, masks: AnyArray, block: Block) -> None:
    one, size = np.uint64(1), np.uint64(0)
    for position in range(len(rows)):
        values = matrix[rows[position]]
        for word in range(masks.shape[1]):
            mask = masks[position, word]
            while mask:
                element = np.uint32(word * _LANES + _count_bits(~mask & (mask - one)))
                block.elements[size], block.weights[size] = element, sign * values[element]
                size += one
                mask &= mask - one


@summing_kernel
def _sum_gains(
    matrix: AnyArray, sign: float, level: Floats, element_weights: Floats, rows: Indices, gains: Floats
) -> None:
    for position in range(len(rows)):
        values, total = matrix[rows[position]], 0.0
        for element in range(len(level)):
            excess = sign * values[element] - level[element]
            total += element_weights[element] * (excess if excess > 0.0 else 0.0)
        gains[position] = total
