"""Judge the forecasts and the advice on the curves that `learning_curves.py` measured.

    python benchmarks/forecasts.py CURVES.jsonl

The constants of `hanka.theory.forecast` were fitted on the tables of `arena` and `business` that
are not held back. The last line gives that fit again.
"""

import argparse
import json
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import scipy
from arena import HELD_BACK

from hanka.diagnosis.advice import advise
from hanka.diagnosis.learning_curve import Curve, Point


def is_tuned_on(line):
    return line["of"] != "tables" and line["table"] not in HELD_BACK


def curve_of(line):
    points = tuple(Point(**point) for point in line["points"])
    share = min(points[-1].rows / line["rows"], 1)
    return Curve(points, line["metric"], line["error"], share, line["units"], None, None)


def judge_forecasts(title, lines):
    """A truth is cross-validated, and so has the same share of rows as a curve's end."""
    found = []
    for line, trend in ((line, curve_of(line).trend) for line in lines):
        ahead = trend.forecast(4 * trend.share)
        found.append(
            (line["truth"], trend.last, trend.error, ahead.estimate, ahead.low, ahead.high)
        )
    truth, now, error, estimate, low, high = np.transpose(found)
    misses = (np.median(abs(guess - truth) / truth) for guess in (estimate, now))
    floor = np.median(0.674 * 0.75**0.5 * error / now)  # Of a quarter's loss, about the whole's.
    held = np.mean((low <= truth) & (truth <= high))
    print(f"| {title} | {len(lines)} |", *(f"{x:.1%} |" for x in (*misses, floor)), f"{held:.0%} |")


def judge_advice(title, lines):
    kinds = defaultdict(Counter)
    for line, curve in ((line, curve_of(line)) for line in lines):
        last = curve.points[-1]
        found = advise(curve, last.risk - last.variance, last.risk, line["constant"])
        kinds[line["table"]][found.kind] += 1
    same = np.mean([max(own.values()) / own.total() for own in kinds.values()])
    against = [
        min(own["more_labels"], own["better_columns"]) / own.total() for own in kinds.values()
    ]
    unsettled = np.mean([own["cannot_tell"] / own.total() for own in kinds.values()])
    print(f"| {title} | {len(kinds)} | {same:.0%} | {np.mean(against):.1%} | {unsettled:.0%} |")


def fit_constants(lines):
    """Fit a factor for the slope, which should be 1, and the spread, by Student's likelihood."""
    trends = [curve_of(line).trend for line in lines]
    fall, error = np.transpose([(-t.slope * np.log(4), t.error / t.last) for t in trends])
    gain = np.log([t.last / line["truth"] for t, line in zip(trends, lines, strict=True)])

    def scaled(kept, of_level, of_gain):
        spread = np.hypot(of_level * error, of_gain * kept * fall)
        return (gain - kept * fall) / spread, spread

    def cost(constants):
        z, spread = scaled(*constants)
        return np.sum(np.log(spread) + 3 * np.log1p(z**2 / 5))

    best = scipy.optimize.minimize(cost, [1, 1, 0.3], method="Nelder-Mead").x
    print(
        "\nFactor, and spread:", best.round(2), "Ends:", np.quantile(scaled(*best)[0], [0.95, 0.05])
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("curves", type=Path, nargs="+")
    texts = (text for file in parser.parse_args().curves for text in file.read_text().splitlines())
    lines = list(map(json.loads, texts))
    quarters = [line for line in lines if "truth" in line]
    others = [line for line in quarters if not is_tuned_on(line)]
    print('| Tables | Forecasts | Median miss | Of "no gain" | By chance alone | Inside the band |')
    judge_forecasts("Calibrated on", list(filter(is_tuned_on, quarters)))
    judge_forecasts("Others", others)
    judge_forecasts("Others, from 1,000 rows", [line for line in others if line["rows"] >= 1_000])
    for metric in ("error", "rmse"):
        judge_forecasts(f"Others, {metric}", [line for line in others if line["metric"] == metric])
    if samples := [line for line in lines if "sample" in line]:
        print("\n| Tables | How many | The commonest advice | The opposite | Cannot tell |")
        judge_advice("Calibrated on", list(filter(is_tuned_on, samples)))
        judge_advice("Others", [line for line in samples if not is_tuned_on(line)])
    fit_constants(list(filter(is_tuned_on, quarters)))


if __name__ == "__main__":
    main()
