"""Lists in and out of pipeline-run: their files, their report, and --verify."""

import csv
import json
import struct

import numpy as np
import pytest
from harness import assert_close

COLUMNS = ["x", "y", "z"]


def scans(*lengths):
    return tuple(np.random.default_rng(length).uniform(-4, 4, (length, 3)).astype("f4") for length in lengths)


def as_list(source, capacity=8, columns=COLUMNS):
    return {"source": source, "columns": columns, "capacity": capacity}


def play(runner, source, *options, **keys):
    """The process, and the frames that it read."""
    runner.write({"a": as_list(source, **keys)}, [], {"a": "read/%d.npy"})
    done = runner.call("--no-profile", *options)
    return done, [np.load(path) for path in sorted(runner.folder.glob("read/*.npy"))]


def assert_frames(got, want):
    assert len(got) == len(want)
    for a, b in zip(got, want, strict=True):
        assert_close(a, b)


def test_lengths_vary_and_leave_nothing_behind(run):
    frames = scans(300, 0, 17, 299, 1)
    stages = [
        {"name": "high", "op": "filter", "where": "z > low", "params": {"low": 1}},
        {"name": "inexact", "op": "filter", "where": "exp(round(x)) > 2"},
        {"name": "whole", "op": "scale", "offset": 1},
    ]
    outputs = {name: f"{name}%d.npy" for name in ("a", "high", "whole")} | {"high.count": "n.raw", "inexact": "i.raw"}
    run.write({"a": as_list(frames, 300)}, stages, outputs)
    done = run.call("--verify", "--in-flight", 2, "--no-profile", "--report", "report.json")
    assert (done.returncode, "verified: in 5 frame" in done.stderr) == (0, True), done.stderr
    raw = np.fromfile(run.folder / "i.raw", "f4").reshape(5, 300, 3)
    for k, frame in enumerate(frames):
        high = frame[frame[:, 2] > 1]
        kept = high[high[:, 0].round() >= 1]
        padded = np.pad(kept, ((0, 300 - len(kept)), (0, 0)))
        assert_frames(
            [np.load(run.folder / f"{name}{k}.npy") for name in ("a", "high", "whole")], [frame, high, padded + 1]
        )
        assert_close(raw[k], padded)
        assert np.fromfile(run.folder / "n.raw", "i4")[k] == len(high)
    listed = {"type": "f32", "shape": [300, 3], "columns": COLUMNS, "capacity": 300}
    assert [run.report["outputs"][name] for name in ("a", "high")] == [listed | {"full_frames": n} for n in (1, 0)]


def test_each_stage_is_timed_alone_and_a_resident_run_keeps_its_length(cpu):
    (scan,) = scans(5)
    cpu.write({"a": as_list(scan)}, [{"name": "s", "op": "filter", "where": "x < 9"}], {"s": "s.npy"})
    assert cpu.call("--resident", "--frames", 5, "--report", "report.json").returncode == 0
    assert_close(np.load(cpu.folder / "s.npy"), scan)
    assert {stage["name"]: stage["alone_us"]["count"] > 0 for stage in cpu.report["stages"]} == {"s": True, "a": True}


def test_text_files_have_every_frame_with_its_time(cpu):
    frames = [[], [[1, 2], [3.5, -np.nan]], [[2**24, np.inf]]]
    for k, rows in enumerate(frames):
        np.float32(rows).tofile(cpu.folder / f"{1_700_000_000 + k}.25.bin")
    outputs = {"a": "a.csv", "s": "s.jsonl", "t": "t%d.csv"}
    stages = [{"name": name, "op": "filter", "where": "x > 0"} for name in "st"]
    cpu.write({"a": as_list("*.bin", columns=["x", "time"])}, stages, outputs)
    assert cpu.call().returncode == 0
    assert (cpu.folder / "a.csv").read_text().splitlines() == [
        "frame,time,x,a.time",
        "1,1700000001.250000000,1,2",
        "1,1700000001.250000000,3.5,nan",
        "2,1700000002.250000000,16777216,inf",
    ]
    assert [len((cpu.folder / f"t{k}.csv").read_text().splitlines()) for k in range(3)] == [1, 3, 2]
    rows = [[], [{"x": 1, "time": 2}, {"x": 3.5, "time": None}], [{"x": 2**24, "time": None}]]
    assert [json.loads(line) for line in (cpu.folder / "s.jsonl").read_text().splitlines()] == [
        {"frame": k, "time": 1_700_000_000.25 + k, "rows": rows[k]} for k in range(3)
    ]
    assert "is a list; write .csv" in cpu.call("--output", "a=a.png").stderr


