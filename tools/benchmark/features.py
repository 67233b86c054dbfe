"""The workloads of corners, optical flow and tracks.

Run with the path of pipeline-run, it reports how well our tracks and OpenCV's follow a known motion.
"""

import sys
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import frames
import numpy as np
import skimage.data
from frames import Maker, Size
from ours import Ours
from task import Task
from workloads import EIGHT_K, FULL_HD

EUROC = (752, 480)
LENGTH = 40
LENS = {"fx": 458, "fy": 457, "cx": 367, "cy": 248, "distortion": [-0.283, 0.074, 0.0002, 0.00002]}


def motion(size: Size, step: int) -> Any:
    """Each step turns by 0.2 degrees, and slides by 2.5 pixels."""
    matrix = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), 0.2 * step, 1)
    matrix[:, 2] += [2.3 * step, -0.9 * step]
    return matrix


def moved(image: Any, step: int) -> Any:
    size = image.shape[::-1]
    return cv2.warpAffine(image, motion(size, step), size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)


@cache
def garage(size: Size) -> Any:
    return cv2.resize(cv2.cvtColor(skimage.data.stereo_motorcycle()[0], cv2.COLOR_RGB2GRAY), size)


def moved_garage(size: Size) -> Any:
    return moved(garage(size), 3)


