"""The examples' launch files. A bag's messages through the node give the same bytes as the bag through pipeline-run."""

import re
import shlex
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import yaml
from ament_index_python import get_package_share_path
from conftest import PACKAGE
from nav_msgs.msg import OccupancyGrid
from rclpy.serialization import serialize_message
from samples import LATCHED, cloud, header, image, png, transform
from sensor_msgs.msg import CameraInfo, Image, PointCloud2
from vision_msgs.msg import Detection2DArray

STAMPS = [seconds * 10**9 for seconds in range(1, 5)]


def write_bag(path, frames):
    """In rosbag2's SQLite storage, as far as a reader needs it. A frame maps topics to messages."""
    with closing(sqlite3.connect(path)) as bag, bag:
        bag.execute("CREATE TABLE topics(id INTEGER PRIMARY KEY, name, type, serialization_format)")
        bag.execute("CREATE TABLE messages(id INTEGER PRIMARY KEY, topic_id, timestamp, data)")
        for number, (topic, first) in enumerate(frames[0].items()):
            bag.execute(
                "INSERT INTO topics VALUES (?, ?, ?, 'cdr')", (number, topic, f"sensor_msgs/msg/{type(first).__name__}")
            )
            rows = [(number, time, serialize_message(frame[topic])) for time, frame in enumerate(frames)]
            bag.executemany("INSERT INTO messages VALUES (NULL, ?, ?, ?)", rows)


def through_pipeline_run(robot, example, frames, inputs, outputs, *options):
    """Each output's array for each frame after the first."""
    write_bag(robot.folder / "run.db3", frames)
    command = [
        "pipeline-run",
        get_package_share_path(PACKAGE) / "pipelines" / f"{example}.yaml",
        "--no-profile",
        *options,
    ]
    command += [f"--input={name}=run.db3#{topic}" for name, topic in inputs.items()]
    command += [f"--output={name}={name}_%d.npy" for name in outputs]
    subprocess.run(command, cwd=robot.folder, check=True)
    return [[np.load(robot.folder / f"{name}_{k}.npy") for k in range(1, len(frames))] for name in outputs]


def through_node(robot, example, frames, outputs, *arguments):
    """Each topic's message for each frame after the first, which is sent until all are connected."""
    robot.spawn(example, "ros2", "launch", PACKAGE, f"{example}.launch.py", *arguments)
    heard = [robot.listen(kind, f"/{example}/out/{topic}") for topic, kind in outputs.items()]
    robot.until(lambda: all(heard), frames[0])
    robot.status(example, "nothing arrives")
    for stamp, frame in zip(STAMPS[1:], frames[1:], strict=True):
        for topic, message in frame.items():
            robot.send(topic, message)
        robot.until(lambda at=stamp: all(each[-1].header.stamp == header(at).stamp for each in heard))
    return [each[1 - len(frames) :] for each in heard]


def assert_same_bytes(messages, arrays):
    assert [bytes(message.data) for message in messages] == [array.tobytes() for array in arrays]


def write_detector(path):
    """Each quarter of the image has a box, whose two scores are its mean red and blue."""
    onnx = pytest.importorskip("onnx")
    make, arrays = (pytest.importorskip(f"onnx.{name}") for name in ("helper", "numpy_helper"))
    boxes = [[160, 480, 160, 480], [260, 260, 380, 380], [100] * 4, [60] * 4, [0] * 4, [0] * 4]
    weights = {
        "shape": np.int64([1, 3, 4]),
        "pick": np.float32([[0, 0, 0]] * 4 + [[1, 0, 0], [0, 0, 1]]),
        "boxes": np.float32(boxes),
    }
    nodes = [
        make.make_node("AveragePool", ["images"], ["quarters"], kernel_shape=[320, 320], strides=[320, 320]),
        make.make_node("Reshape", ["quarters", "shape"], ["colors"]),
        make.make_node("MatMul", ["pick", "colors"], ["scores"]),
        make.make_node("Add", ["scores", "boxes"], ["head"]),
    ]
    ports = [
        [make.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)]
        for name, shape in [("images", [1, 3, 640, 640]), ("head", [1, 6, 4])]
    ]
    graph = make.make_graph(nodes, "quarters", *ports, [arrays.from_array(weights[name], name) for name in weights])
    onnx.save(make.make_model(graph, ir_version=8, opset_imports=[make.make_opsetid("", 14)]), str(path))


