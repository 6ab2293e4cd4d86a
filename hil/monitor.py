"""Watches modules, arms them if asked to, records their telemetry, and disarms them at the end."""

import csv
import struct
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from ..circuit.controller import Controller, ControllerLike, as_controller
from ..common.errors import DeviceError, InputError
from ..common.files import PathLike, spreadsheet_text
from ..common.progress import Progress, silent
from ..firmware import protocol
from ..firmware.flashers.usb_ports import locate, locate_all
from ..firmware.hardware.robot_file import Module, RobotLike, load_robot
from .link.identity import wrong_controller
from .link.link import Link
from .link.session import Boards, Identity, connect

ROUND_SECONDS = 0.05
HEARTBEAT_MS = 600  # room for one repeated request
STATES = ("disarmed", "test", "waiting", "running", "stopped")
STOPS = (
    None,
    "the heartbeat was lost",
    "a link fell silent",
    "a neighbour stopped",
    "a neighbour is the wrong one",
    "a sensor failed",
)
RESETS = ("power-on", "reset pin", "watchdog", "brown-out", "other")


@dataclass
class ModuleStatus:
    """As last heard before the closing disarm."""

    port: str
    state: str = ""
    stop_reason: str | None = None
    reset_cause: str = ""
    steps: int = 0
    overruns: int = 0
    missed_messages: int = 0
    worst_step_us: int = 0
    samples: int = 0
    dropped_samples: int = 0


@dataclass(frozen=True)
class MonitorResult:
    """`failure` says why a robot that the monitor had armed stopped by itself."""

    modules: list[ModuleStatus]
    failure: str | None
    csv: Path | None


def monitor(
    controller: ControllerLike,
    *,
    ports: Sequence[str] = (),
    robot: RobotLike | None = None,
    arm: bool = False,
    seconds: float | None = None,
    csv: PathLike | None = None,
    every: int = 1,
    progress: Progress = silent,
) -> MonitorResult:
    """Runs for `seconds`, or until Ctrl-C. `csv` gets a row for each module at every `every`th tick."""
    controller = as_controller(controller)
    if not 1 <= every <= 0xFFFF:
        raise InputError(f"every is from 1 to 65535, not {every}")
    if seconds is not None and not seconds >= 0:
        raise InputError(f"seconds cannot be {seconds}")
    modules = _modules([ports] if isinstance(ports, str) else ports, robot)
    file = None if csv is None else Path(csv)
    if file and file.exists():
        raise InputError(f"{file} exists; move it away, or choose another name")
    failure = None
    with _connected(modules) as boards, _disarming(boards.links), suppress(KeyboardInterrupt):
        statuses = [ModuleStatus(link.port) for link in boards.links]
        _check_identity(controller, boards)
        with _recording(file, controller) as recorder:
            if arm:
                _clear_stops(boards.links, statuses)
            if recorder:
                _ask(boards.links, protocol.TELEMETRY, struct.pack("<H", every))
            start = time.monotonic()
            if arm:
                _ask(boards.links, protocol.ARM, struct.pack("<H", HEARTBEAT_MS))
            while True:
                replies = _ask(boards.links, protocol.STATUS, b"", recorder.sample_bytes if recorder else 0)
                for module, (status, reply) in enumerate(zip(statuses, replies, strict=True)):
                    _update(status, reply)
                    if recorder:
                        recorder.write(module, boards.links[module], status)
                progress("armed" if arm else "watching", note=_summary(statuses))
                failure = _failure(statuses) if arm else None
                if failure or (seconds is not None and time.monotonic() - start >= seconds):
                    break
                time.sleep(ROUND_SECONDS)
    return MonitorResult(statuses, failure, file)


class _Recorder:
    def __init__(self, stream: TextIO, controller: Controller) -> None:
        channels = (*controller.interface.inputs, *controller.interface.outputs)
        self._sample = struct.Struct(f"{protocol.STATUS_FORMAT}{len(channels)}h")
        self.sample_bytes = self._sample.size
        self._stream, self._rows = stream, csv.writer(stream, lineterminator="\n")
        names = [spreadsheet_text(channel.name) for channel in channels]
        self._rows.writerow(["module", "sample", "state", "steps", "overruns", "missed_messages", *names])

    def write(self, module: int, link: Link, status: ModuleStatus) -> None:
        while link.samples:
            counter, payload = link.samples.popleft()
            if len(payload) == self.sample_bytes:
                state, _, _, steps, overruns, missed, _, *values = self._sample.unpack(payload)
                status.dropped_samples += (counter - status.samples - status.dropped_samples) & 0xFFFF
                number = status.samples + status.dropped_samples
                self._rows.writerow([module, number, STATES[state], steps, overruns, missed, *values])
                status.samples += 1
        self._stream.flush()


