"""Folding: a weighted sum whose terms each depend on one narrow input becomes one table for each input.

The tables hold unrounded partial sums, so a folded circuit gives the same bits as the original.
"""

from concurrent.futures import Executor
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import operations as ops
from .circuit import Circuit
lazy from .interpreter.tabulate import (
    tabulate,  # loads Numba, which a circuit with nothing to fold does not need
)

MAX_LEVELS = 256
_LEAST_GAIN = 6  # a lookup must replace this many operations for each table entry that it adds
_NONE = 1 << 20


class _Span(NamedTuple):
    """The first and the last input that each element depends on, as (element, individual)."""

    first: NDArray[np.int32]
    last: NDArray[np.int32]


class Fold(NamedTuple):
    """A sum that can be folded, and pays."""

    sum: ops.Dense
    terms: Circuit  # ends at the sum's source
    input_of_term: NDArray[np.int32]
    levels: int

    @property
    def table_entries(self) -> int:
        return len(self.terms.interface.inputs) * self.levels * int(self.sum.weights.shape[2])


def find_fold(circuit: Circuit) -> Fold | None:
    inputs = circuit.interface.inputs
    levels = max(channel.high - channel.low + 1 for channel in inputs)
    if levels > MAX_LEVELS:
        return None
    each = np.arange(len(inputs), dtype=np.int32)[:, None]
    spans = {ops.INPUT: _Span(each, each)}
    candidates = []
    for op in circuit.operations:
        if isinstance(op, ops.Dense) and op.weights.shape[1] == 1 and op.source in spans:
            candidates.append(op)
        span = _span_of(op, spans) if all(name in spans for name in op.operands) else None
        mixes = isinstance(op, ops.Dense | ops.Combine)
        if span is not None and (not mixes or (span.first >= span.last).all()):
            spans[op.name] = span
    for op in reversed(candidates):
        terms = circuit.ending_at(op.source)
        if _work(terms) >= _LEAST_GAIN * len(inputs) * op.weights.shape[2]:
            return Fold(op, terms, spans[op.source].last.T.clip(0), levels)
    return None


def fold(circuit: Circuit, found: Fold | None = None, threads: Executor | None = None) -> Circuit:
    """The circuit with its best fold made; the same circuit if none pays."""
    found = found or find_fold(circuit)
    if found is None:
        return circuit
    tables = tabulate(found.terms, found.sum, found.input_of_term, found.levels, threads)
    lookup = ops.Lookup(name=found.sum.name, bits=found.sum.bits, tables=tables)
    folded = replace(
        circuit, operations=tuple(lookup if op is found.sum else op for op in circuit.operations)
    )
    # State is kept even where no output needs it, since its checksum is part of the behaviour.
    stateful = [op.name for op in folded.operations if isinstance(op, ops.Delay | ops.Graph)]
    return folded.ending_at(folded.operations[-1].name, *stateful)


def _work(circuit: Circuit) -> int:
    return sum(
        op.weights[0].size if isinstance(op, ops.Dense) else circuit.sizes[op.name]
        for op in circuit.operations
    )


def _span_of(op: ops.Operation, spans: dict[str, _Span]) -> _Span | None:
    match op:
        case ops.Constant():
            return _Span(*(np.full((op.values.shape[1], 1), end, np.int32) for end in (_NONE, -1)))
        case ops.Rescale() | ops.Activate():
            return spans[op.source]
        case ops.Combine():
            a, b = spans[op.source], spans[op.other]
            return _Span(np.minimum(a.first, b.first), np.maximum(a.last, b.last))
        case ops.Select():
            return _Span(*(np.take_along_axis(end, op.indices.T, axis=0) for end in spans[op.source]))
        case ops.Dense():
            _, groups, rows, columns = op.weights.shape
            first, last = (end.reshape(groups, columns, -1) for end in spans[op.source])
            return _Span(first.min(axis=1).repeat(rows, axis=0), last.max(axis=1).repeat(rows, axis=0))
    return None
