"""The node as ROS sees it. These need ROS 2 and the installed package: `colcon test` runs them."""

import os
import signal

import numpy as np
import pytest
import yaml
from composition_interfaces.srv import UnloadNode
from diagnostic_msgs.msg import DiagnosticStatus
from nav_msgs.msg import OccupancyGrid
from pipeline_runtime_ros.msg import Tensor
from samples import GAIN, GRAY, HALF, LATCHED, camera_info, cloud, header, holds, image, png, transform
from sensor_msgs.msg import CameraInfo, Image, PointCloud2, PointField


def test_an_image_with_padded_big_endian_rows(robot):
    robot.start("p", GAIN)
    samples = GRAY.astype("<u2") * 300
    result = robot.answer(Image, "/p/out/gain", {"/p/in/camera": image(samples.astype(">u2"), "mono16", padding=3)})
    assert result == image(samples * 2, "mono16")


def test_it_rebuilds_for_another_size_encoding_and_calibration(robot):
    robot.start("p", HALF, remap=["~/in/camera:=/front/image_raw"])
    assert robot.answer(Image, "/p/out/half", {"/front/image_raw": image(GRAY)}) == image(GRAY[::2, ::2].copy())
    color = np.arange(48, dtype=np.uint8).reshape(4, 4, 3)
    result = robot.answer(Image, "/p/out/half", {"/front/image_raw": image(color, "bgr8")}, holds(color[::2, ::2]))
    assert (result.encoding, result.width, result.step) == ("bgr8", 2, 6)

    for focal in 4.0, 6.0:
        sending = {"/front/image_raw": image(GRAY), "/front/camera_info": camera_info(focal, distortion=-0.1)}
        info = robot.answer(CameraInfo, "/p/out/half/camera_info", sending, lambda got, f=focal: got.k[0] == f / 2)
        assert (info.header, info.width, info.height, info.d[0]) == (header(), 4, 3, -0.1)
        assert list(info.p) == [focal / 2, 0, 2, -0.25, 0, focal / 2, 1, 0, 0, 0, 1, 0]


def test_depth_becomes_a_point_cloud(robot):
    pipeline = "{inputs: {depth: {}}, stages: [{op: convert_depth}, {op: points}], outputs: [points]}"
    robot.start("p", pipeline, remap=["~/in/depth/camera_info:=/elsewhere"])
    depth = np.full((6, 8), 2000, np.uint16)
    depth[0, 0] = 0
    sending = {"/p/in/depth": image(depth, "16UC1")}
    assert robot.status("p", "needs a camera", sending)[0].level == DiagnosticStatus.ERROR

    points = robot.answer(PointCloud2, "/p/out/points", sending | {"/elsewhere": camera_info()})
    assert (points.header, points.height, points.width, points.point_step, points.row_step) == (header(), 6, 8, 12, 96)
    assert points.fields == [
        PointField(name=name, offset=4 * i, datatype=PointField.FLOAT32, count=1) for i, name in enumerate("xyz")
    ]
    y, x = np.mgrid[:6, :8]
    expected = np.dstack([(x - 4) / 2, (y - 2) / 2, np.full((6, 8), 2)])
    expected[0, 0] = np.nan
    np.testing.assert_allclose(np.frombuffer(points.data, np.float32).reshape(6, 8, 3), expected, rtol=1e-6)


def test_live_parameters(robot):
    robot.start("p", GAIN, {"gain.factor": 3, "gain.offset": "none", "gain.factr": 1})
    sending = {"/p/in/camera": image(GRAY)}
    assert robot.answer(Image, "/p/out/gain", sending) == image(GRAY * 3)
    assert "'gain.offset' takes numbers" in robot.log("p")
    assert "'gain.factr' is not a live parameter" in robot.log("p")

    assert robot.set("p", {"gain.factor": 4.0, "gain.offset": 1}).successful
    robot.answer(Image, "/p/out/gain", sending, holds(GRAY * 4 + 1))
    for bad, cause in ([1.0, 2.0], "gain"), ("high", "takes numbers"):
        refusal = robot.set("p", {"gain.factor": 5.0, "gain.offset": bad})
        assert (refusal.successful, cause in refusal.reason) == (False, True), refusal.reason
    assert not robot.set("p", {"config": "other.yaml"}).successful
    assert robot.get("p", "gain.factor").double_value == 4
    rebuilt = robot.answer(Image, "/p/out/gain", {"/p/in/camera": image(GRAY[:2])}, lambda got: got.height == 2)
    assert rebuilt == image(GRAY[:2] * 4 + 1)


