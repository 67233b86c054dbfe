"""Writes small MCAP files into the current folder. They have no checksums, which would stop every mutation."""

import itertools
import struct
from pathlib import Path

MAGIC = b"\x89MCAP0\r\n"
HEADER = b"\0\1\0\0" + struct.pack("<iII4s", 1, 2, 4, b"cam")
MESSAGES = {
    "Image": HEADER + struct.pack("<III6sBxII4s", 2, 2, 6, b"mono8", 0, 2, 4, b"abcd"),
    "CompressedImage": HEADER + struct.pack("<I4sI4s", 4, b"png", 4, b"abcd"),
    "PointCloud2": HEADER + struct.pack("<4I4sIB3xIB3x3I8s", 2, 1, 1, 2, b"x", 0, 7, 1, 0, 4, 4, 8, b"abcdefgh"),
    "CameraInfo": HEADER + struct.pack("<IIII31d6IB", 2, 2, 0, 1, *range(31), *[0] * 7),
}
# One block that is stored as it is.
FRAMES = {
    b"": lambda data: data,
    b"zstd": lambda data: b"\x28\xb5\x2f\xfd\0\x10" + (len(data) * 8 + 1).to_bytes(3, "little") + data,
    b"lz4": lambda data: b"\x04\x22\x4d\x18\x60\x40\x82" + struct.pack("<I", len(data) + 2**31) + data + bytes(4),
}


def counted(data):
    return struct.pack("<I", len(data)) + data


def record(kind, data):
    return struct.pack("<BQ", kind, len(data)) + data


def ending(summary_start):
    return record(2, struct.pack("<QQI", summary_start, 0, 0)) + MAGIC


for (name, message), (method, pack) in itertools.product(MESSAGES.items(), FRAMES.items()):
    definitions = record(3, b"\1\0" + counted(f"sensor_msgs/msg/{name}".encode()) + bytes(8))
    definitions += record(4, b"\1\0\1\0" + counted(b"/a") + counted(b"cdr") + bytes(4))
    records = definitions + b"".join(record(5, struct.pack("<HIQQ", 1, 0, time, 0) + message) for time in (6, 5))
    stored = pack(records)
    sizes = struct.pack("<QQQI", 5, 6, len(records), 0)
    chunk = record(6, sizes + counted(method) + struct.pack("<Q", len(stored)) + stored)
    data = MAGIC + chunk + record(7, b"\1\0" + bytes(4))
    index = record(8, struct.pack("<QQQQ", 5, 6, len(MAGIC), len(chunk)) + counted(struct.pack("<HQ", 1, 0)))
    Path(f"{name}-{method.decode()}-indexed").write_bytes(data + definitions + index + ending(len(data)))
    Path(f"{name}-{method.decode()}-cut").write_bytes(data + chunk[:-9])
    Path(f"{name}-loose").write_bytes(MAGIC + records + ending(0))
