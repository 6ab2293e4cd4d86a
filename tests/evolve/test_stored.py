"""Folders that evoflash 0.1.0 wrote must open, and go on as they would have."""

import shutil
import sys
from pathlib import Path

import pytest

from evoflash import api

STORED = Path(__file__).parents[1] / "stored/0.1.0"
AFTER_600_EVALUATIONS = {  # module-steps and the controller's hash, as 0.1.0 itself went on
    "neat": (2_108_527, "3ef10540b9ce"),
    "dxnn": (1_442_884, "8e58a5d23c70"),
    "mlp": (1_752_937, "6b88d73c12db"),
}


@pytest.mark.parametrize("family", AFTER_600_EVALUATIONS)
def test_a_controller_keeps_its_fitness_and_its_genome_still_gives_its_circuit(family, tmp_path):
    stored = api.Controller.load(STORED / family / "controller.json")
    assert api.evaluate(stored).fitness == stored.fitness
    keys = ["search.start_from=controller.json", "search.evaluations=1"]
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(STORED / family)
        assert api.evolve("experiment.toml", tmp_path, keys).controller.hash == stored.hash


@pytest.mark.skipif(
    sys.version_info[:2] != (3, 11), reason="a run resumes only under its own Python, here 3.11"
)
@pytest.mark.parametrize("family", AFTER_600_EVALUATIONS)
def test_a_run_resumes(family, tmp_path):
    folder, seen = shutil.copytree(STORED / family, tmp_path / "run"), []
    result = api.evolve(
        folder / "experiment.toml",
        folder,
        ["search.evaluations=600"],
        progress=lambda stage, done, *rest: seen.append(done),
    )
    assert seen[0] > 200
    assert (result.module_steps, result.controller.hash[:12]) == AFTER_600_EVALUATIONS[family]
