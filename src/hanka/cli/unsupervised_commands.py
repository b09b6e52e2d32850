"""The commands that need no labels: `unsupervised`, `reinforce` and `sample`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

import hanka
from hanka.cli import parameters as p
from hanka.cli.parameters import option
from hanka.errors import OptionError, check_choice
from hanka.files import check_destination

KINDS = {"autoencoder": "Autoencoder", "masked": "MaskedLM", "gan": "GAN", "clusters": "Clusters"}


def unsupervised(
    kind: Annotated[str, typer.Argument(metavar="KIND", help=" or ".join(KINDS))],
    file: p.File,
    out: p.ModelOut = None,
    as_json: p.Json = False,
    size: Annotated[int | None, option("Autoencoder", "N", "The length of a code.")] = None,
    false_alarms: Annotated[
        float | None, option("Autoencoder", "RATE", "Of ordinary rows. By default 0.05.")
    ] = None,
    base: Annotated[
        str | None, option("Masked", "MODEL", "A pretrained model to continue from, or scratch.")
    ] = None,
    column: Annotated[str | None, option("Masked", "COL", "The column of text.")] = None,
    target: Annotated[
        str | None, option("GAN", "COL", "Judge the rows by predicting this. By default, the last.")
    ] = None,
    count: Annotated[int | None, option("Clusters", "N", "How many. Chosen by default.")] = None,
    method: Annotated[
        str | None, option("Clusters", "NAME", "kmeans (default) or mixture.")
    ] = None,
    ignore: p.Ignore = None,
    roles: p.Roles = None,
    steps: Annotated[int | None, option("Search", "N", "Of training, for masked and gan.")] = None,
    confidence: p.Confidence = 0.95,
    time_limit: p.TimeLimit = None,
    seed: p.Seed = 0,
    n_jobs: p.Jobs = None,
    encoding: p.Encoding = None,
    sheet: p.Sheet = None,
    header_row: p.HeaderRow = None,
    decimal: p.Decimal = None,
    dates: p.Dates = None,
) -> None:
    """Learn from a file with no labels: an autoencoder, a language model, a GAN or clusters."""
    check_choice("kind", kind, KINDS)
    check_destination(out := out or Path(f"{file.absolute().stem}-{kind}.hanka"), file)
    given = {
        "size": size, "false_alarms": false_alarms, "base": base, "column": column, "steps": steps,
        "target": target, "count": count, "method": method, "ignore": p.split(ignore) or None,
        "roles": p.pairs(roles) or None,
    }  # fmt: skip
    learner = getattr(hanka, KINDS[kind])
    options = {name: value for name, value in given.items() if value is not None}
    if foreign := [name for name in options if name not in learner.__dataclass_fields__]:
        raise OptionError(f"--{foreign[0].replace('_', '-')} is no option of {kind}.")
    model = learner(
        **options, confidence=confidence, time_limit=time_limit, seed=seed, n_jobs=n_jobs
    )
    _learn(model, file, p.reading(encoding, sheet, header_row, decimal, dates), out, as_json)


def reinforce(
    env: Annotated[str, typer.Argument(metavar="ENV_ID", help="Such as CartPole-v1.")],
    out: p.ModelOut = None,
    steps: Annotated[
        int, typer.Option(metavar="N", help="The most steps to learn from.")
    ] = 100_000,
    discount: Annotated[float, typer.Option(metavar="G", help="Of each later reward.")] = 0.99,
    goal: Annotated[
        float | None,
        typer.Option(metavar="RETURN", help="Stop here. By default, the environment's threshold."),
    ] = None,
    episodes: p.Episodes = 100,
    as_json: p.Json = False,
    confidence: p.Confidence = 0.95,
    time_limit: p.TimeLimit = None,
    seed: p.Seed = 0,
    n_jobs: p.Jobs = None,
) -> None:
    """Learn to act in a Gymnasium environment, by deep Q-learning."""
    check_destination(out := out or Path(f"{Path(env.rpartition(':')[2]).name}.hanka"))
    model = hanka.DQN(
        steps=steps, discount=discount, goal=goal, episodes=episodes, confidence=confidence,
        time_limit=time_limit, seed=seed, n_jobs=n_jobs,
    )  # fmt: skip
    _learn(model, env, {}, out, as_json)


def sample(
    model: p.ModelFile,
    rows: Annotated[int, typer.Option(metavar="N", help="How many to make.")] = 1_000,
    out: p.TableOut = None,
    seed: p.Seed = 0,
    as_json: p.Json = False,
) -> None:
    """Make rows like those that a GAN learned from."""
    from hanka.cli import output

    output.check_table(out, model)
    if not isinstance(loaded := hanka.load(model), hanka.GAN):
        raise OptionError(f"{model} is no GAN. `hanka unsupervised gan FILE` trains one.")
    output.rows(
        [loaded.sample(rows, seed)], "sample", out, [], {"bound": asdict(loaded.bound)}, as_json
    )


def _learn(model: Any, source: Any, reading: Any, out: Path, as_json: bool) -> None:
    from hanka.cli import output
    from hanka.report import unsupervised_text

    with output.progress_bar("Learning") as model.progress:
        model.fit(source, **reading)
    model.save(out)
    lines, data = unsupervised_text.of_learner(model)
    output.result([*lines, ("Wrote", output.written(out))], data | {"model": str(out)}, as_json)
