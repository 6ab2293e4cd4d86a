"""Watches modules, arms them if asked to, records their telemetry, and disarms them at the end."""

import csv
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TextIO

from ..circuit.controller import Controller, ControllerLike, as_controller
from ..common.errors import DeviceError, InputError
from ..common.files import PathLike, spreadsheet_text
from ..common.progress import Progress, silent
from ..firmware.hardware.module import Module
from ..firmware.hardware.robot_file import RobotLike, load_robot
from ..firmware.hardware.usb_ports import locate, locate_all
from .link.identity import wrong_controller, wrong_module
from .link.session import Session, Status, connect

ROUND_SECONDS = 0.05
HEARTBEAT_MS = 600  # room for one repeated request
COLUMNS = ("module", "sample", "state", "steps", "overruns", "missed_messages")


@dataclass(kw_only=True)
class ModuleStatus(Status):
    """As last heard before the closing disarm."""

    port: str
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
    names = [channel.name for channel in (*controller.interface.inputs, *controller.interface.outputs)]
    failure = None
    with _connected(modules) as session, suppress(KeyboardInterrupt):
        statuses = [ModuleStatus(port=link.port) for link in session.links]
        _check_identity(controller, session)
        with _new_csv(file, names) if file else nullcontext() as recording:
            if arm:
                _clear_stops(session)
            if recording:
                session.start_telemetry(every, len(names))
            start = time.monotonic()
            if arm:
                session.arm(HEARTBEAT_MS)
            while True:
                for module, heard in enumerate(session.status()):
                    statuses[module] = replace(statuses[module], **vars(heard))
                    if recording:
                        _record(recording, session, module, statuses[module])
                progress("armed" if arm else "watching", note=_summary(statuses))
                failure = _failure(statuses) if arm else None
                if failure or (seconds is not None and time.monotonic() - start >= seconds):
                    break
                time.sleep(ROUND_SECONDS)
    return MonitorResult(statuses, failure, file)


def _record(stream: TextIO, session: Session, module: int, status: ModuleStatus) -> None:
    rows = csv.writer(stream, lineterminator="\n")
    for counter, sample, values in session.samples(module):
        status.dropped_samples += (counter - status.samples - status.dropped_samples) & 0xFFFF
        number = status.samples + status.dropped_samples
        counts = sample.steps, sample.overruns, sample.missed_messages
        rows.writerow([module, number, sample.state, *counts, *values])
        status.samples += 1
    stream.flush()


@contextmanager
def _new_csv(file: Path, names: list[str]) -> Iterator[TextIO]:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("x", encoding="utf-8", newline="") as stream:
            csv.writer(stream, lineterminator="\n").writerow([*COLUMNS, *map(spreadsheet_text, names)])
            yield stream
    except OSError as error:
        raise InputError(f"cannot write {file}: {error.strerror}") from error


@contextmanager
def _connected(modules: list[Module]) -> Iterator[Session]:
    """Disarms the modules at the end. If a port is missing, it disarms the others before it gives up."""
    with ExitStack() as stack:
        try:
            session = stack.enter_context(connect([each.port for each in locate_all(modules)]))
        except DeviceError:
            for module in modules:
                with suppress(DeviceError, InputError), connect([locate(module).port]) as alone:
                    alone.disarm()
            raise
        stack.callback(session.release)
        yield session


def _modules(ports: Sequence[str], robot: RobotLike | None) -> list[Module]:
    if bool(ports) == (robot is not None):
        raise InputError("give either a robot file or the ports of the modules")
    if robot is None:
        return [Module(board="", port=port) for port in ports]
    return list(load_robot(robot).modules)


def _check_identity(controller: Controller, session: Session) -> None:
    answers = session.identify()
    if fault := wrong_controller(controller, answers):
        raise DeviceError(fault)
    for module, found in enumerate(answers if len(answers) > 1 else ()):  # a lone board may be any module
        if fault := wrong_module(found.port, found.module, module):
            raise DeviceError(fault)


def _clear_stops(session: Session) -> None:
    for link, status in zip(session.links, session.disarm(), strict=True):
        if status.state == "test":
            raise DeviceError(f"the module on {link.port} is in test mode; reset it before arming it")


def _summary(statuses: Sequence[ModuleStatus]) -> str:
    return "  ".join(f"{module}: {each.state}, step {each.steps:,}" for module, each in enumerate(statuses))


def _failure(statuses: Sequence[ModuleStatus]) -> str | None:
    halted = [
        f"module {module} {status.state}" + (f": {status.stop_reason}" if status.stop_reason else "")
        for module, status in enumerate(statuses)
        if status.state not in ("waiting", "running")
    ]
    return "; ".join(halted) or None
