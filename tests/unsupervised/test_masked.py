import numpy as np
import polars as pl
import pytest

import hanka
from hanka import worker
from hanka.io.source import open_table

pytestmark = pytest.mark.xdist_group("encoders")

PLACES = {"泳いだ": "海", "登った": "山", "祈った": "寺"}
REVIEWS = [f"food {'superb ' * (i % 7 + 1)}{'awful ' * (i // 7)}" for i in range(60)]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HANKA_CACHE", str(tmp_path / "cache"))


def diary(n, seed=0):
    """The last word says where the writer went."""
    rng = np.random.default_rng(seed)
    deeds = rng.choice(list(PLACES), n)
    texts = [f"{rng.integers(1, 99)}日、私は{PLACES[deed]}に行った。{deed}。" for deed in deeds]
    return pl.DataFrame({"text": texts, "deed": deeds})


@pytest.fixture(scope="module")
def model():
    return hanka.MaskedLM(base="scratch", column="text", steps=250, n_jobs=1).fit(diary(600))


def test_a_small_model_learns_japanese_from_scratch(model):
    assert model.bound.upper < 0.5 * model.bound.baseline
    for deed, place in PLACES.items():
        assert model.fill_mask(f"3日、私は［MASK］に行った。{deed}。")[0][0] == place


def test_the_commands_fill_and_embed_from_its_file(model, command, tmp_path):
    model.save("m.hanka")
    (tmp_path / "t.txt").write_bytes(
        "5日、私は[MASK]に行った。泳いだ。\n何も, ない\n".encode("cp932")
    )
    filled = command("predict", "m.hanka", "t.txt", "--encoding", "cp932")[1].splitlines()
    assert filled[1:] == ["5日、私は海に行った。泳いだ。", '"何も, ない"']
    vectors = hanka.load("m.hanka").transform(["海", "山", ""])
    assert np.linalg.norm(vectors, axis=1) == pytest.approx([1, 1, 0])
    assert vectors == pytest.approx(model.transform(["海", "山", ""]))


def test_its_own_texts_are_not_sealed_or_evaluated(model):
    rows = diary(600)
    fitted = hanka.fit(
        rows, "deed", embed=model, roles={"text": "text"}, seal=0.5, learners="ridge"
    )
    unseen = ~model.encoder.trained_on(open_table(rows, {}))
    assert fitted.training.sealed == unseen.sum() < 200
    with pytest.warns(hanka.HankaWarning, match="Left out"):
        assert model.evaluate(rows)[0].n == unseen.sum()


def test_a_pretrained_model_is_continued_and_only_what_changed_is_saved(tmp_path):
    base = worker.call("tiny_encoders:write", tmp_path, "text")
    model = hanka.MaskedLM(base=base, steps=150).fit(REVIEWS)
    assert model.bound.estimate < 0.8 * model.bound.baseline
    assert not any("embeddings" in name for name in model.encoder.weights)


def test_a_base_with_no_head_is_refused(tmp_path):
    base = worker.call("tiny_encoders:write", tmp_path, "headless")
    with pytest.raises(hanka.HankaError, match="no head that guesses masked words"):
        hanka.MaskedLM(base=base).fit(REVIEWS)


def test_a_head_that_does_not_call_its_output_layer(tmp_path):
    base = worker.call("tiny_encoders:write", tmp_path, "mobile")
    model = hanka.MaskedLM(base=base, steps=3).fit(REVIEWS)
    assert model.fill_mask("food [MASK]")[0][0] in ("awful", "superb", "food")
