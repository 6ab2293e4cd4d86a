"""What the build and the emulator read from a linked program."""

from io import BytesIO
from pathlib import Path

from elftools.common.construct_utils import ULEB128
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


def _read(elf: Path) -> ELFFile:
    return ELFFile(BytesIO(elf.read_bytes()))


def symbols(elf: Path) -> dict[str, int]:
    table = _read(elf).get_section_by_name(".symtab")
    assert isinstance(table, SymbolTableSection)
    return {symbol.name: symbol["st_value"] for symbol in table.iter_symbols()}


def flash_contents(elf: Path) -> tuple[int, bytes]:
    """The first load address, and all that is loaded from there on."""
    program = _read(elf)
    parts = {
        segment["p_paddr"] + section["sh_offset"] - segment["p_offset"]: section.data()
        for segment in program.iter_segments("PT_LOAD")
        for section in program.iter_sections()
        if section["sh_type"] != "SHT_NOBITS" and section["sh_size"] and segment.section_in_segment(section)
    }
    if not parts or max(parts) - min(parts) > MAX_SPAN_BYTES:
        raise InputError("the linked program is not one block of flash; check the board's linker script")
    origin, flash = min(parts), b""
    for address in sorted(parts):
        flash = flash.ljust(address - origin, ERASED) + parts[address]
    return origin, flash


def static_ram_bytes(elf: Path) -> int:
    in_ram = SH_FLAGS.SHF_ALLOC | SH_FLAGS.SHF_WRITE
    return sum(each["sh_size"] for each in _read(elf).iter_sections() if each["sh_flags"] & in_ram == in_ram)


def stack_bound(elf: Path) -> int:
    """The sum of every function's frame. Nothing recurses, so no chain of calls needs more.

    zig lists the frames in the program, and gcc in .su files beside it.
    """
    lines = [line for file in elf.parent.glob("*.su") for line in file.read_text().splitlines()]
    frames = [int(line.split("\t")[1]) for line in lines]
    sections = [section for section in _read(elf).iter_sections() if section.name == ".stack_sizes"]
    entries = BytesIO(b"".join(section.data() for section in sections))
    while entries.read(ADDRESS_BYTES):  # each entry is an address, then the frame's size
        frames.append(ULEB128("size").parse_stream(entries))
    if not frames:
        raise InputError("the compiler listed no stack frames, so the image cannot be shown to fit")
    return UNLISTED_STACK_BYTES + sum(frames)
