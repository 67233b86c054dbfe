"""`detect`, `top_k` and `crops`, and the stages that shape a network's outputs."""

import json

import numpy as np
import pytest
from scipy import ndimage, special
from stages.sweep import Sweep, assert_refused, bilinear, camera, noise, refusals, spiked, stored, tensor


def greedy(rows, score=0.25, iou=0.45, most=300, agnostic=False):
    """In f32, where huge areas overflow as they do in `detect`."""
    with np.errstate(all="ignore"):
        rows = rows[np.isfinite(rows).all(1) & (rows[:, 4] > np.float32(score)) & (rows[:, 2:4] > rows[:, :2]).all(1)]
        rows, kept = rows[np.argsort(-rows[:, 4], kind="stable")], []
        while len(rows) and len(kept) < most:
            best, rows = rows[0], rows[1:]
            shared = (np.minimum(rows[:, 2:4], best[2:4]) - np.maximum(rows[:, :2], best[:2])).clip(0).prod(1)
            overlap = shared / ((best[2:4] - best[:2]).prod() + (rows[:, 2:4] - rows[:, :2]).prod(1) - shared)
            rows = rows[~(overlap > np.float32(iou)) | ((rows[:, 5] != best[5]) & (not agnostic))]
            kept.append(best)
    return np.float32(kept).reshape(-1, 6)


def crowd(count, objects=30, classes=5, seed=0):
    """Centres, sizes and class scores, which often tie."""
    rng = np.random.default_rng(seed)
    which = rng.integers(0, objects, count)
    centres = rng.uniform(0, 640, (objects, 2))[which] + rng.normal(0, 6, (count, 2))
    sizes = rng.uniform(20, 90, (objects, 2))[which] * rng.uniform(0.8, 1.2, (count, 2))
    return np.hstack([centres, sizes, rng.integers(0, 40, (count, classes)) / 40]).astype("f4")


def decoded(fields):
    centres, halves, scores = fields[:, :2], fields[:, 2:4] / 2, fields[:, 4:]
    with np.errstate(all="ignore"):
        return np.column_stack([centres - halves, centres + halves, scores.max(1), scores.argmax(1)]).astype("f4")


def test_suppression_goes_on_through_every_batch(run):
    """Many scores are equal, so the batches must also split among those."""
    rows = decoded(crowd(2600 if run.backend == "standin" else 30_000))
    with Sweep(run) as sweep:
        sweep.same(greedy(rows, most=900), "detect", sweep.input(rows), layout="boxes", max=900)


def test_a_chain_in_which_each_box_suppresses_only_the_next(native):
    rows = np.float32([[3 * i, 0, 3 * i + 10, 10, 1 - i / 1000, 0] for i in range(700)])
    with Sweep(native) as sweep:
        chain = sweep.input(rows[::-1].copy())
        sweep.same(rows[::2], "detect", chain, layout="boxes", max=400)
        sweep.same(rows[:66:2], "detect", chain, layout="boxes", max=33)
        sweep.same(rows[::4], "detect", chain, layout="boxes", iou=0)
        sweep.same(rows[:300], "detect", chain, layout="boxes", iou=1)


def test_an_overlap_that_equals_the_limit_is_not_above_it(cpu):
    rows = np.float32([row for k in range(1, 100) for row in ([0, 0, 20 * k, 1, 0.9, k], [0, 0, 13 * k, 1, 0.5, k])])
    with Sweep(cpu) as sweep:
        sweep.same(np.vstack([rows[::2], rows[1::2]]), "detect", sweep.input(rows), layout="boxes", iou=0.65)
        sweep.same(rows[::2], "detect", sweep.input(rows), layout="boxes", iou=0.6499)


def test_layouts(native):
    fields = crowd(1001, classes=21)
    fields[::7] = spiked(fields[::7])
    rows, labels = decoded(fields), [f"kind{i}" for i in range(21)]
    objectness = np.linspace(0.2, 1, len(fields), dtype="f4")[:, None]
    weighted = decoded(np.hstack([fields[:, :4], fields[:, 4:] * objectness]))
    with np.errstate(over="ignore"):
        half = fields.astype("f2")
    with Sweep(native) as sweep:
        v8 = sweep.input(fields.T.copy())
        sweep.same(greedy(rows), "detect", v8, layout="yolov8")
        sweep.same(
            greedy(rows, 0.9, 0.2, 7, True), "detect", v8, layout="yolov8", score=0.9, iou=0.2, max=7, agnostic=True
        )
        wanted = greedy(rows[np.isin(rows[:, 5], [0, 9])])
        sweep.same(wanted, "detect", v8, layout="yolov8", classes=[0, "kind9"], labels=labels)
        sweep.same(np.zeros((0, 6), "f4"), "detect", v8, layout="yolov8", score=3.402823466e38)
        sweep.same(greedy(decoded(half.astype("f4"))), "detect", sweep.input(half.T[None].copy()), layout="yolov8")
        v5 = sweep.input(np.hstack([fields[:, :4], objectness, fields[:, 4:]]))
        sweep.same(greedy(weighted), "detect", v5, layout="yolov5")


