"""Maps of lists and tables of points, poses that tensors give, and where a map's cells lie."""

import numpy as np
from stages.sweep import Sweep, assert_refused, refusals, tensor

GRID = {"origin": [-4, -2], "resolution": 0.5, "size": "16x8"}
STILL = np.eye(4, dtype="f4")
TURNED = np.float32([[0, -1, 0, 1], [1, 0, 0, 0], [0, 0, 1, 0.5], [0, 0, 0, 1]])
MAP = {"op": "height_map", "pose": STILL.tolist(), **GRID}


def scan(length):
    """Its heights are quarters, and its points lie on no cell's edge."""
    return np.float32(np.random.default_rng(length).integers(-16, 16, (length, 4)) / 4 + [0.125, 0.125, 0, 0])


def hits(points, pose, low=-np.inf, high=np.inf):
    x, y, z = pose[:3, :3] @ points[:, :3].T + pose[:3, 3:]
    wanted = (z >= low) & (z <= high)
    return np.histogram2d(y[wanted], x[wanted], (8, 16), [[-2, 2], [-4, 4]])[0].astype("f4")


def test_a_table_with_numbers_from_tensors(run):
    points = scan(3000)
    with Sweep(run) as sweep:
        a, keys = sweep.input(points), {**GRID, "fn": "count"}
        fixed = sweep.same(hits(points, TURNED, 0, 2), "height_map", a, pose=TURNED.tolist(), z=[0, 2], **keys)
        given = {"pose": TURNED[:3], "z": np.float32([-np.inf, 1]), "origin": np.int16([-4, -2])}
        keys |= {key: {"from": sweep.input(value)} for key, value in given.items()}
        moving = sweep.same(hits(points, TURNED, high=1), "height_map", a, **keys)
    assert (sweep.labels(fixed)["origin"], sweep.labels(fixed)["resolution"]) == ([-4, -2], 0.5)
    assert (sweep.labels(moving)["origin"], run.report["bad_parameters"]) == ([None, None], 0)


def test_a_bad_pose_is_counted_and_told_once(run):
    poses = (STILL, STILL * np.nan, TURNED.T, TURNED)
    run.write({"a": scan(50), "pose": poses}, [{**MAP, "in": "a", "pose": {"from": "pose"}}], ["height_map"])
    done = run.call("--report", "report.json", "--no-profile")
    assert (done.returncode, done.stderr.count("'height_map.pose'"), run.report["bad_parameters"]) == (0, 1, 2)
    assert "2 with bad parameters" in done.stdout


def test_a_map_keeps_its_place_until_its_cells_move(cpu):
    with Sweep(cpu) as sweep:
        heights = sweep.stage("height_map", sweep.input(scan(9)), pose=STILL.tolist(), **GRID)
        plain = sweep.input(np.zeros((8, 16), "f4"))
        mask = sweep.stage("threshold", heights, value=0, format="mono8")
        both = sweep.stage("stack", [heights, heights], axis=2)
        same = [
            sweep.output("dilate", mask),
            sweep.output("color", mask, to="rgb8"),
            sweep.output("max", [plain, heights]),
            sweep.output("expr", [plain, heights], formula=heights),
            sweep.output("reduce", both, fn="max", axis=2),
            sweep.output("reshape", mask, shape=[1, 8, 16]),
            sweep.output("previous", mask),
        ]
        places = dict.fromkeys(same, ([-4, -2], 0.5))
        places[sweep.output("crop", mask, x=2, y=1, size=4)] = [-3, -1.5], 0.5
        places[sweep.output("pad", mask, left=2)] = [-5, -2], 0.5
        places[sweep.output("resize", mask, factor=0.5)] = [-4, -2], 1
        places[sweep.output("max_pool", sweep.stage("planar", heights), window=2)] = [-4, -2], 1
        lost = [
            sweep.output("resize", mask, size=5),
            sweep.output("flip", mask),
            sweep.output("transpose", mask),
            sweep.output("remap", [mask, both]),
            sweep.output("reshape", mask, shape=[16, 8]),
            sweep.output("concat", [mask, mask]),
        ]
        places |= dict.fromkeys(lost, (None, None))
    assert {name: tuple(map(sweep.labels(name).get, ["origin", "resolution"])) for name in places} == places


@refusals(
    (tensor("f32", 5, 4), {**MAP, "pose": TURNED.T.tolist()}, "0, 0, 0, 1"),
    (tensor("f32", 5, 4), {**MAP, "pose": {"from": "b"}}, "3 rows of 4"),
    (tensor("f32", 5, 4), {**MAP, "z": [2, 1]}, "[low, high]"),
    (tensor("f32", 5, 2), MAP, "x, y and z"),
    ({"columns": ["x", "y", "score"], "capacity": 9}, MAP, "has x y score"),
)
def test_refusals(cpu, inputs, stages, words):
    assert_refused(cpu, inputs, stages, words)
