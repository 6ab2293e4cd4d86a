"""Reads a CSV file of raw inputs, as people and spreadsheets save it."""

import csv
import warnings
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, tee
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..files import PathLike, opened_text

_DELIMITERS = ",;\t"
_ROWS_SEARCHED_FOR_THE_HEADER = 50


class _Header(NamedTuple):
    delimiter: str
    width: int
    columns: dict[str, int]  # of each channel


def read_blocks(path: PathLike, names: Sequence[str], size: int) -> Iterator[NDArray[Any]]:
    """The named columns, as (row, channel), for about `size` lines at a time.

    Columns may stand in any order and letter case. Other columns, empty rows and title rows are ignored.
    """
    with opened_text(path) as file:
        try:
            header, lines, lines_read = _find_header(file, names)
            while block := list(islice(lines, size)):
                values, count = _parse_at_once(block, header), len(block)
                if values is None:
                    values, count = _parse_cell_by_cell(block, lines, header, lines_read)
                lines_read += count
                yield values
        except (InputError, csv.Error) as error:
            raise InputError(f"{path}: {error}") from error


def _find_header(file: Iterable[str], names: Sequence[str]) -> tuple[_Header, Iterator[str], int]:
    """Also gives the lines below it, and its own line number."""
    wanted = [_plain(name) for name in names]
    nearest: list[str] = []
    copies = dict(zip(_DELIMITERS, tee(file, len(_DELIMITERS)), strict=True))
    readers = {delimiter: _reader(lines, delimiter) for delimiter, lines in copies.items()}
    for _ in range(_ROWS_SEARCHED_FOR_THE_HEADER):
        for delimiter, reader in readers.items():
            cells = [_plain(cell) for cell in next(reader, [])]
            if set(wanted) <= set(cells):
                if twice := [name for name in wanted if cells.count(name) > 1]:
                    raise InputError(f"the header names {twice[0]!r} twice")
                columns = {name: cells.index(_plain(name)) for name in names}
                return _Header(delimiter, len(cells), columns), copies[delimiter], reader.line_num
            nearest = max(nearest, cells, key=lambda row: len(set(row) & set(wanted)))
    if not nearest:
        raise InputError(f"found no header; it must name the input channels: {','.join(names)}")
    missing = next(name for name in wanted if name not in nearest)
    raise InputError(f"the header lacks the channel {missing!r}")


def _plain(name: str) -> str:
    """A leading apostrophe is how a CSV file keeps a spreadsheet from reading a name as a formula."""
    return name.strip().lstrip("'").casefold()


def _reader(lines: Iterable[str], delimiter: str) -> Any:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _parse_at_once(block: list[str], header: _Header) -> NDArray[np.int64] | None:
    """The quick way, for full rows with no quotes and plain digits in the channels. None for any other block."""
    text, columns = "".join(block), set(header.columns.values())
    if '"' in text or not text.isascii():
        return None
    fields = [(str(column), np.int64 if column in columns else "S1") for column in range(header.width)]
    try:
        with warnings.catch_warnings(action="error"):  # a block of empty lines only warns
            rows = np.loadtxt(block, np.dtype(fields), comments=None, delimiter=header.delimiter, ndmin=1)
    except ValueError, Warning:
        return None
    return np.stack([rows[str(column)] for column in header.columns.values()], axis=1)


def _parse_cell_by_cell(
    block: list[str], below: Iterator[str], header: _Header, lines_read: int
) -> tuple[NDArray[Any], int]:
    """Also gives the count of lines that it took, since a quoted cell may reach `below` the block."""
    reader, rows = _reader(chain(block, below), header.delimiter), []
    last, width = max(header.columns.values()), header.width
    while reader.line_num < len(block):
        cells = next(reader)
        line = lines_read + reader.line_num
        if "".join(cells).strip():
            if len(cells) <= last or "".join(cells[width:]).strip():
                raise InputError(f"line {line} has {len(cells)} cells, but the header has {width}")
            rows.append([_whole(cells[column], line, name) for name, column in header.columns.items()])
    return np.array(rows).reshape(-1, len(header.columns)), reader.line_num


def _whole(cell: str, line: int, name: str) -> int:
    digits, point, fraction = cell.strip().partition(".")
    # A spreadsheet may write 12.0 for 12, but 1.000 may mean a thousand.
    if not point or fraction in ("0", "00"):
        try:
            return int(digits)
        except ValueError:
            pass
    raise InputError(f"line {line}, {name}: {cell!r} is not a plain whole number; inputs are raw integers")
