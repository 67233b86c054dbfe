"""What shows a user their pipeline: the page, the drawing, the explanation, the terminal and the schema."""

import base64
import json
import os
import pty
import re
import shutil
import subprocess
import time
from html.parser import HTMLParser

import cv2
import numpy as np
import pytest
import yaml
from harness import BINARY, ROOT, STANDIN, assert_close

SHIPPED = sorted((ROOT / "pipelines").glob("*.yaml"))
IMAGE = np.random.default_rng(8).integers(0, 256, (24, 32, 3), "u1")
GRAY = {"format": "mono8", "size": "64x48"}
FORKED = [
    {"name": "blur", "op": "gaussian", "size": 3},
    {"name": "mask", "op": "threshold", "value": 40},
    {"name": "small", "op": "resize", "factor": 0.5, "in": "a"},
]
AWKWARD = """<script>alert("1")</script> & &lt; \\n \\N 'é' {0} \x1b[2J\\"""


def printed(runner, *options, **how):
    done = runner.call(*options, **how)
    assert done.returncode == 0, done.stderr
    return done.stdout


def named(runner, name):
    path = runner.folder / "p.yaml"
    path.write_text(yaml.safe_dump({"name": name}) + path.read_text())


class Page(HTMLParser):
    def __init__(self, runner, *options):
        super().__init__()
        printed(runner, "--report", "run.html", *options)
        self.tags, self.texts = [], []
        self.feed((runner.folder / "run.html").read_text())

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.texts.append(data.strip())

    def all(self, wanted):
        return [attributes for tag, attributes in self.tags if tag == wanted]

    def picture(self, name):
        source = next(image["src"] for image in self.all("img") if image["alt"] == name)
        stored = base64.b64decode(source.removeprefix("data:image/png;base64,"), validate=True)
        return cv2.imdecode(np.frombuffer(stored, "u1"), cv2.IMREAD_COLOR)[..., ::-1]


def test_the_page_shows_the_graph_the_timeline_and_each_step(native):
    native.write({"a": GRAY}, FORKED, ["mask", "small"])
    page = Page(native, "--frames", 1)
    assert {"blur (gaussian)", "mask (threshold)", "small (resize)", "stream 0", "stream 1"} <= set(page.texts)
    assert [group["class"] for group in page.all("g")][:5] == ["upload", "s0", "s1", "download", "download"]
    assert sum(path.get("class") == "edge" for path in page.all("path")) == 4
    assert any(text.startswith("frame 0 blur + mask: ") for text in page.texts)
    assert [float(meter["value"]) >= 0 for meter in page.all("meter")] == [True, True]
    links = [value for _, attributes in page.tags for key, value in attributes.items() if key in {"src", "href"}]
    assert [link[:5] for link in links] == ["data:", "data:"]


def test_thumbnails_show_true_colours_in_any_layout(cpu):
    stages = [
        {"name": "swapped", "op": "color", "to": "bgr8"},
        {"name": "unit", "op": "normalize", "factor": 0.01, "in": "a"},
        {"name": "planes", "op": "planar"},
        {"name": "batch", "op": "stack", "in": ["planes", "planes"]},
        {"name": "large", "op": "resize", "factor": 20, "method": "nearest", "in": "a"},
    ]
    cpu.write({"a": {"format": "rgb8", "source": IMAGE}}, stages, [stage["name"] for stage in stages])
    page = Page(cpu, "--no-profile", "--frames", 2)
    for name in "swapped", "unit", "planes", "batch":
        assert_close(page.picture(name), IMAGE, name=name)
    assert_close(page.picture("large"), IMAGE.repeat(10, 0).repeat(10, 1))


def test_a_few_numbers_are_printed_and_a_signal_is_drawn(cpu):
    cpu.write({"few": np.float32([1.5, -7]), "many": np.uint8([0, 4, 2, 1, 0])}, [], ["few", "many"])
    page = Page(cpu, "--no-profile", "--frames", 1)
    assert {"1.5", "-7"} <= set(page.texts)
    assert re.findall(r"V([\d.]+)h", page.all("path")[-1]["d"]) == ["100.0", "0.0", "50.0", "75.0", "100.0"]


