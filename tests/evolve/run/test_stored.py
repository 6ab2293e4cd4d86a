"""Folders that a release wrote must open, and go on as they would have.

Those of 0.2.0 were written under Python 3.11 with NumPy 2.4. That release also made `unbroken.json` and
`unbroken.csv`, from the same files in one sitting.
"""

import json
import shutil
from pathlib import Path

import pytest

from evoflash import api
from evoflash.common.errors import InputError
from evoflash.evolve.families import layers, mlp
from evoflash.evolve.genomes.vector import Genes
from evoflash.evolve.tasks import pendulums

from support.studies import rows

STORED = Path(__file__).parents[2] / "stored"
UNBROKEN = json.loads((STORED / "0.2.0/unbroken.json").read_text())
OLDEST = {  # module-steps and the controller's hash after 600 evaluations, as 0.1.0 itself went on
    "neat": (2_108_527, "3ef10540b9ce"),
    "dxnn": (1_442_884, "8e58a5d23c70"),
    "mlp": (1_752_937, "6b88d73c12db"),
}


def copy_of(name, tmp_path):
    return shutil.copytree(STORED / name, tmp_path / "run")


def go_on(folder, evaluations=600):
    seen = []
    result = api.evolve(
        folder / "experiment.toml",
        folder,
        [f"search.evaluations={evaluations}"],
        progress=lambda stage, done, *rest: seen.append(done),
    )
    assert seen[0] > 50, "it began again"
    return result


@pytest.mark.parametrize("family", OLDEST)
def test_a_controller_keeps_its_fitness_and_its_genome_still_gives_its_circuit(family, tmp_path, monkeypatch):
    stored = api.Controller.load(STORED / "0.1.0" / family / "controller.json")
    assert api.evaluate(stored).fitness == stored.fitness
    monkeypatch.chdir(STORED / "0.1.0" / family)
    keys = ["search.start_from=controller.json", "search.evaluations=1"]
    assert api.evolve("experiment.toml", tmp_path, keys).controller.hash == stored.hash


@pytest.mark.parametrize("family", OLDEST)
def test_a_run_of_the_first_release_resumes(family, tmp_path):
    result = go_on(copy_of(f"0.1.0/{family}", tmp_path))
    assert (result.module_steps, result.controller.hash[:12]) == OLDEST[family]


@pytest.mark.parametrize("name", UNBROKEN)
def test_a_run_resumes_to_the_circuit_and_fitness_of_an_unbroken_one(name, tmp_path):
    folder = copy_of(f"0.2.0/{name}", tmp_path)
    if name != "interrupted":  # in two sittings, so that the migrated checkpoint is read too
        go_on(folder, 400)
    result = go_on(folder)
    found = {"hash": result.controller.hash, "fitness": result.fitness, "module_steps": result.module_steps}
    assert found == UNBROKEN[name]
    assert not [*folder.glob("controller-earlier-*"), *folder.glob("best-so-far*")]


def test_a_finished_run_is_built_and_validated(tmp_path):
    folder = copy_of("0.2.0/task-file", tmp_path)
    stored = api.Controller.load(folder / "controller.json")
    result = api.run(folder / "experiment.toml", folder)
    assert result.validation.passed
    assert (result.evolution.controller.hash, result.evolution.fitness) == (stored.hash, stored.fitness)


def test_a_study_runs_only_what_is_missing(tmp_path):
    folder = copy_of("0.2.0/study", tmp_path)
    result = api.study(folder / "study.toml", folder, workers=1)
    assert (result.ran, result.finished, result.earlier_table) == (2, 4, None)
    columns = ("task.name", "seed", "fitness", "module_steps", "hash", "controller")
    ours, unbroken = (
        [[row[key] for key in columns] for row in rows(folder, name)]
        for name in ("results.csv", "unbroken.csv")
    )
    assert ours == unbroken


def refusal_of(folder):
    before = {path: path.read_bytes() for path in folder.glob("*.*") if path.name != ".lock"}
    with pytest.raises(InputError) as refusal:
        go_on(folder)
    assert {path: path.read_bytes() for path in before} == before
    return str(refusal.value)


@pytest.mark.parametrize("name", ["cma-es", "interrupted"])
def test_a_changed_family_is_refused(name, tmp_path, monkeypatch):
    for module in (mlp, layers):
        monkeypatch.setattr(module, "Genes", lambda shape, scale: Genes(shape, scale / 2))
    assert "the family's code has changed: mlp" in refusal_of(copy_of(f"0.2.0/{name}", tmp_path))


