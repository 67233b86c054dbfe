"""Times work on the GPU, and measures the card's ceilings."""

import itertools
import math
import statistics
import time
from collections.abc import Callable
from typing import Any

import torch

Work = Callable[[], torch.Tensor]  # It returns its result.
Forms = dict[str, Work]  # Ways to do the same work, by name.

BATCH_US = 20_000
HOLD_UP_CYCLES_PER_CALL = 2_000_000


def replay_time(work: Callable[[], object]) -> float:
    """Microseconds for each replay of `work` as a CUDA graph, back to back."""
    for _ in range(3):
        work()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        work()
    return call_time(graph.replay)


def call_time(work: Callable[[], object]) -> float:
    """Microseconds for each call, back to back. Slow work needs fewer repeats to hide the wait at a batch's end."""
    return repeat_time(work, repeats=min(100, math.ceil(BATCH_US / repeat_time(work, repeats=1))))


def repeat_time(work: Callable[[], object], repeats: int) -> float:
    """Microseconds for each call: the median of five batches."""
    batches = []
    for _ in range(5):
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(repeats):
            work()
        torch.cuda.synchronize()
        batches.append((time.perf_counter() - start) * 1e6 / repeats)
    return statistics.median(batches)


def queued_time(work: Callable[[], object], repeats: int) -> float:
    """Microseconds on the device for each call. The stream is held up while they are made, so Python sets no pace."""
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    batches = []
    for _ in range(3):
        torch.cuda._sleep(HOLD_UP_CYCLES_PER_CALL * repeats)
        start.record()
        for _ in range(repeats):
            work()
        end.record()
        end.synchronize()
        batches.append(float(start.elapsed_time(end)) * 1e3 / repeats)
    return statistics.median(batches)


def device_copy_rate() -> float:
    """GB/s, counting what is read and what is written."""
    source = torch.rand(1 << 28, device="cuda")
    target = torch.empty_like(source)
    return float(2 * source.nbytes / repeat_time(lambda: target.copy_(source), repeats=20) / 1e3)


def empty_graph_time(kernels: int = 1) -> float:
    one = torch.zeros(1, device="cuda")
    return replay_time(lambda: [one.add_(1) for _ in range(kernels)])


def ceilings() -> dict[str, Any]:
    return {
        "device": torch.cuda.get_device_name(),
        "copy_gb_per_s": device_copy_rate(),
        "empty_graph_us": empty_graph_time(),
    }


def pinned_copy_times(bytes_up: int, bytes_down: int) -> dict[str, float]:
    """Microseconds for bare copies between pinned memory and the device: each way, and both at once.

    As in our run, there is one frame to upload, and each of the three results in flight has its own buffer.
    """
    host_in, *results = (torch.ones(size, dtype=torch.uint8).pin_memory() for size in (bytes_up, *[bytes_down] * 3))
    device_in, device_out = host_in.cuda(), results[0].cuda()
    host_outs = itertools.cycle(results)
    up, down = torch.cuda.Stream(), torch.cuda.Stream()

    def upload() -> None:
        with torch.cuda.stream(up):
            device_in.copy_(host_in, non_blocking=True)

    def download() -> None:
        with torch.cuda.stream(down):
            next(host_outs).copy_(device_out, non_blocking=True)

    def both() -> None:
        upload()
        download()

    return {copy.__name__: repeat_time(copy, repeats=200) for copy in (upload, download, both)}
