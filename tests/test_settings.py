import json

import pytest

import podleap
from toy import Toy


@pytest.mark.parametrize(
    "text",
    [
        '{"leap_snapshots": 9, "dns_snapshots": 3}',
        '\ufeff{\r\n\t"Leap_Snapshots": 9.0, // short\r\n\t"DNS_SNAPSHOTS": "3", "Noise": '
        '"False", "aim": "Auto"\r\n}\r\n',
    ],
)
def test_settings_files_as_people_save_them(toy_model, text, tmp_path):
    (tmp_path / "settings.json").write_bytes(text.encode())
    toy = Toy()
    coupler = toy.couple(toy_model)
    coupler.load_settings(tmp_path / "settings.json")
    toy.run_to("leap", coupler)
    assert [len(toy.sample(coupler).coefficients) for _ in range(3)] == [1, 1, 10]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"leap_snapshot": 9}', 'no setting "leap_snapshot". There are: aim'),
        ('{"leap_snapshots": 9.5}', "must be a whole number"),
        ('{"seed": 1, "Seed": 2}', "twice"),
        ('{"seed": 1,}', "not valid JSON.* line 1"),
        (json.dumps({"aim": "fast"}), "auto or trajectory or statistics"),
        ("[" * 100, "nests deeper"),
        (" " * 2_000_000, "the limit is"),
    ],
    ids=lambda value: value[:24],
)
def test_bad_settings_are_named(toy_model, text, message, tmp_path):
    (tmp_path / "settings.json").write_text(text)
    with pytest.raises(podleap.Error, match=message):
        podleap.Coupler(toy_model).load_settings(tmp_path / "settings.json")


def test_none_turns_the_log_off(toy_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Toy().couple(toy_model, log=None).advance(0)
    assert not list(tmp_path.iterdir())
