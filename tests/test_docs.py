"""The manual says what the product does."""

import re
import shutil
import subprocess

import cv2
import numpy as np
import skimage.data
import yaml
from harness import BINARY, ROOT, blocks_of, shell
from models import scaler, with_engine


def printed(*options):
    return subprocess.run([BINARY, *options], capture_output=True, text=True, check=True).stdout


def test_the_stage_reference_is_current():
    reference = printed("--describe", "all")
    assert re.findall("^### (.*)", reference, re.MULTILINE) == printed("--list-stages").split()
    assert (ROOT / "docs/stages.md").read_text().endswith(reference), "run `tools/dev reference`"


def test_the_reference_says_which_parameters_are_live():
    assert re.findall(r"^\| `(\w+)` \|[^|]*live", printed("--describe", "crop"), re.MULTILINE) == ["x", "y"]


def test_an_unknown_op_gets_a_suggestion():
    done = subprocess.run([BINARY, "--describe", "gausian"], capture_output=True, text=True, check=False)
    assert (done.returncode, "did you mean 'gaussian'" in done.stderr) == (2, True)


def test_every_option_is_in_the_manual():
    options = set(re.findall(r"--[a-z-]+", printed("--help"))) - {"--help"}
    assert options == set(re.findall(r"--[a-z][a-z-]+", (ROOT / "docs/command-line.md").read_text()))


def anchors_of(page):
    headings = re.findall("^#+ (.*)", re.sub("```.*?```", "", page.read_text(), flags=re.DOTALL), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere_and_the_readme_lists_every_page():
    pages = sorted((ROOT / "docs").glob("*.md"))
    for page in [ROOT / "README.md", *pages]:
        text = re.sub("```.*?```|`.*?`", "", page.read_text(), flags=re.DOTALL)
        for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            assert not anchor or anchor in anchors_of(target), f"{page.name}: {path}#{anchor}"
    assert set(re.findall(r"^\| \[.*?\]\(docs/(.*?)\)", (ROOT / "README.md").read_text(), re.MULTILINE)) == {
        page.name for page in pages
    }


def test_every_op_has_an_example_that_is_valid(cpu):
    small = {"size": "640x480"}
    calibrated = {side: {"calibration": ROOT / f"pipelines/calibration/{side}.yaml"} for side in ("left", "right")}
    inputs = {name: {"format": "mono8", **small} for name in ("gray", "before", "mask", "costs")}
    inputs |= {
        side: {"format": "mono8", "size": "752x480", "rectified": True, **keys} for side, keys in calibrated.items()
    }
    inputs["camera"] = {"format": "rgb8", **small}
    inputs["depth"] = {"format": "depth32f", **small, "calibration": {"fx": 500, "fy": 500, "cx": 320, "cy": 240}}
    shapes = {"planes": [3, 8, 8], "head": [84, 8400], "scores": [10], "pose": [4, 4], "map": [8, 8, 2]}
    inputs |= {name: {"type": "f32", "shape": shape} for name, shape in shapes.items()}
    inputs["indices"] = {"type": "u8", "shape": [10]}
    columns = {"cloud": "x y z", "spots": "x y", "boxes": "x1 y1 x2 y2 score class"}
    inputs |= {name: {"columns": names.split(), "capacity": 16} for name, names in columns.items()}
    cpu.saved("weights", np.ones((2, 3, 3, 3), "f4"))
    (cpu.folder / "model.onnx").write_bytes(scaler(2, [3, 8, 8]).SerializeToString())

    stages = [yaml.safe_load(text)[0] for text in re.findall("```yaml\n(.*)", printed("--describe", "all"))]
    ops = printed("--list-stages").split()
    assert [stage["op"] for stage in stages] == ops
    cpu.write(inputs, stages, ops)
    done = with_engine(cpu).call("--check")
    assert (done.returncode, done.stderr) == (0, "")


def test_every_op_is_in_one_family():
    (table,) = re.findall("## The families(.*?)\n## ", (ROOT / "docs/stages.md").read_text(), re.DOTALL)
    listed = sorted(re.findall(r"\[`(\w+)`\]", table))
    assert listed == sorted(printed("--list-stages").split()), "mend the table of families in docs/stages.md"


def test_the_families_pictures_are_what_their_pipeline_makes(cpu):
    figures = ROOT / "docs/figures"
    for name in "families.yaml", "photo.jpg":
        shutil.copy(figures / name, cpu.folder)
    for side, picture in zip(("left", "right"), skimage.data.stereo_motorcycle(), strict=False):
        cv2.imwrite(str(cpu.folder / f"{side}.png"), picture[..., ::-1])
    shell(cpu, "pipeline-run families.yaml --input left=left.png --input right=right.png --frames 12 --no-profile")
    made = sorted((cpu.folder / "families").iterdir())
    assert [path.name for path in made] == sorted(path.name for path in (figures / "families").iterdir())
    for path in made:
        assert cv2.absdiff(cv2.imread(str(path)), cv2.imread(str(figures / "families" / path.name))).mean() < 1, path


def test_the_chain_in_the_architecture_is_printed_as_shown(standin):
    page = "docs/architecture.md"
    (standin.folder / "p.yaml").write_text(blocks_of(page, "yaml")[0])
    forms = [["--explain=cuda", "--no-fuse"], ["--explain=cuda"], ["--explain"]]
    lines = {line.strip() for options in forms for line in standin.call(*options).stdout.splitlines()}
    shown = [line.strip() for block in blocks_of(page, "text") for line in block.splitlines()]
    assert len(shown) > 20
    assert [line for line in shown if line not in lines | {"...", ""}] == []