def test_the_pattern_makes_up_scans_and_boxes(cpu):
    inputs = {"a": as_list("pattern", 640), "b": as_list("pattern", 64, ["x1", "y1", "x2", "y2", "score"])}
    cpu.write(inputs, [], {"a": "a%d.npy", "b": "b.csv"})
    assert cpu.call("--frames", 2).returncode == 0
    first, second = (np.load(cpu.folder / f"a{k}.npy") for k in range(2))
    assert 640 > len(first) > len(second) > 320
    assert (abs(first[:, :2]).max(0).round().tolist(), first[:, 2].min()) == ([8, 6], -0.5)
    rows = list(csv.DictReader((cpu.folder / "b.csv").read_text().splitlines()))
    assert len(rows) > 64
    assert all(row["time"] == "" and float(row["x1"]) < float(row["x2"]) < 640 for row in rows)


def test_arrays_of_any_type_and_order(cpu):
    whole = np.arange(12).reshape(4, 3)
    stored = (whole, np.asfortranarray(whole, ">f8"), whole.astype("u1").reshape(2, 2, 3), np.array([]))
    assert_frames(play(cpu, stored)[1], [whole.astype("f4")] * 3 + [np.zeros((0, 3), "f4")])


POINT = np.dtype([("ring", "u2"), ("z", "f8"), ("_", "u1", 3), ("x", "f4"), ("normal", "f4", 2), ("y", "i1")])
POINTS = np.zeros(6, POINT)
POINTS["x"], POINTS["y"], POINTS["z"], POINTS["ring"] = [0.1, np.nan, 3, 4, 5, 6], -7, np.arange(6) / 3, 65535
ROWS = np.stack([POINTS[name] for name in COLUMNS], 1).astype("f4")
HEADER = """# .PCD v0.7 - Point Cloud Data file format
VERSION 0.7
FIELDS ring z _ x normal y
SIZE 2 8 1 4 4 1
TYPE U F U F F I
COUNT 1 1 3 1 2 1
WIDTH 3
HEIGHT 2
VIEWPOINT 0 0 0 1 0 0 0
POINTS 6
DATA """


def lzf(plain):
    """Copies only where a byte repeats, from one byte back."""
    packed, at = b"", 0
    while at < len(plain):
        run = len(plain[at:]) - len(plain[at:].lstrip(plain[at - 1 : at])) if at else 0
        packed += bytes([0, plain[at]] if run < 3 else [run - 2 << 5, 0] if run < 9 else [7 << 5, run - 9, 0])
        at += run if run >= 3 else 1
    return struct.pack("<II", len(packed), len(plain)) + packed


LINES = "".join(" ".join(str(n) for field in point for n in np.ravel(field)) + "\n" for point in POINTS)
ASCII = f"{HEADER}ascii\n{LINES}".encode()
BINARY = f"{HEADER}binary\n".encode() + POINTS.tobytes()
PACKED = f"{HEADER}binary_compressed\n".encode() + lzf(b"".join(POINTS[name].tobytes() for name in POINT.names))


def test_pcd_files_by_field_name(cpu):
    from_windows = b"\xef\xbb\xbf" + ASCII.replace(b"\n", b" \r\n\r\n").replace(b" ", b"\t")
    empty = ASCII[: len(HEADER) + 5].replace(b"WIDTH 3", b"WIDTH 0").replace(b"POINTS 6", b"POINTS 0")
    (cpu.folder / "scans").mkdir()
    (cpu.folder / "scans/notes.txt").touch()
    for k, contents in enumerate([ASCII, from_windows, ASCII.rstrip(), BINARY + bytes(99), PACKED, empty]):
        (cpu.folder / f"scans/{k}.pcd").write_bytes(contents)
    assert_frames(play(cpu, "scans")[1], [ROWS] * 5 + [ROWS[:0]])
    (cpu.folder / "scans/poses.npy").touch()
    assert "has both .pcd and .npy" in play(cpu, "scans")[0].stderr


