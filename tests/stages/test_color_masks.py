"""HSV, and `in_range`."""

import cv2
import numpy as np
from stages.sweep import Sweep, assert_refused, camera, noise, refusals, spiked, tensor


def test_hsv_of_every_colour(native):
    every = np.arange(1 << 24, dtype="<u4").view("u1").reshape(4096, 4096, 4)[..., :3].copy()
    hsv = every[every[..., 0] < 180].reshape(-1, 4096, 3)[::7].copy()
    with Sweep(native) as sweep:
        to_hsv = sweep.output("color", sweep.input(every, format="rgb8"), to="hsv8")
        back = sweep.output("color", sweep.input(hsv, format="hsv8"), to="rgb8")
    assert np.array_equal(sweep.results[to_hsv], cv2.cvtColor(every, cv2.COLOR_RGB2HSV))
    assert cv2.absdiff(sweep.results[back], cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB)).max() <= 1


def test_a_colour_is_picked_by_its_hue(run):
    image = noise("u8", (9, 67, 4))
    hsv = cv2.cvtColor(image[..., :3], cv2.COLOR_BGR2HSV)
    red = cv2.inRange(hsv, (170, 60, 0), (255, 255, 200)) | cv2.inRange(hsv, (0, 60, 0), (10, 255, 200))
    with Sweep(run) as sweep:
        a = sweep.same(hsv, "color", sweep.input(image, format="bgra8"), to="hsv8")
        sweep.close(cv2.cvtColor(hsv, cv2.COLOR_HSV2BGR), 1, "color", a, to="bgr8")
        mask = sweep.same(red, "in_range", a, low=[170, 60, 0], high=[10, 255, 200])
        low = sweep.input(np.float32([169.6, 60.4, -7]))
        sweep.same(red, "in_range", a, low={"from": low}, high=[10, 1e9, 200])
    assert (sweep.labels(a)["format"], sweep.labels(mask)["format"]) == ("hsv8", "mono8")


def test_a_picture_is_encoded_as_hsv(cpu):
    image = noise("u8", (9, 67, 3))
    cv2.imwrite(str(cpu.folder / "a.png"), image)
    cpu.write({"a": {"source": "a.png", "format": "hsv8"}}, [], ["a"])
    apart = abs(cpu.results(["a"])["a"].astype(int) - cv2.cvtColor(image, cv2.COLOR_BGR2HSV))
    assert np.isin(apart, [0, 1, 179]).all()
    assert "convert it with 'color'" in cpu.call("--output", "a=b.png").stderr


def test_in_range_of_each_type(native):
    def mask(holds):
        return holds.astype("u1") * 255

    with Sweep(native) as sweep:
        gray = noise("u8", (19, 261))
        a = sweep.input(gray)
        sweep.same(cv2.inRange(gray, 10.4, 99.5), "in_range", a, low=10.4, high=99.5)
        sweep.same(mask(gray < 0), "in_range", a, low=280, high=300)
        sweep.same(mask(gray >= 0), "in_range", a, low=300, high=280)
        big = np.int32([2**24, 2**24 + 1, 2**24 + 2, -5])
        sweep.same(np.uint8([0, 255, 0, 0]), "in_range", sweep.input(big), low=2**24 + 1, high=2**24 + 1)
        reals = spiked(noise("f32", (7, 13, 5)))
        b = sweep.input(reals)
        inside = mask((reals >= -9.5).all(2))
        sweep.same(inside, "in_range", b, low=-9.5, high="inf")
        sweep.same(inside, "in_range", sweep.stage("planar", b), low=[-9.5] * 5, high="inf")
        sweep.same(mask(((reals >= 1.5) | (reals <= 0.5)).all(2)), "in_range", b, low=1.5, high=0.5)
        depth = sweep.input(np.uint16([[0, 1, 900]]), format="depth16")
        sweep.same(np.uint8([[0, 255, 0]]), "in_range", depth, low=0, high=500)


@refusals(
    (camera("rgb8"), {"op": "in_range", "low": [1, 2], "high": 9}, "one for each"),
    (tensor("u8", 2, 2, 65), {"op": "in_range", "low": 1, "high": 9}, "64 channels"),
    (camera("rgb16"), {"op": "color", "to": "hsv8"}, "keep the depth"),
)
def test_refusals(cpu, inputs, stages, words):
    assert_refused(cpu, inputs, stages, words)
