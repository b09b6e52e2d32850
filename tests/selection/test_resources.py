"""What is sized before it is allocated, and what stays within the cores that it is given."""

import os
import subprocess
import sys
import threading
import tracemalloc
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import threadpoolctl
from tables import dataset, messages, shop_for

import hanka
from hanka import worker
from hanka.data import training_set
from hanka.data.dataset import LARGE
from hanka.data.splitters import splitter_for
from hanka.data.structure import Structure
from hanka.deadline import NEVER, Deadline
from hanka.learners import boosting
from hanka.learners.boosting import Boosting
from hanka.learners.family import OutOfTimeError
from hanka.learners.kernel import Kernel
from hanka.learners.registry import FAMILIES
from hanka.runner import threads
from hanka.selection.portfolio import portfolio


@pytest.mark.parametrize("n", [50_000, 100_000, 300_000, 3_000_000])
def test_the_rows_that_folds_train_on_grow_no_faster_than_the_table(n):
    folds = splitter_for(n, Structure()).affordable_folds(5, 0, np.zeros(n))
    assert sum(len(train) for train, _ in folds) <= max(n, 250_000)
    assert sum(len(test) for _, test in folds) >= 20_000
    assert all(len(train) + len(test) == n for train, test in folds)


def test_folds_that_only_weigh_a_blend_are_few_unless_a_class_is_rare():
    splitter, rare = splitter_for(20_000, Structure()), np.arange(20_000) % 100 == 0
    assert [len(test) for _, test in splitter.affordable_folds(5, 0, 0 * rare, True)] == [2_000] * 2
    assert [len(test) for _, test in splitter.affordable_folds(5, 0, rare, True)] == [4_000] * 5


def test_hundreds_of_classes_get_no_family_that_grows_with_each():
    data = replace(dataset("classes", 300), y=np.eye(150)[np.arange(300) % 150])
    assert set(portfolio(data, None, "standard").families) == {"kernel", "network", "forest"}


def test_a_large_table_of_few_groups_keeps_every_fold():
    groups = np.arange(200_000, dtype=np.uint64) % 30
    splitter = splitter_for(len(groups), Structure(groups=groups))
    assert len(splitter.affordable_folds(5, 0, groups)) == 5


def test_a_large_table_with_a_rare_class_tests_on_all_of_it():
    rare = np.arange(300_000) % 1_000 == 0
    folds = splitter_for(len(rare), Structure()).affordable_folds(5, 0, rare)
    assert sum(rare[test].sum() for _, test in folds) == 300


def test_a_sample_keeps_the_test_rows_and_only_training_rows():
    data, (train, test) = dataset("numbers", 500), np.split(np.arange(500), [400])
    sample, [(few, tested)] = data.thinned([(train, test)], 50)
    assert np.array_equal(sample.y[tested], data.y[test])
    assert len(few) == 50
    assert np.isin(sample.y[few], data.y[train]).all()


@pytest.mark.parametrize("name", ["kernel", "forest", "splines", "mlp"])
def test_a_costly_family_affords_a_fixed_number_of_rows(name):
    small, large = (dataset("binary", n) for n in (LARGE - 1, 1_500_000))
    assert FAMILIES[name].affordable_rows(small, 0.001) == np.inf
    assert FAMILIES[name].affordable_rows(large, 1) < 200_000


def test_a_large_table_is_sampled_for_costly_families_and_for_a_time_limit(monkeypatch):
    monkeypatch.setattr("hanka.learners.family.MEMORY", 1)
    rows = shop_for("spend", 70_000)
    model = hanka.fit(rows, "spend", learners="forest")
    assert "on 10,000 of the rows" in model.blend.members[0].setting
    assert model.bound.estimate < 0.45
    monkeypatch.setattr(training_set, "_CELLS_A_SECOND", 1)
    limited = hanka.fit(rows, "spend", learners="ridge", time_limit=1_000)
    assert "50,000 of 60,000 rows" in messages(limited, "time")
    assert limited.training.sealed == model.training.sealed


