"""Proves by interval analysis that a circuit is well formed and cannot overflow."""

from typing import NamedTuple, assert_never

import numpy as np
from numpy.typing import NDArray

from ..common.errors import InputError
from . import operations as ops
from .arithmetic import ACTIVATIONS, NARROW_MAX, SUM_LIMIT, round_shift
from .circuit import Circuit

MAX_ELEMENTS = 1 << 16
MAX_OPERATIONS = 1000


class Bounds(NamedTuple):
    """The least and the greatest value of each element of a signal."""

    low: NDArray[np.int64]
    high: NDArray[np.int64]

    @property
    def magnitude(self) -> NDArray[np.int64]:
        return np.maximum(-self.low, self.high)

    @property
    def is_narrow(self) -> bool:
        return bool(self.low.min() >= -NARROW_MAX - 1 and self.high.max() <= NARROW_MAX)


def prove(circuit: Circuit, *, any_genome: bool = False) -> dict[str, Bounds]:
    """Bounds on every signal for all inputs, or an `InputError` that names the operation at fault.

    No value, and no partial sum taken in any order, reaches 2^30. With `any_genome` that holds for all
    parameters within the operations' declared limits, not only for the present ones.
    """
    interface = circuit.interface
    bounds = {ops.INPUT: Bounds(*np.array([channel.range for channel in interface.inputs], np.int64).T)}
    if not 1 <= len(circuit.operations) <= MAX_OPERATIONS:
        raise InputError(f"a circuit has 1 to {MAX_OPERATIONS} operations")
    try:
        for operation in circuit.operations:
            _require(operation.name not in bounds, "its name is taken")
            known = isinstance(operation, ops.Delay) or all(name in bounds for name in operation.operands)
            _require(known, "it reads a signal that does not exist yet")
            result = bounds[operation.name] = _bounds_of(operation, bounds, any_genome)
            _require(1 <= len(result.low) <= MAX_ELEMENTS, f"a signal has 1 to {MAX_ELEMENTS} elements")
            _require_sum(result.magnitude)
        allowed = Bounds(*np.array([channel.range for channel in interface.outputs], np.int64).T)
        _require(_within(result, allowed), "it does not stay within the output channels' ranges")
        for operation in circuit.operations:
            counts = {len(getattr(operation, name)) for name in operation.parameters}
            _require(counts <= {1, circuit.population}, "it has another number of individuals than the rest")
            if isinstance(operation, ops.Delay):
                _require(operation.source in bounds, "its source does not exist")
                _require(
                    _within(bounds[operation.source], bounds[operation.name]),
                    "its source does not fit its size or its limit",
                )
    except ValueError as error:
        raise InputError(f"circuit operation {operation.name!r} is refused: {error}") from error
    return bounds


def _require(condition: object, otherwise: str) -> None:
    if not condition:
        raise ValueError(otherwise)


def _require_sum(magnitude: NDArray[np.int64]) -> None:
    _require(magnitude.max() < SUM_LIMIT, f"it could overflow: {magnitude.max()} is not below 2^30")


def _require_narrow(*operands: Bounds) -> None:
    _require(all(operand.is_narrow for operand in operands), "it could overflow: an operand exceeds 16 bits")


def _within(inner: Bounds, outer: Bounds) -> bool:
    same_size = inner.low.shape == outer.low.shape
    return same_size and bool(np.all(inner.low >= outer.low) and np.all(inner.high <= outer.high))


def _uniform(size: int, low: int, high: int) -> Bounds:
    return Bounds(np.full(size, low, np.int64), np.full(size, high, np.int64))


def _parameter(values: NDArray[np.int32], axes: int, limit: int, any_genome: bool) -> Bounds:
    _require(values.ndim == axes, f"a parameter has {values.ndim} axes, not {axes}")
    _require(np.abs(values).max() <= limit < SUM_LIMIT, "a parameter exceeds its declared limit")
    if any_genome:
        return Bounds(np.full(values.shape[1:], -limit, np.int64), np.full(values.shape[1:], limit, np.int64))
    return Bounds(values.min(axis=0).astype(np.int64), values.max(axis=0).astype(np.int64))


def _product(a: Bounds, b: Bounds) -> Bounds:
    corners = np.array([x * y for x in a for y in b])
    return Bounds(corners.min(axis=0), corners.max(axis=0))


def _rounded(value: Bounds, shift: NDArray[np.int64]) -> Bounds:
    _require(shift.min() >= 0 and shift.max() < 30, "a shift is outside 0..29")
    _require_sum(value.magnitude + ((1 << shift) >> 1))
    return Bounds(round_shift(value.low, shift), round_shift(value.high, shift))