def nv12(rgb, **when):
    """Grey, as bright as the picture's red."""
    message = image(np.vstack([rgb[..., 0], np.full_like(rgb[::2, :, 0], 128)]), "nv12", **when)
    message.height = len(rgb)
    return message


@pytest.mark.parametrize(("topic", "encode"), [("/front/image_raw", nv12), ("/front/image_raw/compressed", png)])
def test_the_detector(robot, topic, encode):
    model, labels = robot.folder / "a model #1.onnx", robot.folder / "labels.txt"
    write_detector(model)
    labels.write_text("red thing\nblue thing\n")
    pictures = np.random.default_rng(1).integers(0, 40, (4, 64, 64, 3), np.uint8)
    pictures[1, :32, :32, 0] = 230
    pictures[3, 32:, :, ::2] = 150, 250
    frames = [{topic: encode(picture, stamp=stamp)} for picture, stamp in zip(pictures, STAMPS, strict=True)]
    files = [f'--set=head.model="{model}"', f"--set=boxes.labels={labels}"]
    boxes, shown = through_pipeline_run(robot, "detector", frames, {"camera": topic}, ["boxes", "shown"], *files)
    outputs = {"boxes/detections": Detection2DArray, "shown/image": Image}
    found, images = through_node(
        robot, "detector", frames, outputs, f"camera:={topic}", f"model:={model}", f"labels:={labels}"
    )

    assert_same_bytes(images, shown)
    assert [len(each.detections) for each in found] == [1, 0, 2]
    for message, rows in zip(found, boxes, strict=True):
        for box, (x1, y1, x2, y2, score, kind) in zip(message.detections, rows.tolist(), strict=True):
            at, [result] = box.bbox.center.position, box.results
            assert (at.x, at.y, box.bbox.size_x, box.bbox.size_y) == ((x1 + x2) / 2, (y1 + y2) / 2, x2 - x1, y2 - y1)
            assert (result.hypothesis.class_id, result.hypothesis.score) == (
                ["red thing", "blue thing"][int(kind)],
                score,
            )
            assert box.header == message.header


def stereo_info(baseline):
    k = np.float64([[100, 0, 96], [0, 100, 32], [0, 0, 1]])
    p = np.hstack([k, [[-100 * baseline], [0], [0]]])
    lens = {"distortion_model": "plumb_bob", "d": [-0.01, 0.0, 0.0, 0.0, 0.0]}
    return CameraInfo(width=192, height=64, k=k.ravel(), r=np.eye(3).ravel(), p=p.ravel(), **lens)


