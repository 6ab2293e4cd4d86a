"""Every command as a Python function. Bad input raises `InputError`; a board or tool, `DeviceError`."""

from .cli.drawing import draw
from .cli.pipeline import RunResult, run
from .codegen.export import export
from .errors import DeviceError, EvoflashError, InputError
from .evolve.circuit.controller import Controller
from .evolve.inspection import Inspection, inspect
from .evolve.replay import replay
from .evolve.run import EvolveResult, evolve
from .evolve.scoring import Evaluation, evaluate
from .evolve.starter import init
from .firmware.build import build, build_robot
from .firmware.emulate import emulate
from .firmware.image import Image
from .firmware.programs import Inventory, boards
from .hil.flash import FlashError, FlashResult, flash
from .hil.harness import HilResult, hil
from .hil.monitor import MonitorResult, monitor

__all__ = [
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
    "RunResult",
    "boards",
    "build",
    "build_robot",
    "draw",
    "emulate",
    "evaluate",
    "evolve",
    "export",
    "flash",
    "hil",
    "init",
    "inspect",
    "monitor",
    "replay",
    "run",
]
