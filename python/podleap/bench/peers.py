"""Other runtimes for a forecaster, each on one thread, at its best settings."""

from __future__ import annotations

import copy
import io
import sys
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import numpy as np
import torch
from scipy.special import expit
from torch import nn

from podleap.arrays import Array
from podleap.forecasters.networks import network as layers
from podleap.forecasters.networks.script import from_archive
from podleap.model import Model

Network = Callable[[Array], Array]
"""From (members, window, modes) to (members, ahead, modes)."""

OPTIONAL = {"ONNX Runtime": "onnxruntime", "OpenVINO": "openvino"}


def missing_peers() -> list[str]:
    return [
        name for name, module in OPTIONAL.items() if not (find_spec("onnx") and find_spec(module))
    ]


def _calling(module: Callable[[torch.Tensor], torch.Tensor]) -> Network:
    def call(window: Array) -> Array:
        with torch.inference_mode():
            return np.asarray(module(torch.from_numpy(window)).numpy())

    return call


def _in_bfloat16(module: nn.Module) -> Network:
    narrow = copy.deepcopy(module).bfloat16()
    return _calling(lambda window: narrow(window.bfloat16()).float())


def _lstm_in_numpy(from_input: Array, from_hidden: Array, *biases: Array) -> Network:
    inputs, recurrent, bias = from_input.T.copy(), from_hidden.T.copy(), sum(biases)

    def run(x: Array) -> Array:
        gates, width = x @ inputs + bias, len(recurrent)
        hidden = cells = np.zeros((len(x), width), np.float32)
        outputs = []
        for step in range(x.shape[1]):
            i, f, g, o = (gates[:, step] + hidden @ recurrent).reshape(-1, 4, width).swapaxes(0, 1)
            cells = expit(f) * cells + expit(i) * np.tanh(g)
            outputs.append(hidden := expit(o) * np.tanh(cells))
        return np.stack(outputs, axis=1)

    return run


def _in_numpy(module: nn.Module) -> Network:
    inner = map(_in_numpy, module.children())
    own = [tensor.numpy() for tensor in module.state_dict().values()]
    match module:
        case nn.Sequential():
            steps = list(inner)

            def in_turn(x: Array) -> Array:
                for step in steps:
                    x = step(x)
                return x

            return in_turn
        case layers.Residual():
            shortcut, block = inner
            return lambda x: shortcut(x) + block(x)
        case layers.Lstm():
            return _lstm_in_numpy(*own)
        case layers.Scale():
            return lambda x: x * own[0] + own[1]
        case nn.Linear():
            return lambda x: x @ own[0].T + own[1]
        case nn.LayerNorm(eps=epsilon):
            return lambda x: (
                (x - x.mean(-1, keepdims=True))
                / np.sqrt(x.var(-1, keepdims=True) + epsilon)
                * own[0]
                + own[1]
            )
        case nn.ReLU():
            return lambda x: np.maximum(x, 0)
        case layers.LastStep():
            return lambda x: x[:, -1]
        case nn.Unflatten(unflattened_size=shape):
            return lambda x: x.reshape(-1, *shape)
    return lambda x: x.reshape(len(x), -1)


def _onnx_runtime(graph: bytes) -> Network:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
    return lambda window: session.run(None, {"x": window})[0]


def _openvino(graph: bytes, precision: str = "f32") -> Network:
    # Importing OpenVINO would report to its makers. Without that module, it uses a stub.
    sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]
    import openvino

    core = openvino.Core()
    settings = {
        "INFERENCE_PRECISION_HINT": precision,
        "INFERENCE_NUM_THREADS": 1,
        "PERFORMANCE_HINT": "LATENCY",
        "ENABLE_CPU_PINNING": False,
    }
    request = core.compile_model(core.read_model(graph), "CPU", settings).create_infer_request()
    given, taken = request.get_input_tensor().data, request.get_output_tensor().data

    def call(window: Array) -> Array:
        given[...] = window
        request.infer(share_outputs=True)
        return np.asarray(taken)

    return call


def peers_of(
    model: Model, members: int, channels: int, bfloat16: bool
) -> tuple[dict[str, Network], Network]:
    """The peers that can run this model, and their oracle, which is in float64 if built in.

    They are in float32, unless their name ends in "bfloat16".
    """
    section = model.manifest["forecaster"]
    scripted = _calling(from_archive((model.path / "forecaster.pt").read_bytes()))
    if section["layers"] is None:
        return {"TorchScript": scripted}, lambda window: scripted(window.astype(np.float32))
    weights = model.array("parameters")[0].astype(np.float32)
    module = layers.build_network(section["layers"], channels, model.window, weights).eval()
    peers = {"TorchScript": scripted, "PyTorch": _calling(module), "NumPy": _in_numpy(module)}
    if bfloat16:
        peers["PyTorch, bfloat16"] = _in_bfloat16(module)
    if wanted := [name for name in OPTIONAL if name not in missing_peers()]:
        graph: Any = io.BytesIO()
        example = torch.zeros(members, model.window, channels)
        torch.onnx.export(module, (example,), graph, input_names=["x"], dynamo=False)
        makers = {"ONNX Runtime": _onnx_runtime, "OpenVINO": _openvino}
        peers |= {name: makers[name](graph.getvalue()) for name in wanted}
        if bfloat16 and "OpenVINO" in wanted:
            peers["OpenVINO, bfloat16"] = _openvino(graph.getvalue(), "bf16")
    return peers, _calling(copy.deepcopy(module).double())
