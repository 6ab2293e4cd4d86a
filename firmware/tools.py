"""The outside programs that boards need: whether each is there, and how to get it."""

import shutil
from dataclasses import dataclass
from typing import ClassVar


@dataclass(frozen=True)
class Tool:
    name: str
    found: bool
    install: str | None


class ToolUser:
    """A flasher or an emulator. `program` must be on the PATH, and `install` is a command that gets it."""

    program: ClassVar[str | None] = None
    install: ClassVar[str | None] = None

    @classmethod
    def is_installed(cls) -> bool:
        return cls.program is None or shutil.which(cls.program) is not None
