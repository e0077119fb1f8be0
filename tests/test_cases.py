from pathlib import Path

import pytest

import podleap
from podleap.jet import Jet, load_case
from ranks import message_of


@pytest.mark.parametrize(
    "text",
    [
        "[flow]\nweissenberg = 60.0\n",
        '\ufeff# mine\r\n[Flow]\r\nWeissenberg = 60\r\n[time]\r\nprecision = "Float32"',
        '[flow]\nweissenberg = "60"',
    ],
)
def test_case_files_as_people_save_them(text, tmp_path):
    (tmp_path / "case.toml").write_bytes(text.encode())
    assert load_case(tmp_path / "case.toml") == load_case("JET2D").changed(flow={"weissenberg": 60})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            b"[flow]\nweisenberg = 60",
            'flow: there is no key "weisenberg". There are: kind, reynolds',
        ),
        (b"[flow]\nreynolds = -1", "flow.reynolds: Input should be greater than 0, not -1"),
        (b"[flow]\nreynolds = 1\nReynolds = 2", "given twice"),
        (b"[flow]\nextensibility = 900", "go together"),
        (b'[flow]\nkind = "shear"\nentrainment = 1', "only a jet has entrainment"),
        (b"", "is empty"),
        (b"[grid]\nx_cells = 12.5", "grid.x_cells"),
        (b"[time]\nstep = 0,04", "line 2"),
        ("[flow]".encode("utf-16"), "UTF-8"),
    ],
)
def test_bad_case_files_are_named(content, message, tmp_path):
    (tmp_path / "case.toml").write_bytes(content)
    with pytest.raises(podleap.Error, match=message):
        load_case(tmp_path / "case.toml")


def test_the_case_of_the_papers_scale_loads_but_asks_for_ranks():
    case = load_case(Path(__file__).parents[1] / "examples" / "cases" / "paper-scale.toml")
    assert (case.flow.weissenberg, case.faces()[0][-1]) == (100, 140)
    assert "more ranks" in message_of(lambda: Jet(case))
