"""Packs a circuit into the flat arrays that the host kernel runs.

The kernel's memory is a stack of rows, each with one value for every lane: first where the lane's
`private` data starts, then the parameters that differ between individuals, then state, then signals.
"""

from collections.abc import Callable
from typing import NamedTuple, assert_never

import numpy as np
from numpy.typing import NDArray

from .. import operations as ops
from ..circuit import Circuit
from ..packed_networks import Networks
from .overlay import ACTIVATION_CODES, Overlay, overlay_of

END, READ, WRITE, COPY, CONSTANT, DENSE, RESCALE, ACTIVATE, COMBINE, SELECT, GRAPH, LOOKUP = range(12)
ADD, SUBTRACT, MULTIPLY, MIN, MAX = range(5)
WORDS = 9  # an instruction: code, target row, size, source row, and five words of its own

_COMBINATIONS = {"add": ADD, "subtract": SUBTRACT, "multiply": MULTIPLY, "min": MIN, "max": MAX}
Words = NDArray[np.int32]


class Program(NamedTuple):
    code: Words
    shared: Words  # (1 or individual, word): parameters that are the same in all lanes
    varying: Words  # (individual, word): copied into each lane's rows, from row 1
    private: Words  # (individual, word): tables, read where they lie
    kept_rows: int  # the rows below this one carry a lane from step to step
    rows: int
    signal_rows: dict[str, int]
    state_rows: Callable[[int], list[int]]  # of an individual, in the circuit's state order


class _Pool:
    """Blocks of (1 or individual, word) laid side by side."""

    def __init__(self) -> None:
        self.blocks: list[Words] = []
        self.width = 0

    def add(self, block: Words) -> int:
        start = self.width
        self.blocks.append(block.reshape(len(block), -1))
        self.width += self.blocks[-1].shape[1]
        return start

    def joined(self, height: int) -> Words:
        if len(self.blocks) == 1 and len(self.blocks[0]) == height:
            return np.ascontiguousarray(self.blocks[0], np.int32)
        words, start = np.empty((height, self.width), np.int32), 0
        for block in self.blocks:
            words[:, start : start + block.shape[1]] = block
            start += block.shape[1]
        return words


def pack(circuit: Circuit, *, one_individual_at_a_time: bool = False) -> Program:
    """With `one_individual_at_a_time`, all lanes run the individual whose row of `shared` is passed."""
    return _Packer(circuit, one_individual_at_a_time).program()


