"""Pictures of a run. They use Matplotlib without pyplot, so no window or global state is involved."""

import io
import math
from pathlib import Path

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from ...circuit.controller import Controller
from ...circuit.interpreter.machine import Machine
from ...common.files import PathLike
from ...evolve.analysis.evaluate import evaluator_of
from ...evolve.analysis.robustness import Robustness
from ...evolve.robot.task import Task, blaming
from .encoding import encoded
from .save import prepare_picture, save_picture

FRAMES, FRAME_SECONDS = 250, 0.05


def robustness_figure(result: Robustness) -> Figure:
    """A panel for each disturbance, with its levels evenly spaced from mild to harsh."""
    columns = math.ceil(math.sqrt(len(result.sweeps)))
    rows = -(-len(result.sweeps) // columns)
    figure = Figure(figsize=(3.7 * columns, 2.4 * rows + 0.3), layout="constrained")
    panels = figure.subplots(rows, columns, sharey=True, squeeze=False).ravel()
    for axes, sweep in zip(panels, result.sweeps, strict=False):
        fitness = np.array(sweep.fitness, float)
        axes.plot(fitness, ".-")
        if sweep.own_level is not None:
            own = sweep.levels.index(sweep.own_level)
            axes.plot(own, fitness[own], "o", color="C1", fillstyle="none", markersize=10)
        axes.set_xticks(range(len(fitness)), [f"{level:g}" for level in sweep.levels], fontsize=8)
        axes.set_xlabel(f"{sweep.disturbance} ({sweep.unit})")
        axes.grid(alpha=0.3)
    for unused in panels[len(result.sweeps) :]:
        unused.remove()
    figure.supylabel("fitness", fontsize=10)
    figure.suptitle("One disturbance at a time; a ring marks the experiment's own level", fontsize=10)
    return figure


def plot_robustness(result: Robustness, path: PathLike) -> Path:
    """Writes a .png or .svg. It replaces only an unedited picture of evoflash's."""
    kind = prepare_picture(Path(path))
    return save_picture(Path(path), encoded(robustness_figure(result), kind))


def animation(controller: Controller) -> bytes | None:
    """A GIF of the start of the first trial, in real time. None for a task that cannot draw itself."""
    evaluator = evaluator_of(controller)
    task = evaluator.scenario.task
    if type(task).draw is Task.draw:
        return None
    episode = evaluator.report_episodes()[0]
    machine = Machine(controller.circuit, [0] * episode.modules)
    steps_a_frame = max(1, round(FRAME_SECONDS / controller.period))
    figure = Figure(figsize=(5.2, 2.6), dpi=100)
    canvas = FigureCanvasAgg(figure)
    axes = figure.add_axes((0.01, 0.01, 0.98, 0.98))
    axes.set_aspect("equal")
    axes.set_axis_off()
    clock = figure.text(0.02, 0.92, "", color="0.3")
    frames: list[Image.Image] = []
    while len(frames) < FRAMES:
        if episode.steps % steps_a_frame == 0 or episode.done:
            for artist in (*axes.lines, *axes.patches, *axes.collections, *axes.images, *axes.texts):
                artist.remove()
            with blaming("task"):
                task.draw(axes, episode.states)
            clock.set_text(f"{episode.steps * controller.period:.1f} s")
            canvas.draw()  # type: ignore[no-untyped-call]
            frame = Image.fromarray(np.asarray(canvas.buffer_rgba()))  # type: ignore[no-untyped-call]
            frames.append(frame.convert("RGB").quantize(64, Image.Quantize.FASTOCTREE))
        if episode.done:
            break
        episode.advance(machine.step(episode.inputs))
    content = io.BytesIO()
    milliseconds = round(1000 * steps_a_frame * controller.period)
    frames[0].save(content, "GIF", save_all=True, append_images=frames[1:], duration=milliseconds, loop=0)
    return content.getvalue()
