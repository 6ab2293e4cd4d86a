"""Every command as a Python function. Bad input raises `InputError`; a board or tool, `DeviceError`."""

# Lazy, so that a script loads only what it uses.
lazy from .circuit.controller import Controller as Controller
lazy from .circuit.inspection import Inspection as Inspection, inspect as inspect
lazy from .codegen.export import export as export
lazy from .common.errors import (
    DeviceError as DeviceError,
    EvoflashError as EvoflashError,
    InputError as InputError,
)
lazy from .evolve.analysis.body import BodySummary as BodySummary, body as body
lazy from .evolve.analysis.check import CheckResult as CheckResult, check as check
lazy from .evolve.analysis.evaluate import Evaluation as Evaluation, evaluate as evaluate
lazy from .evolve.analysis.range_usage import Usage as Usage, usage as usage
lazy from .evolve.analysis.replay import replay as replay
lazy from .evolve.analysis.robustness import Robustness as Robustness, robustness as robustness
lazy from .evolve.experiment.starter import init as init
lazy from .evolve.run.resumable import EvolveResult as EvolveResult, evolve as evolve
lazy from .evolve.study.runner import StudyResult as StudyResult, study as study
lazy from .firmware.build import build as build, build_robot as build_robot
lazy from .firmware.emulate import emulate as emulate
lazy from .firmware.image import Image as Image
lazy from .firmware.inventory import Inventory as Inventory, boards as boards
lazy from .hil.flash import FlashError as FlashError, FlashResult as FlashResult, flash as flash
lazy from .hil.monitor import MonitorResult as MonitorResult, monitor as monitor
lazy from .hil.validate.harness import hil as hil
lazy from .hil.validate.result import HilResult as HilResult
lazy from .pipeline import RunResult as RunResult, run as run
lazy from .reports.pictures.run import draw_robot as draw_robot
lazy from .reports.pictures.save import draw as draw
lazy from .reports.results import ReportResult as ReportResult, report as report
lazy from .reports.validation import hil_with_reports as hil_with_reports
