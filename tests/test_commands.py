"""The commands and pipeline files in the manual and in --help, run as they are written.

test_install.py runs those for linking, and .ci/ those that build. The ROS 2 package's own tests need ROS 2.
"""

import os
import re

import cv2
import pytest
import skimage.data
from harness import ROOT, blocks_of, shell


@pytest.mark.parametrize("page", ["README.md", "docs/pipeline-file.md"])
def test_the_example_pipeline(cpu, page):
    (cpu.folder / "p.yaml").write_text(blocks_of(page, "yaml")[0])
    assert cpu.results(["levels"])["levels"].sum() == 1920 * 1080


def test_the_readmes_table_has_the_rows_that_a_run_prints(cpu):
    def labels(table):
        return re.findall(r"^(?:step|upload|kernel 0|download|end to end| {10}) +[/|\\]? *[a-z]*", table, re.MULTILINE)

    shown = [label.rstrip() for label in labels(blocks_of("README.md", "")[0])]
    printed = shell(cpu, "pipeline-run pipelines/edges.yaml --frames 2").stdout
    assert (len(shown), [label.rstrip() for label in labels(printed)]) == (10, shown)


def test_the_example_list(cpu):
    (text,) = [block for block in blocks_of("docs/pipeline-file.md", "yaml") if "lidar:" in block]
    (cpu.folder / "p.yaml").write_text(text)
    shell(cpu, "pipeline-run p.yaml --frames 1 --no-profile")
    assert len((cpu.folder / "near.csv").read_text().splitlines()) > 1000


def test_the_example_cameras_are_valid(cpu):
    (cameras,) = [block for block in blocks_of("docs/pipeline-file.md", "yaml") if "usb:" in block]
    (cpu.folder / "p.yaml").write_text(cameras + "outputs: [usb, mjpeg, csi]\n")
    assert shell(cpu, "pipeline-run p.yaml --check").stdout == "p.yaml is valid\n"


def test_the_example_mistake(cpu):
    (cpu.folder / "edges.yaml").write_text((ROOT / "pipelines/edges.yaml").read_text().replace("size: 5", "size: 4"))
    assert [cpu.call(pipeline="edges.yaml").stderr] == blocks_of("docs/command-line.md", "")


def test_the_pipe_through_ffmpeg(cpu):
    shell(cpu, "ffmpeg -f lavfi -i testsrc=size=320x180 -frames:v 3 in.mp4", "ffmpeg")
    shell(cpu, blocks_of("docs/command-line.md", "sh")[0])
    assert shell(cpu, "ffmpeg -i out.mp4 -f rawvideo -pix_fmt gray - | wc -c").stdout == f"{3 * 1920 * 1080}\n"


def test_shipping_a_cache(standin):
    standin.write({"a": {"format": "mono8", "size": 8}}, [{"op": "flip"}], ["flip"])
    script = blocks_of("docs/limits.md", "sh")[0].replace("sudo ", "").replace("/opt/", "opt/")
    assert "(cuda), 100 frames" in shell(standin, "mv p.yaml robot.yaml\n" + script).stdout
    assert sorted(os.listdir(standin.folder / "opt/robot/kernels")) == sorted(os.listdir(standin.folder / "kernels"))


def test_the_examples_in_the_help(cpu):
    photo, camera, resident, drawing = re.findall(
        "^ +(pipeline-run .*)", shell(cpu, "pipeline-run --help").stdout, re.MULTILINE
    )
    cv2.imwrite(str(cpu.folder / "photo.jpg"), skimage.data.astronaut())
    assert "verified" in shell(cpu, photo).stderr
    shell(cpu, camera.replace("/dev/video0", "photo.jpg"))
    assert "<h1>edges</h1>" in (cpu.folder / "a.html").read_text()
    assert "100 frames" in shell(cpu, resident).stdout
    shell(cpu, drawing, "dot")
    assert "blur (gaussian)" in (cpu.folder / "edges.svg").read_text()
