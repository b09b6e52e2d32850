"""A model where models are put: compact, on record, forked, read-only, and stopped half-way."""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

import numba
import pytest
from tables import awkward, shop_for

import hanka
from hanka import archive
from hanka.compiling import compiled

pytestmark = [
    pytest.mark.xdist_group("deployment"),
    pytest.mark.filterwarnings("ignore::hanka.HankaWarning"),
]


def python(script):
    return subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, timeout=100
    )


def test_a_compact_model_is_small_and_has_its_own_claim(compact):
    assert [member.name for member in compact.blend.members] == ["compact"]
    assert archive.size(compact.blend) < 300_000
    assert (compact.bound.kind, compact.bound.source) == ("guaranteed", "sealed")
    assert compact.evaluate(awkward("class", 1_000, seed=2)).bound.estimate < compact.bound.upper
    assert {"compact", "full blend"} <= set(compact.leaderboard["learner"])


def test_with_no_seal_each_fold_has_a_student_and_directions_are_kept():
    model = hanka.fit(
        shop_for("spend", 150), "spend", compact=True, effort="fast", monotone={"age": 1}
    )
    new = shop_for("spend", 500, seed=1)
    assert (model.bound.source, model.bound.n) == ("cross-validated", 150)
    assert model.evaluate(new).bound.estimate < model.bound.upper < 0.8
    assert (model.predict(new.with_columns(age=new["age"] + 3)) >= model.predict(new) - 1e-6).all()


def test_show_says_how_a_model_was_made(command):
    shop_for("buys").write_csv("shop.csv")
    options = "--target", "buys", "--learners", "logistic", "--seed", "3"
    command("fit", "shop.csv", *options)
    command("fit", Path("shop.csv").absolute(), *options, "--n-jobs", "1", "--out", "again.hanka")
    assert Path("shop.hanka").read_bytes() == Path("again.hanka").read_bytes()
    shown, data = command("show", "shop.hanka")[1], Path("shop.csv").read_bytes()
    assert f"By hanka {hanka.__version__}, with --learners logistic --seed 3" in shown
    assert f"From shop.csv: 200 rows, 5 columns, {len(data):,} bytes" in shown
    assert hashlib.sha256(data).hexdigest() in shown


def test_a_forked_worker_predicts_and_is_told_of_mistakes(compact, command):
    compact.save("m.hanka")
    awkward("class", 5_000).write_csv("rows.csv")
    done = python("""
import multiprocessing, hanka
model = hanka.load("m.hanka")
expected = model.predict("rows.csv")
def job(_):
    try:
        model.predict({"age": [1]})
    except hanka.HankaError as error:
        models = model, model, hanka.load("m.hanka")
        same = [(m.predict("rows.csv") == expected).all() for m in models]
        return all(same), str(error)[:15]
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.map(job, [0]))
""")
    assert done.stdout == "[(True, 'The model needs')]\n"


def test_loops_compile_where_nothing_can_be_written(monkeypatch):
    monkeypatch.setattr(numba.core.caching.CacheImpl, "_locator_classes", [])

    def twice(x):
        return 2 * x

    with pytest.raises(RuntimeError):
        numba.njit(cache=True)(twice)
    assert compiled()(twice)(2) == 4


@pytest.mark.skipif(sys.platform != "linux", reason="It needs signals and limits.")
def test_a_full_disk_and_sigterm_give_one_line_at_most_and_leave_nothing(classifier, command):
    classifier.save("m.hanka")
    shop_for("buys", 3_000).write_csv("rows.csv")
    start = "import sys; from hanka.cli.main import main; "
    start += "sys.argv[1:] = 'predict m.hanka rows.csv --out o.parquet'.split()"
    full = python(
        f"{start}; import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000)); main()"
    )
    assert (full.returncode, len(full.stderr.splitlines())) == (2, 1)
    ended = python(f"{start}; import os; os.fsync = lambda _: os.kill(os.getpid(), 15); main()")
    assert (ended.returncode, ended.stderr) == (143, "")
    assert sorted(os.listdir()) == ["m.hanka", "rows.csv"]
