"""A validation as one HTML page that holds its own plots."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ...common.templates import jinja_environment
from ...hil.validate.result import HilResult
from ...hil.validate.trace import Trace
from ..pictures.encoding import data_url, encoded, literal_text
from .summary import timing_lines

MOST_CHANNELS = 4
MOST_STEPS = 1000
STEPS_BEFORE_A_MISMATCH = 60


def page(result: HilResult) -> str:
    with literal_text():
        trace = result.recording.trace
        outputs = data_url(encoded(_outputs(result, trace))) if trace and len(trace.board) else None
        times = data_url(encoded(_times(result))) if result.timing and result.timing.link else None
    here = Path(__file__).parent
    templates = jinja_environment(here, here.with_name("results"))
    templates.filters["count"] = "{:,}".format
    return templates.get_template("validation.html.j2").render(
        title=f"Validation: {'PASS' if result.passed else 'FAIL'}",
        left_out=[],
        result=result,
        timing=timing_lines(result.timing) if result.timing else [],
        outputs=outputs,
        times=times,
    )


def _outputs(result: HilResult, trace: Trace) -> Figure:
    channels, steps = list(range(len(trace.compared) - 1)), np.arange(len(trace.board))[:MOST_STEPS]
    if result.first_mismatch:
        wrong = int((trace.board[-1] != trace.simulator[-1]).argmax())
        channels = [wrong, *(channel for channel in channels if channel != wrong)]
        steps = np.arange(len(trace.board))[-STEPS_BEFORE_A_MISMATCH:]
    channels = channels[:MOST_CHANNELS]
    figure = Figure(figsize=(9, 1.9 + 1.2 * len(channels)), layout="constrained")
    *plots, below = figure.subplots(len(channels) + 1, sharex=True)
    dots = "o" if result.first_mismatch else ""
    for axes, channel in zip(plots, channels, strict=True):
        axes.plot(
            steps, trace.simulator[steps, channel], f"{dots}-", color="0.75", lw=4, ms=8, label="simulator"
        )
        axes.plot(steps, trace.board[steps, channel], f"{dots}-", color="C0", lw=1, ms=3, label="board")
        axes.set_title(trace.compared[channel][:60], loc="left", fontsize="medium")
        axes.set_ylabel("raw")
    below.plot(steps, (trace.board != trace.simulator)[steps].sum(axis=1), f"{dots}-", color="C3", ms=3)
    below.set_title("values that differ, state checksum included", loc="left", fontsize="medium")
    below.set(xlabel="step", ylim=(-0.3, max(1, below.get_ylim()[1]) + 0.3))
    for axis in (below.xaxis, below.yaxis):
        axis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    figure.legend(*plots[0].get_legend_handles_labels(), loc="outside upper right", ncols=2, frameon=False)
    return figure


def _times(result: HilResult) -> Figure:
    assert result.timing is not None
    figure = Figure(figsize=(9, 3.2), layout="constrained")
    axes = figure.subplots()
    for name, times in result.recording.times.items():
        values = np.maximum(1, list(times.counts))
        axes.ecdf(values, list(times.counts.values()), label=name)
    axes.axvline(result.timing.period_us, color="C3", linestyle="--", label="period")
    axes.set(xscale="log", xlabel="microseconds", ylabel="share of steps at most this long", ylim=(0, 1.03))
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right upper", frameon=False)
    return figure