def test_a_changed_built_in_task_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(pendulums, "STEPS", 3000)
    assert "task's code has changed, in coupled-pendulums" in refusal_of(copy_of("0.2.0/cma-es", tmp_path))


def test_a_changed_task_file_is_refused_even_with_only_the_checkpoint_left(tmp_path):
    folder = copy_of("0.2.0/task-file", tmp_path)
    (folder / "rail.py").write_text("DRAG = 0.31\n")
    assert "task's code has changed, in slider.py:Slider" in refusal_of(folder)
    (folder / "controller.json").unlink()
    assert "slider.py:Slider or of the family mlp has changed: the champion scored" in refusal_of(folder)


@pytest.mark.parametrize(("name", "reason"), [("arrays", "arrays"), ("nan", "NaN"), ("keyframe", "keyframe")])
def test_a_run_whose_scores_a_mend_changes_is_scored_again_and_goes_on(name, reason, tmp_path, monkeypatch):
    folder = copy_of(f"0.2.0/{name}", tmp_path)
    monkeypatch.chdir(folder)
    stored = api.Controller.load("controller.json")
    result = api.evolve("experiment.toml", folder, ["search.evaluations=120"])
    note, *others = result.notes
    assert reason in note
    assert "scored again" in note
    assert result.fitness == api.evaluate(result.controller).fitness != stored.fitness
    assert name == "keyframe" or result.fitness <= {"arrays": 0.31, "nan": 6}[name]
    assert api.evolve("experiment.toml", folder, ["search.evaluations=180"]).notes == others


def test_so_is_a_study(tmp_path):
    folder = copy_of("0.2.0/arrays", tmp_path)
    [before] = rows(folder / "study")
    result = api.study(folder / "study.toml", folder / "study", workers=1)
    [after] = rows(folder / "study")
    assert (result.ran, len(result.notes), after["hash"]) == (0, 1, before["hash"])
    assert float(after["fitness"]) == pytest.approx(float(before["fitness"]) - 20)
    assert api.Controller.load(folder / "study" / after["controller"]).fitness == float(after["fitness"])
    assert api.study(folder / "study.toml", folder / "study", workers=1).notes == []


@pytest.mark.parametrize("keys", [[], ["reality.vary_start.angle=0"]])
def test_the_pendulums_keep_the_exact_start_that_they_had(keys, tmp_path):
    folder = copy_of("0.2.0/cma-es", tmp_path)
    stored = api.Controller.load(folder / "controller.json")
    assert api.evaluate(stored).fitness == stored.fitness
    result = api.evolve(folder / "experiment.toml", folder, keys)
    assert result.fitness == stored.fitness
    assert ["reality.vary_start.angle = unset" in note for note in result.notes] == ([] if keys else [True])


@pytest.mark.parametrize(
    ("name", "file", "old", "new"),
    [("arrays", "counters.py", "/ 100", "/ 50"), ("keyframe", "worm.xml", 'kp="1"', 'kp="0.1"')],
)
def test_a_mend_is_no_excuse_for_an_edit(name, file, old, new, tmp_path):
    folder = copy_of(f"0.2.0/{name}", tmp_path)
    (folder / file).write_text((folder / file).read_text().replace(old, new))
    assert "the task's code has changed" in refusal_of(folder)


def test_a_run_in_which_nothing_scores_any_more_is_left_as_it_was(tmp_path):
    folder = copy_of("0.2.0/nan", tmp_path)
    (folder / "faller.py").write_text(
        (folder / "faller.py").read_text().replace("State(0.0)", "State(math.inf)")
    )
    assert "tilt is not a finite number" in refusal_of(folder)


def test_a_case_that_joins_an_old_study_has_that_studys_start(tmp_path):
    folder = copy_of("0.2.0/study", tmp_path)
    with (folder / "study.toml").open("a") as file:
        file.write("controller.bias = [true, false]\n")
    assert api.study(folder / "study.toml", folder, seeds=1, workers=1).ran == 2
    starts = [api.Controller.load(folder / row["controller"]).experiment["reality"] for row in rows(folder)]
    assert [(own["vary_start"], own["trials"]) for own in starts] == [({}, 1)] * 4
