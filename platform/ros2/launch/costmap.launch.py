"""From a lidar and TF to /costmap/out/cost/grid."""

from ament_index_python import get_package_share_path
from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

PACKAGE = "pipeline_runtime_ros"


def generate_launch_description() -> LaunchDescription:
    parameters = {
        "config": str(get_package_share_path(PACKAGE) / "pipelines" / "costmap.yaml"),
        "poses": [["pose=", LaunchConfiguration("frame")]],
    }
    return LaunchDescription(
        [
            DeclareLaunchArgument("lidar", default_value="points", description="A PointCloud2 topic"),
            DeclareLaunchArgument(
                "frame", default_value="base_link", description="The map's frame, with z = 0 at the floor"
            ),
            Node(
                package=PACKAGE,
                executable="pipeline_node",
                name="costmap",
                output="screen",
                parameters=[parameters],
                remappings=[("~/in/lidar", LaunchConfiguration("lidar"))],
            ),
        ]
    )
