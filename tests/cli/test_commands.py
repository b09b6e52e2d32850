import json
import subprocess
import sys
from pathlib import Path

import openpyxl
import polars as pl
import pytest
from tables import shop_for

import hanka

CREDIT = Path(__file__).parents[2] / "examples" / "data" / "credit_data.csv"
FIT = ("fit", "shop.csv", "--target", "buys", "--effort", "fast")


@pytest.fixture(autouse=True)
def _shop(tmp_path):
    shop_for("buys").write_csv(tmp_path / "shop.csv")


def test_the_main_job_fits_one_screen(command):
    status, out, err = command("fit", CREDIT, "--target", "status")
    assert (status, err) == (0, "")
    assert len(out.splitlines()) <= 20
    for said in (
        "4,454 labelled rows",
        "classification, since",
        "constant guess",
        "(guaranteed)",
        "credit_data.hanka",
    ):
        assert said in out
    assert hanka.load("credit_data.hanka").bound.upper < 0.27


def test_every_command_gives_json_with_the_bound(command):
    shop_for("buys", seed=1).write_csv("new.csv")
    runs = [
        FIT,
        ("show", "shop.hanka"),
        ("predict", "shop.hanka", "new.csv"),
        ("evaluate", "shop.hanka", "new.csv"),
    ]
    fitted, shown, predicted, evaluated = (json.loads(command(*run, "--json")[1]) for run in runs)
    assert fitted["bound"] == shown["bound"] == predicted["bound"]
    assert fitted["columns"] == {
        "age": "number",
        "income": "number",
        "city": "category",
        "joined": "date",
    }
    assert [row["buys"] for row in predicted["predictions"]] == hanka.load("shop.hanka").predict(
        "new.csv"
    ).tolist()
    assert (evaluated["bound"]["kind"], evaluated["bound"]["n"]) == ("guaranteed", 200)


def test_the_command_and_the_function_write_the_same_file(command):
    command(
        *FIT, "--ignore", "joined,income", "--roles", "age=category", "--seal", "30%", "--seed", "3"
    )
    options = {"ignore": ["joined", "income"], "roles": {"age": "category"}, "seal": 0.3, "seed": 3}
    hanka.fit("shop.csv", "buys", effort="fast", **options).save("api.hanka")
    assert Path("api.hanka").read_bytes() == Path("shop.hanka").read_bytes()


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".parquet", ".jsonl"])
def test_predictions_can_be_read_back_from_each_format(command, suffix):
    command(*FIT)
    assert command("predict", "shop.hanka", "shop.csv", "--out", f"p{suffix}")[0] == 0
    expected = hanka.load("shop.hanka").predict_proba("shop.csv")[:, 1]
    assert hanka.read(f"p{suffix}")["p(yes)"].to_numpy() == pytest.approx(expected)


def test_labels_stay_text_everywhere(command):
    labels = ["=1+1", "[red]<script>", "\x1b[2J合格", "-5"]
    rows = {"x": [i % 4 + i / 1000 for i in range(80)], "y": labels * 20}
    pl.DataFrame(rows).write_csv("t.csv")
    _, out, _ = command("fit", "t.csv", "--target", "y", "--effort", "fast")
    assert "[red]<script>" in out
    assert "\x1b" not in out
    command("predict", "t.hanka", "t.csv", "--out", "p.csv")
    assert Path("p.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    assert pl.read_csv("p.csv")["y"].to_list()[:4] == ["'=1+1", *labels[1:]]
    assert command("predict", "t.hanka", "t.csv")[1].splitlines()[1].startswith("'=1+1,")
    command("predict", "t.hanka", "t.csv", "--out", "p.xlsx")
    cell = openpyxl.load_workbook("p.xlsx").active["A2"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")


def test_unseen_values_are_noted_beside_the_predictions(command):
    command(*FIT)
    shop_for("buys", 5).with_columns(city=pl.lit("Nara")).write_csv("new.csv")
    status, out, err = command("predict", "shop.hanka", "new.csv")
    assert (status, len(out.splitlines())) == (0, 6)
    assert "5 cells with an unseen value" in err


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("fit shop.csv --target byus", "Did you mean 'buys'?"),
        ("fit shpo.csv --target buys", "Did you mean 'shop.csv'?"),
        ("fit shop.csv", "--target"),
        ("fit shop.csv --target buys --sael 1", "--seal"),
        ("fit shop.csv --target buys --seal 30", "share from 0 to 0.9"),
        ("fit shop.csv --target buys --confidence 95", "such as 0.95"),
        ("fit shop.csv --target buys --time-limit 0", "seconds above 0"),
        ("fit shop.csv --target buys --learners bosting", "Did you mean 'boosting'?"),
        ("fit shop.csv --target buys --metric rmse", "holds 'no'"),
        ("fit shop.csv --target age --learners logistic", "it needs classes"),
        ("fit shop.csv --target buys --roles city", "COLUMN=ROLE"),
        ("fit shop.csv --target buys --time city", "dates or numbers"),
        ("fit shop.csv --target buys --weight income", "is blank"),
        ("fit shop.csv --target buys --group buys", "is the target"),
        ("fit shop.csv --target buys --out shop.csv", "is an input"),
        ("fit shop.csv --target buys --out no/m.hanka", "no folder"),
        ("predict shop.csv shop.csv", "not a hanka model"),
        ("predict m.hanka shop.csv --out ./shop.csv", "is an input"),
        ("predict m.hanka shop.csv --out p.doc", "End it with"),
    ],
)
def test_a_mistake_gives_one_line_and_status_2_and_loses_nothing(command, arguments, said):
    before = Path("shop.csv").read_bytes()
    status, out, err = command(*arguments.split())
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert said in err
    assert (list(Path().iterdir()), Path("shop.csv").read_bytes()) == ([Path("shop.csv")], before)


def test_help_imports_no_numerical_library():
    run = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "hanka", "--help"],
        capture_output=True,
        text=True,
        check=True,
    )
    assert "predict" in run.stdout
    assert "numpy" not in run.stderr
    assert "polars" not in run.stderr
