"""Turns Matplotlib's figures into the bytes of a file, or into an address inside a page."""

import base64
import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from matplotlib import rc_context
from matplotlib.figure import Figure

from ...common.text import printable


@contextmanager
def literal_text() -> Iterator[None]:
    """Draws a user's names as they are: a $ starts no formula, and a missing glyph gives no warning."""
    with rc_context({"text.parse_math": False, "text.usetex": False}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def short(text: str, width: int = 24) -> str:
    """A user's name as a label."""
    plain = printable(text)
    return plain if len(plain) <= width else f"{plain[: width - 9]}…{plain[-8:]}"


def encoded(figure: Figure, kind: str = "png", dpi: int = 110) -> bytes:
    content = io.BytesIO()
    with literal_text():
        figure.savefig(content, format=kind, dpi=dpi, metadata={"Date": None})
    return content.getvalue()


def data_url(picture: bytes, kind: str = "png") -> str:
    return f"data:image/{kind};base64,{base64.b64encode(picture).decode()}"
