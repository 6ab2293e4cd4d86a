"""Images and controllers for tests of the firmware and the harness."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from evoflash.circuit import operations as ops
from evoflash.circuit.circuit import Circuit
from evoflash.circuit.controller import Controller
from evoflash.firmware.builders import elf

from support.random_circuits import interface_of


def patched(image, folder, offset, code):
    """The image with other bytes in its BIN file, and all that it says of itself left as it was."""
    flash = bytearray(image.bin.read_bytes())
    flash[offset : offset + len(code)] = code
    (folder / "patched.bin").write_bytes(flash)
    return replace(image, bin=folder / "patched.bin")


def step_offset(image):
    return elf.symbols(image.elf)["controller_step"] & ~1


def delay_controller(channels, delays=1):
    """Gives back its inputs some steps later, so a step that ran twice shows."""
    ranges = [(-32767, 32767)] * channels
    names = [ops.INPUT, *(f"late{index}" for index in range(delays))]
    chain = [
        ops.Delay(name=name, source=source, size=channels, low=-32767, high=32767)
        for source, name in pairwise(names)
    ]
    last = ops.Select(name="out", source=names[-1], indices=np.arange(channels, dtype=np.int32)[None])
    return Controller(Circuit(interface_of(ranges, ranges), (*chain, last)), period=0.01)
