import json
import math
from random import Random

import numpy as np
import pytest

from evoflash.circuit.channels import Channel, Interface
from evoflash.circuit.interpreter.machine import Machine
from evoflash.circuit.proof import prove
from evoflash.evolve.analysis.evaluate import evaluate
from evoflash.evolve.experiment.experiment import load_experiment
from evoflash.evolve.families.dxnn import Dxnn
from evoflash.evolve.genomes.dxnn import BIAS, RATES, Genome, Group, Neuron, Topology
from evoflash.evolve.genomes.dxnn_growth import Draft, first_genome
from evoflash.evolve.run.evolution import Evolution
from evoflash.evolve.search.genetic import Genetic
from evoflash.evolve.search.memetic import Memetic

PLASTICITIES = ["none", "hebbian", "oja", "neuromodulated"]


def interface_of(groups, outputs=1):
    sensors = [Channel(name=f"in{n}", range=(-4096, 4096), group=group) for n, group in enumerate(groups)]
    return Interface.of(sensors, [Channel(name=f"out{n}", range=(-4096, 4096)) for n in range(outputs)])


def grown(space, generations, rng):
    genome = first_genome(space, rng)
    for _ in range(generations):
        draft = Draft(space, genome, rng)
        draft.grow()
        genome = draft.genome()
        Memetic().perturb_young(genome, space, rng)
    return genome


def test_channels_without_a_group_form_one():
    space = Dxnn().space(interface_of(["eye", None, "eye", None, "ear"]))
    assert space.input_groups == ((0, 2), (1, 3), (4,))


@pytest.mark.parametrize("plasticity", PLASTICITIES)
@pytest.mark.parametrize("groups", [["a", "a", None], [None] * 1024], ids=["few inputs", "most inputs"])
def test_any_genome_lowers_within_its_caps(plasticity, groups):
    family, interface = Dxnn(plasticity=plasticity, max_hidden=5), interface_of(groups, outputs=2)
    space = family.space(interface)
    genome = grown(space, 300, Random(1))
    assert len(genome.topology.neurons) == 7
    owned = sorted(gene for groups in genome.topology.gene_groups for genes in groups for gene in genes)
    assert owned == list(range(len(genome.weights)))
    extremes = [genome._replace(weights=[sign * space.weight_limit] * len(owned)) for sign in (-1, 1)]
    circuit = family.lower(interface, space, [genome, *extremes])
    prove(circuit, any_genome=True)
    for network in next(op.networks for op in circuit.operations if op.name == "network"):
        network.check(len(groups))


def float_outputs(plasticity, space, genome, rows):
    """The documented equations, read straight from the genome."""
    neurons, weights, first = genome.topology.neurons, list(genome.weights), len(space.input_groups)
    now = [0.0] * len(neurons)
    for row in rows:
        last = list(now)
        for index, (layer, _, groups) in sorted(enumerate(neurons), key=lambda item: item[1].layer):
            links, own = {False: [], True: []}, {BIAS: [0.0]}
            for source, genes, modulatory in groups:
                if source in (BIAS, RATES):
                    own[source] = [weights[gene] for gene in genes]
                elif source < first:
                    links[modulatory] += zip(genes, row[list(space.input_groups[source])], strict=True)
                else:
                    values = now if neurons[source - first].layer < layer else last
                    links[modulatory].append((genes[0], values[source - first]))
            post = now[index] = math.tanh(own[BIAS][0] + sum(weights[g] * pre for g, pre in links[False]))
            gate = math.tanh(sum(weights[gene] * pre for gene, pre in links[True]))
            for gene, pre in links[False]:
                if plasticity == "hebbian":
                    weights[gene] += own[RATES][0] * pre * post
                elif plasticity == "oja":
                    weights[gene] += own[RATES][0] * post * (pre - post * weights[gene])
                elif plasticity == "neuromodulated":
                    weights[gene] += gate * np.dot(own[RATES], [pre * post, pre, post, 1])
        yield [now[index] for index in genome.topology.outputs]


