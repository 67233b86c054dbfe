"""Semi-global matching against its definition in NumPy and against known scenes, and depth from each kind of rig."""

import re

import cv2
import numpy as np
import pytest
import skimage.data
from harness import assert_close, assert_same_bytes
from stages.sweep import Sweep, assert_refused, camera, noise, refusals, tensor, windows
from stages.test_calibrations import D2, K2, SIZE, D, K, R, kalibr, pose, save


def census(image):
    """[H, W, 31] of booleans; the centre's is always false."""
    darker = windows(image, 7, 5, "edge") < image[..., None, None]
    return np.delete(darker.reshape(*image.shape, 35), [0, 6, 28, 34], 2)


def path_costs(costs, dx, dy, p1, p2):
    if dy == 0:
        return path_costs(costs.swapaxes(0, 1), 0, dx, p1, p2).swapaxes(0, 1)
    height, width, count = costs.shape
    total = np.pad(costs, ((1, 1), (1, 1), (0, 0)))
    for y in range(1, height + 1)[::dy]:
        before = total[y - dy, 1 - dx : 1 - dx + width]
        least = before.min(1, keepdims=True)
        beside = np.pad(before, ((0, 0), (1, 1)), constant_values=9999) + p1
        best = np.minimum(np.minimum(before, least + p2), np.minimum(beside[:, :count], beside[:, 2:]))
        total[y, 1:-1] += best - least
    return total[1:-1, 1:-1]


def matched(left, right, disparities=128, paths=4, p1=10, p2=120, uniqueness=0.95):
    width, tried = left.shape[1], np.arange(disparities)
    own, other = census(left), np.pad(census(right), ((0, 0), (disparities, 0), (0, 0)))
    costs = np.dstack([(own != other[:, disparities - d :][:, :width]).sum(2) for d in tried])
    directions = [(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, -1), (1, -1), (-1, 1)][:paths]
    sums = sum(path_costs(costs, dx, dy, p1, p2) for dx, dy in directions).astype("f4")

    winner, (y, x) = sums.argmin(2), np.indices(left.shape)
    below, least, above = (sums[y, x, (winner + step) % disparities] for step in (-1, 0, 1))
    is_inner = (winner > 0) & (winner < disparities - 1)
    fraction = is_inner * (below - above) / np.maximum(2 * (np.maximum(below, above) - least), 1)
    rival = np.where(abs(tried - winner[..., None]) > 1, sums, np.inf).min(2)
    beyond = np.pad(sums, ((0, 0), (0, disparities), (0, 0)), constant_values=np.inf)
    from_right = np.dstack([beyond[:, d : d + width, d] for d in tried]).argmin(2)
    agrees = (x >= winner) & (abs(from_right[y, (x - winner) % width] - winner) <= 1)
    return np.where(agrees & (least <= np.float32(uniqueness) * rival), winner.astype("f4") + fraction, np.nan)


def slanted(width, height, most):
    """Noise whose disparity rises from 0 to `most` along each row, with a tenth of its pixels spoilt."""
    right = noise("u8", (height, width))
    left = right[:, np.arange(width) - np.linspace(0, most, width).astype(int)]
    return np.where(noise("u8", left.shape, 1) < 25, noise("u8", left.shape, 2), left), right


def shifted(width, height, disparity):
    scene = noise("u8", (height, width + disparity))
    return scene[:, :width].copy(), scene[:, disparity:].copy()


def expect_definition(sweep, pair, **keys):
    sweep.same(matched(*pair, **keys), "stereo", [sweep.input(image) for image in pair], **keys)


def test_it_keeps_its_definition(run):
    with Sweep(run) as sweep:
        expect_definition(sweep, slanted(69, 5, 20), disparities=64, paths=8, p1=3, p2=255, uniqueness=0.8)
        expect_definition(sweep, shifted(160, 2, 127))
        expect_definition(sweep, shifted(290, 1, 250), disparities=256, p2=40)


