"""Fills the tables of a fold, by running the circuit's own kernel with one input level in each lane."""

from concurrent.futures import Executor
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ...common.jit.compile import Int32s, Int64s, aligned_zeros, compile_native
from ...common.jit.vectors import LANES, call, offset
from .. import operations as ops
from ..circuit import Circuit
from .kernel import compiled_step
from .program import pack

_PART = 64  # individuals: about a millisecond of work, which is worth a thread


def tabulate(
    terms: Circuit, total: ops.Dense, input_of_term: NDArray[np.int32], levels: int, threads: Executor | None
) -> NDArray[np.int32]:
    """As (individual, input, level, element of the sum)."""
    program = pack(terms, one_individual_at_a_time=True)
    inputs, (size, count) = terms.interface.inputs, total.weights.shape[2:]
    population = max(terms.population, len(total.weights), len(total.bias))
    stride = -(-levels // LANES) * LANES
    swept = np.add.outer([channel.low for channel in inputs], np.arange(stride)).astype(np.int32)
    tables = np.empty((population, len(inputs), levels, size), np.int32)
    own = {"shared": program.shared, "weights": total.weights, "biases": total.bias}
    own |= {"input_of_term": input_of_term, "tables": tables}
    each = {name: np.ascontiguousarray(array, np.int32) for name, array in own.items()}
    strides = np.array([array[0].size if len(array) > 1 else 0 for array in each.values()], np.int64)
    sizes = {"inputs": len(inputs), "levels": levels, "stride": stride, "size": size, "count": count}
    fill = partial(
        compile_native(_fill).bind, step=compiled_step().address, code=program.code, **each, **sizes
    )

    def fill_part(first: int) -> None:
        memory, values = (
            aligned_zeros(program.rows * LANES, np.int32),
            aligned_zeros(count * stride, np.int32),
        )
        end = min(first + _PART, population)
        fill(memory=memory, swept=swept, values=values, strides=strides, first=first, end=end)()

    parts = range(0, population, _PART)
    list(threads.map(fill_part, parts) if threads and len(parts) > 1 else map(fill_part, parts))
    return tables


def _fill(
    step: int,
    code: Int32s,
    memory: Int32s,
    swept: Int32s,
    values: Int32s,
    strides: Int64s,  # from one individual to the next, in each of the five arrays below
    shared: Int32s,
    weights: Int32s,
    biases: Int32s,
    input_of_term: Int32s,
    tables: Int32s,
    first: int,
    end: int,
    inputs: int,
    levels: int,
    stride: int,
    size: int,
    count: int,
) -> int:
    for individual in range(first, end):
        own, table = offset(shared, individual * strides[0]), offset(tables, individual * strides[4])
        for lane in range(0, stride, LANES):
            call(step, (code, own, own, memory, 0, LANES, offset(swept, lane), offset(values, lane), stride))
        for entry in range(inputs * levels * size):
            table[entry] = 0
        for element in range(size):
            for level in range(levels):
                table[level * size + element] = biases[individual * strides[2] + element]
            for term in range(count):
                weight = weights[individual * strides[1] + element * count + term]
                if weight != 0:
                    column = offset(table, input_of_term[individual * strides[3] + term] * levels * size)
                    for level in range(levels):
                        column[level * size + element] += weight * values[term * stride + level]
    return 1
