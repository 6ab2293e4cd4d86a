import base64
import shutil
from html.parser import HTMLParser

import numpy as np
import pytest

from evoflash.common.errors import InputError
from evoflash.evolve.run.resumable import evolve
from evoflash.evolve.study import runner, store
from evoflash.evolve.study.design import load_study
from evoflash.evolve.study.job import work
from evoflash.reports.results import report
from evoflash.reports.results.figures import best_so_far
from evoflash.reports.results.panels import panels_of
from evoflash.reports.results.statistics import can_be_significant, holm, pairwise

from support.command_line import evoflash_json
from support.studies import write_study

HOSTILE = r"<script>alert(1)</script> $\frac{ & 日本"


class Parsed(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def values(self, attribute):
        return [attributes[attribute] for _, attributes in self.tags if attribute in attributes]


@pytest.fixture
def study(monkeypatch):
    monkeypatch.setattr(runner, "run_locally", lambda jobs, workers: (work(job) for job in jobs))
    return runner.study


def test_the_tests_equal_a_worked_example():
    low, high, mixed = [1, 2, 3, 4, 5], [6, 7, 8, 9, 10], [0, 2.5, 3.5, 4.5, 11]
    tests = pairwise([low, high, mixed])
    assert (tests[0, 1].effect, tests[1, 0].effect, tests[2, 0].effect) == pytest.approx((0, 1, 14 / 25))
    assert (tests[0, 1].p, tests[0, 1].corrected) == pytest.approx((2 / 252, 6 / 252))
    assert [tests[pair].significant for pair in ((0, 1), (0, 2))] == [True, False]
    assert holm([0.04, 0.01, 0.03, 0.5]) == pytest.approx([0.09, 0.04, 0.09, 0.5])
    assert pairwise([[1, 1], [1, 1]])[0, 1].corrected == 1
    assert [can_be_significant(sizes) for sizes in ([3, 3], [4, 4], [5] * 10, [7] * 10)] == [False, True] * 2


def test_a_curve_holds_each_record_until_the_next():
    curve = best_so_far([(10, 1.0), (30, 2.0)], np.array([9.0, 10, 29, 30, 99]))
    np.testing.assert_array_equal(curve, [np.nan, 1, 1, 2, 2])


def test_where_most_runs_solve_the_faster_search_wins(tmp_path):
    grid = {"search.population": [6, 8], "task.velocities": [True, False]}
    budget = {"when": {"task.velocities": False}, "set": {"search.evaluations": 9000}}
    data = {"seeds": 5, "task": {"name": "double-pole"}, "grid": grid, "case": [budget]}
    design = load_study(data).design
    store.save_design(tmp_path, design)
    for case in design.cases[::2]:
        for seed in range(1, 6):
            count = 100 * case.settings["search.population"] + seed
            facts = {"fitness": 1.0, "solved": True, "evaluations": count, "records": [(count, 1.0)]}
            store.record(tmp_path, store.Run(case=case.name, seed=seed, **facts), None)
    [panel] = panels_of(design, store.load_runs(tmp_path))
    assert (panel.title, panel.measure) == ("task.velocities = true", "evaluations")
    page = Parsed(report(tmp_path, brief=True).page)
    assert [kind for kind in page.values("class") if kind in ("better", "worse")] == ["better", "worse"]
    assert "10 of 20" in page.text


def test_a_studys_page_is_self_contained_and_keeps_text_as_text(tmp_path, study):
    top = f"seeds = 2\ntransfer = [1, 2]\ntitle = '{HOSTILE}'"
    file = write_study(tmp_path, top, f"title = '{HOSTILE}'\ntask.fault = ['', '{HOSTILE}']")
    study(file, tmp_path / "out")
    result = report(tmp_path / "out")
    page = Parsed(result.page)
    assert not {"script", "link"} & {tag for tag, _ in page.tags}
    assert page.text.count(HOSTILE) >= 5  # title, heading, panel, failed case, cause
    assert [path.name for path in result.figures] == ["1-results.png", "1-transfer.png", "1-cost.png"]
    embedded = [base64.b64decode(source.partition(";base64,")[2]) for source in page.values("src")]
    assert embedded == [path.read_bytes() for path in result.figures]

    (tmp_path / "out/report-figures/mine.png").touch()
    report(tmp_path / "out", brief=True)
    left = {path.name for path in (tmp_path / "out/report-figures").glob("*.png")}
    assert left == {"1-results.png", "1-transfer.png", "mine.png"}


def test_a_task_file_runs_only_when_named(tmp_path, monkeypatch):
    write_study(tmp_path)
    monkeypatch.chdir(tmp_path)
    evolve({"task": {"name": "robot.py:Walker", "engine": "python"}, "search": {"evaluations": 3}}, ".")
    with (tmp_path / "robot.py").open("a") as source:
        source.write("Path('ran').touch()\n")
    assert "--task" in report(".", brief=True).left_out[0]
    with pytest.raises(InputError, match="not the task here"):
        report(".", task="robot.py:Runner")
    assert not (tmp_path / "ran").exists()
    result = report(".", task="robot.py:Walker", brief=True)
    assert (result.left_out, (tmp_path / "ran").exists()) == ([], True)
    assert "robustness.png" in [path.name for path in result.figures]


def test_a_runs_page(tmp_path, three_carts):
    out = shutil.copytree(three_carts.path.parent, tmp_path / "run")
    result = evoflash_json("report", out)
    names = {path.name for path in (out / "report-figures").iterdir() if str(path) in result["figures"]}
    assert names == {"fitness.png", "champion.gif", "robustness.png", "transfer.png"}
    text = Parsed(out / "report.html").text
    assert f"{three_carts.fitness:.4g}" in text
    assert "Instructions a step" in text
    assert all(channel.name in text for channel in three_carts.controller.interface.inputs)


def test_a_report_replaces_nothing_of_the_users(tmp_path, three_carts):
    with pytest.raises(InputError, match="not the output folder"):
        report(tmp_path)
    shutil.copy(three_carts.path, tmp_path)
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(InputError, match="not written by evoflash"):
        report(tmp_path)
    assert (tmp_path / "report.html").read_text() == "mine"
