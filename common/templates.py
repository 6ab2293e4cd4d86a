"""The Jinja settings that all templates share."""

from pathlib import Path
from typing import Any

import jinja2


def jinja_environment(*folders: Path, **settings: Any) -> jinja2.Environment:
    """An unknown name is an error, a block tag leaves no blank line, and values in HTML are escaped."""
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(folders),
        undefined=jinja2.StrictUndefined,
        autoescape=jinja2.select_autoescape(["html.j2"], default_for_string=False),
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    ).overlay(**settings)
