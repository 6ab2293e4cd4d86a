"""Compiles exported C for a chip and runs it in an emulator.

    python benchmarks/device/chips.py CHIP FOLDER [FLAG ...] < steps.json

Standard input reads {"NAME": {"inputs": [[...], ...], "outputs": COUNT}}, for each NAME.c in FOLDER.
It prints a row for each step of each NAME: the outputs, then the checksum.
"""

import argparse
import json
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from itertools import batched
from pathlib import Path
from typing import NamedTuple

import numpy as np
import unicorn
from elftools.elf.elffile import ELFFile
from unicorn import arm_const as arm, riscv_const as riscv

from evoflash.firmware.builders.elf import symbols

HERE = Path(__file__).parent
SECTIONS = ("-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections")
VERBS = ("step", "reset", "checksum")
FLASH, RAM, REGION_BYTES = 0x100000, 0x20000000, 0x100000
LINKER_SCRIPT = f"""
SECTIONS {{
    .text {FLASH:#x} : {{ *(.text*) *(.rodata*) *(.srodata*) }}
    .data {RAM:#x} : {{ *(.data*) *(.sdata*) }}
    .bss : {{ *(.bss*) *(.sbss*) }}
    /DISCARD/ : {{ *(.ARM.exidx*) *(.eh_frame*) }}
}}
"""


class Run(NamedTuple):
    rows: list[list[int]]  # for each step: the outputs, then the checksum
    costs: list[int]


class TooLargeError(Exception):
    pass


def call(folder, *command, **options):
    result = subprocess.run(command, cwd=folder, capture_output=True, **options)
    if result.returncode:
        raise RuntimeError(f"{command[0]} gave status {result.returncode}: {result.stderr.decode()[:4000]}")
    return result.stdout


def loaded_sections(program):
    with program.open("rb") as stream:
        sections = [s for s in ELFFile(stream).iter_sections() if s.name in (".text", ".data")]
        return [(section["sh_addr"], section.data()) for section in sections]


