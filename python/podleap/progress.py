"""Progress bars on a terminal, and silence anywhere else."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn

from podleap.parallel import launched_ranks

Advance = Callable[..., None]


@contextmanager
def progress_bar(title: str, total: float, shown: bool) -> Iterator[Advance]:
    """Yields `advance(amount, note="")`."""
    # A launcher pipes its ranks' output, so they cannot tell whether it ends on a terminal.
    console = Console(stderr=True)
    if not shown or not (console.is_terminal or launched_ranks()):
        yield lambda amount, note="": None
    elif console.is_terminal:
        text = TextColumn("{task.description}", markup=False)
        with Progress(
            text,
            BarColumn(),
            TimeElapsedColumn(),
            TimeRemainingColumn(),
            console=console,
            transient=True,
        ) as bars:
            task = bars.add_task(title, total=total)
            yield lambda amount, note="": bars.update(
                task, advance=amount, description=f"{title} {note}"
            )
    else:
        done = 0.0

        def report_quarters(amount: float, note: str = "") -> None:
            nonlocal done
            before, done = done, done + amount
            if total > 0 and int(4 * before / total) < int(4 * done / total):
                console.print(
                    f"{title}: {min(done / total, 1):.0%} {note}", markup=False, highlight=False
                )

        yield report_quarters
