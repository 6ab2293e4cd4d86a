"""Loads a flasher from a file in a board's folder, named as `my_flasher.py:Name`."""

import inspect
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import module_from_spec
from pathlib import Path

from ...common.errors import EvoflashError, InputError
from ...common.files import MAX_SOURCE_BYTES, read_text, suggest
from .base import Flasher


def load_flasher(name: str, folder: Path) -> type[Flasher]:
    """Runs the file afresh, so that an edit always takes effect."""
    file, _, class_name = name.rpartition(":") if ".py:" in name else (name, "", "")
    path = folder / file
    source = read_text(path, MAX_SOURCE_BYTES)
    loader = SourceFileLoader(f"evoflash_flasher_{path.stem}", str(path))
    module = module_from_spec(ModuleSpec(loader.name, loader))
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # where pydantic and dataclasses look up its annotations
    with blaming_the_flasher(name, folder, InputError):
        exec(compile(source, str(path), "exec", dont_inherit=True), vars(module))
        flashers = {
            key: value
            for key, value in vars(module).items()
            if isinstance(value, type) and Flasher in value.__mro__[1:]
        }
        if not flashers:
            raise InputError(f"{path} defines no subclass of evoflash.flasher.Flasher")
        if class_name not in flashers:
            raise InputError(f"flashing.tools must read {file}:CLASS; {suggest(class_name, flashers)}")
        _check(flashers[class_name], f"{path}: {class_name}")
    return flashers[class_name]


def _check(flasher: type[Flasher], who: str) -> None:
    """Finds mistakes now that would otherwise show only after the build, with the boards disarmed."""
    if flasher.write is Flasher.write:
        raise InputError(f"{who} has no method write(self, image)")
    try:
        inspect.signature(flasher.write).bind("self", "image")
    except TypeError as error:
        raise InputError(f"{who}.write must take (self, image)") from error
    for key, field in Flasher.model_fields.items():
        if repr(flasher.model_fields[key]) != repr(field):
            raise InputError(f"{who} declares {key}, which evoflash fills in; choose another name")
    flasher.model_rebuild()
    flasher.is_installed()


@contextmanager
def blaming_the_flasher(name: str, folder: Path, kind: type[EvoflashError]) -> Iterator[None]:
    """Turns an exception in a flasher into an error of `kind`, with its last line in the board's folder."""
    try:
        with redirect_stdout(sys.stderr):  # standard output is for results
            yield
    except EvoflashError:
        raise
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if Path(frame.filename).is_relative_to(folder)]
        where = f" at {own[-1].filename}, line {own[-1].lineno}" if own else ""
        cause = " ".join(str(error).split())
        raise kind(f"the flasher {name} raised {type(error).__name__}{where}: {cause:.300}") from error
