"""Writes files that cannot carry a stamp, such as images, and lists their digests in a record beside them."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from .errors import InputError
from .files import parse_versioned, read_text, write_atomically
from .leftovers import Leftover, contents_of
from .stamp import check_replaceable

RECORD_VERSION = 1


class _Record(NamedTuple):
    digests: list[str]
    controller: str  # its hash; empty while files are being replaced, and in a record of 0.2.0 or earlier


def write_outputs(files: Mapping[Path, bytes], record: Path, controller_hash: str) -> None:
    """Replaces only what `record` shows to be an unchanged earlier output."""
    new = sorted(_digest(content) for content in files.values())
    old = _read(record).digests
    for file in files:
        check_replaceable(file, lambda content: _digest(content) in old + new)
    # Both lists stand in the record meanwhile, so that an interrupted build can be run again.
    _write(record, old + new, "")
    for file, content in files.items():
        write_atomically(file, content)
    _write(record, new, controller_hash)


def record_outputs(files: Iterable[Path], record: Path, controller_hash: str) -> None:
    """Adds files that have just been written in another way."""
    digests = {*_read(record).digests, *map(_digest, contents_of(files).values())}
    _write(record, sorted(digests), controller_hash)


def outputs_among(files: Iterable[Path], record: Path) -> list[Leftover]:
    """Those that exist, and whether each is still as it was written."""
    written = _read(record).digests
    return [Leftover(file, _digest(content) in written) for file, content in contents_of(files).items()]


def leftover_outputs(files: Iterable[Path], record: Path, current_hash: str) -> list[Leftover]:
    """The files and their record, unless that names the current controller. An edited file keeps its record."""
    digests, controller = _read(record)
    if not digests or controller == current_hash:
        return []
    found = outputs_among(files, record)
    return [*found, Leftover(record, True)] if all(each.is_ours for each in found) else found


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _read(record: Path) -> _Record:
    try:
        if not record.exists():
            return _Record([], "")
    except OSError as error:
        raise InputError(f"cannot read {record}: {error.strerror}") from error
    document = parse_versioned(read_text(record), record, "build", RECORD_VERSION)
    digests = document.get("sha256")
    return _Record(digests if isinstance(digests, list) else [], document.get("controller", ""))


def _write(record: Path, digests: list[str], controller_hash: str) -> None:
    document = {"format": "evoflash-build", "version": RECORD_VERSION, "controller": controller_hash}
    write_atomically(record, json.dumps(document | {"sha256": digests}, indent=1) + "\n")
