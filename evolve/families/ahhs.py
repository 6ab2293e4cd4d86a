"""An artificial homeostatic hormone system. docs/families/ahhs.md gives the equations.

Every signal holds the left compartment's elements, then the right one's.
"""

from collections.abc import Sequence
from functools import reduce
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from ...circuit.arithmetic import NARROW_MAX, ONE, UNIT_BITS
from ...circuit.builder import Builder, Signal
from ...circuit.channels import SIDES, Channel, Interface
from ...circuit.circuit import Circuit
from ...circuit.operations import INPUT
from ..genomes.hormones import MIN_WIDTH, Hormones, HormoneSpace, Rules
from ..genomes.vector import Reals
from .base import Family

STATE_BITS = 20  # in Q12, a slow production or decay would round to nothing
DOSE_BITS = 13
ACTUATOR_GAIN = 4
MAX_GROWTH = NARROW_MAX / ONE
MAX_CHANGE = 128  # for each sum; far beyond what takes a hormone from end to end
ABSENT = -1


class Ahhs(Family):
    default_search: ClassVar[str] = "hormone-ga"

    rules: int = Field(default=30, ge=1, le=200)
    hormones: int = Field(default=1, ge=1, le=16)

    def interface(
        self, sensors: Sequence[Channel], actuators: Sequence[Channel], messages: Sequence[Channel]
    ) -> Interface:
        """Linked modules exchange their hormone levels, in place of the task's messages."""
        levels = [Channel(name=f"hormone_{n}", range=(0, ONE), scale=1 / ONE) for n in range(self.hormones)]
        return Interface.of(sensors, actuators, levels if messages else (), link_flags=bool(messages))

    def space(self, interface: Interface) -> HormoneSpace:
        sensors, actuators = compartments(interface.sensors), compartments(interface.actuators)
        return HormoneSpace(self.rules, self.hormones, sensors.shape[1], actuators.shape[1])

    def lower(self, interface: Interface, space: HormoneSpace, genomes: Sequence[Any]) -> Circuit:
        return _Writer(interface, space, *space.decode(genomes)).circuit()


def compartments(channels: Sequence[Channel]) -> NDArray[np.int64]:
    """The channels of each compartment as (side, slot), padded with `ABSENT`.

    Channels of one group and height share a slot, so that one rule treats both sides as mirror images.
    """

    def place(index: int) -> tuple[str, float]:
        return channels[index].group or "", (channels[index].position or (0, 0))[1]

    order = sorted(range(len(channels)), key=place)
    shared, *sided = ([i for i in order if channels[i].side == side] for side in (None, *SIDES))
    slots = max(*map(len, sided), 1 - len(shared))
    return np.array([shared + own + [ABSENT] * (slots - len(own)) for own in sided])


def _one_hot(indices: NDArray[np.int64], count: int) -> Reals:
    return np.asarray(indices[..., None] == np.arange(count), np.float64)


def _for_both(values: Reals) -> Reals:
    return np.stack([values, values], axis=1)