@pytest.mark.parametrize("plasticity", PLASTICITIES)
def test_the_circuit_follows_the_equations(plasticity):
    family, interface = Dxnn(plasticity=plasticity), interface_of(["a", None, "a"], outputs=2)
    space, errors, signals = family.space(interface), [], []
    for seed in range(10):
        genome = grown(space, 10, Random(seed))
        genome = genome._replace(weights=np.clip(genome.weights, -0.6, 0.6).tolist())
        rows = np.random.default_rng(seed).integers(-4096, 4096, (5, 3))
        machine = Machine(family.lower(interface, space, [genome]))
        exact = np.array(list(float_outputs(plasticity, space, genome, rows / 4096)))
        errors.append(np.abs([machine.step(row)[0] / 4096 for row in rows] - exact).max())
        signals.append(exact.std())
    assert max(errors) < 0.05  # the circuit's tanh is a polynomial
    assert np.mean(signals) > 0.15


def test_steps_halve_with_each_generation_of_age():
    space, rng = Dxnn().space(interface_of([None])), Random(1)
    neurons = tuple(Neuron(0.0, 3 - age, (Group(0, range(age, age + 1)),)) for age in range(3))
    trials = [Genome(Topology(neurons, (0,), 3), [0.0] * 3, [0.0] * 3) for _ in range(2000)]
    for trial in trials:
        Memetic().perturb_young(trial, space, rng)
    widest = np.abs([trial.weights for trial in trials]).max(axis=0)
    assert widest == pytest.approx(math.pi / np.array([2, 4, 8]), rel=0.03)


def test_tuning_ends_after_enough_failures_and_its_trials_share_an_epoch():
    search, batches = Memetic().start(Dxnn().space(interface_of([None] * 4)), 1), 0
    while search.epoch == 0:
        search.tell(np.ones(len(search.ask())))
        batches += 1
    assert batches == 1 + 10 + 2


@pytest.mark.parametrize("score", [-math.inf, -3.0, 0.0])
def test_breeding_survives_any_fitness(score):
    search = Genetic().start(Dxnn().space(interface_of([None])), 1)
    for _ in range(50):
        assert len(search.ask()) == search.batch_size == 10
        search.tell(np.full(10, score))


@pytest.mark.parametrize(("patience", "expected"), [(0, []), (2, [3, 8, 17])])
def test_a_stalled_search_restarts_ever_more_rarely(patience, expected):
    search, restarts = Genetic(patience=patience).start(Dxnn().space(interface_of([None])), 1), []
    for generation in range(30):
        if search.ask()[0].topology.generation == 0 and generation:
            restarts.append(generation)
        search.tell(np.ones(10))
    assert restarts == expected


@pytest.mark.parametrize("options", [Memetic(attempts=1, patience=1), Genetic(patience=2)])
def test_the_search_resumes_exactly(options):
    space = Dxnn(plasticity="neuromodulated").space(interface_of(["a", None]))
    search = options.start(space, 5)
    for _ in range(150):
        state, resumed = search.state(), options.start(space, 99)
        arrays = {name: state[name] for name in ("fitness", "best")}
        resumed.restore(json.loads(json.dumps(state | dict.fromkeys(arrays))) | arrays)
        for own in (search, resumed):
            firsts = np.array([genome.weights[0] for genome in own.ask()])
            own.tell(np.where(firsts < -0.4, -np.inf, np.sin(5 * firsts).round(1)))
        np.testing.assert_equal(resumed.state(), search.state())
    assert search.state()["patience"] > options.patience


def evolved(task, **search):
    data = {"task": task, "controller": {"family": "dxnn"}, "search": search}
    evolution = Evolution(load_experiment(data), threads=1)
    evolution.finish()
    return evolution


@pytest.mark.parametrize("algorithm", ["memetic", "genetic"])
def test_it_balances_two_poles_without_velocities(algorithm):
    task = {"name": "double-pole", "physics": "sher", "velocities": False}
    assert evolved(task, algorithm=algorithm).run_state.solved


def test_a_champion_with_messages_scores_the_same_again():
    evolution = evolved({"name": "coupled-pendulums", "modules": 2}, evaluations=200)
    champion = evolution.champion()
    assert champion.circuit.interface.message_width > 0
    assert evolution.evaluator.select(champion.circuit) == evolution.run_state.fitness
    assert evaluate(champion).fitness == champion.fitness
