"""Descriptions, their mistakes, the report and the logs."""

import json
import logging
import os
import pickle
import signal

import numpy as np
import pytest
from harness import ROOT
from isolation import describe, doubler, pr, python

CAMERA = [[50, 0, 31.5], [0, 50, 23.5], [0, 0, 1]]


def test_a_file_is_described_without_being_built():
    description = pr.Description(ROOT / "pipelines/edges.yaml")
    description.set_image("camera", "bgr8", width=64, height=48)
    description.add_output("slope")
    assert (description.name, description.inputs) == ("edges", ["camera"])
    assert description.outputs == ["edges", "levels", "slope"]
    found = {name: (tensor.dtype, tensor.shape) for name, tensor in description.check().items()}
    assert found == {"edges": ("u1", (48, 64)), "levels": ("u4", (256,)), "slope": ("i2", (48, 64))}
    assert "u8[48, 64, 3]" in description.explain()


@pytest.mark.parametrize(
    "kernel", ["[[0, 1e-05, 0]]", [[0, 1e-5, 0]], np.array([[0, 1e-5, 0]]), [(0, np.float64(1e-5), 0)]]
)
def test_a_setting_is_text_or_a_value(kernel):
    description = describe("cpu", "a: {}", "{name: b, op: convolve, kernel: [1]}", "b", fuse=False)
    description.set_input("a", pr.TensorInfo(np.float32, (2, 3)))
    description.set("b.kernel", kernel)
    assert (pr.Pipeline(description).run(np.ones((2, 3), "f4"))["b"] == np.float32(1e-5)).all()


def test_a_source_feeds_a_constant(tmp_path):
    np.save(tmp_path / "gain.npy", np.float32([2, 3]))
    inputs = "a: {type: f32, shape: [2]}, gain: {constant: true}"
    description = describe("cpu", inputs, "{op: multiply, in: [a, gain]}", "multiply")
    description.set_source("gain", tmp_path / "gain.npy")
    assert pr.Pipeline(description).run(np.float32([5, 7]))["multiply"].tolist() == [10, 21]


def test_mistakes_raise_with_place_and_fix(tmp_path):
    with pytest.raises(pr.ConfigError, match=r"pipeline.yaml:2:\d+: .*did you mean 'gaussian'"):
        describe("cpu", "a: {format: mono8, size: 8}", "{name: b, op: gausian}", "b").check()
    with pytest.raises(pr.ConfigError, match="caf.*yaml"):
        pr.Pipeline(tmp_path / os.fsdecode(b"caf\xe9.yaml"))
    description = describe("cpu", "a: {}", "{op: relu}", "relu")
    with pytest.raises(pr.ConfigError, match="cannot be float64"):
        description.set_input("a", pr.TensorInfo(float, (2,)))
    with pytest.raises(pr.ConfigError, match="camera_matrix has the shape .4,."):
        description.set_calibration("a", width=8, height=8, camera_matrix=[1, 1, 0, 0])


def test_each_result_has_its_own_transform_and_camera_matrix():
    description = describe("cpu", "a: {format: mono8, size: 64x48}", "{op: crop, size: 16x8, x: 4}", "crop")
    description.set_calibration("a", width=64, height=48, camera_matrix=CAMERA)
    pipeline, image = pr.Pipeline(description), np.zeros((48, 64), "u1")
    pipeline.submit(image)
    pipeline.set("crop.x", 10)
    pipeline.submit(image)
    for x, tensors in (4, pipeline.wait().tensors), (10, pipeline.wait().tensors), (10, pipeline.outputs):
        assert tensors["crop"].transform.tolist() == [[1, 0, x], [0, 1, 0], [0, 0, 1]]
        assert tensors["crop"].camera_matrix.tolist() == [[50, 0, 31.5 - x], *CAMERA[1:]]


def test_a_stack_has_a_matrix_for_each_image():
    inputs = "a: {format: mono8, size: 8}, b: {format: mono8, size: 8}"
    stack = describe("cpu", inputs, "{op: stack, in: [a, b]}", "stack").check()["stack"]
    assert (stack.stacked, stack.transform.shape, stack.camera_matrix) == (True, (2, 3, 3), None)