def test_a_name_stays_text_on_the_page_in_json_and_on_the_terminal(cpu):
    cpu.write({"a": GRAY}, FORKED, ["mask"])
    named(cpu, AWKWARD)
    page = Page(cpu, "--no-profile")
    assert page.all("script") == [] and page.texts.count(AWKWARD) == 2
    assert "\x1b" not in printed(cpu, "--report", "report.json", "--trace", "trace.json") + printed(cpu, "--explain")
    assert cpu.report["name"] == AWKWARD
    assert json.loads((cpu.folder / "trace.json").read_text())["traceEvents"][0]["args"]["name"].startswith(AWKWARD)


def drawn(runner, **how):
    if not shutil.which("dot"):
        pytest.skip("Graphviz is not installed")
    done = subprocess.run(
        ["dot", "-Tjson"], input=printed(runner, "--dot", "-", **how), capture_output=True, text=True, check=True
    )
    assert done.stderr == ""
    return json.loads(done.stdout)


def test_graphviz_draws_the_plan_and_keeps_the_name_as_text(cpu):
    cpu.write({"a": GRAY}, FORKED, ["mask", "small"])
    named(cpu, AWKWARD)
    graph = drawn(cpu)
    lines = [[part["text"] for part in item["_ldraw_"] if "text" in part] for item in [graph, *graph["objects"]]]
    assert lines[0] == [AWKWARD.replace("\x1b", " ")]
    assert ["kernel 0 on stream 0", "blur (gaussian)", "mask (threshold)"] in lines
    edges = {(lines[edge["tail"] + 1][0][:8], lines[edge["head"] + 1][0][:8]) for edge in graph["edges"]}
    assert edges == {("a", "kernel 0"), ("a", "kernel 1"), ("kernel 0", "mask"), ("kernel 1", "small")}


@pytest.mark.parametrize("pipeline", SHIPPED, ids=lambda path: path.stem)
def test_a_shipped_pipeline_is_drawn_and_its_table_fits_80_columns(cpu, pipeline):
    assert drawn(cpu, pipeline=pipeline)["edges"]
    assert max(map(len, printed(cpu, "--frames", 1, "--no-profile", pipeline=pipeline).splitlines())) <= 80


def test_the_help_fits_80_columns():
    assert max(map(len, subprocess.check_output([BINARY, "--help"], text=True).splitlines())) <= 80


BLUR = {"name": "first", "op": "gaussian", "size": 7}
COSTLY = " + ".join(f"sin(X * {n} + x)" for n in range(2, 12))


@pytest.mark.parametrize(
    ("stages", "options", "why"),
    [
        ([BLUR, {"op": "relu"}], ["--no-fuse"], "fusion is off"),
        ([BLUR, {"op": "relu", "fuse": False}], [], "one of them has 'fuse: false'"),
        ([BLUR, {"op": "box", "size": 31}], [], "their windows would reach 18 rows, and the limit is 16"),
        (
            [{"name": "first", "op": "histogram"}, {"op": "relu"}],
            [],
            "it is complete only when every pixel has been added to it",
        ),
        ([BLUR, {"op": "flip"}], ["--output", "first=f.npy"], "far or computed positions, and is an output"),
        ([BLUR, {"op": "resize", "factor": 3}], [], "far or computed positions, and it is a loop, or a stencil on"),
        (
            [{"name": "first", "op": "median"}, {"op": "resize", "factor": 3}],
            [],
            r"far or computed positions, and redoing it there would add \d+ instructions",
        ),
        (
            [
                {"name": "first", "op": "scale", "factor": 2},
                {"name": "turned", "op": "flip", "fuse": False},
                {"op": "add", "in": ["first", "turned"]},
            ],
            [],
            "another kernel must run between them",
        ),
        (
            [
                {"name": "first", "op": "expr", "formula": COSTLY.replace("X", "a")},
                {"op": "expr", "formula": COSTLY.replace("X", "first")},
            ],
            [],
            "the limit of 400 instructions",
        ),
    ],
)
def test_explain_says_why_stages_were_not_fused(cpu, stages, options, why):
    cpu.write({"a": GRAY}, stages, [stages[-1]["op"]])
    explained = printed(cpu, "--explain", *options)
    assert re.search(rf"is not fused with first \(kernel \d\):\n.*{why}", explained), explained


