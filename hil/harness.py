"""Validates boards against the simulator: identity, test vectors, then the closed loop."""

import os
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field

import numpy as np

from ..errors import InputError
from ..evolve.circuit.controller import Controller, ControllerLike, as_controller
from ..evolve.judge import Judge
from ..evolve.scoring import judge_of
from ..firmware.boards import load_board
from ..firmware.build import build_robot, temporary_image
from ..firmware.emulate import emulate_image
from ..firmware.image import Image
from ..firmware.robot_file import RobotLike, load_robot
from ..firmware.serial_ports import locate_all
from ..firmware.vectors import boundary_vectors, random_vectors
from .boards import Boards, Identity, connect
from .comparison import Comparison, Mismatch, Progress
from .identity import wrong_controller, wrong_image


@dataclass(kw_only=True)
class HilResult:
    """Steps are counted for each board; `mismatches` counts single values. See docs/hil.md."""

    passed: bool = False
    failure: str | None = None
    steps: int = 0
    closed_loop_steps: int = 0
    mismatches: int = 0
    first_mismatch: Mismatch | None = None
    fitness: float | None = None
    simulator_fitness: float | None = None
    modules: int
    simulated_modules: int
    emulated: bool
    boards: list[Identity] = field(default_factory=list)
    retries: int = 0
    worst_step_us: int | None = None
    not_covered: list[str] = field(default_factory=list)


def hil(
    controller: ControllerLike,
    *,
    ports: Sequence[str] = (),
    emulate: str | None = None,
    image: Image | None = None,
    robot: RobotLike | None = None,
    overrides: Sequence[str] = (),
    progress: Progress | None = None,
) -> HilResult:
    """Checks the boards on `ports`, from module 0 on, or one emulated board `emulate` for each module.

    The boards must hold `image`, or those of the `robot` file; by default, what building the controller gives.
    A board that differs fails the result. One that cannot be reached raises DeviceError.
    """
    controller = as_controller(controller)
    ports = [ports] if isinstance(ports, str) else list(ports)
    if robot is not None and not ports and not emulate:
        ports = [place.port for place in locate_all(list(load_robot(robot).modules))]
    _check_choice(ports, emulate, image)
    if robot is not None and (emulate or image):
        raise InputError("a robot file says what the boards on the ports hold, so give no board or image")
    judge = judge_of(controller, overrides) if controller.experiment or overrides else None
    modules = judge.robot.modules if judge else len(ports) or 1
    if len(ports) > modules:
        raise InputError(f"{len(ports)} ports were given, but the robot has only {modules} module(s)")

    with ExitStack() as stack:
        if emulate:
            image = image or stack.enter_context(temporary_image(controller, emulate))
            ports = [stack.enter_context(emulate_image(image)).port for _ in range(modules)]
        images = [image] * len(ports) if image else []
        if robot is not None:
            images = build_robot(controller, robot, stack.enter_context(tempfile.TemporaryDirectory()))
            if len(images) < len(ports):
                raise InputError(
                    f"{len(ports)} ports were given, but the robot file has {len(images)} module(s)"
                )
        boards = stack.enter_context(connect(ports, len(controller.interface.outputs)))
        result = HilResult(modules=modules, simulated_modules=modules - len(ports), emulated=bool(emulate))
        faults = _run_checks(result, controller, boards, images, judge, progress)
        result.retries = sum(link.retries for link in boards.links)

    result.failure = "; ".join(fault for fault in faults if fault) or None
    result.passed = result.failure is None
    result.not_covered = _not_covered(result)
    return result


def _check_choice(ports: list[str], emulate: str | None, image: Image | None) -> None:
    if bool(ports) == bool(emulate):
        raise InputError("give either the ports of boards or a board to emulate")
    if emulate and image and image.board != load_board(emulate).name:
        raise InputError(f"the image is for {image.board}, not {emulate}")
    devices = [port if "://" in port else os.path.realpath(port) for port in ports]
    for index, device in enumerate(devices):
        if device in devices[:index]:
            raise InputError(f"the port {ports[index]} was given twice")


def _run_checks(
    result: HilResult,
    controller: Controller,
    boards: Boards,
    images: Sequence[Image],
    judge: Judge | None,
    progress: Progress | None,
) -> list[str | None]:
    """Fills in the result's figures, and returns what was found wrong."""
    answers = boards.identify()
    result.boards = [answer for answer in answers if isinstance(answer, Identity)]
    if fault := wrong_controller(controller, answers):
        return [fault]
    # Steps are compared even on a wrong image, to show where it goes wrong.
    faults = [wrong_image(controller, result.boards, images)]

    comparison = Comparison(controller, boards, result.modules, progress)
    _run_vectors(comparison, controller)
    vector_steps = comparison.steps
    if judge and not comparison.mismatches:
        result.fitness = _run_closed_loop(comparison, judge)
    result.steps = comparison.steps
    result.closed_loop_steps = comparison.steps - vector_steps
    result.mismatches = comparison.mismatches
    result.first_mismatch = comparison.first_mismatch
    if not result.emulated:  # QEMU's clock is the host's
        result.worst_step_us = comparison.worst_microseconds or None

    if comparison.first_mismatch:
        return [str(comparison.first_mismatch), *faults]
    if judge:
        result.simulator_fitness = judge.report(controller.circuit)
        if result.closed_loop_steps == 0:
            faults.append("the closed loop ran no steps")
        elif result.fitness != result.simulator_fitness:
            faults.append(
                f"the boards' fitness is {result.fitness}, the simulator's {result.simulator_fitness}"
            )
    return faults


def _run_vectors(comparison: Comparison, controller: Controller) -> None:
    for check, vectors in (("boundary vectors", boundary_vectors), ("random vectors", random_vectors)):
        comparison.begin(check)
        for row in vectors(controller.interface):
            comparison.step(np.tile(row, (comparison.modules, 1)))


def _run_closed_loop(comparison: Comparison, judge: Judge) -> float | None:
    """The fitness that the boards earn, or None if they part from the simulator on the way."""
    episodes = judge.report_episodes()
    for trial, episode in enumerate(episodes):
        comparison.begin(f"closed loop (trial {trial})")
        while not episode.done:
            outputs = comparison.step(episode.inputs)
            if comparison.mismatches:
                return None
            episode.advance(outputs)
    return float(judge.combine(np.array([[episode.fitness for episode in episodes]]))[0])


def _not_covered(result: HilResult) -> list[str]:
    real = result.modules - result.simulated_modules
    clocks_stood_still = result.steps > 0 and result.worst_step_us is None and not result.emulated
    gaps = {
        "real hardware: the boards were emulated": result.emulated,
        "real hardware, it seems: the boards' clocks stood still, as the emulator's does": clocks_stood_still,
        f"modules from {real} on: they had no board, and were simulated": result.simulated_modules > 0,
        "the closed loop: it did not run": result.closed_loop_steps == 0,
        "sensor and motor drivers: inputs came over the wire, and nothing was driven": True,
        "neighbour links: the host relayed the messages": result.modules > 1,
        "timing: the loop was not paced to the period": True,
    }
    return [gap for gap, applies in gaps.items() if applies]
