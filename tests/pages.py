"""The documentation, and the code in it."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = [
    ROOT / "README.md",
    *sorted(ROOT.glob("docs/*.md")),
    *sorted(ROOT.glob("examples/**/*.md")),
]


def blocks_of(language):
    """The name of each one's page, and its code."""
    return [
        (str(page.relative_to(ROOT)), code)
        for page in PAGES
        for code in re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)
    ]
