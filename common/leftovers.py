"""What an earlier controller has left in a folder, where it would pass for the current one's."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from .errors import InputError


class Leftover(NamedTuple):
    """`is_ours` says that the file is still as evoflash wrote it. Only then may it be removed."""

    file: Path
    is_ours: bool


def remove_ours(leftovers: Iterable[Leftover], folder: Path) -> None:
    """Also removes the folders within `folder` that this empties."""
    for file in (each.file for each in leftovers if each.is_ours):
        try:
            file.unlink(missing_ok=True)
        except OSError as error:
            raise InputError(f"cannot remove {file}, which is outdated: {error.strerror}") from error
        with suppress(OSError):
            for parent in file.relative_to(folder).parents[:-1]:
                (folder / parent).rmdir()


def remove_all(leftovers: list[Leftover], folder: Path) -> None:
    """Removes none if one of them is the user's."""
    if edited := [str(each.file) for each in leftovers if not each.is_ours]:
        raise InputError(
            f"{folder} holds files of another controller, and these were edited or added since: "
            f"{', '.join(edited)}. Move them away, or write elsewhere"
        )
    remove_ours(leftovers, folder)


def contents_of(files: Iterable[Path]) -> dict[Path, bytes]:
    """Of those that are plain files. evoflash writes no links."""
    try:
        return {file: file.read_bytes() for file in files if file.is_file() and not file.is_symlink()}
    except OSError as error:
        raise InputError(f"cannot read {error.filename}: {error.strerror}") from error
