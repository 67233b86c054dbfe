"""Runs a workload through pipeline-run."""

import json
import os
import statistics
import subprocess
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from workloads import FULL_HD, Workload

RESULT = "result.npy"
DUMPER = getattr(yaml, "CSafeDumper", yaml.SafeDumper)  # The one in Python takes seconds over large kernels.


class Ours:
    def __init__(self, binary: Path, folder: Path) -> None:
        self.binary = binary
        self.folder = folder
        self.module_folder = binary.parents[1] / "platform/python"

    def write(self, workload: Workload, stem: str = "p") -> Path:
        for each in workload.inputs:
            each.save(self.folder)
        document = {
            "name": "benchmark",
            "inputs": workload.declarations(),
            "stages": workload.stages,
            "outputs": {**dict.fromkeys(workload.outputs), workload.outputs[0]: RESULT},
        }
        path = self.folder / f"{stem}.yaml"
        path.write_text(yaml.dump(document, Dumper=DUMPER))
        return path

    def write_empty(self) -> Path:
        """A pipeline with no stages."""
        path = self.folder / "empty.yaml"
        path.write_text("inputs: {a: {type: u8, shape: [1]}}\noutputs: [a]\n")
        return path

    def compile_command(self, workload: Workload, architecture: str, stem: str = "p") -> list[str]:
        return [str(self.binary), str(self.write(workload, stem)), f"--compile={architecture}"]

    def compile(self, workloads: list[Workload], architecture: str) -> None:
        """Fills the kernel cache on all cores. What fails here fails again when it is run, and is reported then."""
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            for index, workload in enumerate(workloads):
                command = self.compile_command(workload, architecture, f"p{index}")
                pool.submit(subprocess.run, command, cwd=self.folder, capture_output=True)

    def report(self, pipeline: Path, *options: str) -> Any:
        command = [str(self.binary), str(pipeline), "--backend=cuda", "--no-profile"]
        command += ["--report=r.json", "--trace=t.json"]
        subprocess.run([*command, *options], cwd=self.folder, check=True, stdout=subprocess.DEVNULL)
        return json.loads((self.folder / "r.json").read_text())

    def run(self, workload: Workload, *options: str) -> Any:
        """The report."""
        return self.report(self.write(workload), *options)

    def machine(self) -> dict[str, Any]:
        """What the report says of it."""
        report = self.report(self.write_empty(), "--backend=auto", "--frames=1")
        return {key: report[key] for key in ("device", "board", "power_mode", "fallback") if key in report}

    def resident(self, workload: Workload, *options: str, is_brief: bool = False) -> dict[str, float]:
        """Microseconds from one frame's start to the next one's, with the data on the device; and in its kernels."""
        # Each frame in flight pins its own buffers, and only short frames need many to keep the card busy.
        in_flight = 4 if workload.size[0] > FULL_HD[0] else 8
        # A long frame needs few repeats, and pinning takes longer than they do.
        frames, in_flight = (60, in_flight - 1) if is_brief else (250, in_flight)
        report = self.run(workload, "--resident", f"--frames={frames}", f"--in-flight={in_flight}", *options)
        starts: dict[int, float] = {}
        for event in self.kernel_events():
            starts.setdefault(event["args"]["frame"], event["ts"])
        kernels = [step for step in report["steps"] if step["kind"] == "kernel"]
        return {
            "frame_us": statistics.median(later - earlier for earlier, later in pairwise(starts.values())),
            "kernels_us": sum(step["latency_us"]["p50"] for step in kernels),
            "kernels": len(kernels),
        }

    def played(self, workload: Workload) -> dict[str, float]:
        """Microseconds from the start of a frame's first kernel to the end of its last, where the frames differ."""
        self.run(workload, "--in-flight=1")
        times: dict[int, list[float]] = {}
        for event in self.kernel_events():
            times.setdefault(event["args"]["frame"], []).extend([event["ts"], event["ts"] + event["dur"]])
        return {"frame_us": statistics.median(max(each) - min(each) for each in times.values())}

    def kernel_events(self) -> list[Any]:
        """From the trace of the last run."""
        events = json.loads((self.folder / "t.json").read_text())["traceEvents"]
        return [event for event in events if event.get("cat") == "kernel"]

    def result(self) -> Any:
        """The first output of the last run. It is read only as far as it is used."""
        return np.load(self.folder / RESULT, mmap_mode="r")
