"""Computes CPPNs, the networks of HyperNEAT, at many points at once.

No sum goes through BLAS, so no rounding depends on the rest of the population.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...common.weak_cache import kept_while_alive
from ..genomes.neat import Genome, Topology

Singles = NDArray[np.float32]
Indices = NDArray[np.intp]
FUNCTIONS: dict[str, Callable[[Singles], Singles]] = {
    "tanh": np.tanh,
    "gaussian": lambda x: np.exp(-np.minimum(x * x, 50)),  # beyond that, slow subnormal numbers
    "sine": lambda x: np.sin(np.pi * x),
    "ramp": lambda x: x.clip(-1, 1),
}
_POINTS_AT_ONCE = 4096  # more would fall out of the processor's cache


class _Layer(NamedTuple):
    """Units with the same sources and function. Units and sources count the inputs first."""

    activation: str
    sources: Indices
    units: list[int]
    weights: Indices  # genes, as (unit, source)
    biases: Indices | None  # as (unit, 1)


def outputs_at(genomes: Sequence[Genome], points: Singles, spans: Sequence[slice]) -> Singles:
    """As (genome, point), for points given as (input, point). Output k answers for the points of span k."""
    relatives = defaultdict(list)
    for index, genome in enumerate(genomes):
        relatives[genome.topology].append(index)
    results = np.empty((len(genomes), points.shape[1]), np.float32)
    together = max(_POINTS_AT_ONCE // points.shape[1], 1)
    for topology, indices in relatives.items():
        for first in range(0, len(indices), together):
            some = indices[first : first + together]
            genes = np.array([genomes[index].weights for index in some], np.float32)
            results[some] = _outputs(topology, genes, points, spans)
    return results


def _outputs(topology: Topology, genes: Singles, points: Singles, spans: Sequence[slice]) -> Singles:
    layers = _layers(topology)
    values = np.empty((len(genes), len(points) + len(topology.units), points.shape[1]), np.float32)
    values[:, : len(points)] = points
    for layer in layers[: -len(spans)]:
        values[:, layer.units] = FUNCTIONS[layer.activation](_sums(layer, genes, values))
    ends = zip(layers[-len(spans) :], spans, strict=True)
    sums: Singles = np.concatenate([_sums(layer, genes, values[..., span]) for layer, span in ends], axis=2)[
        :, 0
    ]
    return np.tanh(sums, out=sums)


def _sums(layer: _Layer, genes: Singles, values: Singles) -> Singles:
    sums: Singles = np.einsum(
        "gus,gsp->gup", genes.take(layer.weights, axis=1), values.take(layer.sources, axis=1)
    )
    if layer.biases is not None:
        sums += genes.take(layer.biases, axis=1)
    return sums


@kept_while_alive
def _layers(topology: Topology) -> list[_Layer]:
    """In the order of computation. Each output is a layer of its own."""
    alike = defaultdict(list)
    hidden = len(topology.units) - topology.outputs
    for index, unit in enumerate(topology.units):
        alike[unit.activation, unit.sources, unit.bias_gene is None, max(index, hidden - 1)].append(index)
    layers = []
    for (activation, sources, unbiased, _), indices in alike.items():
        units = [topology.units[index] for index in indices]
        layers.append(
            _Layer(
                activation,
                np.array(sources, np.intp),
                [topology.inputs + index for index in indices],
                np.array([unit.genes for unit in units], np.intp),
                None if unbiased else np.array([[unit.bias_gene] for unit in units]),
            )
        )
    return layers
