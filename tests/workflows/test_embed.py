import json
import shutil
import sys

import numpy as np
import polars as pl
import pytest
import safetensors.numpy
from PIL import Image
from tables import messages, reviews

import hanka
from hanka import imports, worker
from hanka.deadline import Deadline
from hanka.features import pretrained

pytestmark = pytest.mark.xdist_group("encoders")


@pytest.fixture(scope="module")
def encoders(tmp_path_factory):
    folder = tmp_path_factory.mktemp("encoders")
    for name in ("text", "photo"):
        worker.call("tiny_encoders:write", folder, name)
    return folder


@pytest.fixture(autouse=True)
def _cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HANKA_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def photos(tmp_path):
    rng = np.random.default_rng(0)
    for channel, name in enumerate(["赤", "green"]):
        (folder := tmp_path / "写真" / name).mkdir(parents=True)
        for i in range(15):
            pixels = rng.integers(120, size=(20, 30, 3), dtype=np.uint8)
            pixels[..., channel] += 120
            photo = Image.fromarray(pixels)
            photo.save(folder / f"{i}.JPG") if i % 2 else photo.convert("RGBA").save(
                folder / f"{i}.png"
            )
        (folder / "._0.png").write_text("from a Mac")
    return tmp_path / "写真"


def test_a_folder_of_class_folders(encoders, photos, command):
    assert "photos need --embed" in command("fit", photos)[2]
    status, out, _ = command("fit", photos, "--embed", encoders / "photo")
    assert (status, "30 labelled rows" in out) == (0, True)
    assert command("predict", "写真.hanka", photos, "--out", "p.csv")[0] == 0
    found = hanka.read("p.csv")
    assert found["label"].to_list() == [path.split("/")[0] for path in found["photo"]]
    assert hanka.load("写真.hanka").predict(photos / "赤" / "1.JPG").tolist() == ["赤"]
    assert "torch" not in sys.modules


def test_the_manuals_commands(encoders, photos, follow, monkeypatch):
    monkeypatch.setattr(pretrained, "ENGLISH", str(encoders / "text"))
    monkeypatch.setattr(pretrained, "PHOTOS", str(encoders / "photo"))
    reviews(60).rename({"mood": "rating"}).write_csv("reviews.csv")
    shutil.copytree(photos, "photos")
    shutil.copytree(photos / "green", "new-photos")
    follow("docs/text.md")
    assert hanka.load("photos.hanka").predict("new-photos").tolist() == ["green"] * 15


def test_paths_start_from_the_tables_folder_and_copies_are_known(encoders, photos):
    hanka.read(photos).write_csv(photos / "list.csv")
    model = hanka.fit(photos / "list.csv", "label", embed=str(encoders / "photo"))
    shutil.copytree(photos, copies := photos.with_name("copies"))
    assert "30 have the same inputs as a training row" in model.evaluate(copies).notices[-1].message
    (photos / "赤" / "1.JPG").unlink()
    with pytest.raises(hanka.HankaError, match=r"no photo .*1\.JPG, which row \d+ names"):
        model.predict(photos / "list.csv")


def test_an_unreadable_photo_is_named(encoders, photos, command):
    (photos / "green" / "broken.jpg").write_text("not a photo")
    status, _, error = command("fit", photos, "--embed", encoders / "photo")
    assert (status, error.count("\n"), "broken.jpg" in error) == (2, 1, True)


def test_embeddings_ignore_their_batch_and_come_back_from_the_cache(
    encoders, tmp_path, monkeypatch
):
    texts = pl.Series(["superb", "", "awful food food food", "superb"])
    encoder = pretrained.Encoder.choose(0, "text", texts, str(encoders / "text"))
    together = encoder(texts)
    assert np.linalg.norm(together, axis=1) == pytest.approx([1, 0, 1, 1])
    with monkeypatch.context() as patch:
        patch.setattr(pretrained, "_in_worker", None)
        assert (encoder(texts) == together).all()
    monkeypatch.setenv("HANKA_CACHE", str(tmp_path / "empty"))
    assert encoder(texts[:1]) == pytest.approx(together[:1], abs=1e-6)


def test_a_text_model_keeps_its_encoder_by_name(encoders, tmp_path):
    model = hanka.fit(reviews(120), "mood", embed=str(encoders / "text"), learners="knn")
    with pytest.warns(hanka.HankaWarning, match="holds training rows, which 'knn' must keep"):
        model.save(tmp_path / "m.hanka")
    new = reviews(50, seed=1)
    assert (hanka.load(tmp_path / "m.hanka").predict_proba(new) == model.predict_proba(new)).all()


