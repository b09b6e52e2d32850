"""Exported queries and graphs give what `predict` gives."""

import sqlite3
from contextlib import closing
from dataclasses import replace

import duckdb
import numpy as np
import onnxruntime
import polars as pl
import pytest
from tables import awkward

import hanka
from hanka import HankaError
from hanka.selection import student

pytestmark = [
    pytest.mark.xdist_group("deployment"),
    pytest.mark.filterwarnings("ignore::hanka.HankaWarning"),
]
TYPES = {
    pl.Int64: "bigint", pl.Float64: "double precision", pl.String: "text", pl.Date: "date",
    pl.Datetime: "timestamp", pl.Boolean: "boolean",
}  # fmt: skip
PLAIN = {"ignore": "note"}
MODELS = {
    "compact": ("amount", {"compact": True, "effort": "fast", "seal": 0.2, "metric": "poisson"}),
    "ridge": ("number", {"learners": "ridge", "missing": [44], **PLAIN}),
    "exposure": ("amount", {"learners": "ridge", "exposure": "age", **PLAIN}),
    "costs": ("class", {"learners": "logistic", "cost": {"中": 5}, **PLAIN}),
    "abstaining": ("class", {"learners": "logistic", "max_error": 0.3, "seal": 0.4, **PLAIN}),
    "alarm": ("flag", {"learners": "svm", "positive": 1, "max_fpr": 0.2, "seal": 0.4, **PLAIN}),
    "id3": ("class", {"learners": "id3", **PLAIN}),
    "rules": ("flag", {"learners": "rules", **PLAIN}),
    "boosting": ("number", {"learners": "boosting", "effort": "fast", **PLAIN}),
}


def new_rows():
    rows = awkward("flag", 60, seed=1).drop("区分")
    blank = pl.DataFrame([dict.fromkeys(rows.columns)], rows.schema).with_columns(
        age=pl.lit(30, pl.Int64)
    )
    strange = rows[:3].with_columns(pl.lit("unseen").alias(name) for name in ("city", "商品"))
    return pl.concat(
        [rows, blank, strange, rows[:6].with_columns(pl.col("city").str.to_uppercase())]
    )


def create(rows):
    names = (name.replace('"', '""') for name in rows.columns)
    kinds = (TYPES[kind.base_type()] for kind in rows.dtypes)
    columns = ", ".join(map('"{}" {}'.format, names, kinds))
    return f'CREATE TABLE "rows" ({columns})'


def in_database(link, query, rows, mark):
    cursor = link.cursor()
    cursor.execute('DROP TABLE IF EXISTS "rows"')
    cursor.execute(create(rows))
    cursor.executemany(f'INSERT INTO "rows" VALUES ({", ".join([mark] * rows.width)})', rows.rows())
    found = cursor.execute(query).fetchall()
    return dict(
        zip((about[0] for about in cursor.description), zip(*found, strict=True), strict=True)
    )


def in_runtime(path, rows):
    def tensor(cells, kind):
        if kind == "tensor(string)":
            return cells.cast(pl.String).fill_null("").to_numpy()
        return (cells.dt.epoch("s") if cells.dtype.is_temporal() else cells).cast(float).to_numpy()

    session = onnxruntime.InferenceSession(path)
    inputs = {i.name: tensor(rows[i.name], i.type)[:, None] for i in session.get_inputs()}
    return dict(
        zip((o.name for o in session.get_outputs()), session.run(None, inputs), strict=True)
    )


