"""Writes files that cannot carry a stamp, such as images, and lists their digests in a record beside them."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from pathlib import Path

from ..codegen.stamp import check_replaceable
from ..errors import InputError
from ..files import parse_versioned, read_text, write_atomically

RECORD_VERSION = 1


def write_outputs(files: Mapping[Path, bytes], record: Path) -> None:
    """Replaces only what `record` shows to be an unchanged earlier output."""
    new = sorted(_digest(content) for content in files.values())
    old = _recorded(record)
    for file in files:
        check_replaceable(file, lambda content: _digest(content) in old + new)
    # Both lists stand in the record meanwhile, so that an interrupted build can be run again.
    _record(record, old + new)
    for file, content in files.items():
        write_atomically(file, content)
    _record(record, new)


def remove_unchanged(files: Iterable[Path], record: Path) -> None:
    """Deletes those that are still as they were written."""
    written = _recorded(record)
    for file in files:
        if file.is_file() and _digest(file.read_bytes()) in written:
            file.unlink()


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _recorded(record: Path) -> list[str]:
    try:
        if not record.exists():
            return []
    except OSError as error:
        raise InputError(f"cannot read {record}: {error.strerror}") from error
    digests = parse_versioned(read_text(record), record, "build", RECORD_VERSION).get("sha256")
    return digests if isinstance(digests, list) else []


def _record(record: Path, digests: list[str]) -> None:
    document = {"format": "evoflash-build", "version": RECORD_VERSION, "sha256": digests}
    write_atomically(record, json.dumps(document, indent=1) + "\n")
