"""Runs one module from reset on recorded inputs."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..files import PathLike, read_text
from .circuit.arithmetic import NARROW_MAX
from .circuit.controller import ControllerLike, as_controller
from .circuit.machine import Machine


def replay(controller: ControllerLike, inputs: PathLike | Iterable[Sequence[int]]) -> NDArray[np.int32]:
    """Raw outputs as (step, channel), for rows of raw inputs or for a CSV file of them."""
    loaded = as_controller(controller)
    names = [channel.name for channel in loaded.interface.inputs]
    rows = (
        inputs if isinstance(inputs, Iterable) and not isinstance(inputs, str) else _read_rows(inputs, names)
    )
    machine, outputs = Machine(loaded.circuit), []
    for number, row in enumerate(rows, 1):
        if len(row) != len(names) or any(value % 1 for value in row):
            raise InputError(f"row {number} does not hold {len(names)} whole numbers")
        outputs.append(machine.step([min(max(value, -NARROW_MAX), NARROW_MAX) for value in row])[0].tolist())
    return np.array(outputs, np.int32).reshape(-1, len(loaded.interface.outputs))


def _read_rows(path: PathLike, names: Sequence[str]) -> Iterator[list[int]]:
    """Columns are found by name, in any order and letter case. Other columns and title rows are ignored."""
    text = read_text(path)
    try:
        rows, columns, width = _below_header(text, names)
        for line, cells in rows:
            if any(cell.strip() for cell in cells):
                if len(cells) <= max(columns) or any(cell.strip() for cell in cells[width:]):
                    raise InputError(f"line {line} has {len(cells)} cells, but the header has {width}")
                yield [_whole(cells[column], line, name) for name, column in zip(names, columns, strict=True)]
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from error


def _below_header(text: str, names: Sequence[str]) -> tuple[Iterator[tuple[int, list[str]]], list[int], int]:
    wanted = [_plain(name) for name in names]
    nearest: list[str] = []
    readers = [_numbered(text, delimiter) for delimiter in ",;\t"]
    for _ in range(50):
        for rows in readers:
            header = [_plain(cell) for cell in next(rows, (0, list[str]()))[1]]
            if set(wanted) <= set(header):
                if twice := [name for name in wanted if header.count(name) > 1]:
                    raise InputError(f"the header names {twice[0]!r} twice")
                return rows, [header.index(name) for name in wanted], len(header)
            nearest = max(nearest, header, key=lambda cells: len(set(cells) & set(wanted)))
    if not nearest:
        raise InputError(f"found no header; it must name the input channels: {','.join(names)}")
    missing = next(name for name in wanted if name not in nearest)
    raise InputError(f"the header lacks the channel {missing!r}")


def _plain(name: str) -> str:
    """A leading apostrophe is how a CSV file keeps a spreadsheet from reading a name as a formula."""
    return name.strip().lstrip("'").casefold()


def _numbered(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    return ((reader.line_num, cells) for cells in reader)


def _whole(cell: str, line: int, name: str) -> int:
    digits, point, fraction = cell.strip().partition(".")
    # A spreadsheet may write 12.0 for 12, but 1.000 may mean a thousand.
    if not point or fraction in ("0", "00"):
        try:
            return int(digits)
        except ValueError:
            pass
    raise InputError(f"line {line}, {name}: {cell!r} is not a plain whole number; inputs are raw integers")
