from __future__ import annotations

import dataclasses
import math
import operator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ._errors import ConfigError

Array: TypeAlias = NDArray[Any]
Matrices: TypeAlias = list[list[float]]
TensorFields: TypeAlias = tuple[
    str, int, list[int], str, bool, bool, bool, Matrices, Matrices, list[str], list[str], list[float]
]

# In the order of the library's Type.
TYPES = [np.dtype(code) for code in ("u1", "i1", "u2", "i2", "u4", "i4", "f2", "f4")]


@dataclasses.dataclass(frozen=True, eq=False)
class TensorInfo:
    """What a tensor holds. The matrices are 3x3, or Nx3x3 for a stack, and None where unknown."""

    dtype: DTypeLike
    shape: tuple[int, ...]
    format: str = ""
    """Empty for plain numbers."""
    planar: bool = False
    """The channels come before the rows."""
    stacked: bool = False
    """The first axis counts images."""
    exact: bool = True
    """Every back end gives the same bytes."""
    transform: Array | None = None
    """From a pixel here to the pixel of the input, or of the undistorted image, that it shows."""
    camera_matrix: Array | None = None
    columns: tuple[str, ...] = ()
    """Of a list, whose `shape` is its capacity and their number. A frame's array has only the rows that are there."""
    labels: tuple[str, ...] = ()
    """Of the numbers in a list's column `class`."""
    origin: tuple[float, float] | None = None
    """Of a map: the x and y of its first cell's corner, in metres; NaN if a tensor gives them."""
    resolution: float | None = None
    """Of a map: a cell's side."""


def tensor_from(fields: TensorFields) -> TensorInfo:
    _, type_, shape, format_, planar, stacked, exact, transforms, cameras, columns, labels, grid = fields

    def matrices(rows: Matrices) -> Array | None:
        return np.reshape(rows, (-1, 3, 3) if stacked else (3, 3)) if rows else None

    known = format_, planar, stacked, exact, matrices(transforms), matrices(cameras), tuple(columns), tuple(labels)
    origin, resolution = ((grid[0], grid[1]), grid[2]) if grid else (None, None)
    return TensorInfo(TYPES[type_], tuple(shape), *known, origin, resolution)


def tensors_from(tensors: list[TensorFields]) -> dict[str, TensorInfo]:
    return {fields[0]: tensor_from(fields) for fields in tensors}


def fields_of(name: str, tensor: TensorInfo) -> TensorFields:
    def rows(matrices: Array | None) -> Matrices:
        if matrices is not None and np.shape(matrices)[-2:] != (3, 3):
            raise ConfigError(f"a transform or camera matrix is 3x3, and this has the shape {np.shape(matrices)}")
        return [] if matrices is None else [list(map(float, row)) for row in np.reshape(matrices, (-1, 9))]

    dtype = np.dtype(tensor.dtype).newbyteorder("=")
    if dtype not in TYPES:
        raise ConfigError(f"a tensor cannot be {dtype}; the types are {', '.join(map(str, TYPES))}")
    shape = [operator.index(side) for side in tensor.shape]
    labels = tensor.format, tensor.planar, tensor.stacked, tensor.exact
    matrices = rows(tensor.transform), rows(tensor.camera_matrix)
    grid = [*tensor.origin, tensor.resolution] if tensor.origin and tensor.resolution else []
    return name, TYPES.index(dtype), shape, *labels, *matrices, list(tensor.columns), list(tensor.labels), grid


def as_json(tensor: TensorInfo) -> dict[str, Any]:
    """As the JSON report has it."""
    dtype = np.dtype(tensor.dtype)
    entry: dict[str, Any] = {"type": f"{dtype.kind}{8 * dtype.itemsize}", "shape": list(tensor.shape)}
    if tensor.format:
        entry["format"] = tensor.format
    for key, matrices in ("transform", tensor.transform), ("camera_matrix", tensor.camera_matrix):
        if matrices is not None:
            entry[key] = matrices.tolist()
    if tensor.origin:
        entry["origin"] = [None if math.isnan(place) else place for place in tensor.origin]
        entry["resolution"] = tensor.resolution
    if tensor.columns:
        entry |= {"columns": list(tensor.columns), "capacity": tensor.shape[0]}
    if tensor.labels:
        entry["labels"] = list(tensor.labels)
    return entry
