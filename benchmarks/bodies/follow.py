"""How well a blind controller's exported C follows fresh commands, in a loop of MuJoCo alone.

python benchmarks/bodies/follow.py BODY CONTROLLER
"""

import ctypes
import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import mujoco
import numpy as np

from evoflash import api

COMMANDS, SETTLING, JUDGED = 24, 2.0, 8.0  # the times are in seconds


def errors(body, controller_file, seed=2027):
    """The RMS errors of speed and turn rate, as shares of their tops."""
    stored = json.loads(Path(controller_file).read_text(encoding="utf-8"))
    tops = [stored["experiment"]["task"][key] for key in ("top_speed", "top_turn")]
    commands = np.random.default_rng(seed).uniform(-1, 1, (COMMANDS, 2)) * tops
    with TemporaryDirectory() as folder:
        api.body(body, Path(folder, "body.xml"))
        model = mujoco.MjModel.from_xml_path(f"{folder}/body.xml")
        api.export(controller_file, folder)
        compiler = [sys.executable, "-m", "ziglang", "cc", "-O1", "-shared"]
        subprocess.run([*compiler, "controller.c", "-o", "controller.so"], cwd=folder, check=True)
        library = ctypes.CDLL(f"{folder}/controller.so")
        achieved = [mean_motion(model, library, stored, command) for command in commands]
    return np.sqrt(np.mean((achieved - commands) ** 2, axis=0)) / tops


def mean_motion(model, library, stored, command):
    period, data, state = stored["period"], mujoco.MjData(model), ctypes.create_string_buffer(1 << 16)
    given = dict(zip(("command_speed", "command_turn"), command, strict=True))
    inputs = np.rint([(given[own["name"]] - own["offset"]) / own["scale"] for own in stored["inputs"]])
    inputs, outputs = inputs.astype(np.int16), np.zeros(len(stored["outputs"]), np.int16)
    scale, offset = np.array([(own["scale"], own["offset"]) for own in stored["outputs"]]).T
    driven = model.actuator_trnid[:, 0].tolist()
    places = [driven.index(model.joint(own["name"]).id) for own in stored["outputs"]]
    library.controller_reset(state)
    poses = []
    for _ in range(round((SETTLING + JUDGED) / period)):
        library.controller_step(state, inputs.ctypes, outputs.ctypes)
        data.ctrl[places] = outputs * scale + offset
        mujoco.mj_step(model, data, round(period / model.opt.timestep))
        poses.append(data.qpos[:7].copy())
    east, north, _, w, x, y, z = np.array(poses[round(SETTLING / period) - 1 :]).T
    heading = np.unwrap(np.arctan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z)))
    ahead = np.diff(east) * np.cos(heading[1:]) + np.diff(north) * np.sin(heading[1:])
    return ahead.sum() / JUDGED, (heading[-1] - heading[0]) / JUDGED


if __name__ == "__main__":
    speed, turn = errors(*sys.argv[1:])
    print(f"| Speed error | Turn error |\n|---|---|\n| {speed:.3f} | {turn:.3f} |")
