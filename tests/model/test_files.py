import errno
import json
import os
import pickle
import subprocess
import sys
import time
import zipfile
from dataclasses import MISSING
from pathlib import Path

import kinds
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from tables import shop_for

import hanka
from hanka import archive
from hanka.errors import FileError, ModelFileError
from hanka.messages import translate

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture(scope="module")
def saved(classifier, tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "model.hanka"
    classifier.save(path)
    return path


def rewritten(source, path, edit=lambda manifest: None, **options):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(path, "w", **options) as new:
        edit(manifest := json.loads(old.read("manifest.json")))
        new.writestr("manifest.json", json.dumps(manifest))
        new.writestr("arrays.safetensors", old.read("arrays.safetensors"))
    return path


@pytest.mark.parametrize("target", ["tier", "spend"])
def test_a_file_of_format_1_opens_whole(target):
    model = hanka.load(FIXTURES / f"format-1-{target}.hanka")
    expected = json.loads((FIXTURES / f"format-1-{target}.json").read_text("utf-8"))
    predict = model.predict_proba if target == "tier" else model.predict
    assert predict(expected["rows"]) == pytest.approx(np.array(expected["predicted"]), abs=1e-6)
    assert model.bound.upper == expected["upper"]
    assert {member.name for member in model.blend.members} == set(expected["members"])


@pytest.mark.filterwarnings("ignore::hanka.HankaWarning")
@pytest.mark.parametrize("kind", kinds.KINDS)
def test_every_kind_of_file_of_format_1_opens_whole(kind):
    expected = pl.read_json(FIXTURES / f"format-1-{kind}.json")
    found = kinds.use(kind, hanka.load(FIXTURES / f"format-1-{kind}.hanka"))
    found = found.drop("value 1", strict=False)  # Those files' release did not write it.
    assert_frame_equal(found, expected, check_dtypes=False, abs_tol=1e-4)


@pytest.mark.skipif(os.name == "nt", reason="needs signals")
def test_a_process_killed_while_saving_leaves_the_old_file_or_the_new(
    classifier, regressor, tmp_path
):
    classifier.save(tmp_path / "a")
    regressor.save(tmp_path / "b")
    program = """if True:
        import hanka, itertools
        models = [hanka.load(name) for name in "ab"]
        for model in itertools.cycle(models):
            model.save("m")
            print(flush=True)
    """
    for delay in (0, 0.003, 0.011):
        with subprocess.Popen(
            [sys.executable, "-c", program], cwd=tmp_path, stdout=subprocess.PIPE
        ) as child:
            child.stdout.readline()
            time.sleep(delay)
            child.kill()
        assert (tmp_path / "m").read_bytes() in {(tmp_path / name).read_bytes() for name in "ab"}


def test_a_new_process_predicts_the_same_without_the_training_libraries(
    classifier, saved, tmp_path
):
    rows = shop_for("buys", 50, seed=1)
    rows.write_csv(tmp_path / "rows.csv")
    program = (
        "import hanka, sys; print(hanka.load(sys.argv[1]).predict_proba('rows.csv').tolist());"
        "assert not {'sklearn', 'lightgbm', 'pandas'} & set(sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", program, saved], cwd=tmp_path)
    assert json.loads(printed) == classifier.predict_proba(rows).tolist()


def test_loading_and_saving_again_gives_the_same_bytes(classifier, saved, tmp_path):
    (loaded := hanka.load(saved)).save(tmp_path / "again.hanka")
    assert (tmp_path / "again.hanka").read_bytes() == saved.read_bytes()
    assert loaded.assessment == classifier.assessment


@given(st.floats(0, 0.999), st.booleans())
def test_a_cut_or_a_flipped_byte_gives_one_line_or_the_same_model(classifier, saved, where, cut):
    data = bytearray(saved.read_bytes())
    data[int(where * len(data))] ^= 0xFF
    (damaged := saved.with_name("damaged")).write_bytes(
        data[: int(where * len(data))] if cut else data
    )
    try:
        outcome = hanka.load(damaged).bound == classifier.bound
    except ModelFileError as error:
        outcome = "not a hanka model, or it is damaged" in str(error)
    assert outcome


