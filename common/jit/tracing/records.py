"""Named fields in flat buffers. A record's annotations give its layout, for traced code and for the host.

A field is an `Int`, a `Real`, a kind of `Reals`, a reference to another record, or a `Span` of records.
Reading or assigning it emits the load or the store.
"""

from annotationlib import get_annotations
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple, Self, get_args, get_origin

import numpy as np
from llvmlite import ir
from numpy.typing import NDArray

from ..vectors import LANES
from .floats import Real, Reals, parts_of, real, vector_type
from .flow import I64, Int, builder, counting, trace


class Memory(NamedTuple):
    """Pointers. `ints` and `reals` are one table, of which each place is used in one of the two."""

    ints: Any
    reals: Any
    shared: Any  # at the first lane that is being worked on
    scratch: Any


def moved(pointer: Any, count: Int | int) -> Any:
    return builder().gep(pointer, [Int.of(count).code])


class Record:
    def __init__(self, memory: Memory, at: Int | int) -> None:
        vars(self).update(memory=memory, at=Int.of(at))

    memory: Memory
    at: Int

    def __init_subclass__(cls) -> None:
        cls.__getattr__ = Record._read  # type: ignore[attr-defined]  # set here, so that mypy still checks names

    @classmethod
    def size(cls) -> int:
        return sum(_size_of(kind) for _, kind in _fields(cls).values())

    def following(self, count: int = 1) -> Self:
        return type(self)(self.memory, self.at + count * self.size())

    def _read(self, name: str) -> Any:
        place, kind = _fields(type(self))[name]
        if get_origin(kind) is Span:
            return Span(get_args(kind)[0], self.memory, self._int(place), self._int(place + 1))
        if issubclass(kind, Record):
            return kind(self.memory, self._int(place))
        if issubclass(kind, Reals):
            return kind(*(self._real(place + part) for part in range(kind.size)))
        return self._int(place) if kind is Int else self._real(place)

    def _int(self, place: int) -> Int:
        raise NotImplementedError

    def _real(self, place: int) -> Real:
        raise NotImplementedError


class Span[T: Record](NamedTuple):
    """Records that follow one another."""

    kind: type[T]
    memory: Memory
    start: Int
    stop: Int

    def each(self) -> Iterator[T]:
        for at in counting(self.start, self.stop, self.kind.size()):
            yield self.kind(self.memory, at)

    def backwards(self) -> Iterator[T]:
        size = self.kind.size()
        for end in counting(self.stop, self.start, -size):
            yield self.kind(self.memory, end - size)


class Constants(Record):
    """In the table, and the same for all lanes."""

    def _int(self, place: int) -> Int:
        return Int(builder().sext(builder().load(moved(moved(self.memory.ints, self.at), place)), I64))

    def _real(self, place: int) -> Real:
        return Real.broadcast(builder().load(moved(moved(self.memory.reals, self.at), place)))


class _Rows(Record):
    def _row(self, place: int, kind: Any) -> Any:
        start, stride = self._buffer()
        return builder().bitcast(moved(moved(start, self.at * stride), place * stride), kind.as_pointer())

    def _buffer(self) -> tuple[Any, int]:
        raise NotImplementedError

    def _int(self, place: int) -> Int:
        return Int(builder().load(self._row(place, I64), align=4))

    def _real(self, place: int) -> Real:
        return Real(builder().load(self._row(place, vector_type()), align=4))

    def __setattr__(self, name: str, value: Any) -> None:
        place, _ = _fields(type(self))[name]
        for row, part in enumerate(
            [value.start, value.stop] if isinstance(value, Span) else parts_of(value), place
        ):
            builder().store(part.code, self._row(row, part.code.type), align=4)


class Shared(_Rows):
    """In rows of all the lanes, which the caller reads and writes too."""

    def _buffer(self) -> tuple[Any, int]:
        return self.memory.shared, LANES


class Scratch(_Rows):
    """In rows that are only as wide as a vector, to spare the cache."""

    def _buffer(self) -> tuple[Any, int]:
        return self.memory.scratch, trace.get().width


def gather[T: Reals](kind: type[T], first: Constants, places: Real) -> T:
    """Each lane's own entry of the table, `places` after `first`."""
    emit, width = builder(), trace.get().width
    indices = emit.fptosi(places.code, ir.VectorType(ir.IntType(32), width))
    start, lanes = moved(first.memory.reals, first.at), [ir.IntType(32)(lane) for lane in range(width)]
    entries = [emit.gep(start, [emit.extract_element(indices, lane)]) for lane in lanes]
    parts = [real(0).code] * kind.size
    for lane, entry in zip(lanes, entries, strict=True):
        parts = [emit.insert_element(old, emit.load(moved(entry, at)), lane) for at, old in enumerate(parts)]
    return kind(*map(Real, parts))


@cache
def _fields(record: type) -> dict[str, tuple[int, Any]]:
    fields, place = {}, 0
    for name, kind in get_annotations(record).items():
        fields[name] = place, kind
        place += _size_of(kind)
    return fields


def _size_of(kind: Any) -> int:
    if get_origin(kind) is Span:
        return 2
    return int(kind.size) if issubclass(kind, Reals) else 1


class TableWriter:
    """The host's side of `Constants`. A reference is given as a place, and a span as two."""

    def __init__(self, head: type[Constants]) -> None:
        self._head = head
        self._cells: list[tuple[int, float]] = [(0, 0.0)] * head.size()

    @property
    def next_place(self) -> int:
        return len(self._cells)

    def add(self, kind: type[Constants], /, **values: Any) -> int:
        return self.add_all(kind, [values])[0]

    def add_all(self, kind: type[Constants], records: Iterable[Mapping[str, Any]]) -> tuple[int, int]:
        cells = [cell for values in records for cell in _cells(kind, values)]  # which may add other records
        self._cells += cells
        return self.next_place - len(cells), self.next_place

    def finish(self, **head: Any) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
        self._cells[: self._head.size()] = _cells(self._head, head)
        ints, reals = zip(*self._cells, strict=True)
        return np.array(ints, np.int32), np.array(reals, np.float32)


def _cells(record: type, values: Mapping[str, Any]) -> Iterator[tuple[int, float]]:
    for name, (_, kind) in _fields(record).items():
        is_real = get_origin(kind) is None and issubclass(kind, Real | Reals)
        for number in np.reshape(values[name], _size_of(kind)).tolist():
            yield (0, number) if is_real else (number, 0.0)
