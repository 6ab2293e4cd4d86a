"""Tries a user's own family and search for the mistakes that would spoil a run in silence."""

import json
from collections.abc import Callable
from typing import Any

import numpy as np

from ...circuit.circuit import Circuit
from ...circuit.controller import Controller
from ...circuit.operations import Delay
from ...circuit.proof import prove
from ...common.errors import InputError
from ..genomes.space import Space
from ..genomes.vector import VectorSpace
from ..robot.task import blaming
from ..search.base import Search

ONE_GENOME_ONE_CIRCUIT = (
    "a family must make each circuit from that individual's genes alone, with no randomness"
)
_GENERATIONS = 4


def try_family(lower: Callable[[Any], Circuit], genomes: Any) -> None:
    together = lower(genomes)
    if not isinstance(together, Circuit) or together.population != len(genomes):
        raise InputError("the family's circuit must have the population on the first axis of its weights")
    bits = {operation.name: operation.bits for operation in together.operations}
    for delay in together.operations:
        if isinstance(delay, Delay) and bits.get(delay.source, delay.bits) != delay.bits:
            raise InputError(
                f"the family's delay {delay.name!r} would change the value of {delay.source!r}; "
                f"give it that signal's format, with bits={bits[delay.source]}"
            )
    prove(together.individual(0), any_genome=True)
    last = len(genomes) - 1
    if Controller(together.individual(last), 1.0).hash != Controller(lower(genomes[last:]), 1.0).hash:
        raise InputError(f"a genome gives another circuit alone than among others; {ONE_GENOME_ONE_CIRCUIT}")


def try_search(start: Callable[[], Search[Any, Any]], space: Space) -> None:
    """On made-up fitness. A second search must repeat the first, and a third go on from its saved state."""
    with blaming("search"):
        first, second, resumed = start(), start(), start()
        if _generations(first, space) != _generations(second, space):
            raise InputError("the search went two ways from one seed; draw only from self.rng")
        resumed.restore({name: _as_stored(name, value) for name, value in first.state().items()})
        if _generations(first, space) != _generations(resumed, space):
            raise InputError(
                "the search goes on differently from a checkpoint; keep all of its state in attributes whose "
                "names do not start with an underscore, as data that JSON gives back unchanged"
            )


def _generations(search: Search[Any, Any], space: Space) -> str:
    asked = []
    for generation in range(_GENERATIONS):
        count, genomes = search.batch_size, search.ask()
        if len(genomes) != count:
            raise InputError(f"the search's ask() gave {len(genomes)} genomes, but its batch_size is {count}")
        if isinstance(space, VectorSpace) and not all(_is_genome(own, space) for own in genomes):
            raise InputError(f"the search's ask() must give NumPy arrays of {space.size} finite genes each")
        asked.append([space.to_plain(genome) for genome in genomes])
        fitness = np.random.default_rng(generation).random(count) + generation
        fitness[1:2] = -np.inf  # as a failed evaluation gives
        search.tell(fitness)
    return json.dumps(asked)


def _is_genome(genome: Any, space: VectorSpace) -> bool:
    return (
        isinstance(genome, np.ndarray) and genome.shape == (space.size,) and bool(np.isfinite(genome).all())
    )


def _as_stored(name: str, value: Any) -> Any:
    if (
        isinstance(value, np.ndarray)
        and value.dtype != object
        and name not in ("header", "file", "allow_pickle")
    ):
        return value.copy()
    try:
        return json.loads(json.dumps(value))
    except (TypeError, ValueError) as error:
        raise InputError(
            f"the search's attribute {name} cannot be saved; use a number, a NumPy array or JSON data"
        ) from error
