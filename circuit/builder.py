"""Writes a circuit from real-valued parameters, and chooses each signal's fixed-point format."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import operations as ops
from .arithmetic import ACTIVATIONS, NARROW_MAX, ONE, SUM_LIMIT, UNIT_BITS
from .channels import Interface
from .circuit import Circuit, size_of
from .network import Network

_SUM_BUDGET = SUM_LIMIT - (SUM_LIMIT >> 6)  # leaves room for the half that rounding adds


class Signal(NamedTuple):
    name: str
    size: int
    bits: int  # fraction bits
    peak: int  # no raw value is larger in magnitude, for any genome


def quantise(values: ArrayLike, bits: int, limit: float) -> NDArray[np.int32]:
    """Real numbers clipped to +-limit, as integers with `bits` fraction bits."""
    raw_limit = int(limit * 2.0**bits)
    scaled = np.multiply(values, 2.0**bits)
    return np.rint(scaled.clip(-raw_limit, raw_limit)).astype(np.int32)


class Builder:
    """Parameters carry the population on their first axis, as in `operations`."""

    def __init__(self, interface: Interface) -> None:
        self.interface = interface
        self._operations: list[ops.Operation] = []
        self._sizes = {ops.INPUT: len(interface.inputs)}
        self._input_bits: int | None = None  # no operation gives the inputs' format

    def inputs(self, bits: int | None = None) -> Signal:
        """The inputs, each divided by the power of two that brings its range within +-1."""
        peaks = [max(-channel.low, channel.high) for channel in self.interface.inputs]
        own_bits = [(peak - 1).bit_length() for peak in peaks]
        bits = min(max(own_bits), UNIT_BITS) if bits is None else bits
        raw = Signal(ops.INPUT, len(peaks), bits, max(peaks))
        self._input_bits = bits
        if all(own == bits for own in own_bits):
            return raw
        extra = np.array(own_bits) - bits
        one = 1 << bits
        return self._rescale("scaled_input", raw, bits, 1 << (-extra).clip(0), 0, extra.clip(0), -one, one)

    def constant(self, name: str, values: ArrayLike, limit: float, bits: int = UNIT_BITS) -> Signal:
        peak = int(limit * 2.0**bits)
        return self._add(
            ops.Constant(name=name, bits=bits, values=quantise(values, bits, limit), limit=peak), peak
        )

    def dense(
        self,
        name: str,
        source: Signal,
        weights: NDArray[np.floating[Any]],
        bias: NDArray[np.floating[Any]] | None = None,
        *,
        limit: float,
    ) -> Signal:
        """Weights are (individual, row, column) or (individual, group, row, column), clipped to +-limit.

        They get as many fraction bits as 16 bits and the largest possible sum allow.
        """
        grouped = weights if weights.ndim == 4 else weights[:, None]
        bias_peak = 0 if bias is None else 1 << source.bits
        reach = grouped.shape[3] * source.peak + bias_peak
        weight_bits = int(np.log2(min(NARROW_MAX, _SUM_BUDGET // reach) / limit) // 1)
        bits = source.bits + weight_bits
        rows = grouped.shape[1] * grouped.shape[2]
        operation = ops.Dense(
            name=name,
            bits=bits,
            source=source.name,
            weights=quantise(grouped, weight_bits, limit),
            bias=np.zeros((1, rows), np.int32)
            if bias is None
            else quantise(bias.reshape(-1, rows), weight_bits, limit) << source.bits,
            limit=int(limit * 2.0**weight_bits),
            bias_limit=int(limit * 2.0**weight_bits) * bias_peak,
        )
        return self._add(operation, operation.limit * reach)

    def activate(self, name: str, source: Signal, function: str) -> Signal:
        if function not in ACTIVATIONS:
            raise ValueError(f"activate takes {', '.join(ACTIVATIONS)}, not {function!r}")
        if source.bits < UNIT_BITS:
            reach = min(source.peak / 2**source.bits, (SUM_LIMIT >> UNIT_BITS) - 1)
            source = self.rescale(f"{name}_argument", source, UNIT_BITS, -reach, reach)
        shift = source.bits - UNIT_BITS
        operation = ops.Activate(
            name=name, bits=UNIT_BITS, source=source.name, function=function, shift=shift
        )
        return self._add(operation, max(-ACTIVATIONS[function].low, ACTIVATIONS[function].high))

    def rescale(
        self,
        name: str,
        source: Signal,
        bits: int,
        low: float,
        high: float,
        *,
        gain: int = 1,
        offset: float = 0,
    ) -> Signal:
        """gain * source + offset with `bits` fraction bits, saturating at the real numbers low and high."""
        up, down = max(bits - source.bits, 0), max(source.bits - bits, 0)
        raw_offset = round(offset * 2.0 ** (bits + down))
        return self._rescale(
            name, source, bits, gain << up, raw_offset, down, int(low * 2**bits), int(high * 2**bits)
        )

    def combine(
        self, name: str, function: Literal["add", "subtract", "multiply", "min", "max"], a: Signal, b: Signal
    ) -> Signal:
        if function not in ("add", "subtract", "multiply", "min", "max"):
            raise ValueError(f"combine takes add, subtract, multiply, min or max, not {function!r}")
        bits = a.bits + b.bits if function == "multiply" else _common_bits(a, b)
        peaks = {"multiply": a.peak * b.peak, "add": a.peak + b.peak, "subtract": a.peak + b.peak}
        operation = ops.Combine(name=name, bits=bits, source=a.name, other=b.name, function=function)
        return self._add(operation, peaks.get(function, max(a.peak, b.peak)))

    def select(self, name: str, source: Signal, indices: ArrayLike) -> Signal:
        chosen = np.atleast_2d(np.asarray(indices, np.int32))
        return self._add(
            ops.Select(name=name, bits=source.bits, source=source.name, indices=chosen), source.peak
        )

    def join(self, name: str, a: Signal, b: Signal) -> Signal:
        operation = ops.Join(name=name, bits=_common_bits(a, b), source=a.name, other=b.name)
        return self._add(operation, max(a.peak, b.peak))

    def delay(self, name: str, source: str, size: int, bits: int = UNIT_BITS, limit: float = 1.0) -> Signal:
        """The value of the step before of the signal named `source`, which may be written later."""
        if not isinstance(source, str):
            raise TypeError("delay takes the name of a signal, which may be written later")
        if source == ops.INPUT and (known := self._input_bits) not in (None, bits):
            raise ValueError(f"delay {name!r} would change the value of {source!r}; give it bits={known}")
        peak = int(limit * 2**bits)
        return self._add(
            ops.Delay(name=name, bits=bits, source=source, size=size, low=-peak, high=peak), peak
        )

    def graph(self, name: str, source: Signal, networks: Sequence[Network]) -> Signal:
        return self._add(
            ops.Graph(name=name, bits=UNIT_BITS, source=source.name, networks=networks), NARROW_MAX
        )

    def finish(self, source: Signal) -> Circuit:
        """Spreads -1..1 over each output channel's range, and saturates beyond it."""
        low, high = np.array([channel.range for channel in self.interface.outputs]).T
        if source.bits != UNIT_BITS or source.peak * int((high - low).max()) >= SUM_LIMIT // 2:
            source = self.rescale("unit_output", source, UNIT_BITS, -1, 1)
        self._rescale("output", source, 0, high - low, (high + low) * ONE, UNIT_BITS + 1, low, high)
        return Circuit(self.interface, tuple(self._operations))

    def _rescale(self, name: str, source: Signal, bits: int, *settings: ArrayLike) -> Signal:
        gain, offset, shift, low, high = (np.full(source.size, setting, np.int32) for setting in settings)
        operation = ops.Rescale(
            name=name,
            bits=bits,
            source=source.name,
            gain=gain,
            offset=offset,
            shift=shift,
            low=low,
            high=high,
        )
        return self._add(operation, int(max(-low.min(), high.max())))

    def _add(self, operation: ops.Operation, peak: int) -> Signal:
        size = self._sizes[operation.name] = size_of(operation, self._sizes)
        self._operations.append(operation)
        return Signal(operation.name, size, operation.bits, peak)


def _common_bits(a: Signal, b: Signal) -> int:
    if a.bits != b.bits:
        raise ValueError(f"{a.name} is Q{a.bits} but {b.name} is Q{b.bits}; rescale one of them first")
    return a.bits
