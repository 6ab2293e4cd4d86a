"""Pictures of a run. They use Matplotlib without pyplot, so no window or global state is involved."""

import io
import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from ...circuit.channels import Interface
from ...circuit.controller import Controller
from ...circuit.interpreter.machine import Machine
from ...common.errors import InputError
from ...common.files import PathLike
from ...evolve.analysis.evaluate import evaluator_of
from ...evolve.analysis.robustness import Robustness
from ...evolve.engine.episode import Episode
from ...evolve.engine.physics.choose import physics_of
from ...evolve.experiment.experiment import ExperimentLike, load_experiment
from ...evolve.robot.task import Task, blaming
from .encoding import encoded
from .save import prepare_picture, save_picture
lazy from .body.film import body_frames
lazy from .body.footfalls import footfall_figure
lazy from .body.portrait import portrait

FRAMES, FRAME_SECONDS = 250, 0.05
FOOTFALL_SECONDS = 8.0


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


def animation(controller: Controller, most_frames: int = FRAMES) -> bytes | None:
    """A GIF of the start of the first trial, in real time. None for a task that cannot draw itself."""
    evaluator = evaluator_of(controller)
    task, is_body = evaluator.scenario.task, evaluator.robot.stands_on_a_floor
    if not (is_body or _draws_itself(task)):
        return None
    episode = evaluator.report_episodes(1)[0]
    steps_a_frame = max(1, round(FRAME_SECONDS / controller.period))
    steps = (step for step in _played(episode, controller) if step % steps_a_frame == 0 or episode.done)
    if is_body:
        frames = body_frames(episode.states[0], islice(steps, most_frames))
    else:
        frames = _drawn_frames(task, episode, islice(steps, most_frames), controller.period)
    content = io.BytesIO()
    milliseconds = round(1000 * steps_a_frame * controller.period)
    frames[0].save(content, "GIF", save_all=True, append_images=frames[1:], duration=milliseconds, loop=0)
    return content.getvalue()


def footfalls(controller: Controller) -> Figure | None:
    """Of the start of the first trial. None for a robot that has no floor, or never touches it."""
    evaluator = evaluator_of(controller)
    if not evaluator.robot.stands_on_a_floor:
        return None
    episode = evaluator.report_episodes(1)[0]
    steps = islice(_played(episode, controller), math.ceil(FOOTFALL_SECONDS / controller.period))
    return footfall_figure(episode.states[0], steps, controller.period)


def draw_robot(experiment: ExperimentLike, path: PathLike, overrides: Sequence[str] = ()) -> Path:
    """Writes a .png or .svg of the robot as it starts. It replaces only an unedited picture of evoflash's."""
    kind, scenario = prepare_picture(Path(path)), load_experiment(experiment, overrides).scenario
    robot = scenario.robot()
    if not (robot.stands_on_a_floor or _draws_itself(scenario.task)):
        raise InputError(f"cannot draw {path}: the task {scenario.task_name} has no draw method")
    interface = Interface.of(robot.sensors, robot.actuators, robot.messages)
    states = Episode(physics_of(robot, compiled=False), interface).states
    if robot.stands_on_a_floor:
        figure = portrait(states[0])
    else:
        figure, axes = _sheet()
        with blaming("task"):
            scenario.task.draw(axes, states)
    return save_picture(Path(path), encoded(figure, kind, dpi=100))


def _draws_itself(task: Task) -> bool:
    return type(task).draw is not Task.draw


def _played(episode: Episode, controller: Controller) -> Iterator[int]:
    """Halts at the start and after each step, and gives the number of steps so far."""
    machine = Machine(controller.circuit, [0] * episode.modules)
    yield episode.steps
    while not episode.done:
        episode.advance(machine.step(episode.inputs))
        yield episode.steps


def _sheet() -> tuple[Figure, Axes]:
    figure = Figure(figsize=(5.2, 2.6), dpi=100)
    axes = figure.add_axes((0.01, 0.01, 0.98, 0.98))
    axes.set_aspect("equal")
    axes.set_axis_off()
    return figure, axes


def _drawn_frames(task: Task, episode: Episode, steps: Iterable[int], period: float) -> list[Image.Image]:
    figure, axes = _sheet()
    canvas, clock = FigureCanvasAgg(figure), figure.text(0.02, 0.92, "", color="0.3")
    frames = []
    for step in steps:
        for artist in (*axes.lines, *axes.patches, *axes.collections, *axes.images, *axes.texts):
            artist.remove()
        with blaming("task"):
            task.draw(axes, episode.states)
        clock.set_text(f"{step * period:.1f} s")
        canvas.draw()  # type: ignore[no-untyped-call]
        frame = Image.fromarray(np.asarray(canvas.buffer_rgba()))  # type: ignore[no-untyped-call]
        frames.append(frame.convert("RGB").quantize(64, Image.Quantize.FASTOCTREE))
    return frames