def test_boosting_on_several_threads_grows_the_same_trees(monkeypatch):
    monkeypatch.setattr(boosting, "LARGE", 1)
    monkeypatch.setattr(threads, "cpu_count", lambda: 3)
    data, scores = dataset("numbers", 20_000), []
    for cores in (1, 3):
        with threads.running(cores) as runner:
            predictor = runner.fit(Boosting(), data, np.arange(20_000), 20, np.inf)
            scores.append(predictor.scores(data.inputs))
    assert np.array_equal(*scores)


def test_a_polynomial_in_500_columns_is_refused_before_it_is_allocated():
    X = np.random.default_rng(0).normal(size=(600, 500))
    tracemalloc.start()
    with pytest.raises(hanka.HankaError, match="terms"):
        hanka.polyfit(X, X[:, 0], degree=3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6


def test_many_distinct_strings_and_a_huge_cell_take_little_memory():
    rows = shop_for("buys", 20_000).with_columns(
        code=pl.format("c{}", pl.int_range(20_000) // 2),
        remark=pl.when(pl.int_range(20_000) == 7)
        .then(pl.lit("x" * 60_000))
        .otherwise(pl.lit("no")),
    )
    tracemalloc.start()
    model = hanka.fit(rows, "buys", effort="fast")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert model.bound.upper < 0.15
    assert peak < 400e6


def test_a_family_that_cannot_fit_is_skipped_with_its_size():
    model = hanka.fit(shop_for("spend", 40_000), "spend", learners=["kernel_ridge", "ridge"])
    assert "GB" in model.training.unused["kernel_ridge"]


def test_workers_times_threads_stay_within_a_quota(monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "2")  # Counted as a container's quota is.

    def job(_):
        pools = threadpoolctl.threadpool_info()
        return threading.get_ident(), {p["num_threads"] for p in pools if p["user_api"] == "blas"}

    with threads.running(n_jobs=64) as runner:
        seen = runner.together(lambda _: runner.map(job, range(20)), range(8))
    assert len({thread for found in seen for thread, _ in found}) <= 2
    assert all(sizes == {1} for found in seen for _, sizes in found)


@pytest.mark.filterwarnings("ignore::hanka.HankaWarning")
def test_nothing_forks(monkeypatch):
    monkeypatch.setattr(os, "fork", lambda: pytest.fail("a plain fork"), raising=False)
    model = hanka.fit(shop_for("buys"), "buys", learners=["boosting", "mlp"])
    assert model.assessment.beats_baseline


@pytest.mark.parametrize("cores", [1, 2])
def test_work_that_cannot_be_stopped_is_left_behind(cores):
    released = threading.Event()
    with threads.running(cores, Deadline(grace=0)) as runner:

        def task(name):
            if name == "stuck":
                runner.deadline = Deadline(0, grace=0)
                return released.wait(60)
            return name

        assert runner.in_time(task, ["quick", "stuck"]) == ["quick", None]
        runner.deadline = NEVER
        assert runner.map(str, range(3)) == ["0", "1", "2"]
    released.set()


def test_a_member_whose_final_fit_is_late_leaves_a_bounded_blend_of_the_others(monkeypatch):
    def late(*_):
        raise OutOfTimeError

    monkeypatch.setattr(Kernel, "fit", late)
    model = hanka.fit(shop_for("spend"), "spend", learners=["kernel", "ridge"])
    assert "Skipped kernel" in messages(model, "time")
    assert model.bound.estimate == pytest.approx(
        hanka.fit(shop_for("spend"), "spend", learners="ridge").bound.estimate, rel=0.1
    )


def test_pytorch_is_ended_once_it_is_too_late_and_starts_again():
    with pytest.raises(TimeoutError), worker.unless(lambda: True):
        worker.call("time:sleep", 60)
    assert worker.call("math:sqrt", 4) == 2


def test_pytorchs_process_is_not_restarted_for_growing():
    before = worker.call("os:getpid")
    worker.call("builtins:exec", "import sys, time; sys.held = b'x' * 400_000_000; time.sleep(1.1)")
    worker.call("builtins:exec", "import sys; del sys.held")
    assert worker.call("os:getpid") == before


@pytest.mark.skipif(os.name == "nt", reason="needs signals")
def test_pytorchs_process_ends_when_its_caller_is_killed():
    program = (
        "from hanka import worker; import os; worker.call('os:getpid'); os.kill(os.getpid(), 9)"
    )
    # The output closes only once every process that shares it has gone.
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=60)
    assert done.returncode == -9
