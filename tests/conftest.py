import pytest

from evoflash.evolve.run.resumable import evolve


@pytest.fixture(scope="session")
def three_carts(tmp_path_factory):
    """A short run's result, with messages between its carts, and one exact start."""
    experiment = {"task": {"name": "coupled-pendulums", "modules": 3}, "search": {"evaluations": 400}}
    return evolve(experiment, tmp_path_factory.mktemp("three_carts"), ["reality.vary_start.angle=0"])
