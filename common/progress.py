"""How long work tells its caller where it is."""

from typing import Protocol


class Progress(Protocol):
    def __call__(self, stage: str, done: int = 0, total: int | None = None, note: str = "") -> None: ...


def silent(stage: str, done: int = 0, total: int | None = None, note: str = "") -> None:
    """Reports nothing."""