class _Packer:
    def __init__(self, circuit: Circuit, all_shared: bool) -> None:
        self.circuit, self.all_shared = circuit, all_shared
        self.shared, self.varying, self.private = _Pool(), _Pool(), _Pool()
        self.code: list[int] = []
        self.row: dict[str, int] = {}
        self.overlays: dict[str, Overlay] = {}
        sizes, operations = circuit.sizes, circuit.operations
        places = {op.name: self._place_parameters(op) for op in operations}
        self.rows = 1 + self.varying.width
        self.state = state = {op.name: self._take(self._state_size(op)) for op in operations}
        self.kept_rows = self.rows

        ranges = np.array([[channel.range for channel in circuit.interface.inputs]], np.int32)
        self.row[ops.INPUT] = self._take(sizes[ops.INPUT])
        self._emit(READ, self.row[ops.INPUT], sizes[ops.INPUT], 0, self.shared.add(ranges))
        for op in operations:
            self.row[op.name] = self._take(sizes[op.name])
            self._emit_operation(op, places[op.name], state[op.name])
        self._emit(WRITE, 0, sizes[operations[-1].name], self.row[operations[-1].name])
        for op in operations:
            if isinstance(op, ops.Delay):
                self._emit(COPY, state[op.name], op.size, self.row[op.source])
        self._emit(END, 0, 0, 0)

    def program(self) -> Program:
        population = self.circuit.population
        return Program(
            np.array(self.code, np.int32),
            self.shared.joined(population if self.all_shared else 1),
            self.varying.joined(population),
            self.private.joined(population),
            self.kept_rows,
            self.rows,
            self.row,
            self._state_rows,
        )

    def _take(self, rows: int) -> int:
        self.rows += rows
        return self.rows - rows

    def _emit(self, *words: int) -> None:
        self.code += [*words, *[0] * (WORDS - len(words))]

    def _place(self, values: Words) -> int:
        """A row of memory if positive, and otherwise the complement of a place in `shared`."""
        if self.all_shared or len(values) == 1:
            return ~self.shared.add(values)
        return 1 + self.varying.add(values)

    def _place_parameters(self, op: ops.Operation) -> list[int]:
        match op:
            case ops.Constant(values=values) | ops.Select(indices=values):
                return [self._place(values)]
            case ops.Dense():
                return [self._place(_in_kernel_order(op.weights)), self._place(op.bias)]
            case ops.Graph():
                networks = Networks.of(op.networks, self.circuit.sizes[op.source])
                overlay = self.overlays[op.name] = overlay_of(networks.connectivities)
                return [self._place(overlay.numbers(networks)), self._place(overlay.outputs)]
        return []

    def _state_size(self, op: ops.Operation) -> int:
        if isinstance(op, ops.Graph):
            return self.overlays[op.name].state_size
        return op.size if isinstance(op, ops.Delay) else 0

    def _emit_operation(self, op: ops.Operation, places: list[int], state: int) -> None:
        row, sizes = self.row, self.circuit.sizes
        target, size = row[op.name], sizes[op.name]
        match op:
            case ops.Constant():
                self._emit(CONSTANT, target, size, 0, *places)
            case ops.Dense():
                _, groups, rows, columns = op.weights.shape
                self._emit(DENSE, target, rows, row[op.source], *places, groups, columns, self._take(columns))
            case ops.Rescale():
                settings = np.array([op.gain, op.offset, op.shift, op.low, op.high]).T
                self._emit(RESCALE, target, size, row[op.source], self.shared.add(settings[None]))
            case ops.Activate():
                self._emit(ACTIVATE, target, size, row[op.source], ACTIVATION_CODES[op.function], op.shift)
            case ops.Combine():
                self._emit(COMBINE, target, size, row[op.source], row[op.other], _COMBINATIONS[op.function])
            case ops.Select():
                self._emit(SELECT, target, size, row[op.source], *places)
            case ops.Join():
                self._emit(COPY, target, sizes[op.source], row[op.source])
                self._emit(COPY, target + sizes[op.source], sizes[op.other], row[op.other])
            case ops.Delay():
                self._emit(COPY, target, size, state)
            case ops.Graph():
                self._emit_graph(op, places, state)
            case ops.Lookup():
                _, inputs, levels, _ = op.tables.shape
                lows = np.array([channel.low for channel in self.circuit.interface.inputs])
                origins = self.private.add(op.tables) + (np.arange(inputs) * levels - lows) * size
                if size % 4:  # the kernel reads entries in fours
                    self.private.add(np.zeros((1, 3), np.int32))
                self._emit(
                    LOOKUP,
                    target,
                    size,
                    row[ops.INPUT],
                    self.shared.add(origins[None]),
                    inputs,
                    self._take(inputs),
                )
            case _:
                assert_never(op)

    def _emit_graph(self, op: ops.Graph, places: list[int], state: int) -> None:
        overlay = self.overlays[op.name]
        slots = len(overlay.headers)
        values = self._take(slots)
        tables = overlay.headers, overlay.source_rows(self.row[op.source], values, state)
        headers, rows = (self.shared.add(table[None].astype(np.int32)) for table in tables)
        self._emit(GRAPH, values, slots, state + overlay.remembered, places[0], headers, rows)
        self._emit(SELECT, self.row[op.name], self.circuit.sizes[op.name], values, places[1])
        if overlay.remembered:
            self._emit(COPY, state, slots, values)

    def _state_rows(self, individual: int) -> list[int]:
        rows: list[int] = []
        for op in self.circuit.operations:
            if isinstance(op, ops.Graph):
                rows += (self.state[op.name] + self.overlays[op.name].state_of(individual)).tolist()
            else:
                rows += range(self.state[op.name], self.state[op.name] + self._state_size(op))
        return rows


def _in_kernel_order(weights: Words) -> Words:
    """Two neighbouring 16-bit weights to a word; in each group, rows interleaved by fours, then the rest."""
    columns = weights.shape[-1]
    halves = np.zeros((*weights.shape[:-1], columns + columns % 2), np.int16)
    halves[..., :columns] = weights
    words = halves.view(np.int32)
    individuals, groups, rows, pairs = words.shape
    whole = rows - rows % 4
    fours = words[:, :, :whole].reshape(individuals, groups, whole // 4, 4, pairs)
    words[:, :, :whole] = fours.swapaxes(3, 4).reshape(individuals, groups, whole, pairs)
    return words
