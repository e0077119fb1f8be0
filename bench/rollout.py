"""Microseconds per step of an 80-step rollout on one core, beside the peers, interleaved.

    python bench/rollout.py MODEL...

It needs the extra "bench". All contenders are checked against float64 PyTorch, step by step.
"""

import io
import os
import statistics
import sys
import time
import warnings
from collections.abc import Callable

import numpy as np
import onnxruntime
import torch

import podleap
from podleap import _core
from podleap.forecasters.learning.network import build_network

STEPS, ROUNDS = 80, 15
SETS = ("portable", "avx2", "avx512")


def stepping(
    call: Callable[[np.ndarray], np.ndarray], model: podleap.Model
) -> Callable[[np.ndarray], np.ndarray]:
    def rollout(history: np.ndarray) -> np.ndarray:
        sequence = np.empty((1, model.window + STEPS + model.ahead, model.modes), np.float32)
        sequence[0, : model.window] = history
        for first in range(0, STEPS, model.ahead):
            sequence[:, first + model.window :][:, : model.ahead] = call(
                sequence[:, first : first + model.window]
            )
        return sequence[0, model.window :][:STEPS]

    return rollout


def contenders(
    model: podleap.Model, network: torch.nn.Module
) -> dict[str, Callable[[np.ndarray], np.ndarray]]:
    found = {}
    for name in SETS[SETS.index(_core.instruction_set()) :: -1]:
        os.environ["PODLEAP_INSTRUCTION_SET"] = name
        native = podleap.load(model, "native")
        native.rollout(np.zeros((model.window, model.modes)), 1)
        found[name] = lambda history, native=native: native.rollout(history, STEPS)
    del os.environ["PODLEAP_INSTRUCTION_SET"]
    scripted = podleap.load(model, "torchscript")
    found["torchscript"] = lambda history: scripted.rollout(history, STEPS)

    exported, options = io.BytesIO(), onnxruntime.SessionOptions()
    torch.onnx.export(
        network,
        (torch.zeros(1, model.window, model.modes),),
        exported,
        input_names=["x"],
        dynamo=False,
    )
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(exported.getvalue(), options)
    found["ONNX Runtime"] = stepping(lambda window: session.run(None, {"x": window})[0], model)
    found["PyTorch"] = stepping(lambda window: network(torch.from_numpy(window)).numpy(), model)
    return found


def main() -> None:
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    for path in sys.argv[1:]:
        model = podleap.load(path)
        arguments = (
            model.manifest["forecaster"]["layers"],
            model.modes,
            model.window,
            model.array("parameters")[0].astype(np.float32),
        )
        runs, exact = (
            contenders(model, build_network(*arguments).eval()),
            build_network(*arguments).double(),
        )
        series = model.array("coefficients")
        history, seconds, errors = series[: model.window], {name: [] for name in runs}, {}
        for name, run in runs.items():
            sequence = torch.tensor(np.concatenate([history, run(history)]))
            expected = exact(sequence.unfold(0, model.window, model.ahead)[:-1].mT).flatten(0, 1)
            errors[name] = float((expected - sequence[model.window :]).abs().max() / series.std())
        for _ in range(ROUNDS):
            for name, run in runs.items():
                began = time.perf_counter()
                run(history)
                seconds[name].append(time.perf_counter() - began)
        cost = {name: 1e6 * statistics.median(values) / STEPS for name, values in seconds.items()}
        peer, ours = min(cost["ONNX Runtime"], cost["PyTorch"]), _core.instruction_set()
        print(
            f"{model.name}, window {model.window}, {model.ahead} ahead, {model.modes} modes: "
            f"{peer / cost[ours]:.1f}x the fastest peer"
        )
        print(
            *(f"  {name:13} {cost[name]:8.1f} us  worst error {errors[name]:.1e}" for name in runs),
            sep="\n",
        )


if __name__ == "__main__":
    main()
