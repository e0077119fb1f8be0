"""Ways to train a network."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    name: str
    epochs: int
    learning_rate: float
    clip_norm: float
    patience: int | None = None
    """Epochs without a better validation error after which training stops."""
    weight_decay: float = 0.0
    rollout_calls: int = 1
    """How many of its own predictions in a row the network is trained on."""


# Amor et al.: one step ahead, MSE, batches of 16, and a rate that falls by 1% each epoch. An
# epoch is one pass over the windows.
AUTHORS = Recipe("authors", epochs=1000, learning_rate=1e-3, clip_norm=5)
# An epoch is BATCHES_PER_EPOCH batches, so that the cost does not grow with the recording.
DEFAULT = Recipe("default", epochs=30, learning_rate=4e-3, clip_norm=1, patience=12, weight_decay=0.1, rollout_calls=4)
BATCHES_PER_EPOCH = 100

RECIPES = {recipe.name: recipe for recipe in (DEFAULT, AUTHORS)}
