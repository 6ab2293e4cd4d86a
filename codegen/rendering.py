"""The Jinja settings that the targets share."""

import re

import jinja2

_BREAKS_A_COMMENT = re.compile(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)")


def templates(target: str) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, f"{target}/templates"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["comment"] = comment
    return environment


def comment(text: str) -> str:
    """One line that cannot end or nest a comment, form a trigraph or splice lines."""
    visible = "".join(c if c.isprintable() and c != "\\" else f"<U+{ord(c):04X}>" for c in text)
    return _BREAKS_A_COMMENT.sub(" ", visible)
