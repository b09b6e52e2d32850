import numpy as np
import pytest
import scipy
from hypothesis import given
from hypothesis import strategies as st

from hanka.data.splitters import splitter_for
from hanka.data.structure import Structure
from hanka.features import target_encoding
from hanka.features.inputs import Inputs
from hanka.features.target_encoding import SMOOTHING, Parts, TargetEncoding
from hanka.features.word_features import WordFeatures

CROSSES = np.array([[1, 0, 0], [1, 0, 1], [1, 1, 1]], bool)


def rows(seed, n=60):
    rng = np.random.default_rng(seed)
    values = rng.choice([0.0, 1, 2.5, np.nan], (n, 3))
    return Inputs.of_numbers(values), rng.normal(size=(n, 2)), rng.uniform(0.5, 2, n), rng


def teachers(parts, i):
    return parts.of_rows < parts.of_rows[i] if parts.in_order else parts.of_rows != parts.of_rows[i]


@given(st.integers(0, 999), st.booleans())
def test_a_row_gets_the_mean_of_like_rows_in_other_parts(seed, in_order):
    inputs, y, weights, rng = rows(seed)
    parts, values = (
        Parts(rng.integers(4, size=len(y)), in_order),
        np.nan_to_num(inputs.values, nan=9),
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(target_encoding, "_smoothing", lambda *_: 3.0)
        encoding, own = TargetEncoding.fit(inputs, y, weights, parts, np.arange(3), CROSSES)

    def slowly(i, among):
        for cross in CROSSES:
            w = weights * among * (values[:, cross] == values[i, cross]).all(axis=1)
            yield from [*(w @ y / (w.sum() + 3)), np.log1p(w.sum())]

    for i in range(len(y)):
        assert own[i] == pytest.approx(list(slowly(i, teachers(parts, i))), abs=3e-3)
        assert encoding(inputs)[i] == pytest.approx(list(slowly(i, True)), abs=3e-3)
    assert not encoding(Inputs.of_numbers(np.full((1, 3), 7.0))).any()


@pytest.mark.parametrize("ratio", [2, 10])
def test_the_smoothing_is_the_variance_within_over_that_between(ratio):
    rng = np.random.default_rng(0)
    y = rng.normal(size=(4_000, 1)) + ratio**0.5 * rng.normal(size=(4_000, 6))
    sums = np.column_stack([y.sum(axis=1), np.full(len(y), 6)])
    assert target_encoding._smoothing(sums, np.square(y).sum()) == pytest.approx(ratio, rel=0.15)


@pytest.mark.parametrize("in_order", [False, True])
def test_a_text_gets_its_ngrams_means_from_other_parts(in_order):
    _, y, _, rng = rows(0)
    X, parts = rng.random((60, 8)) * (rng.random((60, 8)) < 0.4), Parts(np.arange(60) % 3, in_order)
    _, own = WordFeatures.fit(Inputs.of_numbers(scipy.sparse.csr_array(X)), y, parts, np.array([2]))
    for i in range(len(y)):
        has = (X > 0) * teachers(parts, i)[:, None]
        means = has.T @ y / (has.sum(axis=0)[:, None] + SMOOTHING)
        assert own[i] == pytest.approx([np.sign(X[i, 2]), *X[i] @ means], abs=1e-6)


def test_parts_keep_to_groups_and_to_time():
    keys = np.random.default_rng(0).integers(50, size=400)
    by_group = splitter_for(400, Structure(groups=keys.astype(np.uint64))).parts()
    assert len(set(zip(keys, by_group.of_rows, strict=True))) == 50
    by_time = splitter_for(400, Structure(times=keys.astype(float))).parts()
    assert by_time.in_order
    assert (np.diff(by_time.of_rows[np.argsort(keys)]) >= 0).all()
    assert len(set(zip(keys, by_time.of_rows, strict=True))) == 50
