"""Forecast the final horizon of real series, beside the naive forecasts and two peers.

    python benchmarks/time_series.py DATA/time FOLDER --peer-python .peers/bin/python

FOLDER is what `time_series_data.py` wrote. Each contestant is given the rows before the horizon,
and then only the series and the times to forecast. RMSE is pooled over a table's series, and
divided by that of the best naive or seasonal naive forecast.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import forecasters
import numpy as np
import pandas as pd

OF_DATA_TIME = {
    "bike_hourly": {"series": None, "horizon": 48},
    "walmart_weekly": {"series": "Store", "horizon": 4},
    "beijing_pm25": {"series": None, "horizon": 24},
    "seoul_temperature": {"series": "station", "horizon": 7},
}


def tables(folders):
    for folder in folders:
        for entry in json.loads((folder / "suite.json").read_text()):
            entry = {"held_back": False} | OF_DATA_TIME.get(entry["name"], {}) | entry
            names = {entry["series"]: "series", entry["time"]: "time", entry["target"]: "y"}
            table = pd.read_parquet(folder / entry["file"]).rename(columns=names)
            yield entry, table.assign(series=table.get("series", "all")).dropna(subset="y")


def final_horizon(table, horizon, earlier=0):
    """Split off the last steps, or those so many horizons before. Give their naive RMSE too."""
    grid, seasons = forecasters.grid_of(table["time"])
    end = len(grid) - 1 - (earlier + 1) * horizon
    table = table.assign(step=grid.get_indexer(table["time"]) - end)
    past, future = table[table["step"] <= 0], table[table["step"].between(1, horizon)]
    future = future[future["series"].isin(past["series"])].reset_index(drop=True)

    def naive(season):
        last = past.assign(phase=past["step"] % season).sort_values("step")
        last = last.groupby(["series", "phase"])["y"].last()
        return last.reindex(zip(future["series"], future["step"] % season, strict=True)).to_numpy()

    guesses = [np.where(np.isnan(g), naive(1), g) for g in map(naive, [1, *seasons])]
    return past.drop(columns="step"), future, min(rmse(future["y"], g) for g in guesses)


def rmse(truth, predicted):
    return float(np.sqrt(np.mean(np.square(np.asarray(truth) - np.asarray(predicted)))))


def run(name, python, past, future, horizon):
    with tempfile.TemporaryDirectory() as folder:
        past.to_parquet(f"{folder}/past.parquet", index=False)
        future[["series", "time"]].to_parquet(f"{folder}/future.parquet", index=False)
        subprocess.run([python, forecasters.__file__, name, folder, str(horizon)], check=True)
        return pd.read_parquet(f"{folder}/found.parquet")


def measure(entry, table, pythons, earlier):
    horizon = entry["horizon"]
    past, future, naive = final_horizon(table, horizon, earlier)
    row = {"table": entry["name"], "held back": entry["held_back"]}
    for name, python in pythons.items():
        found = run(name, python, past, future, horizon)
        row |= {name: rmse(future["y"], found["y"]) / naive, f"{name} s": found["seconds"][0]}
        if "lower" in found:
            covered, step = future["y"].between(found["lower"], found["upper"]), future["step"]
            row |= {"held": row[name] * naive <= found["bound"][0]}
            for end, at in (("first", step == step.min()), ("last", step == step.max())):
                row |= {end: covered[at].mean(), f"{end} rows": at.sum()}
            row |= {"all": covered.mean(), "all rows": len(covered)}
    return row


def summarise(rows, names):
    print(f"  {len(rows)} forecasts")
    for name in names:
        ratios, seconds = rows[name], rows[f"{name} s"]
        print(
            f"  {name}: {np.exp(np.log(ratios).mean()):.3f}, at worst {ratios.max():.2f}; "
            f"{seconds.sum():.1f} s in all, {np.exp(np.log(seconds).mean()):.2f} s typically"
        )
    for steps in ("all", "first", "last") if "held" in rows else ():
        pooled = np.average(rows[steps], weights=rows[f"{steps} rows"])
        print(f"  covered, {steps} steps: {pooled:.1%} of rows, {rows[steps].mean():.1%} by table")
    if "held" in rows:
        print(f"  the bound held in {rows['held'].sum()}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, nargs="+", help="folders with a suite.json")
    parser.add_argument("--peer-python", help="a Python that has statsforecast and mlforecast")
    parser.add_argument("--horizons", type=int, default=1, help="how many to test, from the end")
    args = parser.parse_args()
    pythons = {"hanka": sys.executable}
    pythons |= (
        dict.fromkeys(["AutoETS", "mlforecast"], args.peer_python) if args.peer_python else {}
    )
    rows = pd.DataFrame(
        measure(entry, table, pythons, earlier)
        for entry, table in tables(args.data)
        for earlier in range(args.horizons)
    )
    print(rows.filter(regex="(?<! rows)$").round(2).to_string(index=False))
    for title, chosen in (("Tuned on", ~rows["held back"]), ("Held back", rows["held back"])):
        if chosen.any():
            print(title)
            summarise(rows[chosen], pythons)
    print("All")
    summarise(rows, pythons)


if __name__ == "__main__":
    main()
