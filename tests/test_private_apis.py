"""Where nothing public serves, a library's insides are used. These fail when those change."""

import inspect

import numpy as np
from joblib.externals.loky import process_executor
from sklearn.tree import ExtraTreeRegressor
from tables import dataset

from hanka import worker
from hanka.learners.family import Budget
from hanka.learners.forest import Forest


def test_loky_restarts_a_worker_by_the_constant_that_is_raised():
    assert "_MAX_MEMORY_LEAK_SIZE" in process_executor._process_worker.__code__.co_names
    constant = "__import__('joblib').externals.loky.process_executor._MAX_MEMORY_LEAK_SIZE"
    assert worker.call("builtins:eval", constant) == np.inf


def test_trees_are_the_same_with_their_input_unchecked(monkeypatch):
    data, fit = dataset("classes", weighted=True), ExtraTreeRegressor.fit
    assert "check_input" in inspect.signature(fit).parameters

    def scores():
        return Forest(trees=3).fit(data, np.arange(100), 2, Budget()).scores(data.inputs)

    unchecked = scores()
    monkeypatch.setattr(ExtraTreeRegressor, "fit", lambda *a, check_input: fit(*a))
    assert np.array_equal(unchecked, scores())
