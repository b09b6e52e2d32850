"""Each kind of damage that `benchmarks/fuzzing.py` has found, and a little fuzzing besides."""

import json
import random
import zipfile
from contextlib import suppress
from pathlib import Path

import fuzzing
import numpy as np
import polars as pl
import pytest
import safetensors.numpy

import hanka
from hanka.errors import FileError, ModelFileError
from hanka.io import decoding

pytestmark = pytest.mark.filterwarnings("ignore")


def holder(node, tag):
    """Find the fields of the first part that has a tag."""
    if isinstance(node, dict) and node.get("tag") == tag:
        return node["fields"]
    inner = node.values() if isinstance(node, dict) else node if isinstance(node, list) else ()
    return next(filter(None, (holder(part, tag) for part in inner)), None)


def hollow(array):
    return np.zeros((0, 2**31), array.dtype)


@pytest.mark.parametrize(
    ("kind", "tag", "field", "damage"),
    [
        ("codes", "blend", "offset", hollow),
        ("spend", "predictor.kernel", "centres", hollow),
        ("alarm", "blend", "offset", lambda a: a[None]),
        ("alarm", "encoding.flags", "columns", lambda a: a[None]),
        ("cautious", "encoding.flags", "columns", lambda a: a[:1]),
        ("cautious", "encoding.flags", "columns", lambda a: a * 0),
        ("codes", "predictor.linear", "weights", np.ravel),
        ("codes", "conformal", "typical", lambda a: a[None]),
        ("cautious", "profile", "ranges", lambda a: a.astype(bool)),
        ("gan", "gan.marginal", "values", lambda a: a[None]),
        ("cautious", "conformal", "scores", []),
        ("cautious", "conformal", "inflation", 0),
        ("cautious", "column.category", "levels", ["osaka"]),
        ("cautious", "bound", "metric", "the table"),
        ("cost", "slice", "metric", "approximate"),
        ("alarm", "assessment", "metrics", {"origin": "the table"}),
        ("alarm", "rule.alarm", "threshold", {"float": "nan"}),
        ("alarm", "column.category", "name", "income"),
        ("gan", "column.category", "name", "income"),
        ("autoencoder", "column.category", "name", "tier"),
        ("spreading", "target.classes", "labels", ["low", "mid", 1e308]),
        ("dqn", "dqn", "figures", []),
        ("gan", "gan.marginal", "flags", 100),
    ],
)
def test_a_model_whose_parts_disagree_is_refused_as_it_opens(tmp_path, kind, tag, field, damage):
    with zipfile.ZipFile(Path(__file__).parent / "fixtures" / f"format-1-{kind}.hanka") as old:
        manifest = json.loads(old.read("manifest.json"))
        arrays = safetensors.numpy.load(old.read("arrays.safetensors"))
    fields = holder(manifest, tag)
    if callable(damage):
        key = fields[field]["array"]
        arrays[key] = damage(arrays[key])
    else:
        fields[field] = damage
    with zipfile.ZipFile(path := tmp_path / "m.hanka", "w") as new:
        new.writestr("manifest.json", json.dumps(manifest))
        new.writestr("arrays.safetensors", safetensors.numpy.save(arrays))
    with pytest.raises(ModelFileError, match="damaged"):
        hanka.load(path)


def test_a_workbook_whose_sheet_does_not_unpack_is_refused(tmp_path):
    pl.DataFrame({"a": range(99)}).write_excel(path := tmp_path / "a.xlsx")
    data, name = path.read_bytes(), b"xl/worksheets/sheet1.xml"
    start = data.index(name) + len(name)
    path.write_bytes(data[:start] + b"\xff" * 9 + data[start + 9 :])
    with pytest.raises(FileError, match="not a workbook"):
        hanka.read(path)


def test_a_key_that_is_half_of_a_character_is_refused(tmp_path):
    (path := tmp_path / "a.json").write_text('[{"\\ud800": 1}]')
    with pytest.raises(hanka.HankaError, match="name is not valid Unicode"):
        hanka.read(path)


def test_an_empty_string_is_blank():
    assert hanka.read([{"a": ""}, {"a": "x"}])["a"].to_list() == [None, "x"]


def test_digits_grouped_in_lakhs_are_a_number():
    assert hanka.read({"a": ["58,05,000", "₹1,23,456.5"]})["a"].to_list() == [5_805_000, 123_456.5]


def test_a_date_millions_of_years_away_is_read_as_blank():
    days = pl.Series("day", [18_000, 2**30], pl.Int32).cast(pl.Date)
    assert hanka.read(days.to_frame())["day"].null_count() == 1


@pytest.mark.parametrize("target", fuzzing.TARGETS)
def test_damaged_files_are_used_or_refused_in_one_line(tmp_path, monkeypatch, target):
    monkeypatch.setattr(decoding, "BLOCK", decoding.BLOCK)  # The fuzzer changes it.
    (make, use), used = fuzzing.TARGETS[target], 0
    for number in range(200):
        suffix, data = make(rng := random.Random(number))
        (path := tmp_path / f"{number}{suffix}").write_bytes(data)
        with suppress(hanka.HankaError):
            use(path, rng)
            used += 1
    assert 10 < used < 190
