"""From two grey cameras to /stereo/out/disparity/depth/image and /stereo/out/tracks/points."""

import json
import os

from ament_index_python import get_package_share_path
from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch_ros.actions import Node

PACKAGE = "pipeline_runtime_ros"
CAMERAS = {"left": "cam0", "right": "cam1"}


def start(context: LaunchContext) -> list[Action]:
    given = context.launch_configurations
    parameters = {
        "config": str(get_package_share_path(PACKAGE) / "pipelines" / "stereo.yaml"),
        "sync_tolerance_ms": float(given["sync_tolerance_ms"]),
        "sync_timeout_ms": 0,  # An old image of one camera would give a wrong depth.
    }
    remappings = [(f"~/in/{side}", given[side]) for side in CAMERAS]
    if given["camchain"]:
        chain = os.path.abspath(given["camchain"])
        quoted = {side: json.dumps(f"{chain}#{camera}", ensure_ascii=False) for side, camera in CAMERAS.items()}
        parameters["set"] = [f"{side}.calibration={path}" for side, path in quoted.items()]
        # The driver's camera_info would replace the file.
        remappings += [(f"~/in/{side}/camera_info", f"~/unused/{side}/camera_info") for side in CAMERAS]
    node = {"name": "stereo", "parameters": [parameters], "remappings": remappings}
    return [Node(package=PACKAGE, executable="pipeline_node", output="screen", **node)]


def generate_launch_description() -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument("left", default_value="cam0/image_raw", description="The left camera's topic"),
        DeclareLaunchArgument("right", default_value="cam1/image_raw", description="The right camera's topic"),
        DeclareLaunchArgument("camchain", default_value="", description="A Kalibr file, in place of the camera_info"),
        DeclareLaunchArgument("sync_tolerance_ms", default_value="5", description="How far a pair's stamps may differ"),
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=start)])