def test_explain_prints_the_cuda_without_a_gpu(standin):
    standin.write({"a": GRAY}, FORKED, ["mask", "small"])
    source = printed(standin, "--explain=cuda", environment={"LD_LIBRARY_PATH": ""})
    assert re.findall(r"^// kernel \d, for sm_87: (.*)", source, re.MULTILINE) == ["blur + mask", "small"]
    assert re.findall(r"^KERNEL\((\w+)", source, re.MULTILINE) == ["pipeline_gaussian_threshold", "pipeline_resize"]


def test_the_version_names_the_cuda_found(standin):
    version = subprocess.check_output([BINARY, "--version"], env={"LD_LIBRARY_PATH": STANDIN}, text=True)
    assert re.search(r"^CUDA: a driver for 1\d\.\d+; ", version, re.MULTILINE), version


def test_the_bottleneck_is_the_slowest_kernel_or_the_source(cpu):
    heavy = {"name": "heavy", "op": "convolve", "kernel": np.random.default_rng(1).random((61, 61), "f4"), "in": "a"}
    cpu.write({"a": {"format": "mono8", "size": "320x240"}}, [{"op": "crop", "size": 4}, heavy], ["crop", "heavy"])
    assert "\nbottleneck: kernel 1 (heavy), " in printed(cpu, "--frames", 4, "--no-profile")
    cpu.write({"a": GRAY}, [], ["a"])
    assert "\nbottleneck: the source" in printed(cpu, "--frames", 4, "--fps", 10)


def test_the_bottleneck_is_the_writing_if_the_reader_is_slow(cpu):
    cpu.write({"a": {"type": "u8", "shape": [100_000]}}, [], {"a": "-"})
    with subprocess.Popen(
        cpu.command("--frames", 6, "--report", "report.json"), cwd=cpu.folder, stdout=subprocess.PIPE
    ) as process:
        while process.stdout.read(100_000):
            time.sleep(0.1)
    assert cpu.report["bottleneck"].startswith("writing the outputs")


def test_a_resident_run_does_not_blame_its_one_write(cpu):
    cpu.write({"a": {"format": "rgb8", "size": "1920x1080"}}, [{"op": "relu"}], {"relu": "slow%d.png"})
    assert cpu.call("--resident", "--frames", 2, "--no-profile", "--report", "report.json").returncode == 0
    assert "writing" not in cpu.report["bottleneck"]


def test_progress_is_shown_on_a_terminal_only_and_then_cleared(cpu):
    cpu.write({"a": GRAY}, [], ["a"])
    options = ["--frames", 4, "--fps", 2]
    assert cpu.call(*options).stderr == ""
    screen, terminal = pty.openpty()
    subprocess.run(cpu.command(*options), cwd=cpu.folder, stdout=subprocess.DEVNULL, stderr=terminal, check=True)
    os.write(terminal, b"$")
    shown = b""
    while not shown.endswith(b"$"):
        shown += os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    assert re.fullmatch(rb"(\r\x1b\[Kframe \d of 4, [^\r\n]*)+\r\x1b\[K\$", shown)


