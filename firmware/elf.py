"""What the build and the emulator read from a linked program."""

from pathlib import Path

from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

# For the compiler's own routines (memcpy and the like), whose frames are not listed, and for the
# 32 bytes that a fault pushes.
UNLISTED_STACK_BYTES = 128
ADDRESS_BYTES = 4


def symbols(elf: Path) -> dict[str, int]:
    with elf.open("rb") as stream:
        table = ELFFile(stream).get_section_by_name(".symtab")
        assert isinstance(table, SymbolTableSection)
        return {symbol.name: symbol["st_value"] for symbol in table.iter_symbols()}


def stack_bound(elf: Path) -> int:
    """The sum of every function's frame. Nothing recurses, so no chain of calls needs more."""
    with elf.open("rb") as stream:
        sections = [section for section in ELFFile(stream).iter_sections() if section.name == ".stack_sizes"]
        assert sections
        entries = b"".join(section.data() for section in sections)
    total = UNLISTED_STACK_BYTES
    position = 0
    while position < len(entries):  # each entry: an address, then the frame's size in LEB128
        position += ADDRESS_BYTES
        shift, more = 0, True
        while more:
            total += (entries[position] & 0x7F) << shift
            shift, more = shift + 7, entries[position] >= 0x80
            position += 1
    return total
