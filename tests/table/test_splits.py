import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hanka.data.splitters import splitter_for
from hanka.data.structure import Structure
from hanka.hashing import hash_texts, mix

ties = (
    st.lists(st.integers(0, 25), min_size=4, max_size=120)
    .filter(lambda v: len(set(v)) > 2)
    .map(np.array)
)


@pytest.mark.parametrize(
    ("n", "share", "sealed"),
    [
        (1999, None, 0),
        (2000, None, 300),
        (100_000, None, 10_000),
        (5000, False, 0),
        (100, 0.3, 30),
        (100, True, 15),
    ],
)
def test_how_many_rows_are_sealed(n, share, sealed):
    train, test = splitter_for(n, Structure()).holdout(share)
    assert len(test) == sealed
    assert np.array_equal(np.sort(np.append(train, test)), np.arange(n))


def test_the_seal_is_spread_over_a_sorted_file():
    counts = np.bincount(splitter_for(20_000, Structure()).holdout(None)[1] // 2000)
    assert abs(counts - 300).max() < 50


def test_hashes_never_change():
    assert (
        mix(np.zeros(1, np.uint64))[0] == 0xE220A8397B1DCDAF
    )  # SplitMix64's published first output.
    assert hash_texts(["a"]).tobytes().hex() == "40f89e395b66422f"


@given(ties, st.integers(0, 9))
def test_no_split_divides_a_group(groups, seed):
    splitter = splitter_for(len(groups), Structure(groups=mix(groups.astype(np.uint64))))
    for train, test in [splitter.holdout(0.3), *splitter.folds(5, seed)]:
        assert len(train)
        assert len(test)
        assert not set(groups[train]) & set(groups[test])


@given(ties)
def test_every_split_in_time_tests_later_rows(times):
    splitter = splitter_for(len(times), Structure(times=times))
    for train, test in [splitter.holdout(0.3), *splitter.folds(5, 0)]:
        assert times[train].max() < times[test].min()


@given(ties, st.integers(0, 9))
def test_folds_test_each_row_once_and_share_out_each_class(classes, seed):
    tests = [test for _, test in splitter_for(len(classes), Structure()).folds(4, seed, classes)]
    assert np.array_equal(np.sort(np.concatenate(tests)), np.arange(len(classes)))
    assert np.ptp([np.bincount(classes[test], minlength=26) for test in tests], axis=0).max() <= 1