def test_the_wrong_kind_of_encoder_is_one_line(encoders):
    with pytest.raises(hanka.HankaError, match=r"Cannot use .* as a text encoder"):
        hanka.fit(reviews(50), "mood", embed=str(encoders / "photo"))


def test_an_encoder_that_lacks_weights_is_refused(encoders, tmp_path):
    path = shutil.copytree(encoders / "text", tmp_path / "renamed") / "model.safetensors"
    weights = safetensors.numpy.load(path.read_bytes())
    safetensors.numpy.save_file({k.replace("query", "q"): v for k, v in weights.items()}, path)
    with pytest.raises(hanka.HankaError, match=r"lacks 2 weights, such as '.*query\.weight'"):
        hanka.fit(reviews(50), "mood", embed=str(path.parent))


@pytest.mark.parametrize(
    ("declared", "pooled"),
    [
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, lambda s: s[0]),
        ({"pooling_mode_max_tokens": True}, lambda s: s.max(axis=0)),
        ({"pooling_mode_weightedmean_tokens": True}, lambda s: np.arange(1, len(s) + 1) @ s),
        ({"pooling_mode": "lasttoken"}, lambda s: s[-1]),
    ],
)
def test_an_encoder_reads_as_it_declares_but_as_before_in_an_older_model(
    encoders, tmp_path, declared, pooled
):
    path = shutil.copytree(encoders / "text", tmp_path / "own")
    (path / "1_Pooling").mkdir()
    for name, settings in {
        "1_Pooling/config": declared,
        "sentence_bert_config": {"max_seq_length": 5},
        "config_sentence_transformers": {"prompts": {"query": "food ", "passage": "awful "}},
    }.items():
        (path / f"{name}.json").write_text(json.dumps(settings))

    def expected(text, pooled):
        vector = pooled(worker.call("tiny_encoders:states", path, text.split()))
        return pytest.approx(vector / np.linalg.norm(vector), abs=1e-5)

    texts = pl.Series(["superb", "awful superb awful awful"])
    encoder = pretrained.Encoder.choose(0, "text", texts, str(path))
    short, long = encoder(texts)
    assert short == expected("food superb", pooled)
    assert long == expected("food awful superb", pooled)
    older = pretrained.Encoder(0, "text", encoder.model, encoder.revision, encoder.width)
    assert older(texts)[1] == expected(texts[1], lambda s: s.mean(axis=0))
    assert older.identity == f"{encoder.model}\n{encoder.revision}"


@pytest.mark.parametrize(
    ("name", "role"), [("t5", "text"), ("siglip", "text"), ("clip", "photo"), ("swin", "photo")]
)
def test_encoders_of_other_shapes(name, role, photos, tmp_path):
    texts, paths = ["superb", "awful food"], list(map(str, photos.glob("*/1.JPG")))
    cells, path = (
        texts if role == "text" else paths,
        worker.call("tiny_encoders:write", tmp_path, name),
    )
    encoder = pretrained.Encoder.choose(0, role, pl.Series(cells), path)
    first, second = encoder.encode(cells)
    assert first != pytest.approx(second, abs=1e-3)
    assert encoder.encode(cells[:1])[0] == pytest.approx(first, abs=1e-5)


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.setattr(imports, "find_spec", lambda _: None)
    with pytest.raises(hanka.HankaError, match=r"pip install '\.\[embed\]'"):
        hanka.fit(reviews(50), "mood", embed=True)


def test_the_default_encoder_knows_words_that_training_lacks():
    try:
        model = hanka.fit(reviews(200), "mood", embed=True, effort="fast", learners="kernel_ridge")
    except hanka.HankaError as error:
        if "LocalEntryNotFoundError" not in str(error):
            raise
        pytest.skip("the model hub cannot be reached")
    new = ["the food was wonderful", "the food was terrible"]
    assert model.predict({"text": new}).tolist() == ["good", "bad"]


def test_the_hub_keeps_a_file_under_the_name_of_its_revision(tmp_path):
    """No public call gives the revision of a cached file without the network."""
    commit, folder = "0123456789" * 4, tmp_path / "models--maker--model"
    for name, text in (("refs/main", commit), (f"snapshots/{commit}/config.json", "{}")):
        (folder / name).parent.mkdir(parents=True)
        (folder / name).write_text(text)
    assert worker.call("tiny_encoders:offline_revision", str(tmp_path), "maker/model") == commit


def test_an_embedding_that_would_overrun_the_time_limit_is_left_out(encoders, monkeypatch):
    monkeypatch.setattr(Deadline, "share", lambda *_: Deadline(0))
    worker.stop()
    model = hanka.fit(reviews(100), "mood", embed=encoders / "text", time_limit=1_000)
    assert "Embedding took too long" in messages(model, "time")
    assert (model.blend.blocks.encoders, model.assessment.beats_baseline) == ((), True)
