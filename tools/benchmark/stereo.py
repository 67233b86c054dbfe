"""The workloads of `stereo`. Run by itself, it prints density and error on Middlebury's motorcycle beside OpenCV."""

import argparse
import tempfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import cv2
import frames
import numpy as np
import skimage.data
from frames import Frame, Maker, Size
from ours import Ours
from task import Task
from workloads import Workload

SIZE = (1024, 440)
MODES = {"SGBM": cv2.STEREO_SGBM_MODE_SGBM, "3WAY": cv2.STEREO_SGBM_MODE_SGBM_3WAY}
SAME_PATHS = {4: cv2.STEREO_SGBM_MODE_HH4, 8: cv2.STEREO_SGBM_MODE_HH}


@cache
def motorcycle(side: int, size: Size) -> Any:
    return cv2.resize(cv2.cvtColor(skimage.data.stereo_motorcycle()[side], cv2.COLOR_RGB2GRAY), size)


def left(size: Size) -> Any:
    return motorcycle(0, size)


def right(size: Size) -> Any:
    return motorcycle(1, size)


def other_noise(size: Size) -> Any:
    return frames.noise(size)[::-1].copy()


def sgbm(disparities: int, mode: int, *pair: Any) -> Callable[[], Any]:
    """In sixteenths of a pixel, and negative for none. The penalties are those that OpenCV's manual suggests."""
    matcher = cv2.StereoSGBM_create(0, disparities, 5, 8 * 25, 32 * 25, disp12MaxDiff=1, uniquenessRatio=5, mode=mode)
    return lambda: matcher.compute(*pair)


def agreement(sixteenths: Any, ours: Any) -> float:
    """Among the pixels to which both give a disparity, the share in which they are within 2."""
    both = (sixteenths >= 0) & np.isfinite(ours)
    return float((abs(sixteenths / 16 - ours)[both] <= 2).sum() / max(both.sum(), 1))


def stages(disparities: int, paths: int) -> list[dict[str, Any]]:
    return [{"name": "result", "op": "stereo", "in": ["frame", "other"], "disparities": disparities, "paths": paths}]


def task(disparities: int, paths: int, worst: dict[str, list[Maker]], target_us: float | None = None) -> Task:
    return Task(
        f"stereo {disparities}, {paths} paths",
        stages(disparities, paths),
        SIZE,
        {"motorcycle": [left, right], **worst},
        target_us=target_us,
        opencv=partial(sgbm, disparities, SAME_PATHS[paths]),
        agreement=agreement,
    )


WORST: dict[str, list[Maker]] = {
    "noise": [frames.noise, other_noise],
    "checkerboard": [frames.checkerboard, frames.checkerboard],
    "constant": [frames.constant, frames.constant],
}
TASKS = [task(128, 4, WORST, target_us=500), task(64, 4, {}), task(256, 4, {}), task(128, 8, {})]


def print_quality(ours: Ours) -> None:
    """OpenCV gives nothing in the first 64 columns, so they do not count."""
    truth = skimage.data.stereo_motorcycle()[2]
    pair = [Frame(side, (truth.shape[1], truth.shape[0])) for side in (left, right)]
    results = {}
    for paths in 4, 8:
        ours.run(Workload("stereo", pair, stages(64, paths), ["result"]), "--backend=auto", "--frames=1")
        results[f"`stereo`, {paths} paths"] = np.array(ours.result())
    for name, mode in {**MODES, "HH4": SAME_PATHS[4], "HH": SAME_PATHS[8]}.items():
        sixteenths = sgbm(64, mode, *(each.samples() for each in pair))()
        results[f"OpenCV {cv2.__version__}, `{name}`"] = np.where(sixteenths >= 0, sixteenths / 16, np.nan)
    print("| matcher | pixels with a disparity | of those, over 2 off | median error |\n|---|---|---|---|")
    for name, disparity in results.items():
        errors = abs(disparity - truth)[:, 64:][np.isfinite(truth[:, 64:])]
        given = errors[np.isfinite(errors)]
        print(f"| {name} | {given.size / errors.size:.1%} | {(given > 2).mean():.1%} | {np.median(given):.2f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="pipeline-run")
    with tempfile.TemporaryDirectory() as folder:
        print_quality(Ours(parser.parse_args().binary.resolve(), Path(folder)))
