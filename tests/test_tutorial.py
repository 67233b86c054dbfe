"""The tutorial's files and `sh` blocks, in order. Its `console` blocks build, fetch a model or need ROS 2."""

import re
import shutil

import cv2
import numpy as np
from bags import image, write_mcap
from harness import ROOT, blocks_of, shell
from models import save_yolo, with_engine

PAGE = "docs/tutorial.md"


def without_figures(text):
    return [re.sub(r"[\d.]+", "", line).split() for line in text.splitlines()]


def test_the_tutorial(video):
    folder = with_engine(video).folder
    shutil.copy(ROOT / "docs/figures/photo.jpg", folder)
    for text in blocks_of(PAGE, "yaml"):
        (folder / text.split()[1]).write_text(text)
    save_yolo(folder)
    frame = np.zeros((360, 640, 3), "u1")
    write_mcap(folder / "run.mcap", [("/camera/image_raw", ms, image(ms, frame, "rgb8")) for ms in (0, 50)])

    first, _, unfused, explained, *_ = [shell(video, script).stdout for script in blocks_of(PAGE, "sh")]
    table, reasons = blocks_of(PAGE, "")
    assert [row[:3] for row in without_figures(table)[2:10]] == [row[:3] for row in without_figures(first)[2:10]]
    assert unfused.count("\nkernel") >= 4
    assert all(piece.strip() in explained for piece in reasons.split("..."))
    assert "fusion is off" not in explained
    for name, frames in ("edges.mp4", 30), ("shown.mp4", 2):
        assert cv2.VideoCapture(str(folder / name)).get(cv2.CAP_PROP_FRAME_COUNT) == frames
    assert (folder / "boxes.csv").read_text().count("1700000000.050000001") == 2
