"""Lists as arrays of their length, and frames with bad parameters."""

import numpy as np
import pytest
from device import DlpackArray, Stream
from harness import assert_close
from isolation import describe, isolated, pr

POINTS = np.float32([[1, 2, 3], [4, 5, 0], [7, 8, 9], [10, 11, 12]])
LIST = "a: {columns: [x, y, z], capacity: 4, source: '*.bin'}"
FILTER = "{name: high, op: filter, where: z > 2}"


def high(points):
    return points[points[:, 2] > 2]


@isolated()
def test_arrays_have_their_frames_length(backend):
    pipeline = pr.Pipeline(describe(backend, LIST, FILTER, "a, high"))
    pinned = pipeline.allocate_input("a")
    pinned[:] = POINTS
    frames = [POINTS, POINTS[:0], pinned[1:3], np.asfortranarray(POINTS[:3]), np.zeros((0, 3), "f4"), POINTS[::-3]]
    for frame, result in zip(frames, [pipeline.run(frame) for frame in frames], strict=True):
        assert_close(result["a"], frame)
        assert_close(result["high"], high(frame))
    for wrong, said in (np.tile(POINTS, (2, 1)), "capacity is 4"), (POINTS[:, :2], r"must be float32\[up to 4, 3\]"):
        with pytest.raises(pr.FrameError, match=said):
            pipeline.run(wrong)
    assert (pipeline.inputs["a"].columns, pipeline.outputs["high"].shape) == (("x", "y", "z"), (4, 3))
    listed = {"type": "f32", "shape": [4, 3], "columns": ["x", "y", "z"], "capacity": 4}
    assert pipeline.report()["outputs"] == {"a": listed | {"full_frames": 1}, "high": listed | {"full_frames": 0}}

    for k, frame in enumerate(frames):
        frame.tofile(f"{k}.bin")
    for frame, result in zip(frames, pipeline.play(), strict=True):
        assert_close(result["a"], frame)


@isolated("standin", "cuda")
def test_enqueue_fills_the_capacity_and_the_count(backend):
    pipeline, stream = pr.Pipeline(describe(backend, LIST, FILTER, "high, high.count")), Stream()
    outputs = {"high": DlpackArray(np.ones((4, 3), "f4"), stream), "high.count": DlpackArray(np.int32([9]), stream)}
    pipeline.enqueue(DlpackArray(POINTS[:3], stream), outputs, stream)
    assert_close(outputs["high"].read(stream), np.pad(high(POINTS[:3]), ((0, 2), (0, 0))))
    assert outputs["high.count"].read(stream) == [2]


@isolated("cpu")
def test_a_still_list_and_a_pose_for_each_frame(backend):
    POINTS[:2].tofile("still.bin")
    for k, height in enumerate([1, np.nan, 2, np.nan, np.inf]):
        np.save(f"{k}.npy", np.float32([[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, height]]))
    stage = "{name: map, op: height_map, in: a, pose: {from: pose}, origin: [-1, 0], resolution: 9, size: 1}"
    description = describe(backend, "a: {source: still.bin}, pose: {source: '*.npy'}", stage, "map, a")
    description.set_input("a", pr.TensorInfo("f4", (9, 3), columns=("x", "y", "z")))
    pipeline = pr.Pipeline(description)
    results = list(pipeline.play())
    assert [result.has_bad_parameters for result in results] == [False, True, False, True, True]
    assert (results[2]["map"].item(), len(results[4]["a"]), pipeline.report()["bad_parameters"]) == (5, 2, 3)
    assert (pipeline.outputs["map"].origin, pipeline.outputs["map"].resolution) == ((-1, 0), 9)
    assert pipeline.report()["outputs"]["map"]["origin"] == [-1, 0]
