"""A workload of the perception stages, whose time depends on what the picture shows."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from agreement import agreement
from frames import Frame, Maker, Size
from workloads import Workload

# It gets the inputs, and makes its buffers. What it returns does one frame's work, and gives the result.
Peer = Callable[..., Callable[[], Any]]


@dataclass
class Task:
    name: str
    stages: list[dict[str, Any]]  # They read the inputs `frame` and `other`.
    size: Size
    scenes: dict[
        str, list[Maker]
    ]  # A maker for each input. The first scene is a real one, and the rest are worst cases.
    outputs: list[str] = field(default_factory=lambda: ["result"])
    keys: dict[str, Any] = field(default_factory=dict)  # Of the first input.
    length: int = 1  # Above 1, a maker gives a stack of that many frames, which are played in turn.
    target_us: float | None = None  # For the first scene, on an H100.
    npp: Peer | None = None  # On PyTorch's tensors.
    opencv: Peer | None = None
    # The share of a peer's result that agrees with our first output. Both are f32.
    agreement: Callable[[Any, Any], float] = agreement

    def workloads(self, most: Size) -> list[Workload]:
        """One for each scene, of a size up to `most`."""
        size = min(self.size, most)
        inputs = {scene: [Frame(make, size, self.length) for make in makers] for scene, makers in self.scenes.items()}
        return [
            Workload(self.name, each, self.stages, self.outputs, scene, self.keys) for scene, each in inputs.items()
        ]
