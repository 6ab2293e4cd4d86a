"""Counts the instructions of an image's control step, by calling it on an emulated core."""

from functools import cache

import numpy as np
lazy from unicorn import UC_HOOK_BLOCK, arm_const
lazy from unicorn.arm_const import UC_ARM_REG_LR, UC_ARM_REG_R0, UC_ARM_REG_R1, UC_ARM_REG_R2

from ..circuit.controller import ControllerLike, as_controller
from ..circuit.probe_inputs import boundary_vectors, random_vectors
from ..common.errors import InputError
from .builders import elf
from .hardware.board_file import load_board
from .image import Image
lazy from .emulators.cortex_m0 import THUMB, CortexM0, Memory

# Arguments live outside the board's RAM, whose layout is the linker's business.
SCRATCH = 0x30000000
BUFFER_BYTES = 0x1000
CORES = {"cortex_m0": "UC_CPU_ARM_CORTEX_M0", "cortex_m4": "UC_CPU_ARM_CORTEX_M4"}
FIRST_HALF_OF_WIDE_INSTRUCTION = 0xE8  # and above, in a halfword's high byte
_counts: dict[str, int] = {}  # by build hash, since counting is slow


def worst_step_instructions(controller: ControllerLike, image: Image) -> int | None:
    """The most instructions that a step takes over the harness's boundary and random vectors.

    Each count is exact, but other inputs might take a longer path. These are instructions, not cycles.
    None for a board whose core is not one of `CORES`.
    """
    controller = as_controller(controller)
    if controller.hash != image.controller_hash:
        raise InputError(f"the image for {image.board} was built from another controller")
    if image.build_hash in _counts:
        return _counts[image.build_hash]
    chip = load_board(image.board_reference).core()
    if chip is None or chip.cpu not in CORES:
        return None
    memory = Memory(*chip.memory)
    core = CortexM0(image.file(".bin").read_bytes(), memory, getattr(arm_const, CORES[chip.cpu]))
    address = elf.symbols(image.file(".elf"))
    inputs, outputs, state = (SCRATCH + index * BUFFER_BYTES for index in range(3))
    core.uc.mem_map(SCRATCH, 2 * BUFFER_BYTES + memory.ram_size)
    blocks: list[tuple[int, int]] = []
    core.uc.hook_add(UC_HOOK_BLOCK, lambda uc, start, size, data: blocks.append((start, size)))

    @cache
    def instructions_in(start: int, size: int) -> int:
        code = core.uc.mem_read(start, size)
        count = position = 0
        while position < size:
            position += 4 if code[position + 1] >= FIRST_HALF_OF_WIDE_INSTRUCTION else 2
            count += 1
        return count

    def call(function: str) -> int:
        back = memory.flash_origin  # the vector table, where no code runs
        for register, value in ((UC_ARM_REG_R0, state), (UC_ARM_REG_R1, inputs), (UC_ARM_REG_R2, outputs)):
            core.uc.reg_write(register, value)
        core.uc.reg_write(UC_ARM_REG_LR, back | THUMB)
        blocks.clear()
        core.pc = address[function]
        core.run(until=back)
        return sum(instructions_in(*block) for block in blocks)

    call("controller_reset")
    worst = 0
    for row in np.concatenate([boundary_vectors(controller.interface), random_vectors(controller.interface)]):
        core.uc.mem_write(inputs, row.astype("<i2").tobytes())
        worst = max(worst, call("controller_step"))
    return _counts.setdefault(image.build_hash, worst)
