"""The training loop: reproducible from a seed, and resumable after a kill."""

from __future__ import annotations

import copy
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from podleap._core import Error
from podleap.forecasters.architecture import Architecture
from podleap.forecasters.networks.optimisers import AdamW, Muon
from podleap.forecasters.networks.unrolling import unroll_windows
from podleap.forecasters.recipes import AUTHORS, BATCHES_PER_EPOCH, Recipe
from podleap.forecasters.training_task import TrainingTask
from podleap.outputs import replacing
from podleap.progress import Advance

Unroll = Callable[[nn.Module, Tensor, int, int, int], Tensor]

AUTHORS_BATCH = 16
AUTHORS_DECAY = 0.99
WARM_UP = 0.03


@dataclass
class History:
    """Per epoch: seconds of training so far, and the validation error of each call."""

    seconds: list[float] = field(default_factory=list)
    errors: list[list[float]] = field(default_factory=list)
    best_epoch: int = 0

    def score(self, epoch: int) -> float:
        product = math.prod(self.errors[epoch])
        return product if math.isfinite(product) else math.inf


def _rollout_loss(errors: Tensor, later_calls: float) -> Tensor:
    """In logarithms, so that the large errors of later calls do not drown the first."""
    logarithms = (errors + 1e-12).log()
    return logarithms[0] + later_calls * logarithms[1:].sum() / max(len(errors) - 1, 1)


def _optimisers(module: nn.Module, recipe: Recipe) -> list[AdamW | Muon]:
    trained: list[Tensor] = [tensor for tensor in module.parameters() if tensor.requires_grad]
    matrices = [tensor for tensor in trained if tensor.dim() == 2 and recipe.muon]
    others = [tensor for tensor in trained if tensor.dim() != 2 or not matrices]
    optimisers: list[AdamW | Muon] = []
    if matrices:
        optimisers.append(Muon(matrices, recipe.weight_decay))
    if others:
        decay = 0 if matrices else recipe.weight_decay
        optimisers.append(AdamW(others, decay))
    return optimisers


class Trainer:
    def __init__(
        self,
        module: nn.Module,
        shape: Architecture,
        unroll: Unroll,
        batch: int,
        task: TrainingTask,
        device: torch.device,
    ) -> None:
        self.module, self.shape, self.unroll, self.batch = module.to(device), shape, unroll, batch
        self.recipe = recipe = task.recipe
        self.values = torch.tensor(task.train.channels, dtype=torch.float32, device=device)
        self.modes = task.train.values.shape[1]
        self.variance = float(task.train.values[task.train.rows].var())
        shortest = min(task.train.longest - shape.window, task.validation.longest)
        future = shape.ahead * max(
            1, min(math.ceil(recipe.rollout_calls / shape.ahead), shortest // (2 * shape.ahead))
        )
        self.offsets = torch.arange(-shape.window, future)
        self.starts = torch.tensor(task.train.starts(shape.window, future))
        self.held_out = torch.tensor(task.validation.starts(shape.window, future, most=256))
        self.optimisers = _optimisers(module, recipe)
        self.history = History()
        self.best = copy.deepcopy(module.state_dict())

    def _batches(self, epoch: int) -> list[tuple[Tensor, float]]:
        """The windows of each batch, and its learning rate over the recipe's."""
        if self.recipe.name == AUTHORS.name:
            shuffled = self.starts[torch.randperm(len(self.starts))]
            return [(batch, AUTHORS_DECAY**epoch) for batch in shuffled.split(AUTHORS_BATCH)]
        drawn = self.starts[torch.randint(len(self.starts), (BATCHES_PER_EPOCH, self.batch))]
        done = [
            (epoch + (n + 1) / BATCHES_PER_EPOCH) / self.recipe.epochs
            for n in range(BATCHES_PER_EPOCH)
        ]
        return [
            (batch, min(part / WARM_UP, math.cos(part * math.pi / 2) ** 2))
            for batch, part in zip(drawn, done, strict=True)
        ]

    def _errors(self, unroll: Unroll, starts: Tensor) -> Tensor:
        sequences = self.values[starts[:, None] + self.offsets]
        return (
            unroll(self.module, sequences, self.shape.window, self.shape.ahead, self.modes)
            / self.variance
        )

    def run_epoch(self) -> None:
        began, history = time.perf_counter(), self.history
        epoch = len(history.errors)
        self.module.train()
        for starts, rate in self._batches(epoch):
            errors = self._errors(self.unroll, starts)
            loss = (
                errors.mean()
                if self.recipe.name == AUTHORS.name
                else _rollout_loss(errors, self.recipe.later_calls)
            )
            self.module.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(self.module.parameters(), self.recipe.clip_norm, foreach=True)
            for optimiser in self.optimisers:
                optimiser.step(rate * self.recipe.learning_rate)
        self.module.eval()
        with torch.no_grad():
            history.errors.append(self._errors(unroll_windows, self.held_out).sqrt().tolist())
        history.seconds.append(sum(history.seconds[-1:]) + time.perf_counter() - began)
        if history.score(epoch) <= history.score(history.best_epoch):
            history.best_epoch, self.best = epoch, copy.deepcopy(self.module.state_dict())

    @property
    def finished(self) -> bool:
        done = len(self.history.errors)
        return done >= self.recipe.epochs or done - self.history.best_epoch > (
            self.recipe.patience or math.inf
        )

    def save(self, path: Path) -> None:
        state: dict[str, Any] = {
            "module": self.module.state_dict(),
            "optimisers": [{"state": one.state} for one in self.optimisers],
        }
        with replacing(path) as partial, partial.open("wb") as file:
            torch.save(state | {"best": self.best, "history": vars(self.history)}, file)

    def load(self, path: Path) -> None:
        state = torch.load(path, map_location=self.values.device)
        self.module.load_state_dict(state["module"])
        for optimiser, saved in zip(self.optimisers, state["optimisers"], strict=True):
            optimiser.state |= saved["state"]
        self.best, self.history = state["best"], History(**state["history"])


def train(trainer: Trainer, seed: int, checkpoint: Path | None, advance: Advance) -> History:
    """Leaves the module on the CPU, with the weights of its best epoch."""
    if checkpoint and checkpoint.exists():
        trainer.load(checkpoint)
        advance(len(trainer.history.errors))
    while not trainer.finished:
        # Seeded anew each epoch, so that a resumed run draws what an unbroken one would.
        torch.manual_seed(hash((seed, len(trainer.history.errors))))
        trainer.run_epoch()
        if checkpoint:
            trainer.save(checkpoint)
        advance(1, f"validation error {trainer.history.errors[trainer.history.best_epoch][-1]:.3f}")
    if trainer.history.score(trainer.history.best_epoch) == math.inf:
        raise Error("training gave no finite validation error. Does the module return NaN?")
    trainer.module.load_state_dict(trainer.best)
    trainer.module.cpu()
    return trainer.history
