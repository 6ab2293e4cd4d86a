"""Validates boards against the simulator: identity, test vectors, the closed loop and timing."""

import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from ...circuit.controller import Controller, ControllerLike, as_controller
from ...common.errors import DeviceError, InputError
from ...common.files import PathLike
from ...common.progress import Progress, silent
from ...evolve.analysis.evaluate import evaluator_of
from ...evolve.run.trials import Evaluator
from ...firmware.emulate import emulate_image
from ...firmware.flashers.usb_ports import BAUD
from ...firmware.hardware.robot_file import RobotLike, load_robot
from ...firmware.image import Image
from ..link.identity import wrong_controller, wrong_image
from ..link.open_port import is_served_here
from ..link.session import Boards, Identity, connect
from .assignment import Images, Seat, choose_seats
from .checks import check_closed_loop, check_vectors, time_without_a_task
from .comparison import Comparison
from .result import HilResult
from .timing import DeviceTime, Estimator, Pace, Timing

__all__ = ["HilResult", "hil"]


def hil(
    controller: ControllerLike,
    *,
    ports: Sequence[str] = (),
    emulate: str | None = None,
    image: Image | None = None,
    robot: RobotLike | None = None,
    overrides: Sequence[str] = (),
    baud: int = BAUD,
    optimize: str | None = None,
    compiler: str | None = None,
    soak: int = 0,
    realtime: bool = False,
    max_missed: int | None = None,
    bridged: bool = False,
    traces: PathLike | None = None,
    progress: Progress = silent,
) -> HilResult:
    """Checks the boards on `ports`, from module 0 on, or on the `robot` file's. docs/guides/hil.md has the options.

    Each other module gets an emulated board `emulate`, or is simulated.
    The boards must hold `image`, or those of the `robot` file; by default, what building the controller gives.
    A board that differs fails the result. One that cannot be reached raises DeviceError.
    """
    controller = as_controller(controller)
    ports = [ports] if isinstance(ports, str) else list(ports)
    for name, value, least in (("baud", baud, 1), ("soak", soak, 0), ("max_missed", max_missed or 0, 0)):
        if value < least:
            raise InputError(f"{name} is at least {least}, not {value}")
    robot = None if robot is None else load_robot(robot)
    evaluator = evaluator_of(controller, overrides) if controller.experiment or overrides else None
    modules = evaluator.robot.modules if evaluator else max(len(ports), len(robot.modules) if robot else 1)
    seats = choose_seats(ports, emulate, robot, modules)
    pace = Pace(controller.period) if realtime or max_missed is not None else None

    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="evoflash-")))
        images = Images(controller, image, robot, folder, optimize, compiler)
        addresses = []
        for seat, named in [(seat, images.named(seat)) for seat in seats]:
            emulated = stack.enter_context(emulate_image(named)) if seat.board and named else None
            addresses.append(emulated.port if emulated else str(seat.port))
        outputs, all_emulated = len(controller.interface.outputs), all(seat.board for seat in seats)
        boards = stack.enter_context(connect(addresses, outputs, baud, disposable=all_emulated))
        run = _Run(
            controller, evaluator, modules, seats, boards, images, soak, pace, max_missed, bridged, progress
        )
        result = run.validate()

    if result.first_mismatch and result.recording.trace:
        result.trace = str(result.recording.trace.save(traces))
    return result


