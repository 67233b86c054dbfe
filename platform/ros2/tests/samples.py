"""Messages and small pipelines for the node's tests."""

import array
import struct
import zlib

import numpy as np
from geometry_msgs.msg import TransformStamped
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.time import Time
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, PointCloud2, PointField
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

BEST_EFFORT = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
GRAY = np.arange(48, dtype=np.uint8).reshape(6, 8)
GAIN = "{inputs: {camera: {}}, stages: [{name: gain, op: scale, factor: 2}], outputs: [gain]}"
HALF = "{inputs: {camera: {}}, stages: [{name: half, op: resize, factor: 0.5, method: nearest}], outputs: [half]}"


def header(stamp=1_700_000_000_123_456_789, frame="optical"):
    return Header(stamp=Time(nanoseconds=stamp).to_msg(), frame_id=frame)


def octets(data):
    """rclpy checks any other sequence a byte at a time."""
    return array.array("B", bytes(data))


def image(samples, encoding="mono8", padding=0, **when):
    rows = np.pad(samples.reshape(len(samples), -1).view(np.uint8), [(0, 0), (0, padding)], constant_values=77)
    return Image(
        header=header(**when),
        encoding=encoding,
        height=samples.shape[0],
        width=samples.shape[1],
        step=rows.shape[1],
        is_bigendian=int(samples.dtype.byteorder == ">"),
        data=octets(rows),
    )


def camera_info(focal=4.0, distortion=0.0):
    return CameraInfo(
        width=8,
        height=6,
        distortion_model="plumb_bob",
        d=[distortion, 0.0, 0.0, 0.0, 0.0],
        k=[focal, 0.0, 4.0, 0.0, focal, 2.0, 0.0, 0.0, 1.0],
        r=np.eye(3).ravel(),
        p=[focal, 0.0, 4.0, -0.5, 0.0, focal, 2.0, 0.0, 0.0, 0.0, 1.0, 0.0],
    )


def holds(samples):
    return lambda message: bytes(message.data) == samples.tobytes()


def png(rgb, **when):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    size = struct.pack(">IIBBBBB", rgb.shape[1], rgb.shape[0], 8, 2, 0, 0, 0)
    rows = zlib.compress(b"".join(b"\0" + row.tobytes() for row in rgb))
    data = b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", size) + chunk(b"IDAT", rows) + chunk(b"IEND", b"")
    return CompressedImage(header=header(**when), format="bgr8; png compressed bgr8", data=octets(data))


def cloud(points, **when):
    """As a lidar's driver lays it out, with padding and a field of another type."""
    rows = np.zeros(
        len(points), {"names": [*"xyz", "ring"], "formats": [*"fffH"], "offsets": [0, 4, 8, 16], "itemsize": 32}
    )
    rows["x"], rows["y"], rows["z"] = np.reshape(points, (-1, 3)).T
    rows["ring"] = np.arange(len(rows)) % 16
    types = {"f": PointField.FLOAT32, "H": PointField.UINT16}
    fields = [
        PointField(name=name, offset=offset, datatype=types[kind.char], count=1)
        for name, (kind, offset) in rows.dtype.fields.items()
    ]
    return PointCloud2(
        header=header(**when),
        height=1,
        width=len(rows),
        fields=fields,
        point_step=32,
        row_step=rows.nbytes,
        data=octets(rows),
    )


def transform(parent, child, shift, turn=(0, 0, 0, 1), stamp=0):
    link = TransformStamped(header=header(stamp, parent), child_frame_id=child)
    at, by = link.transform.translation, link.transform.rotation
    at.x, at.y, at.z = map(float, shift)
    by.x, by.y, by.z, by.w = map(float, turn)
    return TFMessage(transforms=[link])
