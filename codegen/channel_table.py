"""The table of channels that opens a generated file."""

from collections.abc import Sequence

from ..circuit.channels import Channel
from ..common.text import aligned
from .rendering import comment


def channel_rows(channels: Sequence[Channel]) -> list[str]:
    """Aligned lines that are safe inside a comment of C or of Python."""
    rows: list[tuple[str, ...]] = [("", "name", "raw range", "safe", "scale", "offset", "unit")]
    for index, channel in enumerate(channels):
        numbers = (f"{channel.low}..{channel.high}", channel.safe, channel.scale, channel.offset)
        rows.append((str(index), comment(channel.name), *map(str, numbers), comment(channel.unit)))
    return aligned(rows)
