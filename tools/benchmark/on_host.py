"""The parts that need no PyTorch: the CPU back end beside OpenCV, the host's load, and start-up."""

import os
import resource
import statistics
import tempfile
import timeit
from pathlib import Path
from typing import Any

import cv2
import opencv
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


def start_times(ours: Ours, pipeline: Path) -> list[float]:
    """Milliseconds to run one frame: with an empty kernel cache, and the best of five with a full one."""
    with tempfile.TemporaryDirectory() as cache:
        times = timeit.repeat(lambda: ours.run_once(pipeline, cache), number=1, repeat=6)
    return [times[0] * 1e3, min(times[1:]) * 1e3]


def measure_start_up(ours: Ours, only: list[str]) -> list[dict[str, Any]]:
    """Less the time of a pipeline with no stages, which is mostly that of creating the CUDA context."""
    context_ms = start_times(ours, ours.write_empty())[1]
    rows = []
    for pipeline in sorted(path for path in PIPELINES.glob("*.yaml") if is_chosen(path.stem, only)):
        cold, warm = start_times(ours, pipeline)
        rows.append({"name": pipeline.stem, "empty_cache_ms": cold - context_ms, "full_cache_ms": warm - context_ms})
    return rows
