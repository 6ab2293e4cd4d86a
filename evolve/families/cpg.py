"""A central pattern generator: one oscillator for each output, coupled to a pacemaker.

Commands set the size, the timing and the middle of each swing. Feedback shifts the phases and corrects the outputs.
The state is phases, which wrap in whole numbers, so a rhythm can neither drift nor die out.
"""

from typing import Self

import numpy as np
from pydantic import Field

from ...circuit.arithmetic import UNIT_BITS
from ...circuit.builder import Builder, Signal
from ...circuit.channels import COMMAND, PAUSE, Channel, Interface
from ..genomes.vector import Genes, Reals, VectorSpace
from .base import VectorFamily

RAMP_SECONDS = 0.4  # for a command, or the effort, to go from 0 to its top
FULL_EFFORT_GAIN = 5  # from a fifth of a top command on, the feet lift fully
COUPLING = 1.0  # turns a second, when an oscillator is a quarter of a turn from its place
OCTAVES = (-2.0, 1.25)  # that the tempo may lie from `frequency`
USUAL_SWING = 0.9  # rad, either way
_PHASE_BITS = 15  # of a turn
_LIMIT = 3.9


class Cpg(VectorFamily):
    frequency: float = Field(default=1.5, gt=0, le=50)  # Hz, where evolution begins
    hidden: int = Field(default=2, ge=1, le=100)  # units through which feedback passes
    _period: float = 0.02

    def at_period(self, seconds: float) -> Self:
        family = self.model_copy()
        family._period = seconds
        return family

    def space(self, interface: Interface) -> VectorSpace:
        commands, senses, outputs = len(_commands(interface)), len(_senses(interface)), len(interface.outputs)
        reach = np.array([[_usual_share(own)] for own in interface.outputs])
        # A stride reverses with its command if the lift follows the sine, and the push the cosine. So begin near that.
        minor = 0.15 if commands else 0.5
        swing = np.array([[[0.5, *[minor] * commands]], [[minor, *[0.5] * commands]]])
        blocks = {
            "swing": Genes((2, outputs, 1 + commands), scale=reach * swing),
            "middle": Genes((outputs, 1 + commands), scale=reach * [0.2, *[0.1] * commands]),
            "tempo": Genes((1, 1 + commands), scale=0.3, start=np.array([0, *[0.3] * commands])),
        }
        if commands:
            blocks["trim"] = Genes((commands, 1 + 2 * commands * (1 + commands)), scale=0.15)
        if senses:
            blocks["sense"] = Genes((self.hidden, senses), scale=1.0, scatter=2 / senses**0.5)
            blocks["shift"] = Genes((outputs, self.hidden), scale=0.5)
            blocks["correct"] = Genes((outputs, self.hidden), scale=0.1 * reach)
        if commands:  # each batch then faces other commands, which makes its fitness noisy
            return VectorSpace(blocks, step_size=0.3, search="natural-es")
        return VectorSpace(blocks, step_size=0.4, population=32)

    def write(self, builder: Builder, genes: dict[str, Reals]) -> Signal:
        inputs, outputs = builder.inputs(UNIT_BITS), builder.interface.outputs
        ramp = self._ramp(builder, _wanted(builder, inputs))
        pace = stance = awake = builder.select("awake", ramp, [0])
        drive = effort = builder.select("effort", ramp, [1])
        if "trim" in genes:
            commands = builder.select("commands", ramp, np.arange(2, ramp.size))
            sizes = _sizes(builder, "sizes", commands)
            trimmed = _trimmed(builder, effort, commands, sizes, genes["trim"])
            pace = builder.join("pace", awake, sizes)
            stance, drive = builder.join("stance", awake, trimmed), builder.join("drive", effort, trimmed)
        shifts, weights = None, genes["middle"]
        if "sense" in genes:
            felt = _felt(builder, inputs, effort, genes["sense"])
            shifts = _linear(builder, "shift", felt, genes["shift"])
            stance = builder.join("stance_and_felt", stance, felt)
            weights = np.concatenate([weights, genes["correct"]], axis=2)
        waves = self._oscillate(builder, _linear(builder, "tempo", pace, genes["tempo"], *OCTAVES), shifts)
        rest = [(2 * own.safe - own.low - own.high) / (own.high - own.low) for own in outputs]
        middle = _linear(builder, "middle", stance, weights, bias=np.array([rest]))
        return builder.combine("pose", "add", middle, _stride(builder, drive, waves, genes["swing"]))

    def _ramp(self, builder: Builder, wanted: Signal) -> Signal:
        """Follows `wanted` from 0, at a limited rate."""
        last = builder.delay("last_ramp", "ramp", wanted.size)
        most = max(self._period / RAMP_SECONDS, 2**-UNIT_BITS)
        gap = builder.combine("gap", "subtract", wanted, last)
        rise = builder.rescale("rise", gap, UNIT_BITS, -min(most, 2), min(most, 2))
        return builder.rescale("ramp", builder.combine("risen", "add", last, rise), UNIT_BITS, -1, 1)

    def _oscillate(self, builder: Builder, octaves: Signal, shifts: Signal | None) -> Signal:
        """The sine of each output's phase, and then each cosine. The pacemaker's phase is the first."""
        count = len(builder.interface.outputs)
        last = builder.delay("last_phase", "phase", 1 + count, _PHASE_BITS, 0.5)
        beat = self._per_step(builder, "beat", builder.activate("rate", octaves, "exp2"), self.frequency)
        lag = builder.combine("lag", "subtract", builder.select("pacemaker", last, [0] * last.size), last)
        pull = builder.activate("pull", _in_half_turns(lag), "sine")
        if shifts:
            shifts = builder.join("shifts", builder.constant("none", [[0.0]], limit=0), shifts)
            pull = builder.combine("pull_and_shift", "add", pull, shifts)
        speed = builder.select("beats", beat, [0] * last.size)
        speed = builder.combine("speed", "add", speed, self._per_step(builder, "catch_up", pull, COUPLING))
        moved = builder.combine("moved", "add", last, speed)
        turns = builder.rescale("whole", builder.rescale("turns", moved, 0, -1, 1), _PHASE_BITS, -1, 1)
        phase = builder.rescale(
            "phase", builder.combine("wrapped", "subtract", moved, turns), _PHASE_BITS, -0.5, 0.5
        )
        own = _in_half_turns(builder.select("own_phase", phase, np.arange(1, phase.size)))
        return builder.join(
            "waves", builder.activate("sine", own, "sine"), builder.activate("cosine", own, "cosine")
        )

    def _per_step(self, builder: Builder, name: str, rate: Signal, hertz: float) -> Signal:
        """A quarter of a turn is the most that a step can show."""
        gain = round(min(hertz * self._period, 0.125) * 2**14)
        return builder.rescale(name, rate._replace(bits=rate.bits + 14), _PHASE_BITS, -0.25, 0.25, gain=gain)


