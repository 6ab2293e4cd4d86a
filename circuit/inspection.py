"""What a controller is made of: its channels, its signals, and the work of one step."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from . import operations as ops
from .channels import Channel
from .circuit import Circuit
from .controller import ControllerLike, as_controller
from .network import Network
from .proof import Bounds, prove

# The products in the learning rule of `network.py`.
_MULTIPLIES_TO_LEARN, _MULTIPLIES_TO_GATE = 7, 5


@dataclass(frozen=True)
class SignalSummary:
    """`low` and `high` are raw, and hold for every input; a real value is raw / 2^fraction_bits."""

    name: str
    operation: str
    detail: str
    sources: tuple[str, ...]
    size: int
    fraction_bits: int
    word_bits: int
    low: int
    high: int
    multiplies: int
    activations: int
    state: int


@dataclass(frozen=True)
class Inspection:
    """Counts are for one step of the stored circuit, before an export folds or prunes it."""

    hash: str
    family: str | None
    fitness: float | None
    period: float
    inputs: tuple[Channel, ...]
    outputs: tuple[Channel, ...]
    notes: dict[str, str]  # by channel name: the joints or sensors that it stands for
    signals: tuple[SignalSummary, ...]
    multiplies: int
    activations: int
    state: int


class _Work(NamedTuple):
    detail: str = ""
    multiplies: int = 0
    activations: int = 0
    state: int = 0


def inspect(controller: ControllerLike) -> Inspection:
    loaded = as_controller(controller)
    circuit, bounds = loaded.circuit, prove(loaded.circuit)
    signals = [_summary(ops.INPUT, "input", (), 0, bounds[ops.INPUT], _Work())]
    signals += [
        _summary(op.name, op.op, op.operands, op.bits, bounds[op.name], _work(op, circuit))
        for op in circuit.operations
    ]
    table = loaded.experiment.get("controller")
    family = table.get("family") if isinstance(table, dict) else None
    return Inspection(
        hash=loaded.hash,
        family=family if isinstance(family, str) else None,
        fitness=loaded.fitness,
        period=loaded.period,
        inputs=loaded.interface.inputs,
        outputs=loaded.interface.outputs,
        notes=dict(loaded.notes),
        signals=tuple(signals),
        multiplies=sum(signal.multiplies for signal in signals),
        activations=sum(signal.activations for signal in signals),
        state=sum(signal.state for signal in signals),
    )


def _summary(
    name: str, operation: str, sources: tuple[str, ...], bits: int, bounds: Bounds, work: _Work
) -> SignalSummary:
    return SignalSummary(
        name=name,
        operation=operation,
        sources=sources,
        size=len(bounds.low),
        fraction_bits=bits,
        word_bits=16 if bounds.is_narrow else 32,
        low=int(bounds.low.min()),
        high=int(bounds.high.max()),
        **work._asdict(),
    )


def _work(op: ops.Operation, circuit: Circuit) -> _Work:
    size = circuit.sizes[op.name]
    match op:
        case ops.Dense():
            _, groups, rows, columns = op.weights.shape
            shape = f"{rows}x{columns}" if groups == 1 else f"{groups} of {rows}x{columns}"
            return _Work(shape, multiplies=int(np.count_nonzero(op.weights)))
        case ops.Rescale():
            gain = np.abs(op.gain)
            return _Work(multiplies=int(np.count_nonzero(gain & (gain - 1))))  # a power of two is a shift
        case ops.Activate():
            return _Work(op.function, activations=size)
        case ops.Combine():
            return _Work(op.function, multiplies=size * (op.function == "multiply"))
        case ops.Delay():
            return _Work(state=size)
        case ops.Graph():
            return _graph_work(op.networks[0], circuit.sizes[op.source])
    return _Work()


def _graph_work(network: Network, inputs: int) -> _Work:
    links = sum(len(node.links) for node in network.nodes)
    gates = sum(any(link.modulatory for link in node.links) for node in network.nodes if node.rates)
    learning = network.learning_links()
    return _Work(
        f"{len(network.nodes)} nodes, {links} links",
        multiplies=links + _MULTIPLIES_TO_LEARN * learning + _MULTIPLIES_TO_GATE * gates,
        activations=len(network.nodes) + gates,
        state=len(network.remembered(inputs)) + learning,
    )
