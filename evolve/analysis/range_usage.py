"""How much of each fixed-point range a controller uses in its own episodes, and how hard it drives."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...circuit import operations as ops
from ...circuit.arithmetic import ACTIVATIONS, NARROW_MAX
from ...circuit.channels import Channel
from ...circuit.controller import Controller, ControllerLike, as_controller
from ...circuit.interpreter.machine import Machine
from ...circuit.proof import Bounds, prove
from .actuator_usage import ActuatorUse, Drive, actuator_uses
from .evaluate import evaluator_of

EPISODES, STEPS_AN_EPISODE = 4, 1000
OFTEN = 0.05
_NEVER = 1 << 40  # a limit that no value reaches
_PERIODIC = ("sine", "cosine")


@dataclass(frozen=True)
class ChannelUse:
    name: str
    role: str
    unit: str
    range: tuple[float, float]  # in `unit`
    seen: tuple[float, float]
    used: float  # the share of the range between the least and the greatest value seen
    saturated: float  # the share of values cut off at an end of the range


@dataclass(frozen=True)
class SignalUse:
    name: str
    word_bits: int
    fraction_bits: int
    range: tuple[int, int]  # raw, and proven for every input
    seen: tuple[int, int]
    used: float
    saturated: float | None  # None for an exact operation, which cannot saturate


@dataclass(frozen=True)
class Usage:
    module_steps: int
    channels: tuple[ChannelUse, ...]
    actuators: tuple[ActuatorUse, ...]
    signals: tuple[SignalUse, ...]
    clipping_sensors: tuple[str, ...]  # saturated in over 5% of steps, the worst first


class _Meter:
    """Each element's extremes, and how often it was at one of its two limits."""

    def __init__(self, limits: Bounds | None) -> None:
        self.limits = limits
        self.hits: NDArray[np.int64] = np.zeros(1, np.int64)
        self.least: NDArray[np.signedinteger] = self.hits
        self.most: NDArray[np.signedinteger] = self.hits
        self.count = 0

    def add(self, values: NDArray[np.int32], counts: NDArray[np.bool_] | bool = True) -> None:
        least, most = values.min(axis=0), values.max(axis=0)
        self.least = np.minimum(self.least, least) if self.count else least
        self.most = np.maximum(self.most, most) if self.count else most
        self.count += len(values)
        if self.limits:
            self.hits = self.hits + (self.at_limit(values) & counts).sum(axis=0)

    def at_limit(self, values: NDArray[np.int32]) -> NDArray[np.bool_]:
        assert self.limits
        return (values <= self.limits.low) | (values >= self.limits.high)


def usage(controller: ControllerLike, overrides: Sequence[str] = ()) -> Usage:
    """Watches the first 1,000 steps of up to four of the trials that `evaluate` scores."""
    loaded = as_controller(controller)
    interface, operations, bounds = loaded.interface, loaded.circuit.operations, prove(loaded.circuit)
    channels = (*interface.inputs, *interface.outputs)
    ports = _Meter(Bounds(*np.array([_channel_limits(channel) for channel in channels]).T))
    meters = {op.name: _Meter(_limits(op, bounds[op.name])) for op in operations}
    drives = _watch(loaded, overrides, ports, meters)
    uses = [_channel_use(channel, ports, index) for index, channel in enumerate(channels)]
    worst_first = sorted(uses, key=lambda use: -use.saturated)
    return Usage(
        ports.count,
        tuple(uses),
        actuator_uses(interface.actuators, loaded.period, drives),
        tuple(_signal_use(op, bounds[op.name], meters[op.name]) for op in operations),
        tuple(use.name for use in worst_first if use.role == "sensor" and use.saturated > OFTEN),
    )


def _watch(
    controller: Controller, overrides: Sequence[str], ports: _Meter, meters: dict[str, _Meter]
) -> list[Drive]:
    evaluator = evaluator_of(controller, overrides)
    robot, episodes = evaluator.robot, evaluator.report_episodes(EPISODES)
    modules = episodes[0].modules
    machine = Machine(controller.circuit, [0] * modules * len(episodes))
    drives = [Drive(episode, robot) for episode in episodes]
    for _ in range(STEPS_AN_EPISODE):
        live = np.repeat([not episode.done for episode in episodes], modules)
        if not live.any():
            break
        inputs = np.vstack([episode.inputs for episode in episodes])
        outputs = machine.step(inputs)
        values = np.hstack([inputs, outputs])
        counts = ports.at_limit(values) & live[:, None]
        sensors = counts[:, : len(robot.sensors)].reshape(len(episodes), modules, -1)  # a view
        for index in np.flatnonzero(sensors.any(axis=(1, 2))).tolist():
            sensors[index] &= _is_cut_off(robot.sensors, episodes[index].readings)
        ports.add(values[live], counts[live])
        for name, meter in meters.items():
            meter.add(machine.signal(name)[live])
        for index, episode in enumerate(episodes):
            if not episode.done:
                drives[index].advance(outputs[index * modules :][:modules])
    return drives


def _is_cut_off(sensors: Sequence[Channel], readings: NDArray[np.float64]) -> NDArray[np.bool_]:
    """An end of the range may be a true reading, such as "nothing in sight". Only the unclamped value can tell."""
    shift, scale, low, high = np.array([(own.offset, own.scale, *own.range) for own in sensors]).T
    raw = (readings - shift) / scale
    return ~((low - 0.5 <= raw) & (raw <= high + 0.5))  # type: ignore[no-any-return]


def _channel_limits(channel: Channel) -> tuple[int, int]:
    """A switch does not saturate, and nor does a channel that rests at 0."""

    def counts(raw: int) -> bool:
        return channel.high - channel.low > 2 and abs(_physical(channel, raw)) > channel.scale / 2

    return channel.low if counts(channel.low) else -_NEVER, channel.high if counts(channel.high) else _NEVER


def _limits(op: ops.Operation, proven: Bounds) -> Bounds | None:
    """A rectifier's 0 is its meaning and not a saturation; a sine wraps."""
    match op:
        case ops.Rescale():
            return Bounds(op.low.astype(np.int64), op.high.astype(np.int64))
        case ops.Activate() if op.function not in _PERIODIC:
            low, high = (np.array(end) for end in ACTIVATIONS[op.function][1:])
        case ops.Graph():
            low, high = proven
        case _:
            return None
    return Bounds(np.where((low == 0) & (high == NARROW_MAX), -_NEVER, low), high)


def _physical(channel: Channel, raw: int) -> float:
    return raw * channel.scale + channel.offset


def _channel_use(channel: Channel, ports: _Meter, index: int) -> ChannelUse:
    least, most = int(ports.least[index]), int(ports.most[index])
    return ChannelUse(
        name=channel.name,
        role=channel.role,
        unit=channel.unit,
        range=(_physical(channel, channel.low), _physical(channel, channel.high)),
        seen=(_physical(channel, least), _physical(channel, most)),
        used=(most - least) / (channel.high - channel.low),
        saturated=int(ports.hits[index]) / ports.count,
    )


def _signal_use(op: ops.Operation, proven: Bounds, meter: _Meter) -> SignalUse:
    low, high = int(proven.low.min()), int(proven.high.max())
    least, most = int(meter.least.min()), int(meter.most.max())
    return SignalUse(
        name=op.name,
        word_bits=16 if proven.is_narrow else 32,
        fraction_bits=op.bits,
        range=(low, high),
        seen=(least, most),
        used=(most - least) / max(high - low, 1),
        saturated=float(meter.hits.mean()) / meter.count if meter.limits else None,
    )
