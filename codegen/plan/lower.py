"""Turns a circuit into a plan: drops what has no effect, narrows storage and merges loops."""

import re
from collections import Counter
from dataclasses import replace
from typing import assert_never

import numpy as np
from numpy.typing import NDArray

from ...circuit import operations as ops
from ...circuit.arithmetic import round_shift
from ...circuit.circuit import Circuit
from ...circuit.proof import prove
from ...circuit.prune import prune
from .graphs import graph_stages
from .scratch import share
from .stages import (
    Array,
    Call,
    DenseLoop,
    Element,
    Expression,
    LookupLoop,
    Loop,
    Plan,
    Stage,
    Total,
    bits_for,
    parts,
)

MAX_MERGED_CALLS = 8  # beyond this an expression is no longer readable


def specialise(circuit: Circuit) -> Plan:
    """The plan for a circuit of one individual."""
    return _Planner(prune(circuit)).plan()


def _per_element(name: str, values: NDArray[np.integer]) -> Expression:
    """A literal if all the values are equal, and else a table."""
    first = int(values.flat[0])
    return first if np.all(values == first) else Element(Array.table(name, values))


def _apply(function: str, value: Expression, argument: Expression, neutral: int) -> Expression:
    return value if argument == neutral else Call(function, (value, argument))


