"""Every command as a Python function. Bad input raises `InputError`; a board or tool, `DeviceError`."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .cli.drawing import draw as draw
    from .cli.pipeline import RunResult as RunResult
    from .cli.pipeline import run as run
    from .cli.report import ReportResult as ReportResult
    from .cli.report import report as report
    from .cli.validation import hil_with_reports as hil_with_reports
    from .codegen.export import export as export
    from .errors import DeviceError as DeviceError
    from .errors import EvoflashError as EvoflashError
    from .errors import InputError as InputError
    from .evolve.check import CheckResult as CheckResult
    from .evolve.check import check as check
    from .evolve.circuit.controller import Controller as Controller
    from .evolve.inspection import Inspection as Inspection
    from .evolve.inspection import inspect as inspect
    from .evolve.replay import replay as replay
    from .evolve.robustness import Robustness as Robustness
    from .evolve.robustness import robustness as robustness
    from .evolve.run import EvolveResult as EvolveResult
    from .evolve.run import evolve as evolve
    from .evolve.scoring import Evaluation as Evaluation
    from .evolve.scoring import evaluate as evaluate
    from .evolve.signal_use import Usage as Usage
    from .evolve.signal_use import usage as usage
    from .evolve.starter import init as init
    from .evolve.study.runner import StudyResult as StudyResult
    from .evolve.study.runner import study as study
    from .firmware.build import build as build
    from .firmware.build import build_robot as build_robot
    from .firmware.emulate import emulate as emulate
    from .firmware.image import Image as Image
    from .firmware.programs import Inventory as Inventory
    from .firmware.programs import boards as boards
    from .hil.flash import FlashError as FlashError
    from .hil.flash import FlashResult as FlashResult
    from .hil.flash import flash as flash
    from .hil.harness import HilResult as HilResult
    from .hil.harness import hil as hil
    from .hil.monitor import MonitorResult as MonitorResult
    from .hil.monitor import monitor as monitor
else:
    # A name is imported when it is first used, so that a script loads only what it needs.
    _NAMES_IN = {
        ".cli.drawing": ["draw"],
        ".cli.pipeline": ["RunResult", "run"],
        ".cli.report": ["ReportResult", "report"],
        ".cli.validation": ["hil_with_reports"],
        ".codegen.export": ["export"],
        ".errors": ["DeviceError", "EvoflashError", "InputError"],
        ".evolve.check": ["CheckResult", "check"],
        ".evolve.circuit.controller": ["Controller"],
        ".evolve.inspection": ["Inspection", "inspect"],
        ".evolve.replay": ["replay"],
        ".evolve.robustness": ["Robustness", "robustness"],
        ".evolve.run": ["EvolveResult", "evolve"],
        ".evolve.scoring": ["Evaluation", "evaluate"],
        ".evolve.signal_use": ["Usage", "usage"],
        ".evolve.starter": ["init"],
        ".evolve.study.runner": ["StudyResult", "study"],
        ".firmware.build": ["build", "build_robot"],
        ".firmware.emulate": ["emulate"],
        ".firmware.image": ["Image"],
        ".firmware.programs": ["Inventory", "boards"],
        ".hil.flash": ["FlashError", "FlashResult", "flash"],
        ".hil.harness": ["HilResult", "hil"],
        ".hil.monitor": ["MonitorResult", "monitor"],
    }
    _HOMES = {name: module for module, names in _NAMES_IN.items() for name in names}
    __all__ = sorted(_HOMES)

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_HOMES[name], __package__), name)

    def __dir__():
        return __all__
