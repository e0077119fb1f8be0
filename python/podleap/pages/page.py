"""One self-contained HTML page, and its figures as files."""

from __future__ import annotations

import base64
import io
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import jinja2
from matplotlib.figure import Figure

from podleap.outputs import replacing

Table = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Section:
    title: str
    text: str
    table: Table = ()
    """The first row is the header."""
    figures: dict[str, Figure] = field(default_factory=dict)


def number(value: float | None, style: str = ".3f") -> str:
    if value is None or math.isnan(value):
        return "n/a"
    return "diverged" if abs(value) > 1e6 else format(value, style)


def write_page(
    folder: Path, title: str, verdict: Sequence[str], sections: Sequence[Section]
) -> None:
    images = {}
    for name, figure in (item for section in sections for item in section.figures.items()):
        buffer = io.BytesIO()
        figure.savefig(buffer, format="png", dpi=110)
        with replacing(folder / "figures" / f"{name}.png") as partial:
            partial.write_bytes(buffer.getvalue())
        images[name] = base64.b64encode(buffer.getvalue()).decode()
    template = jinja2.Template(
        Path(__file__).with_name("page.html").read_text(encoding="utf-8"), autoescape=True
    )
    with replacing(folder / "report.html") as partial:
        partial.write_text(
            template.render(title=title, verdict=verdict, sections=sections, images=images),
            encoding="utf-8",
        )
