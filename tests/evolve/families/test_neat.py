import json
import math

import numpy as np
import pytest

from evoflash.circuit.channels import Channel, Interface
from evoflash.circuit.interpreter.machine import Machine
from evoflash.circuit.proof import prove
from evoflash.common.errors import InputError
from evoflash.evolve.families.mlp import Mlp
from evoflash.evolve.families.neat import Neat
from evoflash.evolve.genomes.neat import Genome, LinkGene, NodeGene, Topology
from evoflash.evolve.genomes.neat_variation import GenePool, Innovator
from evoflash.evolve.run.checkpoint import Checkpoint
from evoflash.evolve.search.neat import NeatSearch

ONE = 4096


def interface(inputs, outputs):
    channels = [Channel(name=f"c{k}", range=(-ONE, ONE)) for k in range(inputs + outputs)]
    return Interface.of(channels[:inputs], channels[inputs:])


def grown(space, rng, changes=12):
    genome = space.first_generation(1, 1, rng)[0]
    for generation in range(1, changes + 1):
        innovator = Innovator(space, rng, 1000 * generation)
        genome = innovator.add_link(innovator.add_node(genome) if rng.random() < 0.4 else genome, 0.0)
    return genome._replace(weights=rng.uniform(-1, 1, len(genome.weights)))


def float_step(genome, inputs, last):
    """Straight from the genes, with nothing pruned."""
    values, hidden = dict(enumerate([*inputs, 1.0])), {}
    for place, node in enumerate(genome.topology.nodes):
        hidden[node.number] = math.tanh(
            sum(
                weight * values.get(link.source, last.get(link.source, 0.0))
                for link, weight in zip(genome.topology.links, genome.weights, strict=True)
                if link.enabled and link.target == node.number
            )
        )
        if place < genome.topology.hidden:
            values[node.number] = hidden[node.number]
    return hidden


def test_the_circuit_follows_the_float_equations():
    rng, channels = np.random.default_rng(0), interface(4, 2)
    space = Neat().space(channels)
    genomes = [grown(space, rng) for _ in range(30)]
    machine = Machine(Neat().lower(channels, space, genomes), range(30))
    states, errors = [{} for _ in genomes], []
    for inputs in rng.integers(-ONE, ONE, (30, 4)):
        states = [float_step(g, inputs / ONE, last) for g, last in zip(genomes, states, strict=True)]
        errors.append(machine.step(inputs) / ONE - [[state[5], state[6]] for state in states])
    assert any(any(unit.delayed) for genome in genomes for unit in genome.topology.units)
    assert np.abs(errors).max() < 0.07


def test_nodes_that_reach_no_output_are_pruned():
    nodes = (NodeGene(3, "tanh"), NodeGene(4, "tanh"), NodeGene(2, "tanh"))
    links = (LinkGene(0, 0, 3), LinkGene(1, 3, 2, False), LinkGene(2, 0, 4), LinkGene(3, 4, 2))
    assert [unit.genes for unit in Topology(1, 1, nodes, links).units] == [(2,), (3,)]


def test_huge_weights_and_fan_in_still_give_a_valid_circuit():
    channels = interface(1024, 1)
    space = Neat().space(channels)
    circuit = Neat().lower(channels, space, [Genome(space.first_topology(), np.full(1025, 1e9))])
    prove(circuit, any_genome=True)
    assert Machine(circuit).step(np.full(1024, ONE)).tolist() == [[ONE]]


def test_the_options_bound_the_topology():
    space = Neat(recurrent=False, max_hidden=3).space(interface(3, 2))
    topology = grown(space, np.random.default_rng(0), 100).topology
    assert topology.hidden == 3
    assert not any(any(unit.delayed) for unit in topology.units)