REFUSED = [
    ("a.pcd", ASCII, {"capacity": 5}, "has 6 rows, and the capacity of input 'a' is 5"),
    ("a.pcd", ASCII, {"columns": ["intensity"]}, "no field 'intensity'"),
    ("a.pcd", BINARY, {"columns": ["normal"]}, "2 numbers in its field"),
    ("a.pcd", BINARY.replace(b"F F I", b"F F F"), {}, "no known type"),
    ("a.pcd", ASCII.replace(b" 0.1 ", b" 0,1 "), {}, "'0,1' in line 12"),
    ("a.pcd", ASCII.replace(b" nan", b""), {}, "8 numbers in line 13"),
    ("a.pcd", ASCII + LINES.encode(), {}, "goes on in line 18"),
    ("a.pcd", ASCII.replace(b"POINTS 6", b"POINTS 5"), {}, "by WIDTH and HEIGHT"),
    ("a.pcd", ASCII[: ASCII.rindex(b"65535")], {}, "cut off"),
    ("a.pcd", BINARY[:-1], {}, "cut off"),
    ("a.pcd", PACKED[:-1], {}, "cut off"),
    ("a.pcd", PACKED[:-1] + b"\xff", {}, "damaged"),
    ("a.pcd", b"ply\nformat ascii 1.0\n", {}, "no entry of a PCD header"),
    ("a.bin", bytes(16), {}, "a row of 3 f32 has 12"),
    ("a.bin", bytes(108), {}, "has 9 rows"),
    ("a.ply", b"ply", {}, "cannot be a list"),
    ("a.mp4", b"", {}, "cannot be a list"),
]


@pytest.mark.parametrize(("name", "contents", "keys", "said"), REFUSED, ids=[case[3] for case in REFUSED])
def test_a_file_that_cannot_be_read_says_why(cpu, name, contents, keys, said):
    (cpu.folder / name).write_bytes(contents)
    done, _ = play(cpu, name, **keys)
    assert (done.returncode, said in done.stderr) == (2, True), done.stderr


@pytest.mark.parametrize(("bad", "said"), [((9, 3), "has 9 rows"), ((2, 4), "needs [rows, 3]")])
def test_a_later_frame_that_does_not_fit_ends_the_run(cpu, bad, said):
    done, frames = play(cpu, (*scans(8), np.zeros(bad, "f4")))
    assert (done.returncode, len(frames), said in done.stderr) == (1, 1, True), done.stderr


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"columns": COLUMNS}, "capacity"),
        ({"capacity": 9}, "columns"),
        ({"columns": ["x", "x"], "capacity": 9}, "twice"),
        ({"columns": COLUMNS, "capacity": 2**24 + 1}, "16777216"),
        ({"columns": COLUMNS, "capacity": 9, "type": "u8"}, "is f32"),
        ({"source": "a.pcd"}, "'columns' and 'capacity'"),
        ({"source": "scans/*.bin"}, "'columns' and 'capacity'"),
    ],
)
def test_a_list_must_be_declared(cpu, keys, said):
    cpu.write({"a": keys}, [], ["a"])
    done = cpu.call("--check")
    assert (done.returncode, said in done.stderr) == (2, True), done.stderr


LABELS = ['a, "b"\\', "=1+1", "<img src=x>", "zwei\nZeilen ü", "007"]


def test_labels_stay_text(cpu):
    scores = np.float32([5, 4, 3, 2, 1])
    stages = [{"name": "s", "op": "top_k", "labels": LABELS}, {"name": "t", "op": "filter", "where": "score > 0"}]
    cpu.write({"a": scores}, stages, {"s": "s.csv", "t": "t.jsonl"})
    done = cpu.call("--frames", 1, "--no-profile", "--report", "a.html")
    assert done.returncode == 0, done.stderr
    with open(cpu.folder / "s.csv", newline="", encoding="utf-8") as file:
        assert [row["label"] for row in csv.DictReader(file)] == [LABELS[0], "'=1+1", *LABELS[2:]]
    assert [row["label"] for row in json.loads((cpu.folder / "t.jsonl").read_bytes())["rows"]] == LABELS
    page = (cpu.folder / "a.html").read_text("utf-8")
    assert ("<img" in page, page.count('<td>2<td>3<td class="words">&#60;img src=x&#62;')) == (False, 2)


def test_the_page_shows_the_first_rows_of_a_list(cpu):
    cpu.write({"a": as_list(scans(30), 99)}, [{"name": "none", "op": "filter", "where": "x > 9"}], ["a", "none"])
    assert cpu.call("--no-profile", "--report", "a.html").returncode == 0
    long, empty = (cpu.folder / "a.html").read_text().split('<figure class="list">')[1:]
    assert (long.count("<tr>"), "30 of at most 99 rows" in long, empty.count("<td>")) == (21, True, 0)
