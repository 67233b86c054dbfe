"""A network of YOLO's kind and shapes in PyTorch, and the same decoding and suppression there as ours."""

from typing import Any

import numpy as np
import torch
from torch import nn

CLASSES, SIDE, CANDIDATES = 80, 640, 8400
SCORE, IOU = 0.25, 0.45


def layer(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, stride, 1), nn.SiLU())


class Network(nn.Module):  # type: ignore[misc]
    """Its weights are random, so it adds its findings to a made-up head, and has as many candidates as that."""

    def __init__(self, head: Any) -> None:
        super().__init__()
        widths = [3, 16, 32, 64, 128, 256]
        self.scales = nn.ModuleList(
            nn.Sequential(layer(before, after, 2), layer(after, after), layer(after, after))
            for before, after in zip(widths, widths[1:], strict=False)
        )
        self.heads = nn.ModuleList(nn.Conv2d(width, 4 + CLASSES, 1) for width in widths[-3:])
        self.head = nn.Parameter(torch.from_numpy(head))

    def forward(self, image: torch.Tensor, out: torch.Tensor) -> None:
        features = []
        for scale in self.scales:
            features.append(image := scale(image))
        found = torch.cat([head(each).flatten(2) for head, each in zip(self.heads, features[-3:], strict=True)], 2)
        torch.add(self.head, found.sigmoid(), alpha=0.001, out=out)


def head_with(candidates: int, objects: int) -> Any:
    """[1, 84, 8400], with that many scores above the threshold, whose boxes crowd around some objects."""
    rng = np.random.default_rng(0)
    which = rng.integers(0, objects, CANDIDATES)
    centres = rng.uniform(60, SIDE - 60, (objects, 2))[which] + rng.normal(0, 3, (CANDIDATES, 2))
    sizes = rng.uniform(40, 160, (objects, 2))[which] * rng.uniform(0.9, 1.1, (CANDIDATES, 2))
    scores = rng.uniform(0, 0.2, (CANDIDATES, CLASSES))
    chosen = rng.permutation(CANDIDATES)[:candidates]
    scores[chosen, which[chosen] % CLASSES] = rng.uniform(0.3, 1, candidates)
    return np.hstack([centres, sizes, scores]).T[None].astype("f4", order="C")


def detect_with_torchvision(head: torch.Tensor) -> torch.Tensor:
    from torchvision.ops import batched_nms

    rows = head[0].T
    scores, classes = rows[:, 4:].max(1)
    rows = torch.cat([rows[:, :4], scores[:, None], classes[:, None]], 1)[scores > SCORE]
    rows[:, :4] = torch.cat([rows[:, :2] - rows[:, 2:4] / 2, rows[:, :2] + rows[:, 2:4] / 2], 1)
    return rows[batched_nms(rows[:, :4], rows[:, 4], rows[:, 5], IOU)[:300]]
