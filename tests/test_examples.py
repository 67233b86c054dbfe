"""The programs in the page on embedding, and the example plugin."""

import re
import subprocess

import numpy as np
import pytest
from conftest import reason_to_skip
from harness import ROOT, assert_close, blocks_of
from programs import build

PROGRAMS = blocks_of("docs/library.md", "cpp")


@pytest.mark.parametrize("program", PROGRAMS, ids=range(len(PROGRAMS)))
def test_a_program_prints_what_the_page_says(cpu, program):
    with_cuda = "cuda_runtime.h" in program
    (cpu.folder / "example.cpp").write_text(program)
    built = build(cpu.folder, "example.cpp", with_cuda=with_cuda)
    if with_cuda and (reason := reason_to_skip("cuda")):
        pytest.skip(f"it compiles, but {reason}")
    done = subprocess.run([built], cwd=ROOT, env=cpu.environment, capture_output=True, text=True, check=True)
    assert done.stdout.splitlines() == re.findall("^// (.*)", program, re.MULTILINE)


@pytest.mark.parametrize("with_cuda", [False, True])
def test_the_plugin(native, with_cuda):
    plugin = build(native.folder, ROOT / "docs/examples/plugin.cu", "-shared", with_cuda=with_cuda)
    image = np.random.RandomState(0).randint(0, 256, (150, 37)).astype("u1")
    stages = [{"op": "vignette", "strength": 0.25}, {"name": "line", "op": "row_peaks", "least": 215}]
    native.write({"a": {"source": image, "format": "mono8"}}, stages, ["vignette"])
    got = native.results(["vignette", "line.column", "line.level"], "--plugin", plugin)

    y, x = np.indices(image.shape)
    darkened = np.rint(image * (1 - 0.25 * (abs(x / 37 - 0.5) + abs(y / 150 - 0.5)))).astype("u1")
    assert_close(got["vignette"], darkened, within=1)
    levels = got["vignette"].max(axis=1)
    assert_close(got["line.level"], levels)
    assert_close(got["line.column"], np.where(levels >= 215, got["vignette"].argmax(axis=1), -1).astype("i4"))
    assert 0 < (levels >= 215).sum() < 150
    assert native.report["steps"][native.report["stages"][1]["steps"][-1]]["latency_us"]["count"] == 1
