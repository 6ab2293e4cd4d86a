"""Nothing made from an earlier controller stays in a folder as if it were current, and no user's file is lost."""

import json
import shutil

import pytest

from evoflash import api
from evoflash.common.errors import InputError
from evoflash.common.owned_files import digest
from evoflash.firmware.build import build_module, build_robot
from evoflash.firmware.hardware.robot_file import Module

from support.boards.micropython_bench import passing_through
from support.boards.robots import robot_of
from support.command_line import evoflash_json

OLD, NEW = passing_through(), passing_through(1024)
EXPERIMENT = {
    "task": {"name": "coupled-pendulums", "modules": 1},
    "reality": {"vary_start": {}},
    "search": {"evaluations": 20},
}
FURTHER = ["search.evaluations=600"]
RUN_FILES = {"checkpoint.npz", "controller.json", "history.csv"}


def files_in(folder):
    return {str(file.relative_to(folder)) for file in folder.rglob("[!.]*") if file.is_file()}


def edit(file):
    file.write_bytes(file.read_bytes() + b"mine")


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("filled")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("evoflash.reports.pictures.run.FRAMES", 2)
        controller = api.run(EXPERIMENT, folder).evolution.controller
    assert api.hil_with_reports(controller, folder, emulate="microbit").passed
    api.export(controller, folder, target="micropython", name="walk")
    api.report(folder, brief=True)
    return folder


@pytest.fixture
def out(filled, tmp_path, monkeypatch):
    monkeypatch.setattr("evoflash.reports.pictures.run.FRAMES", 2)
    return shutil.copytree(filled, tmp_path / "out")


def test_evolving_further_removes_all_that_was_made_from_the_last_controller(out, tmp_path):
    (tmp_path / "e.toml").write_text(
        'task = { name = "coupled-pendulums", modules = 1 }\nreality.vary_start = {}\nsearch.evaluations = 600'
    )
    (note,) = evoflash_json("evolve", tmp_path / "e.toml", "--out", out)["notes"]
    assert files_in(out) == RUN_FILES
    assert all(name in note for name in ("removed", "firmware", "hil.json", "report.html", "walk.py"))


def test_the_same_controller_keeps_everything(out):
    before = files_in(out)
    assert api.evolve(EXPERIMENT, out).notes == []
    assert files_in(out) == before


def test_the_users_work_is_named_and_kept(out):
    shutil.copytree(out / "firmware", out / "spare")
    shutil.copy(out / "firmware/microbit.hex", out / "firmware/good.hex")
    api.export(OLD, out / "c", name="other")
    edited = ["c/controller.c", "firmware/microbit.hex", "fitness.png", "hil.html", "report.html"]
    for name in edited:
        edit(out / name)
    _, note = api.evolve(EXPERIMENT, out, FURTHER).notes
    assert set(note.split(": ")[1].split(", ")) == {*edited, "spare"}
    kept = {*edited, "firmware/good.hex", "spare/microbit.hex", "c/other.c"}
    assert kept <= files_in(out)
    assert files_in(out).isdisjoint({"c/controller.h", "firmware/microbit.bin", "hil.json", "robot.gif"})


def test_a_run_draws_around_an_edited_picture(out):
    edit(out / "fitness.png")
    result = api.run(EXPERIMENT, out, FURTHER)
    assert result.validation.passed
    assert (out / "fitness.png").read_bytes().endswith(b"mine")
    assert out / "robot.gif" in result.files
    assert "fitness.png" in result.evolution.notes[-1]


def test_a_run_that_stops_half_way_leaves_nothing_of_the_last_one(out):
    def interrupt(stage, *more, **note):
        if stage == "drawing":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        api.run(EXPERIMENT, out, FURTHER, progress=interrupt)
    assert files_in(out) == RUN_FILES


@pytest.mark.parametrize("names_its_controller", [True, False], ids=["now", "as in 0.2.0"])
@pytest.mark.parametrize("board", ["microbit", "micropython", "arduino"])
def test_a_build_removes_another_boards_image_only_of_another_controller(
    board, names_its_controller, tmp_path
):
    last = "arduino" if board == "micropython" else "micropython"
    api.build(NEW, tmp_path / "alone", board=last)
    first = api.build(OLD, tmp_path / "out", board=board)
    if not names_its_controller:
        (record,) = (tmp_path / "out").rglob("*.build.json")
        digests = [each for own in json.loads(record.read_text())["files"].values() for each in own]
        record.write_text(json.dumps({"format": "evoflash-build", "version": 1, "sha256": digests}))
    api.build(OLD, tmp_path / "out", board=last)
    assert first.files[0].exists() == names_its_controller
    api.build(NEW, tmp_path / "out", board=last)
    assert files_in(tmp_path / "out") == files_in(tmp_path / "alone")


