"""What is measured: the shipped pipelines and single stages, on a real photo."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import frames
import numpy as np
import yaml
from chains import Chain, turn
from frames import Frame, Maker, Size

PIPELINES = Path(__file__).resolve().parents[2] / "pipelines"
FULL_HD = (1920, 1080)
EIGHT_K = (7680, 4320)
NETWORK = (640, 640)
STENCIL_CHAINS = ("conv_relu", "edges")  # These run at any size.
RESIZE_METHODS = ("linear", "nearest", "cubic", "area")
HEADLINES = (*STENCIL_CHAINS, "detector")

KEYS: dict[Maker, dict[str, Any]] = {
    frames.photo: {"format": "rgb8"},
    frames.nv12: {"format": "nv12", "color_space": "bt709"},  # NPP has limited range only for BT.709.
    frames.bayer: {"format": "bayer_rggb8"},
    frames.lens_map: {"constant": True},
}
MAKERS: dict[str, Maker] = {
    "mono8": frames.gray,
    "mono16": frames.deep_gray,
    "rgb8": frames.photo,
    "rgba8": frames.with_alpha,
    "f32": frames.real,
    "yuyv": frames.yuyv,
    "uyvy": frames.uyvy,
    "nv12": frames.nv12,
    "bayer_rggb8": frames.bayer,
    "bayer_rggb16": frames.deep_bayer,
    "depth16": frames.depth,
}


@dataclass
class Workload:
    name: str  # Peers are found by this.
    inputs: list[Frame]
    stages: list[dict[str, Any]]
    outputs: list[str]  # A peer must reproduce the first.
    variant: str = ""  # Set for an unusual input, which no peer is timed on.
    keys: dict[str, Any] = field(default_factory=dict)  # Of the first input, in place of its usual ones.
    share_read: float = 1  # Of the inputs.

    @property
    def size(self) -> Size:
        return self.inputs[0].size

    @property
    def frame(self) -> Any:
        return self.inputs[0].samples()

    def declarations(self) -> dict[str, dict[str, Any]]:
        """The inputs, as the pipeline file has them."""
        declared = [{"source": each.file, **KEYS.get(each.make, {})} for each in self.inputs]
        declared[0] |= self.keys
        return dict(zip(("frame", "other"), declared, strict=False))


def is_chosen(name: str, only: list[str]) -> bool:
    return not only or any(word in name for word in only)


@dataclass
class Choice:
    """What a run measures."""

    parts: list[str]
    only: list[str]
    peers: list[str]
    size: Size  # Of the chains and the sweep.
    sides: list[int]

    def has(self, workload: Workload) -> bool:
        return is_chosen(workload.name, self.only)


def everyday(chain: Chain, size: Size) -> Workload:
    keys = chain.keys(size) | ({"color_space": "bt601"} if chain.kind == "nv12" else {})
    inputs = [Frame(MAKERS[chain.kind], size)]
    return Workload(chain.name, inputs, chain.stages(size), ["result"], keys=keys, share_read=chain.share_read)


def shipped(name: str, size: Size, variant: str = "") -> Workload:
    document = yaml.safe_load((PIPELINES / f"{name}.yaml").read_text())
    make = {"edges": frames.photo, "detector": frames.nv12}.get(name, frames.real)
    return Workload(name, [Frame(make, size)], document["stages"], list(document["outputs"]), variant)


def convolution(channels: int, make: Maker) -> Workload:
    """To 16 channels."""
    random = np.random.default_rng(0)
    weights, bias = random.uniform(-1, 1, (16, channels, 3, 3)).round(3), random.uniform(-1, 1, 16).round(3)
    layer = {"op": "conv2d", "weights": weights.tolist(), "bias": bias.tolist(), "padding": 1}
    return Workload(f"conv2d {channels} to 16", [Frame(make, NETWORK)], [layer, {"op": "relu"}], ["relu"])


def slight_turn(size: Size) -> list[list[float]]:
    """By two degrees about the centre, and enlarged so that no pixel comes from outside."""
    return turn(2, *size, zoom=1.07)


def single_stages(size: Size) -> list[Workload]:
    def single(name: str, *makers: Maker, variant: str = "", **stage: Any) -> Workload:
        reads = ["frame", "other"][: len(makers)]
        inputs = [Frame(make, size) for make in makers]
        return Workload(name, inputs, [{"name": "result", "in": reads, **stage}], ["result"], variant)

    photo, gray, real = frames.photo, frames.gray, frames.real
    width, height = size
    smaller = f"{width * 5 // 12}x{height * 5 // 12}"
    gamma = [round(255 * (level / 255) ** 0.45) for level in range(256)]
    correction = [[1.6, -0.4, -0.2], [-0.3, 1.5, -0.2], [-0.1, -0.5, 1.6]]
    return [
        single("relu f32", frames.signed, op="relu"),
        single("convert u8 to f32", gray, op="convert", type="f32"),
        single("scale f32", real, op="scale", factor=1.5),
        single("normalize u8", gray, op="normalize", factor=1 / 255, mean=0.5, std=0.25),
        single("threshold u8", gray, op="threshold", value=100),
        single("lut u8", gray, op="lut", table=gamma),
        *(single(f"{op} u8", gray, frames.moved_gray, op=op) for op in ("add", "subtract", "absdiff", "min", "max")),
        single("multiply f32", real, frames.signed, op="multiply"),
        single("color rgb8 to mono8", photo, op="color", to="mono8"),
        single("color nv12 to rgb8", frames.nv12, op="color", to="rgb8"),
        single("color Bayer to rgb8", frames.bayer, op="color", to="rgb8"),
        single("color_matrix rgb8", photo, op="color_matrix", matrix=correction, offset=[4, 0, -4]),
        single("crop u8", gray, op="crop", x=101, y=50, size=f"{width - 256}x{height - 100}"),
        single("pad u8", gray, op="pad", left=32, top=32, right=32, bottom=32, fill=114),
        single("planar rgb8", photo, op="planar"),
        single("flip u8", gray, op="flip"),
        single("rotate 90 u8", gray, op="rotate", degrees=90),
        single("transpose f32", real, op="transpose"),
        *(single(f"resize {way} rgb8", photo, op="resize", size=smaller, method=way) for way in RESIZE_METHODS),
        single("pyr_down u8", gray, op="pyr_down"),
        single("warp u8", gray, op="warp", matrix=slight_turn(size)),
        single("remap u8", gray, frames.lens_map, op="remap"),
        single("gaussian 5 u8", gray, op="gaussian", size=5),
        single("box 5 u8", gray, op="box", size=5),
        single("sobel y u8", gray, op="sobel", mode="y"),
        single("laplacian u8", gray, op="laplacian"),
        single("convolve 5x5 f32", real, op="convolve", kernel=shipped("conv_relu", size).stages[0]["kernel"]),
        *(single(f"median {side} u8", gray, op="median", size=side) for side in (3, 5)),
        single("erode 3 u8", gray, op="erode"),
        single("dilate 7 ellipse u8", gray, op="dilate", size=7, shape="ellipse"),
        single("reduce sum u8", gray, op="reduce", fn="sum"),
        single("reduce max f32", real, op="reduce", fn="max"),
        single("histogram u8", gray, op="histogram"),
        single("histogram u8", frames.constant, variant="constant image", op="histogram"),
    ]


def tiny_kernels(count: int) -> Workload:
    """Unfused, each stage is a kernel that does next to nothing but time itself."""
    stages = [{"name": f"step{i}", "op": "relu"} for i in range(count)]
    return Workload("tiny kernels", [Frame(frames.real, (32, 1))], stages, [f"step{count - 1}"])


def all_workloads() -> list[Workload]:
    return [
        *(shipped(name, size) for name in STENCIL_CHAINS for size in (EIGHT_K, FULL_HD)),
        shipped("detector", FULL_HD),
        *(shipped(name, (7679, 4320), "odd width") for name in STENCIL_CHAINS),
        shipped("heat", EIGHT_K),
        *single_stages(EIGHT_K),
        convolution(3, frames.three_planes),
        convolution(16, frames.sixteen_planes),
    ]
