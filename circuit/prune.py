"""Drops the units, links and inputs that neither the outputs nor the state depend on.

All state stays, since its checksum is part of the behaviour.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import assert_never

import numpy as np

from . import operations as ops
from .circuit import Circuit
from .network import Link, Network, Node


def prune(circuit: Circuit) -> Circuit:
    """A circuit of one individual, with the same outputs and state."""
    return _Pruner(circuit).pruned()


class _Pruner:
    """Elements are named by their index in the original signal throughout."""

    def __init__(self, circuit: Circuit) -> None:
        self.circuit = circuit
        self.needed: defaultdict[str, set[int]] = defaultdict(set)
        self.kept: dict[str, list[int]] = {}
        self.names = set(circuit.sizes)
        self.operations: list[ops.Operation] = []
        self.used_inputs = ops.INPUT

    def pruned(self) -> Circuit:
        operations = self.circuit.operations
        delays = [op for op in operations if isinstance(op, ops.Delay)]
        for name in (operations[-1].name, *(name for op in delays for name in (op.name, op.source))):
            self.needed[name].update(self._all(name))
        for op in reversed(operations):
            if isinstance(op, ops.Graph) and _state_nodes(op.networks[0], self.circuit.sizes[op.source]):
                self.needed[op.name] = self.needed[op.name] or {0}
            if self.needed[op.name]:
                self._trace(op, sorted(self.needed[op.name]))

        self.kept[ops.INPUT] = self._all(ops.INPUT)
        if inputs := sorted(self.needed[ops.INPUT]):
            self.used_inputs = self._exactly(ops.INPUT, inputs)
            self.kept[ops.INPUT] = inputs
        for op in operations:
            if op.name in self.kept:
                self.operations.append(self._narrowed(op, self.kept[op.name]))
        return replace(self.circuit, operations=tuple(self.operations))

    def _trace(self, op: ops.Operation, elements: list[int]) -> None:
        """Settles what `op` will make, and notes what it then reads."""
        needed = self.needed
        match op:
            case ops.Dense():
                _, groups, height, width = op.weights.shape
                live, rows = _groups_and_rows(op, elements)
                elements = [group * height + row for group in live for row in rows]
                if groups == 1:
                    needed[op.source].update(
                        np.flatnonzero(op.weights[0, 0, rows].any(axis=0)).tolist() or [0]
                    )
                else:
                    needed[op.source].update(group * width + i for group in live for i in range(width))
            case ops.Rescale() | ops.Activate() | ops.Combine():
                for name in op.operands:
                    needed[name].update(elements)
            case ops.Select():
                needed[op.source].update(op.indices[0, elements].tolist())
            case ops.Join():
                for name, part in self._halves(op, elements):
                    needed[name].update(part)
            case ops.Graph():
                inputs = self.circuit.sizes[op.source]
                nodes = _live_nodes(op.networks[0], inputs, elements).values()
                read = {link.source for node in nodes for link in node.links if link.source < inputs}
                needed[op.source].update(read or [0])
            case ops.Lookup():
                needed[ops.INPUT].update(self._all(ops.INPUT))
        self.kept[op.name] = elements

    def _narrowed(self, op: ops.Operation, elements: list[int]) -> ops.Operation:
        match op:
            case ops.Constant():
                return replace(op, values=op.values[:, elements])
            case ops.Dense():
                return self._dense(op, elements)
            case ops.Rescale():
                roles = ("gain", "offset", "shift", "low", "high")
                settings = {role: getattr(op, role)[elements] for role in roles}
                return replace(op, source=self._exactly(op.source, elements), **settings)
            case ops.Activate():
                return replace(op, source=self._exactly(op.source, elements))
            case ops.Combine():
                source, other = (self._exactly(name, elements) for name in op.operands)
                return replace(op, source=source, other=other)
            case ops.Select():
                return self._select(op.name, op.source, op.indices[0, elements].tolist())
            case ops.Join():
                halves = [half for half in self._halves(op, elements) if half[1]]
                if len(halves) == 1:
                    return self._select(op.name, *halves[0])
                return replace(op, source=self._exactly(*halves[0]), other=self._exactly(*halves[1]))
            case ops.Delay():
                return op
            case ops.Graph():
                return self._graph(op, elements)
            case ops.Lookup():
                return replace(op, tables=op.tables[..., elements])
            case _:
                assert_never(op)

    def _dense(self, op: ops.Dense, elements: list[int]) -> ops.Dense:
        _, groups, _, width = op.weights.shape
        live, rows = _groups_and_rows(op, elements)
        weights = op.weights[:, live][:, :, rows]
        if groups == 1:
            source, weights = self._stored(op.source), weights[..., self.kept[op.source]]
        else:
            source = self._exactly(op.source, [group * width + i for group in live for i in range(width)])
        return replace(op, source=source, weights=weights, bias=op.bias[:, elements])

    def _graph(self, op: ops.Graph, elements: list[int]) -> ops.Graph:
        network, inputs = op.networks[0], self.circuit.sizes[op.source]
        nodes = _live_nodes(network, inputs, elements)
        place = {old: new for new, old in enumerate([*self.kept[op.source], *(inputs + i for i in nodes)])}
        renumbered = tuple(
            node._replace(links=tuple(link._replace(source=place[link.source]) for link in node.links))
            for node in nodes.values()
        )
        outputs = tuple(list(nodes).index(network.outputs[element]) for element in elements)
        return replace(op, source=self._stored(op.source), networks=(Network(renumbered, outputs),))

    def _all(self, signal: str) -> list[int]:
        return list(range(self.circuit.sizes[signal]))

    def _halves(self, op: ops.Join, elements: list[int]) -> list[tuple[str, list[int]]]:
        seam = self.circuit.sizes[op.source]
        return [
            (op.source, [i for i in elements if i < seam]),
            (op.other, [i - seam for i in elements if i >= seam]),
        ]

    def _stored(self, signal: str) -> str:
        return self.used_inputs if signal == ops.INPUT else signal

    def _exactly(self, signal: str, elements: list[int]) -> str:
        """The name of a signal that holds these elements and no others."""
        if self.kept[signal] == elements:
            return self._stored(signal)
        name = f"used {signal}"
        while name in self.names:
            name += "'"
        self.names.add(name)
        self.operations.append(self._select(name, signal, elements))
        return name

    def _select(self, name: str, signal: str, elements: list[int]) -> ops.Select:
        indices = np.searchsorted(self.kept[signal], [elements]).astype(np.int32)
        return ops.Select(name=name, source=self._stored(signal), indices=indices)


def _groups_and_rows(op: ops.Dense, elements: list[int]) -> tuple[list[int], list[int]]:
    """All groups keep the same rows, so that the layer stays one loop."""
    height = op.weights.shape[2]
    return sorted({i // height for i in elements}), sorted({i % height for i in elements})


def _state_nodes(network: Network, inputs: int) -> set[int]:
    """Those that are remembered or learn, and those whose delayed links cause the remembering."""
    keepers = {
        index
        for index, node in enumerate(network.nodes)
        if any(link.delayed or (node.rates and not link.modulatory) for link in node.links)
    }
    return keepers.union(network.remembered(inputs))


def _live_nodes(network: Network, inputs: int, outputs: Iterable[int]) -> dict[int, Node]:
    """By index and in order, without the links that add nothing."""

    def matters(link: Link, node: Node) -> bool:
        return bool(link.delayed or node.rates or (link.weight and not link.modulatory))

    wanted = _state_nodes(network, inputs) | {network.outputs[output] for output in outputs}
    live = {}
    for index in reversed(range(len(network.nodes))):
        if index in wanted:
            node = network.nodes[index]
            live[index] = node._replace(links=tuple(link for link in node.links if matters(link, node)))
            wanted.update(link.source - inputs for link in live[index].links)
    return dict(sorted(live.items()))
