"""Frames in a caller's own device memory, whose rows are padded. The command line cannot give those."""

import importlib
import sys
from typing import Any

import torch
from gpu import queued_time
from ours import Ours
from workloads import Workload

PADDING_BYTES = {"dense_us": 0, "padded_us": 256, "unaligned_us": 4}


def padded(frame: Any, padding_bytes: int) -> Any:
    rows = torch.from_numpy(frame).cuda().flatten(1)
    wider = rows.new_zeros(len(rows), rows.shape[1] + padding_bytes // frame.itemsize)
    return wider[:, : rows.shape[1]].copy_(rows).view(frame.shape)


def enqueue_time(pipeline: Any, frame: Any) -> float:
    outputs = {
        name: frame.new_empty(tensor.shape, dtype=getattr(torch, str(tensor.dtype)))
        for name, tensor in pipeline.outputs.items()
    }
    stream = torch.cuda.current_stream()
    return queued_time(lambda: pipeline.enqueue(frame, outputs, stream), repeats=50)


def measure(ours: Ours, workloads: list[Workload]) -> list[dict[str, Any]]:
    sys.path.insert(0, str(ours.module_folder))
    try:
        module = importlib.import_module("pipeline_runtime")
    except ImportError as error:
        print(f"Padded rows are left out: they need the Python module ({error})", file=sys.stderr)
        return []
    rows = []
    for workload in workloads:
        with module.Pipeline(ours.write(workload)) as pipeline:
            times = {key: enqueue_time(pipeline, padded(workload.frame, size)) for key, size in PADDING_BYTES.items()}
        rows.append({"name": workload.name, **times})
    return rows
