"""Frames in a caller's own device memory, whose rows are padded. The command line cannot give those."""

import importlib
import math
import sys
from typing import Any

import torch
from gpu import queued_time
from ours import Ours
from workloads import Workload

PADDING_BYTES = {"dense_us": 0, "padded_us": 256, "unaligned_us": 4, "odd_us": 1}


def padded(shape: tuple[int, ...], dtype: Any, padding_bytes: int) -> Any:
    """An empty array on the device. Its padding is rounded up to whole samples."""
    strides = list(torch.empty(shape, device="meta").stride())
    if len(shape) > 1:
        strides[0] += math.ceil(padding_bytes / dtype.itemsize)
    return torch.empty_strided(shape, strides, dtype=getattr(torch, str(dtype)), device="cuda")


def enqueue_time(pipeline: Any, samples: Any, padding_bytes: int) -> float:
    frame = padded(samples.shape, samples.dtype, padding_bytes).copy_(torch.from_numpy(samples))
    outputs = {name: padded(each.shape, each.dtype, padding_bytes) for name, each in pipeline.outputs.items()}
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
            times = {key: enqueue_time(pipeline, workload.frame, size) for key, size in PADDING_BYTES.items()}
        rows.append({"name": workload.name, **times})
    return rows
