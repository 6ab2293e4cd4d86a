"""The operations of a circuit. Each makes one named vector of integers from earlier ones.

A circuit can stand for a whole population that shares its structure: the first axis of every
parameter counts individuals, and has length 1 where all share the value. A stored controller is a
population of one. `bits` says how many fraction bits a signal has, and changes no result.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, GetPydanticSchema, PlainSerializer, PlainValidator

from .arithmetic import SUM_LIMIT
from .network import Network, Whole

INPUT = "input"  # the signal that holds the inputs, each clamped to its channel's range


def _whole_numbers(value: Any) -> NDArray[np.int32]:
    array = np.asarray(value)
    if array.dtype.kind != "i" or array.min() <= -SUM_LIMIT or array.max() >= SUM_LIMIT:
        raise ValueError("expected an array of whole numbers below 2^30")
    return array.astype(np.int32)


Ints = Annotated[NDArray[np.int32], PlainValidator(_whole_numbers), PlainSerializer(np.ndarray.tolist)]
ManyNetworks = Annotated[  # a tuple, or `packed_networks.Networks`
    Sequence[Network],
    GetPydanticSchema(lambda _, schema_of: schema_of(tuple[Network, ...])),
    PlainSerializer(tuple, return_type=tuple[Network, ...]),
]


@dataclass(frozen=True, kw_only=True, eq=False)
class _Operation:
    __pydantic_config__: ClassVar[dict[str, str]] = {"extra": "forbid"}
    parameters: ClassVar[tuple[str, ...]] = ()  # the fields that differ between individuals

    name: str
    bits: Whole = 0

    @property
    def operands(self) -> tuple[str, ...]:
        """The signals that it reads."""
        return tuple([getattr(self, name) for name in ("source", "other") if hasattr(self, name)])

    def part(self, individuals: slice) -> Self:
        varying = {name: value for name in self.parameters if len(value := getattr(self, name)) > 1}
        return (
            replace(self, **{name: value[individuals] for name, value in varying.items()})
            if varying
            else self
        )


@dataclass(frozen=True, kw_only=True, eq=False)
class Constant(_Operation):
    parameters = ("values",)
    op: Literal["constant"] = "constant"
    values: Ints  # (individual, element)
    limit: Whole  # no genome gives a larger magnitude


@dataclass(frozen=True, kw_only=True, eq=False)
class Dense(_Operation):
    """Unrounded weighted sums. The source is cut into equal groups, and each group has its own rows."""

    parameters = ("weights", "bias")
    op: Literal["dense"] = "dense"
    source: str  # 16-bit
    weights: Ints  # (individual, group, row, column), 16-bit
    bias: Ints  # (individual, group * row)
    limit: Whole  # no genome gives a larger weight
    bias_limit: Whole


@dataclass(frozen=True, kw_only=True, eq=False)
class Rescale(_Operation):
    """clamp(round_shift(x * gain + offset, shift), low, high), with one of each for every element."""

    op: Literal["rescale"] = "rescale"
    source: str
    gain: Ints
    offset: Ints
    shift: Ints
    low: Ints
    high: Ints


@dataclass(frozen=True, kw_only=True, eq=False)
class Activate(_Operation):
    """function(round_shift(x, shift)), for a function of `arithmetic.ACTIVATIONS`."""

    op: Literal["activate"] = "activate"
    source: str
    function: str
    shift: Whole


@dataclass(frozen=True, kw_only=True, eq=False)
class Combine(_Operation):
    """Element by element, exact. The factors of a product are 16-bit."""

    op: Literal["combine"] = "combine"
    source: str
    other: str
    function: Literal["add", "subtract", "multiply", "min", "max"]


@dataclass(frozen=True, kw_only=True, eq=False)
class Select(_Operation):
    parameters = ("indices",)
    op: Literal["select"] = "select"
    source: str
    indices: Ints  # (individual, element)


@dataclass(frozen=True, kw_only=True, eq=False)
class Join(_Operation):
    """The source's elements, then the other's."""

    op: Literal["join"] = "join"
    source: str
    other: str


@dataclass(frozen=True, kw_only=True, eq=False)
class Delay(_Operation):
    """State: what the source, which may come later, held at the end of the step before; 0 after a reset."""

    op: Literal["delay"] = "delay"
    source: str
    size: Whole
    low: Whole  # the proof checks that the source stays within low..high
    high: Whole


@dataclass(frozen=True, kw_only=True, eq=False)
class Graph(_Operation):
    """The outputs of a network of any shape; `network.py` gives its meaning."""

    parameters = ("networks",)
    op: Literal["graph"] = "graph"
    source: str  # 16-bit, Q12
    networks: ManyNetworks  # one for each individual


@dataclass(frozen=True, kw_only=True, eq=False)
class Lookup(_Operation):
    """The sum over the inputs i of tables[i, input[i] - low[i]]. Made by folding, and never stored."""

    parameters = ("tables",)
    op: Literal["lookup"] = "lookup"
    tables: Ints  # (individual, input channel, level, element)

    @property
    def operands(self) -> tuple[str, ...]:
        return (INPUT,)


Stored = Constant | Dense | Rescale | Activate | Combine | Select | Join | Delay | Graph
StoredOperation = Annotated[Stored, Field(discriminator="op")]
Operation = Stored | Lookup
