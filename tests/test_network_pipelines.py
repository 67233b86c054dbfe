"""The shipped pipelines that need a model, with made-up ones of the same shapes."""

import json
import shutil

import numpy as np
import pytest
from harness import ROOT
from models import model, node, save_yolo, with_engine

# Red on the left and green on the right.
PICTURE = np.repeat(np.uint8([[[200, 0, 0], [0, 200, 0]]]).repeat(360, 0), 320, 1)


@pytest.fixture
def robot(video):
    shutil.copytree(ROOT / "pipelines/networks", video.folder, dirs_exist_ok=True)
    save_yolo(video.folder)
    made = {}
    nodes = [node("ReduceMean", ["x"], ["mean"], axes=[2, 3], keepdims=0), node("MatMul", ["mean", "w"], ["y"])]
    made["resnet18"] = model(nodes, {"x": [8, 3, 224, 224]}, {"y": [8, 1000]}, w=np.eye(3, 1000, dtype="f4"))
    made["lraspp"] = model([node("Identity", ["x"], ["out"])], {"x": [1, 3, 288, 512]}, {"out": [1, 3, 288, 512]})
    for name, each in made.items():
        (video.folder / f"{name}.onnx").write_bytes(each.SerializeToString())
    (video.folder / "imagenet.txt").write_text("".join(f"imagenet {i}\n" for i in range(1000)))
    return with_engine(video)


def run(robot, name, *outputs):
    source = f"camera={robot.saved('camera', PICTURE)}"
    return robot.results(outputs, "--input", source, "--set", "camera.format=rgb8", frames=2, pipeline=f"{name}.yaml")


def last_rows(robot, name):
    return json.loads((robot.folder / f"out/{name}.jsonl").read_text().splitlines()[-1])["rows"]


def test_yolo(robot):
    run(robot, "yolo")
    boxes = [[row[key] for key in ("x1", "y1", "x2", "y2", "label")] for row in last_rows(robot, "boxes")]
    assert boxes == [[60, 130, 140, 230, "coco 15"], [480, 140, 520, 180, "coco 2"]]
    assert (robot.folder / "out/shown.mp4").stat().st_size > 0


def test_classify_crops(robot):
    run(robot, "classify_crops")
    assert [(row["image"], row["label"]) for row in last_rows(robot, "kinds")] == [(0, "imagenet 0"), (1, "imagenet 1")]


def test_segment(robot):
    tinted = (run(robot, "segment", "shown")["shown"] != PICTURE).any(2)
    assert not tinted[:, :318].any()
    assert tinted[:, 322:].all()
