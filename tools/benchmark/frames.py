"""The workloads' inputs, made from a real photo. Each is made once, and only if it is needed."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import skimage.data

Size = tuple[int, int]
Maker = Callable[[Size], Any]


@dataclass(frozen=True)
class Frame:
    make: Maker
    size: Size
    length: int = 1  # Above 1, the samples are a stack of that many frames.

    @property
    def file(self) -> str:
        stem = "{}.{}_{}x{}".format(self.make.__module__, self.make.__name__, *self.size)
        return f"{stem}.npy" if self.length == 1 else f"{stem}_*.npy"

    def samples(self) -> Any:
        return self.make(self.size)

    def save(self, folder: Path) -> None:
        if not any(folder.glob(self.file)):
            for index, frame in enumerate([self.samples()] if self.length == 1 else self.samples()):
                np.save(folder / self.file.replace("*", f"{index:04}"), frame)


@cache
def photo(size: Size) -> Any:
    """Tiled, not enlarged, so that it keeps a photo's detail."""
    tile = skimage.data.astronaut()
    return np.tile(tile, (size[1] // len(tile) + 1, size[0] // len(tile) + 1, 1))[: size[1], : size[0]].copy()


@cache
def with_alpha(size: Size) -> Any:
    return cv2.cvtColor(photo(size), cv2.COLOR_RGB2RGBA)


@cache
def gray(size: Size) -> Any:
    return cv2.cvtColor(photo(size), cv2.COLOR_RGB2GRAY)


@cache
def moved_gray(size: Size) -> Any:
    return np.roll(gray(size), 137, 1)


@cache
def deep_gray(size: Size) -> Any:
    return gray(size).astype("u2") * 257


@cache
def depth(size: Size) -> Any:
    """Up to 5 metres. The photo's black is the holes."""
    return gray(size).astype("u2") * 20


@cache
def yuyv(size: Size) -> Any:
    colors = cv2.cvtColor(photo(size), cv2.COLOR_RGB2YUV)
    return np.dstack([colors[..., 0], colors[:, ::2, 1:].reshape(size[::-1])])


@cache
def uyvy(size: Size) -> Any:
    return yuyv(size)[..., ::-1].copy()


@cache
def constant(size: Size) -> Any:
    return np.full(size[::-1], 77, "u1")


@cache
def noise(size: Size) -> Any:
    return np.random.default_rng(1).integers(0, 256, size[::-1], "u1")


@cache
def checkerboard(size: Size) -> Any:
    y, x = np.ogrid[: size[1], : size[0]]
    return ((x ^ y) & 1).astype("u1") * 255


@cache
def real(size: Size) -> Any:
    return gray(size) / np.float32(255)


@cache
def signed(size: Size) -> Any:
    return real(size) - 0.5


@cache
def nv12(size: Size) -> Any:
    planes = cv2.cvtColor(photo(size), cv2.COLOR_RGB2YUV_I420)
    return np.vstack([planes[: size[1]], planes[size[1] :].reshape(2, -1).T.reshape(-1, size[0])])


@cache
def bayer(size: Size) -> Any:
    """RGGB."""
    colors = photo(size)
    mosaic = colors[..., 1].copy()
    mosaic[::2, ::2], mosaic[1::2, 1::2] = colors[::2, ::2, 0], colors[1::2, 1::2, 2]
    return mosaic


@cache
def deep_bayer(size: Size) -> Any:
    return bayer(size).astype("u2") * 257


@cache
def lens_map(size: Size) -> Any:
    """Undoes a barrel distortion, so every pixel comes from inside."""
    camera = np.array([[size[0], 0, size[0] / 2], [0, size[0], size[1] / 2], [0, 0, 1]])
    return cv2.initUndistortRectifyMap(camera, np.array([-0.1, 0, 0, 0]), None, camera, size, cv2.CV_32FC2)[0]


@cache
def sixteen_planes(size: Size) -> Any:
    """Each is the photo, moved along."""
    return np.stack([np.roll(real(size), 37 * c, 1) for c in range(16)])


def three_planes(size: Size) -> Any:
    return sixteen_planes(size)[:3]
