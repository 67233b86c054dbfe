"""The rest of the part `gpu`: transfers, the cost of timing, and a caller's rows. It starts CUDA in this process."""

from typing import Any

import gpu
import pitch
from chains import CHAINS
from ours import Ours
from workloads import EIGHT_K, FULL_HD, HEADLINES, STENCIL_CHAINS, Workload, everyday, is_chosen, shipped, tiny_kernels


def measure_transfers(ours: Ours, workload: Workload) -> dict[str, Any]:
    """The bus's rate drifts, so ours and the bare copies take turns, and the round with the middle ratio counts."""

    def one_round() -> dict[str, Any]:
        alone = ours.run(workload, "--frames=500", "--in-flight=1")
        return {
            "name": workload.name,
            "latency_us": alone["latency_us"]["p50"],
            "kernels_us": sum(step["latency_us"]["p50"] for step in alone["steps"] if step["kind"] == "kernel"),
            "bare_copies_us": gpu.pinned_copy_times(workload.frame.nbytes, ours.result().nbytes),
            "fps": ours.run(workload, "--frames=2000", "--in-flight=3")["fps"],
        }

    return sorted((one_round() for _ in range(3)), key=lambda row: row["fps"] * row["bare_copies_us"]["both"])[1]


def measure_timing(ours: Ours, kernels: int = 32) -> dict[str, float]:
    """Microseconds for each tiny kernel in a chain. The difference bounds what a kernel's timing of itself costs."""
    timed = ours.resident(tiny_kernels(kernels), "--no-fuse")
    return {"timed_us": timed["frame_us"] / timed["kernels"], "bare_us": gpu.empty_graph_time(kernels) / kernels}


def measure(figures: dict[str, Any], ours: Ours, only: list[str]) -> None:
    figures["transfers"] = []
    figures["transfers"] += (
        measure_transfers(ours, shipped(name, FULL_HD)) for name in HEADLINES if is_chosen(name, only)
    )
    figures["timing"] = measure_timing(ours)
    chains = [*(shipped(name, EIGHT_K) for name in STENCIL_CHAINS), *(everyday(chain, EIGHT_K) for chain in CHAINS)]
    figures["pitches"] = list(pitch.measure(ours, [each for each in chains if is_chosen(each.name, only)]))
