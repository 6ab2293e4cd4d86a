"""What every search provides."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ...common.schema import Options


class Search(Protocol):
    """On a random task, each batch faces new trials.

    A search that compares scores across batches also has an integer `epoch`, read after each `ask`:
    the trials then change only when it does.
    """

    @property
    def batch_size(self) -> int:
        """How many genomes the next `ask` gives."""

    def ask(self) -> Sequence[Any]: ...

    def tell(self, fitness: NDArray[np.float64]) -> None:
        """Higher is better. A failed evaluation is minus infinity, never NaN."""

    def state(self) -> dict[str, Any]:
        """Between a tell and the next ask: JSON data, and NumPy arrays as top-level values."""

    def restore(self, state: dict[str, Any]) -> None:
        """After this the search goes on exactly as the one that gave `state` would have."""


class Algorithm(Options):
    """The fields of a subclass are the keys of an experiment's `[search]` table."""

    @abstractmethod
    def start(self, space: Any, seed: int, origin: Any = None) -> Search:
        """It begins, and restarts, near the genome `origin` if there is one.

        Raises `InputError` if it cannot search this kind of space.
        """
