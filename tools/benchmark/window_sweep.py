"""Each window op alone, at sides from 3 to 63."""

from typing import Any

import frames
from chains import weights
from frames import Frame, Size
from ours import Ours
from workloads import Workload

SIDES = [3, 5, 7, 9, 11, 15, 21, 31, 45, 63]
EVERY_SIDE = list(range(3, 64, 2))
OPS = ["box", "gaussian", "erode rect", "dilate ellipse", "convolve"]
KINDS = {"u8": frames.gray, "u16": frames.deep_gray, "f32": frames.real, "rgb8": frames.photo}
FRAMES = 7


def window(name: str, side: int) -> dict[str, Any]:
    op, _, shape = name.partition(" ")
    keys = {"kernel": weights(side)} if op == "convolve" else {"size": side}
    return {"name": f"side{side}", "op": op, "in": "frame", **keys} | ({"shape": shape} if shape else {})


def series(op: str, kind: str, size: Size, sides: list[int]) -> Workload:
    """All sides are in one pipeline, since starting a process and pinning a frame take far longer than a window does.

    Each gets the kernels that it would have alone. Only a pixel of its result is an output.
    """
    stages = []
    for side in sides:
        stages += [window(op, side) | {"fuse": False}, {"name": f"pixel{side}", "op": "crop", "size": 1}]
    return Workload(f"{op} {kind}", [Frame(KINDS[kind], size)], stages, [f"pixel{side}" for side in sides])


def all_series(size: Size, sides: list[int]) -> list[Workload]:
    return [series(op, kind, size, sides) for op in OPS for kind in KINDS]


def each_alone(size: Size, sides: list[int]) -> list[Workload]:
    return [
        Workload(f"{op} {kind} {side}", [Frame(make, size)], [window(op, side)], [f"side{side}"])
        for op in OPS
        for kind, make in KINDS.items()
        for side in sides
    ]


def measure(ours: Ours, workload: Workload) -> dict[str, Any]:
    """On one stream, so that no two kernels share the card."""
    report = ours.run(workload, "--resident", f"--frames={FRAMES}", "--in-flight=1", "--streams=1")
    windows = [stage for stage in report["stages"] if stage["name"].startswith("side")]
    op, _, kind = workload.name.rpartition(" ")
    return {
        "op": op,
        "kind": kind,
        "size": workload.size,
        "sides": [int(stage["name"].removeprefix("side")) for stage in windows],
        "kernels_us": [sum(report["steps"][step]["latency_us"]["p50"] for step in stage["steps"]) for stage in windows],
        "kernels": [len(stage["steps"]) for stage in windows],
    }


def progress_line(row: Any) -> str:
    times = ", ".join(f"{side}: {time:.0f}" for side, time in zip(row["sides"], row["kernels_us"], strict=True))
    return f"{row['op']} {row['kind']}, us by side: {times}"
