"""The harness's long trials. The tests run a share of each. This command runs the whole:

PYTHONPATH=tests python -m support.boards.harness_trials flips|soak
"""

import random
import re
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import psutil
from elftools.elf.elffile import ELFFile

from evoflash.codegen.export import render_c
from evoflash.evolve.run.resumable import evolve
from evoflash.firmware.build import build
from evoflash.hil.validate.harness import hil

from support.boards.altered_images import delay_controller, patched
from support.boards.faulty_line import FaultyLine
from support.random_circuits import random_mlp_controller

HOST_BOARD = str(Path(__file__).parent / "host")
TWELVE_IN_FOUR_OUT = random_mlp_controller(1, 12, 20, 4)


def table_offsets(controller, image):
    """Where in the image each byte of the controller's weights and tables is."""
    code = render_c(controller, "controller", optimize=image.optimize)["controller.c"]
    names = set(re.findall(r"static const \w+ (\w+)\[", code))
    with image.elf.open("rb") as stream:
        symbols = ELFFile(stream).get_section_by_name(".symtab").iter_symbols()
        tables = [(symbol["st_value"], symbol["st_size"]) for symbol in symbols if symbol.name in names]
    return [start + byte for start, size in tables for byte in range(size)]


def flipped_bits(controller, count):
    """The results on `count` micro:bit images, each with another bit flipped and every hash as it was."""
    with tempfile.TemporaryDirectory() as folder:
        image = build(controller, folder, optimize="size")
        flash = image.bin.read_bytes()
        bits = [(offset, bit) for offset in table_offsets(controller, image) for bit in range(8)]
        with FaultyLine(image) as line:
            assert hil(controller, ports=[line.port], image=image).passed
        for offset, bit in random.Random(0).sample(bits, count):
            damaged = patched(image, Path(folder), offset, bytes([flash[offset] ^ 1 << bit]))
            with FaultyLine(damaged) as line:
                yield hil(controller, ports=[line.port], image=image, traces=folder)


def soak(controller, frames):
    """The result, and the resident bytes of the harness and of the runtime at each tenth of the way."""
    here, memory = psutil.Process(), []

    def watch(stage, done):
        if done >= frames * (len(memory) + 1) / 10:
            (runtime,) = (child for child in here.children(recursive=True) if child.name() == "host.elf")
            memory.append((here.memory_info().rss, runtime.memory_info().rss))

    return hil(controller, emulate=HOST_BOARD, soak=frames, progress=watch), memory


def flips():
    for family in ("mlp", "c-honn", "esn", "neat"):
        experiment = {
            "task": {"name": "coupled-pendulums", "modules": 3},
            "reality": {"vary_start": {}},
            "controller": {"family": family},
        }
        with tempfile.TemporaryDirectory() as out:
            controller = evolve(experiment, out, overrides=["search.evaluations=1000"]).controller
        results = list(flipped_bits(replace(controller, experiment=None), 50))
        failed, stepped = (
            sum(not each.passed for each in results),
            sum(each.mismatches > 0 for each in results),
        )
        crashed = sum("; then" in str(each.failure) for each in results)
        print(
            f"{family}: {failed} of {len(results)} failed; {stepped} also mismatched, {crashed} crashed",
            flush=True,
        )


def long_soak():
    result, memory = soak(delay_controller(12, 2), 1_000_000)
    print(f"passed: {result.passed}, {result.steps:,} frames, {result.mismatches} mismatches")
    for name, sizes in zip(("harness", "runtime"), zip(*memory, strict=True), strict=True):
        print(f"{name}, KiB resident at each tenth:", *(size // 1024 for size in sizes))


if __name__ == "__main__":
    {"flips": flips, "soak": long_soak}[sys.argv[1]]()
