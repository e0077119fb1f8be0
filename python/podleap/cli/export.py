from __future__ import annotations

import json
from pathlib import Path

from podleap.cli.common import Output, Overwrite, say
from podleap.cli.data import Sources, open_data, reads_snapshots
from podleap.cli.option_groups import Given


@reads_snapshots
def export(
    sources: Sources, output: Output, *, overwrite: Overwrite = False, reading: Given
) -> None:
    """Write snapshots, a hybrid run, or a model's mean and modes as HDF5 and XDMF, for ParaView."""
    from podleap import _core
    from podleap.hybrid import read_log
    from podleap.model import load
    from podleap.report import products
    from podleap.snapshots.options import parse_slice

    folder = Path(sources[0])
    if (folder / "manifest.json").exists() and json.loads(_core.Folder(folder).manifest)[
        "kind"
    ] == "model":
        products.export_model(load(folder), output, overwrite)
    elif (folder / "summary.json").exists():
        models = json.loads((folder / "summary.json").read_text(encoding="utf-8"))["models"]
        logs = [read_log(folder / f"log-{number}.jsonl") for number in range(1, len(models) + 1)]
        stages = [
            (load(model), log.times, log.coefficients, log.rom)
            for model, log in zip(models, logs, strict=True)
        ]
        products.export_run(stages, parse_slice(reading.get("times"), "--times"), output, overwrite)
    else:
        products.export_snapshots(open_data(sources, reading), output, overwrite)
    say(f"Wrote {output}. Open {output.with_suffix('.xdmf')} in ParaView.")