@dataclass(frozen=True)
class Core:
    """A 32-bit core under unicorn. A cost is a count of instructions."""

    compiler: tuple[str, ...]
    model: int | None  # of an Arm; None is a 32-bit RISC-V
    libraries: tuple[str, ...] = ()

    def build(self, folder, names, flags):
        """Links NAME.c for each name. Gives the bytes of flash, library routines included."""
        roots = [f"{name}_{verb}" for name in names for verb in VERBS]
        (folder / "link.ld").write_text(f"EXTERN({' '.join(roots)}){LINKER_SCRIPT}")
        (folder / "all.c").write_text("".join(f'#include "{name}.c"\n' for name in names))
        link = ["-T", "link.ld", f"-Wl,-e,{roots[0]}", "all.c", *self.libraries, "-o", "image.elf"]
        call(folder, *self.compiler, "-std=c99", *SECTIONS, *flags, *link)
        return sum(len(data) for _, data in loaded_sections(folder / "image.elf"))

    def run(self, folder, names, name, inputs, outputs):
        is_arm = self.model is not None
        if is_arm:  # With UC_MODE_MCLASS, unicorn would ignore the model.
            uc = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)
            uc.ctl_set_cpu_model(self.model)
            registers = [getattr(arm, f"UC_ARM_REG_{r}") for r in ("R0", "R1", "R2", "SP", "LR")]
        else:
            uc = unicorn.Uc(unicorn.UC_ARCH_RISCV, unicorn.UC_MODE_RISCV32)
            registers = [getattr(riscv, f"UC_RISCV_REG_{r}") for r in ("A0", "A1", "A2", "SP", "RA")]
        uc.mem_map(FLASH, REGION_BYTES, unicorn.UC_PROT_READ | unicorn.UC_PROT_EXEC)
        uc.mem_map(RAM, REGION_BYTES, unicorn.UC_PROT_READ | unicorn.UC_PROT_WRITE)
        for start, data in loaded_sections(folder / "image.elf"):
            uc.mem_write(start, data)
        address = symbols(folder / "image.elf")
        state, given, taken, stack = (RAM + REGION_BYTES // 8 * part for part in (4, 5, 6, 8))
        back = FLASH + REGION_BYTES - 4
        uc.mem_write(state, b"\xa5" * (given - state))
        blocks = []
        uc.hook_add(unicorn.UC_HOOK_BLOCK, lambda uc, start, size, data: blocks.append((start, size)))

        @cache
        def instructions(start, size):
            code, position, count = uc.mem_read(start, size), 0, 0
            while position < size:
                is_wide = code[position + 1] >= 0xE8 if is_arm else code[position] & 3 == 3
                position, count = position + (4 if is_wide else 2), count + 1
            return count

        def invoke(verb):
            for register, value in zip(registers, (state, given, taken, stack, back | is_arm), strict=True):
                uc.reg_write(register, value)
            blocks.clear()
            uc.emu_start(address[f"{name}_{verb}"], back)
            return uc.reg_read(registers[0])

        invoke("reset")
        run = Run([], [])
        for row in np.asarray(inputs, "<i2"):
            uc.mem_write(given, row.tobytes())
            invoke("step")
            run.costs.append(sum(instructions(*block) for block in blocks))
            run.rows.append(
                [*np.frombuffer(uc.mem_read(taken, 2 * outputs), "<i2").tolist(), invoke("checksum")]
            )
        return run


@dataclass(frozen=True)
class Avr:
    """An AVR under simavr. A cost is a count of cycles, the call included."""

    mcu: str
    flash_bytes: int

    def build(self, folder, names, flags):
        """Links NAME.c for each name. Gives the bytes of flash, less the start-up code and main."""
        each = " ".join(f"SERVE({number}, {name}, {name.upper()})" for number, name in enumerate(names))
        includes = "".join(f'#include "{name}.h"\n' for name in names)
        (folder / "controllers.h").write_text(f"{includes}#define EACH {each}\n")
        (folder / "all.c").write_text("".join(f'#include "{name}.c"\n' for name in names))
        compiler = ["avr-gcc", f"-mmcu={self.mcu}", "-std=c99", *SECTIONS]
        call(folder, *compiler, *flags, "-c", "all.c")
        call(folder, *compiler, "-Os", "-I.", HERE / "avr_main.c", "all.o", "-lm", "-o", "image.elf")
        call(folder, "avr-objcopy", "-O", "binary", "image.elf", "image.bin")
        total = (folder / "image.bin").stat().st_size
        if total > self.flash_bytes:
            raise TooLargeError
        if not (folder / "simavr").exists():
            call(folder, "cc", HERE / "simavr.c", "-lsimavr", "-lelf", "-o", "simavr")
        with (folder / "image.elf").open("rb") as stream:
            table = ELFFile(stream).get_section_by_name(".symtab")
            harness = sum(s["st_size"] for s in table.iter_symbols() if s.name in ("main", "get", "put"))
        address = symbols(folder / "image.elf")
        return total - harness - (address["__bad_interrupt"] - address["__ctors_end"])

    def run(self, folder, names, name, inputs, outputs):
        number = names.index(name)
        steps = (bytes([number, 1]) + row.tobytes() for row in np.asarray(inputs, "<i2"))
        replies = call(
            folder, "./simavr", self.mcu, "image.bin", input=b"".join([bytes([number, 0]), *steps])
        )
        table = np.frombuffer(
            replies, [("cycles", "<u4"), ("outputs", "<i2", (outputs,)), ("checksum", "<u2")]
        )
        return Run(np.column_stack([table["outputs"], table["checksum"]]).tolist(), table["cycles"].tolist())


def _clang(target, cpu):
    return (sys.executable, "-m", "ziglang", "cc", "-target", target, f"-mcpu={cpu}", "-ffreestanding", "-g")


def _gcc(*flags):
    return ("arm-none-eabi-gcc", "-mthumb", *flags, "-nostartfiles", "--specs=nano.specs")


M0, M4 = arm.UC_CPU_ARM_CORTEX_M0, arm.UC_CPU_ARM_CORTEX_M4
CHIPS = {
    "m0": Core(_clang("thumb-freestanding-eabi", "cortex_m0"), M0),
    "m4": Core(_clang("thumb-freestanding-eabihf", "cortex_m4+vfp4d16sp"), M4),
    "rv32": Core(_clang("riscv32-freestanding-none", "sifive_e31"), None),
    "atmega328p": Avr("atmega328p", 32 * 1024),
    "atmega1284p": Avr("atmega1284p", 128 * 1024),  # the same core, with room for many controllers
    "m0-gcc": Core(_gcc("-mcpu=cortex-m0"), M0, ("-lm",)),
    "m4-gcc": Core(_gcc("-mcpu=cortex-m4", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"), M4, ("-lm",)),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--run-on", choices=CHIPS, help="another chip than the code is compiled for")
    parser.add_argument("chip", choices=CHIPS)
    parser.add_argument("folder", type=Path)
    parser.add_argument("flags", nargs=argparse.REMAINDER)
    options, steps, rows = parser.parse_args(), json.load(sys.stdin), {}
    chip, runner = CHIPS[options.chip], CHIPS[options.run_on or options.chip]
    size = 5 if isinstance(chip, Avr) else len(steps)  # an AVR's tables must end below 64 KB
    for names in batched(steps, size, strict=False):
        chip.build(options.folder, names, options.flags)
        rows |= {name: runner.run(options.folder, names, name, **steps[name]).rows for name in names}
    json.dump(rows, sys.stdout)


if __name__ == "__main__":
    main()
