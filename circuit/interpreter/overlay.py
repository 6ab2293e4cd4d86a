"""Lays the networks of a population over one another, so that all lanes can run the same sums.

Nodes are lined up from the last one, and those that agree in activation and in how they learn share a slot.
A slot has a column for every link that any of its nodes has; in the other lanes that link's weight is 0.
Relatives differ in few links, so the overlay is seldom much larger than one network.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...common.weak_cache import kept_while_alive
from ..arithmetic import ACTIVATIONS
from ..network import MAX_NODES
from ..packed_networks import (
    BIAS,
    DELAYED_GATE,
    DELAYED_LINK,
    GATE,
    LINK,
    RATE,
    Connectivity,
    Networks,
    NodeTemplate,
)

FIXED, MODULATED, LEARNING = range(3)
UNLINKED = 1 << 20  # in place of a weight that would learn, in the lanes that lack its link
ACTIVATION_CODES = {name: code for code, name in enumerate(ACTIVATIONS)}
Indices = NDArray[np.int64]

# A column's key holds, from the top bit down: slot, role, source, repeat. A slot's: place, activation, kind.
_SLOT_SHIFT, _ROLE_SHIFT, _SOURCE_SHIFT = 40, 37, 10
_FROM_NODE = 1 << 26  # in a source, marks the rest as a slot
_PLACE_SHIFT, _ACTIVATION_SHIFT = 6, 2


class _Keys(NamedTuple):
    columns: Indices  # for each number
    outputs: Indices  # their slots


class Overlay:
    """Slot by slot, the columns are the bias, the ordinary links, the modulatory ones, and the rates."""

    def __init__(self, connectivities: tuple[Connectivity, ...]) -> None:
        self._connectivities = connectivities
        own = {connectivity: _keys_of(connectivity) for connectivity in connectivities}
        keys = np.sort(np.concatenate([keys.columns for keys in own.values()]))
        keys = keys[np.concatenate([[True], keys[1:] != keys[:-1]])]
        roles, sources = keys >> _ROLE_SHIFT & 7, keys >> _SOURCE_SHIFT & (2 * _FROM_NODE - 1)
        firsts = np.flatnonzero(roles == BIAS)
        slots = keys[firsts] >> _SLOT_SHIFT
        ordinary, gates = (roles == LINK) | (roles == DELAYED_LINK), (roles == GATE) | (roles == DELAYED_GATE)
        counts = np.add.reduceat(np.array([ordinary, gates], np.int64), firsts, axis=1)
        self.headers = np.array([slots & 3, slots >> _ACTIVATION_SHIFT & 15, *counts]).T

        from_node = sources >= _FROM_NODE
        self._sources = np.where(from_node, slots.searchsorted(sources - _FROM_NODE), sources)
        self._delayed = (roles == DELAYED_LINK) | (roles == DELAYED_GATE)
        self._areas = from_node.astype(np.int64) + self._delayed
        self._learns = ordinary & (keys >> _SLOT_SHIFT & 3 != FIXED)
        self.remembered = len(slots) if self._delayed.any() else 0
        self.state_size = self.remembered + int(self._learns.sum())

        self._columns = {connectivity: keys.searchsorted(own[connectivity].columns) for connectivity in own}
        outputs = slots.searchsorted([own[connectivity].outputs for connectivity in connectivities]).astype(
            np.int32
        )
        self.outputs = outputs[:1] if (outputs == outputs[0]).all() else outputs

    def numbers(self, networks: Networks) -> NDArray[np.int32]:
        """As (individual, column)."""
        columns = [self._columns[connectivity] for connectivity in self._connectivities]
        table = np.empty((len(columns), len(self._learns)), np.int32)
        table[:] = self._learns * UNLINKED
        starts = np.arange(0, table.size, table.shape[1]).repeat(list(map(len, columns)))
        table.ravel()[starts + np.concatenate(columns)] = networks.numbers
        return table

    def source_rows(self, inputs: int, values: int, state: int) -> Indices:
        """The row that each column reads, from the first rows of the inputs, the slots and the state."""
        return np.array([inputs, values, state])[self._areas] + self._sources  # type: ignore[no-any-return]

    def state_of(self, individual: int) -> Indices:
        """Where an individual's own state lies within the overlay's, in the circuit's order."""
        columns = self._columns[self._connectivities[individual % len(self._connectivities)]]
        remembered = np.unique(self._sources[columns[self._delayed[columns]]])
        learned = self._learns.cumsum()[columns[self._learns[columns]]] - 1
        return np.concatenate([remembered, self.remembered + learned])


overlay_of = lru_cache(maxsize=2)(Overlay)  # tuning runs the same connectivities many times


@kept_while_alive
def _keys_of(connectivity: Connectivity) -> _Keys:
    places = enumerate(connectivity.nodes, MAX_NODES - len(connectivity.nodes))
    slots = np.array([place << _PLACE_SHIFT | _type_of(node) for place, node in places], np.int64)
    sources = np.concatenate([np.arange(connectivity.inputs), _FROM_NODE + slots]).take(
        connectivity.sources, mode="clip"
    )
    sources = np.where(connectivity.roles == RATE, connectivity.sources, sources)
    owners = slots[(connectivity.roles == BIAS).cumsum() - 1]
    columns = owners << _SLOT_SHIFT | connectivity.roles << _ROLE_SHIFT | sources << _SOURCE_SHIFT
    return _Keys(columns | connectivity.repeats, slots[list(connectivity.outputs)])


def _type_of(node: NodeTemplate) -> int:
    kind = FIXED if not node.rates else MODULATED if max(node.roles, default=LINK) >= GATE else LEARNING
    return ACTIVATION_CODES[node.activation] << _ACTIVATION_SHIFT | kind