def squares(size: Size, side: int = 2) -> Any:
    """With a side of 2, all pixels tie as corners."""
    y, x = np.ogrid[: size[1], : size[0]]
    return ((x // side ^ y // side) & 1).astype("u1") * 255


def moving_garage(size: Size) -> Any:
    """With a sensor's noise."""
    noise = np.random.default_rng(2).normal(0, 2, (LENGTH, *size[::-1]))
    return np.clip([moved(garage(size), step) for step in range(LENGTH)] + noise, 0, 255).round().astype("u1")


def new_noise(size: Size) -> Any:
    return np.random.default_rng(3).integers(0, 256, (LENGTH, *size[::-1]), "u1")


def moving_squares(size: Size) -> Any:
    return np.stack([np.roll(squares(size, 16), 3 * step, 1) for step in range(LENGTH)])


def still_squares(size: Size) -> Any:
    return np.stack([squares(size)] * LENGTH)


def still_blank(size: Size) -> Any:
    return np.stack([frames.constant(size)] * LENGTH)


def opencv_step(before: Any, after: Any, tracks: Any) -> Any:
    """What `track` does with its defaults, on rows `x y age`."""
    if len(tracks):
        points = tracks[:, :2].copy()
        there, found, _ = cv2.calcOpticalFlowPyrLK(before, after, points, None)
        back, returned, _ = cv2.calcOpticalFlowPyrLK(after, before, there, None)
        stays = ((found & returned)[:, 0] == 1) & (np.hypot(*(back - points).T) <= 0.5)
        stays &= (there >= -0.5).all(1) & (there <= np.flip(after.shape) - 0.5).all(1)
        tracks = np.column_stack([there, tracks[:, 2] + 1])[stays]
    free = np.full_like(after, 255)
    for x, y in (tracks[:, :2] * 256).round().astype(int).tolist():
        cv2.circle(free, (x, y), 14 * 256, (0,), cv2.FILLED, shift=8)
    new = cv2.goodFeaturesToTrack(after, 200, 0.01, 15, mask=free)
    rows = [] if new is None else [[x, y, 0] for x, y in new[: 200 - len(tracks), 0]]
    return np.concatenate([tracks, np.array(rows, "f4").reshape(-1, 3)])


def opencv_tracks(stack: Any) -> Any:
    tracks = np.zeros((0, 3), "f4")
    for index, frame in enumerate(stack):
        tracks = opencv_step(stack[index - 1], frame, tracks)
    return tracks


def opencv_track(stack: Any) -> Callable[[], Any]:
    tracks = opencv_tracks(stack[:-1])
    return lambda: opencv_step(stack[-2], stack[-1], tracks)


def opencv_fast(image: Any) -> Callable[[], Any]:
    detector = cv2.FastFeatureDetector.create(20)
    return lambda: np.array(cv2.KeyPoint.convert(detector.detect(image)), "f4").reshape(-1, 2)


def opencv_shi_tomasi(image: Any) -> Callable[[], Any]:
    def work() -> Any:
        corners = cv2.goodFeaturesToTrack(image, 2000, 0.01, 10)
        return np.zeros((0, 2), "f4") if corners is None else corners[:, 0]

    return work


def opencv_flow(before: Any, after: Any) -> Callable[[], Any]:
    corners = opencv_shi_tomasi(before)
    return lambda: cv2.calcOpticalFlowPyrLK(before, after, corners(), None)[0]


def share_among(theirs: Any, ours: Any) -> float:
    """Of our points, those within 0.05 pixels of one of theirs."""
    if len(ours) == 0 or len(theirs) == 0:
        return float(len(ours) == len(theirs))
    nearest = cv2.flann.Index(theirs[:, :2].copy(), {"algorithm": 4}).knnSearch(ours[:, :2].copy(), 1, params={})[1]
    return float((nearest < 0.05**2).mean())


def share_of_first_tracks(theirs: Any, ours: Any) -> float:
    """Later ones differ, since a drawn circle is not quite a distance."""
    return share_among(theirs, ours[ours[:, 3] == LENGTH - 1])


SHI_TOMASI = {"op": "corners", "in": "frame", "max": 2000, "min_distance": 10}
STILLS: dict[str, list[Maker]] = {
    "photo": [frames.gray],
    "noise": [frames.noise],
    "checkerboard": [squares],
    "blank": [frames.constant],
}
TASKS = [
    Task(
        "track",
        [{"name": "result", "op": "track"}],
        EUROC,
        {
            "photo": [moving_garage],
            "noise": [new_noise],
            "checkerboard of 16": [moving_squares],
            "checkerboard of 2": [still_squares],
            "blank": [still_blank],
        },
        keys={"calibration": LENS},
        length=LENGTH,
        target_us=150,
        opencv=opencv_track,
        agreement=share_of_first_tracks,
    ),
    Task(
        "corners and optical_flow",
        [{"name": "found", **SHI_TOMASI}, {"name": "result", "op": "optical_flow", "in": ["frame", "other", "found"]}],
        FULL_HD,
        {"photo": [garage, moved_garage]},
        opencv=opencv_flow,
        agreement=share_among,
    ),
    Task(
        "corners shi_tomasi",
        [{"name": "result", **SHI_TOMASI}],
        EIGHT_K,
        STILLS,
        opencv=opencv_shi_tomasi,
        agreement=share_among,
    ),
    Task(
        "corners fast",
        [{"name": "result", "op": "corners", "method": "fast", "max": 10000}],
        EIGHT_K,
        STILLS,
        opencv=opencv_fast,
        agreement=share_among,
    ),
]


def report_drift(name: str, first: Any, survivors: Any) -> None:
    truth = cv2.transform(first[None, :, :2].copy(), motion(EUROC, LENGTH - 1))[0]
    in_view = ((truth >= -0.5) & (truth <= np.subtract(EUROC, 0.5))).all(1).sum()
    drift = np.linalg.norm(survivors[:, None, :2] - truth, axis=2).min(1)
    print(f"{name}: {len(survivors)} survive, of {in_view} in view;", end=" ")
    print("the drift's median is {:.3f} pixels, and its 95th percentile {:.3f}".format(*np.percentile(drift, [50, 95])))


def main() -> None:
    workload = TASKS[0].workloads(EUROC)[0]
    with tempfile.TemporaryDirectory() as folder:
        ours, lists = Ours(Path(sys.argv[1]).resolve(), Path(folder)), []
        for count in 1, LENGTH:
            ours.run(workload, "--backend=auto", f"--frames={count}")
            lists.append(np.array(ours.result()))
    report_drift("track", lists[0], lists[1][lists[1][:, 3] == LENGTH - 1])
    stack = moving_garage(EUROC)
    theirs = opencv_tracks(stack)
    report_drift("OpenCV", opencv_tracks(stack[:1]), theirs[theirs[:, 2] == LENGTH - 1])


if __name__ == "__main__":
    main()
