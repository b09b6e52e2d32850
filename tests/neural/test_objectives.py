import os
import subprocess
import sys

import numpy as np
import pytest
from tables import dataset, shop_for

import hanka
from hanka import imports, losses, worker
from hanka.deadline import Deadline
from hanka.learners.registry import FAMILIES
from hanka.runner.threads import running

pytestmark = pytest.mark.xdist_group("torch")


@pytest.mark.parametrize("k", [1, 4])
@pytest.mark.parametrize(
    "name",
    ["consistency", "consistency of numbers", "entropy", "imbalance", "candidates", "moments"],
)
def test_gradients_equal_finite_differences(name, k):
    assert worker.call("torch_checks:gradient_is_right", name, k)


@pytest.mark.parametrize("kind", ["numbers", "vectors", "binary", "classes", "absolute"])
def test_the_supervised_objective_is_the_loss_that_every_other_learner_has(kind):
    data = dataset(kind.replace("absolute", "numbers"))
    loss = losses.Absolute() if kind == "absolute" else data.loss
    z = np.random.default_rng(0).normal(size=data.y.shape)
    values, gradient = worker.call("torch_checks:loss_and_gradient", loss, data.y, z)
    assert values == pytest.approx(loss.value(data.y, z))
    assert gradient == pytest.approx(loss.gradient(data.y, z))


def test_an_adversarial_push_moves_a_prediction_more_than_a_random_one():
    lengths, pushed, jostled = worker.call("torch_checks:pushes")
    assert lengths == pytest.approx(0.5, rel=1e-3)
    assert pushed > 5 * jostled


def test_exported_members_predict_as_the_batched_network_does():
    together, exported = worker.call("torch_checks:members_and_exports")
    assert exported == pytest.approx(together, abs=1e-6)
    assert not np.allclose(together[0], together[1])


def test_a_saved_network_predicts_without_pytorch(tmp_path):
    model = hanka.fit(shop_for("spend", 400), "spend", learners="mlp")
    assert model.bound.estimate < 0.35 * model.assessment.baseline
    model.save(tmp_path / "m")
    shop_for("spend", 5, seed=1).write_csv(tmp_path / "t.csv")
    program = "import sys; sys.modules['torch'] = None; import hanka.cli.main as m; m.main()"
    printed = subprocess.check_output(
        [sys.executable, "-c", program, "predict", "m", "t.csv"], cwd=tmp_path
    )
    assert np.array(printed.split()[1:], float) == pytest.approx(model.predict(tmp_path / "t.csv"))
    assert "torch" not in sys.modules


def test_a_job_that_is_out_of_time_returns_what_it_has():

    data, rows = dataset("numbers"), np.arange(150)
    with running(1, Deadline(0.3)) as runner:
        path = FAMILIES["mlp"].path(data, [(rows, rows)], runner, [10**8])
    assert np.isfinite(path.scores[0]).all()


def test_a_worker_that_dies_gives_one_line_and_is_replaced():
    with pytest.raises(hanka.HankaError, match="ended early"):
        worker.call("os:_exit", 1)
    assert worker.call("os:getpid") != os.getpid()


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.setattr(imports, "find_spec", lambda _: None)
    for options in ({"learners": ["mlp", "ridge"]}, {"semi": "entropy"}):
        with pytest.raises(hanka.HankaError, match=r"pip install '\.\[neural\]'"):
            hanka.fit(shop_for("buys"), "buys", **options)
