"""Writes a build's files, replacing only those that an earlier build left unchanged."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from pathlib import Path

from ..errors import InputError
from ..files import parse_versioned, read_text, write_atomically

RECORD_VERSION = 1


def write_outputs(files: Mapping[Path, bytes], record: Path) -> None:
    """`record` lists the digests of what was written."""
    new = sorted(_digest(content) for content in files.values())
    try:
        old = _recorded(record)
        for file in files:
            if file.exists() and _digest(file.read_bytes()) not in old + new:
                raise InputError(
                    f"{file} was not written by evoflash, or was changed since. "
                    "Move it away, or choose another folder"
                )
    except OSError as error:
        raise InputError(f"cannot read {error.filename}: {error.strerror}") from error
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
    if not record.exists():
        return []
    digests = parse_versioned(read_text(record), record, "build", RECORD_VERSION).get("sha256")
    return digests if isinstance(digests, list) else []


def _record(record: Path, digests: list[str]) -> None:
    document = {"format": "evoflash-build", "version": RECORD_VERSION, "sha256": digests}
    write_atomically(record, json.dumps(document, indent=1) + "\n")
