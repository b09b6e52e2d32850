"""Requests that arrive together are predicted together, since a few rows cost as much as one."""

import asyncio
from typing import Any

from hanka.model.drift import OUTSIDE
from hanka.model.model import Model
from hanka.serving.records import RecordEncoder, Row

Predictions = list[dict[str, Any]]


class Batcher:
    """Predicts, at the event loop's next turn, all the plain rows that wait. None is held back."""

    def __init__(self, model: Model) -> None:
        self.encoder, self._model = RecordEncoder(model.schema), model
        self._waiting: list[tuple[list[Row], asyncio.Future[Predictions]]] = []

    async def predict(self, rows: list[Row]) -> Predictions:
        """Give what `predict_table` would for these rows alone."""
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._answer)
        answer: asyncio.Future[Predictions] = loop.create_future()
        self._waiting.append((rows, answer))
        return await answer

    def _answer(self) -> None:
        waiting, self._waiting = [pair for pair in self._waiting if not pair[1].done()], []
        try:
            read = self.encoder.read([row for rows, _ in waiting for row in rows])
            found = iter(self._model.outputs(*read).to_dicts())
        except Exception as error:  # Or they would wait for ever.
            for _, answer in waiting:
                answer.set_exception(error)
            return
        for rows, answer in waiting:
            own = [next(found) for _ in rows]
            if not any(row.get(OUTSIDE) for row in own):
                own = [{name: x for name, x in row.items() if name != OUTSIDE} for row in own]
            answer.set_result(own)
