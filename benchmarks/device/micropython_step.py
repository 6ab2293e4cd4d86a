"""One step of a 12-20-4 MLP on MicroPython's Unix port: both exported forms, beside plain floats.

python benchmarks/device/micropython_step.py    # needs `micropython` on the PATH
"""

import resource
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from perceptron import reference

from evoflash.codegen.export import render_micropython

STEPS, REPEATS = 40_000, 3

FLOATS = """
from math import tanh
LAYERS = %r

class Controller:
    def step(self, inputs, outputs):
        values = inputs
        for rows, biases in LAYERS:
            results = []
            for row, total in zip(rows, biases):
                for i in range(len(row)):
                    total += row[i] * values[i]
                results.append(tanh(total))
            values = results
        outputs[:] = values
"""
LOOP = """
from array import array
import net
def run(step, rows, outputs):
    for i in range(%d):
        step(rows[i & 15], outputs)
run(net.Controller().step, %s, %s)
"""


def cpu_seconds(folder, script):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(["micropython", "-c", script], cwd=folder, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def microseconds(module, rows, outputs):
    """CPU time of a step: the best of several runs, less that of starting up."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "net.py").write_text(module)
        idle, busy = (
            min(cpu_seconds(folder, LOOP % (steps, rows, outputs)) for _ in range(REPEATS))
            for steps in (0, STEPS)
        )
    return (busy - idle) / STEPS * 1e6


def main():
    controller, weights, biases = reference()
    layers = [(rows.tolist(), bias.tolist()) for rows, bias in zip(weights, biases, strict=True)]
    raw = np.random.default_rng(0).integers(-2047, 2048, (16, len(controller.interface.inputs)))
    floats = microseconds(FLOATS % layers, (raw / 2047).tolist(), "[]")
    print(f"{'floats':10}{floats:7.1f} us")
    for form in ("bytecode", "viper"):
        module = render_micropython(controller, "net", viper=form == "viper")["net.py"]
        rows = f"[array('h', row) for row in {raw.tolist()}]"
        time = microseconds(module, rows, f"array('h', {[0] * len(biases[-1])})")
        print(f"{form:10}{time:7.1f} us  {floats / time:5.1f}x")


if __name__ == "__main__":
    main()