def assert_within(ours, theirs, key=""):
    """Each entry is in the command line's report, which adds some about its sources. Measurements may differ."""
    if key == "alone_us":
        assert ours.keys() == theirs.keys()
    elif isinstance(ours, dict):
        for name, value in ours.items():
            assert_within(value, theirs[name], name)
    elif isinstance(ours, list):
        for pair in zip(ours, theirs, strict=True):
            assert_within(*pair, key)
    elif key not in ("mean", "p50", "p90", "p99", "max", "fps", "pinned_bytes", "device_bytes"):
        assert ours == theirs, key


def test_the_report_is_the_command_lines(run):
    backend = "cpu" if run.backend == "cpu" else "cuda"
    camera = {"format": "mono8", "size": "64x48", "calibration": {"fx": 50, "fy": 50, "cx": 31.5, "cy": 23.5}}
    run.write({"a": camera}, [{"op": "crop", "size": 16, "x": 4}, {"op": "histogram"}], ["crop", "histogram"])
    assert run.call("--frames", 3, "--report", "report.json").returncode == 0
    done = python(
        run,
        f"""
        import json, numpy as np, pipeline_runtime as pr
        description = pr.Description("p.yaml")
        description.set("runtime.backend", {backend!r})
        pipeline, image = pr.Pipeline(description), np.zeros((48, 64), "u1")
        for _ in range(3):
            pipeline.run(image)
        pipeline.profile(image)
        print(json.dumps(pipeline.report()))
        """,
    )
    report, wanted = json.loads(done.stdout), run.report
    assert report["latency_us"]["p50"] > 0 and all(stage["alone_us"]["count"] > 0 for stage in report["stages"])
    for each in report, wanted:
        each["steps"] = [step for step in each["steps"] if step["kind"] == "kernel"]  # The CLI's inputs are pinned.
    assert_within(report, wanted)
    assert {"backend", "device", "frames", "dropped", "late", "fps", "device_bytes"} <= report.keys()
    assert report["outputs"] == wanted["outputs"]


def test_kernels_are_compiled_ahead(standin):
    code = "from isolation import *; print(describe('cuda', 'a: {type: u8, shape: [4]}', '{op: relu}', 'relu')"
    assert python(standin, code + ".compile('sm_87'))").stdout == "1\n"
    assert any((standin.folder / "cache").iterdir())


def test_logs_go_to_logging(caplog, capfd):
    with caplog.at_level(logging.INFO, "pipeline_runtime"):
        doubler("cpu")
    assert [(record.name, record.levelname) for record in caplog.records] == [("pipeline_runtime", "INFO")]
    assert "1 kernel(s)" in caplog.text and capfd.readouterr() == ("", "")


@pytest.fixture
def interruptible():
    """A shell's background job starts with SIGINT ignored, and Python then installs no handler."""
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, inherited)


@pytest.mark.usefixtures("interruptible")
def test_ctrl_c_while_a_pipeline_loads_is_a_keyboard_interrupt(caplog, monkeypatch):
    monkeypatch.setattr(
        logging.getLogger("pipeline_runtime"), "filters", [lambda _: signal.raise_signal(signal.SIGINT)]
    )
    with caplog.at_level(logging.INFO, "pipeline_runtime"), pytest.raises(KeyboardInterrupt):
        doubler("cpu")


def test_pickling_is_refused_under_every_protocol():
    description = describe("cpu", "a: {type: u8, shape: [1]}", "{op: relu}", "relu")
    for protocol in range(pickle.HIGHEST_PROTOCOL + 1):
        for held in description, pr.Pipeline(description):
            with pytest.raises(TypeError, match="pickle"):
                pickle.dumps(held, protocol)


def test_a_pose_with_nan_is_refused_and_changes_nothing():
    keys = "pose: [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0]], origin: [0, 0], resolution: 1, size: 1"
    pipeline = pr.Pipeline(
        describe("cpu", "a: {type: f32, shape: [1, 3]}", f"{{op: height_map, {keys}}}", "height_map")
    )
    for key, value in ("pose", np.full((3, 4), np.nan)), ("origin", [0, np.inf]):
        with pytest.raises(pr.ConfigError, match=key):
            pipeline.set(f"height_map.{key}", value)
    assert pipeline.run(np.float32([[0.5, 0.5, 2]]))["height_map"].tolist() == [[2]]
