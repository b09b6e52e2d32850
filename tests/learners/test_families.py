"""Checks that every family must pass."""

from dataclasses import replace

import numpy as np
import pytest
from tables import dataset, random_folds

from hanka import archive
from hanka.learners.family import Budget, Predictor
from hanka.learners.registry import FAMILIES
from hanka.losses import decide

KINDS = ["numbers", "vectors", "binary", "classes"]
CASES = [
    (name, kind) for name, f in FAMILIES.items() for kind in KINDS if not f.declines(dataset(kind))
]
every_family = pytest.mark.parametrize(("name", "kind"), CASES)


def run(name, data):
    splits = random_folds(len(data), 3, seed=0)
    return FAMILIES[name], splits, FAMILIES[name].path(data, splits, Budget())


def middle(path):
    return path.settings[len(path.settings) // 2]


@every_family
def test_the_path_equals_refitting(name, kind):
    data = dataset(kind, weighted=True)
    family, splits, path = run(name, data)
    tolerance = 0.15 if name == "splines" and data.loss.for_classes else 5e-3  # It stops early.
    for (train, test), scores in zip(splits, path.scores, strict=True):
        for i in {0, len(path.settings) // 2}:
            if name == "kernel":  # `fit` then moves it off the rows, which has its own tests.
                refit = family.solve(data, data.scaled, train, [path.settings[i]], Budget())
            else:
                refit = family.fit(data, train, path.settings[i], Budget())
            assert refit.scores(data.inputs.take(test)) == pytest.approx(scores[i], abs=tolerance)


@every_family
def test_test_rows_labels_are_never_seen(name, kind):
    data = dataset(kind)
    family, [(train, test), *_], path = run(name, data)
    y = data.y.copy()
    y[test] = y[np.roll(test, 1)]
    scores = [
        family.path(d, [(train, test)], Budget(), [middle(path)]).scores[0]
        for d in (data, replace(data, y=y))
    ]
    assert scores[0] == pytest.approx(scores[1], abs=1e-4)


@every_family
def test_it_learns(name, kind):
    data = dataset(kind, n=300)
    family, splits, path = run(name, data)
    z = np.concatenate(path.scores, axis=1)
    y = data.y[np.concatenate([test for _, test in splits])]
    if data.loss.for_classes:
        right = decide(z - family.neutral(data)) == decide(y)
        assert right.mean(axis=1).max() > data.columns.mean(axis=0).max() + 0.1
    else:
        assert max(np.corrcoef(s[:, -1], y[:, -1])[0, 1] for s in z if np.ptp(s)) > 0.55


@every_family
def test_heavy_rows_count_for_more(name, kind):
    data = dataset(kind)
    family, _, path = run(name, data)
    high = data.y[:, -1] > data.y[:, -1].mean()
    means = [
        family.fit(
            replace(data, weights=np.where(rows, 2, 0.02)),
            np.arange(len(data)),
            max(path.settings) if name == "forest" else path.settings[0],
            Budget(),
        )
        .scores(dataset(kind, seed=1).inputs)[:, -1]
        .mean()
        for rows in (high, ~high)
    ]
    assert means[0] > means[1]


@every_family
def test_the_same_seed_gives_the_same_model_and_it_survives_a_file(name, kind, tmp_path):
    data = dataset(kind)
    family, [(train, _), *_], path = run(name, data)
    first, second = (family.fit(d, train, middle(path), Budget()) for d in (data, dataset(kind)))
    archive.write(tmp_path / "saved", first)
    loaded = archive.read(tmp_path / "saved", Predictor)
    assert np.array_equal(loaded.scores(data.inputs), second.scores(data.inputs))


@every_family
def test_a_row_scores_the_same_alone_as_in_a_batch(name, kind):
    data = dataset(kind)
    family, [(train, _), *_], path = run(name, data)
    predictor = family.fit(data, train, middle(path), Budget())
    alone = [predictor.scores(data.inputs.take([row]))[0] for row in range(10)]
    assert predictor.scores(data.inputs)[:10] == pytest.approx(np.array(alone), abs=1e-10)