@pytest.mark.parametrize(("camchain", "metres"), [(False, 1.25), (True, 2.5)])
def test_stereo(robot, camchain, metres):
    wall = np.random.default_rng(2).integers(0, 256, (32, 128), np.uint8).repeat(2, 0).repeat(2, 1)
    frames = []
    for k, stamp in enumerate(STAMPS):  # The first is black, so that repeating it starts no track.
        views = {f"/cam{n}/image_raw": wall[:, 8 * n + k :][:, :192] * (k > 0) for n in (0, 1)}
        infos = {f"/cam{n}/camera_info": stereo_info(0.1 * n) for n in (0, 1)}
        frames.append(infos | {topic: image(view, stamp=stamp) for topic, view in views.items()})
    chain = robot.folder / "camchain.yaml"
    camera = {
        "camera_model": "pinhole",
        "intrinsics": [100, 100, 96, 32],
        "resolution": [192, 64],
        "distortion_model": "radtan",
        "distortion_coeffs": [0, 0, 0, 0],
    }
    step = [[1, 0, 0, -0.2], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]
    chain.write_text(yaml.safe_dump({"cam0": camera, "cam1": camera | {"T_cn_cnm1": step}}))
    options = [f"--set=left.calibration={chain}#cam0", f"--set=right.calibration={chain}#cam1"] if camchain else []

    inputs = {"left": "/cam0/image_raw", "right": "/cam1/image_raw"}
    tracks, depths = through_pipeline_run(robot, "stereo", frames, inputs, ["tracks", "disparity.depth"], *options)
    outputs = {"tracks/points": PointCloud2, "disparity/depth/image": Image}
    points, images = through_node(robot, "stereo", frames, outputs, *([f"camchain:={chain}"] if camchain else []))
    assert_same_bytes(points, tracks)
    assert_same_bytes(images, depths)
    assert [field.name for field in points[-1].fields] == ["x", "y", "id", "age", "u", "v"]
    assert tracks[-1][:, 3].max() == 2
    assert np.nanmedian(depths[-1]) == pytest.approx(metres, rel=0.03)


def test_the_cost_map(robot):
    scans = np.random.default_rng(3).uniform([-9, -9, -1], [9, 9, 2], (4, 100, 3)).repeat(2, axis=1)
    frames = [{"/points": cloud(scan, stamp=stamp, frame="laser")} for scan, stamp in zip(scans, STAMPS, strict=True)]
    np.save(robot.folder / "pose.npy", np.float32([[-1, 0, 0, 0.25], [0, -1, 0, 0], [0, 0, 1, 0.5], [0, 0, 0, 1]]))
    robot.send("/tf_static", transform("floor", "laser", [0.25, 0, 0.5], [0, 0, 1, 0]), LATCHED)
    [costs] = through_pipeline_run(robot, "costmap", frames, {"lidar": "/points"}, ["cost"], "--input=pose=pose.npy")
    grids, images = through_node(
        robot, "costmap", frames, {"cost/grid": OccupancyGrid, "cost/image": Image}, "frame:=floor"
    )

    assert_same_bytes(images, costs)
    scale = np.int8([0, *np.linspace(1, 98, 252), 99, 100, -1])
    assert_same_bytes(grids, [scale[cost] for cost in costs])
    assert set(grids[0].data) > {0, 99, 100}
    info = grids[0].info
    assert (grids[0].header.frame_id, info.width, info.height, info.origin.position.x) == ("floor", 400, 400, -10)
    assert info.resolution == pytest.approx(0.05)


def test_the_tutorials_node(robot, monkeypatch):
    page = (Path(__file__).parents[3] / "docs/tutorial.md").read_text()
    monkeypatch.chdir(robot.folder)
    Path("detect.yaml").write_text(re.search(r"# detect.yaml.*?(?=```)", page, re.DOTALL)[0])
    write_detector("yolo11n.onnx")
    Path("coco.txt").write_text("red thing\nblue thing\n")
    robot.spawn("pipeline", *shlex.split(re.search("^ros2 launch .*", page, re.MULTILINE)[0]))
    sending = {"/camera/image_raw": image(np.full((64, 64, 3), [100, 0, 0], np.uint8), "rgb8")}
    boxes, shown = re.findall("`(/pipeline/out/.*?)`", page)
    assert len(robot.answer(Detection2DArray, boxes, sending).detections) == 4
    assert robot.answer(Image, shown, sending).width == 64
    change = [*shlex.split(re.search("`(ros2 param set .*?)`", page)[1]), "--no-daemon", "--spin-time", "2"]
    robot.until(lambda: subprocess.run(change, check=False).returncode == 0)  # It may not discover the node in time.
    robot.answer(Detection2DArray, boxes, sending, lambda found: not found.detections)
