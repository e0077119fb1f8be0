"""The linear forecaster, which the core fits by ridge regression."""

from __future__ import annotations

import json

from podleap import _core
from podleap.forecasters.forecaster import Forecaster


def fit_linear(
    recorded: _core.RecordedSeries,
    windows: list[int],
    longest_window: int,
    ahead: int,
    forcing: dict[str, float] | None,
) -> Forecaster:
    """It is validated from starts that leave room for a rival with the longest window."""
    section, weights = recorded.fit_linear(windows, longest_window, ahead, json.dumps(forcing))
    return Forecaster(**json.loads(section), weights=weights)
