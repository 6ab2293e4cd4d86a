"""The figures that compare runs."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator
from numpy.typing import NDArray

from .champions import Cost
from .panels import Panel, Series

_MARKERS = "osD^v"
_SPAN_FOR_LOG_SCALE = 200


def best_so_far(
    records: Sequence[tuple[int, float]], evaluations: NDArray[np.float64]
) -> NDArray[np.float64]:
    """The best fitness at each of `evaluations`; NaN before the first record."""
    times, values = np.array([(-1, np.nan), *records]).T
    return np.asarray(values[times.searchsorted(evaluations, side="right") - 1])


def box_plot(axes: Axes, panel: Panel) -> None:
    samples = [series.values(panel.measure) for series in panel.series]
    for place, (series, values) in enumerate(zip(panel.series, samples, strict=True)):
        _boxes(axes, {place: values}, series.colour)
        spread = np.linspace(-0.15, 0.15, len(values) + 2)[1:-1]
        axes.plot(place + spread, values, ".", color=f"C{series.colour}", markersize=4)
    names = [series.name for series in panel.series]
    slant = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if len("".join(names)) > 30 else {}
    axes.set_xticks(range(len(names)), [_short(name) for name in names], **slant)  # type: ignore[arg-type]
    axes.set_xlim(-0.6, len(names) - 0.4)
    if panel.measure == "evaluations":
        wide = max(map(max, samples)) > 30 * min(map(min, samples))
        axes.set(yscale="log" if wide else "linear", ylabel="evaluations to solve")
        axes.yaxis.set_major_formatter(EngFormatter(sep=""))
        axes.yaxis.set_minor_formatter("")
    else:
        _fitness_axis(axes, np.concatenate(samples), "fitness")
    axes.grid(axis="y", alpha=0.3)


def curves(axes: Axes, panel: Panel) -> None:
    end = max(max(series.values("evaluations")) for series in panel.series)
    evaluations = np.linspace(0, end, 400)
    medians = []
    for series in panel.series:
        lines = [best_so_far(run.records, evaluations) for run in series.runs]
        low, median, high = np.percentile(lines, [25, 50, 75], axis=0)
        median[evaluations > series.case.experiment["search"]["evaluations"]] = np.nan
        style = "-" if series.colour < 10 else "--"
        axes.plot(evaluations, median, style, color=f"C{series.colour}", label=_short(series.name))
        axes.fill_between(
            evaluations, low, high, np.isfinite(median), color=f"C{series.colour}", alpha=0.12, lw=0
        )
        medians.append(median)
    _fitness_axis(axes, np.concatenate(medians), "best fitness so far")
    axes.set(xlabel="evaluations", xlim=(0, end))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.grid(alpha=0.3)


def results_figure(panel: Panel, compare: str | None) -> Figure:
    figure = Figure(figsize=(10, 3.8), layout="constrained")
    boxes, lines = figure.subplots(1, 2)
    box_plot(boxes, panel)
    boxes.set_xlabel(compare or "")
    curves(lines, panel)
    return legend(figure, lines, panel.title)


def transfer_figure(panel: Panel, counts: Sequence[int]) -> Figure:
    """A small box plot for each series, with its own module count shaded."""
    columns = min(len(panel.series), 5)
    rows = -(-len(panel.series) // columns)
    figure = Figure(figsize=(max(2 * columns, 6), 1.9 * rows + 0.7), layout="constrained")
    grid = figure.subplots(rows, columns, sharey=True, squeeze=False).ravel()
    for axes, series in zip(grid, panel.series, strict=False):
        for place, count in enumerate(counts):
            if count == series.case.experiment["task"].get("modules"):
                axes.axvspan(place - 0.5, place + 0.5, color="0.92", lw=0)
        if scores := {place: own for place, count in enumerate(counts) if (own := series.transfer(count))}:
            _boxes(axes, scores, series.colour, outliers=True)
        axes.set_xticks(range(len(counts)), map(str, counts))
        axes.set_xlim(-0.5, len(counts) - 0.5)
        axes.set_title(_short(series.name), fontsize=10)
        axes.grid(axis="y", alpha=0.3)
    for unused in grid[len(panel.series) :]:
        unused.remove()
    figure.supxlabel("modules", fontsize=10)
    figure.supylabel("fitness", fontsize=10)
    figure.suptitle(_short(panel.title, 70), fontsize=11)
    return figure


def cost_figure(title: str, costs: Sequence[tuple[Series, Cost]]) -> Figure:
    figure = Figure(figsize=(10, 3.3), layout="constrained")
    flash, steps = figure.subplots(1, 2, sharey=True)
    for series, cost in costs:
        for axes, value in ((flash, cost.flash_bytes), (steps, cost.instructions)):
            marker = _MARKERS[series.colour % 7 % len(_MARKERS)]
            point = [value or np.nan], [series.champion.fitness or 0.0]
            axes.plot(*point, marker, color=f"C{series.colour}", label=_short(series.name))
    flash.set(xlabel="flash, bytes", ylabel="fitness of the best run")
    steps.set(xlabel="instructions a step, at worst")
    flash.set_xlim(0, 1.05 * flash.get_xlim()[1])
    counts = [cost.instructions for _, cost in costs if cost.instructions] or [1]
    steps.set(xscale="log", xlim=10 ** np.array([np.log10(min(counts)) // 1, np.log10(max(counts)) // 1 + 1]))
    steps.xaxis.set_minor_formatter("")
    for axes in (flash, steps):
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.grid(alpha=0.3)
    return legend(figure, flash, title)


def history_figure(records: Sequence[tuple[int, float]], end: int) -> Figure:
    figure = Figure(figsize=(5.2, 2.9), layout="constrained")
    axes = figure.add_subplot(xlabel="evaluations", xlim=(0, end))
    evaluations, fitness = zip(*records, (end, records[-1][1]), strict=True)
    axes.step(evaluations, fitness, where="post")
    _fitness_axis(axes, np.array(fitness), "best fitness so far")
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.grid(alpha=0.3)
    return figure


def modules_figure(scores: Mapping[int, float], own: int) -> Figure:
    figure = Figure(figsize=(5.2, 2.6), layout="constrained")
    axes = figure.add_subplot(xlabel="modules", ylabel="fitness")
    bars = axes.bar(list(scores), list(scores.values()), color=["C1" if n == own else "C0" for n in scores])
    axes.bar_label(bars, fmt="{:.4g}", fontsize=9)
    axes.margins(y=0.12)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure


def legend(figure: Figure, axes: Axes, title: str) -> Figure:
    lines = list(axes.lines)
    figure.legend(lines, [str(line.get_label()) for line in lines], loc="outside right center", frameon=False)
    figure.suptitle(_short(title, 100), fontsize=11)
    return figure


def _boxes(axes: Axes, samples: Mapping[int, Sequence[float]], colour: int, outliers: bool = False) -> None:
    """A box at each place along the axis."""
    axes.boxplot(
        list(samples.values()),
        positions=list(samples),
        widths=0.6,
        patch_artist=True,
        manage_ticks=False,
        showfliers=outliers,
        boxprops={"facecolor": (f"C{colour}", 0.3)},
        medianprops={"color": "black"},
        flierprops={"markersize": 3},
    )


def _fitness_axis(axes: Axes, values: NDArray[np.float64], name: str) -> None:
    finite = values[np.isfinite(values)]
    axes.set_ylabel(name)
    if finite.size and finite.max() > _SPAN_FOR_LOG_SCALE * max(finite.min(), 1) and finite.min() > 0:
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter("")


def _short(text: str, length: int = 24) -> str:
    return text if len(text) <= length else f"…{text[1 - length :]}"
