"""What every search provides, and what they share: saved state, and restarts."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from random import Random
from typing import Any

import numpy as np

from ...common.schema import Options
from ..genomes.vector import Reals

WARM_STEP = (
    0.1  # from a stored genome, since a family's own step size is meant to forget where the search began
)
_FROM_THE_EXPERIMENT = ("options", "space", "origin")


class Algorithm(Options):
    """The fields of a subclass are the keys of an experiment's `[search]` table."""

    @abstractmethod
    def start(self, space: Any, seed: int, origin: Any = None) -> Search[Any, Any]:
        """Raises `InputError` if it cannot search this kind of space."""


class Search[Keys: Algorithm, Space](ABC):
    """A search under way. A checkpoint saves each attribute whose name does not start with an underscore.

    Such an attribute is a number, a NumPy array, a random generator, or JSON data.
    """

    batch_size: int  # how many genomes the next `ask` gives
    # On a random task each batch faces new trials. A search that compares scores across batches counts
    # epochs instead: the trials then change only when this number does.
    epoch: int | None = None

    def __init__(self, options: Keys, space: Space, seed: int, origin: Any = None) -> None:
        """It begins, and restarts, near the genome `origin` if there is one."""
        self.options, self.space, self.origin = options, space, origin
        self.rng = np.random.default_rng(seed)
        self.restart()

    @abstractmethod
    def begin(self) -> None:
        """Sets the state for a first generation."""

    @abstractmethod
    def ask(self) -> Sequence[Any] | Reals: ...

    @abstractmethod
    def tell(self, fitness: Reals) -> None:
        """Higher is better. A failed evaluation is minus infinity, never NaN."""

    def best_guess(self) -> Any:
        """The genome at the centre of the search, if it has one. Under noise it beats the best sample."""
        return None

    def restart(self) -> None:
        self.best, self.stalled = -math.inf, 0
        self.begin()

    def sets_record(self, fitness: float, margin: float = 0.0) -> bool:
        """Whether this beats the best since the last restart, by more than a share `margin` of itself."""
        if is_record := fitness - margin * abs(fitness) > self.best:
            self.best = float(fitness)
        return bool(is_record)

    def has_stalled(self, improved: bool, patience: float) -> bool:
        """Counts one generation, and tells whether `patience` of them in a row have brought nothing."""
        self.stalled = 0 if improved else self.stalled + 1
        return self.stalled >= patience

    def state(self) -> dict[str, Any]:
        """Between a tell and the next ask: JSON data, and NumPy arrays as top-level values."""
        names = [name for name in vars(self) if name[0] != "_" and name not in _FROM_THE_EXPERIMENT]
        return {name: _to_plain(getattr(self, name)) for name in names}

    def restore(self, state: dict[str, Any]) -> None:
        """After this the search goes on exactly as the one that gave `state` would have."""
        for name, value in state.items():
            match own := getattr(self, name, None):
                case np.random.Generator():
                    own.bit_generator.state = value
                case Random():
                    own.setstate((own.VERSION, tuple(value), None))
                case _:
                    setattr(self, name, value.item() if getattr(value, "ndim", None) == 0 else value)


def _to_plain(value: Any) -> Any:
    match value:
        case np.random.Generator():
            return value.bit_generator.state
        case Random():
            return value.getstate()[1]
        case float() | np.generic():
            return np.asarray(value)  # JSON has no infinity
    return value
