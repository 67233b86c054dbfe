"""From a camera to /detector/out/boxes/detections and /detector/out/shown/image, with a YOLOv8 or YOLO11 model."""

import json
import os

from ament_index_python import get_package_share_path
from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch_ros.actions import Node

PACKAGE = "pipeline_runtime_ros"


def start(context: LaunchContext) -> list[Action]:
    given = context.launch_configurations
    files = {"head.model": given["model"], "boxes.labels": given["labels"]}
    parameters = {
        "config": str(get_package_share_path(PACKAGE) / "pipelines" / "detector.yaml"),
        # A value is read as YAML, so a path is quoted.
        "set": [
            f"{key}={json.dumps(os.path.abspath(path), ensure_ascii=False)}" for key, path in files.items() if path
        ],
    }
    node = {"name": "detector", "parameters": [parameters], "remappings": [("~/in/camera", given["camera"])]}
    return [Node(package=PACKAGE, executable="pipeline_node", output="screen", **node)]


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            DeclareLaunchArgument("camera", default_value="image_raw", description="An Image or CompressedImage topic"),
            DeclareLaunchArgument("model", description="An .onnx or .engine file for 640x640 images"),
            DeclareLaunchArgument("labels", default_value="", description="A file with a class's name in each line"),
            OpaqueFunction(function=start),
        ]
    )
