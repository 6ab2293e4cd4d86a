"""What every controller family provides."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Self

from ...circuit.builder import Builder, Signal
from ...circuit.channels import Channel, Interface
from ...circuit.circuit import Circuit
from ...common.errors import InputError
from ...common.schema import Options
from ..genomes.space import Space
from ..genomes.vector import Reals, VectorSpace

WEIGHT_LIMIT = 31.0  # the most that Q10 holds


class Family(Options):
    """The fields of a subclass are the keys of an experiment's `[controller]` table."""

    default_search: ClassVar[str]
    search_defaults: ClassVar[frozendict[str, Any]] = (
        frozendict()
    )  # where that search suits this family better

    def at_period(self, seconds: float) -> Self:
        """The family for steps of this length, which matters to one whose keys are in seconds or hertz."""
        return self

    def interface(
        self, sensors: Sequence[Channel], actuators: Sequence[Channel], messages: Sequence[Channel]
    ) -> Interface:
        return Interface.of(sensors, actuators, messages)

    @abstractmethod
    def space(self, interface: Interface) -> Space: ...

    @abstractmethod
    def lower(self, interface: Interface, space: Any, genomes: Sequence[Any]) -> Circuit:
        """One circuit for the whole population."""


class VectorFamily(Family):
    """A family whose genome is a fixed number of real numbers."""

    default_search: ClassVar[str] = "cma-es"

    @abstractmethod
    def space(self, interface: Interface) -> VectorSpace: ...

    @abstractmethod
    def write(self, builder: Builder, genes: dict[str, Reals]) -> Signal:
        """Writes the network, and returns its outputs, with -1..1 standing for each channel's range."""

    def lower(self, interface: Interface, space: VectorSpace, genomes: Sequence[Any]) -> Circuit:
        builder = Builder(interface)
        outputs, wanted = self.write(builder, space.split(genomes)), len(interface.outputs)
        if not isinstance(outputs, Signal) or outputs.size != wanted:
            raise InputError(
                f"the family's write() must return a signal of {wanted} output(s), not {outputs!r:.80}"
            )
        return builder.finish(outputs)
