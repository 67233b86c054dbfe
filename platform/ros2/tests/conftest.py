"""A robot in small: the installed node in processes of its own, and an rclpy node that talks to it, on loopback."""

import itertools
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
import rclpy
import yaml
from ament_index_python import get_package_prefix
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import GetParameters, ListParameters, SetParametersAtomically
from rclpy.parameter import Parameter, parameter_value_to_python

PACKAGE = "pipeline_runtime_ros"
PATIENCE_S = 60
NUMBERS = itertools.count()


class Robot:
    def __init__(self, folder):
        self.folder = folder
        self.node = rclpy.create_node("robot")
        self.processes = {}
        self.publishers = {}
        self.diagnostics = self.listen(DiagnosticArray, "/diagnostics")

    def write(self, text):
        path = self.folder / f"{next(NUMBERS)}.yaml"
        path.write_text(text)
        return path

    def spawn(self, name, *command, **environment):
        with (self.folder / f"{name}.log").open("w") as log:
            self.processes[name] = subprocess.Popen(
                command, stdout=log, stderr=log, env=os.environ | environment, start_new_session=True
            )
        return self.processes[name]

    def execute(self, name, package, program, *options, **environment):
        path = Path(get_package_prefix(package), "lib", package, program)
        return self.spawn(name, path, "--ros-args", "-r", f"__node:={name}", *options, **environment)

    def start(self, name, pipeline, parameters=None, remap=(), **environment):
        given = {"config": str(self.write(pipeline))} | (parameters or {})
        file = self.write(yaml.safe_dump({"/**": {"ros__parameters": given}}))
        options = ["--params-file", file, *(word for rule in remap for word in ("-r", rule))]
        return self.execute(name, PACKAGE, "pipeline_node", *options, **environment)

    def launch(self, name, pipeline, *arguments):
        arguments = (f"name:={name}", f"config:={self.write(pipeline)}", *arguments)
        return self.spawn(name, "ros2", "launch", PACKAGE, "pipeline.launch.py", *arguments)

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def listen(self, kind, topic, qos=1000):
        heard = []
        self.node.create_subscription(kind, topic, heard.append, qos)
        return heard

    def send(self, topic, message, qos=1000):
        if topic not in self.publishers:
            self.publishers[topic] = self.node.create_publisher(type(message), topic, qos)
        self.publishers[topic].publish(message)

    def until(self, condition, sending=None):
        """Discovery takes a while, so `sending` is sent again and again."""
        end = time.monotonic() + PATIENCE_S
        while not (found := condition()):
            assert time.monotonic() < end, {name: self.log(name) for name in self.processes}
            for topic, message in (sending or {}).items():
                self.send(topic, message)
            pause = time.monotonic() + 0.05
            while time.monotonic() < pause:
                rclpy.spin_once(self.node, timeout_sec=0.01)
        return found

    def answer(self, kind, topic, sending, accept=lambda message: True):
        heard = self.listen(kind, topic)
        return self.until(lambda: next(filter(accept, heard), None), sending)

    def reliability(self, topic):
        """Of the topic's subscriptions."""
        return [each.qos_profile.reliability for each in self.node.get_subscriptions_info_by_topic(topic)]

    def status(self, name, saying, sending=None):
        """The node's next status whose message has these words, and its values."""
        self.diagnostics.clear()

        def find():
            statuses = (status for array in self.diagnostics for status in array.status)
            return next((each for each in statuses if each.name == f"/{name}" and saying in each.message), None)

        status = self.until(find, sending)
        return status, {entry.key: entry.value for entry in status.values}

    def call(self, kind, service, **request):
        client = self.node.create_client(kind, service)
        self.until(client.service_is_ready)
        future = client.call_async(kind.Request(**request))
        self.until(future.done)
        return future.result()

    def set(self, name, values):
        parameters = [Parameter(key, value=value).to_parameter_msg() for key, value in values.items()]
        return self.call(SetParametersAtomically, f"/{name}/set_parameters_atomically", parameters=parameters).result

    def get(self, name, key):
        return self.call(GetParameters, f"/{name}/get_parameters", names=[key]).values[0]

    def dump(self, name):
        """What `ros2 param dump` writes."""
        keys = self.call(ListParameters, f"/{name}/list_parameters").result.names
        values = self.call(GetParameters, f"/{name}/get_parameters", names=keys).values
        return dict(zip(keys, map(parameter_value_to_python, values), strict=True))

    def stop(self):
        """Interrupts what still runs, and gives its exit statuses."""
        running = {name: process for name, process in self.processes.items() if process.poll() is None}
        try:
            for process in running.values():
                os.killpg(process.pid, signal.SIGINT)
            return {name: process.wait(PATIENCE_S) for name, process in running.items()}
        finally:
            for process in running.values():
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)


@pytest.fixture
def robot(tmp_path, monkeypatch):
    monkeypatch.setenv("ROS_LOCALHOST_ONLY", "1")
    monkeypatch.setenv("ROS_DOMAIN_ID", str(1 + os.getpid() % 100))
    monkeypatch.setenv("ROS_LOG_DIR", str(tmp_path))
    rclpy.init()
    robot = Robot(tmp_path)
    yield robot
    statuses = robot.stop()
    robot.node.destroy_node()
    rclpy.shutdown()
    assert not any(statuses.values()), statuses
