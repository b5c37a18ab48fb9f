"""Summaries as one self-contained page."""

from __future__ import annotations

import base64
import io
import warnings
from collections.abc import Sequence
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2

from gating._base.notes import is_detail
from gating._base.printing import plain
from gating.errors import GatingError
from gating.plots.narrow import narrow
from gating.plots.style import SIZE
from gating.presenting.summary import Picture, Shown, Summary


def _png(figure: Any, dpi: int) -> str:
    figure.savefig(buffer := io.BytesIO(), format="png", dpi=dpi, metadata={"Software": None})
    return base64.b64encode(buffer.getvalue()).decode()


def _pictures(picture: Picture) -> tuple[str, str]:
    """One picture, laid out for a desktop and for a phone."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(0.9 * SIZE[0], 0.95 * SIZE[1]), layout="constrained")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the text beside the picture has the name
        picture.draw(ax := figure.add_subplot())
        wide = _png(figure, 160)
        narrow(ax)
        return wide, _png(figure, 190)


def require_html(path: Path) -> None:
    """A report takes no other kind of name, so that it cannot replace data."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise GatingError(f"{path}: a report is an HTML file, so end its name with .html.")


def html(pages: Sequence[Summary], title: str) -> str:
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, finalize=plain, undefined=jinja2.StrictUndefined
    )
    environment.filters["pictures"] = _pictures
    environment.tests |= {"detail": is_detail, "reported": lambda part: Shown.REPORT in part.shown}
    template = environment.from_string(files(__package__).joinpath("page.html").read_text(encoding="utf-8"))
    method = dict.fromkeys(text for page in pages for text in page.method)
    return template.render(title=title, pages=pages, method=method, version=version("kalman-gating"))
