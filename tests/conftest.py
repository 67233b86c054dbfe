"""Fixtures that give a Runner for each back end. One that cannot run here is skipped, never passed."""

import functools
import shutil
import subprocess
import tempfile

import pytest
from harness import BINARY, ROOT, STANDIN, Runner


@functools.cache
def reason_to_skip(backend):
    if backend == "standin" and not (STANDIN / "libcuda.so.1").exists():
        return "this build has no CUDA back end"
    if backend != "cuda":
        return None
    with tempfile.TemporaryDirectory() as folder:
        probe = Runner(folder, backend)
        probe.write({"a": {"type": "u8", "shape": [1]}}, [], ["a"])
        done = probe.call("--backend", "auto", "--frames", 1, "--report", "report.json")
        assert done.returncode == 0, done.stderr
        return probe.report.get("fallback")


def runner_for(backend, folder):
    if reason := reason_to_skip(backend):
        pytest.skip(reason)
    return Runner(folder, backend)


@pytest.fixture
def cpu(tmp_path):
    return runner_for("cpu", tmp_path)


@pytest.fixture
def standin(tmp_path):
    return runner_for("standin", tmp_path)


@pytest.fixture(params=["cpu", "cuda"])
def native(request, tmp_path):
    """The real back ends, for sweeps that would take too long on the stand-in."""
    return runner_for(request.param, tmp_path)


@pytest.fixture(params=["cpu", "standin", "cuda"])
def run(request, tmp_path):
    return runner_for(request.param, tmp_path)


@pytest.fixture
def video(cpu):
    if "video: GStreamer" not in subprocess.check_output([BINARY, "--version"], text=True):
        pytest.skip("this build has no GStreamer")
    return cpu


@pytest.fixture
def ffmpeg():
    if not shutil.which("ffmpeg"):
        pytest.skip("ffmpeg is not installed")
    return ["ffmpeg", "-v", "error"]


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    """A folder with the manual and the pipelines of the first release."""
    parts = ["docs", "pipelines"]
    archive = subprocess.run(["git", "archive", "71463ac", *parts], cwd=ROOT, capture_output=True, check=False)
    if archive.returncode != 0:
        pytest.skip("this takes the repository's history")
    folder = tmp_path_factory.mktemp("release")
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)
    return folder