def test_the_same_change_gets_the_same_innovation_numbers():
    rng, space = np.random.default_rng(0), Neat().space(interface(1, 1))
    first, second = space.first_generation(2, 1, rng)
    innovator = Innovator(space, rng, 10)
    split = innovator.add_node(first)
    assert split.topology == innovator.add_node(second).topology
    assert split.topology.links == ((0, 0, 2, False), (1, 1, 2, True), (11, 0, 10, True), (12, 10, 2, True))
    assert split.weights[2:].tolist() == [1.0, first.weights[0]]


def test_distance_and_crossover_align_genes_by_innovation():
    def genome(weights):
        links = tuple(LinkGene(innovation, 0, 2) for innovation in weights)
        return Genome(Topology(1, 1, (), links), np.array([*weights.values()], float))

    fitter, other = genome({0: 1, 3: 2, 7: 3}), genome({0: 2, 2: 9, 3: 5, 9: 9})
    assert GenePool([fitter, other]).distances(other, 1, 10).tolist() == [3 + 10 * 2, 0]
    pool = GenePool([fitter] * 40)
    pool.cross(GenePool([other] * 40), np.arange(40) == 0, np.random.default_rng(0))
    averaged, *mixed = map(tuple, pool.split())
    assert averaged == (1.5, 3.5, 3)
    assert set(mixed) == {(1, 2, 3), (1, 5, 3), (2, 2, 3), (2, 5, 3)}


def test_it_grows_the_hidden_node_that_xor_needs():
    channels, family = interface(2, 1), Neat(recurrent=False)
    space = family.space(channels)
    search = NeatSearch(add_node=0.1).start(space, 1)
    for _ in range(150):
        machine = Machine(family.lower(channels, space, search.ask()), range(100))
        outputs = np.hstack([machine.step([a, b]) for a in (-ONE, ONE) for b in (-ONE, ONE)]) / ONE
        fitness = -np.square(outputs - [-1, 1, 1, -1]).sum(axis=1)
        if fitness.max() > -0.1:
            break
        search.tell(fitness)
    assert fitness.max() > -0.1


def objective(genomes):
    return np.array([-np.inf if g.weights[0] > 2 else np.sin(g.weights).sum().round() for g in genomes])


@pytest.mark.parametrize("population", [2, 40])
@pytest.mark.parametrize("pause", [0, 1, 15])
def test_a_restored_search_goes_on_exactly(population, pause, tmp_path):
    space = Neat().space(interface(3, 2))
    options = NeatSearch(population=population, add_node=0.2, add_link=0.3, drop_off=2, patience=5)
    first, second = options.start(space, 1), options.start(space, 2)
    for _ in range(pause):
        first.tell(objective(first.ask()))
    Checkpoint({}, {}, first.state()).save(tmp_path / "state.npz")
    second.restore(Checkpoint.load(tmp_path / "state.npz").search)
    for _ in range(30):
        plain = json.loads(json.dumps([space.to_plain(genome) for genome in first.ask()]))
        assert len(plain) == population
        assert plain == [space.to_plain(genome) for genome in second.ask()]
        first.tell(objective(first.ask()))
        second.tell(objective([space.from_plain(data) for data in plain]))


def test_the_fittest_survives_and_the_species_stay_near_their_target():
    search, best, counts = NeatSearch(patience=999).start(Neat().space(interface(3, 2)), 1), [], []
    for _ in range(80):
        fitness = objective(search.ask())
        search.tell(fitness)
        best.append(fitness.max())
        counts.append(len(search.state()["species_stalled"]))
    assert best == sorted(best)
    assert 4 <= np.median(counts[40:]) <= 9


def test_a_generation_that_fails_whole_is_survived():
    search = NeatSearch().start(Neat().space(interface(3, 2)), 1)
    search.tell(np.full(100, -np.inf))
    assert len(search.ask()) == 100


def test_other_families_are_refused():
    with pytest.raises(InputError, match="hyperneat"):
        NeatSearch().start(Mlp().space(interface(1, 1)), 1)
