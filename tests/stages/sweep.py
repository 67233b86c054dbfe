"""Many cases in one pipeline file, so that a test is one process, and the samples that they run on."""

import numpy as np
import pytest
from harness import assert_close, assert_same_bytes
from scipy import ndimage

TYPES = {"u8": "u1", "i8": "i1", "u16": "u2", "i16": "i2", "u32": "u4", "i32": "i4", "f16": "f2", "f32": "f4"}
BORDERS = {"mirror": "reflect", "zero": "constant", "clamp": "edge", "symmetric": "symmetric", "wrap": "wrap"}

# Every type, channel count and kind of size. Their full product would be too many kernels to compile.
IMAGES = [
    ("u8", (1, 1)),
    ("u8", (2, 3, 3)),
    ("u8", (19, 261)),
    ("u8", (21, 35, 4)),
    ("i8", (1, 37, 2)),
    ("u16", (13, 17, 3)),
    ("i16", (23, 1)),
    ("u32", (2, 3, 4)),
    ("i32", (7, 9)),
    ("f16", (9, 11, 2)),
    ("f32", (1, 1, 3)),
    ("f32", (11, 259)),
    ("f32", (7, 13, 5)),
]


def over(name, cases):
    """Runs a test for each (type, shape), with noise of that kind as the argument `name`."""
    ids = [f"{kind}-{'x'.join(map(str, shape))}" for kind, shape in cases]
    return pytest.mark.parametrize(name, [noise(kind, shape) for kind, shape in cases], ids=ids)


def is_float(dtype):
    return np.dtype(dtype).kind == "f"


