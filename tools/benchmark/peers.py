"""Checks and times each form that a peer has of a workload. The fastest that agrees with us counts."""

from functools import cache
from pathlib import Path
from typing import Any

import cudnn
import gpu
import inductor
import npp_chains
import npp_everyday
import npp_stages
import numpy as np
import torch
from agreement import LEAST_AGREEMENT, agreement
from gpu import Forms
from ours import RESULT
from resident import failure_of
from torch import Tensor
from worker import Worker
from workloads import Workload

BUILDERS = {
    "npp": [npp_chains.build, npp_stages.build, npp_everyday.build],
    "torch": [inductor.build],
    "cudnn": [cudnn.build],
}


def upload(path: Path) -> Tensor:
    samples = np.load(path, mmap_mode="c")
    # PyTorch can do little with u32, and counts are below 2 ** 31.
    return torch.from_numpy(samples.view("i4") if samples.dtype == "u4" else samples).cuda()


@cache
def uploaded_input(path: Path) -> Tensor:
    """Workloads share it, so no form may write to it."""
    return upload(path)


def forms_of(peer: str, workload: Workload, folder: Path) -> Forms:
    inputs = [uploaded_input(folder / each.file) for each in workload.inputs]
    return {name: work for build in BUILDERS[peer] for name, work in build(workload, inputs).items()}


def form_names(peer: str, workload: Workload, folder: Path) -> list[str]:
    return list(forms_of(peer, workload, folder))


def measure_form(name: str, peer: str, workload: Workload, folder: Path, as_graph: bool) -> dict[str, Any]:
    work = forms_of(peer, workload, folder)[name]
    share = agreement(work().float(), upload(folder / RESULT).float())
    time = gpu.replay_time if as_graph else gpu.call_time
    return {"agreement": share, "frame_us": time(work) if share >= LEAST_AGREEMENT else None, "as_graph": as_graph}


def failure(what: str, workload: Workload, error: Exception) -> dict[str, Any]:
    return {"error": failure_of(what, workload, error), "frame_us": None}


def measure(worker: Worker, peer: str, workload: Workload, folder: Path) -> dict[str, Any] | None:
    """Our inputs and our result are in the folder. None if the peer has no such work."""
    try:
        names = worker.call(form_names, peer, workload, folder)
    except Exception as error:
        return failure(peer, workload, error)
    forms = {}
    for name in names:
        for as_graph in True, False:  # A form that waits for its stream cannot be captured, but can still be timed.
            try:
                forms[name] = worker.call(measure_form, name, peer, workload, folder, as_graph)
                break
            except Exception as error:
                forms[name] = failure(f"{peer}'s {name}{', as a graph,' if as_graph else ''}", workload, error)
    if not forms:
        return None
    best = min(forms, key=lambda name: (forms[name]["frame_us"] or np.inf, -forms[name].get("agreement", 0)))
    return {**forms[best], "form": best, "forms": forms}
