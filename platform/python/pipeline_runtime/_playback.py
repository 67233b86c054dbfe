"""Feeds a pipeline from the sources that its file names."""

from __future__ import annotations

from collections import deque
from collections.abc import Generator

import numpy as np

from . import _core
from ._errors import Error, FullError
from ._result import Result
from ._session import Session, logger
from ._tensor import fields_of


class Playback:
    def __init__(self, description: _core.Description, session: Session, counts: dict[str, int]) -> None:
        """`counts` is kept up to date with the report's `dropped` and `unmatched`."""
        self._description, self._session, self._counts = description, session, counts
        self._times: deque[int | None] = deque()  # Of the frames in flight.

    def results(self, frames: int | None) -> Generator[Result, None, None]:
        session = self._session
        tensors = [fields_of(name, tensor) for name, tensor in session.inputs.items()]
        sources = _core.Playback(self._description, tensors, frames, logger.warning)
        if session.is_busy():
            raise Error("play needs the pipeline to itself; wait for the frames in flight, or close the other play")
        session.core.reset()
        try:
            yield from self._run(sources)
        finally:
            while self._times and session in Session.open:
                self._collect()

    def _run(self, sources: _core.Playback) -> Generator[Result, None, None]:
        session, counts = self._session, self._counts
        arrays = {name: np.empty(tensor.shape, tensor.dtype) for name, tensor in session.inputs.items()}
        views = session.ready_views(arrays)
        unmatched_before, expected = counts.get("unmatched", 0), 0
        while True:
            try:
                frame = sources.read(views)
            except Error:
                yield from self._rest()
                raise
            if (unmatched := sources.unmatched()) is not None:
                counts["unmatched"] = unmatched_before + unmatched
            if frame is None:
                yield from self._rest()
                return
            number, time, rows = frame
            filled = {
                name: array[:length] if session.inputs[name].columns else array
                for (name, array), length in zip(arrays.items(), rows, strict=True)
            }
            counts["dropped"] += number - expected
            expected = number + 1
            while not self._submit(filled, number):
                yield self._collect()
            self._times.append(time)
            # A camera's result must not wait for its next frame.
            while self._times and (sources.has_camera() or session.core.ready()):
                yield self._collect()

    def _submit(self, arrays: object, number: int) -> bool:
        try:
            self._session.start(self._session.core.submit, arrays, number)
        except FullError:
            return False
        return True

    def _collect(self) -> Result:
        time = self._times.popleft()
        result = self._session.finish(self._session.core.wait())
        result.time = None if time is None else time / 10**9
        return result

    def _rest(self) -> Generator[Result, None, None]:
        while self._times:
            yield self._collect()