def test_yolox_on_an_image_that_is_not_square(native):
    head = np.zeros((12 * 8 + 6 * 4 + 3 * 2, 7), "f4")
    head[12 * 2 + 5] = 0.5, 0.5, 0, 0, 1, 0.9, 0
    head[12 * 8 + 6 * 4 + 3 + 1] = 0.25, 0.5, np.log(0.5), 0, 0.5, 0, 1
    with Sweep(native) as sweep:
        inputs = [sweep.input(head), sweep.input(np.zeros((64, 96, 3), "u1"))]
        sweep.close(
            np.float32([[40, 16, 48, 24, 0.9, 0], [32, 32, 48, 64, 0.5, 1]]), 1e-4, "detect", inputs, layout="yolox"
        )


def test_each_image_of_a_batch_is_mapped_to_its_own_picture(native):
    heads = np.zeros((3, 2, 6), "f4")
    heads[0], heads[2, 1] = [[8, 20, 16, 24, 0.5, 0], [30, 40, 70, 60, 0.9, 1]], [0, 0, 10, 20, 0.7, 2]
    with Sweep(native) as sweep:
        wide = sweep.stage("letterbox", sweep.input(np.zeros((64, 128), "u1")), size=64)
        flipped = sweep.stage("flip", sweep.input(np.zeros((64, 64), "u1")))
        stack = sweep.stage("stack", [wide, wide, flipped])
        want = np.float32([[60, 48, 128, 64, 0.9, 1, 0], [16, 8, 32, 16, 0.5, 0, 0], [54, 0, 64, 20, 0.7, 2, 2]])
        name = sweep.close(want, 1e-4, "detect", [sweep.input(heads), stack], layout="boxes", max=2)
    assert sweep.labels(name)["columns"] == ["x1", "y1", "x2", "y2", "score", "class", "image"]


def test_an_empty_frame_leaves_no_old_rows(native):
    rows = decoded(crowd(50))
    with Sweep(native, frames=2) as sweep:
        boxes = sweep.same(np.zeros((0, 6), "f4"), "detect", sweep.input((rows, rows * 0)), layout="boxes", max=9)
        sweep.same(np.zeros((9, 6), "f4"), "scale", boxes)


def ranked(scores, k):
    order = [i for i in np.argsort(-scores.astype("f4"), kind="stable") if not np.isnan(scores[i])][:k]
    return np.column_stack([order, scores[order]]).astype("f4").reshape(-1, 2)


def test_top_k(native):
    many, batch = spiked(noise("f32", (9000,))), noise("i8", (3, 40))
    with Sweep(native) as sweep:
        for k in 1, 5000, 16384:
            sweep.same(ranked(many, k), "top_k", sweep.input(many[None]), k=k)
        want = np.float32([[*row, image] for image in range(3) for row in ranked(batch[image], 5)])
        sweep.same(want, "top_k", sweep.input(batch))


def test_softmax_sigmoid_and_slice(native):
    logits, long = noise("f32", (3, 70, 5)) * 100, noise("f16", (5000,))
    logits[0, :3] = -np.inf, 0, 1, 2, 3
    with Sweep(native) as sweep:
        a = sweep.input(logits)
        for axis in 1, -1:
            sweep.close(special.softmax(logits, axis), 1e-5, "softmax", a, axis=axis)
        sweep.close(special.softmax(long.astype("f4")), 1e-5, "softmax", sweep.input(long))
        sweep.close(special.expit(logits), 1e-6, "expr", a, formula=f"sigmoid({a})")
        sweep.same(logits[1:], "slice", a, start=1)
        sweep.same(logits[:, 5:-3], "slice", a, axis=1, start=5, stop=-3)
        sweep.same(logits[..., -2:], "slice", a, axis=-1, start=-2, stop=99)