@contextmanager
def _recording(file: Path | None, controller: Controller) -> Iterator[_Recorder | None]:
    if file is None:
        yield None
        return
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("x", encoding="utf-8", newline="") as stream:
            yield _Recorder(stream, controller)
    except OSError as error:
        raise InputError(f"cannot write {file}: {error.strerror}") from error


@contextmanager
def _disarming(links: Sequence[Link]) -> Iterator[None]:
    """One dead link must not keep the order from the others."""
    try:
        yield
    finally:
        for link in links:
            with suppress(DeviceError):
                link.send(protocol.DISARM)
        faults = []
        for link in links:
            try:
                link.receive(protocol.STATUS_BYTES)
                link.send(protocol.HELLO, bytes([protocol.VERSION]))  # ends the telemetry
                link.receive(protocol.IDENTITY_BYTES)
            except DeviceError as error:
                faults.append(str(error))
        if faults:
            raise DeviceError(f"could not confirm that every module is disarmed: {'; '.join(faults)}")


@contextmanager
def _connected(modules: list[Module]) -> Iterator[Boards]:
    """One missing port must not leave the other modules driving."""
    with ExitStack() as stack:
        try:
            boards = stack.enter_context(connect([place.port for place in locate_all(modules)], 0))
        except DeviceError:
            for module in modules:
                with suppress(DeviceError, InputError), connect([locate(module).port], 0) as alone:
                    _ask(alone.links, protocol.DISARM, b"")
            raise
        yield boards


def _modules(ports: Sequence[str], robot: RobotLike | None) -> list[Module]:
    if bool(ports) == (robot is not None):
        raise InputError("give either a robot file or the ports of the modules")
    return (
        list(load_robot(robot).modules)
        if robot is not None
        else [Module(board="", port=each) for each in ports]
    )


def _check_identity(controller: Controller, boards: Boards) -> None:
    answers = boards.identify()
    if fault := wrong_controller(controller, answers):
        raise DeviceError(fault)
    for module, found in enumerate(answers):
        if len(answers) > 1 and isinstance(found, Identity) and found.module not in (None, module):
            raise DeviceError(f"{found.port} is module {found.module}, not {module}; are the ports swapped?")


def _clear_stops(links: Sequence[Link], statuses: Sequence[ModuleStatus]) -> None:
    for status, reply in zip(statuses, _ask(links, protocol.DISARM, b""), strict=True):
        _update(status, reply)
        if status.state == "test":
            raise DeviceError(f"the module on {status.port} is in test mode; reset it before arming it")


def _ask(links: Sequence[Link], kind: int, payload: bytes, longest_frame: int = 0) -> list[bytes]:
    for link in links:
        link.send(kind, payload)
    return [link.receive(max(longest_frame, protocol.STATUS_BYTES)) for link in links]


def _update(status: ModuleStatus, reply: bytes) -> None:
    try:
        state, reason, cause, *counts = struct.unpack(protocol.STATUS_FORMAT, reply)
        status.state, status.stop_reason, status.reset_cause = STATES[state], STOPS[reason], RESETS[cause]
    except (struct.error, IndexError) as error:
        raise DeviceError(f"the board on {status.port} sent a status that cannot be read") from error
    status.steps, status.overruns, status.missed_messages, status.worst_step_us = counts


def _summary(statuses: Sequence[ModuleStatus]) -> str:
    return "  ".join(f"{module}: {each.state}, step {each.steps:,}" for module, each in enumerate(statuses))


def _failure(statuses: Sequence[ModuleStatus]) -> str | None:
    halted = [
        f"module {module} {status.state}" + (f": {status.stop_reason}" if status.stop_reason else "")
        for module, status in enumerate(statuses)
        if status.state not in ("waiting", "running")
    ]
    return "; ".join(halted) or None
