"""A controller as `evoflash inspect` prints it: tables, its data flow, and its evolved topologies."""

import math
from collections.abc import Sequence

from ...circuit.arithmetic import ONE
from ...circuit.channels import Channel
from ...circuit.circuit import Circuit
from ...circuit.inspection import Inspection, SignalSummary
from ...circuit.network import WEIGHT_BITS
from ...common.text import aligned, printable
from ...reports.pictures.diagram import Block, LabelledNetwork, blocks_of, networks_of, operation_text

_LINKS_LISTED = 6


def describe(found: Inspection, circuit: Circuit) -> str:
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
        rows = ([*_channel_row(channel), found.notes.get(channel.name, "")] for channel in channels)
        sections.append(aligned([[*header, "stands for" if found.notes else ""], *rows]))
    header = ["signal", "operation", "size", "format", "proven range", "multiplies", "activations", "state"]
    sections.append(aligned([header, *map(_signal_row, found.signals)]))
    sections.append(_flow_lines(blocks_of(found)))
    sections += map(_network_lines, networks_of(circuit))
    return "\n\n".join("\n".join(lines) for lines in sections)


def _channel_row(c: Channel) -> list[str]:
    numbers = f"{c.low}..{c.high}", str(c.safe), f"{c.scale:g}", f"{c.offset:g}"
    return [c.name, c.role, c.side or "", *numbers, c.unit]


def _signal_row(s: SignalSummary) -> list[str]:
    low, high = (math.ldexp(raw, -min(max(s.fraction_bits, -99), 99)) for raw in (s.low, s.high))
    counts = (f"{count:,}" if count else "" for count in (s.multiplies, s.activations, s.state))
    form = f"int{s.word_bits} Q{s.fraction_bits}"
    return [s.name, operation_text(s), str(s.size), form, f"{low:.5g}..{high:.5g}", *counts]


def _flow_lines(blocks: Sequence[Block]) -> list[str]:
    """Draws the data flow. A rail runs down from a block (o) to its readers (+); a * reads a rail and takes it over."""
    last_reader = {
        source: index for index, block in enumerate(blocks) if not block.is_delay for source in block.sources
    }
    rails: list[int | None] = []
    pictures = []
    for index, block in enumerate(blocks):
        sources = () if block.is_delay else block.sources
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
    width, title_width = max(map(len, pictures)), max(len(block.title) for block in blocks)
    lines = []
    for picture, block in zip(pictures, blocks, strict=True):
        steps = block.steps
        if block.is_delay:
            steps[0] = f"{printable(block.signals[0].sources[0])} of the step before"
        lines.append(f"{picture:<{width}}  {block.title:<{title_width}}  {' > '.join(steps)}".rstrip())
    return lines


def _network_lines(graph: LabelledNetwork) -> list[str]:
    """A graph's nodes with their strongest links. ' marks the step before, and ~ a modulatory link."""
    _, network, inputs, outputs = graph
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
