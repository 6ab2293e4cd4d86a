"""A controller as a picture: its data flow, beside its weights and its evolved topologies."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.patches import FancyArrowPatch
from matplotlib.ticker import MaxNLocator

from ...circuit import operations as ops
from ...circuit.controller import Controller
from ...circuit.inspection import inspect
from ...circuit.network import WEIGHT_BITS
from .diagram import Block, LabelledNetwork, blocks_of, element_names, networks_of
from .encoding import encoded, literal_text, short

_STYLE = {"font.size": 8, "svg.hashsalt": "evoflash"}
_FILLS = {"input": "#e8e8e8", "dense": "#d6e6f5", "graph": "#d6e6f5", "delay": "#fde3bf"}
_POSITIVE, _NEGATIVE, _DELAYED = "#b2182b", "#2166ac", "#d98200"
_MOST_LABELS, _MOST_PANELS, _MOST_LINKS, _MOST_INCHES = 24, 16, 600, 40
Point = tuple[float, float]


def render(controller: Controller, kind: str) -> bytes:
    inspection, circuit = inspect(controller), controller.circuit
    blocks, graphs = blocks_of(inspection), networks_of(circuit)[:_MOST_PANELS]
    layers = [op for op in circuit.operations if isinstance(op, ops.Dense)][:_MOST_PANELS]
    places = _layered([() if block.is_delay else block.sources for block in blocks])
    columns = 1 + (len(layers) > 3)
    widths = [1.55 * (2 * max(across for across, _ in places) + 1) + 0.5, 7 if graphs else 2 + 2.2 * columns]
    heights = [4.5 * len(graphs), (1.6 if len(layers) > 4 else 2.2) * math.ceil(len(layers) / columns)]
    height = max(0.62 * (max(depth for _, depth in places) + 2), sum(heights))
    with rc_context(_STYLE), literal_text():  # type: ignore[arg-type]
        size = min(sum(widths), _MOST_INCHES), min(height, _MOST_INCHES)
        figure = Figure(figsize=size, layout="constrained")
        figure.suptitle(
            f"{short(inspection.family or 'controller')}: {inspection.multiplies:,} multiplies, "
            f"{inspection.activations:,} activations, {inspection.state:,} state values",
            fontsize=10,
        )
        grid = figure.add_gridspec(2, 2, width_ratios=widths, height_ratios=[h + 1e-3 for h in heights])
        _flow(figure.add_subfigure(grid[:, 0]).add_subplot(), blocks, places)
        if graphs:
            part = figure.add_subfigure(grid[0, 1])
            for index, graph in enumerate(graphs, 1):
                _topology(part.add_subplot(len(graphs), 1, index), graph)
        if layers:
            bits = {signal.name: signal.fraction_bits for signal in inspection.signals}
            _weights(figure.add_subfigure(grid[1, 1]), layers, columns, bits, *element_names(circuit))
        return encoded(figure, kind, dpi=100)


def _layered(sources: Sequence[Sequence[int]], least: Sequence[int] = ()) -> list[Point]:
    """(across, depth) of each node: below all its sources, and as near to them as its layer allows."""
    depths: list[int] = []
    for index, own in enumerate(sources):
        depths.append(max([least[index] if least else 0, *(depths[source] + 1 for source in own)]))
    across = [0.0] * len(sources)
    for depth in sorted(set(depths)):
        layer = [index for index, own in enumerate(depths) if own == depth]
        layer.sort(key=lambda index: sum(across[s] for s in sources[index]) / max(len(sources[index]), 1))
        for rank, index in enumerate(layer):
            across[index] = rank - (len(layer) - 1) / 2
    return list(zip(across, depths, strict=True))


def _flow(axes: Axes, blocks: Sequence[Block], places: Sequence[Point]) -> None:
    reach, depth = (max(values) for values in zip(*places, strict=True))
    axes.set(xlim=(-reach - 0.65, reach + 0.65), ylim=(depth + 0.5, -0.5))
    axes.set_axis_off()
    boxes = []
    for block, place in zip(blocks, places, strict=True):
        text = "\n".join([short(block.title), *textwrap.wrap(", ".join(block.steps), 24)])
        frame = {"boxstyle": "round", "fc": _FILLS.get(block.signals[0].operation, "white"), "ec": "0.5"}
        # Arrows end at the lower copy's outline, known once it is drawn, and pass under the upper copy.
        for order in (5, 3):
            box = axes.text(*place, text, ha="center", va="center", size=7, bbox=frame, zorder=order)
        boxes.append(box)
    for block, place, box in zip(blocks, places, boxes, strict=True):
        for source in block.sources:
            span = abs(place[1] - places[source][1])
            bend = 0.0 if span == 1 and not block.is_delay else min(0.6, 1.6 / max(span, 1))
            arrow = {
                "arrowstyle": "-|>",
                "connectionstyle": f"arc3,rad={bend}",
                "color": _DELAYED if block.is_delay else "0.4",
                "linestyle": "--" if block.is_delay else "-",
                "linewidth": 0.8,
                "patchA": boxes[source].get_bbox_patch(),
                "patchB": box.get_bbox_patch(),
            }
            axes.annotate("", place, places[source], arrowprops=arrow, zorder=4).set_in_layout(False)


def _weights(
    part: SubFigure,
    layers: Sequence[ops.Dense],
    columns: int,
    bits: dict[str, int],
    sources: dict[str, list[str]],
    results: dict[str, list[str]],
) -> None:
    """One heat map for each dense operation. Groups stand side by side, or stacked if that is squarer."""
    for index, op in enumerate(layers, 1):
        axes = part.add_subplot(math.ceil(len(layers) / columns), columns, index)
        shift = op.bits - bits[op.source]
        groups, rows, width = op.weights.shape[1:]
        values = op.weights[0] * 2.0 ** -min(max(shift, -99), 99)
        values = np.concatenate(values, axis=int(rows > width))
        peak = np.abs(values).max() or 1
        image = axes.imshow(values, "RdBu_r", vmin=-peak, vmax=peak, aspect="auto", interpolation="nearest")
        part.colorbar(image, label="per raw unit" if op.source == ops.INPUT else "").ax.tick_params(
            labelsize=6
        )
        axes.set_title(short(op.name) + f", {groups} groups" * (groups > 1), size=8)
        axes.tick_params(labelsize=6)
        for axis, names in ((axes.xaxis, sources.get(op.source)), (axes.yaxis, results.get(op.name))):
            axis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
            if names and groups == 1 and len(names) <= _MOST_LABELS:
                turn: dict[str, Any] = {"rotation": 40, "ha": "right"} if axis is axes.xaxis else {}
                axis.set_ticks(range(len(names)), [short(name) for name in names], **turn)


def _topology(axes: Axes, graph: LabelledNetwork) -> None:
    """Inputs on the left and outputs on the right."""
    network, first = graph.network, len(graph.inputs)
    sources: list[list[int]] = [[] for _ in range(first)]
    sources += [[link.source for link in n.links if not link.delayed] for n in network.nodes]
    least = [0] * first + [1] * len(network.nodes)
    last = int(max(depth for _, depth in _layered(sources, least)))
    for node in set(network.outputs) - {source - first for own in sources for source in own}:
        least[first + node] = last
    layered = _layered(sources, least)
    heights = np.bincount([int(depth) for _, depth in layered])
    # Odd layers stand a little lower, so that a link that skips a layer misses its nodes.
    places = [(depth, (across + depth % 2 / 5) / heights[int(depth)]) for across, depth in layered]
    links = [(link, first + index) for index, node in enumerate(network.nodes) for link in node.links]
    strongest = sorted(links, key=lambda pair: abs(pair[0].weight))[-_MOST_LINKS:]
    radius = min(9.0, 130 / heights[1:].max(), 130 / last)
    for link, target in strongest:
        start, end = places[link.source], places[target]
        bend = 0.3 if link.delayed else 0.08 * (end[0] - start[0] > 1)
        if start == end:
            start, end, bend = (
                (start[0] - 0.02 * last, start[1] - 0.03),
                (end[0] + 0.02 * last, end[1] - 0.03),
                -2,
            )
        arrow = FancyArrowPatch(
            start,
            end,
            arrowstyle="-|>",
            mutation_scale=8,
            connectionstyle=f"arc3,rad={bend}",
            shrinkB=radius * (link.source != target),
            color=_POSITIVE if link.weight >= 0 else _NEGATIVE,
            linestyle=":" if link.modulatory else "--" if link.delayed else "-",
            linewidth=0.4 + min(abs(link.weight) / 2**WEIGHT_BITS, 4) / 2.5,
            alpha=0.65,
        )
        axes.add_artist(arrow).set_in_layout(False)
    x, y = np.transpose(places)
    fills = [_FILLS["delay"] if node.rates else "white" for node in network.nodes]
    axes.scatter(x[:first], y[:first], s=min(40, 2000 / first), c="0.5", zorder=3)
    axes.scatter(x[first:], y[first:], s=4 * radius**2, c=fills, edgecolors="0.3", zorder=3)

    def write(text: str, place: Point, right: float, down: float, align: str) -> None:
        axes.annotate(text, place, (right, -down), textcoords="offset points", ha=align, va="center", size=7)

    for index in range(0, first, math.ceil(first / _MOST_LABELS)):
        write(short(graph.inputs[index]), places[index], -6, 0, "right")
    if radius > 7:
        for index, (own, place) in enumerate(zip(network.nodes, places[first:], strict=True)):
            write(f"n{index}", place, 0, 0, "center")
            write(own.activation, place, 0, radius + 6, "center")
    for node in list(dict.fromkeys(network.outputs))[:_MOST_LABELS]:
        names = [name for name, own in zip(graph.outputs, network.outputs, strict=True) if own == node]
        write(short(", ".join(names)), places[first + node], radius + 3, 0, "left")
    shown = f", the {len(strongest)} strongest links" * (len(strongest) < len(links))
    key = "red +, blue -, dashed: the step before, dotted: modulatory, orange: learns"
    axes.set_title(f"{short(graph.name)}{shown}\n{key}", size=8)
    axes.set(xlim=(-0.05 * last, 1.08 * last), ylim=(0.55, -0.55))
    axes.set_axis_off()
