"""The worst control step and the flash of exported C, counted in emulators, with emlearn beside it.

    pip install ".[benchmarks]" && python benchmarks/device

The chips m0-gcc and m4-gcc need arm-none-eabi-gcc; atmega328p needs avr-gcc and libsimavr.
Every output and checksum is compared with the simulator's before a figure is printed.
"""

import argparse
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from chips import CHIPS, TooLargeError
from perceptron import reference

from evoflash.circuit.interpreter.machine import Machine
from evoflash.circuit.probe_inputs import boundary_vectors, random_vectors
from evoflash.codegen.export import render_c
from evoflash.evolve.experiment.catalogue import FAMILIES
from evoflash.evolve.run.resumable import evolve
from evoflash.firmware.builders.native import LEVELS

REFERENCE, PEER = "12-20-4", "emlearn"
PEER_STEPS = 20
PEER_TOLERANCE = 0.05 * 2047  # our tanh is a cubic; this only shows that both compute the same network


class Figures(NamedTuple):
    worst: int
    flash: int

    def __str__(self):
        return f"{self.worst:,} / {self.flash:,}"


def evolved(family, evaluations, folder):
    experiment = {
        "task": {"name": "coupled-pendulums"},
        "reality": {"vary_start": {}},
        "controller": {"family": family},
        "search": {"evaluations": evaluations},
    }
    return evolve(experiment, folder).controller


def simulated(controller, inputs):
    machine = Machine(controller.circuit)
    return [[*machine.step([row])[0].tolist(), *machine.checksums()] for row in inputs]


def measure(controller, optimize, chip, folder):
    interface = controller.interface
    for file, text in render_c(controller, "net", optimize=optimize).items():
        (folder / file).write_text(text, encoding="utf-8")
    try:
        flash = chip.build(folder, ["net"], [LEVELS[optimize]])
    except TooLargeError:
        return None
    inputs = np.concatenate([boundary_vectors(interface), random_vectors(interface)])
    run = chip.run(folder, ["net"], "net", inputs, len(interface.outputs))
    if run.rows != simulated(controller, inputs):
        raise SystemExit(f"{chip} differs from the simulator")
    return Figures(max(run.costs), flash)


def measure_peer(chip, folder):
    with np.errstate():  # importing emlearn makes every underflow an error, for the whole process
        from emlearn_peer import prepare

    controller, weights, biases = reference()
    chip, flags = prepare(folder, chip, weights, biases)
    flash = chip.build(folder, ["peer"], ["-O2", *flags])
    inputs = random_vectors(controller.interface)[:PEER_STEPS]
    run = chip.run(folder, ["peer"], "peer", inputs, len(biases[-1]))
    if np.abs(np.subtract(run.rows, simulated(controller, inputs))).max() > PEER_TOLERANCE:
        raise SystemExit("emlearn computes another network")
    return Figures(max(run.costs), flash)


def main():
    networks = [PEER, REFERENCE, *FAMILIES]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--networks", nargs="+", choices=networks, default=networks)
    parser.add_argument("--chips", nargs="+", choices=CHIPS, default=["m0", "m4", "rv32", "atmega328p"])
    parser.add_argument("--evaluations", type=int, default=2000, help="to evolve each family")
    options = parser.parse_args()

    def row(*cells):
        print("|", " | ".join("too large" if cell is None else str(cell) for cell in cells), "|", flush=True)

    print("Worst step in instructions (AVR: cycles) / bytes of flash\n")
    row("Network", "Optimize", *options.chips)
    row(*["---"] * (2 + len(options.chips)))
    chips = [CHIPS[name] for name in options.chips]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name in options.networks:
            if name == PEER:
                row(f"{PEER} {REFERENCE}", "", *(measure_peer(chip, folder) for chip in chips))
                continue
            controller = (
                reference()[0] if name == REFERENCE else evolved(name, options.evaluations, folder / name)
            )
            for optimize in LEVELS:
                row(name, optimize, *(measure(controller, optimize, chip, folder) for chip in chips))


if __name__ == "__main__":
    main()
