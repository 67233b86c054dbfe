"""How long pipelines take to compile with an empty kernel cache. It needs NVRTC, and no GPU."""

import os
import subprocess
import tempfile
import time
from typing import Any

import window_sweep
from chains import CHAINS
from ours import Ours
from variations import VARIATIONS
from workloads import Choice, Workload, everyday, is_chosen

ARCHITECTURE = "sm_90"
# A shared machine stalls for seconds at a time, so a long time is taken again.
LONG_SECONDS = 2
TRIES = 3


def seconds_of(ours: Ours, workload: Workload) -> float:
    command = ours.compile_command(workload, ARCHITECTURE)
    times: list[float] = []
    while not times or (min(times) > LONG_SECONDS and len(times) < TRIES):
        with tempfile.TemporaryDirectory() as cache:
            start = time.perf_counter()
            subprocess.run(command, env=os.environ | {"PIPELINE_RUNTIME_CACHE": cache}, check=True, capture_output=True)
            times.append(time.perf_counter() - start)
    return min(times)


def measure(ours: Ours, choice: Choice) -> dict[str, Any]:
    workloads = [everyday(chain, choice.size) for chain in (*CHAINS, *VARIATIONS)]
    workloads += window_sweep.each_alone(choice.size, choice.sides)
    chosen = [workload for workload in workloads if is_chosen(workload.name, choice.only)]
    return {
        "cores": len(os.sched_getaffinity(0)),
        "seconds": {workload.name: seconds_of(ours, workload) for workload in chosen},
    }
