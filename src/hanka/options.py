"""The options of `fit`, each declared once. Other jobs, and the command, take some of them.

Nothing heavy is imported here, since `hanka --help` is made from these.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, Self

from hanka.errors import OptionError, as_names, check_choice, check_count, quote
from hanka.messages import joined, term

EFFORTS = ("fast", "standard", "best")
METHODS = ("spreading", "pseudo-labels", "consistency", "entropy")
"""For unlabelled rows."""
WITHOUT_PYTORCH = METHODS[:2]

_DIRECTIONS = {"1": 1, "+1": 1, "1.0": 1, "0": 0, "0.0": 0, "-1": -1, "-1.0": -1}
MOST_FOLDS = 50
MOST_STEPS = 10_000

Names = str | Sequence[str] | None


def _option(panel: str, metavar: str | None, text: str, default: Any = None) -> Any:
    return field(default=default, metadata={"panel": panel, "metavar": metavar, "help": text})


@dataclass(frozen=True, kw_only=True)
class Options:
    """What a user asked for, as they gave it. `hanka.fit` describes each at length."""

    task: str | None = _option("Data", "TASK", "classification or regression. Guessed by default.")
    group: str | None = _option(
        "Data",
        "COL",
        "Rows of one customer, patient or site stay together, and the bound is for a new one.",
    )
    time: str | None = _option("Data", "COL", "Test on later rows than those that train.")
    horizon: int | None = _option("Forecasts", "N", "Forecast so many steps past the last row.")
    series: Names = _option("Forecasts", "COL,...", "What names each series, such as a store.")
    known: Names = _option(
        "Forecasts", "COL,...", "The columns whose coming values you know. Guessed by default."
    )
    independent: bool = _option("Data", None, "Vouch for the rows, and skip the audit.", False)
    weight: str | None = _option("Data", "COL", "How much each row counts.")
    exposure: str | None = _option(
        "Data", "COL", "Predictions are proportional to it, such as the years that a policy ran."
    )
    ignore: Names = _option("Data", "COL,...", "Columns to leave out.")
    roles: Mapping[str, str] | None = _option(
        "Data", "COL=ROLE,...", "number, date, category, text, photo or ignore."
    )
    metric: Any = _option(
        "Bound",
        "NAME",
        "Such as auc, average_precision, f1, mae, mape, poisson, tweedie or quantile:0.9. By "
        "default, error or rmse.",
    )
    test: Any = _option("Bound", "FILE", "Held-out rows of your own, in place of the seal.")
    folds: Any = _option("Bound", "COL|N", "A column that names each row's fold, or how many.")
    seal: float | bool | None = _option(
        "Bound",
        "SHARE",
        "Rows kept for the bound, such as 0.3, or false. By default 15% of 2,000 rows or more.",
    )
    confidence: float = _option("Bound", "P", "How sure the bound is. By default 0.95.", 0.95)
    by: Names = _option("Bound", "COL,...", "Also give results for each value.")
    importance: bool = _option("Bound", None, "Also measure what each column is worth.", False)
    positive: Any = _option("Decisions", "CLASS", "The class to be detected.")
    cost: Any = _option(
        "Decisions",
        "CLASS=COST,...",
        "The cost of missing each class; TRUE:SAID=COST for one mistake; or a file of the matrix.",
    )
    max_fpr: float | None = _option("Decisions", "RATE", "The most false alarms to allow.")
    max_error: float | None = _option(
        "Decisions", "RATE", "Abstain as needed to keep errors within this."
    )
    monotone: Mapping[Any, Any] | None = _option(
        "Search", "COL=1|-1,...", "The prediction never falls (1), or rises (-1), as it rises."
    )
    learners: Any = _option("Search", "NAME,...", "Families to try in place of the default ones.")
    embed: Any = _option(
        "Search", "[MODEL]", "Add a pretrained encoder, or a .hanka file of one.", False
    )
    compact: bool = _option("Search", None, "End with one small model that can be exported.", False)
    effort: str = _option("Search", "LEVEL", "standard (default), fast or best.", "standard")
    time_limit: float | None = _option(
        "Search", "SECONDS", "Stop by then, with the best model so far."
    )
    seed: int = _option("Search", "N", "The same seed gives the same model.", 0)
    n_jobs: int | None = _option("Search", "N", "The most cores to use.")
    cluster: Any = _option("Search", "ADDRESS", "A Dask scheduler to work through.")
    semi: bool | Names = _option("Few labels", "METHOD,...", f"{', '.join(METHODS)} or none.")
    unlabelled: Any = _option("Few labels", "FILE", "More rows without labels.")
    candidates: str | None = _option(
        "Few labels", "MARK", "Read cat|dog as one of two, with the mark '|'."
    )

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> Self:
        """Take those of a function's arguments, or an object's attributes, that are options."""
        return cls(**{f.name: arguments[f.name] for f in fields(cls) if f.name in arguments})

    def __post_init__(self) -> None:
        check_confidence(self.confidence)
        check_choice("effort", self.effort, EFFORTS)
        check_count("seed", -1 if self.seed is None else self.seed, 2**32 - 1, least=0)
        check_count("number of folds", self.fold_count, MOST_FOLDS, least=2)
        check_count("horizon", self.horizon, MOST_STEPS)
        if self.horizon is None and (self.series or self.known):
            raise OptionError("--series and --known are for forecasts. Give a --horizon too.")
        if self.horizon is not None and self.time is None:
            raise OptionError("A forecast needs the column of dates. Name it with --time.")
        for method in self.methods or ():
            check_choice("method", method, [*METHODS, "none"])
        limit, jobs, seal, mark = self.time_limit, self.n_jobs, self.seal, self.candidates
        _check("time limit", limit, _within(limit, 1e-9, math.inf), "a number of seconds above 0")
        cores = isinstance(jobs, Integral) and jobs != 0
        _check("number of jobs", jobs, cores, "1 or more, or -1 for every core")
        usable = seal is True or _within(seal, 0, 0.9)
        _check("seal", seal, usable, "a share from 0 to 0.9, such as 0.3")
        visible = isinstance(mark, str) and bool(mark.strip())
        _check("mark between candidates", mark, visible, "such as '|'")
        _check("seal", seal, self.test is None or not seal, "left out, since test takes its place")
        pairs = self.monotone.items() if isinstance(self.monotone, Mapping) else [(0, None)]
        signed = all(str(direction) in _DIRECTIONS for _, direction in pairs)
        _check("monotone option", self.monotone, signed, "such as income=1 or {'debt': -1}")
        if self.compact and self.embed:
            raise OptionError("A compact model has no encoder. Leave out --embed or --compact.")
        if self.rule_options:
            self._check_rule(*self.rule_options)

    @property
    def directions(self) -> dict[str, int]:
        """The columns in which the prediction is monotone, and which way."""
        given = {str(name): _DIRECTIONS[str(way)] for name, way in (self.monotone or {}).items()}
        return {name: way for name, way in given.items() if way}

    @property
    def fold_count(self) -> int | None:
        """How many folds were asked for, if `folds` is a number."""
        is_count = isinstance(self.folds, Integral | str) and str(self.folds).isdecimal()
        return int(self.folds) if is_count else None

    @property
    def rule_options(self) -> list[str]:
        """Those given that ask for a decision rule."""
        given = {"--cost": self.cost, "--max-fpr": self.max_fpr, "--max-error": self.max_error}
        return [name for name, value in given.items() if value is not None]

    @property
    def limit(self) -> float | None:
        """The rate that sealed rows must show the rule to keep within."""
        return self.max_error if self.max_fpr is None else self.max_fpr

    @property
    def methods(self) -> tuple[str, ...] | None:
        """The methods for unlabelled rows that were named, or None for the default ones."""
        semi = self.semi
        if semi is None or semi is True or (names := as_names(semi or None)) == ["auto"]:
            return None
        return tuple("pseudo-labels" if n.startswith("pseudo") else n for n in names if n != "none")

    def tries_unlabelled(self, enough: bool = False) -> bool:
        """Say whether to try unlabelled rows, given whether there are `enough` to matter."""
        if self.methods is not None:
            return bool(self.methods)
        asked = self.unlabelled is not None or self.candidates is not None
        return asked or (enough and not self.learners)

    def _check_rule(self, asked: str, *others: str) -> None:
        if others:
            raise OptionError(
                "A model has one rule. Give one of {rule_options}.",
                rule_options=joined(self.rule_options, "and"),
            )
        if self.limit is not None and not (isinstance(self.limit, Real) and 1e-6 <= self.limit < 1):
            raise OptionError(
                "{asked} should be a share, such as 0.05 for 5%, not {limit}.",
                asked=asked, limit=quote(self.limit),
            )  # fmt: skip
        if self.max_fpr is not None and self.positive is None:
            raise OptionError("Say which class raises the alarm, with --positive.")
        if self.metric is not None:
            raise OptionError("{asked} sets what is bounded. Leave out --metric.", asked=asked)
        if self.limit and self.test is None and self.seal is not None and not self.seal:
            raise OptionError("{asked} is shown on sealed rows. Leave out --seal.", asked=asked)


def check_confidence(confidence: float) -> None:
    """Refuse a confidence that is not a probability that anyone would want."""
    if not (isinstance(confidence, Real) and 0.5 <= confidence < 1):
        raise OptionError(
            "The confidence should be from 0.5 to below 1, such as 0.95, not {confidence}.",
            confidence=confidence,
        )


def _within(value: object, low: float, high: float) -> bool:
    return isinstance(value, Real) and low <= float(value) <= high


def _check(option: str, value: object, holds: bool, should_be: str) -> None:
    if value is not None and not holds:
        raise OptionError(
            "The {option} should be {should_be}, not {value}.",
            option=term(option), should_be=term(should_be), value=quote(value),
        )  # fmt: skip
