from random import Random

import numpy as np
import pytest

from evoflash.common.errors import InputError
from evoflash.evolve.experiment.experiment import load_experiment
from evoflash.evolve.genomes.dxnn import DxnnSpace
from evoflash.evolve.genomes.vector import Genes, VectorSpace
from evoflash.evolve.run.evolution import Evolution
from evoflash.evolve.search.hill_climb import HillClimb
from evoflash.evolve.search.memetic import Memetic
from evoflash.evolve.search.momentum import some_genes

VECTORS = VectorSpace({"a": Genes((2, 3)), "b": Genes((4,), scatter=1.0)}, step_size=0.5)
NETWORKS = DxnnSpace(((0, 1, 2),), 1, max_neurons=9, max_fan_in=99, rates=0, modulated=False)


@pytest.mark.parametrize("momentum", [0.0, 0.5])
def test_the_papers_equation(momentum):
    weights, changes, twin = [1.0, 2.0, 9.9], [0.4, 0.6, 8.0], Random(1)
    HillClimb(momentum=momentum).perturb(weights, changes, [0, 2], 3.0, 10.0, Random(1))
    first, last = ((twin.random() - 0.5) * 3 + momentum * change for change in (0.4, 8.0))
    assert changes == [first, 0.6, last]
    assert weights == [1 + first, 2.0, 10.0]


def test_a_trial_changes_at_least_one_gene_and_about_the_root_of_all():
    rng, groups = Random(1), [range(25 * n, 25 * n + 25) for n in range(16)]
    counts = [len(some_genes(groups, rng)) for _ in range(1000)]
    assert min(counts) >= 1
    assert np.mean(counts) == pytest.approx(20, rel=0.1)


@pytest.mark.parametrize(
    ("options", "space", "held"),
    [
        (HillClimb(population=1), VECTORS, lambda state: state),
        (Memetic(population=1), NETWORKS, lambda state: state["genomes"][0]),
    ],
)
def test_only_an_accepted_trial_leaves_weights_and_changes_behind(options, space, held):
    search, seen = options.start(space, 1), []
    for score in (1.0, 2.0, 0.0, 0.0):
        search.ask()
        search.tell(np.array([score]))
        seen.append(np.array([held(search.state())[key] for key in ("weights", "changes")]))
    start, accepted, *rejected = seen
    assert accepted[1].any()
    assert accepted[0] == pytest.approx(start[0] + accepted[1])
    assert all(np.array_equal(after, accepted) for after in rejected)


def test_the_climber_scores_its_incumbent_again_on_new_trials():
    search, incumbents = HillClimb(rescore=3).start(VECTORS, 1), {}
    for _ in range(12):
        genomes = search.ask()
        if search.epoch not in incumbents:
            (incumbents[search.epoch],) = genomes
            assert np.array_equal(genomes[0], search.state()["weights"])
        search.tell(np.sum(genomes, axis=1) - 1000 * search.epoch)  # each epoch is harder
    first, second, third = (genome.sum() for genome in incumbents.values())
    assert first < second < third


def test_the_climber_finds_a_peak_and_resumes_exactly():
    options = HillClimb(patience=20)
    search, best = options.start(VECTORS, 1), -np.inf
    for _ in range(500):
        resumed = options.start(VECTORS, 99)
        resumed.restore(search.state())
        for own in (search, resumed):
            fitness = -np.square(np.array(own.ask()) - 2).sum(axis=1)
            own.tell(fitness)
        np.testing.assert_equal(resumed.state(), search.state())
        best = max(best, fitness.max())
    assert best > -0.1  # the start is near -40


@pytest.mark.parametrize(
    ("family", "setting", "message"),
    [
        ("mlp", "algorithm=memetic", 'grow DXNN networks.*use "hill-climb"'),
        ("ahhs", "algorithm=genetic", "grow DXNN networks.*own search"),
        ("dxnn", "algorithm=hill-climb", "fixed number of real genes.*own search"),
        ("dxnn", "momentum=1.5", "momentum"),
    ],
)
def test_what_cannot_be_searched_is_refused(family, setting, message):
    data = {"task": {"name": "coupled-pendulums"}, "controller": {"family": family}}
    with pytest.raises(InputError, match=message):
        Evolution(load_experiment(data, [f"search.{setting}"]), threads=1)