def noise(kind, shape, seed=0):
    """Integers over their type's whole range, or finite floats."""
    rng = np.random.default_rng(seed)
    dtype = np.dtype(TYPES.get(kind, kind))
    if is_float(dtype):
        return rng.normal(0, 10, shape).astype(dtype)
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def extremes(dtype):
    if is_float(dtype):
        most, least = np.finfo(dtype).max, np.finfo(dtype).smallest_subnormal
        return np.array([np.nan, np.inf, -np.inf, 0.0, -0.0, most, -most, least, 0.5, 1.5, 2.5, -2.5, 255.5], dtype)
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    return np.array([low, low + 1, -1 if low else 2, 0, 1, high // 2, high // 2 + 1, high - 1, high], dtype)


def spiked(samples, seed=0):
    """A copy in which about a third of the elements are extremes."""
    rng = np.random.default_rng(seed)
    return np.where(rng.random(samples.shape) < 0.3, rng.choice(extremes(samples.dtype), samples.shape), samples)


def stored(values, dtype):
    """As a stage stores its result: rounded half to even and saturated, with NaN as 0."""
    with np.errstate(over="ignore"):
        if is_float(dtype):
            return np.asarray(values).astype(dtype)
    limits = np.iinfo(dtype)
    return np.clip(np.rint(np.nan_to_num(np.asarray(values, "f8").clip(-1e18, 1e18))), limits.min, limits.max).astype(
        dtype
    )


def by_channel(function, image):
    return function(image) if image.ndim == 2 else np.dstack([function(c.copy()) for c in np.moveaxis(image, 2, 0)])


def windows(image, width, height, mode, **how):
    """[H, W, (C), height, width] in f64: each pixel's window, anchored as in OpenCV. `mode` is numpy.pad's."""
    margins = [(side // 2, (side - 1) // 2) for side in (height, width)] + [(0, 0)] * (image.ndim - 2)
    padded = np.pad(image.astype("f8"), margins, mode, **how)
    return np.lib.stride_tricks.sliding_window_view(padded, (height, width), (0, 1))


def correlate(image, kernel, border="mirror"):
    kernel = np.atleast_2d(kernel)
    return np.einsum("...ij,ij", windows(image, *kernel.shape[::-1], BORDERS[border]), kernel)


def ranked(values, rank):
    """Along the last axis, the element at `rank(count)` among the numbers, with -0 below +0; NaN if there is none."""
    ordered = np.take_along_axis(values, np.lexsort((~np.signbit(values), values)), -1)
    count = np.maximum((~np.isnan(values)).sum(-1, keepdims=True), 1)
    return np.take_along_axis(ordered, rank(count), -1)[..., 0]


def least(values):
    return ranked(values, lambda count: 0 * count)


def greatest(values):
    return ranked(values, lambda count: count - 1)


def lower_median(values):
    return ranked(values, lambda count: (count - 1) // 2)


def bilinear(image, x, y, fill=0):
    """In f64, at exact coordinates."""
    return by_channel(
        lambda plane: ndimage.map_coordinates(plane.astype("f8"), [y, x], order=1, mode="grid-constant", cval=fill),
        image,
    )


class Sweep:
    """Collects stages, each with its expected result, and runs them all on leaving its `with` block."""

    def __init__(self, runner, *options, frames=1):
        self.runner, self.options, self.frames = runner, options, frames
        self.inputs, self.stages, self.checks, self.results = {}, [], {}, {}

    def input(self, source, **keys):
        name = f"in{len(self.inputs)}"
        self.inputs[name] = {"source": source, **keys}
        return name

    def stage(self, op, source, **keys):
        name = f"{op}{len(self.stages)}"
        self.stages.append({"name": name, "op": op, "in": source, **keys})
        return name

    def check(self, check, op, source, **keys):
        name = self.stage(op, source, **keys)
        self.checks[name] = check
        return name

    def same(self, want, op, source, **keys):
        return self.check(lambda got: assert_same_bytes(got, want), op, source, **keys)

    def close(self, want, within, op, source, **keys):
        return self.check(lambda got: assert_close(got, want, within), op, source, **keys)

    def rounds(self, exact, like, op, source, error=2e-6, **keys):
        """Expects f64 values rounded to the type of the array `like`, give or take `error` times the largest value."""

        def check(got):
            assert (got.dtype, got.shape) == (like.dtype, exact.shape)
            largest = max(np.abs(v[np.isfinite(v)]).max(initial=0) for v in (exact, like.astype("f8")))
            whole = not is_float(got.dtype)
            want = exact.clip(np.iinfo(got.dtype).min, np.iinfo(got.dtype).max) if whole else exact
            relative = 0 if whole else float(np.finfo(got.dtype).eps) / 2
            np.testing.assert_allclose(got.astype("f8"), want, rtol=relative, atol=0.5 * whole + error * largest)

        return self.check(check, op, source, **keys)

    def output(self, op, source, **keys):
        """A stage whose result or labels the test looks at afterwards."""
        return self.check(None, op, source, **keys)

    def labels(self, name):
        return self.runner.report["outputs"][name]

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        if failure:
            return
        assert self.checks
        self.runner.write(self.inputs, self.stages, list(self.checks))
        self.results = self.runner.results(list(self.checks), *self.options, frames=self.frames)
        wrong = []
        for stage in self.stages:
            try:
                if check := self.checks.get(stage["name"]):
                    check(self.results[stage["name"]])
            except AssertionError as error:
                wrong.append(f"{str(stage)[:300]}: {error}")
        assert not wrong, f"{len(wrong)} of {len(self.checks)} stages are wrong:\n" + "\n".join(wrong)


def assert_refused(runner, inputs, stages, words):
    """The last stage is a mistake, and the message says where it is and holds these words."""
    stages = stages if isinstance(stages, list) else [stages]
    runner.write(inputs, [*stages[:-1], {"name": "bad", **stages[-1]}], ["bad"])
    done = runner.call("--check")
    assert done.returncode == 2, done.stderr
    for expected in ("p.yaml:", "stage 'bad'", words):
        assert expected in done.stderr, done.stderr


def refusals(*cases):
    """Runs a test for each (input, stage or stages, words), with the input `a` and a plain u8 [4, 6] input `b`."""
    rows = []
    for first, stages, words in cases:
        head, *rest = stages if isinstance(stages, list) else [stages]
        rows.append(({"a": first, "b": noise("u8", (4, 6))}, [{"in": "a", **head}, *rest], words))
    ids = [f"{stages[-1]['op']}-{words}" for _, stages, words in rows]
    return pytest.mark.parametrize(("inputs", "stages", "words"), rows, ids=ids)


def camera(name, **keys):
    return {"format": name, "size": "6x4", **keys}


def tensor(kind, *shape):
    return {"type": kind, "shape": list(shape)}
