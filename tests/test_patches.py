"""The CUDA generator's special ways to load, pack, store and deal out pixels, against NumPy and OpenCV."""

import cv2
import numpy as np
import pytest
from harness import assert_close, assert_same_bytes
from scipy import ndimage

RANDOM = np.random.RandomState(0)


def results(runner, image, **stages):
    """Of stages that each read the image."""
    runner.write({"a": image}, [{"name": name, "in": "a", **keys} for name, keys in stages.items()], list(stages))
    return runner.results(list(stages))


@pytest.mark.parametrize("dtype, channels", [("u1", ()), ("u1", (3,)), ("i2", ()), ("u2", (3,))])
def test_a_run_of_narrow_elements_at_every_alignment_and_up_to_a_rows_end(run, dtype, channels):
    image = RANDOM.randint(0, 1 << 16, (3, 304, *channels)).astype(dtype)
    crops = {f"crop{x}": {"op": "crop", "x": x, "size": f"{304 - x}x3"} for x in (1, 2, 3, 4)}
    got = results(run, image, **crops, padded={"op": "pad", "left": 5, "right": 30})
    for name, keys in crops.items():
        assert_close(got[name], image[:, keys["x"] :], name=name)
    assert_close(got["padded"], np.pad(image, [(0, 0), (5, 30), *[(0, 0) for _ in channels]]))


@pytest.mark.parametrize("width", [1, 2, 4, 37])
def test_bytes_saturate_as_they_are_packed(run, width):
    values = np.resize(np.int32([-(2**31), -256, -1, 0, 1, 128, 255, 256, 65536 + 7, 2**31 - 1, 3]), (11, width, 3))
    assert_close(results(run, values, b={"op": "convert", "type": "u8"})["b"], values.clip(0, 255).astype("u1"))


def test_a_zero_numerator_keeps_division_exact(run):
    numbers = np.float32([0, -0.0, 1e-45, -1e-45, 1e-30, 3, -3, 3e38, np.inf, -np.inf, np.nan])
    pairs = np.dstack(np.meshgrid(numbers, numbers))
    with np.errstate(all="ignore"):
        expected = pairs[..., 0] / pairs[..., 1]
    assert_same_bytes(results(run, pairs, b={"op": "expr", "formula": "a[0] / a[1]"})["b"], expected)


@pytest.mark.parametrize("reach, rows", [(3, 12), (2, 6), (4, 10)])
def test_patches_whose_height_is_no_power_of_two(run, reach, rows):
    warps_that_fill_the_device = 12 * (132 if run.backend == "cuda" else 16)
    image = RANDOM.randint(0, 256, (rows * warps_that_fill_the_device + 1, 119)).astype("f4")
    points = [[0, -reach, 1], [1, 0, 2], [0, reach, 3]]
    weights = np.zeros((2 * reach + 1, 3))
    for dx, dy, weight in points:
        weights[dy + reach, dx + 1] = weight
    expected = ndimage.correlate(image, weights, mode="mirror")
    assert_close(results(run, image, b={"op": "stencil", "points": points})["b"], expected)
    if run.backend != "cuda":
        assert f"a thread computes 4x{rows} pixels" in run.call("--explain=cuda").stdout


@pytest.mark.parametrize(
    "kind, method, size, rows",
    [
        ("rgb8", "linear", "135x1080", 6),
        ("mono8", "cubic", "225x1800", 5),
        ("mono16", "nearest", "144x1920", 8),
        ("rgb8", "cubic", "135x1080", 3),
    ],
)
def test_a_resizes_patch_holds_whole_periods_of_rows(run, kind, method, size, rows):
    channels = (3,) if kind == "rgb8" else ()
    image = RANDOM.randint(0, 1 << 16, (720, 90, *channels)).astype("u2" if kind == "mono16" else "u1")
    run.write({"a": image}, [{"name": "b", "op": "resize", "size": size, "method": method}], ["b"])
    assert "every output has the same bytes" in run.call("--verify", "--frames", 1).stderr
    if run.backend != "cuda":
        assert f"x{rows} pixels" in run.call("--explain=cuda").stdout


@pytest.mark.parametrize("first", [[], [{"name": "part", "op": "crop", "x": 1, "size": "90x1040"}]])
def test_an_enlargements_patch_is_twice_as_tall(run, first):
    image = RANDOM.randint(0, 256, (3200 if first else 1040, 91)).astype("u1")
    run.write({"a": image}, [*first, {"name": "b", "op": "resize", "factor": 3, "method": "cubic"}], ["b"])
    assert "every output has the same bytes" in run.call("--verify", "--frames", 1).stderr
    if run.backend != "cuda":
        assert "x12 pixels" in run.call("--explain=cuda").stdout


@pytest.mark.parametrize("dtype, shape, side", [("f4", (70, 251), 63), ("u2", (250, 205), 45)])
def test_a_large_ellipse_streams_its_rows_from_shared_memory(run, dtype, shape, side):
    image = RANDOM.randint(0, 1 << 16, shape).astype(dtype)
    footprint = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))
    got = results(run, image, b={"op": "erode", "shape": "ellipse", "size": side})["b"]
    assert_same_bytes(got, cv2.erode(image, footprint))
    if run.backend != "cuda":
        assert "that stream their rows" in run.call("--explain=cuda").stdout
