"""corners, optical_flow and track, against OpenCV, their definitions and a known motion."""

import math
from collections import Counter

import cv2
import numpy as np
import pytest
import skimage.data
from harness import assert_close

PHOTO = skimage.data.camera()[:487, :501].copy()
SMALL = PHOTO[90:165, 200:301].copy()
NOISE = np.random.default_rng(5).integers(0, 256, SMALL.shape, "u1")


def board(shape, side):
    y, x = np.indices(shape)
    return ((x // side + y // side) % 2 * 255).astype("u1")


def moved(image, step):
    """The picture after some steps of turning and sliding, and that motion."""
    height, width = image.shape
    motion = cv2.getRotationMatrix2D((width / 2, height / 2), 0.4 * step, 1)
    motion[:, 2] += [3.3 * step, -1.6 * step]
    return cv2.warpAffine(image, motion, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT), motion


def results(runner, inputs, stages, *more, frames=1):
    """`stages` maps names to keys."""
    runner.write(inputs, [{"name": name, **keys} for name, keys in stages.items()], [*stages, *more])
    return runner.results([*stages, *more], frames=frames)


def in_order(rows):
    rows = np.float32(rows).reshape(-1, 3)
    return rows[np.lexsort([rows[:, 0], rows[:, 1], -rows[:, 2]])]


def fast(image, threshold=20, mask=None):
    return in_order([[*k.pt, k.response] for k in cv2.FastFeatureDetector_create(threshold, True).detect(image, mask)])


def greedy(candidates, shape, most, distance=0, grid=(1, 1), seeds=()):
    """The candidates that the definition keeps."""
    y, x = np.indices(shape, "f4")
    is_taken, counts, kept = np.zeros(shape, bool), Counter(), []
    reach = min(math.ceil(distance), max(shape)) + 1
    for index, (px, py, *rest) in enumerate([*np.float32(seeds).tolist(), *candidates.tolist()]):
        column, row = min(int(px + 0.5), shape[1] - 1), min(int(py + 0.5), shape[0] - 1)
        cell = column * grid[0] // shape[1], row * grid[1] // shape[0]
        if index >= len(seeds):
            if is_taken[row, column] or counts[cell] >= math.ceil(most / math.prod(grid)):
                continue
            kept.append([px, py, *rest])
        around = np.s_[max(row - reach, 0) : row + reach, max(column - reach, 0) : column + reach]
        is_taken[around] |= (x[around] - px) ** 2 + (y[around] - py) ** 2 < distance**2
        counts[cell] += 1
    return np.float32(kept).reshape(-1, 3)[: most - len(seeds)]


def test_fast_is_opencvs(run):
    mask = board(SMALL.shape, 20)
    got = results(
        run,
        {"a": SMALL, "noise": NOISE, "mask": mask, "low": np.float32([3])},
        {
            "all": {"op": "corners", "in": "noise", "method": "fast", "threshold": 0, "max": 3000},
            "best": {"op": "corners", "in": ["a", "mask"], "method": "fast", "threshold": {"from": "low"}, "max": 40},
        },
    )
    assert_close(got["all"], fast(NOISE, 0))
    assert_close(got["best"], fast(SMALL, 3, mask)[:40])


@pytest.mark.parametrize("mask", [None, (np.indices(PHOTO.shape)[0] > 400).astype("u1")])
def test_shi_tomasi_is_opencvs(native, mask):
    inputs = {"a": PHOTO} | ({} if mask is None else {"mask": mask})
    stage = {"op": "corners", "in": list(inputs), "quality": 0.03, "min_distance": 6.5, "max": 5000}
    got = results(native, inputs, {"found": stage})["found"]
    assert_close(got[:, :2], cv2.goodFeaturesToTrack(PHOTO, 5000, 0.03, 6.5, mask=mask)[:, 0])
    np.testing.assert_allclose(got[:, 2], cv2.cornerMinEigenVal(PHOTO, 3)[tuple(got[:, 1::-1].astype(int).T)], 1e-4)


def check_rules(runner, frames, rules):
    stages = {"all": {"op": "corners", "in": "a", "max": frames[0].size}}
    for index, (most, distance, grid) in enumerate(rules):
        stages[f"r{index}"] = {**stages["all"], "max": most, "min_distance": distance, "grid": "{}x{}".format(*grid)}
    outputs = {name: f"{name}_%d.npy" for name in stages}
    runner.write({"a": frames}, [{"name": name, **keys} for name, keys in stages.items()], outputs)
    runner.results([], frames=len(frames))
    for frame, image in enumerate(frames):
        candidates = np.load(runner.folder / f"all_{frame}.npy")
        assert len(candidates) == pytest.approx(
            len(cv2.goodFeaturesToTrack(image, 0, 0.01, 0)) if image.any() else 0, 0.01
        )
        assert_close(candidates, in_order(candidates))
        for index, rule in enumerate(rules):
            assert_close(np.load(runner.folder / f"r{index}_{frame}.npy"), greedy(candidates, image.shape, *rule))


def test_distance_and_grid_follow_the_definition_through_ties_and_empty_frames(run):
    frames = (board(SMALL.shape, 2), np.zeros_like(SMALL), NOISE)
    check_rules(run, tuple(frame[:50, :90].copy() for frame in frames), [(400, 3, (7, 3))])


def test_every_candidate_has_its_turn(native):
    frames = (PHOTO[:120, 150:310].copy(), board((120, 160), 2), board((120, 160), 9))
    check_rules(native, frames, [(6000, 1.5, (1, 1)), (50, 40, (1, 1)), (9, 1e9, (1, 1)), (333, 0, (9, 5))])


def test_a_large_image_keeps_its_distances(native):
    image = np.tile(PHOTO, (3, 2))
    check_rules(native, (image,), [(300, 70, (3, 2))])


def check_flow(runner, before, after, points, cases):
    stages = {
        f"f{index}": {"op": "optical_flow", "in": ["a", "b", "p"], "window": "{}x{}".format(*window), "levels": levels}
        for index, (window, levels) in enumerate(cases)
    }
    got = results(runner, {"a": before, "b": after, "p": points}, stages)
    for rows, (window, levels) in zip(got.values(), cases, strict=True):
        want, found, _ = cv2.calcOpticalFlowPyrLK(before, after, points, None, winSize=window, maxLevel=levels)
        found = (found[:, 0] == 1) & (want >= -0.5).all(1) & (want <= np.flip(before.shape) - 0.5).all(1)
        agrees = (rows[:, 2] == found) & (~found | np.isclose(rows[:, :2], want, 0, 0.02).all(1))
        assert agrees.mean() > 0.97 and found.mean() > 0.3, (window, agrees.mean(), found.mean())


def test_flow_is_opencvs_up_to_the_edges_and_beyond(run):
    edges = [[0, 0], [100, 74], [0.3, 40.6], [99.5, 3], [-8, 20], [50, 400], [1e30, 5], [np.nan, 9], [7, -np.inf]]
    points = np.float32([*cv2.goodFeaturesToTrack(SMALL, 20, 0.01, 5)[:, 0] + 0.37, *edges])
    check_flow(run, SMALL, moved(SMALL, 1)[0], points, [((21, 21), 3), ((38, 30), 1)])


def test_flow_is_opencvs_for_any_window(native):
    points = cv2.goodFeaturesToTrack(PHOTO, 300, 0.01, 8)[:, 0]
    check_flow(
        native, PHOTO, moved(PHOTO, 1)[0], points, [((21, 21), 3), ((9, 15), 30), ((32, 32), 0), ((127, 127), 3)]
    )


def test_flow_sums_do_not_overflow_at_full_contrast(run):
    image = board((80, 80), 4)
    check_flow(run, image, np.roll(image, 1, 1), np.float32([[40, 40], [38.5, 41]]), [((63, 63), 0)])


def test_flow_maps_a_list_from_another_image_of_its_input(cpu):
    after, motion = moved(PHOTO, 2)
    stages = {
        "half": {"op": "pyr_down", "in": "a"},
        "found": {"op": "corners", "quality": 0.2},
        "f": {"op": "optical_flow", "in": ["a", "b", "found"]},
    }
    got = results(cpu, {"a": PHOTO, "b": after}, stages)
    assert 20 < len(got["f"]) == len(got["found"]) < 500
    assert np.median(abs(got["f"][:, :2] - cv2.transform(2 * got["found"][None, :, :2], motion)[0])) < 0.1


def played(runner, frames, stages, **keys):
    outputs = {stage["name"]: stage["name"] + "_%d.npy" for stage in stages}
    runner.write({"a": {"source": frames, **keys}}, stages, outputs)
    runner.results([], frames=len(frames))
    return [[np.load(runner.folder / (path % frame)) for frame in range(len(frames))] for path in outputs.values()]


def test_tracks_are_those_that_come_back_and_then_new_corners(run):
    frames = [moved(SMALL, step)[0] for step in range(3)] + [np.zeros_like(SMALL), SMALL]
    frames[2][:40, :50] = NOISE[:40, :50]
    stage = {"name": "t", "op": "track", "method": "fast", "max": 24, "min_distance": 7, "grid": "2x2", "window": 15}
    (tracks,) = played(run, tuple(frames), [stage])
    last, ids = np.zeros((0, 6), "f4"), 0
    for before, after, rows in zip([None, *frames], frames, tracks, strict=False):
        if len(last):
            there, found, _ = cv2.calcOpticalFlowPyrLK(before, after, last[:, :2].copy(), None, winSize=(15, 15))
            back, returned, _ = cv2.calcOpticalFlowPyrLK(after, before, there, None, winSize=(15, 15))
            stays = (found & returned)[:, 0] & (np.hypot(*(back - last[:, :2]).T) <= 0.5)
            stays &= (there >= -0.5).all(1) & (there <= [100.5, 74.5]).all(1)
            last = np.column_stack([there, last[:, 2:] + np.float32([0, 1, 0, 0])])[stays == 1]
        assert_close(rows[: len(last)], last, 0.02)
        new = greedy(fast(after), after.shape, 24, 7, (2, 2), rows[: len(last)])
        want = [[x, y, ids + index, 0, np.nan, np.nan] for index, (x, y, _) in enumerate(new)]
        assert_close(rows[len(last) :], np.float32(want).reshape(-1, 6))
        last, ids = rows, ids + len(new)
    assert {0, 2} <= set(tracks[2][:, 3]) and len(tracks[3]) == 0


def test_tracks_follow_a_known_motion(native):
    frames, motions = zip(*(moved(PHOTO, step) for step in range(10)), strict=True)
    (tracks,) = played(native, frames, [{"name": "t", "op": "track"}])
    old = tracks[-1][tracks[-1][:, 3] == 9]
    truth = cv2.transform(tracks[0][None, old[:, 2].astype(int), :2], motions[-1])[0]
    assert len(old) > 150 and np.median(np.hypot(*(old[:, :2] - truth).T)) < 0.3


@pytest.mark.parametrize(
    "model, focal, distortion",
    [
        ("plumb_bob", 300, [-0.283, 0.074, 0.002, -0.001, 0]),
        ("rational_polynomial", 350, [0.5, 0.02, 0.001, 0, 0, 0.85, 0.12, 0.002]),
        ("equidistant", 170, [-0.04, 0.01, -0.005, 0.001]),
    ],
)
def test_a_ray_projects_back_to_its_track(native, model, focal, distortion):
    matrix = np.float64([[focal, 0, 251], [0, focal + 3, 240], [0, 0, 1]])
    (native.folder / "lens.yaml").write_text(
        f"K: {matrix.ravel().tolist()}\ndistortion_model: {model}\nD: {distortion}"
    )
    noise = np.tile(NOISE, (7, 5))[:487, :501].copy()
    ((rows,),) = played(native, (noise,), [{"name": "t", "op": "track", "max": 900}], calibration="lens.yaml")
    has_ray = np.isfinite(rows[:, 4])
    if model == "equidistant":  # Its corners look backwards.
        right_angle = np.pi / 2 * np.polyval([*distortion[::-1], 1], np.pi**2 / 4)
        assert (has_ray == (np.hypot(*((rows[:, :2] - matrix[:2, 2]) / matrix.diagonal()[:2]).T) < right_angle)).all()
    assert has_ray.all() == (model != "equidistant")
    rays = np.column_stack([rows[has_ray, 4:], np.ones(has_ray.sum())])[None]
    project = cv2.fisheye.projectPoints if model == "equidistant" else cv2.projectPoints
    pixels = project(rays, np.zeros(3), np.zeros(3), matrix, np.float64(distortion))[0]
    assert_close(pixels.reshape(-1, 2).astype("f4"), rows[has_ray, :2], 0.005)


@pytest.mark.parametrize("shape", [(1, 1), (2, 9), (7, 3, 1), (5, 5)])
def test_an_image_may_be_smaller_than_every_window(native, shape):
    image = NOISE.ravel()[: math.prod(shape)].reshape(shape)
    stages = {"t": {"op": "track", "in": "a"}, "f": {"op": "optical_flow", "in": ["a", "a", "p"]}}
    got = results(native, {"a": image, "p": np.zeros((1, 2), "f4")}, stages, frames=2)
    corners = cv2.goodFeaturesToTrack(image, 200, 0.01, 15)
    assert_close(got["t"][:, :2], np.zeros((0, 2), "f4") if corners is None else corners[:, 0])
    assert_close(got["f"][:, :2], np.zeros((1, 2), "f4"))


@pytest.mark.parametrize(
    "stage, words",
    [
        ({"op": "corners", "in": "rgb"}, "one channel of u8"),
        ({"op": "track", "in": ["a", "other"]}, "the same size"),
        ({"op": "optical_flow", "in": ["a", "other", "p"]}, "the same size"),
        ({"op": "optical_flow", "in": ["a", "a", "a"]}, "columns x y"),
        ({"op": "track", "in": "a", "window": 129}, "3 to 127"),
        ({"op": "corners", "in": "a", "grid": "200x2"}, "counts cells"),
    ],
)
def test_a_mistake_is_named(cpu, stage, words):
    inputs = {"a": SMALL, "other": SMALL[1:], "rgb": np.dstack([SMALL] * 3), "p": np.zeros((1, 2), "f4")}
    cpu.write(inputs, [{"name": "s", **stage}], ["s"])
    done = cpu.call()
    assert done.returncode == 2 and words in done.stderr, done.stderr