class _Planner:
    def __init__(self, circuit: Circuit) -> None:
        self.circuit = circuit
        self.bounds = prove(circuit)
        self.operations = list(circuit.operations)
        self.output = circuit.operations[-1].name
        self.readers = Counter([self.output, *(name for op in self.operations for name in op.operands)])
        self.delays = [op for op in self.operations if isinstance(op, ops.Delay)]
        self.stages: list[Stage] = []
        self.state: dict[str, Array] = {}
        self.arrays: dict[str, Array] = {}

    def plan(self) -> Plan:
        interface = self.circuit.interface
        given = Array("in", "argument", len(interface.inputs), 16)
        out = Array("out", "argument", len(interface.outputs), 16)
        first, *rest = self.operations
        only_some = self.readers[ops.INPUT] == 1 and self.circuit.sizes[first.name] < given.size
        if isinstance(first, ops.Select) and only_some:
            self._clamp(first.name, Element(given, Array.table("input_indices", first.indices)))
        else:
            rest = self.operations
            if self.readers[ops.INPUT]:
                self._clamp(ops.INPUT, Element(given))
        for op in rest:
            self._add(op)

        # Every input is read before an output is written, so that a caller may pass one buffer for both.
        maker = self._mergeable(self.output)
        if maker and given not in parts(maker, Array):
            self.stages[-1] = replace(maker, target=out)
        else:
            self._copy("outputs", self.output, out)
        for delay in self.delays:
            self._copy(f"{delay.name}, for the next step", delay.source, self._state_of(delay))
        return Plan(tuple(self.stages), tuple(self.state.values()), *share(self.stages))

    def _clamp(self, signal: str, given: Element) -> None:
        low, high = self.bounds[signal]
        limits = _per_element("input_low", low), _per_element("input_high", high)
        self._store(signal, Call("clamp", (given, *limits)))

    def _add(self, op: ops.Operation) -> None:
        name = self._identifier(op.name)
        match op:
            case ops.Constant():
                self.arrays[op.name] = Array.table(f"{name}_values", op.values)
            case ops.Dense():
                self._dense(op, name)
            case ops.Rescale() | ops.Activate() | ops.Combine():
                self._element_wise(op)
            case ops.Select():
                indices = Array.table(f"{name}_indices", op.indices)
                self._store(op.name, Element(self.arrays[op.source], indices))
            case ops.Join():
                joined = self._scratch(op.name)
                self._copy(op.name, op.source, joined)
                self._copy(f"{op.name}, continued", op.other, joined, self.circuit.sizes[op.source])
            case ops.Delay():
                self.arrays[op.name] = self._state_of(op)
                if any(delay.source == op.name for delay in self.delays):
                    # Copy the value first: another delay needs it after the state has been overwritten.
                    self._store(op.name, Element(self.arrays[op.name]))
            case ops.Graph():
                stages, state, outputs = graph_stages(op.networks[0], self.arrays[op.source], name, op.name)
                self.stages += stages
                self.state |= {array.name: array for array in state}
                if self.readers[op.name]:
                    self._store(op.name, outputs)
            case ops.Lookup():
                self._lookup(op, name)
            case _:
                assert_never(op)

    def _dense(self, op: ops.Dense, name: str) -> None:
        _, groups, rows, columns = op.weights.shape
        loop = DenseLoop(
            label=op.name,
            target=self._scratch(op.name),
            count=groups * rows,
            value=Total(),
            source=self.arrays[op.source],
            weights=Array.table(f"{name}_weights", op.weights),
            bias=_per_element(f"{name}_bias", op.bias),
            groups=groups,
            rows=rows,
            columns=columns,
        )
        self.stages.append(loop)

    def _lookup(self, op: ops.Lookup, name: str) -> None:
        low, high = self.bounds[ops.INPUT]
        levels = high - low + 1
        reachable = [table[:count] for table, count in zip(op.tables[0], levels, strict=True)]
        loop = LookupLoop(
            label=op.name,
            target=self._scratch(op.name),
            count=self.circuit.sizes[op.name],
            value=Total(),
            source=self.arrays[ops.INPUT],
            origins=Array.table(f"{name}_origins", levels.cumsum() - levels - low),
            entries=Array.table(f"{name}_entries", np.concatenate(reachable)),
        )
        self.stages.append(loop)

    def _element_wise(self, op: ops.Rescale | ops.Activate | ops.Combine) -> None:
        """Fuses with the loop that makes an operand where it can, so that the operand is never stored."""
        operands: dict[str, Expression] = {name: Element(self.arrays[name]) for name in op.operands}
        for name in op.operands:
            if maker := self._mergeable(name):
                value = self._formula(op, operands | {name: maker.value})
                label = f"{maker.label}, {op.name}"
                self.stages[-1] = replace(maker, label=label, target=self._scratch(op.name), value=value)
                return
        self._store(op.name, self._formula(op, operands))

    def _mergeable(self, signal: str) -> Loop | None:
        """The latest stage, if it makes the whole of a signal that has one reader."""
        last = self.stages[-1] if self.stages else None
        if not isinstance(last, Loop) or last.target is not self.arrays[signal] or last.start:
            return None
        short = len(list(parts(last.value, Call))) <= MAX_MERGED_CALLS
        return last if self.readers[signal] == 1 and short else None

    def _formula(
        self, op: ops.Rescale | ops.Activate | ops.Combine, operands: dict[str, Expression]
    ) -> Expression:
        value = operands[op.source]
        if isinstance(op, ops.Combine):
            return Call(op.function, (value, operands[op.other]))
        if isinstance(op, ops.Activate):
            return Call(op.function, (_apply("round", value, op.shift, 0),))

        def setting(role: str) -> Expression:
            return _per_element(f"{self._identifier(op.name)}_{role}", getattr(op, role))

        value = _apply("multiply", value, setting("gain"), 1)
        value = _apply("add", value, setting("offset"), 0)
        value = _apply("round", value, setting("shift"), 0)
        extremes = round_shift(np.array(self.bounds[op.source]) * op.gain + op.offset, op.shift)
        if np.all((op.low <= extremes) & (extremes <= op.high)):
            return value
        return Call("clamp", (value, setting("low"), setting("high")))

    def _store(self, signal: str, value: Expression) -> None:
        target = self._scratch(signal)
        self.stages.append(Loop(label=signal, target=target, count=target.size, value=value))

    def _copy(self, label: str, signal: str, target: Array, start: int = 0) -> None:
        source = self.arrays[signal]
        self.stages.append(
            Loop(label=label, target=target, start=start, count=source.size, value=Element(source))
        )

    def _scratch(self, signal: str) -> Array:
        size, bits = self.circuit.sizes[signal], bits_for(self.bounds[signal])
        self.arrays[signal] = Array(self._identifier(signal), "scratch", size, bits)
        return self.arrays[signal]

    def _state_of(self, delay: ops.Delay) -> Array:
        name = self._identifier(delay.name)
        return self.state.setdefault(
            name, Array(name, "state", delay.size, bits_for(self.bounds[delay.name]))
        )

    def _identifier(self, signal: str) -> str:
        """An identifier from a signal's name, which may be any text. The number keeps it unique, and no keyword."""
        words = re.findall("[a-z][a-z0-9]*", signal.lower()[:24]) or ["signal"]
        return "_".join([*words, str(list(self.bounds).index(signal))])
