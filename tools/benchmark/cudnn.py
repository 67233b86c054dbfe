"""A convolution with its bias and ReLU in cuDNN, in full f32."""

import torch
from gpu import Forms
from torch import Tensor
from torch.nn import functional
from workloads import Workload


def forms(layout: str, batch: Tensor, weights: Tensor, bias: Tensor) -> Forms:
    return {
        f"fused, {layout}": lambda: torch.cudnn_convolution_relu(batch, weights, bias, [1, 1], [1, 1], [1, 1], 1)[0],
        f"apart, {layout}": lambda: functional.conv2d(batch, weights, bias, padding=1).relu_()[0],
    }


def build(workload: Workload, inputs: list[Tensor]) -> Forms:
    """Changing the layout is not timed."""
    if workload.stages[0]["op"] != "conv2d":
        return {}
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    batch = inputs[0][None]
    weights, bias = (batch.new_tensor(workload.stages[0][key]) for key in ("weights", "bias"))
    last_batch, last_weights = (tensor.to(memory_format=torch.channels_last) for tensor in (batch, weights))
    return forms("planar", batch, weights, bias) | forms("channels last", last_batch, last_weights, bias)
