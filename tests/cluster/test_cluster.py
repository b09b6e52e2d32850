"""A real scheduler and two workers, in processes of their own, on the loopback interface."""

import logging
import os
import signal
import socket
import threading
import time
from contextlib import contextmanager

import cloudpickle
import distributed
import lightgbm.dask
import numpy as np
import polars as pl
import pytest
from sklearn.tree import DecisionTreeRegressor
from tables import customers, dataset, messages, random_folds, shop_for, threshold

import hanka
from hanka.cluster import boosting, connection, out_of_core, ridge
from hanka.io import parquet
from hanka.learners import linear
from hanka.learners.registry import FAMILIES
from hanka.runner.threads import running
from hanka.selection import search

pytestmark = [
    pytest.mark.xdist_group("cluster"),
    pytest.mark.filterwarnings("ignore::hanka.HankaWarning"),
]


@pytest.fixture(scope="module")
def scheduler():
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False}, memory_limit="2GB", silence_logs=logging.CRITICAL,
    ) as cluster:  # fmt: skip
        yield cluster.scheduler_address


@pytest.fixture
def client(scheduler):
    with distributed.Client(scheduler, set_as_default=False) as client:
        client.wait_for_workers(2)
        yield client


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Write a table as Parquet files that count as too large for a worker."""
    monkeypatch.setattr(out_of_core, "BYTES_PER_CELL", 1e9)
    monkeypatch.setattr(out_of_core, "SAMPLE_ROWS", 300)
    monkeypatch.setattr(parquet, "PIECE_CELLS", 10_000)

    def write(rows):
        (path := tmp_path / "parts").mkdir(exist_ok=True)
        for i, part in enumerate(rows.iter_slices(len(rows) // 3 + 1)):
            part.write_parquet(path / f"{i}.parquet")
        return path

    return write


def executed(client):
    return client.run(lambda dask_worker: dask_worker.state.executed_count)


def doing(client):
    return client.run(
        lambda dask_worker: (os.getpid(), [str(task.key) for task in dask_worker.state.executing])
    )


@contextmanager
def when_running(client, job, action):
    """Call `action` with the process of the first worker that is seen at a `job`."""
    acted, over = [], threading.Event()

    def watch():
        while not acted and not over.wait(0.02):
            for pid, keys in doing(client).values():
                if not acted and any(key.startswith(job) for key in keys):
                    acted.append(action(pid))

    (thread := threading.Thread(target=watch)).start()
    try:
        yield
    finally:
        over.set()
        thread.join()
    assert acted


def kill(pid, after=0):
    time.sleep(after)
    os.kill(pid, signal.SIGKILL)


@pytest.mark.parametrize("target", ["spend", "tier"])
def test_two_workers_write_the_file_that_one_machine_does(client, tmp_path, monkeypatch, target):
    monkeypatch.setattr(search, "TRIAL_FROM", 50 if target == "spend" else 10**9)
    rows, before = shop_for(target, 400), executed(client)
    hanka.fit(rows, target).save(tmp_path / "here")
    hanka.fit(rows, target, cluster=client).save(tmp_path / "there")
    assert (tmp_path / "here").read_bytes() == (tmp_path / "there").read_bytes()
    assert all(count > before[worker] for worker, count in executed(client).items())


@pytest.mark.parametrize("learner", ["forest", DecisionTreeRegressor()], ids=str)
def test_a_diagnosis_fans_out_and_sends_its_rows_once(client, monkeypatch, learner):
    rows, jobs, submit = shop_for("spend", 300), [], connection.Cluster.submit

    def counted(cluster, job, *arguments, **options):
        jobs.append(job)
        return submit(cluster, job, *arguments, **options)

    monkeypatch.setattr(connection.Cluster, "submit", counted)
    found = hanka.diagnose(rows, "spend", learner, cluster=client)
    assert found.variance == hanka.diagnose(rows, "spend", learner).variance
    assert [job.__name__ for job in jobs].count("loads") == 1
    assert len(jobs) > 20


@pytest.mark.parametrize("name", [name for name, family in FAMILIES.items() if family.portable])
def test_a_path_can_move_from_one_worker_to_another(name):
    data, family = dataset("binary", 60), FAMILIES[name]
    if not family.declines(data):
        with running(2) as runner:
            path = runner.path(family, data, random_folds(60, 2, 0), (), np.inf)
        moved, setting = cloudpickle.loads(cloudpickle.dumps(path)), path.settings[-1]
        assert moved.settings == path.settings
        assert all(map(np.array_equal, moved.scores, path.scores))
        for maker in (name for name in ("fitted", "refit", "stand_in") if getattr(path, name)):
            here, there = (np.ravel(getattr(p, maker)(setting))[-1] for p in (path, moved))
            assert np.array_equal(here.scores(data.inputs), there.scores(data.inputs))


def test_the_command_takes_an_address_and_says_when_nothing_is_there(
    scheduler, command, monkeypatch
):
    shop_for("buys").write_csv("a.csv")
    fit = "fit", "a.csv", "--target", "buys", "--learners", "forest", "--cluster"
    assert command(*fit, scheduler)[0] == 0
    monkeypatch.setattr(connection, "PATIENCE", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        status, _, said = command(*fit, f"tcp://127.0.0.1:{closed.getsockname()[1]}")
    assert (status, len(said.splitlines())) == (2, 1)
    assert "No Dask scheduler answers" in said


def test_tls_without_certificates_is_one_line(scheduler):
    with pytest.raises(hanka.HankaError, match="needs certificates"):
        connection.connect(scheduler.replace("tcp://", "tls://"))


def test_ctrl_c_reaches_the_workers(client):
    with when_running(client, "hanka", lambda _: os.kill(os.getpid(), signal.SIGINT)):
        model = hanka.fit(shop_for("spend", 6_000), "spend", cluster=client)
    assert "Ctrl-C" in messages(model, "time")


def test_summed_gram_matrices_give_the_least_squares_of_all_the_rows(client, folder, monkeypatch):
    for module in (linear, ridge):
        monkeypatch.setattr(module, "PENALTIES", (1e-3,))
    rows = shop_for("spend", 12_000).drop_nulls().drop("city")
    whole = hanka.fit(rows, "spend", learners="ridge")
    model = hanka.fit(folder(rows), "spend", learners="ridge", cluster=client)
    assert np.array_equal(model.training.inputs, whole.training.inputs)  # So the seals are alike.
    assert (model.training.rows, model.bound.n) == (whole.training.rows, whole.bound.n)
    assert model.predict(rows) == pytest.approx(whole.predict(rows), abs=0.03)
    assert model.bound.estimate == pytest.approx(whole.bound.estimate, rel=0.002)


def test_boosting_learns_from_more_than_the_sample(client, folder):
    a, b = np.random.default_rng(0).random((2, 9_000))
    rows = pl.DataFrame(
        {"a": a, "b": b, "y": np.where((a * 3 // 1 + b * b * 3 // 1) % 2, "x", "o")}
    )
    model = hanka.fit(folder(rows), "y", effort="fast", positive="x", cluster=client)
    assert model.blend.members[0].name == "boosting on the cluster", model.training.unused
    assert (model.bound.kind, model.bound.upper < 0.03) == ("guaranteed", True)


def test_no_group_or_copy_leaks_from_the_files_into_a_test(client, folder):
    rng = np.random.default_rng(0)
    units = pl.DataFrame({"a": rng.random(300), "b": rng.random(300), "y": rng.random(300)})
    path = folder(units.with_row_index("unit")[rng.integers(300, size=9_000)])
    for options in ({"group": "unit"}, {"ignore": "unit"}):
        model = hanka.fit(path, "y", learners="boosting", effort="fast", cluster=client, **options)
        assert min(model.bound.upper, model.cross_validation.bound.upper) > 0.25


def test_late_rows_do_not_train_for_earlier_tests(client, folder):
    t = np.arange(6_000.0)
    rows = pl.DataFrame({"t": t, "y": np.maximum(t - 4_500, 0) + np.sin(t)})
    model = hanka.fit(folder(rows), "y", time="t", learners="ridge", cluster=client)
    assert (model.bound.kind, model.training.rows) == ("approximate", 6_000)
    assert model.cross_validation.bound.estimate > 150


def test_a_worker_that_waits_in_lightgbm_can_be_told(client):
    """Dask has no public list of what a worker runs once the task's client has gone."""
    key, gate = f"{lightgbm.dask._train_part.__name__}-1", distributed.Event(client=client)
    assert not any(client.run(boosting._is_stuck).values())
    seen = []

    def look(_):
        seen.append(client.run(boosting._is_stuck))
        gate.set()

    with when_running(client, key, look):
        client.submit(gate.wait, 30, key=key).result()
    assert sorted(seen[0].values()) == [False, True]