def test_dumped_parameters_start_another_node(robot):
    robot.start("p", GAIN)
    robot.answer(Image, "/p/out/gain", {"/p/in/camera": image(GRAY)})
    assert robot.set("p", {"gain.factor": 3}).successful
    robot.start("q", GAIN, robot.dump("p"))
    assert robot.answer(Image, "/q/out/gain", {"/q/in/camera": image(GRAY)}) == image(GRAY * 3)


def test_a_parameter_that_no_longer_fits_goes_back(robot):
    robot.start("p", "{inputs: {camera: {}}, stages: [{op: crop, size: 2}], outputs: [crop]}", {"crop.y": 4})
    assert holds(GRAY[4:, :2])(robot.answer(Image, "/p/out/crop", {"/p/in/camera": image(GRAY)}))
    robot.answer(Image, "/p/out/crop", {"/p/in/camera": image(GRAY[:3])}, holds(GRAY[:2, :2]))
    assert robot.get("p", "crop.y").double_value == 0


def test_diagnostics(robot):
    robot.start("p", GAIN, CUDA_VISIBLE_DEVICES="")
    robot.status("p", "nothing arrives for 'camera'")
    robot.answer(Image, "/p/out/gain", {"/p/in/camera": image(GRAY)})
    cut = image(GRAY)
    cut.height += 1
    status, values = robot.status("p", "is cut off", {"/p/in/camera": cut})
    assert (status.level, "fell back to the CPU" in status.message) == (DiagnosticStatus.WARN, True)
    assert (values["backend"], int(values["dropped: malformed"]) > 0) == ("cpu", True)
    assert any("kernel gain" in key and value.startswith("p50") for key, value in values.items())


def test_an_image_also_lies_beside_its_camera_info(robot):
    robot.start("p", HALF)
    robot.start(
        "q",
        "{inputs: {small: {}}, stages: [{op: undistort}], outputs: [undistort]}",
        remap=["~/in/small:=/p/out/half/image"],
    )
    sending = {"/p/in/camera": image(GRAY), "/p/in/camera/camera_info": camera_info()}
    assert robot.answer(Image, "/p/out/half/image", sending) == robot.answer(Image, "/p/out/half", sending)
    assert robot.answer(CameraInfo, "/q/out/undistort/camera_info", sending).k[0] == 2


def test_a_rectified_input_has_the_camera_of_p(robot):
    robot.start("p", HALF, {"set": ["camera.rectified=true"]})
    raw = camera_info(distortion=-0.1)
    raw.k[0] = raw.k[4] = 9.0
    info = robot.answer(
        CameraInfo, "/p/out/half/camera_info", {"/p/in/camera": image(GRAY), "/p/in/camera/camera_info": raw}
    )
    assert (list(info.k), list(info.d), info.p[3]) == ([2, 0, 2, 0, 2, 1, 0, 0, 1], [0] * 5, -0.25)


@pytest.mark.parametrize("topic", ["/front/image_raw/compressed", "/front/packed"])
def test_a_compressed_image(robot, topic):
    robot.start("p", HALF, remap=[f"~/in/camera:={topic}"])
    robot.until(lambda: robot.node.count_subscribers(topic))
    rgb = np.arange(144, dtype=np.uint8).reshape(6, 8, 3)
    sending = {topic: png(rgb), "/front/camera_info": camera_info()}
    assert robot.answer(Image, "/p/out/half", sending) == image(rgb[::2, ::2, ::-1].copy(), "bgr8")
    assert robot.answer(CameraInfo, "/p/out/half/camera_info", sending).k[0] == 2


