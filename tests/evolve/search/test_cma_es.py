import numpy as np
import pytest

from evoflash.common.errors import InputError
from evoflash.evolve.genomes.vector import Genes, VectorSpace
from evoflash.evolve.run.checkpoint import Checkpoint
from evoflash.evolve.search.cma_es import CmaEs, SepCmaEs


def space(size):
    return VectorSpace({"x": Genes((size,), start=1.0)}, step_size=0.5)


def ellipsoid(rotation):
    scales = np.geomspace(1, 100, len(rotation))
    return lambda genomes: -np.square(np.asarray(genomes) @ rotation * scales).sum(axis=1)


def best_after(search, objective, generations):
    best = -np.inf
    for _ in range(generations):
        fitness = objective(search.ask())
        search.tell(fitness)
        best = max(best, fitness.max())
    return best


def test_only_the_full_covariance_learns_a_rotated_valley():
    rotated = ellipsoid(np.linalg.qr(np.random.default_rng(0).normal(size=(20, 20)))[0])
    assert best_after(CmaEs().start(space(20), 1), rotated, 800) > -1e-4
    assert best_after(SepCmaEs().start(space(20), 1), rotated, 800) < -1e-2
    assert best_after(SepCmaEs().start(space(20), 1), ellipsoid(np.eye(20)), 400) > -1e-4


@pytest.mark.parametrize("algorithm", [CmaEs, SepCmaEs])
@pytest.mark.parametrize("pause", [0, 1, 2, 7, 30])
def test_a_restored_search_goes_on_exactly(algorithm, pause, tmp_path):
    options, objective = algorithm(patience=4), ellipsoid(np.eye(60))
    first, second = options.start(space(60), 1), options.start(space(60), 2)
    best_after(first, objective, pause)
    Checkpoint({}, {}, first.state()).save(tmp_path / "state.npz")
    second.restore(Checkpoint.load(tmp_path / "state.npz").search)
    for _ in range(25):
        genomes = first.ask()
        assert np.array_equal(genomes, second.ask())
        first.tell(objective(genomes))
        second.tell(objective(genomes))


def test_a_plateau_restarts_with_a_larger_population():
    search = CmaEs(population=8, patience=5).start(space(5), 1)
    best_after(search, lambda genomes: np.zeros(len(genomes)), 13)
    assert len(search.ask()) == search.batch_size == 32


def test_failed_evaluations_rank_last():
    search = CmaEs().start(space(5), 1)
    best_after(search, lambda genomes: np.where(genomes[:, 0] > 0.8, -np.inf, 0.0), 10)
    assert np.mean(search.ask()[:, 0]) < 0.5


def test_a_covariance_too_large_for_memory_is_refused():
    with pytest.raises(InputError, match="sep-cma-es"):
        CmaEs().start(space(500_000), 1)
