"""The TorchScript engine and training on a GPU, where there is one."""

import subprocess
import sys

import numpy as np
import pytest
import torch

import podleap

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def test_a_device_that_cannot_serve_is_named(waves_model, toy_model):
    history = np.zeros((waves_model.window, waves_model.modes))
    for device in ("abacus", "cuda:99"):
        with pytest.raises(podleap.Error, match=r"(?i)abacus|cuda"):
            podleap.load(waves_model, device=device).rollout(history, 1)
    with pytest.raises(podleap.Error, match="torchscript engine"):
        podleap.Coupler(toy_model).set("device", "cuda")


@needs_gpu
@pytest.mark.parametrize("kind", ["linear-mlp", "pod-dl", "pod-rdl"])
def test_a_gpu_agrees_with_the_processor(waves, kind):
    models = [
        podleap.fit(waves, 6, kind, window=16, epochs=6, device=one) for one in ("cpu", "cuda")
    ]
    errors = [model.manifest["selection"]["candidates"][-1]["errors"][0] for model in models]
    assert errors[1] == pytest.approx(errors[0], rel=0.05)
    history = models[1].array("coefficients")[:16]
    on_gpu = podleap.load(models[1], device="cuda")
    for seed in (None, 1):
        expected = models[1].rollout(history, 20, seed=seed)
        found = on_gpu.rollout(history, 20, seed=seed)
        print(kind, errors, np.abs(found - expected).max() / expected.std())
        np.testing.assert_allclose(found, expected, atol=1e-4 * expected.std())


@needs_gpu
def test_a_host_without_pytorch_reaches_the_gpu(waves_model):
    program = """
import sys, numpy as np, podleap
models = [podleap.load(sys.argv[1], "torchscript", device=one) for one in ("cuda", "cpu")]
history = models[0].array("coefficients")[: models[0].window]
np.testing.assert_allclose(*(model.rollout(history, 5) for model in models), atol=1e-3)
assert "torch" not in sys.modules
"""
    assert (
        subprocess.run([sys.executable, "-c", program, waves_model.path], check=False).returncode
        == 0
    )
