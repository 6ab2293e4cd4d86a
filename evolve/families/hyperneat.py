"""HyperNEAT: an evolved function of two positions, the CPPN, gives the weight of the link between them."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from ...circuit.arithmetic import UNIT_BITS
from ...circuit.builder import Builder, Signal
from ...circuit.channels import Channel, Interface
from ...circuit.circuit import Circuit
from ..genomes.neat import Genome, NeatSpace, Ridges
from ..genomes.vector import Reals
from . import cppn
from .base import WEIGHT_LIMIT, Family
from .cppn import Singles

CPPN_INPUTS = 9  # the source's x and y, the target's, their differences, their products, and the distance
_RIDGE_STEEPNESS = 4.0


class HyperNeat(Family):
    default_search: ClassVar[str] = "neat"
    search_defaults: ClassVar[frozendict[str, Any]] = frozendict(
        power_spread=10, initial_weight=0.04, weight_cost=10, patience=20
    )

    hidden: int = Field(default=0, ge=0, le=256)
    recurrent: bool = False  # each layer also sees its own last values
    bias: bool = True
    output: Literal["tanh", "linear"] = "tanh"
    max_weight: float = Field(default=WEIGHT_LIMIT, ge=0.01, le=WEIGHT_LIMIT)
    dead_zone: float = Field(default=0.0, ge=0, lt=1)  # a CPPN output within this gives no link
    ridges: int = Field(default=16, ge=0, le=100)  # the first CPPNs' hidden nodes
    max_cppn_hidden: int = Field(default=100, ge=0, le=1000)

    def space(self, interface: Interface) -> NeatSpace:
        sheets = _sheets(self, interface)
        return NeatSpace(
            CPPN_INPUTS,
            len(sheets),
            output_activation="tanh",
            hidden_activations=tuple(cppn.FUNCTIONS),
            recurrent=False,
            max_hidden=self.max_cppn_hidden,
            weight_limit=WEIGHT_LIMIT,
            weight_power=0.5,
            weight_rate=0.1,
            ridges=Ridges(self.ridges, _side_by_side(sheets).T.astype(float), _RIDGE_STEEPNESS),
        )

    def paint(self, interface: Interface, genomes: Sequence[Genome]) -> dict[str, Singles]:
        """Each sheet of weights, as (individual, target, source). A bias has one source, at the origin."""
        sheets = _sheets(self, interface)
        ends = np.cumsum([sheet[0].size for sheet in sheets.values()]).tolist()
        spans = list(map(slice, [0, *ends[:-1]], ends, strict=True))
        weights = cppn.outputs_at(genomes, _side_by_side(sheets), spans)
        weights -= weights.clip(-self.dead_zone, self.dead_zone)
        weights *= self.max_weight / (1 - self.dead_zone)
        return {
            name: weights[:, span].reshape(len(genomes), *sheet.shape[1:])
            for (name, sheet), span in zip(sheets.items(), spans, strict=True)
        }

    def lower(self, interface: Interface, space: NeatSpace, genomes: Sequence[Genome]) -> Circuit:
        builder, painted, limit = Builder(interface), self.paint(interface, genomes), self.max_weight

        def weighted_sums(layer: str, source: Signal) -> Signal:
            weights = painted[layer]
            if (loops := painted.get(f"{layer}_recurrent")) is not None:
                last = builder.delay(f"last_{layer}", f"{layer}_unit", loops.shape[2])
                source = builder.join(f"{layer}_sources", source, last)
                weights = np.concatenate([weights, loops], axis=2)
            return builder.dense(f"{layer}_sum", source, weights, painted.get(f"{layer}_bias"), limit=limit)

        source = builder.inputs(UNIT_BITS if self.recurrent else None)
        if self.hidden:
            source = builder.activate("hidden_unit", weighted_sums("hidden", source), "tanh")
        sums = weighted_sums("output", source)
        if self.output == "tanh":
            return builder.finish(builder.activate("output_unit", sums, "tanh"))
        # Read as a share of the largest possible sum, no output saturates, so the strongest stays in sight.
        fan_in = sum(sheet.shape[2] for name, sheet in painted.items() if name.startswith("output"))
        headroom = int(np.ceil(np.log2(limit * fan_in)))
        share = sums._replace(bits=sums.bits + max(headroom, 0))
        return builder.finish(builder.rescale("output_unit", share, UNIT_BITS, -1, 1))


def positions(channels: Sequence[Channel], extent: float = 1.0) -> Reals:
    """(channel, 2). Channels with no position share a column for their side, beyond the others if it has one."""
    columns = {"left": -1.5, None: 0.0, "right": 1.5}
    places: Reals = np.array([channel.position or (0.0, 0.0) for channel in channels]) / extent
    for side, x in columns.items():
        loose = [k for k, channel in enumerate(channels) if channel.position is None and channel.side == side]
        places[loose, 0], places[loose, 1] = x, _spread(len(loose))
    return places


def _spread(count: int) -> Reals:
    return np.linspace(-1, 1, count) if count > 1 else np.zeros(count)


def hidden_positions(count: int) -> Reals:
    """Rows of equal length, as near to a square as the count allows."""
    columns = max(size for size in range(1, int(count**0.5) + 1) if count % size == 0)
    return np.array([(x, y) for y in _spread(count // columns) for x in _spread(columns)])


@lru_cache(maxsize=8)
def _sheets(family: Any, interface: Interface) -> dict[str, Singles]:
    """The CPPN's inputs for each set of links, as (input, target, source). Each set has a CPPN output."""
    given = [channel.position or (0.0, 0.0) for channel in (*interface.inputs, *interface.outputs)]
    extent, origin = float(np.abs(given).max()) or 1.0, np.zeros((1, 2))
    sources, outputs = positions(interface.inputs, extent), positions(interface.outputs, extent)
    layers = {"hidden": hidden_positions(family.hidden)} if family.hidden else {}
    ends = {}
    for name, targets in (layers | {"output": outputs}).items():
        ends[name], sources = (sources, targets), targets
        if family.recurrent:
            ends[f"{name}_recurrent"] = targets, targets
        if family.bias:
            ends[f"{name}_bias"] = origin, targets
    return {name: _queries(*pair) for name, pair in ends.items()}


def _queries(sources: Reals, targets: Reals) -> Singles:
    source, target = np.broadcast_arrays(sources.T[:, None, :], targets.T[:, :, None])
    gap = target - source
    return np.array(
        [*source, *target, *gap, *(source * target), np.sqrt(np.square(gap).sum(axis=0))], np.float32
    )


def _side_by_side(sheets: dict[str, Singles]) -> Singles:
    return np.concatenate([sheet.reshape(CPPN_INPUTS, -1) for sheet in sheets.values()], axis=1)
