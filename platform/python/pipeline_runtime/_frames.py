"""Checks a caller's arrays against the pipeline's tensors, and makes the library's views of them."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import numpy as np

from ._arrays import Memory, Samples, as_numpy, first_axis_of_row, samples_of
from ._errors import FrameError
from ._streams import Streams
from ._tensor import Array, TensorInfo

Role = Literal["input", "output"]


class View(NamedTuple):
    address: int
    rows: int
    row_bytes: int
    pitch: int
    memory: Memory
    big_endian: bool
    owner: object
    chroma: int = 0
    chroma_pitch: int = 0


def pitch_of(samples: Samples) -> int | None:
    """None unless each row is dense, and the rows follow one another evenly."""
    axis = first_axis_of_row(samples.shape)
    axes = list(zip(samples.shape, samples.strides, strict=True))

    def is_even(part: list[tuple[int, int]], step: int) -> bool:
        for side, stride in reversed(part):
            if side > 1 and stride != step:
                return False
            step *= side
        return True

    row_bytes = samples.dtype.itemsize * math.prod(samples.shape[axis:])
    pitch = next((stride for side, stride in reversed(axes[:axis]) if side > 1), row_bytes)
    fits = pitch >= row_bytes and is_even(axes[axis:], samples.dtype.itemsize) and is_even(axes[:axis], pitch)
    return pitch if fits else None


class Viewer:
    """Knows which of the caller's memory is pinned, and keeps that alive."""

    def __init__(self, streams: Streams | None) -> None:
        self.streams = streams
        self.pinned: list[tuple[int, Array]] = []

    def is_pinned(self, address: int, size: int) -> bool:
        return any(start <= address and address + size <= start + array.nbytes for start, array in self.pinned)

    def views(self, given: Any, tensors: Mapping[str, TensorInfo], role: Role, stream: int | None) -> list[View]:
        if not isinstance(given, Mapping):
            if len(tensors) != 1:
                raise FrameError(f"give the {role}s as a dict with the keys {list(tensors)}")
            given = dict.fromkeys(tensors, given)
        if given.keys() != tensors.keys():
            raise FrameError(f"the {role}s must be {list(tensors)}, and these are {list(given)}")
        views = []
        for name, tensor in tensors.items():
            try:
                views.append(self._view(given[name], tensor, role, stream))
            except FrameError as error:
                raise FrameError(f"{role} '{name}' {error}") from None
        return views

    def _view(self, array: Any, tensor: TensorInfo, role: Role, stream: int | None) -> View:
        if not isinstance(array, tuple):
            return self._plane(array, tensor, [tensor.shape], role, stream)
        if tensor.format not in ("nv12", "nv21") or len(tensor.shape) != 2 or len(array) != 2:
            raise FrameError("is a tuple, which stands only for the luma and chroma planes of nv12 or nv21")
        rows, width = tensor.shape
        luma = self._plane(array[0], tensor, [(rows // 3 * 2, width)], role, stream)
        chroma = self._plane(array[1], tensor, [(rows // 3, width), (rows // 3, width // 2, 2)], role, stream)
        if (luma.memory is Memory.DEVICE) != (chroma.memory is Memory.DEVICE):
            raise FrameError("has one plane on the host and one on the device")
        memory, owner = min(luma.memory, chroma.memory), (luma.owner, chroma.owner)
        return luma._replace(rows=rows, memory=memory, owner=owner, chroma=chroma.address, chroma_pitch=chroma.pitch)

    def _plane(
        self, array: Any, tensor: TensorInfo, shapes: list[tuple[int, ...]], role: Role, stream: int | None
    ) -> View:
        samples = samples_of(array, self.streams, stream)
        may_be_short = bool(tensor.columns) and role == "input"
        fits = samples.shape[1:] == tensor.shape[1:] if may_be_short else samples.shape in shapes
        if not fits or samples.dtype.newbyteorder("=") != tensor.dtype:
            wanted = " or ".join(f"{tensor.dtype}{list(shape)}" for shape in shapes)
            wanted = wanted.replace("[", "[up to ") if may_be_short else wanted
            raise FrameError(f"is {samples.dtype.name}{list(samples.shape)}; it must be {wanted}")
        if samples.shape[0] == 0:  # An empty array's address and strides mean nothing.
            return View(0, 0, 0, 0, Memory.PAGEABLE, False, None)
        if role == "output" and not samples.is_writable:
            raise FrameError("is read-only")
        pitch = pitch_of(samples)
        if pitch is None:
            if role == "output" or samples.memory is Memory.DEVICE:
                raise FrameError(f"has the strides {samples.strides}; make it contiguous, or at least each of its rows")
            return self._plane(np.ascontiguousarray(as_numpy(samples)), tensor, shapes, role, stream)
        axis = first_axis_of_row(samples.shape)
        rows, row_bytes = math.prod(samples.shape[:axis]), samples.dtype.itemsize * math.prod(samples.shape[axis:])
        memory, big_endian = samples.memory, samples.dtype.byteorder == ">"
        if memory is Memory.PAGEABLE and self.is_pinned(samples.address, (rows - 1) * pitch + row_bytes):
            memory = Memory.PINNED
        return View(samples.address, rows, row_bytes, pitch, memory, big_endian, samples.owner)
