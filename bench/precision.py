"""What products in 16 bits cost the paper's six networks, trained on the chaotic jet.

    python bench/precision.py FOLDER

Each line has the RMS difference of one step from float32, and the error of that step against the
solver, both over the fluctuation; then the range of each score over five guided rollouts.
"""

import numpy as np

import podleap
from flows import FOLDER, coefficients_of, model, reference
from podleap.bench.suites import PAPER
from podleap.forecasters.series import cut
from podleap.metrics.likeness import likeness

EPOCHS, STEPS, SEEDS, STARTS = 12, 12000, 5, 200

base = model("jet2d")
truth = coefficients_of(podleap.open_snapshots(reference("jet2d")), base)
training, scale = base.array("coefficients")[: base.spans[0][1]], np.sqrt(truth.var(axis=0).sum())
for job in PAPER:
    if not (path := FOLDER / f"jet2d-{job.kind}-{job.depth}").exists():
        options = {"layers": job.depth, "width": job.width, "window": job.window}
        podleap.fit(base, forecaster=job.kind, epochs=EPOCHS, output=path, **options)
    starts = np.linspace(job.window, len(truth) - 1, STARTS).astype(int)
    histories = cut(truth, starts, -job.window, 0)
    for precision in ("float32", "int16", "bfloat16"):
        fitted = podleap.load(path, precision=precision)
        step = fitted.rollout(histories, 1)[:, 0]
        apart = [
            step - other
            for other in (podleap.load(path).rollout(histories, 1)[:, 0], truth[starts])
        ]
        rounding, error = (np.linalg.norm(one) / np.sqrt(STARTS) / scale for one in apart)
        rollouts = fitted.rollout(histories[0], STEPS, seed=1, members=SEEDS)
        scores = [likeness(one, training, truth) for one in rollouts]
        ranges = (
            f"{key} {min(one[key] for one in scores):.2f}-{max(one[key] for one in scores):.2f}"
            for key in scores[0]
        )
        print(f"{fitted.name}, {precision}: {rounding:.1e}, {error:.4f};", *ranges, flush=True)