def test_a_list_comes_and_goes_as_a_cloud_or_as_a_tensor(robot):
    pipeline = """
        inputs: {a: {columns: [ring, z], capacity: 8}}
        stages: [{name: high, op: filter, where: z > 1}]
        outputs: [high]
    """
    robot.start("p", pipeline)
    robot.start("q", pipeline, {"set": ["high.where=z > 2"]}, remap=["~/in/a:=/p/out/high"])
    sending = {"/p/in/a": cloud([[0, 0, 2], [0, 0, 1], [0, 0, 3]])}
    high = robot.answer(PointCloud2, "/p/out/high/points", sending)
    assert (high.header, high.width, high.height, high.point_step, high.row_step) == (header(), 2, 1, 8, 16)
    assert [(field.name, field.offset, field.datatype) for field in high.fields] == [
        ("ring", 0, PointField.FLOAT32),
        ("z", 4, PointField.FLOAT32),
    ]
    assert holds(np.float32([[0, 2], [2, 3]]))(high)
    assert holds(np.float32([[2, 3]]))(robot.answer(Tensor, "/q/out/high", sending))
    robot.answer(PointCloud2, "/p/out/high/points", {"/p/in/a": cloud([])}, lambda got: got.width == 0)
    robot.status("p", "capacity of input 'a' is 8", {"/p/in/a": cloud(np.zeros((9, 3)))})


def test_a_topic_of_another_type_is_named(robot):
    robot.start("p", GAIN)
    robot.until(
        lambda: "/p/in/camera: it carries sensor_msgs/msg/PointCloud2" in robot.log("p"), {"/p/in/camera": cloud([])}
    )


@pytest.mark.parametrize("container", ["", "/box"])
def test_a_pose_comes_from_tf_at_the_stamp(robot, container):
    pipeline = """
        inputs: {lidar: {columns: [x, y, z], capacity: 8}, pose: {}}
        stages:
          - {name: hits, op: height_map, in: lidar, fn: count, pose: {from: pose},
             origin: [-1, 0], resolution: 2, size: 4x2}
          - {name: cost, op: expr, formula: 254 * hits, type: u8}
        outputs: [cost]"""
    parameters = {
        "poses": ["pose=odom"],
        "qos_overrides": {"/p/out/cost/grid": {"publisher": {"durability": "transient_local"}}},
    }
    file = robot.write(yaml.safe_dump({"/p": {"ros__parameters": parameters}}))
    if container:
        robot.execute("box", "rclcpp_components", "component_container")
        assert robot.launch("p", pipeline, f"params_file:={file}", f"container:={container}").wait(60) == 0
    else:
        robot.launch("p", pipeline, f"params_file:={file}")
    sending = {"/p/in/lidar": cloud([[3, 0, 0]], stamp=3 * 10**9, frame="laser")}
    status, values = robot.status("p", "no transform from 'laser' to 'odom'", sending)
    assert (status.level, values["frames"], int(values["dropped: no_transform"]) > 0) == (
        DiagnosticStatus.WARN,
        "0",
        True,
    )

    # The lidar looks to the left, and at its stamp the robot is at x = 4.
    robot.send("/tf_static", transform("base", "laser", [0, 0, 1], [0, 0, 0.5**0.5, 0.5**0.5]), LATCHED)
    moves = [transform("odom", "base", [x, 0, 0], stamp=seconds * 10**9) for seconds, x in [(1, 0), (4, 6)]]
    moves[0].transforms += moves[1].transforms
    robot.answer(Image, "/p/out/cost", sending | {"/tf": moves[0]})
    heard = robot.listen(OccupancyGrid, "/p/out/cost/grid", LATCHED)
    grid = robot.until(lambda: heard)[0]
    assert (grid.header, grid.info.resolution, grid.info.width, grid.info.height) == (
        header(3 * 10**9, "odom"),
        2,
        4,
        2,
    )
    assert (grid.info.origin.position.x, grid.info.origin.position.y, grid.info.origin.orientation.w) == (-1, 0, 1)
    assert list(grid.data) == [0, 0, 0, 0, 0, 0, 100, 0]


