import pytest

from evoflash.evolve.run.resumable import evolve
from evoflash.firmware.build import build

from support.boards.altered_images import delay_controller


@pytest.fixture(scope="session")
def three_carts(tmp_path_factory):
    """A short run's result, with messages between its carts, and one exact start."""
    experiment = {"task": {"name": "coupled-pendulums", "modules": 3}, "search": {"evaluations": 400}}
    return evolve(experiment, tmp_path_factory.mktemp("three_carts"), ["reality.vary_start.angle=0"])


@pytest.fixture(scope="session")
def delay():
    """12 in and 12 out, with state that shows a step run twice or left out."""
    return delay_controller(12, 2)


@pytest.fixture(scope="session")
def delay_image(delay, tmp_path_factory):
    return build(delay, tmp_path_factory.mktemp("delay"))
