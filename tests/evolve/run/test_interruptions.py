import os
import shutil
import signal
import subprocess
import sys
import time

import pytest

from evoflash.common.errors import InputError
from evoflash.evolve.analysis.evaluate import evaluate
from evoflash.evolve.run.resumable import evolve

from support.command_line import COMMAND

SMALL = {
    "task": {"name": "coupled-pendulums"},
    "reality": {"vary_start": {"angle": 0}},
    "search": {"evaluations": 200},
}


def test_an_unfinished_run_leaves_its_best_controller(tmp_path, monkeypatch):
    def stop(stage, done, *rest):
        if done > 1500:
            raise KeyboardInterrupt

    monkeypatch.setattr("evoflash.evolve.run.resumable.CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr("evoflash.evolve.run.resumable._WORK_PER_CHECKPOINT", 0)
    with pytest.raises(KeyboardInterrupt):
        evolve(SMALL, tmp_path, ["search.evaluations=1600"], progress=stop)
    early = evaluate(tmp_path / "best-so-far.json").fitness
    assert early in dict(evolve(SMALL, tmp_path, ["search.evaluations=1600"]).records).values()
    assert not (tmp_path / "best-so-far.json").exists()


def test_ctrl_c_ends_a_batch_that_would_take_an_hour_and_frees_the_folder(tmp_path):
    (tmp_path / "e.toml").write_text(
        'task.name = "foraging"\nreality.trials = 1000\nsearch.population = 5000'
    )
    with subprocess.Popen([*COMMAND, "evolve", tmp_path / "e.toml", "--out", tmp_path / "out"]) as process:
        try:
            while not (tmp_path / "out/checkpoint.npz").exists():
                assert process.poll() is None
                time.sleep(0.05)
            time.sleep(1)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130
        finally:
            process.kill()
    assert evolve(SMALL, tmp_path / "out").evaluations == 200


def test_another_controller_put_in_the_folder_is_kept(tmp_path, three_carts):
    evolve(SMALL, tmp_path)
    shutil.copy(three_carts.path, tmp_path)
    with pytest.raises(InputError, match="from another experiment"):
        evolve(SMALL, tmp_path)


def test_no_damage_to_a_checkpoint_gives_another_error_or_result(tmp_path):
    whole = evolve(SMALL, tmp_path, ["controller.hidden=1"])
    content = (tmp_path / "checkpoint.npz").read_bytes()
    for place in range(len(content) - 700, len(content), 9):
        (tmp_path / "checkpoint.npz").write_bytes(
            content[:place] + bytes([content[place] ^ 0x41]) + content[place + 1 :]
        )
        try:
            outcome = evolve(SMALL, tmp_path, ["controller.hidden=1"]).controller.hash
        except InputError as error:
            outcome = str(error)
        assert outcome == whole.controller.hash or "damaged" in outcome


def test_a_damaged_or_unusable_compile_cache_costs_only_time(tmp_path):
    code = (
        "from evoflash.common.jit.compile import *\ndef more(a: int): return a + 1\n"
        "assert compile_native(more).bind(a=4)() == 5"
    )

    def compile_in(cache):
        subprocess.run(
            [sys.executable, "-P", "-c", code], env=os.environ | {"EVOFLASH_CACHE": str(cache)}, check=True
        )

    compile_in(tmp_path)
    [index] = tmp_path.rglob("*.nbi")
    index.write_bytes(b"")
    compile_in(tmp_path)
    (tmp_path / "file").touch()
    compile_in(tmp_path / "file")


def test_ctrl_c_while_llvm_calls_back_is_not_lost(tmp_path):
    script = """
import signal
from numba.core.codegen import JITCodeLibrary
from evoflash.circuit.interpreter.kernel import compiled_step

hook, sent = JITCodeLibrary._object_compiled_hook, []

def interrupted(module, code):
    if not sent:
        sent.append(True)
        signal.raise_signal(signal.SIGINT)
    hook(module, code)

JITCodeLibrary._object_compiled_hook = interrupted
try:
    compiled_step()
except KeyboardInterrupt:
    print("stopped")
"""
    environment = os.environ | {"EVOFLASH_CACHE": str(tmp_path)}
    assert subprocess.check_output([sys.executable, "-P", "-c", script], env=environment) == b"stopped\n"
