"""A live parameter that a tensor gives does what the same numbers do in the file."""

import numpy as np
import pytest
from harness import assert_close
from stages.sweep import Sweep, assert_refused, camera, noise, refusals, tensor

COLOR, GRAY, DEPTH = noise("u8", (9, 21, 3)), noise("u8", (16, 32)), noise("u16", (9, 21)) % 9
CASES = [
    (COLOR, "normalize", {"factor": 0.5, "mean": [1, 2, 3], "std": [2, 4, 8]}, {}),
    (noise("f32", (3, 5, 7)), "scale", {"factor": list(range(7)), "offset": -1}, {}),
    (GRAY, "threshold", {"value": 99.5}, {}),
    (noise("i8", (40,)), "threshold", {"value": -1e9}, {}),
    (noise("u32", (40,)), "threshold", {"value": 3e9}, {}),
    (noise("f32", (40,)), "relu", {"slope": 0.25, "max": 6}, {}),
    (GRAY, "lut", {"table": [0.5, 7, 9]}, {}),
    (COLOR, "color_matrix", {"matrix": [[1, 0.5, 0], [0, 0, 2]], "offset": [3, 4]}, {}),
    (COLOR, "crop", {"x": 5, "y": 2}, {"size": 4}),
    (COLOR, "warp", {"matrix": [[2, 0, -3], [1, 1, 0.5]]}, {}),
    (GRAY, "warp", {"matrix": [[0, 2, 1], [1, 0, 0], [0, 0, 2]]}, {}),
    (GRAY, "warp", {"matrix": [[1, 0, 1], [0, 1, 0], [0.125, 0, 1]]}, {"inverse": True}),
    (GRAY, "clahe", {"clip": 3}, {"tiles": 2}),
    (GRAY, "temporal", {"alpha": 0.25, "delta": 9}, {}),
    (DEPTH, "convert_depth", {"min": 0.003, "max": 0.007}, {"to": "depth32f"}),
    (GRAY, "colormap", {"range": [10, 200]}, {}),
]


def test_the_same_numbers_give_the_same_bytes(native):
    pairs = []
    with Sweep(native, frames=2) as sweep:
        for samples, op, live, fixed in CASES:
            source = sweep.input((samples[::-1].copy(), samples), **({"format": "depth16"} if samples is DEPTH else {}))
            given = {key: {"from": sweep.input(np.atleast_1d(np.float32(value)))} for key, value in live.items()}
            pairs.append([sweep.output(op, source, **keys, **fixed) for keys in (given, live)])
    for given, written in pairs:
        assert_close(sweep.results[given], sweep.results[written], name=given)
    assert native.report["bad_parameters"] == 0


def test_a_position_is_clamped_and_leaves_no_transform(run):
    with Sweep(run) as sweep:
        at = {"x": {"from": sweep.input(np.int32([999]))}, "y": {"from": sweep.input(np.float32([-2]))}}
        name = sweep.same(COLOR[:4, -4:], "crop", sweep.input(COLOR), size=4, **at)
    assert "transform" not in sweep.labels(name)


@pytest.mark.parametrize(
    ("op", "key", "good", "bad"),
    [
        ("normalize", "std", [1, 2, 3], [1, 0, 3]),
        ("temporal", "alpha", [1], [1.5]),
        ("scale", "factor", [1], [np.nan]),
        ("warp", "matrix", [[1, 0, 0], [0, 1, 0]], [[1, 2, 0], [2, 4, 0]]),
    ],
)
def test_numbers_that_would_be_refused_are_counted(native, op, key, good, bad):
    with Sweep(native, frames=4) as sweep:
        numbers = sweep.input(tuple(np.float32(each) for each in (good, bad, bad, good)))
        sweep.output(op, sweep.input(COLOR), **{key: {"from": numbers}})
    assert native.report["bad_parameters"] == 2


@refusals(
    (
        camera("bayer_rggb8"),
        [{"op": "reduce", "fn": "max"}, {"op": "crop", "in": "a", "size": 2, "x": {"from": "reduce"}}],
        "pattern",
    ),
    (camera("rgb8"), {"op": "scale", "factor": {"from": "b"}}, "24 numbers"),
    (camera("rgb8"), {"op": "threshold", "value": {"from": "b"}}, "is one number"),
    (camera("rgb8"), {"op": "threshold", "value": "b"}, "write {from: b}"),
    (camera("rgb8"), {"op": "warp", "matrix": {"from": "b"}}, "2 or 3 rows"),
    (tensor("u8", 1), {"op": "box", "in": "b", "size": {"from": "a"}}, "fixed at load"),
)
def test_refusals(cpu, inputs, stages, words):
    assert_refused(cpu, inputs, stages, words)
