"""Correct digits of `hanka.polyfit` on NIST's reference problems, beside NumPy and scikit-learn.

python benchmarks/curves.py DATA/curves
"""

import argparse
import json
from pathlib import Path

import numpy as np
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import PolynomialFeatures

import hanka


def digits(found, certified):
    return f"{max(0, -np.log10(abs(found / np.array(certified) - 1).max() + 1e-15)):.1f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="folder with nist_certified.json and its tables")
    data = parser.parse_args().data
    print("| Problem | hanka | `Polynomial.fit` | `LinearRegression` |\n|---|---|---|---|")
    for name, problem in json.loads((data / "nist_certified.json").read_text()).items():
        table, degree = hanka.read(data / problem["file"]), problem.get("degree") or 1
        X, y, truth = (
            table.drop("y").to_numpy().astype(float),
            table["y"].to_numpy(),
            problem["coefficients"],
        )
        plain = LinearRegression().fit(
            PolynomialFeatures(degree, include_bias=False).fit_transform(X), y
        )
        ours, theirs = (
            hanka.polyfit(X, y, degree).coefficients,
            np.append(plain.intercept_, plain.coef_),
        )
        numpy = (
            digits(np.polynomial.Polynomial.fit(X[:, 0], y, degree).convert().coef, truth)
            if X.shape[1] == 1
            else ""
        )
        print(f"| {name} | {digits(ours, truth)} | {numpy} | {digits(theirs, truth)} |")
    points = hanka.read(data / "prml_curvefitting.csv")
    print(
        "\nBishop's ten points at degree 3:",
        hanka.polyfit(points["x"], points["t"], 3).coefficients.round(2),
    )


if __name__ == "__main__":
    main()
