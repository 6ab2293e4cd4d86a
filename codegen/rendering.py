"""Renders a target's template as a stamped source, with users' text made safe for its comments."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from ..circuit import arithmetic, network
from ..circuit.channels import Channel
from ..common.owned_files import stamped
from ..common.templates import jinja_environment
from ..common.text import aligned

_BREAKS_A_COMMENT = re.compile(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)")


def render_source(template: str, name: str, **values: object) -> str:
    """`template` is its file's name less the `.j2`, and `name` is the export's."""
    text = _TEMPLATES.get_template(f"{template}.j2").render(values, name=name, NAME=name.upper())
    return stamped(text, template)


def _comment(text: str) -> str:
    """One line that cannot end or nest a comment, form a trigraph or splice lines."""
    visible = "".join(c if c.isprintable() and c != "\\" else f"<U+{ord(c):04X}>" for c in text)
    return _BREAKS_A_COMMENT.sub(" ", visible)


def _channel_rows(channels: Sequence[Channel], notes: Mapping[str, str]) -> list[str]:
    """The table of channels in a source's opening comment."""
    rows: list[tuple[str, ...]] = [
        ("", "name", "raw range", "safe", "scale", "offset", "unit", "stands for" if notes else "")
    ]
    for index, channel in enumerate(channels):
        numbers = (f"{channel.low}..{channel.high}", channel.safe, channel.scale, channel.offset)
        name, unit, note = map(_comment, (channel.name, channel.unit, notes.get(channel.name, "")))
        rows.append((str(index), name, *map(str, numbers), unit, note))
    return aligned(rows)


_TEMPLATES = jinja_environment(*Path(__file__).parent.glob("*/templates"))
_TEMPLATES.filters["comment"] = _comment
_TEMPLATES.globals |= {"arithmetic": arithmetic, "network": network, "channel_rows": _channel_rows}