def _commands(interface: Interface) -> list[int]:
    return [place for place, own in enumerate(interface.inputs) if own.group == COMMAND and own.name != PAUSE]


def _senses(interface: Interface) -> list[int]:
    return [place for place, own in enumerate(interface.inputs) if own.group != COMMAND]


def _usual_share(output: Channel) -> float:
    """Of its range, for a first stride. A leg whose servo turns half a circle would only hit the body."""
    half_range = output.scale * (output.high - output.low) / 2
    return min(1.0, USUAL_SWING / half_range) if output.unit == "rad" else 1.0


def _in_half_turns(turns: Signal) -> Signal:
    return turns._replace(bits=turns.bits - 1)


def _linear(
    builder: Builder,
    name: str,
    source: Signal,
    weights: Reals,
    low: float = -_LIMIT,
    high: float = _LIMIT,
    bias: Reals | None = None,
) -> Signal:
    return builder.rescale(
        name, builder.dense(f"{name}_sum", source, weights, bias, limit=_LIMIT), UNIT_BITS, low, high
    )


def _sizes(builder: Builder, name: str, commands: Signal) -> Signal:
    return builder.rescale(name, builder.activate(f"{name}_unbounded", commands, "abs"), UNIT_BITS, 0, 1)


def _wanted(builder: Builder, inputs: Signal) -> Signal:
    """1 for the stance, then the effort of the stride, then the commands."""
    effort = one = builder.constant("one", [[1.0]], limit=1)
    for place in (place for place, own in enumerate(builder.interface.inputs) if own.name == PAUSE):
        effort = builder.combine("go", "subtract", one, builder.select("pause", inputs, [place]))
    if not (places := _commands(builder.interface)):
        return builder.join("wanted", one, effort)
    given, gains = builder.select("given", inputs, places), np.full((1, 1, len(places)), FULL_EFFORT_GAIN)
    asked = builder.dense("asked", _sizes(builder, "given_sizes", given), gains, limit=FULL_EFFORT_GAIN)
    effort = builder.combine("wanted_effort", "min", effort, builder.rescale("urge", asked, UNIT_BITS, 0, 1))
    return builder.join("wanted", builder.join("stance_and_effort", one, effort), given)


def _stride(builder: Builder, drive: Signal, waves: Signal, weights: Reals) -> Signal:
    """For each output, its share of its sine plus its share of its cosine."""
    shares = _linear(builder, "swing", drive, weights.reshape(-1, waves.size, drive.size))
    swings = builder.rescale("swings", builder.combine("parts", "multiply", shares, waves), UNIT_BITS, -4, 4)
    sines, cosines = np.split(np.arange(waves.size), 2)
    halves = builder.select("by_sine", swings, sines), builder.select("by_cosine", swings, cosines)
    return builder.combine("stride", "add", *halves)


def _trimmed(builder: Builder, effort: Signal, commands: Signal, sizes: Signal, weights: Reals) -> Signal:
    """The commands, bent so that they make up for a body that does not answer them in proportion."""
    count, both = commands.size, builder.join("both", commands, sizes)
    left = builder.select("each_command", commands, np.repeat(np.arange(count), both.size))
    right = builder.select("each_of_both", both, np.tile(np.arange(both.size), count))
    products = builder.rescale(
        "products", builder.combine("product", "multiply", left, right), UNIT_BITS, -1, 1
    )
    terms = builder.join("terms", builder.join("plain_terms", both, effort), products)
    return _linear(builder, "trimmed", terms, weights + np.eye(count, terms.size))


def _felt(builder: Builder, inputs: Signal, effort: Signal, weights: Reals) -> Signal:
    """Feedback fades with the stride, so that nothing moves without a command."""
    senses = builder.select("senses", inputs, _senses(builder.interface))
    hidden = builder.activate("hidden", builder.dense("hidden_sum", senses, weights, limit=15), "tanh")
    faded = builder.combine("faded", "multiply", hidden, builder.select("efforts", effort, [0] * hidden.size))
    return builder.rescale("felt", faded, UNIT_BITS, -1, 1)