def test_two_cameras_of_which_one_stops(robot):
    pipeline = "{inputs: {left: {}, right: {}}, stages: [{op: add, in: [right, left]}], outputs: [add]}"
    robot.start("p", pipeline, {"sync_tolerance_ms": 5, "sync_timeout_ms": 200.0})
    pair = {"/p/in/left": image(GRAY, stamp=10**9, frame="left"), "/p/in/right": image(GRAY, stamp=1003 * 10**6)}
    assert robot.answer(Image, "/p/out/add", pair) == image(GRAY * 2, stamp=1003 * 10**6)

    alone = {"/p/in/right": image(GRAY * 2, stamp=2 * 10**9)}
    assert robot.answer(Image, "/p/out/add", alone, holds(GRAY * 3)).header == header(2 * 10**9)
    assert int(robot.status("p", "'left' is late", alone)[1]["reused: left"]) > 0


def test_one_pipeline_feeds_another_in_a_second_process(robot):
    first = """
        inputs: {camera: {}}
        stages: [{name: half, op: resize, factor: 0.5, method: nearest}, {name: levels, op: histogram, in: camera}]
        outputs: [half, levels]"""
    second = """
        inputs: {picture: {}, levels: {type: u32, shape: [256]}}
        stages: [{name: straight, op: undistort, in: picture}, {name: twice, op: add, in: [levels, levels]}]
        outputs: [straight, twice]"""
    robot.launch("first", first, "inputs:=camera=/front/image_raw")
    robot.launch("second", second, "inputs:=picture=/first/out/half,levels=/first/out/levels")
    sending = {"/front/image_raw": image(GRAY), "/front/camera_info": camera_info()}
    assert robot.answer(Image, "/second/out/straight", sending) == image(GRAY[::2, ::2].copy())
    assert robot.answer(CameraInfo, "/second/out/straight/camera_info", sending).k[0] == 2
    twice = robot.answer(Tensor, "/second/out/twice", sending)
    assert (twice.header, twice.type, list(twice.shape)) == (header(), "u32", [256])
    assert np.array_equal(np.frombuffer(twice.data, np.uint32), 2 * np.bincount(GRAY.ravel(), minlength=256))


def test_two_pipelines_in_one_container(robot):
    robot.execute("box", "rclcpp_components", "component_container")
    planes = "{inputs: {small: {}}, stages: [{op: crop, x: 1, size: 2}, {op: planar}], outputs: [planar]}"
    parameters = robot.write("/first: {ros__parameters: {set: [half.factor=1]}}")
    assert robot.launch("first", HALF, "container:=/box", f"params_file:={parameters}").wait(60) == 0
    assert robot.launch("second", planes, "container:=/box", "inputs:=small=/first/out/half").wait(60) == 0
    tensor = robot.answer(Tensor, "/second/out/planar", {"/first/in/camera": image(GRAY)})
    assert (list(tensor.shape), bytes(tensor.data)) == ([1, 2, 2], GRAY[:2, 1:3].tobytes())
    assert list(tensor.transforms) == [1, 0, 1, 0, 1, 0, 0, 0, 1]

    assert robot.call(UnloadNode, "/box/_container/unload_node", unique_id=2).success
    assert robot.answer(Image, "/first/out/half", {"/first/in/camera": image(GRAY)}) == image(GRAY)


@pytest.mark.parametrize(
    ("pipeline", "parameters", "cause"),
    [
        (GAIN, {"config": "absent.yaml"}, "absent.yaml"),
        ("{inputs: [", {}, ".yaml:1:"),
        (GAIN, {"set": ["a"]}, "KEY="),
        (GAIN, {"poses": ["pose=odom"]}, "'poses' names 'pose'"),
        (GAIN, {"qos_overrides./p/in/camera.subscription.durability": "long"}, "durability"),
    ],
)
def test_a_mistake_stops_the_node_with_its_cause(robot, pipeline, parameters, cause):
    assert robot.start("p", pipeline, parameters).wait(60) == 2
    assert cause in robot.log("p")


def test_an_interrupt_during_the_start_is_no_mistake(robot):
    config = robot.folder / "pipe.yaml"
    os.mkfifo(config)
    process = robot.start("p", GAIN, {"config": str(config)})
    with config.open("w") as pipe:  # It opens when the node reads it, half way through its constructor.
        process.send_signal(signal.SIGINT)
        robot.until(lambda: "signal_handler" in robot.log("p"))
        pipe.write(GAIN)
    assert process.wait(60) == 0, robot.log("p")
