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
from .firmware.image import Image
from .firmware.emulate import emulate
from .hil.harness import HilResult, hil

__all__ = [
    "Controller",
    "DeviceError",
    "Evaluation",
    "EvoflashError",
    "EvolveResult",
    "HilResult",
    "Image",
    "InputError",
    "Inspection",
    "RunResult",
    "build",
    "build_robot",
    "draw",
    "emulate",
    "evaluate",
    "evolve",
    "export",
    "hil",
    "init",
    "inspect",
    "replay",
    "run",
]
