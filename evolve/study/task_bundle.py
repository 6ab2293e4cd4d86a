"""A task's own files, packed so that a worker needs no shared file system."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ...common.errors import InputError
from ..experiment.experiment import FILE_KEYS, Experiment
from ..experiment.user_classes import script_of
from ..robot.external import ExternalTask
from ..user_files.data_files import digests_of
from ..user_files.modules import imported_files
from ..user_files.source_code import bare_source

MAX_BYTES = 64 * 2**20


@dataclass(frozen=True)
class TaskBundle:
    files: dict[str, bytes] = field(default_factory=dict, repr=False)  # by their paths from a common root
    home: str = "."  # the study's folder, from that root
    digest: str = ""
    bare_digest: str = ""  # blind to comments and docstrings

    @contextmanager
    def unpacked(self, scratch: str | None = None) -> Iterator[Path]:
        """Gives the study's folder, made within `scratch`."""
        with TemporaryDirectory(prefix="evoflash-", dir=scratch) as temporary:
            root = Path(temporary).resolve()
            (root / self.home).mkdir(parents=True, exist_ok=True)
            for name, content in self.files.items():
                (root / name).parent.mkdir(parents=True, exist_ok=True)
                (root / name).write_bytes(content)
            yield root / self.home


def portable(values: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Dotted keys, with the experiment's absolute paths made relative to the study."""
    return values | {
        key: Path(os.path.relpath(path, folder)).as_posix()
        for key in ("task.file" if values.get("task.name") == "mujoco" else "task.name", *FILE_KEYS)
        if isinstance(path := values.get(key), str) and Path(path).is_absolute()
    }


def sources(experiment: Experiment, folder: Path) -> Iterator[str]:
    """The files that an experiment names."""
    scenario = experiment.scenario
    for name in (scenario.task_name, experiment.family_name, experiment.algorithm_name):
        if script := script_of(name, folder):
            yield str(script)
    if isinstance(scenario.task, ExternalTask):
        yield from map(str, scenario.task.files())
    if experiment.start:
        yield experiment.start.name


def pack(
    named: Sequence[str], patterns: Sequence[str], folder: Path, read: Iterable[Path] = ()
) -> TaskBundle:
    """Takes the named files, what they import from beside them, the files that match a pattern, and those `read`."""
    paths = {_normal(folder / name) for name in named if (folder / name).is_file()}
    for script in [path for path in paths if path.suffix.lower() == ".py"]:
        for root in {script.parent, folder}:
            paths.update(map(_normal, imported_files(script, root).values()))
    for pattern in patterns:
        paths |= _matching(pattern, folder)
    # A data file that is too large to travel is still read from where it lies.
    too_large = sum(path.stat().st_size for path in paths.union(read)) > MAX_BYTES
    left_behind = digests_of(sorted(set(read) - paths), folder) if too_large else {}
    paths.update([] if too_large else read)
    if not paths:
        return TaskBundle()
    if sum(path.stat().st_size for path in paths) > MAX_BYTES:
        raise InputError(f"the task's files are larger than the limit of {MAX_BYTES // 2**20} MiB")
    root = Path(os.path.commonpath([folder, *paths]))
    files = {path.relative_to(root).as_posix(): path.read_bytes() for path in sorted(paths)}
    bare = {name: _bare(name, content) for name, content in files.items()}
    extra = {name: digest.encode() for name, digest in left_behind.items()}
    return TaskBundle(
        files, folder.relative_to(root).as_posix(), _digest(files | extra), _digest(bare | extra)
    )


def _bare(name: str, content: bytes) -> bytes:
    with suppress(SyntaxError):  # a file that is carried along need not be sound
        if name.lower().endswith(".py"):
            return bare_source(content).encode()
    return content


def _digest(files: dict[str, bytes]) -> str:
    listing = [(name, hashlib.sha256(content).hexdigest()) for name, content in files.items()]
    return hashlib.sha256(repr(listing).encode()).hexdigest()


def _matching(pattern: str, folder: Path) -> set[Path]:
    if not pattern.strip("./") or Path(pattern).is_absolute():
        raise InputError(f"files: {pattern!r} must name files from the study's folder")
    try:
        found = {_normal(path) for path in folder.glob(pattern) if path.is_file()}
    except ValueError as error:
        raise InputError(f"files: {error}") from error
    if not found:
        raise InputError(f"files: no file in {folder} matches {pattern!r}")
    return found


def _normal(path: str | Path) -> Path:
    """Links stay unresolved, since the task names a file by its link."""
    return Path(os.path.normpath(path))
