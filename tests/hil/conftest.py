import tempfile
from pathlib import Path

import pytest

from evoflash.evolve.run.resumable import evolve
from evoflash.evolve.tasks import pendulums
from evoflash.firmware.build import build

EXAMPLE = Path(__file__).parents[2] / "examples" / "pendulums.toml"


@pytest.fixture(scope="session")
def controller(tmp_path_factory):
    overrides = ["search.evaluations=200", "task.modules=3", "reality.vary_start.angle=0"]  # one trial
    return evolve(EXAMPLE, tmp_path_factory.mktemp("run"), overrides=overrides).controller


@pytest.fixture(scope="session")
def image(controller, tmp_path_factory):
    return build(controller, tmp_path_factory.mktemp("image"))


@pytest.fixture
def short_episodes(monkeypatch):
    monkeypatch.setattr(pendulums, "STEPS", 100)


@pytest.fixture(autouse=True)
def traces_stay_in_the_tests_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
