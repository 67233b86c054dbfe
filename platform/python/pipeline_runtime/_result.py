from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from . import _core
from ._arrays import as_numpy, samples_at
from ._errors import Error
from ._tensor import Array, TensorFields, TensorInfo, tensors_from


class Lease:
    """A frame's room in the pipeline, which is free again when the last array over it is gone."""

    def __init__(self, frame: _core.Result, pinned: object) -> None:
        self.frame = frame
        self.pinned = pinned

    def __del__(self) -> None:
        del self.frame  # The last frame of a closed pipeline unpins the memory, which must still be there.

    def arrays(self, tensors: Mapping[str, TensorInfo]) -> dict[str, Array]:
        arrays = {}
        for (name, tensor), place, rows in zip(tensors.items(), self.frame.outputs(), self.frame.rows(), strict=True):
            whole = as_numpy(samples_at(*place, tensor, is_writable=False, owner=self))
            arrays[name] = whole[:rows] if tensor.columns else whole
        return arrays


class Result(Mapping[str, Array]):
    """A finished frame: its outputs by name, as read-only arrays that stay valid for as long as they are kept."""

    stamp: Any
    """What the frame was submitted with."""
    time: float | None = None
    """In seconds, for a frame from `play` whose source tells it."""
    has_bad_parameters: bool = False
    """A tensor gave a parameter numbers that `set` would refuse, such as a pose with NaN in it."""

    def __init__(self, stamp: Any, arrays: dict[str, Array], tensors: list[TensorFields], failure: str = "") -> None:
        self.stamp = stamp
        self._arrays = arrays
        self._tensors = tensors
        self._failure = failure

    def _whole(self) -> dict[str, Array]:
        if self._failure:
            raise Error(self._failure)
        return self._arrays

    @property
    def tensors(self) -> dict[str, TensorInfo]:
        """The outputs, with the transforms and camera matrices that this frame had."""
        self._whole()
        return tensors_from(self._tensors)

    def __getitem__(self, name: str) -> Array:
        return self._whole()[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._whole())

    def __len__(self) -> int:
        return len(self._whole())

    def __repr__(self) -> str:
        return f"<Result with the stamp {self.stamp!r}: {self._failure or ', '.join(self._arrays)}>"
