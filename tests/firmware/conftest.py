import pytest

from evoflash.firmware.build import build

from support.random_circuits import random_mlp_controller


@pytest.fixture(scope="session")
def controller():
    return random_mlp_controller(1, 12, 20, 4)


@pytest.fixture(scope="session")
def image(controller, tmp_path_factory):
    return build(controller, tmp_path_factory.mktemp("image"))
