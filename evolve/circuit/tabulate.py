"""Fills the tables of a fold, by running the circuit's own kernel with one input level in each lane."""

import numpy as np
from numpy.typing import NDArray

from . import operations as ops
from .circuit import Circuit
from .kernel import compiled_step
from .lanes import LANES, call, offset
from .native import Pointer, aligned_zeros, compile_native
from .program import pack


def tabulate(
    terms: Circuit, total: ops.Dense, input_of_term: NDArray[np.int32], levels: int
) -> NDArray[np.int32]:
    """As (individual, input, level, element of the sum)."""
    program = pack(terms, one_individual_at_a_time=True)
    inputs, (size, count) = terms.interface.inputs, total.weights.shape[2:]
    population = max(terms.population, len(total.weights), len(total.bias))
    stride = -(-levels // LANES) * LANES
    swept = np.add.outer([channel.low for channel in inputs], np.arange(stride)).astype(np.int32)
    memory, values = aligned_zeros(program.rows * LANES, np.int32), aligned_zeros(count * stride, np.int32)
    tables = np.zeros((population, len(inputs), levels, size), np.int32)
    tables[:, 0] = total.bias[:, None]

    each = [np.ascontiguousarray(array, np.int32) for array in (program.shared, total.weights, input_of_term)]
    each.append(tables)
    starts = [(array.ctypes.data, array[0].nbytes if len(array) > 1 else 0) for array in each]
    common = (
        compiled_step().address,
        *(array.ctypes.data for array in (program.code, memory, swept, values)),
    )
    fill = compile_native(_fill, "iIIIIIIIIiiii").call
    for individual in range(population):
        fill(*common, *(start + individual * step for start, step in starts), levels, stride, size, count)
    return tables


def _fill(
    step: int,
    code: Pointer,
    memory: Pointer,
    swept: Pointer,
    values: Pointer,
    shared: Pointer,
    weights: Pointer,
    input_of_term: Pointer,
    tables: Pointer,
    levels: int,
    stride: int,
    size: int,
    count: int,
) -> int:
    for first in range(0, stride, LANES):
        call(
            step,
            (code, shared, shared, memory, 0, LANES, offset(swept, first), offset(values, first), stride),
        )
    for element in range(size):
        for term in range(count):
            weight = weights[element * count + term]
            if weight != 0:
                column = offset(tables, input_of_term[term] * levels * size + element)
                for level in range(levels):
                    column[level * size] += weight * values[term * stride + level]
    return 1
