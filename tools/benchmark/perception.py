"""The perception stages on real pictures, beside their peers, and on their worst inputs."""

import os
import statistics
import timeit
from contextlib import closing
from pathlib import Path
from typing import Any

import card
import cv2
import features
import masks
import numpy as np
import stereo
from agreement import LEAST_AGREEMENT
from ours import RESULT, Ours
from resident import Row, failure_of, measure_each
from task import Task
from worker import Worker
from workloads import FULL_HD, Choice, Workload, is_chosen

FAMILIES = [features, stereo, masks]
TASKS: dict[str, Task] = {task.name: task for family in FAMILIES for task in family.TASKS}
CPU_FRAMES = 11


def npp_row(workload: Workload, folder: Path) -> Row:
    """It runs in the worker."""
    import gpu
    import torch

    task = TASKS[workload.name]
    assert task.npp
    work = task.npp(*(torch.from_numpy(each.samples()).cuda() for each in workload.inputs))
    share = task.agreement(work().float().cpu().numpy(), np.load(folder / RESULT).astype("f4"))
    return {"peer": "NPP", "agreement": share, "peer_us": gpu.call_time(work) if share >= LEAST_AGREEMENT else None}


def opencv_row(workload: Workload, ours: Ours) -> Row:
    task = TASKS[workload.name]
    assert task.opencv
    work = task.opencv(*(each.samples() for each in workload.inputs))
    share = task.agreement(work().astype("f4"), ours.result().astype("f4"))
    time = statistics.median(timeit.repeat(work, number=1, repeat=CPU_FRAMES)) * 1e6
    return {"peer": "OpenCV", "agreement": share, "peer_us": time if share >= LEAST_AGREEMENT else None}


def is_real(workload: Workload) -> bool:
    return workload.variant == next(iter(TASKS[workload.name].scenes))


def heading(workload: Workload) -> Row:
    return {"name": workload.name, "variant": workload.variant, "size": workload.size}


def gpu_row(ours: Ours, worker: Worker, workload: Workload, has_peer: bool) -> Row:
    task = TASKS[workload.name]
    row = heading(workload) | (ours.resident(workload, is_brief=True) if task.length == 1 else ours.played(workload))
    if is_real(workload) and workload.size == task.size:
        row["target_us"] = task.target_us
    if is_real(workload) and task.npp and has_peer:
        try:
            row |= worker.call(npp_row, workload, ours.folder)
        except Exception as error:
            row |= {"peer": "NPP", "peer_us": None, "error": failure_of("NPP", workload, error)}
    return row


def cpu_row(ours: Ours, workload: Workload) -> Row:
    task = TASKS[workload.name]
    frames = ["--resident", f"--frames={CPU_FRAMES}"] if task.length == 1 else []
    report = ours.run(workload, "--backend=cpu", "--in-flight=1", *frames)
    row = heading(workload) | {"frame_us": report["latency_us"]["p50"]}
    return row | (opencv_row(workload, ours) if task.opencv else {})


def progress_line(row: Row) -> str:
    return f"{row['name']}, {row['variant']}: {row['frame_us']:.1f} us"


def measure(figures: dict[str, Any], ours: Ours, choice: Choice) -> None:
    """This process must not have started CUDA."""
    tasks = [task for task in TASKS.values() if is_chosen(task.name, choice.only)]
    failed = figures.setdefault("failed", [])
    if "perception" in choice.parts:
        workloads = [each for task in tasks for each in task.workloads(choice.size)]
        with closing(Worker()) as worker:
            ours.compile(list(filter(is_real, workloads)), worker.call(card.architecture))
            rows = measure_each(
                workloads, failed, lambda each: gpu_row(ours, worker, each, "npp" in choice.peers), progress_line
            )
            figures.setdefault("perception", []).extend(rows)
    if "perception-cpu" in choice.parts:
        cores = figures["cores"] = len(os.sched_getaffinity(0))
        cv2.setNumThreads(cores)
        workloads = [each for task in tasks for each in task.workloads(min(choice.size, FULL_HD))]
        rows = measure_each(workloads, failed, lambda each: cpu_row(ours, each), progress_line)
        figures.setdefault("perception_cpu", []).extend(rows)
