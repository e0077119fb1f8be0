"""Ways to train a network."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Recipe:
    name: str
    epochs: int
    learning_rate: float
    clip_norm: float
    patience: int | None = None
    """Epochs without a better validation error after which training stops."""
    weight_decay: float = 0.0
    muon: bool = False
    """Whether matrices are trained with Muon. All else is trained with AdamW."""
    later_calls: float = 0.0
    """The weight of their mean error in the loss, beside that of the first call."""
    input_deviation: float = 1.0
    """To which the coefficients are scaled. Below 1 the LSTMs start out nearly linear."""
    rollout_calls: int = 1
    """How many of its own predictions in a row the network is trained on."""


# Amor et al.: one step ahead, MSE, batches of 16, and a rate that falls by 1% each epoch. An
# epoch is one pass over the windows.
AUTHORS = Recipe("authors", epochs=1000, learning_rate=1e-3, clip_norm=5)
# An epoch is BATCHES_PER_EPOCH batches, so that the cost does not grow with the recording.
DEFAULT = Recipe(
    "default",
    epochs=15,
    learning_rate=1e-2,
    clip_norm=1,
    patience=8,
    weight_decay=0.1,
    input_deviation=0.2,
    rollout_calls=4,
    muon=True,
    later_calls=0.2,
)
# Decay pulls linear-mlp towards the linear model, not towards zero, so it can take far more.
CORRECTION: dict[str, Any] = {
    "learning_rate": 4e-3,
    "weight_decay": 1.0,
    "muon": False,
    "later_calls": 3.0,
}
BATCHES_PER_EPOCH = 100

RECIPES = {recipe.name: recipe for recipe in (DEFAULT, AUTHORS)}
