"""Reading users' files with clear errors, and writing so that a crash leaves the old file or the new."""

import atexit
import difflib
import json
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

import platformdirs

from .errors import InputError

PathLike = str | os.PathLike[str]
MAX_FILE_BYTES = 256 * 2**20
MAX_SOURCE_BYTES = 4 * 2**20  # TOML and Python files, which are slow to parse


def read_text(path: PathLike, most: int = MAX_FILE_BYTES) -> str:
    with opened_text(path, most) as stream:
        return stream.read()


@contextmanager
def explaining(failure: str) -> Iterator[None]:
    """Turns an error of the file system into an `InputError` that starts with `failure`."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{failure}: {error.strerror}") from error


@contextmanager
def opened_text(path: PathLike, most: int = MAX_FILE_BYTES, errors: str = "strict") -> Iterator[TextIO]:
    file = Path(path)
    with explaining(f"cannot read {file}"):
        if file.stat().st_size > most:
            raise InputError(f"{file} is larger than the limit of {most // 2**20} MiB")
        try:
            with file.open(encoding="utf-8-sig", errors=errors) as stream:
                yield stream
        except UnicodeDecodeError as error:
            raise InputError(f"{file} is not UTF-8 text; save it as UTF-8") from error


def refuse_a_link(file: Path) -> None:
    if file.is_symlink():
        raise InputError(f"{file} exists as a symbolic link. Move it away, or write where it points")


def write_atomically(path: PathLike, content: str | bytes) -> None:
    file = Path(path)
    draft = file.with_name(f".{file.name}.{secrets.token_hex(4)}.tmp")
    refuse_a_link(file)
    with explaining(f"cannot write {file}"):
        file.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("xb") as stream:
                stream.write(content.encode() if isinstance(content, str) else content)
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(file)
        finally:
            draft.unlink(missing_ok=True)


def parse_versioned(text: str, source: PathLike, kind: str, version: int) -> dict[str, Any]:
    """The fields of one of evoflash's own JSON documents, of this `version` or an earlier one."""
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source} is cut short or is not JSON: {error}") from error
    if not isinstance(document, dict) or document.pop("format", None) != f"evoflash-{kind}":
        raise InputError(f"{source} is not an evoflash {kind} file")
    found = document.pop("version", None)
    if type(found) is int and found > version:
        raise InputError(
            f"{source} was written by a newer evoflash (format version {found}; this one reads {version}). "
            "Upgrade evoflash"
        )
    if type(found) is not int or found < 1:
        raise InputError(f"{source} has the unknown format version {found!r}")
    return document


def cache_folder(purpose: str) -> Path:
    """A writable folder where compiled code is kept between runs. Deleting it costs only time."""
    folder = Path(os.environ.get("EVOFLASH_CACHE") or platformdirs.user_cache_dir("evoflash")) / purpose
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder, buffering=0) as probe:
            probe.write(b"0")  # write a byte, since a full disk still makes empty files
    except OSError:
        # Fall back to a random name: code runs from this folder, and another user could prepare a known one.
        root = os.environ["EVOFLASH_CACHE"] = tempfile.mkdtemp(prefix="evoflash-cache-")  # children share it
        atexit.register(shutil.rmtree, root, ignore_errors=True)
        folder = Path(root) / purpose
        folder.mkdir()
    return folder.absolute()


def spreadsheet_text(name: str) -> str:
    """Quotes a cell that starts like a formula, since a spreadsheet would run it."""
    return f"'{name}" if name[0] in "=+-@\t\r" else name


def suggest(word: str, choices: Iterable[str]) -> str:
    """The tail of a message about an unknown word: the nearest choice, or all of them."""
    known = list(choices)
    nearest = difflib.get_close_matches(word.lower(), known, n=1)
    return f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(known)}"
