"""A controller as text: tables, and its data flow reduced to the stages worth drawing."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ..evolve.circuit import operations as ops
from ..evolve.circuit.arithmetic import ONE
from ..evolve.circuit.channels import Channel
from ..evolve.circuit.circuit import Circuit
from ..evolve.circuit.network import WEIGHT_BITS, Network
from ..evolve.inspection import Inspection, SignalSummary

_LINKS_LISTED = 6


class Stage(NamedTuple):
    """Operations that follow one another with nothing branching off. The last one names the stage."""

    signals: tuple[SignalSummary, ...]
    sources: tuple[int, ...]  # stages; a delay's may come later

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


def printable(name: str) -> str:
    """A user's text, with whatever could steer a terminal written out as an escape."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in name)


def operation_text(signal: SignalSummary) -> str:
    if signal.operation in ("activate", "combine"):
        return signal.detail
    return f"{signal.operation} {signal.detail}".strip()


def stages_of(inspection: Inspection) -> list[Stage]:
    """Element-wise operations join the stage before them, if they are its only reader."""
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
    return [Stage(tuple(group), tuple(place[name] for name in group[0].sources)) for group in groups]


def describe(found: Inspection, circuit: Circuit) -> str:
    """All that `evoflash inspect` prints."""
    step = f"{found.multiplies:,} multiplies, {found.activations:,} activations, {found.state:,} state values"
    summary = [
        ["family", found.family or "unknown"],
        ["fitness", "unknown" if found.fitness is None else f"{found.fitness:.6g}"],
        ["hash", found.hash],
        ["step", f"every {found.period:g} s: {step}"],
    ]
    sections = [aligned(summary)]
    for kind, channels in (("input", found.inputs), ("output", found.outputs)):
        header = [kind, "role", "side", "raw range", "safe", "scale", "offset", "unit"]
        sections.append(aligned([header, *map(_channel_row, channels)]))
    header = ["signal", "operation", "size", "format", "proven range", "multiplies", "activations", "state"]
    sections.append(aligned([header, *map(_signal_row, found.signals)]))
    sections.append(text_diagram(stages_of(found)))
    sections += [network_lines(own.network, own.inputs, own.outputs) for own in wirings_of(circuit)]
    return "\n\n".join("\n".join(lines) for lines in sections)


def _channel_row(c: Channel) -> list[str]:
    numbers = f"{c.low}..{c.high}", str(c.safe), f"{c.scale:g}", f"{c.offset:g}"
    return [c.name, c.role, c.side or "", *numbers, c.unit]


def _signal_row(s: SignalSummary) -> list[str]:
    low, high = (math.ldexp(raw, -min(max(s.fraction_bits, -99), 99)) for raw in (s.low, s.high))
    counts = (f"{count:,}" if count else "" for count in (s.multiplies, s.activations, s.state))
    form = f"int{s.word_bits} Q{s.fraction_bits}"
    return [s.name, operation_text(s), str(s.size), form, f"{low:.5g}..{high:.5g}", *counts]


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


def text_diagram(stages: Sequence[Stage]) -> list[str]:
    """A rail runs down from a stage (o) to its readers (+); a * reads a rail and takes it over."""
    last_reader = {
        source: index for index, stage in enumerate(stages) if not stage.is_delay for source in stage.sources
    }
    rails: list[int | None] = []
    pictures = []
    for index, stage in enumerate(stages):
        sources = () if stage.is_delay else stage.sources
        marks = [" " if rail is None else "+" if rail in sources else "|" for rail in rails]
        rails = [None if rail is None or last_reader[rail] == index else rail for rail in rails]
        ended = [lane for lane, mark in enumerate(marks) if mark == "+" and rails[lane] is None]
        if None not in rails:
            rails.append(None)
            marks.append(" ")
        lane = ended[0] if ended else rails.index(None)
        rails[lane], marks[lane] = index if index in last_reader else None, "*" if ended else "o"
        row = " ".join(marks)
        touched = [column for column, mark in enumerate(row) if mark in "+o*"]
        first, end = touched[0], touched[-1]
        pictures.append((row[:first] + row[first:end].replace(" ", "-") + row[end:]).rstrip())
    width, title_width = max(map(len, pictures)), max(len(stage.title) for stage in stages)
    lines = []
    for picture, stage in zip(pictures, stages, strict=True):
        steps = stage.steps
        if stage.is_delay:
            steps[0] = f"{printable(stage.signals[0].sources[0])} of the step before"
        lines.append(f"{picture:<{width}}  {stage.title:<{title_width}}  {' > '.join(steps)}".rstrip())
    return lines


def network_lines(network: Network, inputs: Sequence[str], outputs: Sequence[str]) -> list[str]:
    """A graph's nodes with their strongest links. ' marks the step before, and ~ a modulatory link."""
    names = [*map(printable, inputs), *(f"n{index}" for index in range(len(network.nodes)))]
    lines = []
    for index, node in enumerate(network.nodes):
        strongest = sorted(node.links, key=lambda link: -abs(link.weight))
        terms = [
            f"{link.weight / 2**WEIGHT_BITS:+.2f} "
            + "~" * link.modulatory
            + names[link.source]
            + "'" * link.delayed
            for link in strongest[:_LINKS_LISTED]
        ]
        terms += [f"and {len(strongest) - len(terms)} more"] * (len(strongest) > len(terms))
        terms += [f"{node.bias / ONE:+.2f}"] * bool(node.bias)
        line = f"n{index} = {node.activation}({' '.join(terms)})" + ", learns" * bool(node.rates)
        driven = [printable(name) for name, own in zip(outputs, network.outputs, strict=True) if own == index]
        lines.append(f"{line} -> {', '.join(driven)}" if driven else line)
    return lines


class Wiring(NamedTuple):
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


def wirings_of(circuit: Circuit) -> list[Wiring]:
    names, results = element_names(circuit)

    def elements(known: dict[str, list[str]], signal: str) -> list[str]:
        return known.get(signal) or [f"{signal}[{index}]" for index in range(circuit.sizes[signal])]

    return [
        Wiring(op.name, op.networks[0], elements(names, op.source), elements(results, op.name))
        for op in circuit.operations
        if isinstance(op, ops.Graph)
    ]
