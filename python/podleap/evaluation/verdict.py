"""An evaluation in plain words, and as one table."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from podleap.pages.page import Table, number

SHOWN_STEPS = (1, 5, 10, 40)


def _about(name: str, result: Mapping[str, Any], results: Mapping[str, Mapping[str, Any]]) -> str:
    error, steps = result["field_error"], len(result["field_error"])
    idle = np.minimum(results["persistence"]["field_error"], results["mean"]["field_error"])
    # Persistence keeps what the modes miss, and so can win the first steps.
    # After a whole period it is exact, so a model that is nearly so counts as ahead.
    ahead = np.append((error < 0.99 * idle) | (error < 0.01), False)
    first = int(ahead.argmax())
    if ahead[first] and first < max(steps // 4, 1):
        opening = (
            f"{name} beats doing nothing from step {first + 1} to step "
            f"{first + np.argmin(ahead[first:])} of {steps}."
        )
    else:
        opening = f"{name} does not beat doing nothing."

    linear = results[result["baseline"]]["coefficient_error"]
    gains = {
        step: 1 - result["coefficient_error"][step - 1] / linear[step - 1]
        for step in SHOWN_STEPS[:3]
        if step <= steps
    }
    if all(abs(gain) < 0.02 for gain in gains.values()):
        versus = "It is level with the linear baseline."
    else:
        parts = (
            f"{number(abs(gain), '.0%')} {'lower' if gain > 0 else 'higher'} at step {step}"
            for step, gain in gains.items()
        )
        versus = f"Against the linear baseline its error is {', '.join(parts)}."
    kept = (
        f"{number(result['variance_kept'], '.0%')} of the variance, and "
        f"{number(result['variance_kept_with_noise'], '.0%')} when guided"
    )
    return f"{opening} {versus} Late in a rollout it keeps {kept}."


def verdict(results: Mapping[str, Mapping[str, Any]]) -> list[str]:
    models = {name: result for name, result in results.items() if result["role"] == "model"}
    ranked = sorted(models, key=lambda name: float(np.mean(models[name]["field_error"][:10])))
    sentences = [_about(name, models[name], results) for name in ranked[:3]]
    if len(ranked) > 1:
        sentences.insert(
            0,
            f"Of {len(ranked)} models, {ranked[0]} has the lowest velocity error over the first "
            "steps.",
        )
    return sentences


def score_table(results: Mapping[str, Mapping[str, Any]]) -> Table:
    last = len(results["mean"]["eps"])
    steps = [step for step in SHOWN_STEPS if step <= last]
    header = [
        "",
        *(f"error at {step}" for step in steps),
        "field error at 1",
        "horizon of skill",
        "variance kept",
        "when guided",
        f"eps({last})",
    ]
    return [header] + [
        [
            name,
            *(number(result["coefficient_error"][step - 1]) for step in steps),
            number(result["field_error"][0]),
            str(result["horizon_of_skill"]),
            number(result["variance_kept"], ".0%"),
            number(result["variance_kept_with_noise"], ".0%"),
            number(result["eps"][-1], ".4g"),
        ]
        for name, result in results.items()
    ]
