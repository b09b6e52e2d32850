"""What a model remembers of its training."""

from dataclasses import dataclass, field

import numpy as np

from hanka.arrays import Array
from hanka.evaluation.leaderboard import Standing
from hanka.evaluation.monitoring import Limit
from hanka.model.fingerprints import Fingerprints
from hanka.model.input_profile import Profile
from hanka.model.provenance import Provenance
from hanka.selection.semi_supervised import Attempt


@dataclass(frozen=True, kw_only=True)
class Training:
    """What a model remembers of the rows that it learned from."""

    origin: str
    rows: int
    sealed: int
    constant: Array
    """The best prediction that ignores the inputs."""
    inputs: Array
    """Hashes of the rows' inputs."""
    groups: Array
    """Hashes of the rows' groups."""
    natural_repeats: bool
    unused: dict[str, str]
    """Why each family that is not in the blend was left out."""
    caveat: str = ""
    """What no bound on rows like these covers. Only files from before the audit have one."""
    profile: Profile | None = None
    spare: int = 0
    """How many rows had no single label."""
    attempts: tuple[Attempt, ...] = ()
    """What came of each method that tried them."""
    unlabelled: Array = field(default_factory=lambda: np.zeros(0, np.uint64))
    """Hashes of those that the model learned from."""
    threshold_rows: Array = field(default_factory=lambda: np.zeros(0, np.uint64))
    """Hashes of the sealed rows, if they chose a threshold."""
    fingerprints: Fingerprints | None = None
    leaderboard: tuple[Standing, ...] = ()
    monotone: dict[str, int] = field(default_factory=dict)
    """The direction of each column that was given one."""
    provenance: Provenance | None = None
    watched: Limit | None = None
    """If an alarm cannot watch the bound's own metric, a bound on the one that it can."""

    @property
    def seen(self) -> Array:
        """Hashes of all the inputs that it learned from."""
        return np.concatenate([self.inputs, self.unlabelled, self.threshold_rows])
