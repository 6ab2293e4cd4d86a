"""Every command as a Python function. Bad input raises `InputError`; a board or tool, `DeviceError`."""

from .cli.drawing import draw
from .cli.pipeline import RunResult, run
from .cli.report import ReportResult, report
from .cli.validation import hil_with_reports
from .codegen.export import export
from .errors import DeviceError, EvoflashError, InputError
from .evolve.check import CheckResult, check
from .evolve.circuit.controller import Controller
from .evolve.inspection import Inspection, inspect
from .evolve.replay import replay
from .evolve.robustness import Robustness, robustness
from .evolve.run import EvolveResult, evolve
from .evolve.scoring import Evaluation, evaluate
from .evolve.signal_use import Usage, usage
from .evolve.starter import init
from .evolve.study.runner import StudyResult, study
from .firmware.build import build, build_robot
from .firmware.emulate import emulate
from .firmware.image import Image
from .firmware.programs import Inventory, boards
from .hil.flash import FlashError, FlashResult, flash
from .hil.harness import HilResult, hil
from .hil.monitor import MonitorResult, monitor

__all__ = [
    "CheckResult",
    "Controller",
    "DeviceError",
    "Evaluation",
    "EvoflashError",
    "EvolveResult",
    "FlashError",
    "FlashResult",
    "HilResult",
    "Image",
    "InputError",
    "Inspection",
    "Inventory",
    "MonitorResult",
    "ReportResult",
    "Robustness",
    "RunResult",
    "StudyResult",
    "Usage",
    "boards",
    "build",
    "build_robot",
    "check",
    "draw",
    "emulate",
    "evaluate",
    "evolve",
    "export",
    "flash",
    "hil",
    "hil_with_reports",
    "init",
    "inspect",
    "monitor",
    "replay",
    "report",
    "robustness",
    "run",
    "study",
    "usage",
]
