import numpy as np
import polars as pl
import pytest

import hanka


def forms(n, seed):
    """The same 300 forms come in again and again. Their cells do not tell their answers."""
    fixed, rng = np.random.default_rng(0), np.random.default_rng(seed)
    X, answers, drawn = (
        fixed.normal(size=(300, 4)),
        fixed.normal(size=300),
        rng.integers(300, size=n),
    )
    return pl.DataFrame(X[drawn]).with_columns(y=answers[drawn])


@pytest.mark.parametrize("classes", [False, True])
def test_a_row_that_repeats_gets_its_label_and_the_bound_is_still_for_new_ones(tmp_path, classes):
    old, new = (forms(900, s).with_columns(pl.col("y") > 0 if classes else "y") for s in (1, 2))
    hanka.fit(old, "y", effort="fast").save(path := tmp_path / "m.hanka")
    model = hanka.load(path)
    assert np.mean(abs(1.0 * model.predict(new) - new["y"].to_numpy()) < 0.1) > 0.9
    assert model.bound.upper > (0.5 if classes else 0.95)


def test_nothing_is_kept_where_copies_do_not_agree_or_a_group_is_given():
    noise = forms(900, 1).with_columns(y=np.random.default_rng(5).normal(size=900))
    assert hanka.fit(noise, "y", effort="fast").blend.repeats is None
    grouped = forms(900, 1).with_columns(who=pl.col("column_0").rank("dense"))
    assert hanka.fit(grouped, "y", group="who", effort="fast").blend.repeats is None


def test_remembered_rows_do_not_make_the_others_look_like_a_long_tail():
    rng = np.random.default_rng(0)
    rows = pl.DataFrame(rng.normal(size=(660, 4)), ["a", "b", "c", "y"])[
        rng.integers(660, size=2_000)
    ]
    model = hanka.fit(rows, "y", effort="fast")
    assert model.blend.repeats
    assert 0.95 < model.bound.upper < 1.3
