"""The programs and pipelines of the first release, taken from its commit, work as they were written.

test_digests.py holds the results to their bytes, and python/test_python_manual.py runs its Python programs.
"""

import re
import subprocess

from harness import blocks_of
from programs import build


def test_its_pipelines_run(release, cpu):
    pipelines = sorted(release.glob("pipelines/*.yaml"))
    assert len(pipelines) == 11
    for pipeline in pipelines:
        done = cpu.call("--frames", 1, "--no-profile", pipeline=pipeline)
        assert done.returncode == 0, done.stderr


def test_its_cpp_programs_build_and_print_what_they_did(release, cpu):
    programs = [text for text in blocks_of(release / "docs/library.md", "cpp") if "cuda_runtime.h" not in text]
    assert programs
    for program in programs:
        (cpu.folder / "example.cpp").write_text(program)
        built = build(cpu.folder, "example.cpp", with_cuda=False)
        printed = subprocess.check_output([built], cwd=release, env=cpu.environment, text=True)
        assert printed.splitlines() == re.findall("^// (.*)", program, re.MULTILINE)


def test_its_plugin_builds_and_runs(release, cpu):
    plugin = build(cpu.folder, release / "docs/examples/plugin.cu", "-shared", with_cuda=False)
    cpu.write({"a": {"format": "mono8", "size": "8x6"}}, [{"op": "vignette"}, {"op": "row_peaks"}], ["vignette"])
    assert cpu.results(["row_peaks.level"], "--plugin", plugin)["row_peaks.level"].shape == (6,)
