import math

import numpy as np
import pytest

from evoflash.circuit.channels import Channel, Interface
from evoflash.circuit.interpreter.machine import Machine
from evoflash.circuit.proof import prove
from evoflash.evolve.families.hyperneat import HyperNeat, hidden_positions, positions
from evoflash.evolve.genomes.neat import Genome
from evoflash.evolve.genomes.neat_variation import Innovator

ONE = 4096
FUNCTIONS = {
    "tanh": math.tanh,
    "gaussian": lambda x: math.exp(-x * x),
    "sine": lambda x: math.sin(math.pi * x),
    "ramp": lambda x: max(-1, min(x, 1)),
}


def placed(points, low=-ONE, high=ONE):
    return [Channel(name=f"c{k}", range=(low, high), position=point) for k, point in enumerate(points)]


SOURCES, TARGETS = [(-1.0, 1.0), (1.0, 0.5), (0.0, -1.0), (0.5, 0.0)], [(-1.0, 0.0), (1.0, 0.0)]
CHANNELS = Interface.of(placed(SOURCES), placed(TARGETS))


def population(space, size):
    rng = np.random.default_rng(0)
    genomes = space.first_generation(size, 0.3, rng)
    for generation in range(1, 16):
        innovator = Innovator(space, rng, 1000 * generation)
        genomes = [innovator.add_link(innovator.add_node(genome), rng.uniform(-1, 1)) for genome in genomes]
    return genomes


def float_weight(family, genome, sheet, source, target):
    (x1, y1), (x2, y2), topology = source, target, genome.topology
    values = dict(
        enumerate([x1, y1, x2, y2, x2 - x1, y2 - y1, x1 * x2, y1 * y2, math.dist(source, target), 1])
    )
    for node in topology.nodes:
        genes = zip(topology.links, genome.weights, strict=True)
        total = sum(
            w * values[link.source] for link, w in genes if link.enabled and link.target == node.number
        )
        values[node.number] = FUNCTIONS[node.activation](total)
    c = values[10 + sheet]
    return math.copysign(max(abs(c) - family.dead_zone, 0), c) * family.max_weight / (1 - family.dead_zone)


def float_layers(family, genome):
    """For each layer: forward weights, recurrent weights and biases."""
    layers, sources, sheets = [], SOURCES, iter(range(6))
    for targets in [hidden_positions(family.hidden), TARGETS] if family.hidden else [TARGETS]:
        layers.append([])
        for origins, present in ((sources, True), (targets, family.recurrent), ([(0, 0)], family.bias)):
            weights = np.zeros((len(targets), len(origins)))
            if present:
                sheet = next(sheets)
                weights[:] = [[float_weight(family, genome, sheet, s, t) for s in origins] for t in targets]
            layers[-1].append(weights)
        sources = targets
    return layers


@pytest.mark.parametrize("hidden", [0, 4])
@pytest.mark.parametrize(("recurrent", "bias"), [(True, True), (False, True), (False, False)])
def test_the_circuit_follows_the_float_equations(hidden, recurrent, bias):
    family = HyperNeat(hidden=hidden, recurrent=recurrent, bias=bias, max_weight=1.0, dead_zone=0.2, ridges=3)
    space, errors = family.space(CHANNELS), []
    for genome in population(space, 8):
        machine, layers = Machine(family.lower(CHANNELS, space, [genome])), float_layers(family, genome)
        last = [np.zeros(len(forward)) for forward, _, _ in layers]
        for inputs in np.random.default_rng(1).integers(-ONE, ONE, (30, 4)):
            values = inputs / ONE
            for k, (forward, loops, biases) in enumerate(layers):
                values = last[k] = np.tanh(forward @ values + loops @ last[k] + biases[:, 0])
            errors.append(machine.step(inputs)[0] / ONE - values)
    assert np.abs(errors).max() < 0.05


def test_an_individual_is_painted_the_same_alone_and_in_a_population():
    family = HyperNeat(hidden=3)
    genomes = population(family.space(CHANNELS), 9)
    together = family.paint(CHANNELS, genomes)
    for index, genome in enumerate(genomes):
        for name, alone in family.paint(CHANNELS, [genome]).items():
            assert np.array_equal(alone[0], together[name][index])


@pytest.mark.parametrize("hidden", [0, 256])
@pytest.mark.parametrize("output", ["tanh", "linear"])
@pytest.mark.parametrize("max_weight", [0.01, 31.0])
def test_no_genome_can_overflow(hidden, output, max_weight):
    family = HyperNeat(hidden=hidden, output=output, max_weight=max_weight, ridges=0)
    channels = Interface.of(placed(SOURCES, 0, 127), placed(TARGETS, 0, 127), placed([None], 0, 127))
    space = family.space(channels)
    prove(family.lower(channels, space, population(space, 1)), any_genome=True)


def test_every_message_gets_a_place_of_its_own_on_its_side():
    channels = Interface.of(placed([None, (1.0, 0.0)]), placed(TARGETS), placed([None, None]))
    assert positions(channels.inputs).tolist() == [[0, 0], [1, 0], [-1.5, -1], [-1.5, 1], [1.5, -1], [1.5, 1]]


def test_a_linear_sheet_marks_the_centre_of_a_box():
    grid = [(float(x), float(y)) for y in range(-5, 6) for x in range(-5, 6)]
    channels = Interface.of(placed(grid, 0, 1), placed(grid))
    family = HyperNeat(output="linear", recurrent=False, bias=False, ridges=0)
    space = family.space(channels)
    falling_with_distance = Genome(space.first_topology(), np.array([0.0] * 8 + [-1.5, 1.0]))
    machine = Machine(family.lower(channels, space, [falling_with_distance]))
    for x, y in [(2, 2), (5, 8), (9, 1)]:
        image = np.zeros((11, 11), int)
        image[y - 1 : y + 2, x - 1 : x + 2] = 1
        outputs = machine.step(image.ravel())[0]
        assert np.flatnonzero(outputs == outputs.max()).tolist() == [11 * y + x]
