"""An evolved controller, and `controller.json`, the plain data that stores it."""

import hashlib
import json
import math
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self, cast

from pydantic import BaseModel, ConfigDict, Field

from ..common.errors import InputError
from ..common.files import PathLike, parse_versioned, read_text, write_atomically
from ..common.schema import Options, validate
from .channels import Channel, Interface
from .circuit import Circuit
from .operations import Lookup, StoredOperation
from .proof import prove

FORMAT_VERSION = 2  # adds `task_files` and `notes`; a controller with neither is still written as version 1
LEAST_PERIOD = 1e-6  # seconds, on a device
MAX_PERIOD = 3600  # seconds; in microseconds it still fits 32 bits
_FLAT_LIST = re.compile(r"\[\n[^\[\]{}\"]*\]")


class TaskFiles(NamedTuple):
    """The model and the data files that the controller was evolved on."""

    folder: Path  # in a file, counted from that file's folder
    digests: dict[str, str]  # SHA-256, by the paths from `folder`


class _StoredFiles(Options):
    folder: str
    digests: dict[str, str] = Field(min_length=1)


class _Document(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=True)

    hash: str
    fitness: float | None
    period: float = Field(gt=0)
    experiment: dict[str, Any]
    inputs: tuple[Channel, ...]
    outputs: tuple[Channel, ...]
    circuit: tuple[StoredOperation, ...]
    genome: Any
    task_files: _StoredFiles | None = None
    notes: dict[str, str] = Field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Controller:
    """A circuit that is proven not to overflow, with its period in seconds and where it came from."""

    circuit: Circuit
    period: float
    fitness: float | None = None
    experiment: dict[str, Any] = field(default_factory=dict)
    genome: Any = None
    task_folder: Path | None = None  # never stored: only the process that evolved it may run its task's file
    task_files: TaskFiles | None = None
    found_in: Path | None = None  # the folder of the file that it was loaded from
    notes: Mapping[str, str] = frozendict()  # by channel name: the joints or sensors that it stands for

    def __post_init__(self) -> None:
        try:
            self.interface.check()
        except ValueError as error:
            raise InputError(str(error)) from error
        prove(self.circuit)
        if self.circuit.population != 1:
            raise InputError("a controller's circuit must hold one individual")
        if any(isinstance(operation, Lookup) for operation in self.circuit.operations):
            raise InputError("a controller's circuit cannot hold a lookup: store it as it was before folding")
        if not 0 < self.period <= MAX_PERIOD:
            raise InputError(
                f"the period must be above 0 and at most {MAX_PERIOD} seconds, not {self.period}"
            )

    @property
    def interface(self) -> Interface:
        return self.circuit.interface

    @property
    def period_us(self) -> int:
        if self.period < LEAST_PERIOD:
            raise InputError(
                f"the period is {self.period:g} s, but exported code and boards count whole microseconds"
            )
        return round(self.period * 1e6)

    @cached_property
    def hash(self) -> str:
        """SHA-256, in hex, of all that decides the behaviour: channels, period and circuit."""
        behaviour = self._document("").model_dump(
            mode="json", include={"period", "inputs", "outputs", "circuit"}
        )
        return hashlib.sha256(json.dumps(behaviour, sort_keys=True).encode()).hexdigest()

    def save(self, path: PathLike) -> None:
        write_atomically(path, self.to_json(path))

    def to_json(self, path: PathLike) -> str:
        """The text of a file at `path`, from where it names its task's files."""
        fields = self._document(self.hash).model_dump(mode="json", exclude={"task_files", "notes"})
        if self.notes:
            fields["notes"] = dict(self.notes)
        if self.task_files:
            folder, digests = self.task_files
            with suppress(ValueError):  # on another drive
                folder = (
                    Path(os.path.relpath(folder, Path(path).parent.resolve()))
                    if folder.is_absolute()
                    else folder
                )
            fields["task_files"] = {"folder": folder.as_posix(), "digests": digests}
        version = FORMAT_VERSION if self.task_files or self.notes else 1
        text = json.dumps({"format": "evoflash-controller", "version": version, **fields}, indent=1)
        return _FLAT_LIST.sub(lambda row: "".join(row[0].split()), text) + "\n"

    @classmethod
    def load(cls, path: PathLike) -> Self:
        if Path(path).match("checkpoint*.npz"):
            raise InputError(
                f"{path} is a checkpoint, which only resumes its run; "
                "the run's controller is controller.json beside it, or best-so-far.json until it ends"
            )
        fields = parse_versioned(read_text(path), path, "controller", FORMAT_VERSION)
        try:
            stored = validate(_Document, fields)
            circuit = Circuit(Interface(stored.inputs, stored.outputs), stored.circuit)
            home, kept = Path(path).resolve().parent, stored.task_files
            files = TaskFiles(Path(os.path.normpath(home / kept.folder)), kept.digests) if kept else None
            fields = {name: getattr(stored, name) for name in ("period", "fitness", "experiment", "genome")}
            controller = cls(circuit, **fields, task_files=files, found_in=home, notes=stored.notes)
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
        if controller.hash != stored.hash:
            raise InputError(f"{path} was changed or damaged: its circuit and channels do not match its hash")
        return controller

    def _document(self, digest: str) -> _Document:
        return _Document.model_construct(
            hash=digest,
            fitness=self.fitness if self.fitness is None or math.isfinite(self.fitness) else None,
            period=float(self.period),
            experiment=self.experiment,
            inputs=self.interface.inputs,
            outputs=self.interface.outputs,
            circuit=cast(tuple[StoredOperation, ...], self.circuit.operations),
            genome=self.genome,
        )


ControllerLike = Controller | PathLike


def as_controller(controller: ControllerLike) -> Controller:
    return controller if isinstance(controller, Controller) else Controller.load(controller)