@dataclass
class _Run:
    controller: Controller
    evaluator: Evaluator | None
    modules: int
    seats: list[Seat]
    boards: Boards
    images: Images
    soak: int
    pace: Pace | None
    max_missed: int | None
    bridged: bool
    progress: Progress

    def validate(self) -> HilResult:
        result = HilResult(
            controller_hash=self.controller.hash,
            modules=self.modules,
            board_modules=[seat.module for seat in self.seats],
            emulated_modules=[seat.module for seat in self.seats if seat.board],
            simulated_modules=self.modules - len(self.seats),
            emulated=any(seat.board for seat in self.seats),
        )
        answers = self.boards.identify(try_other_bauds=True)
        result.boards = [answer for answer in answers if isinstance(answer, Identity)]
        fault = wrong_controller(self.controller, answers, result.board_modules)
        result.note("identity", fault, "protocol, controller hash, channel counts and period")
        if not fault:
            self._check_steps(result, self._check_images(result))
        result.links = [link.traffic for link in self.boards.links]
        result.retries = sum(traffic.retries for traffic in result.links)
        result.not_covered = self._not_covered(result)
        result.conclude()
        return result

    def _check_images(self, result: HilResult) -> list[Image | None]:
        """Each board's image, where it is the right one."""
        held, faults = [], []
        for seat, found in zip(self.seats, result.boards, strict=True):
            named = self.images.named(seat)
            expected = named or self.images.guess(found)
            faults.append(wrong_image(seat.module, found, expected, is_guess=named is None))
            held.append(None if faults[-1] else expected)
        result.note("image", next(filter(None, faults), None), "board, module id, build hash and flash CRC")
        return held

    def _check_steps(self, result: HilResult, held: list[Image | None]) -> None:
        """Steps are compared even on a wrong image, to show where it goes wrong."""
        try:
            comparison = self._compare(result, self.pace)
        except DeviceError as error:
            if all(held):
                raise
            # A wrong image may crash or hang, and then it is the cause to name, not the dead link.
            result.note("closed loop" if result.has("vectors") else "vectors", f"then {error}", "")
            return
        if not comparison.mismatches:
            self._check_timing(result, comparison, held)
        elif all(held):
            self._rule_out_the_line(result)

    def _compare(self, result: HilResult, pace: Pace | None) -> Comparison:
        seated = [seat.module for seat in self.seats]
        timed = [seat.module for seat in self.seats if not self._doubt(seat)]
        comparison = Comparison(
            self.controller, self.boards, seated, self.modules, timed, pace, self.progress
        )
        check_vectors(result, comparison, self.controller, self.soak)
        if not comparison.mismatches:
            if self.evaluator:
                check_closed_loop(result, comparison, self.controller, self.evaluator)
            else:
                time_without_a_task(result, comparison, self.controller)
        result.steps, result.mismatches = comparison.steps, comparison.mismatches
        result.first_mismatch = comparison.first_mismatch
        result.recording.trace = comparison.failing_trace or result.recording.trace
        return comparison

    def _rule_out_the_line(self, result: HilResult) -> None:
        """One damaged frame in 65,536 has a sound CRC by chance. A wrong controller is wrong again."""
        assert result.first_mismatch is not None
        link = self.boards.links[result.board_modules.index(result.first_mismatch.module)]
        if link.traffic.damaged_frames and not self._compare(HilResult(), None).mismatches:
            raise DeviceError(
                f"link fault on {link.port}: the line damages frames, and a mismatch did not come again, so "
                f"one may have slipped past its CRC; check the cable. It was: {result.first_mismatch}"
            )

    def _check_timing(self, result: HilResult, comparison: Comparison, held: list[Image | None]) -> None:
        result.timing = timing = Timing(self.controller.period_us, link=comparison.link_times.spread())
        result.recording.times["link"] = comparison.link_times
        estimator = Estimator(self.controller)
        for seat, image, times in zip(self.seats, held, comparison.device_times, strict=True):
            if doubt := self._doubt(seat) or ("its clock stood still" if not times.worst else None):
                timing.devices.append(estimator.device_time(seat.module, doubt, image, times))
                continue
            timing.devices.append(DeviceTime(seat.module, times.spread()))
            result.recording.times[f"module {seat.module}"] = times
            result.worst_step_us = max(result.worst_step_us or 0, times.worst)
        faults = [fault for device in timing.devices if (fault := device.too_slow_for(timing.period_us))]
        if self.pace:
            timing.paced_steps, timing.missed_deadlines = self.pace.steps, self.pace.missed
            if self.max_missed is not None and self.pace.missed > self.max_missed:
                faults.append(
                    f"{self.pace.missed:,} deadlines were missed, and {self.max_missed:,} are allowed"
                )
        if faults or all(device.worst_us for device in timing.devices):
            result.note("timing", "; ".join(faults), f"every step fits the period of {timing.period_us:,} us")
        else:
            result.skip("timing", "not measured on every board")

    def _doubt(self, seat: Seat) -> str | None:
        """Why this board may be no hardware."""
        if seat.port is None:
            return "emulated"
        return "it may be emulated" if is_served_here(seat.port) and not self.bridged else None

    def _not_covered(self, result: HilResult) -> list[str]:
        local = [seat.module for seat in self.seats if seat.port and self._doubt(seat)]
        simulated = sorted(set(range(self.modules)) - set(result.board_modules))
        devices = result.timing.devices if result.timing else []
        untimed = set(result.board_modules) - {device.module for device in devices if device.worst_us}
        gaps = {
            f"real hardware: emulated boards stood for {_named(result.emulated_modules)}": result.emulated,
            f"real hardware, it seems: a program on this computer answered for {_named(local)}": local,
            f"{_named(simulated)}: simulated, for lack of a board": simulated,
            "the closed loop: it did not run": result.closed_loop_steps == 0,
            "sensor and motor drivers: inputs came over the wire, and nothing was driven": True,
            "neighbour links: the host relayed the messages": self.modules > 1,
            f"the time of a step on {_named(sorted(untimed))}: not measured": untimed,
            "real time: the loop was not paced to the period": not (self.pace and self.pace.steps),
        }
        return [gap for gap, applies in gaps.items() if applies]


def _named(modules: Sequence[int]) -> str:
    return f"module{'s' * (len(modules) > 1)} {', '.join(map(str, modules))}"
