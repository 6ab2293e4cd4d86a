"""Gathers a report's pictures and writes its files, replacing only what a report wrote."""

from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from ...common.owned_files import Record, content_of, move_aside, refuse_to_replace
from ...common.templates import jinja_environment
from ...evolve.run.output_folder import FIGURES, PAGE
from ..pictures.encoding import data_url, encoded

_MARK = b'<meta name="generator" content="evoflash report">'


class Page:
    def __init__(self, folder: Path) -> None:
        self._page, self._figures = folder / PAGE, folder / FIGURES
        self._record = Record(folder / ".report.json")
        self._pictures: dict[Path, bytes] = {}
        self.left_out: list[str] = []
        # 0.2.0 marked its page and listed its figures, but kept no digests that could show an edit.
        if self._page not in self._record.files and _MARK in (content_of(self._page) or b""):
            move_aside(self._page)
        if (self._figures / ".written").exists():
            move_aside(self._figures)
        if not self._record.may_write(self._page):
            refuse_to_replace(self._page)

    def figure(self, name: str, figure: Figure) -> str:
        return self.picture(f"{name}.png", encoded(figure))

    def picture(self, file: str, content: bytes) -> str:
        """Gives a data URL, which holds the picture itself."""
        self._pictures[self._figures / file] = content
        return data_url(content, Path(file).suffix[1:])

    def leave_out(self, note: str) -> None:
        if note not in self.left_out:
            self.left_out.append(note)

    def save(self, template: str, content: dict[str, Any]) -> tuple[Path, list[Path]]:
        """A run's page is recorded as its controller's, so that a later controller removes it."""
        templates = jinja_environment(Path(__file__).parent)
        templates.filters |= {"number": number, "count": "{:,}".format, "share": "{:.1%}".format}
        text = templates.get_template(template).render(content, left_out=self.left_out)
        files = self._pictures | {self._page: text.encode()}
        self._record.write(files, content["controller"].hash if "controller" in content else None)
        self._record.remove(self._record.files.keys() - files.keys())
        return self._page, list(self._pictures)


def number(value: float | None) -> str:
    if value is None:
        return "none"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
