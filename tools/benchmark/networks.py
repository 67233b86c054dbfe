"""What surrounds a network: `detect`, `draw`, the whole frame, a live change and a busy neighbour."""

import importlib
import importlib.util
import statistics
import sys
import time
import timeit
from collections.abc import Callable, Iterator
from typing import Any

import detector
import frames
import gpu
import numpy as np
import torch
import yaml
from ours import Ours
from workloads import FULL_HD, PIPELINES

Row = dict[str, Any]
Stages = list[dict[str, Any]]

DETECT = {"op": "detect", "layout": "yolov8", "labels": [f"class {i}" for i in range(detector.CLASSES)]}
CAMERA = {"camera": {"format": "nv12", "size": "{}x{}".format(*FULL_HD)}}
AROUND_NETWORK: Stages = [
    {"op": "color", "to": "rgb8"},
    {"op": "letterbox", "size": detector.SIDE},
    {"op": "normalize", "factor": "1/255", "type": "f16"},
    {"op": "planar"},
    {"op": "network"},
    {**DETECT, "name": "result", "in": ["network", "planar"]},
]


class Bench:
    def __init__(self, ours: Ours) -> None:
        sys.path.insert(0, str(ours.module_folder))
        self.module = importlib.import_module("pipeline_runtime")
        self.path = ours.folder / "networks.yaml"

    def load(self, inputs: dict[str, Any], stages: Stages, custom: Any = (), **runtime: str) -> Any:
        document = {"inputs": inputs, "stages": stages, "outputs": ["result"], "runtime": runtime}
        self.path.write_text(yaml.safe_dump(document, sort_keys=False))
        description = self.module.Description(self.path)
        for stage in custom:
            description.add_op(stage)
        return self.module.Pipeline(description)


def enqueuer(pipeline: Any, *samples: Any) -> tuple[Callable[[], object], dict[str, torch.Tensor]]:
    inputs = {name: torch.from_numpy(each).cuda() for name, each in zip(pipeline.inputs, samples, strict=True)}
    outputs = {
        name: torch.empty(tensor.shape, dtype=getattr(torch, str(tensor.dtype)), device="cuda")
        for name, tensor in pipeline.outputs.items()
    }
    return lambda: pipeline.enqueue(inputs, outputs, torch.cuda.current_stream()), outputs


def timed(pipeline: Any, work: Callable[[], object]) -> Row:
    frame_us = gpu.queued_time(work, repeats=50)
    kernels = [step for step in pipeline.report()["steps"] if step["kind"] == "kernel"]
    return {"us": frame_us, "kernels_us": [step["latency_us"]["p50"] for step in kernels]}


def graph_time(work: Callable[[], object]) -> float:
    for _ in range(3):
        work()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        work()
    return gpu.queued_time(graph.replay, repeats=50)


def detect_rows(bench: Bench) -> Iterator[Row]:
    for candidates, objects, target in (200, 20, 20), (detector.CANDIDATES, 280, 300):
        head = detector.head_with(candidates, objects)
        with bench.load({"head": {"type": "f32", "shape": list(head.shape)}}, [{**DETECT, "name": "result"}]) as ours:
            work, outputs = enqueuer(ours, head)
            row = {"name": f"`detect`, 84x8400 with {candidates} candidates", "target_us": target} | timed(ours, work)
        if importlib.util.find_spec("torchvision"):
            given = torch.from_numpy(head).cuda()
            theirs = detector.detect_with_torchvision(given)
            if torch.allclose(theirs, outputs["result"][: len(theirs)], atol=1e-3):
                peer_us = gpu.call_time(lambda given=given: detector.detect_with_torchvision(given))  # type: ignore[misc]
                row |= {"peer": "torchvision", "peer_us": peer_us}
        yield row


