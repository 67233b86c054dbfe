"""Drives a built pipeline-run through its command line."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import yaml

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("PIPELINE_RUNTIME_BUILD", ROOT / "build")).resolve()
BINARY = BUILD / "tools" / "pipeline-run"
STANDIN = BUILD / "tests" / "standin"


class Runner:
    """A scratch folder, and the back end to run in it: "cpu", "cuda", or "standin" (CUDA on the stand-in driver)."""

    def __init__(self, folder, backend):
        self.folder = Path(folder)
        self.backend = backend
        # The stand-in's kernels depend on its own sources too, so its cache never outlives a test.
        cache = self.folder / "cache" if backend == "standin" else BUILD / "kernel-cache"
        self.environment = {**os.environ, "PIPELINE_RUNTIME_CACHE": str(cache)}
        if backend == "standin":
            self.environment["LD_LIBRARY_PATH"] = str(STANDIN)

    def saved(self, stem, value):
        """What stands for a value in the file: an array is a .npy file, and a tuple of arrays a glob of frames."""
        if isinstance(value, tuple):
            for index, frame in enumerate(value):
                self.saved(f"{stem}_{index}", frame)
            return f"{stem}_*.npy"
        if isinstance(value, np.ndarray):
            np.save(self.folder / f"{stem}.npy", value)
            return f"{stem}.npy"
        return str(value) if isinstance(value, Path) else value

    def write(self, inputs, stages, outputs):
        """Writes p.yaml. An input is a source or a dict of keys; `outputs` is a list of names or a dict of paths."""
        inputs = {name: keys if isinstance(keys, dict) else {"source": keys} for name, keys in inputs.items()}
        document = {
            "inputs": {
                name: {k: self.saved(f"in_{name}", v) for k, v in keys.items()} for name, keys in inputs.items()
            },
            "stages": [{k: self.saved(f"{k}{i}", v) for k, v in stage.items()} for i, stage in enumerate(stages)],
            "outputs": outputs,
        }
        (self.folder / "p.yaml").write_text(yaml.safe_dump(document, sort_keys=False, default_flow_style=None))

    def command(self, *options, pipeline="p.yaml"):
        backend = "cpu" if self.backend == "cpu" else "cuda"
        return [str(BINARY), str(pipeline), "--backend", backend, *map(str, options)]

    def call(self, *options, pipeline="p.yaml", environment=None):
        return subprocess.run(
            self.command(*options, pipeline=pipeline),
            cwd=self.folder,
            env={**self.environment, **(environment or {})},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=600,
            check=False,
        )

    def results(self, names, *options, frames=1, **how):
        """The last frame of these tensors. Off the CPU, every frame is also verified against the CPU's bytes."""
        flags = ["--no-profile", "--report", "report.json", *(["--frames", frames] if frames else [])]
        flags += [] if self.backend == "cpu" else ["--verify"]
        flags += [word for name in names for word in ("--output", f"{name}=results/{name}.npy")]
        done = self.call(*flags, *options, **how)
        assert done.returncode == 0, done.stderr
        return {name: np.load(self.folder / "results" / f"{name}.npy") for name in names}

    @property
    def report(self):
        return json.loads((self.folder / "report.json").read_text())


def peak_kilobytes(process):
    """The most resident memory that a running process has had."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1])


def blocks_of(page, language):
    """The examples on a page of the manual."""
    fenced = re.findall(r"^```(\w*)\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)
    return [text for kind, text in fenced if kind == language]


def shell(runner, script, *needs):
    """In a folder that looks like the checkout, with pipeline-run installed."""
    for program in needs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")
    shutil.copytree(ROOT / "pipelines", runner.folder / "pipelines", dirs_exist_ok=True)
    environment = {**runner.environment, "PATH": f"{BINARY.parent}:{os.environ['PATH']}"}
    how = {"cwd": runner.folder, "env": environment, "stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
    done = subprocess.run(["bash", "-euo", "pipefail", "-c", script], check=False, **how)
    assert done.returncode == 0, done.stderr
    return done


def assert_close(got, want, within=0.0, name=""):
    """The same type and shape, and values within a distance. Any NaN equals any NaN."""
    assert (got.dtype, got.shape) == (want.dtype, want.shape), name
    np.testing.assert_allclose(got.astype("f8"), want.astype("f8"), rtol=0, atol=within, equal_nan=True, err_msg=name)


def assert_same_bytes(got, want, name=""):
    """Unlike assert_close, this tells -0 from +0."""
    assert_close(got, want, name=name)
    assert (np.signbit(got) == np.signbit(want))[~np.isnan(want)].all(), f"{name}: the sign of a zero differs"
