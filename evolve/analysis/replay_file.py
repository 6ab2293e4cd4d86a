"""Reads a file of raw inputs, as people, spreadsheets and serial monitors save it."""

import csv
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import batched, chain, islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...common.errors import InputError
from ...common.files import PathLike, opened_text
from .replay_lines import Labels, Names, Row, after_boot_bytes, undecorated

_LINES_SEARCHED = 1000  # for the header, or for the first line of labels


class _Header(NamedTuple):
    last_line: int
    delimiter: str
    width: int
    columns: list[int]  # of each channel


def read_blocks(path: PathLike, channels: Sequence[str], size: int) -> Iterator[NDArray[Any]]:
    """The channels' values, as (row, channel), for about `size` lines at a time."""
    names = Names(channels)
    with opened_text(path, errors="replace") as file:  # a board prints any bytes while it starts
        top, labels = list(islice(file, _LINES_SEARCHED)), Labels(names)
        try:
            if header := _find_header(top, names):
                yield from _table_blocks(chain(top[header.last_line :], file), header, channels, size)
            elif any(map(labels.are_all_in, top)):
                for rows in batched(labels.rows(chain(top, file)), size, strict=False):
                    yield _numbers(rows, channels)
            else:
                raise InputError(_what_is_lacking("".join(top), channels))
        except InputError as error:
            raise InputError(f"{path}: {error}") from error


def _find_header(top: list[str], names: Names) -> _Header | None:
    for start in range(len(top)):
        for delimiter in ",;\t":
            with suppress(csv.Error):  # a quote in a title or among boot bytes
                reader = _reader(map(after_boot_bytes, map(undecorated, top[start:])), delimiter)
                keys = [names.key(cell) for cell in next(reader)]
                if set(names.keys) <= set(keys):
                    names.require_each_once(keys, "the header")
                    width = max(column for column, key in enumerate(keys, 1) if key)
                    return _Header(start + reader.line_num, delimiter, width, [*map(keys.index, names.keys)])
    return None


def _what_is_lacking(text: str, channels: Sequence[str]) -> str:
    absent = [name for name in channels if name.casefold() not in text.casefold()]
    if 3 * text.count("\0") > len(text):
        return "it seems to be UTF-16 text; save it as UTF-8"
    if "\ufffd" in text and absent and not any(map(str.isascii, absent)):
        return "it is not UTF-8 text; save it as UTF-8"
    if 0 < len(absent) < len(channels):
        return f"it lacks the channel {absent[0]!r}"
    return (
        f"found no header, and no line of label:value, that names every input channel: {','.join(channels)}"
    )


def _reader(lines: Iterator[str], delimiter: str) -> Any:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)


def _table_blocks(
    lines: Iterator[str], header: _Header, channels: Sequence[str], size: int
) -> Iterator[NDArray[Any]]:
    done = header.last_line
    while block := list(islice(lines, size)):
        if (values := _plain_block(block, header)) is not None:
            done += len(block)
        else:
            reader = _reader(map(undecorated, chain(block, lines)), header.delimiter)
            values = _numbers(list(_rows(reader, len(block), header, done)), channels)
            done += reader.line_num  # a quoted cell may reach past the block
        yield values


def _plain_block(block: list[str], header: _Header) -> NDArray[np.int64] | None:
    """A shortcut for long files: full rows with no quotes, and plain digits in the channels."""
    text = "".join(block)
    if '"' in text or not text.isascii():
        return None
    fields = [(str(column), np.int64 if column in header.columns else "S1") for column in range(header.width)]
    with suppress(ValueError, Warning), warnings.catch_warnings(action="error"):  # empty lines only warn
        rows = np.loadtxt(block, np.dtype(fields), comments=None, delimiter=header.delimiter, ndmin=1)
        return np.stack([rows[str(column)] for column in header.columns], axis=1)
    return None


def _rows(reader: Any, count: int, header: _Header, done: int) -> Iterator[Row]:
    while reader.line_num < count:
        line = done + reader.line_num + 1
        try:
            cells = next(reader)
        except csv.Error as error:
            raise InputError(f"line {line} is not valid CSV: {error}") from error
        if "".join(cells).strip():
            if len(cells) < header.width or "".join(cells[header.width :]).strip():
                raise InputError(f"line {line} has {len(cells)} cells, but the header has {header.width}")
            yield line, [cells[column] for column in header.columns]


def _numbers(rows: Sequence[Row], channels: Sequence[str]) -> NDArray[Any]:
    values = [
        _whole(cell, line, name) for line, cells in rows for cell, name in zip(cells, channels, strict=True)
    ]
    return np.array(values).reshape(-1, len(channels))


def _whole(cell: str, line: int, name: str) -> int:
    digits, point, fraction = cell.strip().partition(".")
    # A spreadsheet may write 12.0 for 12, but 1.000 may mean a thousand.
    if not point or fraction in ("0", "00"):
        try:
            return int(digits)
        except ValueError:
            pass
    raise InputError(f"line {line}, {name}: {cell!r} is not a plain whole number; inputs are raw integers")
