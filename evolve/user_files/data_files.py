"""The files that a task reads, such as a model or a table of measurements, and their digests."""

import hashlib
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from traceback import walk_stack
from typing import Any

from ...common.jit.fingerprint import LIBRARY_FOLDERS

_NOT_DATA = (*LIBRARY_FOLDERS, "/dev/", "/proc/", "/sys/", "/etc/", "/usr/share/")
_EVOFLASH = str(Path(__file__).parents[1])
_listeners: list[tuple[set[Path], set[Path]]] = []  # the files read, and those written


@contextmanager
def noting_reads(files: set[Path]) -> Iterator[None]:
    """Adds the files that Python code reads within the block, but for code and what libraries read for themselves."""
    _listen()
    read, written = set[Path](), set[Path]()
    _listeners.append((read, written))
    try:
        yield
    finally:
        _listeners.pop()
        files.update(filter(Path.is_file, read - written))


@cache
def _listen() -> None:
    sys.addaudithook(_on_event)


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open" and _listeners and not isinstance(arguments[0], int):
        file = Path(os.path.abspath(os.fsdecode(arguments[0])))  # noqa: PTH100 (links stay as the task names them)
        if (
            file.suffix.lower() not in (".py", ".pyc")
            and not str(file).startswith(_NOT_DATA)
            and _is_for_the_task()
        ):
            _listeners[-1][bool(arguments[2] & (os.O_WRONLY | os.O_RDWR))].add(file)


def _is_for_the_task() -> bool:
    """Whether the user's code asked, and not a library that is being imported, or Numba for its cache."""
    for frame, _ in walk_stack(sys._getframe(2)):
        file, module = frame.f_code.co_filename, frame.f_globals.get("__name__", "")
        if file.startswith(("<frozen importlib", _EVOFLASH)) or module.startswith(
            ("numba.", "matplotlib.font")
        ):
            return False
        if not file.startswith(("<", *LIBRARY_FOLDERS)):
            return True
    return False


def digests_of(files: Iterable[Path], folder: Path) -> dict[str, str]:
    """By their paths from `folder`. A file that is missing has none."""
    digests = {}
    for file in files:
        with suppress(OSError), file.open("rb") as stream:
            name = Path(os.path.relpath(file, folder)).as_posix()
            digests[name] = hashlib.file_digest(stream, "sha256").hexdigest()
    return digests


def changed_file(old: Mapping[str, str], new: Mapping[str, str]) -> str | None:
    """The first that is changed, gone or new. One may have moved, if it keeps its file name and its content."""
    moved_from, moved_to = (
        {(Path(name).name, own[name]) for name in own.keys() - other}
        for own, other in ((old, new), (new, old))
    )
    for name in [*old, *new]:
        digest = old.get(name) or new[name]
        if old.get(name) != new.get(name) and (Path(name).name, digest) not in moved_from & moved_to:
            return name
    return None