def test_a_table_is_not_a_model(tmp_path):
    pl.DataFrame({"a": [1]}).write_excel(tmp_path / "table.xlsx")
    with pytest.raises(ModelFileError, match="not a hanka model"):
        hanka.load(tmp_path / "table.xlsx")
    with pytest.raises(ModelFileError, match="no model file"):
        hanka.load(tmp_path / "absent.hanka")


@pytest.mark.parametrize(
    ("edit", "said"),
    [
        (lambda m: m.update(hanka=2), "format 2.*Upgrade"),
        (lambda m: m["content"].update(tag="os.system"), "does not know"),
        (lambda m: m["content"]["fields"].update(blend="text"), "damaged"),
        (lambda m: m["content"]["fields"]["schema"]["fields"]["columns"].clear(), "damaged"),
    ],
)
def test_a_manifest_that_cannot_be_followed_is_refused(saved, tmp_path, edit, said):
    with pytest.raises(ModelFileError, match=said):
        hanka.load(rewritten(saved, tmp_path / "edited", edit))


def test_a_file_that_unpacks_to_far_more_than_its_size_is_refused(saved, tmp_path):
    padded = rewritten(
        saved,
        tmp_path / "padded",
        lambda m: m.update(pad=" " * 10**8),
        compression=zipfile.ZIP_DEFLATED,
    )
    with pytest.raises(ModelFileError, match="damaged"):
        hanka.load(padded)


@pytest.mark.parametrize(
    ("failure", "raised"),
    [
        (OSError(errno.ENOSPC, "No space left on device"), FileError),
        (KeyboardInterrupt(), KeyboardInterrupt),
    ],
)
def test_a_failure_while_writing_leaves_the_old_file(
    classifier, tmp_path, monkeypatch, failure, raised
):
    def fail(_):
        raise failure

    (path := tmp_path / "model.hanka").write_text("old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(raised):
        classifier.save(path)
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


FORMAT_1 = json.loads((FIXTURES / "format-1-tags.json").read_text("utf-8"))


@pytest.mark.parametrize("tag", FORMAT_1)
def test_a_tag_keeps_its_fields_in_order_and_any_new_one_has_a_default(tag):
    fields = archive.saved_fields(archive.class_of(tag))
    assert [f.name for f in fields if f.name in FORMAT_1[tag]] == FORMAT_1[tag]
    for new in (f for f in fields if f.name not in FORMAT_1[tag]):
        assert (new.default, new.default_factory) != (MISSING, MISSING)


def test_every_tag_loads_with_nothing_of_hanka_imported_before_it():
    program = """if True:
        import sys
        from hanka.tags import TAGS
        previous = None
        for tag, home in sorted(TAGS.items(), key=lambda item: item[1]):
            if previous != (previous := home.partition(":")[0]):
                for name in [name for name in sys.modules if name.startswith("hanka")]:
                    del sys.modules[name]
            from hanka import archive
            found = archive.class_of(tag)
            assert f"hanka.{home}" == f"{found.__module__}:{found.__name__}"
            archive._hints(found)
        assert not {"sklearn", "lightgbm", "torch"} & set(sys.modules)
    """
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_message_keeps_its_translation_in_a_file_and_in_a_pickle(classifier, saved):
    for model in (hanka.load(saved), pickle.loads(pickle.dumps(classifier))):
        assert model.bound.assumes == "new rows drawn like these"
        assert translate(model.bound.assumes, "ja") == "同じように集められた新しい行"


def test_a_model_of_a_table_in_which_nothing_varies_opens(tmp_path):
    hanka.fit({"x": [1] * 9, "y": list("aababaaba")}, "y").save(tmp_path / "m.hanka")
    assert hanka.load(tmp_path / "m.hanka").predict({"x": [1, 2]}).tolist() == ["a", "a"]
