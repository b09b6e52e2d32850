"""The commands that judge rather than learn: `diagnose`, `compare` and `plan`."""

from dataclasses import asdict
from typing import Any

import hanka
from hanka.cli import parameters as p
from hanka.cli.parameters import option
from hanka.messages import message


@p.taking(
    "task", "group", "time", "independent", "weight", "ignore", "roles", "seal", "learners",
    "embed", "effort", "seed", "n_jobs", "cluster", *p.READING,
)  # fmt: skip
def diagnose(
    file: p.File,
    target: p.Target = None,
    setting: float | None = option("X", "Hold one family at this setting."),
    goal: float | None = option("LOSS", "An error rate or RMSE, for the labels that it takes."),
    report: p.Report = None,
    as_json: p.Json = False,
    force: p.Force = False,
    **options: Any,
) -> None:
    """Say why the error is what it is, and what more labels would buy."""
    from hanka.cli import output
    from hanka.report import diagnosis_text

    output.check_report(report, force, file)
    options = p.parsed(options)
    with output.progress_bar("Diagnosing", resumable=False):
        found = hanka.diagnose(file, target, options.pop("learners"), setting=setting, **options)
        lines = [*diagnosis_text.of_diagnosis(found, goal), *output.report(found, report)]
    output.result(lines, diagnosis_text.diagnosis_data(found, goal), as_json)


@p.taking("task", "group", "independent", "ignore", "metric", "confidence", *p.READING)
def compare(
    file: p.File,
    truth: str = option("COL", "The column of right answers.", ...),
    against: str | None = option("COL", "Measure the best's gain over this."),
    tried: int = option("M", "How many more were tried, and are not in the file.", 0),
    as_json: p.Json = False,
    **options: Any,
) -> None:
    """Choose the best of many columns of predictions, with a bound that allows for the choice."""
    from hanka.cli import output
    from hanka.report import diagnosis_text

    found = hanka.compare(file, truth, against=against, tried=tried, **options)
    output.result(diagnosis_text.of_comparison(found), asdict(found), as_json)


@p.taking("max_fpr", "max_error", "confidence")
def plan(
    margin: float | None = option(
        "E", "How far above the error rate the bound may be, such as 0.02."
    ),
    coverage: float | None = option("P", "The share that intervals or sets cover."),
    error: float | None = option("E", "The rate that you expect. By default, the worst case."),
    tried: int = option("M", "Models or rules that the labels will choose among.", 1),
    realizable: bool = option(None, "One of them is known to be perfect.", False, "--realizable"),
    as_json: p.Json = False,
    **options: Any,
) -> None:
    """Count the labels that a bound of a given width, or a limit, takes."""
    from hanka.cli import output

    options |= {"coverage": coverage, "error": error, "tried": tried, "realizable": realizable}
    found = hanka.plan(margin, **options)
    rows = message("plan.rows" if realizable else "plan.held_out", n=found.rows)
    output.result([("Result", rows), ("Then", found.claim)], asdict(found), as_json)
