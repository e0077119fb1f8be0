"""A network fed its own predictions, differentiably.

Each function takes sequences (batch, window + calls * ahead, channels), and returns the mean
squared error of each call. Channels past `modes` hold the phase, which is known.
"""

from __future__ import annotations

from itertools import pairwise

import torch
from torch import Tensor, nn

from podleap.forecasters.networks.network import LastStep, State, continue_sequence

BRANCH_EVERY = 16


def _with_phase(prediction: Tensor, truth: Tensor, modes: int) -> Tensor:
    if modes == truth.shape[-1]:
        return prediction
    return torch.cat([prediction[..., :modes], truth[..., modes:]], -1)


def _error(prediction: Tensor, truth: Tensor, modes: int) -> Tensor:
    return nn.functional.mse_loss(prediction[..., :modes], truth[..., :modes])


def unroll_windows(
    module: nn.Module, sequences: Tensor, window: int, ahead: int, modes: int
) -> Tensor:
    """Exactly as the engines run any module."""
    known, errors = sequences[:, :window], []
    for truth in sequences[:, window:].split(ahead, 1):
        prediction = module(known)
        errors.append(_error(prediction, truth, modes))
        known = torch.cat([known, _with_phase(prediction, truth, modes)], 1)[:, -window:]
    return torch.stack(errors)


def unroll_causally(
    network: nn.Module, sequences: Tensor, window: int, ahead: int, modes: int
) -> Tensor:
    """For the LSTMs, which are causal: one pass gives a target at every position of the window.

    Later calls carry the state on in place of rerunning the window, and branch off at several
    places. So a network learns to forecast from any length of history, the full one included.
    """
    layers = list(network.children())
    split = [isinstance(layer, LastStep) for layer in layers].index(True)
    body, head = layers[:split], nn.Sequential(*layers[split + 1 :])

    ends = list(range(window, 0, -BRANCH_EVERY))[::-1]
    features, states = [], list[list[State]]([[]])
    for chunk in sequences[:, :window].tensor_split(ends[:-1], 1):
        states.append([])
        features.append(continue_sequence(body, chunk, iter(states[-2]), states[-1]))
    predictions = head(torch.cat(features, 1))
    targets = sequences[:, 1 : window + ahead].unfold(1, ahead, 1).transpose(2, 3)
    # The first positions have too little history to be worth fitting.
    settled = min(window // 4, 4)
    errors = [_error(predictions[:, settled:], targets[:, settled:], modes)]

    future = sequences.shape[1] - window
    truths = torch.cat([sequences[:, end : end + future] for end in ends]).split(ahead, 1)
    prediction = torch.cat([predictions[:, end - 1] for end in ends])
    state = [
        (torch.cat([h for h, _ in layer], 1), torch.cat([c for _, c in layer], 1))
        for layer in zip(*states[1:], strict=True)
    ]
    for before, truth in pairwise(truths):
        after: list[State] = []
        feature = continue_sequence(
            body, _with_phase(prediction, before, modes), iter(state), after
        )
        prediction, state = head(feature[:, -1]), after
        errors.append(_error(prediction, truth, modes))
    return torch.stack(errors)