class _Writer(Builder):
    """The state is not the hormone levels, but what they become before the next step's inputs are added.

    That way one evaluation of the rules drives the actuators now and changes the hormones for later.
    """

    def __init__(self, interface: Interface, space: HormoneSpace, rules: Rules, hormones: Hormones) -> None:
        super().__init__(interface)
        self.space, self.rules, self.hormones = space, rules, hormones
        self.linked = interface.message_width > 0
        self.diffusion = hormones.diffusion[:, None] * np.eye(space.hormones)

    def circuit(self) -> Circuit:
        rules, count = self.rules, self.space.hormones
        shares = self.shares()
        carried = self.delay("carried", "next_hormone", 2 * count, STATE_BITS, MAX_CHANGE)
        raised = self.total("raised", carried, *self.inflows(shares))
        hormone = self.rescale("hormone", raised, STATE_BITS, 0, 1)
        level = self.rescale("level", hormone, UNIT_BITS, 0, 1)
        trigger, dose = self.fire("hormone", level, _for_both(_one_hot(rules.input_hormone, count)))
        changed = self.total(
            "changed", hormone, *self.reactions(level, trigger, dose), *self.losses(level, shares)
        )
        self.rescale("next_hormone", changed, STATE_BITS, -MAX_CHANGE, MAX_CHANGE)
        outputs = self.drives(dose)
        if self.linked:
            sent = self.rescale("sent", level, UNIT_BITS, -1, 1, gain=2, offset=-1)
            outputs = self.join("drive_and_sent", outputs, sent)
        return self.finish(outputs)

    def shares(self) -> Signal:
        """Each input as a share of its range, 0..1."""
        low, high = np.array([channel.range for channel in self.interface.inputs]).T
        peak = np.maximum(-low, high)
        shift = np.log2(2.0**28 / ONE * (high - low) / peak).astype(np.int64)
        gain = np.rint(ONE * 2.0**shift / (high - low))
        raw = Signal(INPUT, len(low), 0, int(peak.max()))
        return self._rescale("share", raw, UNIT_BITS, gain, -low * gain, shift, 0, ONE)

    def fire(self, name: str, source: Signal, reads: Reals) -> tuple[Signal, Signal]:
        """Each rule's trigger and triggered dose. `reads` is one-hot: (individual, side, rule, element)."""
        rules = self.rules

        def line(label: str, slope: Reals, offset: Reals, limit: float) -> Signal:
            weights = reads * slope[:, None, :, None]
            return self.dense(f"{name}_{label}", source, weights, _for_both(offset), limit=limit)

        window = line("window", 1 / rules.width, -rules.centre / rules.width, 1 / MIN_WIDTH)
        distance = self.activate(f"{name}_distance", window, "abs")
        trigger = self.rescale(f"{name}_trigger", distance, UNIT_BITS, 0, 1, gain=-1, offset=1)
        full = line("dose_sum", rules.dependent_dose, rules.fixed_dose, 1)
        full = self.rescale(f"{name}_full_dose", full, DOSE_BITS, -2, 2)
        product = self.combine(f"{name}_product", "multiply", trigger, full)
        return trigger, self.rescale(f"{name}_dose", product, DOSE_BITS, -2, 2)

    def inflows(self, shares: Signal) -> list[Signal]:
        """Production, the sensor sub-rules, and what diffuses in from the neighbours."""
        slots = compartments(self.interface.sensors)
        sensors = self.select("sensors", shares, slots.clip(0).ravel())
        reads = _for_both(_one_hot(self.rules.sensor, self.space.sensors)) * (slots != ABSENT)[:, None]
        _, dose = self.fire("sensor", sensors, reads)
        weights = self.to_hormones(self.rules.sensor_weight) * reads.sum(axis=3)[:, :, None]
        flows = [self.change("sensed", dose, weights, _for_both(self.hormones.production))]
        if self.linked:
            first = len(self.interface.sensors)
            heard = self.select("heard", shares, first + np.arange(2 * self.space.hormones))
            flows.append(self.change("inflow", heard, _for_both(self.diffusion)))
        return flows

    def reactions(self, level: Signal, trigger: Signal, dose: Signal) -> list[Signal]:
        """The linear and nonlinear sub-rules. The latter is level * (dose - fixed part) + fixed part."""
        rules = self.rules
        fixed = self.change("fixed", trigger, self.to_hormones(rules.nonlinear_weight * rules.fixed_dose))
        whole = self.change("nonlinear", dose, self.to_hormones(rules.nonlinear_weight))
        rate = self.combine("growth_sum", "subtract", whole, fixed)
        rate = self.rescale("growth_rate", rate, UNIT_BITS, -MAX_GROWTH, MAX_GROWTH)
        growth = self.combine("growth_product", "multiply", rate, level)
        linear = self.change("linear", dose, self.to_hormones(rules.linear_weight))
        return [fixed, self.rescale("growth", growth, STATE_BITS, -MAX_GROWTH, MAX_GROWTH), linear]

    def losses(self, level: Signal, shares: Signal) -> list[Signal]:
        """Decay, diffusion between the two compartments, and what diffuses out to the neighbours."""
        count = self.space.hormones
        kept = -self.hormones.decay[:, None] * np.eye(count) - self.diffusion
        exchange = np.block([[kept, self.diffusion], [self.diffusion, kept]])
        flows = [self.change("exchange", level, exchange, limit=1.5)]
        if self.linked:
            present = self.select("present", shares, np.repeat([shares.size - 2, shares.size - 1], count))
            exposed = self.combine("exposed_product", "multiply", level, present)
            exposed = self.rescale("exposed", exposed, UNIT_BITS, 0, 1)
            flows.append(self.change("outflow", exposed, _for_both(-self.diffusion)))
        return flows

    def drives(self, dose: Signal) -> Signal:
        """The actuator sub-rules. An actuator without a side takes the mean of both compartments."""
        slots = compartments(self.interface.actuators)
        holds = _one_hot(slots, len(self.interface.actuators))  # (side, slot, actuator)
        chosen = _one_hot(self.rules.actuator, self.space.actuators) * self.rules.actuator_weight[..., None]
        weights = np.einsum("irs,csa->iacr", chosen, holds / holds.sum(axis=(0, 1)))
        sums = self.dense("drive_sum", dose, weights.reshape(*weights.shape[:2], -1), limit=1)
        sums = self.rescale("drive_share", sums, STATE_BITS, -1, 1)
        return self.rescale("drive", sums, UNIT_BITS, -1, 1, gain=ACTUATOR_GAIN)

    def to_hormones(self, weights: Reals) -> Reals:
        """From (individual, rule) to (individual, side, output hormone, rule)."""
        targets = _one_hot(self.rules.output_hormone, self.space.hormones)
        return _for_both((targets * weights[..., None]).swapaxes(1, 2))

    def change(
        self, name: str, source: Signal, weights: Reals, bias: Reals | None = None, limit: float = 1
    ) -> Signal:
        sums = self.dense(f"{name}_sum", source, weights, bias, limit=limit)
        return self.rescale(name, sums, STATE_BITS, -MAX_CHANGE, MAX_CHANGE)

    def total(self, name: str, *terms: Signal) -> Signal:
        return reduce(lambda a, b: self.combine(f"{name}_by_{b.name}", "add", a, b), terms)
