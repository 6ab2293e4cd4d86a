"""`checkpoint.npz`: a JSON header and plain arrays, from which a run goes on exactly."""

import io
import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from ...common.errors import InputError
from ...common.files import parse_versioned, write_atomically

FORMAT_VERSION = 2


class Checkpoint(NamedTuple):
    experiment: dict[str, Any]
    tally: dict[str, Any]
    search: dict[str, Any]
    # Version 1 has neither of these.
    written: list[str] | None = None  # the experiment's keys that the user wrote
    behaviour: dict[str, Any] | None = None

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

    @classmethod
    def load(cls, path: Path) -> Self:
        with blaming_damage(path):
            # NumPy leaves a file of its own opening unclosed if it is no archive.
            with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
                arrays = dict(stored)
            text = arrays.pop("header").tobytes().decode()
            header = parse_versioned(text, path, "checkpoint", FORMAT_VERSION)
            search = header["search"] | arrays
            if "task_digest" in header:  # version 1, whose hash of bytecode no other Python can check
                del header["task_digest"]
                search = _search_of_version_1(search)
            return cls(**header | {"search": search})


def _search_of_version_1(old: dict[str, Any]) -> dict[str, Any]:
    """Each search then had its own names for what they now share."""
    names = {"_best": "best", "record": "best", "_stalled": "stalled", "population": "batch_size"}
    names |= {"rng": "random"} if isinstance(old["rng"], list) else {}
    new = {names.get(name, name): value for name, value in old.items()}
    if "counts" in new:  # hill-climb
        new["epoch"], new["batches"], new["stalled"] = new.pop("counts")
    elif "last_progress" in new:  # memetic and genetic
        new["stalled"] = new["epoch"] - new.pop("last_progress")
    elif "shapes" in new:  # neat
        new["best"], new["species_best"] = new["best"][0], new["best"][1:]
        new["stalled"], *new["species_stalled"] = new["stalled"]
    return new


@contextmanager
def blaming_damage(path: Path) -> Iterator[None]:
    """Around the use of a checkpoint's fields: one that is missing or misshapen counts as damage."""
    try:
        yield
    except (OSError, ValueError, LookupError, TypeError, EOFError, RuntimeError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is damaged and cannot be resumed; choose another output folder") from error
