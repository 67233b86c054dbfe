"""Seeded random pipelines, made only of operations that give the same bytes on every back end.

A graph grows a stage at a time. `--explain` says whether a proposed stage is legal and what it gives, so nothing here
repeats the product's rules for types and shapes.
"""

import functools
import math
import random
import re
import subprocess
from dataclasses import dataclass

import numpy as np
from harness import BINARY

FRAMES = 4
TYPES = {"u8": "u1", "i8": "i1", "u16": "u2", "i16": "i2", "u32": "u4", "i32": "i4", "f16": "f2", "f32": "f4"}
BORDERS = ["mirror", "zero", "clamp", "symmetric", "wrap"]
SIZES = [(1, 1), (3, 2), (5, 1), (2, 7), (17, 9), (17, 9), (32, 8), (131, 37), (131, 37), (259, 19)]
MOST_ELEMENTS = 40_000
STENCILS = ["convolve", "stencil", "gaussian", "box", "sobel", "laplacian", "median", "erode", "dilate", "expr"]
JOINS = ["add", "subtract", "multiply", "absdiff", "min", "max"]
REPEATABLE = [*STENCILS, *JOINS, "relu", "scale", "flip", "previous", "temporal", "fill_holes"]
# What a seed's first stages are, where chance alone would seldom make them legal, and the input that they need.
OPENINGS = [
    ("bayer", ["color", "color_matrix"]),
    ("yuv", ["color", "letterbox", "normalize", "planar", "conv2d"]),
    ("depth", ["decimate", "fill_holes", "temporal"]),
    ("depth", ["convert_depth", "undistort", "points", "height_map"]),
    ("mono", ["undistort", "equalize"]),
    ("mono", ["rectify", "clahe", "optical_flow"]),
    ("mono", ["canny", "inflate", "blobs", "filter"]),
    ("color", ["draw", "crops"]),
    ("color", ["normalize", "planar", "max_pool", "avg_pool", "argmax"]),
]


@functools.cache
def all_ops():
    """But for `infer` and `softmax`, which are inexact, and `stereo`, which is too slow on the stand-in."""
    ops = subprocess.check_output([BINARY, "--list-stages"], text=True).split()
    return [op for op in ops if op not in ("infer", "softmax", "stereo")]


@dataclass
class Tensor:
    name: str
    type: str
    shape: list

    @property
    def is_float(self):
        return self.type.startswith("f")


