"""The shipped pipelines in NPP, a call or more for each stage."""

import ctypes
from typing import Any

import torch
from gpu import Forms
from npp import MASK_3, chain, form, plane, pointwise, size, windowed
from npp_stages import CROSS, correlate, gaussian, greater, histogram, nv12_to_rgb, planar, resize
from torch import Tensor
from workloads import Workload


def conv_relu(frame: Tensor, stages: Any) -> Forms:
    filtered, result = plane(frame), plane(frame)
    return chain(
        result,
        correlate(frame, filtered, stages[0]["kernel"]),
        form(filtered, "Threshold_LT_32f_C1IR", filtered, size(frame), ctypes.c_float(0)),
        correlate(filtered, result, CROSS),
        histogram(result, *stages[3]["range"]),
    )


def edges(frame: Tensor, stages: Any) -> Forms:
    gray, blur, result = plane(frame), plane(frame), plane(frame)
    x, y = plane(frame, torch.int16), plane(frame, torch.int16)
    return chain(
        result,
        pointwise("RGBToGray_8u_C3C1R", frame, gray),
        gaussian(gray, blur),
        windowed("FilterSobelVertBorder_8u16s_C1R", blur, x, MASK_3),
        windowed("FilterSobelHorizBorder_8u16s_C1R", blur, y, MASK_3),
        *(form(slope, "Abs_16s_C1IR", slope, size(frame)) for slope in (x, y)),
        pointwise("Add_16s_C1IRSfs", x, y, 0),
        greater(y, result, stages[3]["value"]),
        histogram(blur),
    )


def detector(frame: Tensor, _stages: Any) -> Forms:
    rgb, planes = frame.new_zeros((1080, 1920, 3)), frame.new_zeros((3, 640, 640))
    boxed = frame.new_full((640, 640, 3), 114)  # The padding is written only once.
    result = frame.new_zeros((3 * 640, 640), dtype=torch.float32)
    return chain(
        result.view(planes.shape),
        nv12_to_rgb(frame, rgb),
        resize(rgb, boxed[140:500]),
        planar(boxed, planes),
        pointwise("Convert_8u32f_C1R", planes.view(result.shape), result),
        form(result, "MulC_32f_C1IR", ctypes.c_float(1 / 255), result, size(result)),
    )


def build(workload: Workload, inputs: list[Tensor]) -> Forms:
    function = {"conv_relu": conv_relu, "edges": edges, "detector": detector}.get(workload.name)
    return function(inputs[0], workload.stages) if function else {}
