"""TorchScript files. PyTorch has deprecated them, so all use of torch.jit stays here."""

from __future__ import annotations

import copy
import io
import warnings
import zipfile
from pathlib import Path

import torch
from torch import nn

from podleap._core import Error


def _without_debug_records(archive: io.BytesIO) -> bytes:
    """They hold the paths and call stack of whoever fitted the model, which others may get."""
    cleaned = io.BytesIO()
    with zipfile.ZipFile(archive) as source, zipfile.ZipFile(cleaned, "w") as target:
        for entry in source.infolist():
            if not entry.filename.endswith(".debug_pkl"):
                target.writestr(zipfile.ZipInfo(entry.filename), source.read(entry))
    return cleaned.getvalue()


def _saved(scripted: nn.Module) -> bytes:
    buffer = io.BytesIO()
    torch.jit.save(scripted, buffer)
    return _without_debug_records(buffer)


def to_archive(module: nn.Module, window: int, channels: int) -> bytes:
    module = copy.deepcopy(module).cpu().eval()
    with warnings.catch_warnings(action="ignore"):
        try:
            scripted = torch.jit.script(module)
        except Exception as refusal:
            # Scripting needs the source, which a module typed at a prompt lacks.
            other = torch.linspace(-1, 1, 3 * window * channels).view(3, window, channels)
            scripted = torch.jit.trace(module, torch.ones(2, window, channels))
            if not torch.allclose(scripted(other), module(other), rtol=1e-4, atol=1e-5):
                raise Error(f"the module can be neither scripted nor traced: {refusal}") from None
        return _saved(scripted)


class _InBatches(nn.Module):
    """Runs a module whose batch size is fixed on a batch of any size."""

    def __init__(self, inner: nn.Module, batch: int) -> None:
        super().__init__()
        self.inner, self.batch = inner, batch

    def forward(self, windows: torch.Tensor) -> torch.Tensor:
        count = windows.shape[0]
        padded = torch.cat([windows, windows[:1].expand(-count % self.batch, -1, -1)])
        return torch.cat([self.inner(part) for part in padded.split(self.batch)])[:count]


def export_to_archive(path: Path) -> bytes:
    """LibTorch cannot run a file of torch.export, so it is traced once, here."""
    with warnings.catch_warnings(action="ignore"):
        try:
            program = torch.export.load(path)
            (example,), _ = program.example_inputs
            traced = torch.jit.trace(program.module(), example)
        except Exception as failure:
            raise Error(f"cannot use {path} as a forecaster: {failure}") from None
        fixed = not program.range_constraints
        return _saved(torch.jit.script(_InBatches(traced, len(example))) if fixed else traced)


def from_archive(archive: bytes) -> nn.Module:
    """Frozen, as the C++ engine runs it."""
    with warnings.catch_warnings(action="ignore"):
        module = torch.jit.load(io.BytesIO(archive), "cpu")
        frozen: nn.Module = (
            torch.jit.freeze(module.eval()) if hasattr(module, "training") else module
        )
    return frozen
