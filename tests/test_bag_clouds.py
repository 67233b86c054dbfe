"""A bag's PointCloud2 as a list."""

from dataclasses import replace

import numpy as np
import pytest
from bags import header, make, sequence, write_folder, write_mcap
from test_lists import as_list, assert_frames, play

CODES = ["i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8"]
NUMBERS = np.float32([[-1, 200, -300, 60_000, -70_000, 2**31, np.nan, 0.5]] * 6) - np.arange(6, dtype="f4")[:, None]


def cloud(ms, numbers=NUMBERS, order="<", height=1, padding=0):
    """It has a field of each type, named for it, with gaps between them."""
    offsets = [9 * k + 1 for k in range(len(CODES))]
    point = np.dtype({"names": CODES, "formats": [order + code for code in CODES], "offsets": offsets, "itemsize": 75})
    points = np.zeros(len(numbers), point)
    for code, column in zip(CODES, numbers.T, strict=True):
        points[code] = column
    fields = [make("sensor_msgs/PointField", code, offsets[k], k + 1, 1) for k, code in enumerate(CODES)]
    width = len(numbers) // height
    rows = np.pad(points.view("u1").reshape(height, width * 75), ((0, 0), (0, padding)))
    layout = height, width, fields, order == ">", 75, rows.shape[1]
    return make("sensor_msgs/PointCloud2", header(ms), *layout, rows.ravel(), False)


@pytest.mark.parametrize("write", [write_mcap, write_folder])
def test_fields_of_every_type_in_any_layout(cpu, write):
    clouds = [
        cloud(0, height=2, padding=5),
        replace(cloud(1, NUMBERS[:0]), fields=[], point_step=0),
        cloud(2, NUMBERS[:3], ">"),
        replace(cloud(3), row_step=0),
    ]
    name = "a.mcap" if write is write_mcap else "a"
    write(cpu.folder / name, [("/points", k, message) for k, message in enumerate(clouds)] + sequence()[:1])
    done, frames = play(cpu, name, columns=CODES[::-1])
    assert done.returncode == 0, done.stderr
    assert_frames(frames, [NUMBERS[:length, ::-1] for length in (6, 0, 3, 6)])


def test_clouds_are_matched_with_images_by_time(cpu):
    clouds = [("/points", 100 * k, cloud(100 * k + 1, NUMBERS[k:])) for k in range(6)]
    write_mcap(cpu.folder / "a.mcap", sequence() + clouds)
    cpu.write({"a": "a.mcap#/cam/image_raw", "b": as_list("a.mcap#/points", columns=["u1"])}, [], {"b.count": "n.raw"})
    cpu.results([], frames=None)
    assert (np.fromfile(cpu.folder / "n.raw", "i4").tolist(), cpu.report["unmatched"]) == ([6, 5, 4, 3, 2, 1], 6)


@pytest.mark.parametrize(
    ("message", "keys", "said"),
    [
        (cloud(0), {"capacity": 5}, "has 6 rows"),
        (cloud(0), {"columns": ["ring"]}, "no field 'ring'"),
        (replace(cloud(0), width=7), {}, "and 450 bytes"),
        (replace(cloud(0, height=2), row_step=9), {}, "a row_step of 9"),
        (replace(cloud(0), width=2**32 - 1, height=2**32 - 1), {}, "damaged"),
        (replace(cloud(0), point_step=70), {}, "outside its point"),
        (sequence()[0][2], {}, "no point cloud"),
    ],
)
def test_a_cloud_that_cannot_be_read_says_why(cpu, message, keys, said):
    write_mcap(cpu.folder / "a.mcap", [("/points", 0, message)])
    done, _ = play(cpu, "a.mcap#/points", **{"columns": ["f4"], **keys})
    assert (done.returncode, said in done.stderr) == (2, True), done.stderr
