"""`checkpoint.npz`: a JSON header and plain arrays, from which a run goes on exactly."""

import io
import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError
from ..files import parse_versioned, write_atomically

FORMAT_VERSION = 1


class Checkpoint(NamedTuple):
    experiment: dict[str, Any]
    task_digest: str
    tally: dict[str, Any]
    search: dict[str, Any]

    def save(self, path: Path) -> None:
        arrays: dict[str, Any] = {
            name: value for name, value in self.search.items() if isinstance(value, np.ndarray)
        }
        plain = self._replace(
            search={name: value for name, value in self.search.items() if name not in arrays}
        )
        header = {"format": "evoflash-checkpoint", "version": FORMAT_VERSION, **plain._asdict()}
        content = io.BytesIO()
        np.savez(content, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)
        write_atomically(path, content.getvalue())


@contextmanager
def opened_checkpoint(path: Path) -> Iterator[Checkpoint]:
    """A field that turns out to be missing or misshapen within the block also counts as damage."""
    try:
        with np.load(path, allow_pickle=False) as stored:
            arrays = dict(stored)
        header = parse_versioned(arrays.pop("header").tobytes().decode(), path, "checkpoint", FORMAT_VERSION)
        checkpoint = Checkpoint(**header)
        yield checkpoint._replace(search=checkpoint.search | arrays)
    except (OSError, ValueError, LookupError, TypeError, EOFError, RuntimeError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is damaged and cannot be resumed; choose another output folder") from error