def assert_exports_agree(model, postgres, folder):
    rows = new_rows()
    model.save(folder / "m.hanka")
    expected = model.predict_table(rows).drop("outside training", strict=False)
    for suffix in ("sql", "onnx"):
        hanka.export(hanka.load(folder / "m.hanka"), folder / f"m.{suffix}")
    query = (folder / "m.sql").read_text("utf-8")
    as_text = rows.with_columns(pl.col(pl.Date, pl.Datetime).cast(pl.String))
    with closing(sqlite3.connect(":memory:")) as lite, duckdb.connect() as duck:
        results = [
            in_database(duck, query, rows, "?"),
            in_database(lite, query, as_text, "?"),
            in_database(postgres, query, rows, "%s"),
            in_runtime(folder / "m.onnx", rows),
        ]
    for found in results:
        assert list(found) == expected.columns
        for cells in expected:
            if cells.dtype.is_float():
                assert np.array(found[cells.name], float) == pytest.approx(
                    cells.to_numpy(), abs=1e-4
                )
            else:
                assert [None if x == "" else x for x in found[cells.name]] == cells.to_list()


@pytest.mark.parametrize("name", MODELS)
def test_three_databases_and_onnx_runtime_agree_with_predict(name, postgres, tmp_path, monkeypatch):
    monkeypatch.setattr(student, "_EDGE", 0)  # A compact model then has its network.
    monkeypatch.setattr(student, "_NETWORK", replace(student._NETWORK, width=16))
    monkeypatch.setattr(student, "_ROUNDS", 20)  # The next test is of one at its full size.
    kind, options = MODELS[name]
    model = hanka.fit(awkward(kind, 400), "区分", independent=True, **options)
    assert_exports_agree(model, postgres, tmp_path)


def test_a_compact_model_of_classes_and_words_agrees_too(compact, postgres, tmp_path):
    assert_exports_agree(compact, postgres, tmp_path)
    assert "'urgent'" in (tmp_path / "m.sql").read_text("utf-8")


def test_the_command_takes_a_table_and_keeps_an_id(command):
    model = hanka.fit(awkward("class", 400), "区分", learners="id3", **PLAIN)
    model.save("m.hanka")
    assert (
        command("export", "m.hanka", "--out", "m.sql", "--table", "main.people", "--keep", "id")[0]
        == 0
    )
    with duckdb.connect() as link, open("m.sql", encoding="utf-8") as query:
        link.register("given", new_rows().with_row_index("id"))
        link.execute("CREATE TABLE people AS FROM given")
        found = pl.DataFrame(link.sql(query.read()))
    assert found.columns[:2] == ["id", "区分"]
    assert found.sort("id")["区分"].to_list() == model.predict(new_rows()).tolist()
    assert "End it with .sql or .onnx" in command("export", "m.hanka", "--out", "m.txt")[2]


def test_any_other_model_is_told_to_be_compact(classifier, tmp_path):
    with pytest.raises(HankaError, match="Fit it again with --compact"):
        hanka.export(classifier, tmp_path / "m.sql")
    assert not list(tmp_path.iterdir())


def test_dates_with_zones_mean_the_same_moment_everywhere(postgres, tmp_path):
    rng = np.random.default_rng(0)
    seconds = pl.Series("at", 1_700_000_000 + rng.integers(9e6, size=200))
    moments = pl.from_epoch(seconds).dt.replace_time_zone("UTC").dt.convert_time_zone("Asia/Tokyo")
    rows = pl.DataFrame({"at": moments, "y": moments.dt.hour() + rng.normal(size=200)})
    model = hanka.fit(rows, "y", learners="ridge", independent=True)
    hanka.export(model, tmp_path / "m.sql")
    query, expected = (tmp_path / "m.sql").read_text("utf-8"), model.predict(rows)
    written = moments.dt.convert_time_zone("America/St_Johns").dt.to_string("%FT%T%:z").to_frame()
    with closing(sqlite3.connect(":memory:")) as lite:
        assert in_database(lite, query, written, "?")["y"] == pytest.approx(expected, abs=1e-4)
    postgres.execute("SET TIME ZONE 'Asia/Kolkata'")
    in_database(postgres, "SELECT 1", written, "%s")
    postgres.execute('ALTER TABLE "rows" ALTER "at" TYPE timestamptz USING "at"::timestamptz')
    found = [y for (y,) in postgres.execute(query).fetchall()]
    assert found == pytest.approx(expected, abs=1e-4)
