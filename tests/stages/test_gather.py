"""The stages that move or resample pixels."""

import cv2
import numpy as np
import pytest
from harness import assert_same_bytes
from stages.sweep import (
    IMAGES,
    Sweep,
    assert_refused,
    bilinear,
    by_channel,
    camera,
    correlate,
    noise,
    over,
    refusals,
    spiked,
    stored,
    tensor,
)

METHODS = {"linear": cv2.INTER_LINEAR, "area": cv2.INTER_AREA, "cubic": cv2.INTER_CUBIC}


def padded(image, left, top, right, bottom, fill):
    return np.pad(image, [(top, bottom), (left, right), (0, 0)][: image.ndim], constant_values=fill)


def nearest(image, width, height):
    return image[np.arange(height) * image.shape[0] // height][:, np.arange(width) * image.shape[1] // width]


def projected(matrix, width, height):
    x, y, w = np.tensordot(matrix, [*np.meshgrid(np.arange(width), np.arange(height)), np.ones((height, width))], 1)
    return x / w, y / w


@over("image", IMAGES)
def test_moves_are_exact(native, image):
    image = spiked(image)
    height, width = image.shape[:2]
    with Sweep(native) as sweep:
        a = sweep.input(image)
        x, y = width // 3, height // 2
        sweep.same(image[y:, x:], "crop", a, x=x, y=y, size=f"{width - x}x{height - y}")
        sweep.same(padded(image, 3, 0, 1, 2, 9), "pad", a, left=3, right=1, bottom=2, fill=9)
        for axis, axes in ("horizontal", 1), ("vertical", 0), ("both", (0, 1)):
            sweep.same(np.flip(image, axes), "flip", a, axis=axis)
        for degrees in 90, 180, 270:
            sweep.same(np.rot90(image, -degrees // 90), "rotate", a, degrees=degrees)
        sweep.same(np.atleast_3d(image).transpose(2, 0, 1), "planar", a)
        sweep.same(image.T, "transpose", a)
        sweep.same(image.reshape(-1, height), "reshape", a, shape=[-1, height])
        sweep.same(nearest(image, 29, 5), "resize", a, size="29x5", method="nearest")


def test_fill_is_exact_and_may_differ_by_channel(native):
    with Sweep(native) as sweep:
        for kind, fill in ("u8", [1, 2, 255]), ("u32", [2**32 - 1, 2**24 + 1]), ("f32", [np.nan, -np.inf, 0.1, 4, 5]):
            image = noise(kind, (2, 3, len(fill)))
            want = np.concatenate([np.broadcast_to(np.array(fill, image.dtype), image.shape), image])
            sweep.same(want, "pad", sweep.input(image), top=2, fill=[str(value) for value in fill])


@over("image", IMAGES)
def test_resize(native, image):
    height, width = image.shape[:2]
    with Sweep(native) as sweep:
        a = sweep.input(image)
        for method, flag in METHODS.items():
            for size in (
                (1, 1),
                (width * 2 // 3 + 1, height // 2 + 1),
                (width * 2 + 1, height * 3),
                (width // 2 + 1, height + 2),
            ):
                keys = {"size": "{}x{}".format(*size), "method": method}
                if image.dtype == "u1":
                    sweep.close(cv2.resize(image, size, interpolation=flag), 1, "resize", a, **keys)
                else:
                    want = by_channel(
                        lambda plane, s=size, f=flag: cv2.resize(plane.astype("f8"), s, interpolation=f), image
                    )
                    sweep.rounds(want, image, "resize", a, error=4e-5, **keys)  # OpenCV's coordinates are f32.


def test_resize_by_whole_ratios_and_factors(native):
    image = noise("u8", (30, 90, 3))
    with Sweep(native) as sweep:
        a = sweep.input(image)
        for factor, size in (1, (90, 30)), (0.5, (45, 15)), ("1/3", (30, 10)), (0.25, (22, 8)), (2, (180, 60)):
            sweep.same(cv2.resize(image, size), "resize", a, factor=factor)
            sweep.close(
                cv2.resize(image, size, interpolation=cv2.INTER_AREA), 1, "resize", a, factor=factor, method="area"
            )


@pytest.mark.parametrize(
    ("shape", "box", "fitted"),
    [
        ((1, 1), (5, 4), (4, 4)),
        ((40, 60, 3), (32, 32), (32, 21)),
        ((261, 50, 4), (33, 30), (6, 30)),
        ((1, 300), (9, 4), (9, 1)),
    ],
)
def test_letterbox(native, shape, box, fitted):
    image = noise("u8", shape)
    x, y = np.subtract(box, fitted)
    size = "{}x{}".format(*box)
    with Sweep(native) as sweep:
        a = sweep.input(image)
        sweep.close(
            padded(cv2.resize(image, fitted), x // 2, y // 2, x - x // 2, y - y // 2, 114), 1, "letterbox", a, size=size
        )
        sweep.same(
            padded(nearest(image, *fitted), 0, 0, x, y, 7),
            "letterbox",
            a,
            size=size,
            anchor="top_left",
            fill=7,
            method="nearest",
        )
        for method in "area", "cubic":
            want = padded(cv2.resize(image, fitted, interpolation=METHODS[method]), 0, 0, x, y, 114)
            sweep.close(want, 1, "letterbox", a, size=size, anchor="top_left", method=method)


@over("image", IMAGES)
def test_pyr_down_warp_and_remap(native, image):
    height, width = image.shape[:2]
    affine = np.array([[0.9, 0.2, 1.3], [-0.03, 1.2, 0.4], [0, 0, 1]])
    perspective = np.array([[1.1, 0.1, -1.2], [0.02, 0.9, -0.7], [1e-3, -2e-3, 1]])
    where = np.random.default_rng(0).uniform(-2, [width + 1, height + 1], (9, 33, 2)).astype("f4")
    x, y = np.moveaxis(where, 2, 0)
    with Sweep(native) as sweep:
        a = sweep.input(image)
        if image.dtype in ("u1", "u2", "i2"):
            sweep.same(cv2.pyrDown(image), "pyr_down", a)
        else:
            sweep.rounds(
                correlate(image, np.outer([1, 4, 6, 4, 1], [1, 4, 6, 4, 1]) / 256)[::2, ::2], image, "pyr_down", a
            )
        error = 2e-6 + 4e-7 * width  # Coordinates are f32.
        want = bilinear(image, *projected(np.linalg.inv(affine), width, height))
        sweep.rounds(want, image, "warp", a, error=error, matrix=affine[:2].tolist())
        want = bilinear(image, *projected(perspective, 23, 7), fill=5)
        sweep.rounds(want, image, "warp", a, error=1e-5, matrix=perspective.tolist(), inverse=True, size="23x7", fill=5)
        want = padded(image, 2, 1, 0, 0, 0)[:height, :width]
        sweep.same(want, "warp", a, matrix=[[1, 0, 2.25], [0, 1, 0.75]], method="nearest")
        inputs = [a, sweep.input(where)]
        sweep.rounds(bilinear(image, x, y, 3), image, "remap", inputs, fill=3)
        want = padded(image, 2, 2, 2, 2, 0)[np.rint(y).astype(int) + 2, np.rint(x).astype(int) + 2]
        sweep.same(want, "remap", inputs, method="nearest")


def test_a_perspective_divides_exactly_at_any_scale(run):
    """Some numerators are 0, one row lies on the horizon, and whole warps lie outside the image."""
    image, matrix = noise("f32", (30, 150)), np.float32([[24, 1, -48], [1, 16, 0], [0, -1, 11]])
    stages = [{"op": "warp", "in": "a", "matrix": {"from": "m"}, "inverse": True, "size": "260x14", "fill": 5}]
    results = []
    for scale in 1, 2.0**-140, 2.0**-33, 2.0**31, 2.0**114:
        run.write({"a": image, "m": (matrix * np.float64(scale)).astype("f4")}, stages, ["warp"])
        results.append(run.results(["warp"])["warp"])
        assert_same_bytes(results[-1], results[0])
    with np.errstate(divide="ignore", invalid="ignore"):
        where = np.nan_to_num(projected(matrix, 260, 14), nan=-9).clip(-9, 999).astype("f4")
    np.testing.assert_allclose(results[0], bilinear(image, *where, fill=5), atol=1e-5 * abs(image).max())


def test_wild_coordinates_read_the_fill(native):
    wild = np.float32([[[value, 1], [1, value]] for value in (np.nan, np.inf, -np.inf, 3e9, -3e9, 1e38)])
    with Sweep(native) as sweep:
        inputs = [sweep.input(noise("u8", (3, 3))), sweep.input(wild)]
        for method in "linear", "nearest":
            sweep.same(np.full((6, 2), 77, "u1"), "remap", inputs, method=method, fill=77)


def test_sampling_at_pixel_centres_keeps_nan_and_infinity_in_place(native):
    image = noise("f32", (5, 7))
    image[1, 1], image[3, 4] = np.nan, np.inf
    with Sweep(native) as sweep:
        a = sweep.input(image)
        sweep.same(image, "warp", a, matrix=[[1, 0, 0], [0, 1, 0]])
        for method in METHODS:
            sweep.same(image, "resize", a, factor=1, method=method)


def test_an_infinite_pixel_blends_to_infinity_on_all_sides(native):
    image = np.ones((4, 5), "f4")
    image[1, 2] = np.inf
    want = np.ones((3, 4), "f4")
    want[:2, 1:3] = np.inf
    with Sweep(native) as sweep:
        sweep.same(want, "warp", sweep.input(image), matrix=[[1, 0, 0.5], [0, 1, 0.5]], inverse=True, size="4x3")


@over("values", [("u8", (1,)), ("i32", (261,)), ("f16", (5, 67)), ("u8", (4, 7, 3)), ("f32", (3, 35, 2, 37))])
def test_tensors(native, values):
    values, other = spiked(values), noise(values.dtype, values.shape, seed=1)
    with Sweep(native) as sweep:
        a, b = sweep.input(values), sweep.input(other)
        for axis, extent in enumerate(values.shape):
            order = np.roll(range(values.ndim), axis).tolist()
            sweep.same(values.transpose(order), "transpose", a, axes=order)
            sweep.same(np.concatenate([values, other, values], axis), "concat", [a, b, a], axis=axis - values.ndim)
            indices = np.int32([0, -1, extent - 1, -extent, extent, -extent - 1, 2**31 - 1, -(2**31)])
            with_zero = np.concatenate([values, np.zeros_like(values)], axis)
            want = with_zero.take([0, extent - 1, extent - 1, 0] + [extent] * 4, axis)
            sweep.same(want, "gather", [a, sweep.input(indices)], axis=axis)
        if values.ndim < 4:
            for axis in range(values.ndim + 1):
                sweep.same(np.stack([values, other], axis), "stack", [a, b], axis=axis)
            sweep.same(values[None], "stack", [a])
            indices = noise("u8", (2, 3)).astype("u4") % len(values)
            sweep.same(values[indices], "gather", [a, sweep.input(indices)])
        sweep.same(values.reshape(1, -1, 1, values.shape[-1]), "reshape", a, shape=[1, -1, 1, values.shape[-1]])


def test_joining_mixed_types_and_many_inputs(native):
    parts = [spiked(noise(kind, (3, 5), seed)) for seed, kind in enumerate(["u8", "i32", "f32", "u32"] * 5)]
    want = [stored(part, "i4") for part in parts]
    with Sweep(native) as sweep:
        inputs = [sweep.input(part) for part in parts]
        sweep.same(np.stack(want), "stack", inputs, type="i32")
        sweep.same(np.hstack(want), "concat", inputs, type="i32", axis=1)


def test_on_every_back_end(run):
    image, where = noise("u8", (11, 37, 3)), abs(noise("f32", (5, 33, 2)))
    with Sweep(run) as sweep:
        a = sweep.input(image)
        for method, flag in METHODS.items():
            sweep.close(cv2.resize(image, (17, 7), interpolation=flag), 1, "resize", a, size="17x7", method=method)
        sweep.same(padded(nearest(image, 20, 6), 0, 1, 0, 2, 114), "letterbox", a, size="20x9", method="nearest")
        moved = sweep.stage("rotate", sweep.stage("flip", sweep.stage("crop", a, x=1, y=2, size="35x7")), degrees=90)
        sweep.same(padded(np.rot90(image[2:9, 35:0:-1], -1), 1, 0, 0, 0, 0), "pad", moved, left=1)
        sweep.same(cv2.pyrDown(image), "pyr_down", a)
        matrix = np.array([[1, 0.25, -1], [0.125, 1, 0.5], [0, 0, 1]])
        sweep.rounds(
            bilinear(image, *projected(matrix, 37, 11)), image, "warp", a, matrix=matrix.tolist(), inverse=True
        )
        sweep.rounds(bilinear(image, where[..., 0], where[..., 1]), image, "remap", [a, sweep.input(where)])
        sweep.same(image[:, [4, -1]], "gather", [a, sweep.input(np.int8([4, -1]))], axis=1)
        planes = sweep.stage("planar", a)
        sweep.same(np.stack([image.transpose(2, 0, 1)] * 2), "stack", [planes, planes])
        flat = sweep.stage("reshape", sweep.stage("transpose", a, axes=[1, 0, 2]), shape=[37, 33])
        sweep.same(np.vstack([image.transpose(1, 0, 2).reshape(37, 33)] * 2), "concat", [flat, flat])


@refusals(
    (camera("rgb8"), {"op": "resize"}, "'size' or 'factor'"),
    (camera("rgb8"), {"op": "resize", "size": 3, "factor": 2}, "exactly one"),
    (camera("rgb8"), {"op": "resize", "factor": 0.01}, "no pixels"),
    (camera("rgb8"), {"op": "crop", "x": 3, "size": 4}, "must lie inside"),
    (camera("rgb8"), {"op": "pad", "left": -1}, "left"),
    (camera("rgb8"), {"op": "pad", "fill": [1, 2]}, "one for each channel"),
    (camera("rgb8"), {"op": "rotate", "degrees": 45}, "warp"),
    (camera("rgb8"), {"op": "warp", "matrix": [[1, 2, 0], [2, 4, 0]]}, "no inverse"),
    (camera("rgb8"), {"op": "warp", "matrix": [[1, 0], [0, 1]]}, "rows of 3"),
    (camera("rgb8"), {"op": "remap", "in": ["a", "b"]}, "[H,W,2]"),
    (camera("rgb8"), {"op": "transpose", "axes": [0, 0, 1]}, "once"),
    (camera("rgb8"), {"op": "reshape", "shape": [5, -1]}, "72 elements"),
    (camera("rgb8"), {"op": "reshape", "shape": [-1, -1]}, "one side"),
    (camera("rgb8"), {"op": "stack", "in": ["a", "b"]}, "same shape"),
    (camera("mono16"), {"op": "stack", "in": ["a", "b"]}, "'type'"),
    (tensor("u8", 4, 5), {"op": "concat", "in": ["a", "b"]}, "same shape"),
    (tensor("u8", 2, 2, 2, 2), {"op": "stack"}, "dimensions"),
    (tensor("f32", 4), {"op": "gather", "in": ["b", "a"]}, "integer type"),
)
def test_refusals(cpu, inputs, stages, words):
    assert_refused(cpu, inputs, stages, words)
