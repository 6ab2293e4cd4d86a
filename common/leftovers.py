"""What an earlier controller has left in a folder, where it would pass for the current one's."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from .errors import InputError
from .owned_files import IMAGE_RECORD_SUFFIX, Record, content_of, delete, has_stamp, is_untouched

Leftovers = dict[Path, bool]  # whether each is still as evoflash wrote it; only then may it be removed

ARDUINO_LIBRARY = "Evoflash"
_EXPORTS = (  # the files of each target; one of them holds the controller's hash
    ["{0}.h", "{0}.c", "{0}.cmake"],
    ["{0}.py"],
    [
        *("{0}/src/{0}.h", "{0}/src/{0}.c", "{0}/examples/FixedRate/FixedRate.ino"),
        *("{0}/library.properties", "{0}/library.json"),
    ],
)


def leftover_exports(folder: Path, name: str, current_hash: str, only_of: str = "") -> Leftovers:
    """The exports of this name that are another controller's; with `only_of`, those of that hash alone."""
    leftovers: Leftovers = {}
    for forms in _EXPORTS:
        files = (folder / form.format(name) for form in forms)
        sources = {file: source for file in files if has_stamp(source := content_of(file) or b"")}
        whole = b"".join(sources.values())
        if current_hash.encode() not in whole and only_of.encode() in whole:
            leftovers |= {file: is_untouched(source) for file, source in sources.items()}
    return leftovers


def leftover_images(folder: Path, current_hash: str) -> Leftovers:
    """Of any board, also in the folders of a robot's modules."""
    places = (
        f"{module}{library}" for module in ("", "module-[0-9]*/") for library in ("", f"{ARDUINO_LIBRARY}/")
    )
    records = (record for place in places for record in folder.glob(f"{place}*{IMAGE_RECORD_SUFFIX}"))
    return leftovers_recorded_in(records, current_hash)


def leftovers_recorded_in(records: Iterable[Path], current_hash: str) -> Leftovers:
    """A record goes with the last of its files, so an edited file keeps its record."""
    leftovers: Leftovers = {}
    for path in sorted(records):
        with suppress(InputError):  # another tool's file of such a name
            record = Record(path)
            present = [file for file in record.files if file.is_file() and not file.is_symlink()]
            found = {file: record.owns(file) for file in present if record.is_outdated(file, current_hash)}
            leftovers |= found
            if record.files and sum(found.values()) == len(present):
                leftovers[path] = True
    return leftovers


def remove_unedited(leftovers: Leftovers, folder: Path) -> None:
    delete((file for file, is_ours in leftovers.items() if is_ours), folder)


def remove_all(leftovers: Leftovers, folder: Path) -> None:
    """Removes none if one of them is the user's."""
    if edited := [str(file) for file, is_ours in leftovers.items() if not is_ours]:
        raise InputError(
            f"{folder} holds files of another controller, and these were edited or added since: "
            f"{', '.join(edited)}. Move them away, or write elsewhere"
        )
    delete(leftovers, folder)
