"""The commands that need no labels: `unsupervised`, `reinforce` and `sample`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

import hanka
from hanka.cli import destinations
from hanka.cli import parameters as p
from hanka.cli.parameters import option
from hanka.errors import OptionError, check_choice

KINDS = {"autoencoder": "Autoencoder", "masked": "MaskedLM", "gan": "GAN", "clusters": "Clusters"}
_COMMON = ("confidence", "time_limit", "seed", "n_jobs")


@p.taking("ignore", "roles", *_COMMON, *p.READING)
def unsupervised(
    kind: Annotated[str, typer.Argument(metavar="KIND", help=" or ".join(KINDS))],
    file: p.File,
    out: p.ModelOut = None,
    report: p.Report = None,
    as_json: p.Json = False,
    force: p.Force = False,
    size: int | None = option("N", "The length of a code.", panel="Autoencoder"),
    false_alarms: float | None = option(
        "RATE", "Of ordinary rows. By default 0.05.", panel="Autoencoder"
    ),
    base: str | None = option(
        "MODEL", "A pretrained model to continue from, or scratch.", panel="Masked"
    ),
    column: str | None = option("COL", "The column of text.", panel="Masked"),
    target: str | None = option(
        "COL", "Judge the rows by predicting this. By default, the last.", panel="GAN"
    ),
    count: int | None = option("N", "How many. Chosen by default.", panel="Clusters"),
    method: str | None = option("NAME", "kmeans (default) or mixture.", panel="Clusters"),
    steps: int | None = option("N", "Of training, for masked and gan.", panel="Search"),
    **options: Any,
) -> None:
    """Learn from a file with no labels: an autoencoder, a language model, a GAN or clusters."""
    from hanka.cli import output

    check_choice("kind", kind, KINDS)
    out = out or Path(f"{file.absolute().stem}-{kind}.hanka")
    reading, learner = {name: options.pop(name) for name in p.READING}, getattr(hanka, KINDS[kind])
    destinations.check_model(out, force, [file], lambda earlier: isinstance(earlier, learner))
    output.check_report(report, force, out, file)
    options |= {
        "size": size, "false_alarms": false_alarms, "base": base, "column": column, "steps": steps,
        "target": target, "count": count, "method": method,
        "roles": p.pairs(options["roles"]) or None,
    }  # fmt: skip
    options = {name: value for name, value in options.items() if value is not None}
    if foreign := [name for name in options if name not in learner.__dataclass_fields__]:
        raise OptionError(
            "--{option} is no option of {kind}.", option=foreign[0].replace("_", "-"), kind=kind
        )
    _learn(learner(**options), file, reading, out, report, as_json)


@p.taking(*_COMMON)
def reinforce(
    env: Annotated[str, typer.Argument(metavar="ENV_ID", help="Such as CartPole-v1.")],
    out: p.ModelOut = None,
    report: p.Report = None,
    steps: int = option("N", "The most steps to learn from.", 100_000),
    discount: float = option("G", "Of each later reward.", 0.99),
    goal: float | None = option("RETURN", "Stop here. By default, the environment's threshold."),
    episodes: p.Episodes = 100,
    as_json: p.Json = False,
    force: p.Force = False,
    **options: Any,
) -> None:
    """Learn to act in a Gymnasium environment, by deep Q-learning."""
    from hanka.cli import output

    out = out or Path(f"{Path(env.rpartition(':')[2]).name}.hanka")
    destinations.check_model(out, force, [], lambda earlier: isinstance(earlier, hanka.DQN))
    output.check_report(report, force, out)
    model = hanka.DQN(steps=steps, discount=discount, goal=goal, episodes=episodes, **options)
    _learn(model, env, {}, out, report, as_json)


@p.taking("seed")
def sample(
    model: p.ModelFile,
    rows: int = option("N", "How many to make.", 1_000),
    out: p.TableOut = None,
    as_json: p.Json = False,
    force: p.Force = False,
    **options: Any,
) -> None:
    """Make rows like those that a GAN learned from."""
    from hanka.cli import output

    output.check_table(out, "sample", force, model)
    if not isinstance(loaded := hanka.load(model), hanka.GAN):
        raise OptionError(
            "{model} is no GAN. `hanka unsupervised gan FILE` trains one.", model=model
        )
    about = {"bound": asdict(loaded.bound)}
    output.rows([loaded.sample(rows, **options)], "sample", out, [], about, as_json)


def _learn(
    model: Any, source: Any, reading: Any, out: Path, report: Path | None, as_json: bool
) -> None:
    from hanka.cli import output
    from hanka.report import unsupervised_text

    with output.progress_bar("Learning") as model.progress:
        model.fit(source, **reading)
    model.save(out)
    lines, data = unsupervised_text.of_learner(model)
    lines += [("Wrote", output.written(out)), *output.report(model, report)]
    output.result(lines, data | {"model": str(out)}, as_json)
