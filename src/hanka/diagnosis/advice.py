"""One recommendation from the measurements, or none if they do not support one."""

from dataclasses import dataclass
from typing import Literal

from hanka.diagnosis.learning_curve import Curve
from hanka.messages import message

Kind = Literal[
    "more_labels", "richer_model", "steadier_model", "better_columns", "nothing", "cannot_tell"
]


_WORTHWHILE = 0.05  # The share of the loss that four times the rows should remove.
_CLEAR = 1 / 3  # The doubts by which a gain must miss that, for the rows to settle it.
_ENOUGH_FOR_NOTHING = 400  # With fewer rows, a model that has learned nothing shows nothing.


@dataclass(frozen=True)
class Advice:
    """What to do next, with the shares of the squared loss that say so."""

    kind: Kind
    variance: float
    bias: float
    noise: float
    fall: float

    @property
    def action(self) -> str:
        """The recommendation."""
        return message(f"advice.{self.kind}")

    @property
    def evidence(self) -> str:
        """The reason for it."""
        shares = {name: f"{x:.0%}" for name, x in vars(self).items() if name != "kind"}
        return message("advice.evidence", **shares)

    def __str__(self) -> str:
        return f"{self.action} {self.evidence}"


def advise(curve: Curve, noise: float, best_risk: float, constant_risk: float) -> Advice:
    """Weigh a curve against the noise ceiling, and the risks of the blend and a constant."""
    quarter, _, whole = curve.points
    risk = whole.risk or 1e-300
    variance, bias = whole.variance / risk, max(risk - whole.variance - noise, 0) / risk
    fall, rival_gain = max(1 - risk / (quarter.risk or risk), 0), 1 - best_risk / risk
    doubt = curve.units**-0.5  # About how far chance moves these shares.
    margin = ((trend := curve.trend).gain(4)[0] - _WORTHWHILE) / trend.doubt
    is_informed = risk < 0.97 * constant_risk or curve.units >= _ENOUGH_FOR_NOTHING

    kind: Kind = "cannot_tell"
    if risk < 1e-4 * constant_risk:
        kind = "nothing"
    elif bias > variance and min(bias, rival_gain) > 0.08 + doubt and bias > fall:
        kind = "richer_model"
    elif margin > _CLEAR and is_informed:
        kind = "more_labels"
    elif variance > bias and rival_gain > 0.15 + doubt:
        kind = "steadier_model"
    elif margin < -_CLEAR and rival_gain < 0.08 + doubt and is_informed:
        kind = "better_columns"
    return Advice(kind, variance, bias, 1 - variance - bias, fall)
