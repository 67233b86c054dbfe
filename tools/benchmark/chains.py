"""Twenty everyday chains, as plain data. The tests hold their results to recorded digests, so none may change."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

Size = tuple[int, int]
Stage = dict[str, Any]
Stages = Callable[[int, int], list[Stage]]  # From the input's width and height.

BARREL = -0.28


@dataclass(frozen=True)
class Chain:
    name: str
    kind: str  # The input's format, or "f32". The input is called `frame`.
    make: Stages
    share_read: float = 1  # Of the input.

    def stages(self, size: Size) -> list[Stage]:
        """The last is called `result`."""
        *first, last = self.make(*size)
        return [*first, last | {"name": "result"}]

    def keys(self, size: Size) -> dict[str, Any]:
        """What the input declares, besides its source."""
        if self.kind == "f32":
            return {}
        width, height = size
        k1 = 0 if self.kind == "depth16" else BARREL
        camera = {"fx": 0.6 * width, "fy": 0.6 * width, "cx": width / 2, "cy": height / 2}
        return {"format": self.kind, "calibration": camera | {"distortion": [k1, -k1 / 4, 0, 0, 0]}}


def op(kind: str, *reads: str, **keys: Any) -> Stage:
    return {"op": kind, **keys} | ({"in": list(reads)} if reads else {})


def fixed(*stages: Stage) -> Stages:
    return lambda _width, _height: list(stages)


def weights(side: int) -> list[list[float]]:
    """They sum to about 0, and have no zero or pattern that a compiler could use. RandomState's draws never change."""
    draws = np.random.RandomState(side).randint(0, 2000, (side, side))
    return [[(2 * int(number) + 1) / 1000 for number in row] for row in draws - draws.sum() // draws.size]


def tilt(height: int) -> list[list[float]]:
    return [[1, 0.2, 0], [0, 1.3, 0], [0, 0.3 / height, 1]]


def turn(degrees: float, width: int, height: int, zoom: float = 1) -> list[list[float]]:
    """About the centre."""
    cos, sin = zoom * math.cos(math.radians(degrees)), zoom * math.sin(math.radians(degrees))
    x, y = width / 2, height / 2
    return [[cos, sin, x - cos * x - sin * y], [-sin, cos, y + sin * x - cos * y]]


def unsharp(result_type: str, **window: float) -> Stages:
    sharpen = op("expr", "frame", "gaussian", formula="2 * frame - gaussian", type=result_type)
    return fixed(op("gaussian", **window), sharpen)


def adaptive_threshold(mean: str, size: int) -> Stages:
    return fixed(op(mean, size=size), op("expr", "frame", mean, formula=f"255 * (frame > {mean} - 5)", type="u8"))


def corner_score(size: int, formula: str) -> Stages:
    """The formula reads the structure tensor, `s`."""
    return fixed(
        op("sobel", name="gx", mode="x"),
        op("sobel", "frame", name="gy", mode="y"),
        op("expr", "gx", "gy", name="products", formula=["gx*gx", "gx*gy", "gy*gy"]),
        op("box", name="s", size=size),
        op("expr", formula=formula),
    )


def upscale(factor: int, **keys: str) -> Stages:
    """Of a corner of the input, back to its size."""
    return lambda w, h: [op("crop", size=f"{w // factor}x{h // factor}"), op("resize", factor=factor, **keys)]


BAND_PASS = fixed(
    op("gaussian", name="fine", sigma=1.6),
    op("gaussian", "frame", name="coarse", sigma=2.5),
    op("subtract", "fine", "coarse"),
)
HARRIS = corner_score(5, "s[0]*s[2] - s[1]*s[1] - 0.04*(s[0]+s[2])*(s[0]+s[2])")
OPEN_AND_CLOSE = fixed(
    op("threshold", value=128),
    op("erode", name="shrunk", size=5),
    op("dilate", name="opened", size=5),
    op("dilate", name="grown", size=5),
    op("erode", size=5),
)
PYRAMID = fixed(op("color", to="mono8"), op("pyr_down", name="half"), op("pyr_down"))
RECTIFY_IN_COLOR = fixed(op("color", to="rgb8"), op("undistort"))
JACOBI = fixed(op("stencil", points=[[-1, 0, 0.25], [1, 0, 0.25], [0, -1, 0.25], [0, 1, 0.25]], iterations=10))

CHAINS = [
    Chain("unsharp rgb8", "rgb8", unsharp("u8", size=7)),
    Chain("adaptive threshold 31", "mono8", adaptive_threshold("box", 31)),
    Chain("gaussian sigma 4 u8", "mono8", fixed(op("gaussian", sigma=4))),
    Chain("difference of gaussians", "f32", BAND_PASS),
    Chain("harris", "mono8", HARRIS),
    Chain("open and close 5", "mono8", OPEN_AND_CLOSE),
    Chain("dilate ellipse 21", "mono8", fixed(op("dilate", size=21, shape="ellipse"))),
    Chain("convolve 9x9 f32", "f32", fixed(op("convolve", kernel=weights(9)), op("relu"))),
    Chain("median 5, sobel", "mono8", fixed(op("median", size=5), op("sobel"))),
    Chain("median 3 rgb8", "rgb8", fixed(op("median", size=3))),
    Chain("yuyv to gray pyramid level 2", "yuyv", PYRAMID),
    Chain("rectify rgb8", "rgb8", fixed(op("undistort"))),
    Chain("nv12 rectify", "nv12", RECTIFY_IN_COLOR),
    Chain("bayer rectify", "bayer_rggb8", RECTIFY_IN_COLOR),
    Chain("bird's eye rgb8", "rgb8", lambda _, h: [op("warp", matrix=tilt(h))]),
    Chain("upscale 2x rgb8", "rgb8", upscale(2), 0.25),
    Chain("clahe", "mono8", fixed(op("clahe", clip=3))),
    Chain("equalize", "mono8", fixed(op("equalize"))),
    Chain("depth to points", "depth16", fixed(op("convert_depth"), op("fill_holes", size=5), op("points"))),
    Chain("jacobi x10", "f32", JACOBI),
]