def test_no_module_keeps_an_earlier_controller(tmp_path):
    robot = robot_of(tmp_path, *[{"board": "micropython"}] * 3)
    build_robot(OLD, robot, tmp_path / "out")
    build_robot(NEW, robot, tmp_path / "out", module=1)
    assert [folder.name for folder in (tmp_path / "out").iterdir()] == ["module-1"]


def test_a_hook_file_goes_when_the_module_has_none(tmp_path):
    (tmp_path / "hooks.c").write_text("")
    wires = {"sensors": {"angle": {"adc": "A0"}}, "actuators": {"motor": {"pwm": 5, "safe_duty": 50}}}
    for hooks in (str(tmp_path / "hooks.c"), None):
        image = build_module(
            OLD, Module.model_validate({"board": "arduino", "hooks": hooks, **wires}), tmp_path
        )
        assert (image.library / "src/user_hooks.c").exists() == bool(hooks)


@pytest.mark.parametrize(
    ("first", "last"), [("c", "micropython"), ("micropython", "arduino"), ("arduino", "c")]
)
def test_an_export_removes_another_target_only_of_another_controller_and_the_same_name(first, last, tmp_path):
    (tmp_path / "mine.py").write_text("mine")
    named = api.export(OLD, tmp_path, target=first, name="walk")
    earlier = api.export(OLD, tmp_path, target=first)
    api.export(OLD, tmp_path, target=last)
    assert all(file.exists() for file in earlier)
    written = api.export(NEW, tmp_path, target=last)
    assert {tmp_path / name for name in files_in(tmp_path)} == {*named, *written, tmp_path / "mine.py"}


def test_an_edited_leftover_stops_a_build_or_an_export_and_is_named(tmp_path):
    edit(api.export(OLD, tmp_path)[1])
    edit(api.build(OLD, tmp_path, board="micropython").files[0])
    before = files_in(tmp_path)
    with pytest.raises(InputError, match=r"another controller.*controller\.c"):
        api.export(NEW, tmp_path, target="micropython")
    with pytest.raises(InputError, match=r"another controller.*ef_config\.py"):
        api.build(NEW, tmp_path, board="arduino")
    assert files_in(tmp_path) == before


@pytest.mark.parametrize("name", ["history.csv", "controller.json"])
@pytest.mark.parametrize("linked", [False, True], ids=["edited", "linked"])
def test_a_finished_run_moves_the_users_file_aside(out, name, linked, caplog):
    mine = (out / name).read_bytes() + b"\n"
    if linked:
        (out / name).unlink()
        (out / name).symlink_to(out.with_name("elsewhere"))
    (out / name).write_bytes(mine)
    result = api.evolve(EXPERIMENT, out, FURTHER)
    kept = out / name.replace(".", "-earlier-1.")
    assert files_in(out) == {*RUN_FILES, kept.name}
    assert (kept.read_bytes(), kept.is_symlink()) == (mine, linked)
    assert api.Controller.load(result.path).hash == result.controller.hash
    assert kept.name in caplog.text


@pytest.mark.parametrize("name", ["report.html", "report-figures/fitness.png"])
def test_a_report_replaces_no_edited_page_or_figure(out, name):
    edit(out / name)
    with pytest.raises(InputError, match=f"{name} exists"):
        api.report(out, brief=True)
    assert (out / name).read_bytes().endswith(b"mine")


def test_a_report_of_0_2_0_is_kept_beside_the_new_one(out):
    (out / ".report.json").unlink()
    (out / "report-figures/.written").write_text("fitness.png")
    edit(out / "report.html")
    api.report(out, brief=True)
    assert {"report.html", "report-figures-earlier-1/fitness.png"} <= files_in(out)
    assert (out / "report-earlier-1.html").read_bytes().endswith(b"mine")


def test_a_record_cannot_name_a_file_outside_its_folder(tmp_path):
    (tmp_path / "mine").write_text("mine")
    (tmp_path / "out").mkdir()
    files = {name: {digest(b"mine"): OLD.hash} for name in ("../mine", str(tmp_path / "mine"))}
    (tmp_path / "out/uno.build.json").write_text(
        json.dumps({"format": "evoflash-build", "version": 2, "files": files})
    )
    api.build(NEW, tmp_path / "out", board="micropython")
    assert (tmp_path / "mine").exists()


def test_an_export_two_folders_down_is_named(tmp_path):
    api.export(api.evolve(EXPERIMENT, tmp_path).path, tmp_path / "exports/c")
    [note] = api.evolve(EXPERIMENT, tmp_path, ["search.evaluations=600"]).notes
    assert note == "outdated, but left alone since it may be your work: exports/c"
