from pathlib import Path

import pytest

from evoflash.evolve.run import evolve
from evoflash.firmware.build import build

EXAMPLE = Path(__file__).parents[2] / "examples" / "pendulums.toml"


@pytest.fixture(scope="session")
def controller(tmp_path_factory):
    overrides = ["search.evaluations=200", "task.modules=3"]
    return evolve(EXAMPLE, tmp_path_factory.mktemp("run"), overrides=overrides).controller


@pytest.fixture(scope="session")
def image(controller, tmp_path_factory):
    return build(controller, tmp_path_factory.mktemp("image"))