@pytest.fixture(scope="module")
def schema():
    jsonschema = pytest.importorskip("jsonschema")
    text = subprocess.check_output([BINARY, "--schema"], text=True)
    assert (ROOT / "pipelines/schema.json").read_text() == text, "run `pipeline-run --schema > pipelines/schema.json`"
    jsonschema.Draft7Validator.check_schema(json.loads(text))
    return jsonschema.Draft7Validator(json.loads(text))


@pytest.mark.parametrize("pipeline", SHIPPED, ids=lambda path: path.stem)
def test_a_shipped_pipeline_names_the_schema_and_fits_it(schema, pipeline):
    assert pipeline.read_text().startswith("# yaml-language-server: $schema=schema.json\n")
    schema.validate(yaml.safe_load(pipeline.read_text()))


@pytest.mark.parametrize(
    "stage",
    [
        {"op": "gausian"},
        {"op": "gaussian", "sigmma": 2},
        {"op": "gaussian", "size": [3, 5]},
        {"op": "gaussian", "size": 3, "border": "reflect"},
        {"op": "threshold"},
        {"op": "threshold", "value": "high"},
        {"op": "temporal", "alpha": 2},
        {"each": ["a"], "stages": [{"op": "relu", "type": "f64"}]},
    ],
    ids=str,
)
def test_the_schema_refuses_what_the_loader_refuses(cpu, schema, stage):
    cpu.write({"a": GRAY}, [stage], ["a"])
    assert (cpu.call("--check").returncode, schema.is_valid(yaml.safe_load((cpu.folder / "p.yaml").read_text()))) == (
        2,
        False,
    )


def test_the_schema_has_the_loaders_own_keys_and_words(cpu, schema):
    def offered(setting):
        said = subprocess.run(
            [BINARY, cpu.folder / "p.yaml", "--set", setting], capture_output=True, text=True, check=False
        ).stderr
        return set(re.split(", | or ", said.rpartition("; use ")[2].strip()))

    cpu.write({"a": {"format": "nv12", "size": 4}}, [], ["a"])
    for owner, part in (
        ("a", schema.schema["definitions"]["input"]),
        ("runtime", schema.schema["properties"]["runtime"]),
    ):
        assert offered(f"{owner}.qqqqqqqq=1") == set(part["properties"])
        for key, values in part["properties"].items():
            if "enum" in values:
                assert offered(f"{owner}.{key}=qqqqqqqq") == set(values["enum"])


def test_a_plugins_stages_are_listed_described_explained_and_in_the_schema(cpu):
    jsonschema = pytest.importorskip("jsonschema")
    flags = ["-shared", "-fPIC", f"-I{ROOT}/runtime/include", "-o", "stages.so"]
    subprocess.run(["c++", "-x", "c++", ROOT / "docs/examples/plugin.cu", *flags], cwd=cpu.folder, check=True)
    plugin = ["--plugin", "stages.so"]
    added = printed(cpu, *plugin, "--list-stages").removeprefix(printed(cpu, "--list-stages")).split()
    assert len(added) == 2 and added[0] == "vignette"
    assert "`strength`" in printed(cpu, *plugin, "--describe", "vignette")

    cpu.write({"a": GRAY}, [{"op": "vignette", "strength": 0.2}, {"name": "line", "op": added[1]}], ["line.column"])
    jsonschema.validate(
        yaml.safe_load((cpu.folder / "p.yaml").read_text()), json.loads(printed(cpu, *plugin, "--schema"))
    )
    explained = printed(cpu, *plugin, "--explain")
    assert "a custom step always runs alone" in explained
    assert re.findall(r"^  (\S+) +row_peaks ", explained, re.MULTILINE) == ["line.column", "line.level"]
    assert "line.column" in printed(cpu, *plugin, "--dot", "-")
    assert "line.column" in Page(cpu, *plugin, "--no-profile").texts
    assert cpu.call(*plugin, "--trace", "stages.so").returncode == 2
    absent = cpu.call("--plugin", "absent.so")
    assert (absent.returncode, "absent.so" in absent.stderr) == (2, True)
