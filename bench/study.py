"""The tables of docs/study.md: the mean and half the range over studies with different seeds.

python bench/study.py STUDY...
"""

import json
import sys
from pathlib import Path

import numpy as np

studies = [json.loads(Path(folder, "metrics.json").read_text()) for folder in sys.argv[1:]]


def measures(study: dict, name: str) -> list[float]:
    result, kept = study["results"][name], study["spectra"][0]["energy_kept"]["without_noise"]
    errors = [result["coefficient_error"][step - 1] for step in (1, 5, 10)]
    return [*errors, result["eps"][-1], result["variance_kept"], kept.get(name, np.nan)]


print("| Model | Error at 1 | At 5 | At 10 | eps | Variance kept | Energy at the probe |")
for name in studies[0]["results"]:
    rows = np.array([measures(study, name) for study in studies if name in study["results"]])
    cells = (
        f"{mean:{style}} ± {spread:{style}}" if spread > 1e-6 else f"{mean:{style}}"
        for mean, spread, style in zip(
            rows.mean(axis=0), np.ptp(rows, axis=0) / 2, [".3f"] * 4 + [".0%"] * 2, strict=True
        )
    )
    print(f"| {name} | {' | '.join(cells)} |")
