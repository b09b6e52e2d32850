"""When work has to stop."""

import math
from dataclasses import dataclass, field, replace
from time import monotonic
from typing import Self


@dataclass(frozen=True)
class Deadline:
    """So many `seconds` after a `start` on the monotonic clock. By default it never comes."""

    seconds: float = math.inf
    grace: float = math.inf
    """Seconds past it, after which work that cannot be stopped is left behind."""
    start: float = field(default_factory=monotonic)

    @property
    def left(self) -> float:
        """The seconds until it comes."""
        return self.start + self.seconds - monotonic()

    @property
    def expired(self) -> bool:
        """Whether to stop, and return what is done."""
        return self.left < 0

    @property
    def overdue(self) -> bool:
        """Whether it is too late to wait even for that."""
        return self.left + self.grace < 0

    def share(self, share: float) -> Self:
        """Give the moment at which this share of the time has passed."""
        return replace(self, seconds=share * self.seconds)

    def earlier(self, seconds: float) -> Self:
        """Keep some seconds back."""
        return replace(self, seconds=self.seconds - seconds)

    def for_search(self, any_time: bool) -> Self:
        """Leave room for the final fits, the bound and the file.

        A search that has a model ready at `any_time` needs less.
        """
        if self.seconds == math.inf:
            return self
        seconds = max(0.7 * self.seconds, 0.97 * self.seconds - 3 if any_time else 0)
        return replace(self, seconds=seconds, grace=0.25 * (self.seconds - seconds) + 0.3)

    def extended(self) -> Self:
        """Go on a little, for the final fits."""
        return replace(self, seconds=self.seconds + 1.7 * self.grace, grace=0.3 * self.grace)


NEVER = Deadline()
