"""A Cortex-M0 core with flash and RAM, under unicorn."""

import struct
from typing import NamedTuple

from unicorn import UC_ARCH_ARM, UC_MODE_THUMB, UC_PROT_EXEC, UC_PROT_READ, UC_PROT_WRITE, Uc, UcError
from unicorn.arm_const import UC_ARM_REG_LR, UC_ARM_REG_PC, UC_ARM_REG_SP, UC_CPU_ARM_CORTEX_M0

from ...common.errors import DeviceError

THUMB = 1
NOWHERE = 0xFFFFFFFE
READ_WRITE = UC_PROT_READ | UC_PROT_WRITE
ERASED = b"\xff"
FIRST_INTERRUPT_VECTOR = 16
STACKED_BYTES = 32
HANDLER_RETURN, WFI = 0x1FFFF000, b"\x30\xbf"
POWER_ON_JUNK = b"\xa5"  # real RAM does not start as zeros


class Memory(NamedTuple):
    flash_origin: int
    flash_size: int
    ram_origin: int
    ram_size: int


class CortexM0:
    def __init__(self, flash: bytes, memory: Memory, model: int = UC_CPU_ARM_CORTEX_M0) -> None:
        if len(flash) > memory.flash_size:
            raise DeviceError(f"the image has {len(flash):,} bytes, and the flash {memory.flash_size:,}")
        # With UC_MODE_MCLASS, unicorn ignores the model and runs a Cortex-M33.
        self.uc = Uc(UC_ARCH_ARM, UC_MODE_THUMB)
        self.uc.ctl_set_cpu_model(model)
        flash = flash.ljust(memory.flash_size, ERASED)
        self.uc.mem_map(memory.flash_origin, memory.flash_size, UC_PROT_READ | UC_PROT_EXEC)
        self.uc.mem_write(memory.flash_origin, flash)
        self.uc.mem_map(memory.ram_origin, memory.ram_size, READ_WRITE)
        self.uc.mem_write(memory.ram_origin, POWER_ON_JUNK * memory.ram_size)
        self.uc.mem_map(HANDLER_RETURN, 0x400, UC_PROT_READ | UC_PROT_EXEC)
        self.uc.mem_write(HANDLER_RETURN, WFI)
        self._flash = flash
        stack_top, reset = struct.unpack_from("<II", flash)
        self.uc.reg_write(UC_ARM_REG_SP, stack_top)
        self.pc: int = reset

    def interrupt(self, number: int) -> None:
        """Runs an interrupt's handler, as the sleeping core would on waking. unicorn has no NVIC."""
        registers, resume = self.uc.context_save(), self.pc
        self.uc.reg_write(UC_ARM_REG_SP, self.uc.reg_read(UC_ARM_REG_SP) - STACKED_BYTES)
        self.uc.reg_write(UC_ARM_REG_LR, HANDLER_RETURN | THUMB)
        (self.pc,) = struct.unpack_from("<I", self._flash, 4 * (FIRST_INTERRUPT_VECTOR + number))
        self.run()
        self.uc.context_restore(registers)
        self.pc = resume

    def run(self, until: int = NOWHERE) -> None:
        """Runs from `pc` until the core sleeps in WFI or reaches `until`."""
        try:
            self.uc.emu_start(self.pc | THUMB, until)
        except UcError as error:
            raise DeviceError(
                f"the image crashed near {self.uc.reg_read(UC_ARM_REG_PC):#x}: {error}"
            ) from error
        self.pc = self.uc.reg_read(UC_ARM_REG_PC)
