"""What a cluster costs and survives: `dask scheduler` and two `dask worker`s, on loopback.

    python benchmarks/cluster.py DATA overheads large

The workers share this machine's cores, so the times show overheads, and not a gain.
"""

import argparse
import json
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import distributed
import numpy as np
import polars as pl
import processes

import hanka

TABLES = {"tables/credit_data.csv": "Status", "tables/diamonds.csv": "price"}
TABLES |= {"large/flights.parquet": "arr_delay"}
MEMORY, WIDTH = 800_000_000, 40


@contextmanager
def cluster(memory):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{free.getsockname()[1]}"
    dask = [sys.executable, "-m", "dask"]
    local = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = [*dask, "worker", address, "--host", "127.0.0.1", "--nthreads", "1", *local]
    commands = [[*dask, "scheduler", "--host", address, *local]]
    commands += [[*worker, "--memory-limit", str(memory)]] * 2
    started = [subprocess.Popen(run, stderr=subprocess.DEVNULL) for run in commands]
    try:
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2)
            yield client
    finally:
        for process in reversed(started):
            process.terminate()
            process.wait()


def timed(job, *arguments, **options):
    start = time.perf_counter()
    return job(*arguments, **options), time.perf_counter() - start


@contextmanager
def killing(client, job):
    """Kill one worker, a second after it is seen at a job of this name."""
    over, killed = threading.Event(), []

    def watch():
        while not killed and not over.wait(0.1):
            for worker, keys in client.processing().items():
                if not killed and any(str(key).startswith(job) for key in keys):
                    [pid] = client.run(lambda: __import__("os").getpid(), workers=[worker]).values()
                    over.wait(1)
                    killed.append(subprocess.run(["kill", "-9", str(pid)], check=True))

    threading.Thread(target=watch).start()
    yield
    over.set()
    assert killed


def overheads(data, scratch):
    times = "One machine, s | Two workers | One killed | Same file | All jobs, s | Longest job"
    print(f"| Table | {times} |")
    print("|---|---|---|---|---|---|---|")
    with cluster("4GB") as client:
        for name, target in TABLES.items():
            rows, files, seconds = hanka.read(data / name), set(), []

            def run(rows=rows, target=target, files=files, seconds=seconds, **options):
                model, taken = timed(hanka.fit, rows, target, **options)
                model.save(scratch / "m.hanka")
                files.add((scratch / "m.hanka").read_bytes())
                seconds.append(f"{taken:.1f}")

            client.wait_for_workers(2)
            for where in (None, client):  # Imports are paid once.
                hanka.fit(rows.head(300), target, cluster=where)
            run()
            with distributed.get_task_stream(client) as stream:
                run(cluster=client)
            with killing(client, "hanka"):
                run(cluster=client)
            spans = (span for task in stream.data for span in task["startstops"])
            jobs = [s["stop"] - s["start"] for s in spans if s["action"] == "compute"]
            cells = [
                Path(name).stem,
                *seconds,
                len(files) == 1,
                f"{sum(jobs):.1f}",
                f"{max(jobs):.1f}",
            ]
            print("|", " | ".join(map(str, cells)), "|", flush=True)


def made_rows(n, seed):
    """A curved signal, and many weak straight ones, under noise of 1."""
    X = np.random.default_rng(seed).normal(size=(n, WIDTH + 1))
    y = np.sin(2 * X[:, 0]) * X[:, 1] + abs(X[:, 2]) + 0.1 * X[:, 3:WIDTH].sum(axis=1) + X[:, WIDTH]
    return pl.DataFrame(X[:, :WIDTH]).with_columns(y=y)


def large(data, scratch):
    (folder := scratch / "parts").mkdir()
    for i in range(files := -(-3 * MEMORY // (8 * (WIDTH + 1) * 250_000))):
        made_rows(250_000, i).write_parquet(folder / f"{i:03}.parquet", compression="uncompressed")
    size = sum(file.stat().st_size for file in folder.iterdir())
    print(f"{files * 250_000:,} rows, {size / 1e9:.2f} GB; each worker may use {MEMORY / 1e9} GB")
    new = made_rows(200_000, files)
    with cluster(MEMORY) as client:

        def run(name, *options):
            fit = "fit", folder, "--target", "y", "--out", scratch / "m.hanka", "--json"
            done = processes.command(*fit, "--cluster", client.scheduler.address, *options)
            model, bound = hanka.load(scratch / "m.hanka"), json.loads(done.printed)["bound"]
            rmse = np.sqrt(np.mean((model.predict(new) - new["y"].to_numpy()) ** 2))
            print(
                f"{name}: {done.seconds:.0f} s, {done.peak_mb:,.0f} MB here; RMSE {rmse:.4f}, "
                f"bound {bound['upper']:.4f};",
                "; ".join(f"{m.name} {m.share:.0%} ({m.setting})" for m in model.blend.members),
                flush=True,
            )

        run("Ridge", "--learners", "ridge")
        run("Default")
        run("45 s limit", "--time-limit", "45")
        with killing(client, "_train_part"):
            run("A worker killed", "--effort", "fast")


def main():
    parts = {part.__name__: part for part in (overheads, large)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="+", choices=parts)
    args = parser.parse_args()
    for name in args.parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](args.data, Path(scratch))


if __name__ == "__main__":
    main()