@pytest.mark.parametrize("where", ["workers", "files"])
def test_picked_rows_and_copies_do_not_test_on_a_cluster(client, folder, where):
    how = pl.Series("suggested as", np.where(np.arange(3_000) % 10, "uncertain", "random"))
    rows = threshold()[0].with_columns(how)
    easy = rows.with_columns(y=pl.when(how == "random").then("y").otherwise(pl.col("x") > 0))
    copied = threshold(200)[0].with_columns(y=pl.col("z") * 1e6 % 2 > 1)[np.arange(3_000) % 199]
    for table, least, most in ((easy, 0.24, 300), (copied, 0.5, 199)):
        source = folder(table) if where == "files" else table
        bound = hanka.fit(source, "y", learners="boosting", effort="fast", cluster=client).bound
        assert bound.upper > least
        assert bound.n <= most


def test_a_table_that_no_worker_can_hold_is_audited(client, folder):
    model = hanka.fit(folder(customers()), "y", learners="ridge", cluster=client)
    assert "too large for one worker" in messages(model, "reading")
    assert (model.bound.unit, model.bound.assumes) == ("groups", "a new 'customer'")


def test_the_manuals_commands(scheduler, follow):
    shop_for("spend", 100).rename({"spend": "price"}).write_parquet("sales.parquet")
    found, _ = follow(
        "docs/scale.md", lambda words: [scheduler if "://" in w else w for w in words]
    )
    assert found["batch"].columns[:2] == ["Age", "Status"]
    assert hanka.load("sales.hanka").assessment.beats_baseline


# These come last, since a worker that starts again takes a while to load its libraries.


def test_a_killed_worker_loses_nothing(client):
    rows = shop_for("spend", 600)
    with when_running(client, "hanka", kill):
        model = hanka.fit(rows, "spend", cluster=client)
    assert np.array_equal(model.predict(rows), hanka.fit(rows, "spend").predict(rows))


def test_boosting_begins_again_if_a_worker_is_killed(client, folder):
    path = folder(shop_for("spend", 20_000))
    with when_running(client, "_train_part", lambda pid: kill(pid, after=0.3)):
        model = hanka.fit(path, "spend", learners="boosting", cluster=client)
    assert model.blend.members[0].name == "boosting on the cluster", model.training.unused
