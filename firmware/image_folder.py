"""Keeps a folder of images to one controller, whichever boards and modules they are for."""

from collections.abc import Mapping
from contextlib import suppress
from glob import escape
from pathlib import Path

from ..common.errors import InputError
from ..common.leftovers import Leftover, remove_all, remove_ours
from ..common.owned_files import leftover_outputs, outputs_among, write_outputs

LIBRARY = "Evoflash"
RECORD_SUFFIX = ".build.json"


def write_image(files: Mapping[Path, bytes], folder: Path, board: str, controller_hash: str) -> None:
    """Also removes what only the board's last image had, such as a hook file."""
    record = folder / f"{board}{RECORD_SUFFIX}"
    dropped = outputs_among((file for file in _files_of(record) if file not in files), record)
    write_outputs(files, record, controller_hash)
    remove_ours(dropped, folder)


def remove_other_images(folder: Path, controller_hash: str) -> None:
    remove_all(leftover_images(folder, controller_hash), folder)


def leftover_images(folder: Path, current_hash: str) -> list[Leftover]:
    leftovers = []
    for place in (folder, *sorted(folder.glob("module-[0-9]*/"))):
        for record in sorted([*place.glob(f"*{RECORD_SUFFIX}"), *place.glob(f"{LIBRARY}/*{RECORD_SUFFIX}")]):
            with suppress(InputError):  # another tool's file of such a name
                leftovers += leftover_outputs(_files_of(record), record, current_hash)
    return leftovers


def _files_of(record: Path) -> list[Path]:
    """A record holds no names, and a copy under another name is the user's."""
    board = escape(record.name.removesuffix(RECORD_SUFFIX))
    patterns = [f"{board}.elf", f"{board}.hex", f"{board}.bin", f"{board}/main.py", f"{board}/ef_*.py"]
    if record.parent.name == LIBRARY:
        patterns += ["library.properties", "src/*", "examples/Module/Module.ino"]
    return sorted(file for pattern in patterns for file in record.parent.glob(pattern))
