"""Series of text tables, as PIV programs and spreadsheets save them."""

import numpy as np
import pandas as pd
import pytest

import podleap
from saved_flows import MATRIX, T, U, V, X, Y

X_OF, Y_OF = np.meshgrid(X, Y, indexing="ij")


def frame(step, **more):
    columns = {"x": X_OF, "y": Y_OF, "u": U[step], "v": V[step], **more}
    return pd.DataFrame({name: one.T.ravel().astype(float) for name, one in columns.items()})


def with_units(table):
    return table.rename(columns={"x": "x [mm]", "y": "y [mm]", "u": "u (m/s)", "v": "v (m/s)"})


def blanks(table):
    return table.to_string(header=False, index=False, float_format="%.17g")


TECPLOT = 'TITLE = "B0001"\nVARIABLES = "x [mm]", "y [mm]"\n"u"\n"v"\nZONE T="Frame 0", I=9, J=7'
STYLES = {
    "csv": lambda table: table.to_csv(index=False),
    "shuffled.csv": lambda table: table.sample(
        frac=1, random_state=int(1e3 * abs(table.u[3]))
    ).to_csv(index=False),
    "windows.csv": lambda table: "\ufeff" + table.to_csv(index=False, lineterminator="\r\n"),
    "german.csv": lambda table: with_units(table).to_csv(index=False, sep=";", decimal=","),
    "titled.csv": lambda table: "Jet, run 3,,\n\n" + table.to_csv(index=False, quoting=1),
    "closed.csv": lambda table: table.to_csv(index=False, lineterminator=",\n"),
    "noted.csv": lambda table: table.assign(note="fine", gap=None).to_csv(index=False) + ",,,,,\n",
    "units.csv": lambda table: "x,y,u,v\nmm,mm,m/s,m/s\n" + table.to_csv(index=False, header=False),
    "tabs.txt": lambda table: "# " + table.to_csv(index=False, sep="\t", decimal=","),
    "commented.txt": lambda table: "% x [mm] y [mm] u v\n" + blanks(table),
    "bare.txt": blanks,
    "point.dat": lambda table: f"{TECPLOT}, F=POINT\n{blanks(table)}",
    "block.dat": lambda table: f"{TECPLOT}, DATAPACKING=BLOCK\n{blanks(table.T)}",
    "insight.vec": lambda table: (
        'TITLE="a" VARIABLES="X mm", "Y mm", "U m/s", "V m/s" ZONE I=9, J=7, F=POINT\n'
        + table.to_csv(index=False, header=False).replace(",", ", ")
    ),
}


def save(folder, texts, suffix="csv"):
    for number, text in enumerate(texts):
        (folder / f"B{number}.{suffix}").write_bytes(text.encode())
    return folder


@pytest.mark.parametrize("style", STYLES)
def test_every_style_gives_the_same_snapshots(style, tmp_path):
    save(tmp_path, (STYLES[style](frame(step)) for step in range(12)), style)
    for source in (tmp_path, sorted(tmp_path.iterdir())):
        data = podleap.open_snapshots(source, interval=0.1)
        assert [name.lower() for name in data.layout] == ["u", "v"]
        np.testing.assert_allclose(data.read(), MATRIX, rtol=1e-12)
        np.testing.assert_allclose(next(iter(data.layout.values())).coordinates[1], Y, atol=1e-12)


def test_times_come_from_a_column_a_zone_or_the_names(tmp_path):
    save(tmp_path, (frame(n, t=0 * X_OF + T[n]).to_csv(index=False) for n in range(12)))
    save(
        tmp_path, (f"{TECPLOT}, SOLUTIONTIME={T[n]}\n{blanks(frame(n))}" for n in range(12)), "dat"
    )
    for n in range(12):
        frame(n).to_csv(tmp_path / f"t={T[n]:g}.txt", index=False)
    for pattern in ("*.csv", "*.dat", "*.txt"):
        np.testing.assert_allclose(podleap.open_snapshots(tmp_path / pattern).times, T)


@pytest.mark.parametrize("missing", ["", "NA", "nan"])
def test_a_first_row_with_a_gap_is_no_header(missing, tmp_path):
    tables = (frame(n, u=np.where((X_OF == 0) & (Y_OF == -1), np.nan, U[n])) for n in range(12))
    save(tmp_path, (table.to_csv(index=False, na_rep=missing) for table in tables))
    np.testing.assert_allclose(podleap.open_snapshots(tmp_path).read()[:, 1:], MATRIX[:, 1:])


def test_scattered_points_stay_points(tmp_path):
    data = podleap.open_snapshots(
        save(tmp_path, (frame(n)[3:].to_csv(index=False) for n in range(12)))
    )
    np.testing.assert_allclose(
        data.layout["u"].mesh.places(slice(None))[:2].T, frame(0)[3:][["x", "y"]]
    )


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[: len(text) // 2], "B5.csv has .* rows .* truncated"),
        (lambda text: text.replace("\n0.125", "\n0.126"), "B5.csv has other points"),
        (lambda text: text + "the end,1,2,3\n", "B5.csv is not one table of numbers"),
        (lambda text: text.replace("u,v", "v,u"), "B5.csv has 63 rows of x, y, v, u"),
        (lambda text: "\0".join(text), "B5.csv has no row of numbers.* UTF-8"),
    ],
)
def test_a_spoilt_table_is_named(spoil, message, tmp_path):
    texts = [frame(n).to_csv(index=False) for n in range(12)]
    texts[5] = spoil(texts[5])
    with pytest.raises(podleap.Error, match=message):
        podleap.open_snapshots(save(tmp_path, texts)).read()


def test_dropouts_are_filled_on_request(tmp_path):
    valid = np.random.default_rng(0).random(U.shape) > 0.3
    valid[:, 2, 3], valid[:9, 4, 4], valid[9, 4, 4] = False, False, True
    tables = (frame(n, u=U[n] * valid[n], chc=2.0 * valid[n] - 1) for n in range(12))
    save(tmp_path, (table.to_csv(index=False) for table in tables))
    with pytest.raises(podleap.Error, match=r'"chc" looks like flags.* --valid'):
        podleap.open_snapshots(tmp_path)
    with pytest.raises(podleap.Error, match="--fill"):
        podleap.open_snapshots(tmp_path, valid="chc>0").read()
    gappy = pd.DataFrame(np.where(valid, U.astype(float), np.nan).reshape(12, -1))
    expected = gappy.interpolate(limit_direction="both").fillna(0).to_numpy()
    data = podleap.open_snapshots(tmp_path, valid="chc>0", fill=True)
    for rows in ([4], [0, 1, 7, 11], list(range(12))):
        np.testing.assert_allclose(data.read(rows, slice(0, 63)), expected[rows], atol=1e-12)
    assert f"filled {((~valid).sum() - 12) / (12 * 62):.2%}" in data.runs[0].notes()[0]
