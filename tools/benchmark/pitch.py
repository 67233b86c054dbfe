"""Frames in a caller's own device memory, whose rows are padded. The command line cannot give those."""

import importlib
import math
import sys
from collections.abc import Iterable, Iterator
from typing import Any

import card
import torch
import window_sweep
from gpu import queued_time
from ours import Ours
from variations import VARIATIONS
from workloads import Choice, Workload, all_workloads, everyday

PADDING_BYTES = {"dense_us": 0, "padded_us": 256, "unaligned_us": 4, "odd_us": 1}


def padded(shape: tuple[int, ...], dtype: Any, padding_bytes: int) -> Any:
    """An empty array on the device. Its padding is rounded up to whole samples."""
    from pipeline_runtime._arrays import first_axis_of_row  # On the path only once `measure` runs.

    row_axis = first_axis_of_row(shape) - 1
    strides = [1] * len(shape)
    for axis in reversed(range(len(shape) - 1)):
        padding = math.ceil(padding_bytes / dtype.itemsize) if axis == row_axis else 0
        strides[axis] = strides[axis + 1] * shape[axis + 1] + padding
    return torch.empty_strided(shape, strides, dtype=getattr(torch, str(dtype)), device="cuda")


def enqueue_time(pipeline: Any, workload: Workload, padding_bytes: int, repeats: int) -> float:
    def arrays(tensors: Any) -> dict[str, Any]:
        return {name: padded(each.shape, each.dtype, padding_bytes) for name, each in tensors.items()}

    inputs, outputs, stream = arrays(pipeline.inputs), arrays(pipeline.outputs), torch.cuda.current_stream()
    for name, frame in zip(workload.declarations(), workload.inputs, strict=True):
        if name in inputs:  # A constant one is not.
            inputs[name].copy_(torch.from_numpy(frame.samples()))
    return queued_time(lambda: pipeline.enqueue(inputs, outputs, stream), repeats)


def measure(
    ours: Ours, workloads: list[Workload], keys: Iterable[str] = PADDING_BYTES, repeats: int = 50
) -> Iterator[dict[str, Any]]:
    sys.path.insert(0, str(ours.module_folder))
    try:
        module = importlib.import_module("pipeline_runtime")
    except ImportError as error:
        print(f"Padded rows are left out: they need the Python module ({error})", file=sys.stderr)
        return
    for workload in workloads:
        with module.Pipeline(ours.write(workload)) as pipeline:
            times = {key: enqueue_time(pipeline, workload, PADDING_BYTES[key], repeats) for key in keys}
        yield {"name": workload.name, **times}


def measure_unaligned(figures: dict[str, Any], ours: Ours, choice: Choice) -> None:
    """All that the other tables hold but the chains, with the worst padding only."""
    work = {
        "shipped pipelines and single stages": [each for each in all_workloads() if not each.variant],
        "variations": [everyday(chain, choice.size) for chain in VARIATIONS],
        "windows": window_sweep.each_alone(choice.size, choice.sides),
    }
    figures["unaligned"] = {}
    for title, workloads in work.items():
        chosen = list(filter(choice.has, workloads))
        ours.compile(chosen, card.architecture())
        figures["unaligned"].setdefault(title, []).extend(measure(ours, chosen, ("dense_us", "odd_us"), repeats=15))
