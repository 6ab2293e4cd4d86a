"""Named fields in flat buffers. A record's annotations give its layout, for traced code and for the host.

A field is an `Int`, a `Real`, a kind of `Reals`, a reference to another record, or a `Span` of records.
Reading or assigning it emits the load or the store.
"""

from annotationlib import get_annotations
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import accumulate
from typing import Any, NamedTuple, Self, get_args, get_origin

import numpy as np
from llvmlite import ir
from numpy.typing import NDArray

from ..vectors import LANES
from .floats import Real, Reals, parts_of, real, vector_type
from .flow import I32, I64, Int, builder, counting, trace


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
    @cache
    def fields(cls) -> dict[str, tuple[int, Any]]:
        """The place and the kind of each."""
        kinds = get_annotations(cls)
        places = accumulate(map(_size_of, kinds.values()), initial=0)
        return dict(zip(kinds, zip(places, kinds.values(), strict=False), strict=True))

    @classmethod
    @cache
    def size(cls) -> int:
        return sum(map(_size_of, get_annotations(cls).values()))

    def following(self, count: int = 1) -> Self:
        return type(self)(self.memory, self.at + count * self.size())

    def _read(self, name: str) -> Any:
        place, kind = self.fields()[name]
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

    def first(self) -> T:
        return self.kind(self.memory, self.start)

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
        place, _ = self.fields()[name]
        if isinstance(value, Record):
            value = value.at
        parts = [value.start, value.stop] if isinstance(value, Span) else parts_of(value)
        for row, part in enumerate(parts, place):
            builder().store(part.code, self._row(row, part.code.type), align=4)


class Shared(_Rows):
    """In rows of all the lanes, which the caller reads and writes too."""

    def _buffer(self) -> tuple[Any, int]:
        return self.memory.shared, LANES


class Scratch(_Rows):
    """In rows that are only as wide as a vector, to spare the cache."""

    def _buffer(self) -> tuple[Any, int]:
        return self.memory.scratch, trace.get().width


class Gathered(Constants):
    """In the table, where each lane reads its own. Floats hold its places, and it has no other kind of field."""

    MOST_PLACES = 2**24

    @classmethod
    def in_each_lane(cls, memory: Memory, places: Real) -> Self:
        record = cls(memory, 0)
        vars(record)["places"] = places
        return record

    @property
    def places(self) -> Real:
        found: Real = vars(self)["places"]
        return found

    def _real(self, place: int) -> Real:
        emit, width, values = builder(), trace.get().width, real(0).code
        indices = emit.fptosi(self.places.code, ir.VectorType(I32, width))
        for lane in map(I32, range(width)):
            entry = emit.gep(moved(self.memory.reals, place), [emit.extract_element(indices, lane)])
            values = emit.insert_element(values, emit.load(entry), lane)
        return Real(values)


def _size_of(kind: Any) -> int:
    if get_origin(kind) is Span:
        return 2
    return int(kind.size) if issubclass(kind, Reals) else 1


class TableWriter:
    """The host's side of `Constants`. A reference is given as a place, and a span as two."""

    def __init__(self, head: type[Constants]) -> None:
        self._head, self.next_place = head, head.size()
        self._blocks: list[NDArray[np.float64]] = []

    def add(self, kind: type[Constants], /, **values: Any) -> int:
        return self.add_all(kind, [values])[0]

    def add_all(self, kind: type[Constants], records: Sequence[Mapping[str, Any]]) -> tuple[int, int]:
        start = self.next_place
        self._blocks.append(_block(kind, records))
        self.next_place += len(records) * kind.size()
        return start, self.next_place

    def finish(self, **head: Any) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
        ints, reals = np.hstack([_block(self._head, [head]), *self._blocks])
        return ints.astype(np.int32), reals.astype(np.float32)


def _block(record: type[Record], records: Sequence[Mapping[str, Any]]) -> NDArray[np.float64]:
    """A row for the integers, and one for the reals."""
    block = np.zeros((2, len(records), record.size()))
    for name, (place, kind) in record.fields().items():
        is_real, size = get_origin(kind) is None and issubclass(kind, Real | Reals), _size_of(kind)
        column = np.reshape([values[name] for values in records], (len(records), size))
        block[int(is_real), :, place : place + size] = column
    return block.reshape(2, -1)
