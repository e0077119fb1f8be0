"""TorchScript files. PyTorch has deprecated them, so all use of torch.jit stays here."""

from __future__ import annotations

import copy
import io
import warnings
import zipfile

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
        buffer = io.BytesIO()
        torch.jit.save(scripted, buffer)
    return _without_debug_records(buffer)


def from_archive(archive: bytes) -> nn.Module:
    """Frozen, as the C++ engine runs it."""
    with warnings.catch_warnings(action="ignore"):
        module = torch.jit.load(io.BytesIO(archive), "cpu")
        frozen: nn.Module = (
            torch.jit.freeze(module.eval()) if hasattr(module, "training") else module
        )
    return frozen
