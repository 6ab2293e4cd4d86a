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
from ...firmware.hardware.robot_file import RobotLike, load_robot
from ...firmware.hardware.usb_ports import BAUD
from ...firmware.image import Image
from ..link.identity import wrong_controller, wrong_image, wrong_module
from ..link.open_port import is_served_here
from ..link.session import ForeignProtocol, Session, connect
from .assignment import Images, Slot, assign_boards
from .checks import check_closed_loop, check_vectors, time_without_a_task
from .lockstep import Lockstep
from .result import HilResult
from .timing import DeviceTime, Pace, Timing, estimate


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
    if image and robot:
        raise InputError("a robot file says what the boards hold, so give no image")
    robot = None if robot is None else load_robot(robot)
    wired = robot.modules if robot else ()
    evaluator = evaluator_of(controller, overrides) if controller.experiment or overrides else None
    modules = evaluator.robot.modules if evaluator else max(len(ports), len(wired), 1)
    slots = assign_boards(ports, emulate, robot, modules)
    pace = Pace(controller.period, max_missed) if realtime or max_missed is not None else None

    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="evoflash-")))
        images = Images(controller, image, wired, folder, {"optimize": optimize, "compiler": compiler})
        addresses = []
        for slot, named in [(slot, images.named(slot)) for slot in slots]:
            emulated = stack.enter_context(emulate_image(named)) if slot.board and named else None
            addresses.append(emulated.port if emulated else str(slot.port))
        session = stack.enter_context(connect(addresses, baud, disposable=all(slot.board for slot in slots)))
        run = _Run(controller, evaluator, modules, slots, session, images, soak, pace, bridged, progress)
        result = run.validate()

    if result.first_mismatch and result.recording.trace:
        result.trace = str(result.recording.trace.save(traces))
    return result


@dataclass
class _Run:
    controller: Controller
    evaluator: Evaluator | None
    modules: int
    slots: list[Slot]
    session: Session
    images: Images
    soak: int
    pace: Pace | None
    bridged: bool
    progress: Progress

    def validate(self) -> HilResult:
        result = HilResult(
            controller_hash=self.controller.hash,
            modules=self.modules,
            board_modules=[slot.module for slot in self.slots],
            emulated_modules=[slot.module for slot in self.slots if slot.board],
            simulated_modules=self.modules - len(self.slots),
            emulated=any(slot.board for slot in self.slots),
        )
        try:
            result.boards = self.session.identify(try_other_bauds=True)
            fault = wrong_controller(self.controller, result.boards, result.board_modules)
        except ForeignProtocol as error:
            fault = str(error)
        result.note("identity", fault, "protocol, controller hash, channel counts and period")
        if not fault:
            self._check_steps(result, self._check_images(result))
        result.links = [link.traffic for link in self.session.links]
        result.retries = sum(traffic.retries for traffic in result.links)
        result.not_covered = self._not_covered(result)
        result.conclude()
        return result

    def _check_images(self, result: HilResult) -> list[Image | None]:
        """Each board's image, where it is the right one."""
        held, faults = [], []
        for slot, found in zip(self.slots, result.boards, strict=True):
            named = self.images.named(slot)
            expected = named or self.images.guess(found)
            who = f"module {slot.module} on {found.port}"
            swapped = wrong_module(found.port, found.module, slot.module)
            faults.append(swapped or wrong_image(who, found, expected, is_guess=named is None))
            held.append(None if faults[-1] else expected)
        result.note("image", next(filter(None, faults), None), "board, module id, build hash and flash CRC")
        return held

    def _check_steps(self, result: HilResult, held: list[Image | None]) -> None:
        """Steps are compared even on a wrong image, to show where it goes wrong."""
        try:
            lockstep = self._compare(result, self.pace)
        except DeviceError as error:
            if all(held):
                raise
            # Report the wrong image, since it may have caused the crash or hang that killed the link.
            result.note("closed loop" if result.has("vectors") else "vectors", f"then {error}", "")
            return
        if not lockstep.mismatches:
            self._check_timing(result, lockstep, held)
        elif all(held):
            self._rule_out_the_line(result)

    def _compare(self, result: HilResult, pace: Pace | None) -> Lockstep:
        assigned = [slot.module for slot in self.slots]
        timed = [slot.module for slot in self.slots if not self._why_not_hardware(slot)]
        lockstep = Lockstep(self.controller, self.session, assigned, self.modules, timed, pace, self.progress)
        check_vectors(result, lockstep, self.controller, self.soak)
        if not lockstep.mismatches:
            if self.evaluator:
                check_closed_loop(result, lockstep, self.controller, self.evaluator)
            else:
                time_without_a_task(result, lockstep, self.controller)
        result.steps, result.mismatches = lockstep.steps, lockstep.mismatches
        result.first_mismatch = lockstep.first_mismatch
        result.recording.trace = lockstep.failing_trace or result.recording.trace
        return lockstep

    def _rule_out_the_line(self, result: HilResult) -> None:
        """Compares once more if the line damages frames, since one in 65,536 of those has a sound CRC."""
        assert result.first_mismatch is not None
        link = self.session.links[result.board_modules.index(result.first_mismatch.module)]
        if link.traffic.damaged_frames and not self._compare(HilResult(), None).mismatches:
            raise DeviceError(
                f"link fault on {link.port}: the line damages frames, and a mismatch did not come again, so "
                f"one may have slipped past its CRC; check the cable. It was: {result.first_mismatch}"
            )

    def _check_timing(self, result: HilResult, lockstep: Lockstep, held: list[Image | None]) -> None:
        result.timing = timing = Timing(self.controller.period_us, link=lockstep.link_times.spread())
        result.recording.times["link"] = lockstep.link_times
        for slot, image, times in zip(self.slots, held, lockstep.device_times, strict=True):
            if (reason := self._why_not_hardware(slot)) or not times.worst:
                reason = reason or "its clock stood still"
                timing.devices.append(estimate(self.controller, slot.module, reason, image, times))
                continue
            timing.devices.append(DeviceTime(slot.module, times.spread()))
            result.recording.times[f"module {slot.module}"] = times
            result.worst_step_us = max(result.worst_step_us or 0, times.worst)
        faults = [fault for device in timing.devices if (fault := device.too_slow_for(timing.period_us))]
        if self.pace:
            timing.paced_steps, timing.missed_deadlines = self.pace.steps, self.pace.missed
            if (allowed := self.pace.max_missed) is not None and self.pace.missed > allowed:
                faults.append(f"{self.pace.missed:,} deadlines were missed, and {allowed:,} are allowed")
        if faults or all(device.worst_us for device in timing.devices):
            result.note("timing", "; ".join(faults), f"every step fits the period of {timing.period_us:,} us")
        else:
            result.skip("timing", "not measured on every board")

    def _why_not_hardware(self, slot: Slot) -> str | None:
        if slot.port is None:
            return "emulated"
        return "it may be emulated" if is_served_here(slot.port) and not self.bridged else None

    def _not_covered(self, result: HilResult) -> list[str]:
        local = [slot.module for slot in self.slots if slot.port and self._why_not_hardware(slot)]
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