def draw_row(bench: Bench) -> Row:
    rng = np.random.default_rng(0)
    corners = rng.uniform(0, 0.8, (50, 2)) * FULL_HD
    boxes = np.column_stack([corners, corners + rng.uniform(60, 400, (50, 2)), rng.random(50), np.arange(50)])
    inputs = {"image": {"format": "rgb8", "size": CAMERA["camera"]["size"]}, "boxes": {"type": "f32", "shape": [50, 6]}}
    with bench.load(inputs, [{"name": "result", "op": "draw", "in": list(inputs)}]) as ours:
        work, outputs = enqueuer(ours, frames.photo(FULL_HD), boxes.astype("f4"))
        row = timed(ours, work)
    source = outputs["result"].clone()
    copy_us = graph_time(lambda: outputs["result"].copy_(source))
    return row | {"name": "`draw`, 50 boxes on 1080p", "peer": "a copy", "peer_us": copy_us, "target_us": 2 * copy_us}


def network_step(bench: Bench, network: Any) -> Any:
    def run(call: Any) -> None:
        with torch.cuda.stream(torch.cuda.ExternalStream(call.stream)), torch.no_grad():
            network(
                torch.as_tensor(call.inputs[0], device="cuda")[None], torch.as_tensor(call.outputs[0], device="cuda")
            )

    head = bench.module.TensorInfo(dtype="float16", shape=tuple(network.head.shape))
    return bench.module.StepStage("network", lambda setup: head, cuda=lambda setup: run, capturable=True)


def frame_rows(bench: Bench) -> Iterator[Row]:
    network = detector.Network(detector.head_with(200, 20)).half().cuda()
    image = torch.rand(1, 3, detector.SIDE, detector.SIDE, dtype=torch.half, device="cuda")
    head = torch.empty_like(network.head)
    with torch.no_grad():
        alone_us = graph_time(lambda: network(image, head))
    with bench.load(CAMERA, AROUND_NETWORK, [network_step(bench, network)]) as ours:
        row = timed(ours, enqueuer(ours, frames.nv12(FULL_HD))[0])
        yield row | {
            "name": "a frame from 1080p NV12 to boxes",
            "peer": "its network alone",
            "peer_us": alone_us,
            "target_us": alone_us + 35,
        }
        yield {"name": "`set` of its `score`", "us": set_time(ours, "result.score", 0.3), "target_us": 50}


def set_time(pipeline: Any, key: str, value: Any) -> float:
    """On the host, from Python. Each call changes the value."""
    values = iter(np.multiply(value, 1 + i % 2 / 1000).tolist() for i in range(1000))
    return statistics.median(timeit.repeat(lambda: pipeline.set(key, next(values)), number=1, repeat=200)) * 1e6


def pose_row(bench: Bench) -> Row:
    with bench.module.Pipeline(PIPELINES / "depth_obstacles.yaml") as pipeline:
        key, pose = next((key, value) for key, value in pipeline.parameters.items() if key.endswith(".pose"))
        return {"name": "`set` of `depth_obstacles`' pose", "us": set_time(pipeline, key, pose), "target_us": 50}


def neighbour_row(bench: Bench) -> Row:
    """The neighbour keeps the card full with 20 ms of short blocks at a time."""
    neighbour, numbers = torch.cuda.Stream(), torch.rand(1 << 30, device="cuda")

    def frame_time(priority: str) -> float:
        times = []
        with bench.load(CAMERA, [*AROUND_NETWORK[:3], {"op": "planar", "name": "result"}], priority=priority) as ours:
            work = enqueuer(ours, frames.nv12(FULL_HD))[0]
            for _ in range(11):
                torch.cuda.synchronize()
                with torch.cuda.stream(neighbour):
                    for _ in range(7):
                        numbers.sin_()
                with torch.cuda.stream(torch.cuda.Stream()):
                    start = time.perf_counter()
                    work()
                    torch.cuda.current_stream().synchronize()
                    times.append((time.perf_counter() - start) * 1e6)
        return statistics.median(times)

    name = "a network's input with `priority: high`, beside a busy neighbour"
    return {"name": name, "us": frame_time("high"), "peer": "normal priority", "peer_us": frame_time("normal")}


def measure(figures: dict[str, Any], ours: Ours) -> None:
    """It starts CUDA in this process."""
    try:
        bench = Bench(ours)
    except ImportError as error:
        print(f"The part 'networks' is left out: it needs the Python module ({error})", file=sys.stderr)
        return
    rows = figures["networks"] = []
    rows += detect_rows(bench)
    rows.append(draw_row(bench))
    rows += frame_rows(bench)
    rows += [pose_row(bench), neighbour_row(bench)]
