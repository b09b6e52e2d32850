import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from tables import dataset

from hanka.features.contrasts import Contrasts
from hanka.features.inputs import Inputs
from hanka.features.preprocessing import Scaled, Splines
from hanka.features.table_encoder import date_parts
from hanka.hashing import hash_rows

ENCODERS = {
    "scaled": Scaled.fit,
    "splines": lambda inputs: Splines.fit(inputs, 8, 50),
    "contrasts": lambda inputs: lambda rows: np.nan_to_num(Contrasts.fit(inputs, 5)(rows).values),
}
CELLS = st.one_of(st.floats(-1e30, 1e30), st.sampled_from([np.nan, 0.0, 1.0]))


@pytest.mark.parametrize("name", ENCODERS)
@given(
    train=arrays(float, (24, 3), elements=CELLS, fill=st.nothing()),
    new=arrays(float, (4, 3), elements=CELLS),
)
def test_any_numbers_are_encoded_finitely_and_row_by_row(name, train, new):
    encode = ENCODERS[name](Inputs.of_numbers(train))
    together = encode(Inputs.of_numbers(new))
    assert np.isfinite(together).all()
    assert np.array_equal(together[:1], encode(Inputs.of_numbers(new[:1])))


def test_scaled_numbers_have_unit_spread_and_keep_their_order():
    inputs = dataset("numbers", 2000).inputs
    X = Scaled.fit(inputs)(inputs)
    assert X[:, :2].std(axis=0) == pytest.approx(1, abs=1e-3)
    assert (np.diff(X[inputs.values[:, 0].argsort(), 0]) >= 0).all()


def test_a_contrast_recovers_the_ratio_of_two_columns_that_move_together():
    rng = np.random.default_rng(0)
    homes, rooms_a_home = rng.lognormal(5, 2, 500), rng.lognormal(1, 0.1, 500)
    inputs = Inputs.of_numbers(np.column_stack([homes, rng.normal(size=500), homes * rooms_a_home]))
    [contrast] = Contrasts.fit(inputs, 5)(inputs).values[:, 3:].T
    assert abs(np.corrcoef(contrast, np.log(rooms_a_home))[0, 1]) > 0.99


@given(st.datetimes())
def test_date_parts_agree_with_the_calendar(moment):
    seconds = np.array([np.datetime64(moment, "s").astype(float)])
    assert [part.item() for part in date_parts(seconds)[1:4]] == [
        moment.month,
        moment.weekday(),
        moment.day,
    ]


def test_row_hashes_ignore_rounding_and_never_change():
    hashes = hash_rows(np.array([[0.3, 0.0], [0.1 + 0.2, -0.0], [0.0, 0.3]]))
    assert hashes[0] == hashes[1] != hashes[2]
    assert hashes[0] == 7662969497105196613  # Model files hold these.
