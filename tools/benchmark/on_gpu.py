"""The parts that need PyTorch: the card's ceilings, and our kernels and transfers beside their peers."""

import subprocess
import sys
from contextlib import closing
from typing import Any

import gpu
import peers
import pitch
from ours import Ours
from table import progress_line
from worker import Worker
from workloads import EIGHT_K, FULL_HD, HEADLINES, STENCIL_CHAINS, Workload, all_workloads, is_chosen, shipped


def measure_resident(ours: Ours, worker: Worker, workload: Workload, peer_names: list[str]) -> dict[str, Any]:
    row: dict[str, Any] = {"name": workload.name, "variant": workload.variant, "size": workload.size}
    row |= ours.resident(workload)
    row["bytes"] = sum(each.samples().nbytes for each in workload.inputs) + ours.result().nbytes
    row["peers"] = {
        name: peers.measure(worker, name, workload, ours.folder) for name in peer_names if not workload.variant
    }
    return row


def measure_transfers(ours: Ours, workload: Workload) -> dict[str, Any]:
    overlapped = ours.run(workload, "--frames=3000", "--in-flight=3")
    alone = ours.run(workload, "--frames=1000", "--in-flight=1")
    return {
        "name": workload.name,
        "fps": overlapped["fps"],
        "latency_us": alone["latency_us"]["p50"],
        "kernels_us": sum(step["latency_us"]["p50"] for step in alone["steps"] if step["kind"] == "kernel"),
        "bare_copies_us": gpu.pinned_copy_times(workload.frame.nbytes, ours.result().nbytes),
    }


def measure(figures: dict[str, Any], ours: Ours, only: list[str], peer_names: list[str]) -> None:
    workloads = [workload for workload in all_workloads() if is_chosen(workload.name, only)]
    with closing(Worker()) as worker:
        figures |= worker.call(gpu.ceilings) | {"resident": [], "pitches": [], "transfers": [], "failed": []}
        ours.compile(workloads, worker.call(gpu.architecture))
        for number, workload in enumerate(workloads, 1):
            try:
                figures["resident"].append(measure_resident(ours, worker, workload, peer_names))
                outcome = progress_line(figures["resident"][-1])
            except subprocess.CalledProcessError:
                figures["failed"].append(workload.name)
                outcome = f"{workload.name}: pipeline-run failed"
            print(f"{number}/{len(workloads)} {outcome}", file=sys.stderr)
    # Only now that no more workers are forked may this process start CUDA.
    figures["transfers"] += (
        measure_transfers(ours, shipped(name, FULL_HD)) for name in HEADLINES if is_chosen(name, only)
    )
    chains = [shipped(name, EIGHT_K) for name in STENCIL_CHAINS if is_chosen(name, only)]
    figures["pitches"] = pitch.measure(ours, chains)
