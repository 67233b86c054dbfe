"""The workloads of the stages for masks and maps."""

import ctypes
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import cv2
import frames
import numpy as np
from frames import Maker, Size
from task import Task
from workloads import EIGHT_K

Work = Callable[[], Any]
LOW, HIGH = 50, 150
SIGMA_COLOR, SIGMA_SPACE = 30, 2


@cache
def bright_parts(size: Size) -> Any:
    return (frames.gray(size) > 128).astype("u1") * 255


@cache
def speckle(size: Size) -> Any:
    """Half of the pixels: one part that reaches everywhere, among a great many small ones."""
    return (frames.noise(size) > 127).astype("u1") * 255


@cache
def dots(size: Size) -> Any:
    """As many parts as there can be, all of one size."""
    mask = empty(size).copy()
    mask[::2, ::2] = 255
    return mask


@cache
def spiral(size: Size) -> Any:
    """One line that fills the picture."""
    mask = empty(size).copy()
    for inset in range(0, min(size) // 2 - 2, 2):
        ring = mask[inset : size[1] - inset, inset : size[0] - inset]
        ring[0] = ring[-1] = ring[:, -1] = ring[2:, 0] = ring[2, 1] = 255
    return mask


@cache
def faint_spiral(size: Size) -> Any:
    """Its edges are weak but for one spot, so all depend on that."""
    picture = np.kron(spiral((size[0] // 4, size[1] // 4)) // 12, np.ones((4, 4), "u1"))
    picture[:4, :30] += np.uint8(range(150, 0, -5))[: size[0]]
    return picture


@cache
def empty(size: Size) -> Any:
    return np.zeros(size[::-1], "u1")


@cache
def lone_zero(size: Size) -> Any:
    mask = frames.constant(size).copy()
    mask[size[1] // 3, size[0] // 3] = 0
    return mask


@cache
def slanted_zeros(size: Size) -> Any:
    """Every column has a site, and most are far away."""
    return cv2.line(frames.constant(size).copy(), (0, 0), size, 0)


def npp_canny(image: Any) -> Work:
    import npp

    buffer = npp.plain_scratch("FilterCannyBorderGetBufferSize", npp.size(image))
    details = (npp.SOBEL, npp.MASK_3, ctypes.c_short(LOW), ctypes.c_short(HIGH), npp.L1_NORM, npp.REPLICATE, buffer)
    sizes = (image, npp.size(image), npp.Pair(0, 0), edges := npp.plane(image), npp.size(image))
    return only(npp.form(edges, "FilterCannyBorder_8u_C1R", *sizes, *details))


def npp_distance(mask: Any) -> Work:
    import npp
    import torch

    npp.call_plainly("DistanceTransformPBAGetBufferSize", npp.size(mask), ctypes.byref(count := ctypes.c_size_t()))
    distances, unwanted = npp.plane(mask, torch.float32), (None, 0) * 3
    arguments = (mask, 0, 0, *unwanted, distances, npp.size(mask), mask.new_empty(count.value))
    return only(npp.form(distances, "DistanceTransformPBA_8u32f_C1R", *arguments))


def npp_bilateral(image: Any) -> Work:
    """Its window is square."""
    import npp

    variances = (ctypes.c_float(sigma**2) for sigma in (SIGMA_COLOR, SIGMA_SPACE))
    return only(npp.windowed("FilterBilateralGaussBorder_8u_C1R", image, npp.plane(image), 2, 1, *variances))


def only(forms: dict[str, Work]) -> Work:
    (work,) = forms.values()
    return work


def opencv(function: Callable[[Any, Any], Any]) -> Callable[[Any], Work]:
    """`function` gets the input and the array of its last result."""

    def build(image: Any) -> Work:
        result = function(image, None)
        return lambda: function(image, result)

    return build


def same_parts(theirs: Any, ours: Any) -> float:
    """Of our labelled pixels, the share whose label is paired with just one of theirs, and the other way round."""
    pairs, counts = np.unique((ours.astype("i8") << 32 | theirs.astype("i8"))[ours > 0], return_counts=True)
    is_single = np.ones(len(pairs), bool)
    for side in pairs >> 32, pairs & 0xFFFFFFFF:
        _, which, uses = np.unique(side, return_inverse=True, return_counts=True)
        is_single &= uses[which] == 1
    return float(counts[is_single].sum() / counts.sum()) if len(pairs) else 1


def task(name: str, stage: dict[str, Any], scenes: Mapping[str, Maker], **rest: Any) -> Task:
    return Task(name, [{"name": "result", **stage}], EIGHT_K, {key: [make] for key, make in scenes.items()}, **rest)


PICTURES = {"photo": frames.gray, "noise": frames.noise}
MASKS = {"photo": bright_parts, "noise": speckle, "checkerboard": frames.checkerboard}
SPARSE_SITES = {"one site": lone_zero, "no site": frames.constant}

TASKS = [
    task(
        "canny",
        {"op": "canny", "low": LOW, "high": HIGH},
        PICTURES | {"spiral": faint_spiral},
        target_us=250,
        npp=npp_canny,
        opencv=opencv(lambda image, result: cv2.Canny(image, LOW, HIGH, result)),
    ),
    task(
        "blobs",
        {"op": "blobs"},
        MASKS | {"spiral": spiral, "dots": dots, "full": frames.constant, "empty": empty},
        outputs=["result.labels", "result"],
        target_us=450,
        opencv=opencv(lambda mask, result: cv2.connectedComponentsWithStats(mask, result)[1]),
        agreement=same_parts,
    ),
    task(
        "distance",
        {"op": "distance"},
        MASKS | SPARSE_SITES | {"a slanted line": slanted_zeros},
        target_us=1200,
        npp=npp_distance,
        opencv=opencv(lambda mask, result: cv2.distanceTransform(mask, cv2.DIST_L2, cv2.DIST_MASK_PRECISE, result)),
    ),
    task("distance up to 16", {"op": "distance", "max": 16}, {"photo": bright_parts, "noise": speckle}, target_us=150),
    task(
        "bilateral 5 u8",
        {"op": "bilateral", "sigma_color": SIGMA_COLOR, "sigma_space": SIGMA_SPACE},
        PICTURES,
        target_us=300,
        npp=npp_bilateral,
        opencv=opencv(lambda image, result: cv2.bilateralFilter(image, 5, SIGMA_COLOR, SIGMA_SPACE, result)),
    ),
]
