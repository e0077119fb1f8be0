"""One self-contained HTML page, and its figures as files."""

from __future__ import annotations

import base64
import io
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import jinja2
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from podleap.outputs import replacing
from podleap.parallel import Team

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


def _saved(folder: Path, named: tuple[str, Figure]) -> tuple[str, str]:
    (name, figure), buffer = named, io.BytesIO()
    figure.set_dpi(110)
    # savefig would draw it twice.
    FigureCanvasAgg(figure).print_png(buffer)  # type: ignore[no-untyped-call]
    with replacing(folder / "figures" / f"{name}.png") as unfinished:
        unfinished.write_bytes(buffer.getvalue())
    return name, base64.b64encode(buffer.getvalue()).decode()


def write_page(
    folder: Path, title: str, verdict: Sequence[str], sections: Sequence[Section], team: Team
) -> None:
    """Collective. The ranks share the figures, which take most of the time."""
    figures = [item for section in sections for item in section.figures.items()]
    images = dict(team.spread(partial(_saved, folder), figures))
    template = jinja2.Template(
        Path(__file__).with_name("page.html").read_text(encoding="utf-8"), autoescape=True
    )

    def write() -> None:
        page = template.render(title=title, verdict=verdict, sections=sections, images=images)
        with replacing(folder / "report.html") as unfinished:
            unfinished.write_text(page, encoding="utf-8")

    team.on_root(write)