def _bounds_of(op: ops.Operation, bounds: dict[str, Bounds], any_genome: bool) -> Bounds:
    match op:
        case ops.Constant():
            return _parameter(op.values, 2, op.limit, any_genome)
        case ops.Dense():
            return _dense(op, bounds[op.source], any_genome)
        case ops.Rescale():
            return _rescale(op, bounds[op.source])
        case ops.Activate():
            _require(op.function in ACTIVATIONS, f"{op.function!r} is not an activation")
            _require(0 <= op.shift < 30, "a shift is outside 0..29")
            size = len(_rounded(bounds[op.source], np.array(op.shift)).low)
            return _uniform(size, *ACTIVATIONS[op.function][1:])
        case ops.Combine():
            return _combine(op.function, bounds[op.source], bounds[op.other])
        case ops.Select():
            low, high = bounds[op.source]
            _require(op.indices.ndim == 2, "its indices do not have 2 axes")
            _require(op.indices.min() >= 0 and op.indices.max() < len(low), "an index is out of range")
            if any_genome:
                return _uniform(op.indices.shape[1], int(low.min()), int(high.max()))
            return Bounds(low[op.indices].min(axis=0), high[op.indices].max(axis=0))
        case ops.Join():
            return Bounds(*np.concatenate([bounds[op.source], bounds[op.other]], axis=1))
        case ops.Delay():
            _require(-SUM_LIMIT < op.low <= 0 <= op.high < SUM_LIMIT, "its range must hold 0, below 2^30")
            _require(1 <= op.size <= MAX_ELEMENTS, f"a signal has 1 to {MAX_ELEMENTS} elements")
            return _uniform(op.size, op.low, op.high)
        case ops.Graph():
            return _graph(op, bounds[op.source])
        case ops.Lookup():
            tables = op.tables.astype(np.int64)
            low, high = bounds[ops.INPUT]
            covers = tables.ndim == 4 and tables.shape[1] == len(low) and tables.shape[2] > (high - low).max()
            _require(covers, "its sizes do not match")
            _require_sum(np.abs(tables).max(axis=2).sum(axis=1))
            return Bounds(
                tables.min(axis=2).sum(axis=1).min(axis=0), tables.max(axis=2).sum(axis=1).max(axis=0)
            )
        case _:
            assert_never(op)


def _dense(op: ops.Dense, source: Bounds, any_genome: bool) -> Bounds:
    weights = _parameter(op.weights, 4, op.limit, any_genome)
    bias = _parameter(op.bias, 2, op.bias_limit, any_genome)
    groups, rows, columns = weights.low.shape
    _require(len(source.low) == groups * columns and len(bias.low) == groups * rows, "its sizes do not match")
    _require_narrow(source, weights)
    terms = _product(weights, Bounds(*(side.reshape(groups, 1, columns) for side in source)))
    _require_sum(terms.magnitude.sum(axis=2).ravel() + bias.magnitude)
    return Bounds(terms.low.sum(axis=2).ravel() + bias.low, terms.high.sum(axis=2).ravel() + bias.high)


def _rescale(op: ops.Rescale, source: Bounds) -> Bounds:
    arrays = [array.astype(np.int64) for array in (op.gain, op.offset, op.shift, op.low, op.high)]
    _require(all(array.shape == source.low.shape for array in arrays), "its sizes do not match")
    gain, offset, shift, low, high = arrays
    _require(np.all(low <= high), "its range is empty")
    scaled = _product(source, Bounds(gain, gain))
    _require_sum(scaled.magnitude)
    rounded = _rounded(Bounds(scaled.low + offset, scaled.high + offset), shift)
    return Bounds(rounded.low.clip(low, high), rounded.high.clip(low, high))


def _combine(function: str, a: Bounds, b: Bounds) -> Bounds:
    _require(a.low.shape == b.low.shape, "its sizes do not match")
    if function == "multiply":
        _require_narrow(a, b)
        return _product(a, b)
    if function == "subtract":
        return Bounds(a.low - b.high, a.high - b.low)
    combine: np.ufunc = {"add": np.add, "min": np.minimum, "max": np.maximum}[function]
    return Bounds(combine(a.low, b.low), combine(a.high, b.high))


def _graph(op: ops.Graph, source: Bounds) -> Bounds:
    _require_narrow(source)
    _require(len({len(network.outputs) for network in op.networks}) == 1, "its sizes do not match")
    for network in op.networks:
        network.check(len(source.low))
    ranges = np.array(
        [[ACTIVATIONS[net.nodes[node].activation][1:] for node in net.outputs] for net in op.networks],
        np.int64,
    ).reshape(len(op.networks), -1, 2)
    return Bounds(ranges[:, :, 0].min(axis=0), ranges[:, :, 1].max(axis=0))
