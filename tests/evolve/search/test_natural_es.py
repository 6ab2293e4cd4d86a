import numpy as np
import pytest

from evoflash.common.errors import InputError
from evoflash.evolve.genomes.vector import Genes, VectorSpace
from evoflash.evolve.run.rehearsal import try_search
from evoflash.evolve.search.natural_es import NaturalEs

SPACE = VectorSpace({"genes": Genes((40,))}, step_size=0.25)


def test_it_finds_the_middle_of_a_bowl_that_moves_in_every_generation():
    search, rng = NaturalEs().start(SPACE, 1), np.random.default_rng(0)
    steepness = np.geomspace(0.3, 3, SPACE.size)
    for _ in range(600):
        middle = 1 + rng.normal(0, 0.2, SPACE.size)
        search.tell(-((steepness * (search.ask() - middle)) ** 2).sum(axis=1))
    assert np.sqrt(np.mean((search.best_guess() - 1) ** 2)) < 0.15
    assert search.shape[:10].mean() > search.shape[-10:].mean() + 0.5


def test_it_stays_where_all_fail_alike():
    search = NaturalEs().start(SPACE, 1, np.ones(SPACE.size))
    search.tell(np.full(len(search.ask()), -np.inf))
    assert search.best_guess().tolist() == [1] * SPACE.size


def test_it_resumes_exactly_and_needs_real_genes():
    try_search(lambda: NaturalEs().start(SPACE, 1), SPACE)
    with pytest.raises(InputError, match="natural-es needs a family with a fixed number of real genes"):
        NaturalEs().start(object(), 1)
