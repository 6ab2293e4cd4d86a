"""What the text and the picture of a controller both show: the blocks of its data flow, and its graphs."""

from typing import NamedTuple

from ...circuit import operations as ops
from ...circuit.circuit import Circuit
from ...circuit.inspection import Inspection, SignalSummary
from ...circuit.network import Network
from ...common.text import printable


class Block(NamedTuple):
    """Operations that follow one another with nothing branching off. The last one names the block."""

    signals: tuple[SignalSummary, ...]
    sources: tuple[int, ...]  # blocks; a delay's may come later

    @property
    def is_delay(self) -> bool:
        return self.signals[0].operation == "delay"

    @property
    def title(self) -> str:
        return f"{printable(self.signals[-1].name)} [{self.signals[-1].size}]"

    @property
    def steps(self) -> list[str]:
        """What it does, less the changes of format, unless it does nothing else."""
        shown = [signal for signal in self.signals if signal.operation != "rescale"] or self.signals[:1]
        return [operation_text(signal) for signal in shown if signal.operation != "input"]


def operation_text(signal: SignalSummary) -> str:
    if signal.operation in ("activate", "combine"):
        return signal.detail
    return f"{signal.operation} {signal.detail}".strip()


def blocks_of(inspection: Inspection) -> list[Block]:
    """Element-wise operations join the block before them, if they are its only reader."""
    signals = inspection.signals
    reads = [source for signal in signals for source in signal.sources]
    groups: list[list[SignalSummary]] = []
    place: dict[str, int] = {}
    for signal in signals:
        follows = signal.operation in ("rescale", "activate") and reads.count(signal.sources[0]) == 1
        place[signal.name] = place[signal.sources[0]] if follows else len(groups)
        if not follows:
            groups.append([])
        groups[place[signal.name]].append(signal)
    return [Block(tuple(group), tuple(place[name] for name in group[0].sources)) for group in groups]


class LabelledNetwork(NamedTuple):
    """A graph operation's network, with the names of what it reads and gives."""

    name: str
    network: Network
    inputs: list[str]
    outputs: list[str]


def element_names(circuit: Circuit) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
    """The channels' names for the signals that are the inputs, and the outputs, element for element."""
    names = {ops.INPUT: [channel.name for channel in circuit.interface.inputs]}
    results = {circuit.operations[-1].name: [channel.name for channel in circuit.interface.outputs]}
    element_wise = [op for op in circuit.operations if isinstance(op, ops.Rescale | ops.Activate)]
    for op in element_wise:
        if op.source in names:
            names[op.name] = names[op.source]
    for op in reversed(element_wise):
        if op.name in results:
            results[op.source] = results[op.name]
    return names, results


def networks_of(circuit: Circuit) -> list[LabelledNetwork]:
    names, results = element_names(circuit)

    def elements(known: dict[str, list[str]], signal: str) -> list[str]:
        return known.get(signal) or [f"{signal}[{index}]" for index in range(circuit.sizes[signal])]

    return [
        LabelledNetwork(op.name, op.networks[0], elements(names, op.source), elements(results, op.name))
        for op in circuit.operations
        if isinstance(op, ops.Graph)
    ]
