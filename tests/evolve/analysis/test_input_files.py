import numpy as np
import pytest

from evoflash.circuit import operations as ops
from evoflash.circuit.circuit import Circuit
from evoflash.circuit.controller import Controller
from evoflash.common.errors import InputError
from evoflash.evolve.analysis.replay import replay
from evoflash.evolve.experiment.experiment import load_experiment

from support.oracle import Oracle
from support.random_circuits import interface_of

TASK = '[task]\nname = "coupled-pendulums"\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "task is missing"),
        ("[task", "not valid TOML"),
        ("sed = 1\n" + TASK, "unknown key sed; did you mean 'seed'"),
        (TASK + "moduls = 3", "unknown key task.moduls; did you mean 'modules'"),
        (TASK + 'modules = "3"', "task.modules: should be a valid integer, not '3'"),
        (TASK + "modules = 6", "task.modules: should be less than or equal to 5"),
        (TASK + "velocities = 1", "task.velocities: should be a valid boolean"),
        (TASK + '[controller]\nfamily = "mpl"', "controller.family: 'mpl' is unknown; did you mean 'mlp'"),
        (TASK + "[search]\nevaluatons = 5", "search.evaluatons; did you mean 'evaluations'"),
        (TASK + "[reality]\nsensor_noise = 2", "reality.sensor_noise: should be less than or equal to 1"),
        (TASK + "[search]\nevaluations = 0", "search.evaluations"),
        (TASK + "[search]\nstep_size = nan", "search.step_size"),
    ],
)
def test_a_bad_experiment_is_refused_with_its_cause(tmp_path, text, message):
    (tmp_path / "e.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_experiment(tmp_path / "e.toml")


def test_an_experiment_saved_on_windows_reads_the_same(tmp_path):
    (tmp_path / "e.toml").write_bytes(b'\xef\xbb\xbf[task]\r\nname = "Coupled-Pendulums"\r\n')
    assert load_experiment(tmp_path / "e.toml") == load_experiment({"task": {"name": "coupled-pendulums"}})


@pytest.fixture
def recording(three_carts):
    names = [channel.name for channel in three_carts.controller.interface.inputs]
    rows = np.random.default_rng(0).integers(-50, 200, (5, len(names))).tolist()
    rows[0][0] = 10**12
    oracle = Oracle(three_carts.controller.circuit)
    return [names, *([str(value) for value in row] for row in rows)], [oracle.step(row) for row in rows]


@pytest.mark.parametrize(
    "save",
    [
        lambda rows: "\n".join(map(",".join, rows)),
        lambda rows: "'" + "\n".join(map(",".join, rows)),
        lambda rows: "\ufeff" + "\r\n".join(map(";".join, rows)).upper() + "\r\n;;\r\n",
        lambda rows: "Bench run, Monday\n\n" + "\n\n".join("\t".join(["time", *row[::-1]]) for row in rows),
    ],
)
def test_replay_reads_files_as_people_save_them(three_carts, recording, tmp_path, save):
    (tmp_path / "in.csv").write_bytes(save(recording[0]).encode())
    assert replay(three_carts.path, tmp_path / "in.csv").tolist() == recording[1]


@pytest.mark.parametrize(
    ("row", "cell", "message"),
    [
        (0, "pole", "lacks the channel 'pole_lower_left'"),
        (2, "0.5", "line 3"),
        (2, "1.000", "line 3"),
        (2, "1,2", "13 cells"),
    ],
)
def test_replay_names_what_it_cannot_read(three_carts, recording, tmp_path, row, cell, message):
    recording[0][row][1] = cell
    (tmp_path / "in.csv").write_text("\n".join(map(",".join, recording[0])))
    with pytest.raises(InputError, match=message):
        replay(three_carts.path, tmp_path / "in.csv")


@pytest.fixture
def long_recording(tmp_path):
    """Several blocks of rows, for a controller that adds up its inputs and so forgets nothing."""
    before = ops.Delay(name="before", source="total", size=1, low=-999, high=999)
    added = ops.Combine(name="added", source="input", other="before", function="add")
    limits = {"gain": 1, "offset": 0, "shift": 0, "low": -999, "high": 999}
    total = ops.Rescale(name="total", source="added", **{k: np.array([v]) for k, v in limits.items()})
    controller = Controller(Circuit(interface_of([(-1, 1)], [(-999, 999)]), (before, added, total)), 0.01)
    rows = np.random.default_rng(0).integers(-1, 2, (120_000, 1))
    lines = [f"note,{controller.interface.inputs[0].name}", *(f"0.5,{value}" for value in rows[:, 0])]

    def replay_lines():
        (tmp_path / "in.csv").write_text("\n".join(lines), encoding="utf-8")
        return replay(controller, tmp_path / "in.csv")

    return controller, rows, lines, replay_lines


def test_a_long_replay_keeps_its_state_from_block_to_block(long_recording):
    controller, rows, lines, replay_lines = long_recording
    lines[50_000] = f'"a note, across\ntwo blocks",{rows[49_999, 0]}.0'
    for outputs in (replay_lines(), *(replay(controller, own) for own in (rows, rows * 1.0, rows.tolist()))):
        assert np.array_equal(outputs, rows.cumsum(axis=0))


def test_a_fault_far_down_is_named_by_its_line_or_row(long_recording):
    controller, rows, lines, replay_lines = long_recording
    lines[50_000], lines[60_000], lines[110_000] = '"two\nlines",0', "", "x,1e0"
    with pytest.raises(InputError, match=r"line 110002, .*'1e0' is not a plain whole number"):
        replay_lines()
    for bad in ([0.5], [np.inf], [1, 2]):
        with pytest.raises(InputError, match="row 110001 does not hold 1 whole"):
            replay(controller, [*rows[:110_000].tolist(), bad])


def test_a_checkpoint_given_as_a_controller_is_called_one(three_carts):
    with pytest.raises(InputError, match=r"is a checkpoint.*controller\.json beside it"):
        Controller.load(three_carts.path.with_name("checkpoint.npz"))
