"""The pipelines in torch.compile. Stencils are sums of shifted slices, which it fuses; it cannot fuse a conv2d."""

from typing import Any

import torch
from gpu import Forms
from torch import Tensor
from torch.nn import functional
from workloads import Workload


def correlate(image: Tensor, rows: Any) -> Tensor:
    height, width = image.shape
    padded = functional.pad(image[None], [len(rows[0]) // 2] * 2 + [len(rows) // 2] * 2, mode="reflect")[0]
    terms = [w * padded[y : y + height, x : x + width] for y, row in enumerate(rows) for x, w in enumerate(row) if w]
    return sum(terms[1:], terms[0])


def conv_relu(frame: Tensor, stages: Any) -> tuple[Tensor, ...]:
    result = correlate(correlate(frame, stages[0]["kernel"]).relu(), [[0, 1, 0], [1, -4, 1], [0, 1, 0]])
    return result, torch.histc(result, 256, *stages[3]["range"])


def edges(frame: Tensor, stages: Any) -> tuple[Tensor, ...]:
    gray = (0.299 * frame[..., 0] + 0.587 * frame[..., 1] + 0.114 * frame[..., 2]).round()
    bell = [1 / 16, 4 / 16, 6 / 16, 4 / 16, 1 / 16]
    blur = (correlate(correlate(gray, [bell]), [[w] for w in bell]) + 0.5).floor()
    x = correlate(blur, [[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]])
    y = correlate(blur, [[-1, -2, -1], [0, 0, 0], [1, 2, 1]])
    return (x.abs() + y.abs() > stages[3]["value"]).to(torch.uint8) * 255, torch.histc(blur, 256, 0, 256)


def detector(frame: Tensor, _stages: Any) -> tuple[Tensor, ...]:
    luma = (frame[:1080].float() - 16).clamp(min=0) * 1.1644
    u, v = (frame[1080:, c::2].float().repeat_interleave(2, 0).repeat_interleave(2, 1) - 128 for c in (0, 1))
    rgb = torch.stack([luma + 1.7927 * v, luma - 0.5329 * v - 0.2132 * u, luma + 2.1124 * u]).clamp(0, 255)
    small = functional.interpolate(rgb[None], (360, 640), mode="bilinear")[0]
    return (functional.pad(small, [0, 0, 140, 140], value=114) / 255,)


def build(workload: Workload, inputs: list[Tensor]) -> Forms:
    function = {"conv_relu": conv_relu, "edges": edges, "detector": detector}.get(workload.name)
    if function is None:
        return {}
    compiled = torch.compile(function, dynamic=False)
    return {"compiled": lambda: compiled(inputs[0], workload.stages)[0]}
