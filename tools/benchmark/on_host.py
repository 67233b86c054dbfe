"""The parts that need no PyTorch: the CPU back end beside OpenCV, the host's load, and start-up."""

import os
import resource
import statistics
import sys
import timeit
from typing import Any

import cv2
import opencv
import start_up
from agreement import LEAST_AGREEMENT, agreement
from ours import Ours
from workloads import FULL_HD, HEADLINES, PIPELINES, Workload, is_chosen, shipped

FRAMES = 200
CAMERA_FPS = 30
TINY = (32, 16)


def measure_on_cpu(ours: Ours, workload: Workload) -> dict[str, Any]:
    if workload.name == "detector":
        workload.keys["color_space"] = "bt601"  # OpenCV has no other.
    report = ours.run(workload, f"--frames={FRAMES}", "--in-flight=1", "--backend=cpu")
    work = opencv.build(workload)
    share = agreement(work().astype("f4"), ours.result().astype("f4"))
    peer_us = (
        statistics.median(timeit.repeat(work, number=1, repeat=FRAMES)) * 1e6 if share >= LEAST_AGREEMENT else None
    )
    return {"name": workload.name, "frame_us": report["latency_us"]["p50"], "agreement": share, "opencv_us": peer_us}


def measure_cpu(ours: Ours, only: list[str]) -> dict[str, Any]:
    cores = len(os.sched_getaffinity(0))
    cv2.setNumThreads(cores)
    names = [name for name in HEADLINES if is_chosen(name, only)]
    return {
        "cores": cores,
        "opencv": cv2.__version__,
        "rows": [measure_on_cpu(ours, shipped(name, FULL_HD)) for name in names],
    }


def measure_load(ours: Ours, name: str, seconds: float = 20) -> dict[str, Any]:
    """On a tiny frame the host sets the pace. The share of a core is that of a long run less a short one."""

    def cpu_seconds(frames: int) -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        ours.run(full, f"--frames={frames}", f"--fps={CAMERA_FPS}")
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    full = shipped(name, FULL_HD)
    frames = round(seconds * CAMERA_FPS)
    _, short, long = cpu_seconds(1), cpu_seconds(1), cpu_seconds(1 + frames)  # The first fills the kernel cache.
    tiny = ours.run(shipped(name, TINY), "--resident", f"--frames={100 * frames}", "--in-flight=8")
    return {"name": name, "frame_us": 1e6 / tiny["fps"], "core_share": (long - short) / seconds}


def measure_start_up(ours: Ours, only: list[str]) -> list[dict[str, Any]]:
    if not (ours.module_folder / "pipeline_runtime").exists():
        print("The part 'start-up' is left out: it needs the Python module", file=sys.stderr)
        return []
    pipelines = sorted(path for path in PIPELINES.glob("*.yaml") if is_chosen(path.stem, only))
    return [start_up.measure(ours.module_folder, pipeline) for pipeline in pipelines]
