from __future__ import annotations

import math
import mmap
import weakref
from collections.abc import Callable, Generator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._description import Description, Path
from ._errors import ConfigError, Error, FrameError, FullError
from ._playback import Playback
from ._result import Result
from ._session import Session
from ._streams import handle_of
from ._tensor import Array, TensorInfo, as_json, tensors_from


class Pipeline:
    """A pipeline that is compiled, allocated and warm. Any thread may call it, and none holds the GIL as it waits.

    `inputs` and `outputs` are dicts of arrays by name, or just the array where there is one. An array is NumPy's, has
    DLPack or `__cuda_array_interface__`, or is a tuple of the luma and chroma planes of nv12 or nv21.
    """

    def __init__(self, description: Description | Path) -> None:
        if not isinstance(description, Description):
            description = Description(description)
        self._name = description.name
        self._counts = {"dropped": 0}
        self._has_callback = False
        self._description = description._with_sources()
        self._session = Session(self._description)
        self._core = self._session.core
        weakref.finalize(self, self._session.close)
        self._shapes = {key: tuple(shape) for key, shape, _ in self._core.live_parameters()}

    def close(self) -> None:
        """Waits for the frames in flight, and calls back for them. Results and input buffers stay valid."""
        self._session.close()

    def __enter__(self) -> Pipeline:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def inputs(self) -> dict[str, TensorInfo]:
        """The inputs that a frame holds: all but the constant ones."""
        return dict(self._session.inputs)

    @property
    def outputs(self) -> dict[str, TensorInfo]:
        """With the transforms and camera matrices that the next frame will have."""
        return tensors_from(self._core.outputs())

    def run(self, inputs: Any, stamp: Any = None) -> Result:
        """Submits a frame and waits for it. Threads take turns, and none from `submit` may be in flight."""
        return self._session.run(inputs, stamp)

    def play(self, frames: int | None = None) -> Generator[Result, None, None]:
        """Runs the file's own sources from their start, as `pipeline-run` does. A result's stamp is its number."""
        if frames is not None and frames < 1:
            raise ConfigError("frames must be at least 1")
        if self._has_callback:
            raise Error("play cannot give the results that on_result takes")
        # As a generator itself, this keeps the pipeline from being collected.
        yield from Playback(self._description, self._session, self._counts).results(frames)

    def submit(self, inputs: Any, stamp: Any = None) -> None:
        """Starts a frame, or raises FullError. Pinned and device arrays are read in place until it has ended."""
        try:
            self._session.start(self._core.submit, inputs, stamp)
        except FullError:
            self._counts["dropped"] += 1
            raise

    def wait(self) -> Result:
        """Waits for the oldest frame in flight."""
        return self._session.finish(self._core.wait())

    def ready(self) -> bool:
        """Whether `wait` would return at once with a result."""
        return self._core.ready()

    def on_result(self, callback: Callable[[Result], object]) -> None:
        """Has a thread of the pipeline's call back for each frame, in order. `submit` then waits for room."""
        if not callable(callback):
            raise TypeError(f"{callback!r} cannot be called")
        finish = self._session.finish
        self._core.on_result(lambda frame, failure: callback(finish(frame, failure)))
        self._has_callback = True

    def enqueue(self, inputs: Any, outputs: Any, stream: Any = None) -> None:
        """Runs a frame into your arrays, in the order of your stream, with no wait. The CPU needs no stream."""
        session, streams = self._session, self._session.viewer.streams
        handle = handle_of(stream) if streams else 0
        reads = session.viewer.views(inputs, session.inputs, "input", handle)
        writes = session.viewer.views(outputs, session.outputs, "output", handle)
        self._core.enqueue(reads, writes, handle)
        if streams:
            streams.hold((reads, writes), handle)

    def allocate_input(self, name: str) -> Array:
        """A pinned array for an input, which uploads with no copy. Allocate a few, once, and take turns."""
        tensor = self._session.inputs[name]
        # Whole pages of Python's, so that the array can outlive the pipeline.
        pages = mmap.mmap(-1, math.prod(tensor.shape) * np.dtype(tensor.dtype).itemsize, mmap.MAP_PRIVATE)
        array = np.frombuffer(pages, tensor.dtype).reshape(tensor.shape)
        self.pin(array)
        return array

    def pin(self, array: Array) -> None:
        """Pins an array of your own for the pipeline's life, so that it and its slices are read in place."""
        if not isinstance(array, np.ndarray) or not array.flags.forc or not array.flags.writeable:
            raise FrameError("only a contiguous, writable NumPy array can be pinned")
        viewer, address = self._session.viewer, array.__array_interface__["data"][0]
        if not viewer.is_pinned(address, array.nbytes):
            self._core.pin(address, array.nbytes)
            viewer.pinned.append((address, array))

    @property
    def parameters(self) -> dict[str, float | Array]:
        """The live parameters' values, by STAGE.PARAM."""
        live = self._core.live_parameters()
        return {key: np.reshape(values, shape) if shape else values[0] for key, shape, values in live}

    def set(self, key: str, value: ArrayLike) -> None:
        """Changes a live parameter, whole, from the next frame on. A list, matrix or table keeps its shape."""
        values = np.asarray(value, float)
        if values.ndim > 1 and values.shape != self._shapes.get(key, values.shape):
            raise ConfigError(f"{key} has the shape {list(self._shapes[key])}, not {list(values.shape)}")
        self._core.set(key, values.ravel().tolist())

    def reset(self) -> None:
        """Makes the next frame a first frame, for the stages that have state."""
        self._core.reset()

    def profile(self, inputs: Any) -> None:
        """Times each stage alone on these inputs, for the report's `alone_us`."""
        self._core.profile(self._session.ready_views(inputs))

    def report(self) -> dict[str, Any]:
        """The figures so far, with the keys of the JSON report. `dropped` also counts `submit`'s FullErrors."""
        outputs, figures = {name: as_json(tensor) for name, tensor in self.outputs.items()}, self._core.report()
        for name, count in figures.pop("full_frames").items():
            outputs[name]["full_frames"] = count
        return {"version": 1, "name": self._name, **figures, **self._counts, "outputs": outputs}
