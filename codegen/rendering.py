"""The targets' templates, and users' text made safe for their comments."""

import re
from pathlib import Path

import jinja2

from ..common.templates import jinja_environment

_BREAKS_A_COMMENT = re.compile(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)")


def templates(target: str) -> jinja2.Environment:
    environment = jinja_environment(Path(__file__).parent / target / "templates")
    environment.filters["comment"] = comment
    return environment


def comment(text: str) -> str:
    """One line that cannot end or nest a comment, form a trigraph or splice lines."""
    visible = "".join(c if c.isprintable() and c != "\\" else f"<U+{ord(c):04X}>" for c in text)
    return _BREAKS_A_COMMENT.sub(" ", visible)
