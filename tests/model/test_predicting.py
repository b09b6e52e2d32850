import numpy as np
import pandas as pd
import polars as pl
import pytest
from tables import shop_for

import hanka

ROWS = shop_for("buys", 30, seed=1).drop("buys")


@pytest.mark.parametrize(
    "change",
    [
        lambda rows: rows.select(reversed(rows.columns)),
        lambda rows: rows.with_columns(extra=1, buys=pl.lit("no")),
        lambda rows: rows.rename({"age": " AGE"}),
        lambda rows: rows.cast(pl.String),
        lambda rows: rows.with_columns(pl.col("city").str.to_uppercase()),
        lambda rows: rows.to_pandas(),
        lambda rows: rows.to_pandas().convert_dtypes().astype({"city": "category"}),
        lambda rows: rows.to_pandas(use_pyarrow_extension_array=True),
        lambda rows: rows.to_arrow(),
        lambda rows: rows.to_dicts(),
        lambda rows: rows.lazy(),
    ],
    ids="reordered extra renamed text case pandas nullable pandas-arrow arrow dicts lazy".split(),
)
def test_the_form_of_a_table_does_not_change_its_predictions(classifier, change):
    assert np.array_equal(classifier.predict_proba(change(ROWS)), classifier.predict_proba(ROWS))


def test_a_missing_column_is_named(classifier):
    with pytest.raises(hanka.HankaError, match="needs 'income', which the table lacks"):
        classifier.predict(ROWS.drop("income"))


def test_a_row_predicts_the_same_alone_or_in_any_batch(classifier):
    batch = classifier.predict_proba(ROWS)
    alone = np.vstack([classifier.predict_proba(row) for row in ROWS.to_dicts()])
    osaka = (ROWS["city"] == "Osaka").to_numpy()
    assert alone == pytest.approx(batch, abs=1e-12)
    assert classifier.predict_proba(ROWS.filter(osaka)) == pytest.approx(batch[osaka], abs=1e-12)
    assert classifier.predict_proba(ROWS.to_pandas().iloc[3]) == pytest.approx(
        batch[[3]], abs=1e-12
    )


def test_unseen_values_are_counted_aloud_and_no_row_is_dropped(classifier):
    rows = ROWS.cast(pl.String)
    rows[[0, 1], "city"], rows[2, "age"] = "Nara", "old"
    with pytest.warns(hanka.HankaWarning) as caught:
        predicted = classifier.predict_proba(rows)
    assert [str(warning.message) for warning in caught] == [
        "Column 'age' has 1 cell read as blank among its numbers, such as 'old' in row 3.",
        "Column 'city' has 2 cells with an unseen value, such as 'Nara' in row 1.",
    ]
    assert np.array_equal(predicted[3:], classifier.predict_proba(ROWS)[3:])


def test_a_column_of_numbers_that_has_become_words_is_refused(classifier):
    with pytest.raises(hanka.HankaError, match="'age' held numbers in training"):
        classifier.predict(ROWS.with_columns(age="city"))


def test_blank_infinite_and_huge_values_give_finite_predictions(regressor):
    rows = pd.DataFrame(
        {
            "age": [None, np.inf, 1e308],
            "income": [None, -np.inf, -1e308],
            "city": None,
            "joined": None,
        }
    )
    with pytest.warns(hanka.HankaWarning, match="far outside the range|Training had none"):
        assert np.isfinite(regressor.predict(rows)).all()


def test_no_rows_give_no_predictions(classifier, regressor):
    assert classifier.predict_proba(ROWS.clear()).shape == (0, 2)
    assert regressor.predict(ROWS.clear()).shape == (0,)


def test_a_regressor_has_no_probabilities(regressor):
    assert not hasattr(regressor, "classes_")
    with pytest.raises(hanka.HankaError, match="no probabilities"):
        regressor.predict_proba(ROWS)
