"""What a pipeline keeps alive, and how that ends: by `close`, by the garbage collector, or at exit."""

from __future__ import annotations

import atexit
import contextlib
import itertools
import logging
import os
import threading
import weakref
from collections.abc import Callable
from typing import Any, TypeVar

from . import _core
from ._arrays import Memory
from ._errors import Error
from ._frames import View, Viewer
from ._result import Lease, Result
from ._streams import Streams
from ._tensor import tensors_from

T = TypeVar("T")

logger = logging.getLogger("pipeline_runtime")


class Session:
    """It never refers to its Pipeline, so the library's threads do not keep that from being collected."""

    open: set[Session] = set()
    is_exiting = False

    def __init__(self, description: _core.Description) -> None:
        if Session.is_exiting:
            raise Error("the interpreter is exiting")
        self.core = _core.Pipeline()
        self.viewer = Viewer(None)
        self.turn = threading.RLock()
        self._tickets = itertools.count()
        self._running: dict[int, tuple[Any, list[object]]] = {}
        self._leases: weakref.WeakSet[Lease] = weakref.WeakSet()
        self._in_flight = description.in_flight()
        Session.open.add(self)
        try:
            self.core.open(description, logger.log)
            self.inputs, self.outputs = tensors_from(self.core.inputs()), tensors_from(self.core.outputs())
            if self.core.report()["backend"] == "cuda":
                self.viewer.streams = Streams()
        except BaseException:
            self.close()
            raise

    def is_busy(self) -> bool:
        return bool(self._running)

    def ready_views(self, inputs: Any) -> list[View]:
        """The pipeline's own streams know nothing of the caller's, so the host waits for arrays on the device."""
        views = self.viewer.views(inputs, self.inputs, "input", None)
        if self.viewer.streams and any(view.memory is Memory.DEVICE for view in views):
            self.viewer.streams.wait_for_own()
        return views

    def start(self, call: Callable[[list[View], int], T], inputs: Any, stamp: Any) -> T:
        views = self.ready_views(inputs)
        ticket = next(self._tickets)
        self._running[ticket] = stamp, [view.owner for view in views if view.memory is not Memory.PAGEABLE]
        try:
            return call(views, ticket)
        except Error:
            self._running.pop(ticket, None)
            raise

    def finish(self, frame: _core.Result, failure: str = "") -> Result:
        stamp, _ = self._running.pop(frame.stamp())
        if failure:
            return Result(stamp, {}, [], failure)
        lease = Lease(frame, self.viewer.pinned)
        self._leases.add(lease)
        arrays, tensors, is_bad = lease.arrays(self.outputs), frame.tensors(), frame.has_bad_parameters()
        if len(self._leases) >= self._in_flight:  # Or the results that are kept would leave room for no frame.
            arrays = {name: array.copy() for name, array in arrays.items()}
            for array in arrays.values():
                array.flags.writeable = False
            frame.release()
        result = Result(stamp, arrays, tensors)
        result.has_bad_parameters = is_bad
        return result

    def run(self, inputs: Any, stamp: Any) -> Result:
        """Threads take turns, since only `finish` makes sure of room for the next frame."""
        # A step that calls its own pipeline must reach the library's refusal, and not wait for the frame that it is in.
        with contextlib.nullcontext() if _core.is_called_back() else self.turn:
            return self.finish(self.start(self.core.run, inputs, stamp))

    def close(self) -> None:
        if _core.is_called_back():
            if not Session.is_exiting:
                threading.Thread(target=self.close).start()  # This thread would wait for itself.
            return
        self.core.close()
        if self.viewer.streams:
            self.viewer.streams.close()
        for _, owners in list(self._running.values()):  # The stamps stay: another thread may be about to finish.
            owners.clear()
        Session.open.discard(self)


def forget_turns() -> None:
    """After a fork their holders are gone, and `run` must reach the library's refusal."""
    for session in Session.open:
        session.turn = threading.RLock()


os.register_at_fork(after_in_child=forget_turns)


@atexit.register
def close_all() -> None:
    """After this, Python would end any thread that calls it back."""
    Session.is_exiting = True
    for session in Session.open.copy():
        session.close()