class Graph:
    """Writes p.yaml, and the files that it reads, into the runner's folder."""

    def __init__(self, runner, seed, most_stages=10):
        self.runner = runner
        self.random = random.Random(seed)
        self.numbers = np.random.RandomState(seed)
        self.inputs, self.stages, self.tensors = {}, [], []
        kind, opening = OPENINGS[seed // 3 % len(OPENINGS)] if seed % 3 == 0 else (self.any_kind(), [])
        self.add_camera(kind)
        for op in opening:
            for _ in range(4):
                if self.grow(op, self.tensors[-1]):
                    break
        wanted = self.random.randint(3, most_stages)
        for _ in range(4 * most_stages):
            if len(self.stages) < wanted:
                source = self.tensors[-1] if self.chance(0.7) else self.pick(*self.tensors)
                self.grow(self.pick(*self.pick(STENCILS, STENCILS, JOINS, *[list(PARAMETERS)] * 3)), source)
        for op in all_ops():
            if op not in PARAMETERS and self.chance(0.2):
                self.grow(op, self.pick(*self.tensors))
        self.close_a_cycle()
        read = {name for stage in self.stages for name in stage["in"]}
        self.outputs = [t.name for t in self.tensors if t.name not in read or self.chance(0.15)] or ["camera"]
        runner.write(self.inputs, self.stages, self.outputs)

    def pick(self, *choices):
        return self.random.choice(choices)

    def chance(self, share):
        return self.random.random() < share

    def real(self, low=-2.0, high=2.0):
        return round(self.random.uniform(low, high), 3)

    def reals(self, *shape):
        return self.numbers.uniform(-1, 1, shape).round(2).tolist()

    def whole(self, low, high):
        return self.random.randint(low, max(low, high))

    def size(self, *sides):
        return f"{self.pick(*sides)}x{self.pick(*sides)}"

    def near_size(self, tensor):
        height, width = [1, *tensor.shape][-2:] if len(tensor.shape) < 3 else tensor.shape[:2]
        return f"{self.whole(1, width * 3 // 2 + 2)}x{self.whole(1, height * 3 // 2 + 2)}"

    def samples(self, type, shape):
        if not type.startswith("f"):
            limits = np.iinfo(TYPES[type])
            low, high = (limits.min, limits.max) if self.chance(0.5) else (max(limits.min, -100), 100)
            return self.numbers.randint(low, high + 1, shape, dtype="i8").astype(TYPES[type])
        values = self.numbers.normal(0, 60, shape)
        for special, share in (np.nan, 0.004), (np.inf, 0.001), (-np.inf, 0.001), (0.0, 0.03), (-0.0, 0.03):
            values[self.numbers.random_sample(shape) < share] = special
        return values.astype(TYPES[type])

    def add_input(self, name, frames, **keys):
        self.inputs[name] = {"source": self.runner.saved(f"in_{name}", frames), **keys}
        return name

    def frames(self, type, shape):
        return tuple(self.samples(type, shape) for _ in range(FRAMES))

    def any_kind(self):
        return self.pick("plain", "plain", "plain", "channels", "channels", "mono", "color", "signal", "volume")

    def add_camera(self, kind):
        width, height = self.pick(*SIZES)
        if kind in ("bayer", "yuv", "depth"):
            width, height = width + width % 2 + 2, height + height % 2 + 2
        image, any_type = [height, width], self.pick(*TYPES, "u8", "f32")
        type, shape, format = self.pick(
            *{
                "plain": [(any_type, image, None)],
                "channels": [(any_type, [*image, self.whole(1, 5)], None)],
                "signal": [(any_type, [self.pick(1, 2, 33, 1031)], None)],
                "volume": [(any_type, [*self.pick([3], [6], [2, 3]), self.whole(1, 7), self.pick(5, 19)], None)],
                "mono": [("u8", image, "mono8")],
                "color": [("u8", [*image, 3], "rgb8"), ("u8", [*image, 4], "bgra8"), ("u16", [*image, 3], "bgr16")],
                "bayer": [("u8", image, "bayer_grbg8"), ("u16", image, "bayer_bggr16")],
                "yuv": [("u8", [height * 3 // 2, width], "nv12"), ("u8", [*image, 2], "uyvy")],
                "depth": [("u16", image, "depth16"), ("f32", image, "depth32f")],
            }[kind]
        )
        keys = {"format": format, "calibration": self.calibration(width, height)} if format else {}
        self.tensors.append(Tensor(self.add_input("camera", self.frames(type, shape), **keys), type, shape))

    def calibration(self, width, height):
        fx, cx, cy = width * 0.9, width / 2, height / 2
        model = self.pick("plumb_bob", "rational_polynomial")  # A fisheye needs atan2, which is inexact.
        (self.runner.folder / "lens.yaml").write_text(
            f"K: [{fx}, 0, {cx}, 0, {fx}, {cy}, 0, 0, 1]\ndistortion_model: {model}\nD: [-0.2, 0.05, 0.001, 0.002, 0]\n"
            f"R: [0.9998, 0, 0.02, 0, 1, 0, -0.02, 0, 0.9998]\nP: [{fx}, 0, {cx}, 0, 0, {fx}, {cy}, 0, 0, 0, 1, 0]\n"
        )
        return "lens.yaml"

    def side_input(self, values):
        """A second input of a stage: either constant, or part of every frame."""
        return self.add_input(f"side{len(self.stages)}", values, constant=self.chance(0.5))

    def indices(self, shape, length):
        return self.side_input(self.numbers.randint(-length - 2, length + 2, shape).astype("i4"))

    def partner(self, tensor):
        """Another tensor of the same shape, or one that broadcasts to it."""
        alike = [other.name for other in self.tensors if other.shape == tensor.shape and other is not tensor]
        if alike and self.chance(0.85):
            return self.pick(*alike)
        return self.side_input(self.samples(tensor.type, self.pick(tensor.shape, tensor.shape, [1])))

    def grow(self, op, source):
        """Adds a stage if the product accepts it. A refusal must be an ordinary mistake, never a crash."""
        inputs = dict(self.inputs)
        stage = {
            "name": f"s{len(self.stages)}",
            "op": op,
            "in": [source.name],
            **PARAMETERS.get(op, none)(self, source),
        }
        if op in STENCILS and op not in ("median", "erode", "dilate"):
            stage["border"] = self.pick(*BORDERS)
        if op in REPEATABLE and self.chance(0.15):
            stage["iterations"] = self.whole(2, 5)
        if self.chance(0.1):
            stage["type"] = self.pick(*TYPES)
        if self.chance(0.07):
            stage["fuse"] = False
        self.runner.write(self.inputs, [*self.stages, stage], [stage["name"]])
        done = self.runner.call("--explain")
        assert done.returncode in (0, 2), f"{stage}\n{done.stderr}"
        if done.returncode == 0:
            type, sides = re.search(rf"^  {stage['name']} +\w+ +(\w+)\[(.*?)\]", done.stdout, re.MULTILINE).groups()
            shape = [int(side) for side in sides.split(",")]
            if math.prod(shape) <= MOST_ELEMENTS:
                self.stages.append(stage)
                self.tensors.append(Tensor(stage["name"], type, shape))
                return True
        self.inputs = inputs
        return False

    def close_a_cycle(self):
        """Lets a 'previous' stage read a later tensor of its own type and shape."""
        for stage, own in zip(self.stages, self.tensors[1:], strict=True):
            later = [
                t for t in self.tensors[self.tensors.index(own) + 1 :] if (t.type, t.shape) == (own.type, own.shape)
            ]
            if stage["op"] == "previous" and "type" not in stage and later:
                stage.update({"like": stage["in"][0], "in": [self.pick(*later).name]})


def none(g, t):
    return {}


def join(g, t):
    return {"in": [t.name, g.partner(t)], "type": g.pick(t.type, t.type, "f32", *TYPES)}


def pile(g, t):
    names = [t.name, *(g.partner(t) for _ in range(g.whole(0, 2)))]
    return {"in": names, "axis": g.whole(0, len(t.shape) - 1), "type": t.type}


def expr(g, t):
    other = g.partner(t)

    def term(depth):
        if depth == 0:
            name = g.pick(t.name, other)
            tap = f"{name}({g.whole(-3, 3)}, {g.whole(-2, 2)})" if len(t.shape) in (2, 3) else name
            return g.pick(name, name, tap, tap, tap, "x", "k", str(g.real(0, 3)))
        form = g.pick(
            *("({} + {})", "({} - {})", "({} * {})", "({} / {})", "({} % {})", "min({}, {})", "max({}, {}, {})"),
            *("where({} > {}, {}, 1)", "where(isnan({}) or {} <= 0, 2, {})", "clamp({}, -9, 90)", "(-{})"),
            *("floor({})", "round({})", "sqrt(abs({}))"),
        )
        return form.format(*(term(depth - 1) for _ in range(3)))

    formula = f"{t.name} + {term(g.whole(0, 3))}"
    return {"in": list(dict.fromkeys([t.name, other])), "formula": formula, "params": {"k": g.real()}}


def stencil(g, t):
    axes = g.pick(2, 3) if len(t.shape) == 3 else min(len(t.shape), 2)
    reach = g.pick(1, 1, 2, 6)
    return {"points": [[*(g.whole(-reach, reach) for _ in range(axes)), g.real(-1, 1)] for _ in range(g.whole(1, 6))]}


def convolve(g, t):
    columns = g.whole(1, 7)
    kernel = g.reals(columns) if len(t.shape) == 1 else g.reals(g.whole(1, 5), columns)
    return {"kernel": kernel, "dilation": g.pick(1, 1, 1, 2)}


def crop(g, t):
    height, width = [*t.shape, 1][:2]
    x, y = g.whole(0, width // 2), g.whole(0, height // 2)
    return {"x": x, "y": y, "size": f"{g.whole(1, width - x)}x{g.whole(1, height - y)}"}


def warp(g, t):
    matrix = [[g.real(0.7, 1.3), g.real(-0.3, 0.3), g.real()], [g.real(-0.3, 0.3), g.real(0.7, 1.3), g.real()]]
    matrix += [[0.001, -0.002, 1]] * g.whole(0, 1)
    return {"matrix": matrix, "method": g.pick("linear", "nearest"), "fill": g.whole(0, 9)}


def remap(g, t):
    height, width = [*t.shape, 1][:2]
    places = g.numbers.uniform(-0.1, 1.1, (g.pick(3, height), g.pick(7, width), 2)) * [width, height]
    places[g.numbers.random_sample(places.shape) < 0.02] = np.nan
    return {"in": [t.name, g.side_input(places.astype("f4"))], "method": g.pick("linear", "nearest")}


def gather(g, t):
    axis = g.whole(0, len(t.shape) - 1)
    return {"in": [t.name, g.indices([g.whole(1, 9)], t.shape[axis])], "axis": axis}


def order_free(t, *sums):
    """Floats are added in whatever order they arrive, so they only get minima and maxima."""
    return ["min", "max", *([] if t.is_float else sums)]


def reduce(g, t):
    axis = {"axis": g.whole(0, len(t.shape) - 1)} if g.chance(0.6) else {}
    return {"fn": g.pick(*order_free(t, "sum", "mean")), **axis}


def scatter(g, t):
    length = g.pick(1, 13, 300)
    return {"in": [t.name, g.indices(t.shape, length)], "length": length, "fn": g.pick(*order_free(t, "add"))}


def conv2d(g, t):
    channels = [1, 1, *t.shape][-3]
    groups = g.pick(1, channels)
    weights = g.reals(groups * g.whole(1, 2), min(channels // groups, 8), g.pick(1, 3), g.pick(1, 3))
    return {"weights": weights, "bias": g.reals(len(weights)), "groups": groups, "padding": 1, "stride": g.whole(1, 2)}


def pool(g, t):
    return {"window": g.size(2, 3), "stride": g.whole(1, 2), "padding": 1}


def morphology(g, t):
    return {"size": g.size(1, 3, 3, 5, 9), "shape": g.pick("rect", "ellipse", "cross")}


def height_map(g, t):
    pose = [[1, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 1]]
    return {"pose": pose, "origin": [-30, 0], "resolution": 3, "size": "21x17", "fn": g.pick("max", "min", "count")}


def lens(g, t):
    return {"method": g.pick("linear", "nearest"), "size": g.near_size(t)}


def optical_flow(g, t):
    points = g.numbers.uniform(-5, 40, (9, 2)).astype("f4")
    return {"in": [t.name, g.partner(t), g.side_input(points)], "window": g.size(3, 8, 21)}


def with_boxes(g, t):
    rows = np.hstack([g.numbers.uniform(-5, 40, (9, 4)), g.numbers.randint(0, 20, (9, 2))]).astype("f4")
    return [t.name, g.side_input(rows)]


# An op that is not here is drawn with its defaults, after the others, so a new one changes no seed's first stages.
PARAMETERS = {
    "relu": lambda g, t: g.pick({}, {"slope": 0.1}, {"max": 70}),
    "scale": lambda g, t: {"factor": g.real(), "offset": g.real(-20, 90)},
    "convert": lambda g, t: {"type": g.pick(*TYPES)},
    "normalize": lambda g, t: {"factor": g.real(0.1, 1), "mean": g.real(), "std": g.real(0.5, 2)},
    **dict.fromkeys(JOINS, join),
    "threshold": lambda g, t: {"value": g.whole(0, 90), "invert": g.chance(0.5), "invalid": g.whole(0, 9)},
    "in_range": lambda g, t: {"low": g.real(-20, 90), "high": g.whole(0, 200)},
    "lut": lambda g, t: {"table": g.reals(g.pick(2, 256))},
    "color": lambda g, t: {"to": g.pick("mono", "rgb", "bgr", "rgb") + ("16" if t.type == "u16" else "8")},
    "color_matrix": lambda g, t: {"matrix": g.reals(g.whole(1, 4), min(t.shape[-1], 5)), "offset": 40},
    "expr": expr,
    "convolve": convolve,
    "stencil": stencil,
    "gaussian": lambda g, t: g.pick({"size": g.size(3, 5, 7)}, {"sigma": g.real(0.4, 2.5)}),
    "box": lambda g, t: {"size": g.size(1, 2, 3, 3, 5, 15)},
    "sobel": lambda g, t: {"mode": g.pick("l1", "l2", "x", "y")},
    "laplacian": none,
    "median": lambda g, t: {"size": g.pick(3, 3, 5)},
    "erode": morphology,
    "dilate": morphology,
    "resize": lambda g, t: {"size": g.near_size(t), "method": g.pick("linear", "nearest", "area", "cubic")},
    "letterbox": lambda g, t: {"size": g.near_size(t), "anchor": g.pick("center", "top_left")},
    "crop": crop,
    "pad": lambda g, t: {side: g.whole(0, 3) for side in ("left", "top", "right", "bottom", "fill")},
    "flip": lambda g, t: {"axis": g.pick("horizontal", "vertical", "both")},
    "rotate": lambda g, t: {"degrees": g.pick(90, 180, 270)},
    "pyr_down": none,
    "optical_flow": optical_flow,
    "warp": warp,
    "remap": remap,
    "undistort": lens,
    "rectify": lens,
    "gather": gather,
    "planar": none,
    "transpose": lambda g, t: {"axes": g.random.sample(range(len(t.shape)), len(t.shape))},
    "reshape": lambda g, t: {"shape": g.pick([math.prod(t.shape)], t.shape[::-1], [1, *t.shape])},
    "stack": pile,
    "concat": pile,
    "histogram": lambda g, t: {"bins": g.pick(1, 7, 256), "range": [g.pick(-50, 0), g.pick(61, 256)]},
    "reduce": reduce,
    "scatter": scatter,
    "equalize": none,
    "clahe": lambda g, t: {"clip": g.pick(2, 40), "tiles": g.size(1, 2, 3)},
    "previous": lambda g, t: {"initial": g.whole(0, 9)},
    "temporal": lambda g, t: {"alpha": g.real(0.1, 0.9), **g.pick({}, {"delta": 30})},
    "convert_depth": lambda g, t: {"to": "depth32f", "max": 50},
    "decimate": lambda g, t: {"factor": g.whole(2, 3)},
    "fill_holes": lambda g, t: {"size": g.pick(3, 5), "fn": g.pick("max", "min")},
    "points": none,
    "height_map": height_map,
    "canny": lambda g, t: {"low": g.whole(0, 200), "high": g.whole(100, 600), "mode": g.pick("l1", "l2")},
    "inflate": lambda g, t: {"inscribed_radius": g.real(0, 2), "inflation_radius": g.pick(2, 40), "resolution": 1},
    "bilateral": lambda g, t: {"size": g.pick(3, 5), "sigma_color": g.real(5, 90), "sigma_space": g.real(0.5, 3)},
    "filter": lambda g, t: {"where": f"x + y > {g.whole(0, 30)}"},
    "detect": lambda g, t: {"layout": g.pick("yolov8", "yolov5"), "max": g.pick(3, 50), "agnostic": g.chance(0.5)},
    "crops": lambda g, t: {"in": with_boxes(g, t), "size": g.size(3, 8), "max": g.pick(2, 12)},
    "draw": lambda g, t: {"in": with_boxes(g, t), "thickness": g.whole(1, 4)},
    "colormap": lambda g, t: {"range": [g.real(-90, 0), g.real(1, 300)]},
    "slice": lambda g, t: {"axis": g.whole(0, len(t.shape) - 1), "start": g.whole(-3, 2)},
    "conv2d": conv2d,
    "max_pool": pool,
    "avg_pool": pool,
    "argmax": lambda g, t: {"axis": g.whole(0, len(t.shape) - 1)},
}
