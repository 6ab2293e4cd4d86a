"""Gathers a report's pictures and writes its files, replacing only what a report wrote."""

import base64
import io
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.figure import Figure

from ...common.errors import InputError
from ...common.files import read_text, write_atomically
from ...evolve.run.output_folder import FIGURES, PAGE

_LISTING = ".written"  # the names of the figures that reports made
_MARK = '<meta name="generator" content="evoflash report">'


class Page:
    def __init__(self, folder: Path) -> None:
        self._page, self._figures = folder / PAGE, folder / FIGURES
        self._pictures: dict[str, bytes] = {}
        self.left_out: list[str] = []
        if self._page.exists() and _MARK.encode() not in self._page.read_bytes():
            raise _not_ours(self._page)

    def figure(self, name: str, figure: Figure) -> str:
        content = io.BytesIO()
        figure.savefig(content, format="png", dpi=110)
        return self.picture(f"{name}.png", content.getvalue())

    def picture(self, file: str, content: bytes) -> str:
        """Gives the address that holds the picture itself."""
        self._pictures[file] = content
        return f"data:image/{Path(file).suffix[1:]};base64,{base64.b64encode(content).decode()}"

    def leave_out(self, note: str) -> None:
        if note not in self.left_out:
            self.left_out.append(note)

    def save(self, template: str, content: dict[str, Any]) -> tuple[Path, list[Path]]:
        templates = jinja2.Environment(
            loader=jinja2.FileSystemLoader(Path(__file__).parent),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        templates.filters |= {"number": number, "count": "{:,}".format, "share": "{:.1%}".format}
        text = templates.get_template(template).render(content, left_out=self.left_out)
        listing = self._figures / _LISTING
        ours = set(read_text(listing).split()) if listing.exists() else set()
        present = {path.name for path in self._figures.glob("*")}
        for name in sorted(present & set(self._pictures) - ours):
            raise _not_ours(self._figures / name)
        for name in present & ours - set(self._pictures):
            (self._figures / name).unlink()
        write_atomically(listing, "\n".join(self._pictures))
        for name, picture in self._pictures.items():
            write_atomically(self._figures / name, picture)
        write_atomically(self._page, text)
        return self._page, [self._figures / name for name in self._pictures]


def number(value: float | None) -> str:
    if value is None:
        return "none"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def _not_ours(path: Path) -> InputError:
    return InputError(f"{path} exists and was not written by evoflash report; move it away")
