"""A mirror-symmetric network, whose gates choose between a few linear laws for changing the drive.

In a mirror, an odd signal (right minus left) changes its sign and an even one (right plus left) stays.
The gates read even signals and the laws odd ones, so a mirrored robot gets mirrored commands.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from pydantic import Field

from ...circuit.arithmetic import ONE, UNIT_BITS
from ...circuit.builder import Builder, Signal
from ...circuit.channels import Channel, Interface
from ...common.errors import InputError
from ..genomes.vector import Genes, Reals, VectorSpace
from .base import WEIGHT_LIMIT, VectorFamily
from .layers import change_in_a_step

_STEP_BITS = 14  # a drive is the sum of many small steps
_LARGEST_STEP = 0.5
_SMOOTHING = 0.25  # the newest change's share in a rate
_FIRST_GATE_SLOPE, _FIRST_GATE_THRESHOLD = 16.0, 0.75


class _Pairs(NamedTuple):
    right: list[int]
    left: list[int]

    @classmethod
    def of(cls, channels: Sequence[Channel]) -> Self:
        places = {(channel.name, channel.range): index for index, channel in enumerate(channels)}
        pairs = cls([], [])
        for index, channel in enumerate(channels):
            before, right, after = channel.name.rpartition("right")
            partner = places.get((f"{before}left{after}", channel.range))
            if right and partner is not None and channel.low == 0:
                pairs.right.append(index)
                pairs.left.append(partner)
        for index, channel in enumerate(channels):
            if (pairs.right + pairs.left).count(index) != 1:
                raise InputError(
                    'the family "mirror" needs channels in pairs, with one range that starts at 0 and names '
                    f'that differ only in "left" and "right"; {channel.name!r} is not in such a pair'
                )
        return pairs

    def odd_and_even(self, builder: Builder, source: Signal) -> tuple[Signal, Signal]:
        right = builder.select(f"{source.name}_right", source, self.right)
        left = builder.select(f"{source.name}_left", source, self.left)
        return (
            builder.combine(f"{source.name}_odd", "subtract", right, left),
            builder.combine(f"{source.name}_even", "add", right, left),
        )


class Mirror(VectorFamily):
    gates: int = Field(default=2, ge=1, le=16)
    bias: bool = True  # without, nothing can break the tie in an exactly symmetric state
    change_gain: int = Field(default=8, ge=1, le=1024)

    def space(self, interface: Interface) -> VectorSpace:
        values, rates = 2 * len(_Pairs.of(interface.inputs).right), len(interface.sensors) // 2
        drives, messages = len(_Pairs.of(interface.actuators).right), interface.message_width
        laws, odds = (self.gates + 1) * drives, [values, rates, drives]
        # The first gate starts as "the first pair reads high", which gives the first law a region of its own.
        slopes, thresholds = np.zeros((self.gates, values + rates)), np.zeros(self.gates)
        slopes[0, 0], thresholds[0] = _FIRST_GATE_SLOPE, -_FIRST_GATE_SLOPE * _FIRST_GATE_THRESHOLD
        blocks = {
            "gate": Genes(slopes.shape, np.repeat([3.0, 16.0], [values, rates]), slopes),
            "gate_bias": Genes(thresholds.shape, 3.0, thresholds),
            # Every law starts as a brake.
            "law": Genes(
                (laws, sum(odds)), np.repeat([0.035, 0.1, 0.02], odds), np.repeat([0, 0, -0.02], odds)
            ),
            "law_bias": Genes((laws * self.bias,), 0.002),
            "odd_message": Genes((messages, sum(odds)), 0.3),
            "even_output": Genes((drives + messages, self.gates), 0.3),
        }
        return VectorSpace(blocks, step_size=0.3, population=64)

    def write(self, builder: Builder, genes: dict[str, Reals]) -> Signal:
        drives = len(builder.interface.actuators) // 2
        odds, evens = self._features(builder)
        last = builder.delay("last_total", "total", drives, _STEP_BITS)
        odds = builder.join("odds", odds, builder.rescale("last_drive", last, UNIT_BITS, -1, 1))
        sums = builder.dense("gate_sum", evens, genes["gate"], genes["gate_bias"], limit=4 * WEIGHT_LIMIT)
        gate = builder.activate("gate", sums, "sigmoid")
        sums = builder.dense(
            "law_sum", odds, genes["law"], genes["law_bias"] if self.bias else None, limit=1.9
        )
        step = self._blend(builder, _as_step(builder, "law", sums), gate, drives)
        total = builder.rescale("total", builder.combine("total_sum", "add", last, step), _STEP_BITS, -1, 1)
        odds = builder.join("drive_and_odds", builder.rescale("drive", total, UNIT_BITS, -1, 1), odds)
        return _outputs(builder, builder.join("sources", odds, gate), genes, drives)

    def _features(self, builder: Builder) -> tuple[Signal, Signal]:
        """The odd and the even signals that the inputs give."""
        inputs = builder.interface.inputs
        pairs, seen = _Pairs.of(inputs), builder.inputs(UNIT_BITS)
        tops = np.array([channel.high / 2 ** (channel.high - 1).bit_length() for channel in inputs])
        nonzero = builder.rescale("nonzero", seen, UNIT_BITS, 0, 1, gain=ONE)
        active = builder.combine("active", "min", nonzero, builder.constant("top", [tops], limit=1))
        odd, even = pairs.odd_and_even(builder, seen)
        odd_active, even_active = pairs.odd_and_even(builder, active)
        # Where two sensors hand over at full scale, only their distance from it is continuous.
        odds = builder.join("odd_values", odd, builder.combine("odd_headroom", "subtract", odd_active, odd))
        count = len(builder.interface.sensors) // 2
        rate = self._rate(builder, builder.select("sensors", odd, range(count)), tops[pairs.right[:count]])
        square = builder.combine("rate_product", "multiply", rate, rate)
        square = builder.rescale("rate_squared", square, UNIT_BITS, 0, 1)
        evens = builder.join("even_values", even, even_active)
        return builder.join("odd_features", odds, rate), builder.join("evens", evens, square)

    def _rate(self, builder: Builder, sensors: Signal, tops: Reals) -> Signal:
        """Smoothed changes. A jump of over half the range is a hand-over, and is unwrapped."""
        change = change_in_a_step(builder, sensors)
        wraps = builder.rescale("wraps", change, 0, -2, 2)
        jump = builder.combine("jump", "multiply", wraps, builder.constant("span", [tops], limit=1))
        change = builder.combine("unwrapped", "subtract", change, jump)
        change = builder.rescale("change", change, UNIT_BITS, -1, 1, gain=self.change_gain)
        both = builder.join("change_and_rate", change, builder.delay("last_rate", "rate", sensors.size))
        shares = np.kron([[_SMOOTHING, 1 - _SMOOTHING]], np.eye(sensors.size))
        return builder.rescale(
            "rate", builder.dense("rate_sum", both, shares[None], limit=1), UNIT_BITS, -1, 1
        )

    def _blend(self, builder: Builder, laws: Signal, gate: Signal, drives: int) -> Signal:
        """A smooth if, else if, else: as far as a gate is open, its law overrides all later ones."""

        def law(index: int) -> Signal:
            return builder.select(f"law_{index}", laws, range(index * drives, (index + 1) * drives))

        step = law(self.gates)
        for index in reversed(range(self.gates)):
            gap = builder.combine(f"gap_{index}", "subtract", law(index), step)
            opening = builder.select(f"gate_{index}", gate, [index] * drives)
            product = builder.combine(f"product_{index}", "multiply", gap, opening)
            shift = builder.rescale(f"shift_{index}", product, _STEP_BITS, -1, 1)
            step = _as_step(builder, f"step_{index}", builder.combine(f"blend_{index}", "add", step, shift))
        return step


def _as_step(builder: Builder, name: str, source: Signal) -> Signal:
    return builder.rescale(name, source, _STEP_BITS, -_LARGEST_STEP, _LARGEST_STEP)


def _outputs(builder: Builder, sources: Signal, genes: dict[str, Reals], drives: int) -> Signal:
    """Right is even plus odd, and left is even minus odd. An actuator pair's odd part is its drive."""
    pairs, even = _Pairs.of(builder.interface.outputs), genes["even_output"]
    odd = np.zeros((len(even), len(pairs.right), sources.size - even.shape[2]))
    odd[:, :drives, :drives], odd[:, drives:, drives:] = np.eye(drives), genes["odd_message"]
    weights = np.zeros((len(even), 2 * len(pairs.right), sources.size))
    weights[:, pairs.right] = np.concatenate([odd, even], axis=2)
    weights[:, pairs.left] = np.concatenate([-odd, even], axis=2)
    return builder.dense("output_sum", sources, weights, limit=7.0)
