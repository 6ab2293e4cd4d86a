"""The table of channels that opens a generated file."""

from collections.abc import Sequence

from ..circuit.channels import Channel
from .rendering import comment


def channel_rows(channels: Sequence[Channel]) -> list[str]:
    """Aligned lines that are safe inside a comment of C or of Python."""
    rows: list[tuple[str, ...]] = [("", "name", "raw range", "safe", "scale", "offset", "unit")]
    for index, channel in enumerate(channels):
        numbers = (f"{channel.low}..{channel.high}", channel.safe, channel.scale, channel.offset)
        rows.append((str(index), comment(channel.name), *map(str, numbers), comment(channel.unit)))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows]
