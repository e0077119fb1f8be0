"""From a choice of network to a trained Forecaster."""

from __future__ import annotations

import copy
import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import torch
from torch import nn

from podleap._core import Error
from podleap.forecasters.architecture import Architecture
from podleap.forecasters.forecaster import Forecaster
from podleap.forecasters.networks.corrected import CorrectedLinear
from podleap.forecasters.networks.network import Scale, build_network, flat_weights, wrap_in_scales
from podleap.forecasters.networks.script import to_archive
from podleap.forecasters.networks.training import Trainer, Unroll, train
from podleap.forecasters.networks.unrolling import unroll_causally, unroll_windows
from podleap.forecasters.recipes import AUTHORS, CORRECTION
from podleap.forecasters.series import Series
from podleap.forecasters.training_task import TrainingTask
from podleap.progress import progress_bar

POSITIONS_PER_BATCH = 512


@contextmanager
def _private_torch(seed: int, device_name: str) -> Iterator[torch.device]:
    """One thread makes results repeatable, and is as fast at these sizes. The host's own thread
    count and random numbers are restored afterwards."""
    try:
        device = torch.empty(0, device=device_name).device
    except (RuntimeError, AssertionError) as failure:
        raise Error(
            f'cannot train on the device "{device_name}": {str(failure).splitlines()[0]}'
        ) from None
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.random.fork_rng([device] if device.type == "cuda" else []), torch.enable_grad():
            torch.manual_seed(seed)
            yield device
    finally:
        torch.set_num_threads(threads)


def _standardise(network: nn.Sequential, series: Series, target: float = 1.0) -> nn.Sequential:
    """By one mean and one deviation for all modes, as the authors do."""
    values = series.values[series.rows]
    mean, deviation, modes = float(values.mean()), float(values.std()) / target, values.shape[1]
    first, last = network[0], network[-1]
    assert isinstance(first, Scale)
    assert isinstance(last, Scale)
    first.gain[:modes], first.shift[:modes] = 1 / deviation, -mean / deviation
    last.gain[:modes], last.shift[:modes] = deviation, mean
    last.gain[modes:] = 0  # The engine supplies the phase.
    return network


def _train(
    module: nn.Module,
    shape: Architecture,
    unroll: Unroll,
    batch: int,
    task: TrainingTask,
    device: torch.device,
) -> Forecaster:
    """The result has neither layers nor an archive yet."""
    # Rounded, since a POD on other ranks differs in its last digits.
    sample = task.train.values[task.validation.rows, 0]
    identity = (
        shape,
        task.recipe,
        task.seed,
        task.forcing,
        task.train.spans,
        task.validation.spans,
        repr(module),
        np.round(sample / sample.std(), 3).tolist(),
    )
    name = hashlib.sha256(repr(identity).encode()).hexdigest()[:16]
    checkpoint = task.workspace / f"{name}.checkpoint" if task.workspace else None
    with progress_bar(f"Training {shape.name}", task.recipe.epochs, task.progress) as advance:
        history = train(
            Trainer(module, shape, unroll, batch, task, device), task.seed, checkpoint, advance
        )
    record = {
        "recipe": task.recipe.name,
        "seed": task.seed,
        "parameters": sum(tensor.numel() for tensor in module.parameters()),
        "epochs": task.recipe.epochs,
        "best_epoch": history.best_epoch + 1,
        "seconds": [round(seconds, 2) for seconds in history.seconds],
        "one_call_errors": [min(1e30, errors[0]) for errors in history.errors],
    }
    return Forecaster(
        shape.name,
        task.train.values.shape[1],
        shape.window,
        shape.ahead,
        task.forcing,
        training=record,
    )


def train_lstm(shape: Architecture, task: TrainingTask) -> Forecaster:
    with _private_torch(task.seed, task.device) as device:
        network = _standardise(
            build_network(shape.layers(), shape.channels, shape.window),
            task.train,
            task.recipe.input_deviation,
        )
        unroll = unroll_windows if task.recipe.name == AUTHORS.name else unroll_causally
        trained = _train(
            network, shape, unroll, max(POSITIONS_PER_BATCH // shape.window, 4), task, device
        )
    return replace(trained, layers=shape.layers(), weights=flat_weights(network))


def train_corrected(linear: Forecaster, width: int, task: TrainingTask) -> Forecaster:
    shape = Architecture(
        "linear-mlp", task.train.channels.shape[1], linear.window, linear.ahead, width=width
    )
    if task.recipe.name != AUTHORS.name:
        task = replace(task, recipe=replace(task.recipe, **CORRECTION))
    with _private_torch(task.seed, task.device) as device:
        module = CorrectedLinear(linear, task.train, width)
        trained = _train(module, shape, unroll_windows, 128, task, device)
    weights = module.folded_weights()
    return replace(
        trained,
        layers=shape.layers(),
        weights=weights,
        training=trained.training | {"parameters": weights.size},
    )


def train_own(own: object, window: int, ahead: int, task: TrainingTask) -> Forecaster:
    """Trains a copy of a user's module on standardised coefficients."""
    if not isinstance(own, nn.Module):
        raise Error(
            "a forecaster is a name, a TorchScript file or a torch.nn.Module, not "
            f"{type(own).__name__}."
        )
    channels = task.train.channels.shape[1]
    shape = Architecture(type(own).__name__, channels, window, ahead)
    contract = (
        f"the module must map (batch, window, channels) = (2, {window}, {channels}) to (2, "
        f"{ahead}, {channels})"
    )
    with _private_torch(task.seed, task.device) as device:
        module = copy.deepcopy(own).to("cpu", torch.float32).eval()
        try:
            found = tuple(module(torch.zeros(2, window, channels)).shape)
        except (RuntimeError, AttributeError) as failure:
            raise Error(f"{contract}, but fails: {failure}") from None
        if found != (2, ahead, channels):
            raise Error(f"{contract}, but gives {found}.")
        if not any(tensor.requires_grad for tensor in module.parameters()):
            raise Error(
                "the module has no parameters to train. Save it as TorchScript, and give the file."
            )
        network = _standardise(wrap_in_scales(module, channels), task.train)
        trained = _train(network, shape, unroll_windows, 32, task, device)
        return replace(trained, archive=to_archive(network, window, channels))


def archive_of(forecaster: Forecaster, channels: int) -> bytes:
    """Empty where this release of torch or Python can no longer write TorchScript."""
    if forecaster.layers is None:
        return forecaster.archive
    with _private_torch(0, "cpu"):
        network = build_network(forecaster.layers, channels, forecaster.window, forecaster.weights)
        try:
            return to_archive(network, forecaster.window, channels)
        except Exception:
            return b""
