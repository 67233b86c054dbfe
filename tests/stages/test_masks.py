"""canny, blobs, distance, inflate and bilateral, against OpenCV, SciPy and Nav2's definition."""

import math
import re

import cv2
import numpy as np
import pytest
import skimage.data
from harness import assert_close, assert_same_bytes
from scipy import ndimage
from stages.sweep import Sweep, assert_refused, camera, noise, refusals, tensor, windows

GRAY = skimage.data.camera()[100:371, 50:351].copy()
PHOTO = skimage.data.chelsea()[50:200, 100:297].copy()
SHAPES = [(1, 1), (1, 70), (70, 1), (2, 32), (33, 257), (131, 545)]
on_a_gpu = pytest.mark.parametrize("native", ["cuda"], indirect=True)


def speckle(shape, share, seed=0):
    return (np.random.default_rng(seed).random(shape) < share) * np.maximum(noise("u8", shape), 1)


def spiral(shape):
    mask = np.zeros(shape, "u1")
    for inset in range(0, min(shape) // 2 - 2, 2):
        ring = mask[inset : shape[0] - inset, inset : shape[1] - inset]
        ring[0] = ring[-1] = ring[:, -1] = ring[2:, 0] = ring[2, 1] = 1
    return mask


def faint_spiral(shape, rise):
    """Its outer end brightens by that much at each pixel."""
    picture = np.kron(spiral((shape[0] // 4, shape[1] // 4)) * 20, np.ones((4, 4), "u1"))
    picture[:4, :30] += np.uint8(range(30, 0, -1)) * np.uint8(rise)
    return picture


def hard_masks(shape):
    y, x = np.indices(shape)
    patterns = [(x + y) % 2, (x | y) % 2 == 0, (x + y) % 4 == 0, (x - y) % 4 == 0, (x % 2 == 0) | (y == shape[0] - 1)]
    noises = [speckle(shape, share) for share in (0.0005, 0.41, 0.59, 0.9995)]
    return [*(each.astype("u1") for each in [*patterns, x < 0, x >= 0]), spiral(shape), *noises]


def each_frame(runner, frames, stages, outputs):
    """All the frames go through one pipeline, so that it compiles once, and what one leaves behind would show."""
    runner.write({"a": tuple(frames)}, stages, {name: f"{name}%d.npy" for name in outputs})
    runner.results([], frames=None)
    return [(frame, *(np.load(runner.folder / f"{name}{k}.npy") for name in outputs)) for k, frame in enumerate(frames)]


def parts_of(mask, connectivity=8, min_area=1, max=256):
    labels, count = ndimage.label(mask != 0, ndimage.generate_binary_structure(2, connectivity // 4))
    area, y, x = (np.bincount(labels.ravel(), w, count + 1) for w in (None, *np.indices(mask.shape).reshape(2, -1)))
    order = 1 + np.argsort(-area[1:], kind="stable")
    order = order[area[order] >= min_area][:max]
    rank = np.zeros(count + 1, "i4")
    rank[order] = np.arange(1, len(order) + 1)
    boxes = [[xs.start, ys.start, xs.stop, ys.stop] for ys, xs in ndimage.find_objects(rank[labels])]
    rows = np.column_stack([np.reshape(boxes, (-1, 4)), area[order], x[order] / area[order], y[order] / area[order]])
    return rows.astype("f4"), rank[labels]


def assert_blobs(runner, masks, **keys):
    for mask, rows, labels in each_frame(runner, masks, [{"name": "b", "op": "blobs", **keys}], ["b", "b.labels"]):
        want_rows, want_labels = parts_of(mask, **keys)
        assert_same_bytes(labels, want_labels)
        assert_close(rows[:, :5], want_rows[:, :5])
        np.testing.assert_allclose(rows[:, 5:], want_rows[:, 5:], rtol=2e-7)


@pytest.mark.parametrize("keys", [{"max": 3}, {"connectivity": 4, "max": 1500}], ids=str)
def test_blobs_of_hard_masks(run, keys):
    assert_blobs(run, hard_masks((35, 290)), **keys)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_blobs_at_any_size(native, shape):
    assert_blobs(native, hard_masks(shape), connectivity=4, min_area=1.5, max=20)
    assert_blobs(native, hard_masks(shape), max=min(20_000, shape[0] * shape[1]))


def test_the_largest_of_many_large_blobs_are_kept(native):
    mask = np.zeros((1300, 2100), "u1")
    for y in range(0, len(mask), 2):
        mask[y, : 2040 + y * 7 % 60] = 1
    assert_blobs(native, [mask], max=5)


@on_a_gpu
@pytest.mark.parametrize("keys", [{}, {"connectivity": 4, "max": 70_000}], ids=str)
def test_blobs_of_large_masks(native, keys):
    assert_blobs(native, hard_masks((2161, 4099)), **keys)


def test_blobs_and_distances_of_any_type_take_nan_as_not_zero(native):
    mask = np.float32([[0, np.nan, -0.0, 0.25], [0, -1, 0, 0]])[..., None]
    with Sweep(native) as sweep:
        sweep.same(np.float32([[1, 0, 2, 2, 2, 1, 0.5], [3, 0, 4, 1, 1, 3, 0]]), "blobs", sweep.input(mask))
        sweep.same(np.float32([[0, 1, 0, 1], [0, 1, 0, 0]]), "distance", "in0")


def test_canny_follows_a_faint_edge_however_long(run):
    faint = faint_spiral((76, 300), 0)
    frames = [faint_spiral(faint.shape, 5), faint, GRAY[:76, :300].copy(), noise("u8", faint.shape)]
    results = each_frame(run, frames, [{"name": "e", "op": "canny", "low": 50, "high": 300}], ["e"])
    for image, edges in results:
        assert_same_bytes(edges, cv2.Canny(image, 50, 300))
    assert (np.count_nonzero(results[0][1]) > 3000, results[1][1].any()) == (True, False)


def test_canny_is_opencvs(native):
    steps = noise("u8", (40, 50)) // 128 * 90  # Strengths tie.
    with Sweep(native) as sweep:
        for image in GRAY, PHOTO, steps, *(noise("u8", shape) for shape in SHAPES[:4]):
            source = sweep.input(image)
            for low, high, mode in (50, 150, "l1"), (120.5, 30.7, "l2"), (0, 0, "l1"), (10, 1e9, "l2"):
                want = cv2.Canny(image, low, high, L2gradient=mode == "l2")
                sweep.same(want, "canny", source, low=low, high=high, mode=mode)


@on_a_gpu
def test_canny_of_large_pictures(native):
    faint = faint_spiral((2160, 4100), 5)
    frames = [faint, noise("u8", faint.shape), np.resize(GRAY, faint.shape)]
    for image, edges in each_frame(native, frames, [{"name": "e", "op": "canny", "low": 50, "high": 300}], ["e"]):
        assert_same_bytes(edges, cv2.Canny(image, 50, 300))


def distances(sites, most=np.inf):
    exact = ndimage.distance_transform_edt(~sites) if sites.any() else np.full(sites.shape, np.inf)
    return np.minimum(exact, most).astype("f4")


def assert_distances(runner, masks, limits):
    stages = [
        {"name": f"d{i}_", "op": "distance", "in": "a", "to": to, "max": most} for i, (to, most) in enumerate(limits)
    ]
    for mask, *results in each_frame(runner, masks, stages, [stage["name"] for stage in stages]):
        for got, (to, most) in zip(results, limits, strict=True):
            assert_same_bytes(got, distances((mask == 0) == (to == "zero"), most), f"{to} {most}")


def test_distances_in_hard_masks(run):
    assert_distances(
        run, [speckle((67, 270), share) for share in (0.5, 0.0005, 0.9995)], [("zero", np.inf), ("nonzero", 31.5)]
    )


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_distances_at_any_size(native, shape):
    limits = [("nonzero", np.inf), ("zero", 0), ("nonzero", 1), ("nonzero", 5.5), ("zero", 32), ("zero", 32.5)]
    assert_distances(native, hard_masks(shape), limits)


def test_distances_whose_squares_overflow_f32_and_i32(run):
    mask = np.zeros((1, 47_000), "u1")
    mask[0, 3] = mask[0, 40] = 1
    assert_distances(run, [mask], [("nonzero", np.inf)])


@on_a_gpu
@pytest.mark.parametrize("shape", [(1081, 5003), (40_000, 37), (600, 17_000)], ids=str)
def test_distances_in_large_masks(native, shape):
    line = cv2.line(np.zeros(shape, "u1"), (0, 0), shape[::-1], 1)
    assert_distances(
        native, [line, speckle(shape, 1e-6), speckle(shape, 0.002)], [("nonzero", np.inf), ("nonzero", 16)]
    )


def inflated(costs, resolution, inscribed_radius, inflation_radius, cost_scaling_factor=3, inflate_unknown=False):
    exp = np.vectorize(math.exp)  # The C library's, as in Nav2. With AVX-512, NumPy rounds another way.
    cells = ndimage.distance_transform_edt(costs != 254)
    falling = np.floor(252 * exp(-cost_scaling_factor * (cells * resolution - inscribed_radius)))
    cost = np.where(cells * resolution <= inscribed_radius, 253, falling)
    cost[cells > np.ceil(inflation_radius / resolution)] = 0
    replaces = (costs == 255) & (cost > 0 if inflate_unknown else cost >= 253)
    return np.where(replaces, cost, np.maximum(costs, cost)).astype("u1")


COSTS = np.random.default_rng(0).choice(np.uint8([0, 100, 254, 255]), (70, 150), p=[0.8, 0.05, 0.001, 0.149])


def test_inflate_is_nav2s(run):
    with Sweep(run) as sweep:
        source = sweep.input(COSTS)
        # In double, three cells lie just beyond 0.15, and 0.55 is just over 11.
        for keys in (
            {"resolution": 0.05, "inscribed_radius": 0.15, "inflation_radius": 0.55},
            {"resolution": 0.25, "inscribed_radius": 0.5, "inflation_radius": 1e6, "inflate_unknown": True},
        ):
            sweep.same(inflated(COSTS, **keys), "inflate", source, **keys)


def test_inflate_takes_a_height_maps_resolution(cpu):
    with Sweep(cpu) as sweep:
        points = sweep.input(np.float32([[1.1, 2.1, 0]]))
        hits = sweep.stage(
            "height_map", points, fn="count", pose=np.eye(4).tolist(), origin=[0, 0], resolution=0.25, size=16
        )
        lethal = sweep.output("scale", hits, factor=254, type="u8")
        cost = sweep.output("inflate", lethal, inscribed_radius=0.3, inflation_radius=1)
    assert sweep.results[lethal].sum() == 254
    assert_same_bytes(sweep.results[cost], inflated(sweep.results[lethal], 0.25, 0.3, 1))


def test_bilateral_is_opencvs(native):
    with Sweep(native) as sweep:
        for image in GRAY, PHOTO, GRAY.astype("f4"), PHOTO.astype("f4"), noise("u8", (2, 3)):
            source = sweep.input(image)
            for size, color, space in (3, 200, 1), (5, 30, 2), (11, 12, 4):
                want = cv2.bilateralFilter(image, size, color, space)
                within = 1 if image.dtype == "u1" else 0.02
                sweep.close(want, within, "bilateral", source, size=size, sigma_color=color, sigma_space=space)


def test_bilateral_leaves_out_what_is_invalid(run):
    depth = (1000 + noise("u8", (9, 21)) // 4 * np.uint16(1)) * (noise("u8", (9, 21), 1) > 60)
    metres = np.where(depth > 0, depth, np.resize([np.nan, np.inf, 0, -1], depth.shape)).astype("f4")
    around, (dy, dx) = windows(depth, 5, 5, "reflect"), np.ogrid[-2:3, -2:3]
    weights = np.exp(-((around - depth[..., None, None]) ** 2) / 2 / 800**2 - (dx**2 + dy**2) / 2 / 1.5**2)
    weights *= (around > 0) & (dx**2 + dy**2 <= 4)
    smooth = (weights * around).sum((2, 3)) / weights.sum((2, 3)).clip(1e-9)
    with Sweep(run) as sweep:
        for image, name, within in (depth, "depth16", 0.501), (metres, "depth32f", 1e-3):
            want = np.where(depth > 0, smooth, image)
            sweep.check(
                lambda got, want=want, within=within: assert_close(got.astype("f8"), want, within),
                "bilateral",
                sweep.input(image, format=name),
                sigma_color=800,
                sigma_space=1.5,
            )


def test_tensors_can_give_the_live_parameters(native):
    with Sweep(native) as sweep:
        gray, costs, low, high = (sweep.input(each) for each in (GRAY, COSTS, np.float32([30.5]), np.int32([90])))
        low, high = {"from": low}, {"from": high}
        sweep.same(cv2.Canny(GRAY, 30.5, 90, L2gradient=True), "canny", gray, low=low, high=high, mode="l2")
        sweep.close(
            parts_of(GRAY > 99, min_area=31)[0], 1e-4, "blobs", sweep.stage("threshold", gray, value=99), min_area=low
        )
        sweep.close(cv2.bilateralFilter(GRAY, 5, 30.5, 2), 1, "bilateral", gray, sigma_color=low, sigma_space=2)
        keys = {"resolution": 10, "inflation_radius": 200, "cost_scaling_factor": 0.02}
        sweep.same(inflated(COSTS, inscribed_radius=30.5, **keys), "inflate", costs, inscribed_radius=low, **keys)


def test_the_stages_before_canny_and_blobs_fuse(standin):
    stages = [
        {"name": "blur", "op": "gaussian", "size": 5},
        {"name": "edges", "op": "canny", "low": 50, "high": 150},
        {"name": "mask", "op": "threshold", "in": "a", "value": 9},
        {"name": "parts", "op": "blobs"},
    ]
    standin.write({"a": camera("mono8", size="1920x1080")}, stages, ["edges", "parts"])
    kernels = re.findall(r"^  kernel \d+ on stream \d+: (.*)", standin.call("--explain").stdout, re.MULTILINE)
    assert [kernel for kernel in kernels if kernel not in ("edges", "parts")] == ["blur + edges + mask"]


INFLATE = {"op": "inflate", "inscribed_radius": 1, "inflation_radius": 2}
BILATERAL = {"op": "bilateral", "sigma_color": 1, "sigma_space": 1}


@refusals(
    (tensor("f32", 4, 6), {"op": "canny", "low": 1, "high": 2}, "canny reads u8"),
    (camera("rgb8"), {"op": "blobs"}, "reads one channel"),
    (tensor("u8", 4, 6), {"op": "blobs", "max": 2**20 + 1}, "1048576"),
    (tensor("u8", 6), {"op": "distance"}, "reshape it"),
    (tensor("u8", 4, 6), INFLATE, "give 'resolution'"),
    (tensor("f32", 4, 6), INFLATE | {"resolution": 1}, "254 is lethal"),
    (tensor("u8", 4, 3000), INFLATE | {"resolution": 1e-4}, "over 2048 cells"),
    (tensor("u8", 4, 6), BILATERAL | {"size": 4}, "must be odd"),
    (camera("bayer_rggb8"), BILATERAL, "Bayer"),
)
def test_refusals(cpu, inputs, stages, words):
    assert_refused(cpu, inputs, stages, words)
