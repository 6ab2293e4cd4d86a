"""A family and a search from a user's files."""

import shutil
from pathlib import Path

import pytest

from evoflash import api
from evoflash.common.errors import InputError

from support.studies import rows

EXAMPLE = Path(__file__).parents[3] / "examples/own-family"
FAMILY, SEARCH = "my_family.py", "my_search.py"


@pytest.fixture
def project(tmp_path):
    return shutil.copytree(EXAMPLE, tmp_path / "project")


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def evolve(project, evaluations=100, out="out", *keys):
    keys = [
        "task.velocities=false",
        f"search.evaluations={evaluations}",
        *keys,
    ]  # which it does not solve soon
    return api.evolve(project / "experiment.toml", project.parent / out, keys)


def test_the_example_is_short_and_solves_its_task(project):
    assert all(len((EXAMPLE / name).read_text().splitlines()) < 50 for name in (FAMILY, SEARCH))
    assert api.check(project / "experiment.toml").passed
    assert api.evolve(project / "experiment.toml", project / "out").solved


def test_a_controller_needs_neither_file(project, tmp_path):
    result = evolve(project)
    shutil.rmtree(project)
    assert api.evaluate(result.path).fitness == result.fitness
    for target in ("c", "micropython", "arduino"):
        assert api.export(result.path, tmp_path / target, target=target)
    assert api.hil(result.path, emulate="microbit").passed


def test_a_run_resumes_through_restarts_and_an_edit_is_named(project):
    whole = evolve(project, 1500, "whole", "search.patience=2")
    evolve(project, 420, "parts", "search.patience=2")
    edit(project / FAMILY, "A linear law", "A law")
    assert evolve(project, 1500, "parts", "search.patience=2").path.read_bytes() == whole.path.read_bytes()
    for file, old, new, part in ((SEARCH, "** 2", "** 4", "search"), (FAMILY, "=1.0", "=2.0", "family")):
        edit(project / file, old, new)
        with pytest.raises(InputError, match=f"the {part}'s code has changed, in {file}"):
            evolve(project, 2000, "parts", "search.patience=2")
        edit(project / file, new, old)


def test_they_mix_with_built_in_ones_and_a_key_that_is_set_counts_from_the_current_folder(
    project, monkeypatch
):
    monkeypatch.chdir(project.parent)
    assert evolve(project, 100, "a", "search.algorithm=cma-es").evaluations == 100
    assert evolve(project, 100, "b", "controller.family=rnn").evaluations == 100
    assert evolve(project, 100, "c", "controller.family=project/my_family.py:Shortcut").evaluations == 100


def test_a_start_file_runs_no_family_unless_the_experiment_names_it(project):
    first = evolve(project)
    start = f"search.start_from={first.path}"
    assert evolve(project, 1, "onward", start).controller.hash == first.controller.hash
    edit(project / "experiment.toml", 'family = "my_family.py:Shortcut"', "")
    (project / FAMILY).write_text("raise SystemExit('ran')")
    with pytest.raises(InputError, match=r"run only if you write controller\.family"):
        evolve(project, 1, "unnamed", start)


def test_a_study_carries_both_files(project):
    study = project / "study.toml"
    study.write_text(f"seeds = 1\n{(project / 'experiment.toml').read_text()}")
    result = api.study(
        study, project / "study", ["task.velocities=false", "search.evaluations=100"], workers=1
    )
    [row] = rows(project / "study")
    assert (result.failures, row["hash"]) == ([], evolve(project).controller.hash)
    assert row["controller"].startswith("controllers/Shortcut-")


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        (FAMILY, 'genes["hidden"]', 'genes["hiden"]', r"family raised KeyError at .*my_family\.py, line \d+"),
        (FAMILY, "(outputs, inputs +", "(outputs + 1, inputs +", r"a signal of 1 output\(s\)"),
        (FAMILY, "(self.hidden, inputs)", "(self.hidden, inputs + 1)", "hidden_sum"),
        (
            FAMILY,
            'genes["output"]',
            'genes["output"] - genes["output"].mean(axis=0)',
            "alone than among others",
        ),
        (FAMILY, "return VectorSpace(blocks, step_size=1.0)", "return blocks", "must return a VectorSpace"),
        (
            FAMILY,
            "        both =",
            '        builder.delay("last", "hidden_sum", 2)\n        both =',
            "with bits=2",
        ),
        (FAMILY, "inputs(bits=12)", 'inputs(); builder.delay("last", inputs.name, 3)', "give it bits=11"),
        (FAMILY, 'builder.join("both",', 'builder.combine("both", "sub",', "combine takes add, subtract"),
        (SEARCH, "self.rng.normal", "np.random.normal", "two ways from one seed"),
        (SEARCH, "self.spread", "self._spread", "differently from a checkpoint"),
        (
            SEARCH,
            "        self.mean = elites",
            "        self.log = {1}\n        self.mean = elites",
            "log cannot be saved",
        ),
        (SEARCH, "return self._asked", "return self._asked[1:]", "gave 49 genomes, but its batch_size is 50"),
        (SEARCH, "return self._asked", "return self._asked[:, 1:]", "finite genes"),
        (
            SEARCH,
            "fitness.max()",
            "fitness.best()",
            r"search raised AttributeError at .*my_search\.py, line \d+",
        ),
        (SEARCH, "def tell", "def told", "tell"),
    ],
)
def test_a_mistake_is_named_by_check_and_by_evolve(project, file, old, new, message):
    edit(project / file, old, new)
    with pytest.raises(InputError, match=message) as refusal:
        evolve(project)
    [finding] = api.check(project / "experiment.toml", ["task.velocities=false"]).findings
    assert (finding.severity, finding.message) == ("mistake", str(refusal.value))


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        (
            FAMILY,
            "class Shortcut",
            "class Shortcuts",
            "controller.family must read.*did you mean 'Shortcuts'",
        ),
        (FAMILY, "def write", "def wright", r"has no method write\(\)"),
        (SEARCH, "seed: int, origin", "origin", r"start must take \(self, space, seed, origin\)"),
        (SEARCH, "import numpy as np", "import nunpy", r"loading my_search\.py raised ModuleNotFoundError"),
    ],
)
def test_a_file_that_cannot_be_loaded_is_named(project, file, old, new, message):
    edit(project / file, old, new)
    with pytest.raises(InputError, match=message):
        api.check(project / "experiment.toml")
