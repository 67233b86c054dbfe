"""`draw` and `colormap`."""

import cv2
import numpy as np
import skimage.data
from stages.sweep import Sweep, assert_refused, camera, noise, refusals, tensor

RED, GREEN, BLUE = (0xFF, 0x5C, 0x4D), (0x3D, 0xDC, 0x6B), (0x4D, 0xA6, 0xFF)
LETTER_T = ["#####", *["  #  "] * 6]
DIGIT_1 = ["  #  ", " ##  ", "# #  ", "  #  ", "  #  ", "  #  ", "#####"]


def framed(image, box, color, thickness=2):
    x1, y1, x2, y2 = np.add(box, np.multiply(thickness // 2, [-1, -1, 1, 1]))
    y, x = np.indices(image.shape[:2])
    depth = np.minimum(np.minimum(x - x1, x2 - 1 - x), np.minimum(y - y1, y2 - 1 - y))
    return np.where(((depth >= 0) & (depth < thickness))[..., None], np.uint8(color), image)


def glyph_at(picture, x, y):
    return ["".join(" " if pixel.any() else "#" for pixel in row) for row in picture[y : y + 7, x : x + 5]]


def test_frames_dots_and_captions(run):
    image = noise("u8", (75, 131, 3)) | 1
    boxes = [[20, 30, 70, 60], [60, -9, 140, 40], [5, 5, 6, 6]]
    want = image
    for box, color in reversed(list(zip(boxes, (RED, GREEN, BLUE), strict=True))):
        want = framed(want, box, color, 3)
    want[67:74, 99:102] = want[69:72, 97:104] = want[68:73, 98:103] = GREEN
    with Sweep(run) as sweep:
        picture = sweep.input(image)
        plain = sweep.input(np.float32([*boxes, [np.nan, 0, 9, 9], [30, 30, 20, 40], [1e30, 0, np.inf, 9]]))
        sweep.same(want, "draw", [picture, plain, sweep.input(np.float32([[100, 70], [np.nan, 3]]))], thickness=3)
        scored = sweep.input(np.float32([[11, 31, 90, 70, 0.5, 1], [120, 1, 130, 20, 0.5, 0]]))
        captioned = sweep.output("draw", [picture, scored])
    got = sweep.results[captioned]
    assert glyph_at(got, 11, 21) == DIGIT_1
    assert (got[20, 10:47] == GREEN).all()
    assert (got[20, 47] == image[20, 47]).all()
    assert (got[0, 131 - 37 :] == RED).all(), "a caption moves to stay inside the picture"


def test_labels_are_written(cpu):
    with Sweep(cpu) as sweep:
        picture = sweep.input(np.full((40, 300), 9, "u1"))
        best = sweep.stage("top_k", sweep.input(np.float32([0.9, 0.5, 0.1])), labels=["Ťea", "猫", "T" * 99])
        name = sweep.output("draw", [picture, best])
    got = sweep.results[name]
    assert [glyph_at(got, 1, y) for y in (1, 11, 21)] == [LETTER_T, DIGIT_1, LETTER_T]
    assert (got[20, :241] == BLUE).all()
    assert (got[20, 241:] == 9).all()


def test_many_marks_on_a_large_picture(native):
    """Off the CPU, every byte is held to the CPU's."""
    rng = np.random.default_rng(0)
    corners = rng.uniform(-50, 1250, (1500, 2))
    rows = np.column_stack([corners, corners + rng.uniform(1, 300, (1500, 2)), rng.random(1500), np.arange(1500) * 777])
    with Sweep(native) as sweep:
        name = sweep.output("draw", [sweep.input(np.ones((1003, 1201), "u1")), sweep.input(rows.astype("f4"))])
    assert len(np.unique(sweep.results[name][::7, ::7].reshape(-1, 3), axis=0)) == 16 + 2


def test_label_maps_tint_the_pixels_that_they_came_from(native):
    image = noise("u8", (8, 12, 3))
    want = image[..., ::-1].copy()
    want[:, 6:] = (want[:, 6:] + np.int32(GREEN) + 1) // 2
    with Sweep(native) as sweep:
        picture = sweep.input(image, format="bgr8")
        gray = sweep.stage("color", sweep.stage("resize", picture, size="6x2"), to="mono8")
        sweep.same(want, "draw", [picture, sweep.stage("expr", gray, formula="x >= 3", type="u8")])
        sweep.same(want, "draw", [picture, sweep.input(np.int32([[-1] * 6 + [17] * 6] * 8))])


def test_colormap(native):
    gray = skimage.data.camera()[::4, ::4]
    want = cv2.applyColorMap(gray, cv2.COLORMAP_TURBO)[..., ::-1]
    with Sweep(native) as sweep:
        sweep.close(want, 1, "colormap", sweep.input(gray), range=[0, 255])
        sweep.close(want, 1, "colormap", sweep.input(1 - gray[None] / np.float32(255)), range=[1, 0])
        depth = sweep.input(np.uint16([[0, 1, 9000]]), format="depth16")
        sweep.same(np.uint8([[[0, 0, 0], [48, 18, 59], [122, 4, 3]]]), "colormap", depth, range=[500, 4000])


@refusals(
    (camera("hsv8"), {"op": "draw", "in": ["a", "b"]}, "grey or RGB"),
    (camera("depth16"), {"op": "draw", "in": ["a", "b"]}, "'colormap' before it"),
    (camera("rgb8", size="8x8"), {"op": "draw", "in": ["a", "b"]}, "resize it to 8x8"),
    (tensor("f32", 9, 9), {"op": "draw", "in": ["b", "a"]}, "label maps of whole numbers"),
    ({"columns": ["x", "y"], "capacity": 4}, {"op": "draw", "in": ["a", "b"]}, "name the image first"),
    (camera("rgb8"), {"op": "colormap", "range": [0, 1]}, "one channel"),
    (camera("mono8"), {"op": "colormap", "range": [1, 1]}, "is empty"),
    (camera("mono8"), {"op": "colormap", "range": 1}, "two numbers"),
)
def test_refusals(cpu, inputs, stages, words):
    assert_refused(cpu, inputs, stages, words)
