"""What the build and the emulator read from a linked program."""

from pathlib import Path

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from ...common.errors import InputError

# For the compiler's own routines (memcpy and the like), whose frames are not listed, and for what an
# interrupt and a fault push.
UNLISTED_STACK_BYTES = 128
ADDRESS_BYTES = 4
MAX_SPAN_BYTES = 2**26
ERASED = b"\xff"


def symbols(elf: Path) -> dict[str, int]:
    with elf.open("rb") as stream:
        table = ELFFile(stream).get_section_by_name(".symtab")
        assert isinstance(table, SymbolTableSection)
        return {symbol.name: symbol["st_value"] for symbol in table.iter_symbols()}


def flash_contents(elf: Path) -> tuple[int, bytes]:
    """The first load address, and all that is loaded from there on."""
    with elf.open("rb") as stream:
        program = ELFFile(stream)
        parts = {
            segment["p_paddr"] + section["sh_offset"] - segment["p_offset"]: section.data()
            for segment in program.iter_segments("PT_LOAD")
            for section in program.iter_sections()
            if section["sh_type"] != "SHT_NOBITS"
            and section["sh_size"]
            and segment.section_in_segment(section)
        }
    if not parts or max(parts) - min(parts) > MAX_SPAN_BYTES:
        raise InputError("the linked program is not one block of flash; check the board's linker script")
    origin, flash = min(parts), b""
    for address in sorted(parts):
        flash = flash.ljust(address - origin, ERASED) + parts[address]
    return origin, flash


def static_ram_bytes(elf: Path) -> int:
    in_ram = SH_FLAGS.SHF_ALLOC | SH_FLAGS.SHF_WRITE
    with elf.open("rb") as stream:
        sections = ELFFile(stream).iter_sections()
        return sum(section["sh_size"] for section in sections if section["sh_flags"] & in_ram == in_ram)


def stack_bound(elf: Path) -> int:
    """The sum of every function's frame. Nothing recurses, so no chain of calls needs more.

    zig lists the frames in the program, and gcc in .su files beside it.
    """
    lines = [line for file in elf.parent.glob("*.su") for line in file.read_text().splitlines()]
    total = UNLISTED_STACK_BYTES + sum(int(line.split("\t")[1]) for line in lines)
    with elf.open("rb") as stream:
        sections = [section for section in ELFFile(stream).iter_sections() if section.name == ".stack_sizes"]
        entries = b"".join(section.data() for section in sections)
    if not lines and not entries:
        raise InputError("the compiler listed no stack frames, so the image cannot be shown to fit")
    position = 0
    while position < len(entries):  # each entry: an address, then the frame's size in LEB128
        position += ADDRESS_BYTES
        shift, more = 0, True
        while more:
            total += (entries[position] & 0x7F) << shift
            shift, more = shift + 7, entries[position] >= 0x80
            position += 1
    return total
