"""The result of a diagnosis."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from hanka.diagnosis.advice import Advice, advise
from hanka.diagnosis.learning_curve import Curve, Point
from hanka.display import HTMLRepr
from hanka.errors import OptionError
from hanka.evaluation.assessment import Assessment
from hanka.evaluation.bound import Bound
from hanka.schema.schema import Schema
from hanka.tasks.task import Task
from hanka.theory.forecast import Forecast


@dataclass(frozen=True)
class BestKnown:
    """The best that any learner that was tried can show, or the truth."""

    risk: float
    noise: float
    held_out: float
    """The error rate or the RMSE."""


@dataclass(frozen=True)
class PathLosses:
    """The error rate or the RMSE along one family's path."""

    family: str
    setting: str
    values: list[float]
    training: list[float]
    held_out: list[float]


@dataclass(frozen=True)
class Details:
    """What is shown beside the main figures."""

    curve: tuple[Point, ...]
    path: PathLosses | None
    rivals: dict[str, float]
    """The loss of ever less simple models on the same rows, ending with the learner's own."""
    separable: bool | None
    """None for numbers, for text, for very wide tables, and where it takes over two seconds."""

    @property
    def simplest_good(self) -> str:
        """The first of `rivals` within 5% of the best."""
        least = min(self.rivals.values())
        return next(name for name, loss in self.rivals.items() if loss <= 1.05 * least)


def _checked(times: float) -> float:
    if not 0 < times <= 100:
        raise OptionError("A forecast is for up to 100 times the labels; 4 have been checked.")
    return times


@dataclass(frozen=True, kw_only=True, eq=False)
class Diagnosis(HTMLRepr):
    """Why a learner's error is what it is. Every figure is an estimate from the training rows.

    `risk` is `variance + bias2_floor + noise_ceiling`, in squared loss or, for classes, the Brier
    score. What takes a second learner, or more fits, is worked out when it is first asked for.

    Attributes
    ----------
    learner : str
    rows : int
        The distinct training rows. The figures are for the models of folds, which had 4 in 5.
    exact : bool
        The truth was given, so the floor and the ceiling are the true bias² and noise.
    assessment : Assessment
        By cross-validation.
    """

    learner: str
    rows: int
    exact: bool
    origin: str
    schema: Schema | None = field(repr=False)
    task: Task = field(repr=False)
    assessment: Assessment = field(repr=False)
    _curve: Curve = field(repr=False)
    _constant_risk: float = field(repr=False)
    _limit: Callable[[], BestKnown] = field(repr=False)
    _details: Callable[[], Details] = field(repr=False)

    @property
    def bound(self) -> Bound:
        """The approximate bound from cross-validation."""
        return self.assessment.bound

    @property
    def risk(self) -> float:
        """The expected squared loss on a new row."""
        return self._curve.points[-1].risk

    @property
    def variance(self) -> float:
        """The part of the risk that comes from which rows happened to train."""
        return self._curve.points[-1].variance

    @property
    def noise_ceiling(self) -> float:
        """The least risk less variance of any learner tried. What none found looks like noise."""
        return min(self._best.noise, self.risk - self.variance)

    @property
    def bias2_floor(self) -> float:
        """The rest of the risk."""
        return self.risk - self.variance - self.noise_ceiling

    @property
    def bayes_error_ceiling(self) -> float | None:
        """For classes, the least error rate of any learner tried."""
        least = min(self._best.held_out, self._curve.points[-1].held_out)
        return least if self.task.default_metric.is_rate else None

    @property
    def curve(self) -> tuple[Point, ...]:
        """The held-out error rate or RMSE, the risk and the variance at three numbers of rows."""
        return self._curve.points

    @cached_property
    def details(self) -> Details:
        """Training losses along the rows and the complexity path, simpler models, separability."""
        return self._details()

    @property
    def separable(self) -> bool | None:
        """Whether hyperplanes part the training rows' classes."""
        return self.details.separable

    @property
    def advice(self) -> Advice:
        """One recommendation, with its evidence."""
        return advise(self._curve, self.noise_ceiling, self._best.risk, self._constant_risk)

    def forecast(self, times: float) -> Forecast:
        """Estimate the error rate or the RMSE with `times` as many labels, with a 90% band.

        Returns
        -------
        Forecast
            Its `estimate`, between `low` and `high`.
        """
        return self._curve.trend.forecast(_checked(times))

    def gain(self, times: float) -> tuple[float, float, float]:
        """Give the share of the loss that `times` as many labels would remove, and its band.

        Returns
        -------
        tuple of float
            The estimate, the least and the most.
        """
        return self._curve.trend.gain(_checked(times))

    def labels_needed(self, loss: float) -> int | None:
        """Estimate the training rows for an error rate or an RMSE; None past 100 times these.

        Returns
        -------
        int or None
            The rows in all, with those at hand.
        """
        times = self._curve.trend.times_needed(loss)
        return None if math.isinf(times) else math.ceil(times * self.rows)

    @cached_property
    def _best(self) -> BestKnown:
        return self._limit()

    def __repr__(self) -> str:
        return (
            f"<diagnosis of {self.learner}: risk {self.risk:.4g} = variance {self.variance:.4g} "
            f"+ bias² {self.bias2_floor:.4g} + noise {self.noise_ceiling:.4g}>"
        )