def cut(image, box, width, height):
    across = (box[0] + (np.arange(width) + 0.5) * (box[2] - box[0]) / width - 0.5).clip(0, image.shape[1] - 1)
    down = (box[1] + (np.arange(height) + 0.5) * (box[3] - box[1]) / height - 0.5).clip(0, image.shape[0] - 1)
    return bilinear(image, *np.meshgrid(across, down))


def test_crops_take_boxes_to_the_image_that_they_are_given(native):
    image = ndimage.gaussian_filter(noise("u8", (40, 60, 3)), (2, 2, 0))
    rows = np.float32([[10.5, 4, 33, 30.25, 0.9, 0], [40, 20, 60, 40, 0.5, 1]])
    with Sweep(native) as sweep:
        whole = sweep.input(image)
        boxes = sweep.stage("detect", [sweep.input(rows), whole], layout="boxes")
        want = stored([*(cut(image, row, 7, 9) for row in rows), np.zeros((9, 7, 3))], "u1")
        sweep.close(want, 1, "crops", [whole, boxes], size="7x9", max=3)
        part = sweep.stage("crop", whole, x=20, y=2, size="30x30")
        want = stored([cut(image[2:32, 20:50], rows[0, :4] - [20, 2, 20, 2], 7, 9)], "u1")
        sweep.close(want, 1, "crops", [part, boxes], size="7x9", max=1)


NAMES = ["traffic light", 'a "b", <c>', "Käse"]


def labels_found(runner):
    runner.write({"a": np.float32([3, 2, 1])}, [{"op": "top_k", "labels": "names.txt"}], {"top_k": "k.jsonl"})
    runner.results([])
    return [row["label"] for row in json.loads((runner.folder / "k.jsonl").read_text())["rows"]]


@pytest.mark.parametrize(
    ("joint", "end", "encoding"),
    [("\n", "", "utf-8"), ("\r\n", "\r\n\r\n", "utf-8-sig"), ("\r", "\r", "utf-8"), (" \t\r\n ", "\n", "utf-16")],
)
def test_label_files_as_people_save_them(cpu, joint, end, encoding):
    (cpu.folder / "names.txt").write_bytes((joint.join(NAMES) + end).encode(encoding))
    assert labels_found(cpu) == NAMES


@pytest.mark.parametrize(
    ("contents", "words"),
    [(b"a\n\nb\nc", "names.txt:2"), ("a\nb\nKäse".encode("cp1252"), "UTF-8"), (b"", "is empty"), (b"a\nb", "2 labels")],
)
def test_label_files_that_are_refused(cpu, contents, words):
    (cpu.folder / "names.txt").write_bytes(contents)
    with pytest.raises(AssertionError, match=words):
        labels_found(cpu)


@refusals(
    (tensor("f32", 8400, 84), {"op": "detect", "layout": "yolov8"}, "transpose it"),
    (tensor("f32", 84, 8400), {"op": "detect", "layout": "yolov5"}, "8395 classes"),
    (tensor("f32", 10, 7), {"op": "detect", "layout": "boxes"}, "[N, 6]"),
    (tensor("f32", 84), {"op": "detect", "layout": "yolov8"}, "reshape it"),
    (tensor("f32", 7, 9), {"op": "detect", "layout": "yolov8", "labels": ["a", "b"]}, "has 3 classes"),
    (tensor("f32", 7, 9), {"op": "detect", "layout": "yolov8", "labels": "none.txt"}, "none.txt"),
    (tensor("f32", 7, 9), {"op": "detect", "layout": "yolov8", "classes": 3}, "0 to 2"),
    (tensor("f32", 5, 9), {"op": "detect", "layout": "yolov8", "labels": ["cat"], "classes": "cats"}, "'cat'"),
    (tensor("f32", 21, 7), {"op": "detect", "layout": "yolox"}, "second input"),
    (tensor("f32", 21, 7), {"op": "detect", "in": ["a", "b"], "layout": "yolox"}, "has 3 candidates"),
    (tensor("f32", 2, 9, 6), {"op": "detect", "in": ["a", "b"], "layout": "boxes"}, "the network saw 1"),
    (tensor("f32", 1 << 21), {"op": "top_k"}, "the limit is 1048576"),
    (camera("rgb8"), {"op": "top_k"}, "[N] or [B,N]"),
    (camera("rgb8"), {"op": "slice", "start": 3, "stop": 2}, "leaves nothing"),
    (camera("rgb8"), {"op": "crops", "in": ["a", "b"], "size": 4}, "x1 y1 x2 y2"),
)
def test_refusals(cpu, inputs, stages, words):
    assert_refused(cpu, inputs, stages, words)
