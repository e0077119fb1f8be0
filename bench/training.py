"""How soon the default training reaches the best validation error of the authors' recipe.

    python bench/training.py RECORDING [--forecaster pod-rdl --layers 3] [--epochs 1000]

The error is the one that the authors minimise: one step ahead, on the validation span.
"""

import argparse

import numpy as np

import podleap


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording")
    parser.add_argument("--forecaster", default="pod-dl")
    parser.add_argument("--layers", type=int, default=1)
    parser.add_argument("--epochs", type=int, default=1000, help="of the authors' recipe")
    given = parser.parse_args()

    def curve(**recipe: object) -> tuple[np.ndarray, np.ndarray]:
        model = podleap.fit(
            given.recording, forecaster=given.forecaster, layers=given.layers, **recipe
        )
        record = model.manifest["forecaster"]["training"]
        return np.array(record["seconds"]), np.array(record["one_call_errors"])

    their_seconds, their_errors = curve(recipe="authors", epochs=given.epochs)
    our_seconds, our_errors = curve()
    best = their_errors.argmin()
    print(
        f"authors: {their_errors[best]:.4f} at epoch {best + 1}, after {their_seconds[best]:.0f} s"
    )
    print(f"default: {our_errors.min():.4f} at best, in {our_seconds[-1]:.0f} s in all")
    if (reached := our_seconds[our_errors <= their_errors[best]]).size:
        print(
            f"default reaches theirs after {reached[0]:.1f} s: "
            f"{their_seconds[best] / reached[0]:.1f}x sooner"
        )
    else:
        print("default never reaches theirs")


if __name__ == "__main__":
    main()
