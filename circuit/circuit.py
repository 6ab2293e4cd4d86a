"""A circuit: one module's control step, as a straight-line program."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, assert_never

from . import operations as ops
from .channels import Interface
from .packed_networks import Networks


@dataclass(frozen=True, eq=False)
class Circuit:
    """The last operation gives the outputs.

    The state is, in the order of the operations, each delay's elements and each graph's remembered
    nodes and learned weights. A reset makes all of it 0.
    """

    interface: Interface
    operations: tuple[ops.Operation, ...]

    @cached_property
    def sizes(self) -> dict[str, int]:
        """The number of elements of each signal."""
        sizes = {ops.INPUT: len(self.interface.inputs)}
        for operation in self.operations:
            sizes[operation.name] = size_of(operation, sizes)
        return sizes

    @cached_property
    def population(self) -> int:
        return max((len(getattr(op, name)) for op in self.operations for name in op.parameters), default=1)

    def individual(self, index: int) -> Self:
        return self.part(slice(index, index + 1))

    def part(self, individuals: slice) -> Self:
        return replace(self, operations=tuple(operation.part(individuals) for operation in self.operations))

    def ending_at(self, *names: str) -> Self:
        """Only the operations that the named signals depend on."""
        by_name = {operation.name: operation for operation in self.operations}
        needed: set[str] = set()
        pending = list(names)
        while pending:
            signal = pending.pop()
            if signal in by_name and signal not in needed:
                needed.add(signal)
                pending.extend(by_name[signal].operands)
        return replace(self, operations=tuple(op for op in self.operations if op.name in needed))


def size_of(operation: ops.Operation, sizes: dict[str, int]) -> int:
    match operation:
        case ops.Constant(values=array) | ops.Dense(bias=array) | ops.Select(indices=array):
            return int(array.shape[-1])
        case ops.Rescale() | ops.Activate() | ops.Combine():
            return sizes[operation.source]
        case ops.Join():
            return sizes[operation.source] + sizes[operation.other]
        case ops.Delay():
            return operation.size
        case ops.Graph():
            many = operation.networks
            return len((many.connectivities[0] if isinstance(many, Networks) else many[0]).outputs)
        case ops.Lookup():
            return int(operation.tables.shape[-1])
        case _:
            assert_never(operation)
