"""Stop LightGBM on every worker after the same round. Otherwise some would wait for ever."""

import math
import threading
from dataclasses import dataclass, field
from typing import Any

from hanka.imports import late


@dataclass
class _Progress:
    """Where one worker's training stands."""

    round: int = 0
    last: float = math.inf
    held: bool = False
    turn: threading.Condition = field(default_factory=threading.Condition)


_PROGRESS: dict[str, _Progress] = {}  # On a worker, by token.


@dataclass(frozen=True)
class StopCallback:
    """A callback for LightGBM, which the client can pull."""

    token: str

    def __call__(self, env: Any) -> None:
        state = _PROGRESS.setdefault(self.token, _Progress())
        with state.turn:
            state.turn.wait_for(lambda: not state.held, timeout=30)
            if env.iteration >= state.last:
                raise late("lightgbm").EarlyStopException(env.iteration, [])
            state.round = env.iteration + 1

    def pull(self, client: Any) -> bool:
        """Hold all the workers, and let them finish the latest round. Say if any had begun."""
        last = max(client.run(self._set, True, math.inf).values())
        client.run(self._set, False, last)
        return bool(last)

    def _set(self, held: bool, last: float) -> int:
        state = _PROGRESS.setdefault(self.token, _Progress())
        with state.turn:
            state.held, state.last = held, last
            state.turn.notify_all()
            return state.round
