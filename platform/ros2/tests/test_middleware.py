"""What the middleware delivers, and the QoS that the node asks of it."""

import signal

import numpy as np
import pytest
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy
from rclpy.utilities import get_rmw_implementation_identifier
from samples import BEST_EFFORT, GAIN, GRAY, HALF, LATCHED, camera_info, header, image
from sensor_msgs.msg import CameraInfo, Image

CORNER = "{inputs: {camera: {}}, stages: [{op: crop, size: 2}], outputs: [crop]}"


def test_an_input_follows_its_publishers(robot):
    robot.start("p", GAIN)
    robot.answer(Image, "/p/out/gain", {"/p/in/camera": image(GRAY)})
    assert robot.reliability("/p/in/camera") == [ReliabilityPolicy.RELIABLE]
    assert robot.get("p", "qos_overrides./p/in/camera.subscription.depth").integer_value == 1

    hasty = robot.node.create_publisher(Image, "/p/in/camera", BEST_EFFORT)
    heard = robot.listen(Image, "/p/out/gain")
    robot.until(lambda: hasty.publish(image(GRAY, stamp=5)) or any(each.header == header(5) for each in heard))
    assert robot.reliability("/p/in/camera") == [ReliabilityPolicy.BEST_EFFORT]
    robot.node.destroy_publisher(hasty)
    robot.until(lambda: robot.reliability("/p/in/camera") == [ReliabilityPolicy.RELIABLE])


def test_an_override_wins_over_the_publisher(robot):
    policies = {"reliability": "best_effort", "durability": "volatile"}
    robot.send("/p/in/camera", image(GRAY), LATCHED)
    robot.start("p", GAIN, {"qos_overrides": {"/p/in/camera": {"subscription": policies}}})
    robot.answer(Image, "/p/out/gain", {"/p/in/camera": image(GRAY)})
    robot.status("p", "")
    [found] = robot.node.get_subscriptions_info_by_topic("/p/in/camera")
    assert found.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT
    assert found.qos_profile.durability == DurabilityPolicy.VOLATILE


def test_a_latched_camera_info_arrives_also_in_a_container(robot):
    robot.send("/front/camera_info", camera_info(), LATCHED)
    robot.execute("box", "rclcpp_components", "component_container")
    assert robot.launch("inside", HALF, "inputs:=camera=/front/image_raw", "container:=/box").wait(60) == 0
    robot.start("alone", HALF, remap=["~/in/camera:=/front/image_raw"])
    for name in "inside", "alone":
        assert robot.answer(CameraInfo, f"/{name}/out/half/camera_info", {"/front/image_raw": image(GRAY)}).k[0] == 2


def test_a_latched_image_makes_one_frame(robot):
    robot.start("p", GAIN)
    robot.until(lambda: robot.reliability("/p/in/camera"))
    robot.send("/p/in/camera", image(GRAY), LATCHED)
    robot.until(lambda: "built for" in robot.log("p"))
    robot.status("p", "")
    assert robot.status("p", "nothing arrives")[1]["received: camera"] == "1"


def test_every_large_image_of_a_reliable_camera_arrives(robot):
    robot.start("p", CORNER)
    large = image(np.zeros((1080, 1920, 3), np.uint8), "rgb8")
    heard = robot.listen(Image, "/p/out/crop")
    robot.until(lambda: heard, {"/p/in/camera": image(GRAY)})
    for stamp in range(20):
        large.header = header(stamp)
        robot.send("/p/in/camera", large)
        robot.until(lambda: heard[-1].header == large.header)
    assert [each.header for each in heard[-20:]] == [header(stamp) for stamp in range(20)]


@pytest.mark.skipif("cyclone" in get_rmw_implementation_identifier(), reason="it gives no sequence numbers")
def test_what_the_middleware_loses_is_counted(robot):
    process = robot.start("p", GAIN)
    robot.answer(Image, "/p/out/gain", {"/p/in/camera": image(GRAY)})
    before = robot.status("p", "nothing arrives")[1]
    process.send_signal(signal.SIGSTOP)
    for stamp in range(50):
        robot.send("/p/in/camera", image(GRAY, stamp=stamp))
    process.send_signal(signal.SIGCONT)
    robot.status("p", "the middleware lost")
    after = robot.status("p", "nothing arrives")[1]
    assert sum(int(after[key]) - int(before[key]) for key in ("received: camera", "lost: camera")) == 50


def test_with_deep_queues_and_waiting_nothing_is_lost(robot):
    overrides = {"/q/in/camera": {"subscription": {"depth": 100}}, "/q/out/gain": {"publisher": {"depth": 100}}}
    robot.start("q", GAIN, {"qos_overrides": overrides, "set": ["runtime.when_full=wait"]})
    heard = robot.listen(Image, "/q/out/gain")
    robot.until(lambda: heard, {"/q/in/camera": image(GRAY, stamp=0)})
    for stamp in range(1, 81):
        robot.send("/q/in/camera", image(GRAY[: 1 + stamp // 20], stamp=stamp))
    robot.until(lambda: heard[-1].header.stamp.nanosec == 80)
    assert [stamp for each in heard if (stamp := each.header.stamp.nanosec)] == list(range(1, 81))