@pytest.mark.parametrize("paths", [4, 8])
@pytest.mark.parametrize("disparities", [64, 128, 256])
def test_any_size_and_penalties(native, disparities, paths):
    keys = {"disparities": disparities, "paths": paths}
    with Sweep(native) as sweep:
        for width, height in (1, 1), (1, 9), (2, 3), (31, 45), (32, 4), (65, 37):
            expect_definition(sweep, slanted(width, height, width // 3), **keys)
        expect_definition(sweep, shifted(disparities + 45, 6, disparities - 1), **keys)
        for p1, p2, uniqueness in (0, 0, 1), (255, 255, 0.5), (90, 20, 0):
            expect_definition(sweep, slanted(70, 34, 9), p1=p1, p2=p2, uniqueness=uniqueness, **keys)
        board = (np.indices((11, 40)).sum(0) % 2 * 255).astype("u1")
        expect_definition(sweep, (board, 255 - board), **keys)
        expect_definition(sweep, (0 * board, 0 * board), **keys)


def test_a_shift_is_found_at_every_edge_and_what_one_camera_cannot_see_is_nan(native):
    (left, right), box = shifted(150, 60, 5), noise("u8", (30, 40), 3)
    left[15:45, 80:120] = right[15:45, 55:95] = box
    with Sweep(native) as sweep:
        name = sweep.output("stereo", [sweep.input(left), sweep.input(right)], disparities=64)
    got = sweep.results[name]
    for edge in got[0, 6:], got[-1, 6:], got[:, 6], got[:, -1]:
        assert (abs(edge - 5) < 0.5).mean() > 0.9
    assert (abs(got[18:42, 84:116] - 25) < 0.5).mean() > 0.98
    assert np.isnan(got[18:42, 63:77]).mean() > 0.9, "the box hides these from the right camera"
    assert np.isnan(got[:, :4]).mean() > 0.9, "these lie beyond its image"


def test_the_motorcycle_is_near_its_truth(native):
    *colors, truth = skimage.data.stereo_motorcycle()
    with Sweep(native) as sweep:
        pair = [sweep.stage("color", sweep.input(image, format="rgb8"), to="mono8") for image in colors]
        name = sweep.output("stereo", pair, disparities=64)
    errors = abs(sweep.results[name] - truth)[:, 64:][np.isfinite(truth[:, 64:])]
    given = errors[np.isfinite(errors)]
    assert given.size > 0.93 * errors.size and (given > 2).mean() < 0.06 and np.median(given) < 0.19


def test_tensors_give_its_parameters_in_each_frame(run):
    pair = slanted(37, 3, 9)
    with Sweep(run, frames=2) as sweep:
        frames = {"p1": (1, 4), "p2": (200, 30), "uniqueness": (1, 0.7)}
        keys = {key: {"from": sweep.input(tuple(np.float32([v]) for v in each))} for key, each in frames.items()}
        images = [sweep.input((image[::-1].copy(), image)) for image in pair]
        sweep.same(matched(*pair, 64, p1=4, p2=30, uniqueness=0.7), "stereo", images, disparities=64, **keys)


def test_it_holds_under_three_bytes_for_each_pixel_and_disparity(cpu):
    image = {"format": "mono8", "size": "1024x440"}
    cpu.write({"a": image, "b": image}, [{"op": "stereo", "in": ["a", "b"], "disparities": 64}], ["stereo"])
    for backend in "cpu", "cuda":
        explained = cpu.call("--backend", backend, "--explain").stdout
        assert float(re.search(r"Memory: (\S+) MB", explained)[1]) * 1e6 < 3 * 1024 * 440 * 64


def rectified(cx=30, cy=4, shift=(0, 0)):
    matrices = {"camera_matrix": [90, 0, cx, 0, 90, cy, 0, 0, 1], "distortion_coefficients": [0.1, 0, 0, 0]}
    projection = [100, 0, cx, shift[0], 0, 100, cy, shift[1], 0, 0, 1, 0]
    keys = {**matrices, "rectification_matrix": np.eye(3).ravel().tolist(), "projection_matrix": projection}
    return {"calibration": keys, "rectified": True}


def test_depth_follows_both_projections_and_what_was_done_to_the_images(native):
    left, right = slanted(60, 8, 12)
    inputs = {"a": {"source": left, **rectified(34, shift=(3, 0))}, "b": {"source": right, **rectified(shift=(-9, 0))}}
    moves = [{"name": "$each_wide", "op": "resize", "size": "120x8"}, {"name": "$each_flip", "op": "flip"}]
    stages = [
        {"name": "plain", "op": "stereo", "in": ["a", "b"], "disparities": 64},
        {"name": "cloud", "op": "points", "in": "plain.depth"},
        {"each": ["a", "b"], "stages": moves},
        {"name": "mirrored", "op": "stereo", "in": ["b_flip", "a_flip"], "disparities": 64},
    ]
    names = ["plain", "plain.depth", "cloud", "mirrored", "mirrored.depth"]
    native.write(inputs, stages, names)
    got = native.results(names)
    for name, scale in ("plain", 1), ("mirrored", 2):
        beyond = got[name] - np.float32(4 * scale)
        assert (beyond > 0).any() and (beyond < 0).any()
        assert_same_bytes(got[f"{name}.depth"], 12 * scale / np.where(beyond > 0, beyond, np.nan))
    rays = np.dstack([*np.meshgrid((np.arange(60) - 34) / 100, (np.arange(8) - 4) / 100), np.ones((8, 60))])
    np.testing.assert_allclose(got["cloud"], rays * got["plain.depth"][..., None], rtol=1e-5, atol=1e-4)
    assert native.report["outputs"]["plain.depth"]["format"] == "depth32f"


def wall_seen_by(k, d, to_camera):
    """A wall 1.5 m in front of the first camera."""
    pixels = np.dstack(np.meshgrid(*map(np.arange, SIZE))).astype("f8").reshape(-1, 1, 2)
    flat = cv2.undistortPointsIter(pixels, k, d, None, None, (cv2.TERM_CRITERIA_COUNT, 50, 0))[:, 0]
    back = np.linalg.inv(to_camera)
    rays = np.c_[flat, np.ones(len(flat))] @ back[:3, :3].T
    points = back[:3, 3] + rays * (1.5 - back[2, 3]) / rays[:, 2:]
    texels = (points[:, :2] * 30 + 100).reshape(*SIZE[::-1], 2).astype("f4")
    return cv2.remap(noise("u8", (200, 200)), texels, None, cv2.INTER_CUBIC)


@pytest.mark.parametrize("rig", ["kalibr", "euroc", "vertical"])
def test_a_raw_pair_with_extrinsics_measures_a_wall(cpu, rig):
    to_second = pose(R, (0.004, -0.3, 0.01) if rig == "vertical" else (-0.3, 0.004, 0.01))
    if rig == "euroc":
        body = pose(cv2.Rodrigues(np.array([0.3, 1.0, -2.0]))[0], (1, 2, 3))
        second = kalibr(K2, D2, T_BS=body @ np.linalg.inv(to_second))
        files = save(cpu, kalibr(K, D, T_BS=body), "a.yaml"), save(cpu, second, "b.yaml")
    else:
        files = save(cpu, {"cam0": kalibr(K, D), "cam1": kalibr(K2, D2, T_cn_cnm1=to_second)}), "c.yaml#cam1"
    images = wall_seen_by(K, D, np.eye(4)), wall_seen_by(K2, D2, to_second)
    sweep = Sweep(cpu)
    raw = [sweep.input(image, calibration=file) for image, file in zip(images, files, strict=True)]
    pair = [sweep.stage("rectify", both if rig == "euroc" else both[0]) for both in (raw, raw[::-1])]
    pair = [sweep.stage("transpose", image) for image in pair] if rig == "vertical" else pair
    depth = sweep.stage("stereo", pair, disparities=64) + ".depth"
    cpu.write(sweep.inputs, sweep.stages, [depth])
    assert_close(np.nanmedian(cpu.results([depth])[depth][:, 30:]), np.float32(1.5), 0.02)


def test_depth_without_a_baseline_says_what_it_needs(cpu):
    for keys in {}, rectified():
        image = camera("mono8", **keys)
        cpu.write({"a": image, "b": image}, [{"op": "stereo", "in": ["a", "b"]}], ["stereo.depth"])
        done = cpu.call("--check")
        assert done.returncode == 2 and "stereo.depth needs the pair's baseline" in done.stderr, done.stderr


@pytest.mark.parametrize(
    ("right", "words"),
    [
        (rectified(shift=(9, 0)), "give the left image first"),
        (rectified(shift=(0, -9)), "not side by side"),
        (rectified(cy=6, shift=(-9, 0)), "rows do not line up"),
        (rectified(shift=(-9, 0)) | {"rectified": False}, "put 'rectify' before it"),
    ],
)
def test_a_pair_that_cannot_match_is_refused(cpu, right, words):
    inputs = {"a": camera("mono8", **rectified()), "b": camera("mono8", **right)}
    assert_refused(cpu, inputs, {"op": "stereo", "in": ["a", "b"]}, words)


PAIR = {"op": "stereo", "in": ["a", "b"]}


@refusals(
    (camera("rgb8"), PAIR, "one channel of u8"),
    (camera("bayer_rggb8"), PAIR, "one channel of u8"),
    (tensor("u16", 4, 6), PAIR, "one channel of u8"),
    (tensor("u8", 4, 7), PAIR, "one size"),
    (camera("mono8"), PAIR | {"disparities": 96}, "128"),
    (camera("mono8"), PAIR | {"p2": 256}, "255"),
    (camera("mono8"), PAIR | {"type": "u8"}, "does not apply"),
    (tensor("u8", 4320, 7680), PAIR | {"in": ["a", "a"], "paths": 8}, "8 GiB"),
)
def test_mistakes(cpu, inputs, stages, words):
    assert_refused(cpu, inputs, stages, words)
