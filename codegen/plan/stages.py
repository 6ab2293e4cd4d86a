"""A plan: one control step as loops over arrays, with every decision made and no language chosen yet.

All arithmetic in a plan is 32-bit, and the circuit's proof keeps it below 2^30.
"""

from collections.abc import Iterator
from dataclasses import dataclass, fields, is_dataclass
from typing import ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from ...circuit.proof import Bounds

OPERATORS = {"add": "+", "subtract": "-", "multiply": "*"}  # the calls that every language writes infix


@dataclass(frozen=True, eq=False)
class Array:
    name: str
    home: Literal["argument", "table", "state", "scratch"]
    size: int
    bits: Literal[16, 32]
    values: tuple[int, ...] = ()  # of a table

    @classmethod
    def table(cls, name: str, values: ArrayLike) -> Self:
        """A constant array, as narrow as its values allow. C has no empty arrays, so that one holds a 0."""
        flat = np.ravel(values).astype(np.int64) if np.size(values) else np.zeros(1, np.int64)
        return cls(name, "table", len(flat), bits_for(Bounds(flat, flat)), tuple(flat.tolist()))

    @property
    def bytes(self) -> int:
        return self.size * self.bits // 8


def bits_for(bounds: Bounds) -> Literal[16, 32]:
    return 16 if bounds.is_narrow else 32


@dataclass(frozen=True)
class Element:
    """array[i], or array[indices[i]], where i counts the elements that the stage makes."""

    array: Array
    indices: Array | None = None


@dataclass(frozen=True)
class Total:
    """The sum that the stage has just taken for element i."""


@dataclass(frozen=True)
class Call:
    """`function` is an activation, a function of `Combine`, "round" or "clamp"."""

    function: str
    arguments: tuple[Expression, ...]


Expression = int | Element | Total | Call


@dataclass(frozen=True, kw_only=True)
class Loop:
    """target[start + i] = value, for i below count."""

    kind: ClassVar[str] = "loop"
    label: str
    target: Array
    count: int
    value: Expression
    start: int = 0


@dataclass(frozen=True, kw_only=True)
class DenseLoop(Loop):
    """`Total` is bias[i] plus the next row of weights times the row's group of the source."""

    kind = "dense"
    source: Array
    weights: Array
    bias: Expression
    groups: int
    rows: int
    columns: int


@dataclass(frozen=True, kw_only=True)
class LookupLoop(Loop):
    """`Total` is the sum over the channels c of entries[(origins[c] + source[c]) * count + i]."""

    kind = "lookup"
    source: Array
    origins: Array
    entries: Array


@dataclass(frozen=True, kw_only=True)
class Learning:
    rules: Array  # for each node: 0 if it does not learn, else 1 + its row of `rates`
    rates: Array  # five to a row
    gates: Array  # for each node: how many modulatory links follow its ordinary ones
    learned: Array


@dataclass(frozen=True, kw_only=True)
class Walk:
    """Computes a graph's nodes in order. `values` holds its inputs, its remembered nodes, then its nodes."""

    kind: ClassVar[str] = "walk"
    label: str
    name: str
    values: Array
    first_node: int
    functions: tuple[str, ...]
    activations: Array  # for each node: an index into `functions`
    biases: Array
    fan_ins: Array  # for each node: how many ordinary links it has
    sources: Array  # for each link: an index into `values`
    weights: Array
    learning: Learning | None


Stage = Loop | Walk


@dataclass(frozen=True)
class Plan:
    stages: tuple[Stage, ...]
    state: tuple[Array, ...]  # in the circuit's order
    places: dict[Array, int]  # where each scratch array starts in the pool of its width
    pools: dict[int, int]  # bits -> elements

    @property
    def arrays(self) -> list[Array]:
        return list(dict.fromkeys(parts(self.stages, Array)))

    @property
    def tables(self) -> list[Array]:
        return [array for array in self.arrays if array.home == "table"]

    @property
    def functions(self) -> set[str]:
        """All that the stages call."""
        called = {call.function for call in parts(self.stages, Call)}
        for walk in parts(self.stages, Walk):
            called |= {"round", *walk.functions, *(("learn", "tanh") if walk.learning else ())}
        return called

    @property
    def table_bytes(self) -> int:
        return sum(table.bytes for table in self.tables)

    @property
    def scratch_bytes(self) -> int:
        return sum(bits // 8 * size for bits, size in self.pools.items())


def parts[Part](whole: object, kind: type[Part]) -> Iterator[Part]:
    """Everything of one type in stages or expressions, in a fixed order."""
    if isinstance(whole, kind):
        yield whole
    if isinstance(whole, tuple):
        for item in whole:
            yield from parts(item, kind)
    elif is_dataclass(whole) and not isinstance(whole, Array):
        for field in fields(whole):
            yield from parts(getattr(whole, field.name), kind)
