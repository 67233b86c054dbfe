"""PyTorch and CuPy themselves. Each test is skipped where its library, or a GPU that it needs, is missing."""

import numpy as np
import pytest
from harness import assert_close
from isolation import describe, doubler, pr

IMAGE = np.arange(24, dtype="u1").reshape(4, 6)
CYCLES = 20_000_000  # Some 10 ms: work that is not waited for is then late.
on_gpu = pytest.mark.parametrize("run", ["cuda"], indirect=True)


@pytest.fixture
def torch(run):
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("this PyTorch has no CUDA")
    return torch


@pytest.fixture
def cupy(run):
    return pytest.importorskip("cupy")


def with_step(body):
    description = describe("cuda", "a: {type: u8, shape: [4, 6]}", "{op: flip}, {op: mine}, {name: b, op: flip}", "b")
    description.add_op(pr.StepStage("mine", lambda setup: setup.inputs[0], cuda=lambda setup: body))
    return pr.Pipeline(description)


def test_pytorch_on_the_cpu():
    torch = pytest.importorskip("torch")
    pipeline, image = doubler("cpu"), torch.arange(24, dtype=torch.uint8).reshape(4, 6)
    canvas = torch.zeros(6, 8, dtype=torch.uint8)
    pipeline.enqueue(image.T.contiguous().T, canvas[1:5, 1:7])
    assert canvas.tolist() == np.pad(2 * IMAGE, 1).tolist()
    with pytest.raises(pr.FrameError, match="input 'a' is bfloat16"):
        pipeline.run(image.bfloat16())


@on_gpu
def test_pytorch_tensors_and_streams(torch):
    pipeline, other = doubler("cuda"), torch.cuda.Stream()
    for producer in torch.cuda.default_stream(), torch.cuda.Stream():
        with torch.cuda.stream(producer):
            image = torch.from_numpy(IMAGE).cuda()
            for i, stream in enumerate([producer, other, torch.cuda.default_stream()]):
                output = torch.zeros_like(image)
                torch.cuda._sleep(CYCLES)
                pipeline.enqueue(image + i, output, stream)
                with torch.cuda.stream(stream):
                    assert_close(output.cpu().numpy(), 2 * (IMAGE + i))
            torch.cuda._sleep(CYCLES)
            assert_close(pipeline.run(image + 7)["b"], 2 * (IMAGE + 7))
    assert_close(pipeline.run(torch.from_numpy(IMAGE).pin_memory())["b"], 2 * IMAGE)


@on_gpu
def test_a_step_in_pytorch(torch):
    def body(call):
        with torch.cuda.stream(torch.cuda.ExternalStream(call.stream)):
            source, target = (torch.as_tensor(array, device="cuda") for array in call.inputs + call.outputs)
            torch.cuda._sleep(CYCLES)
            torch.add(source, 5, out=target)

    assert_close(with_step(body).run(IMAGE)["b"], IMAGE + 5)


@on_gpu
def test_a_pytorch_network_between_letterbox_and_detect_is_captured(torch):
    torch.manual_seed(0)
    layers = torch.nn.Conv2d(3, 8, 8, 8), torch.nn.SiLU(), torch.nn.Conv2d(8, 6, 3, padding=1), torch.nn.Flatten(2)
    model, calls = torch.nn.Sequential(*layers).cuda().requires_grad_(False), []
    spread = torch.tensor([64, 64, 30, 30, 1, 1], device="cuda")[:, None]

    def body(call):
        calls.append(call.stream)
        with torch.cuda.stream(torch.cuda.ExternalStream(call.stream)):
            image, head = (torch.as_tensor(array, device="cuda") for array in call.inputs + call.outputs)
            torch.mul(model(image[None] / 50).sigmoid(), spread, out=head)

    def load(capturable):
        stages = "{op: letterbox, size: 64}, {op: convert, type: f32}, {op: planar}, {op: net}"
        stages += ", {op: detect, in: [net, planar], layout: yolov8}"
        description = describe("cuda", "a: {format: rgb8, size: 96x48}", stages, "detect, detect.count")
        head = pr.TensorInfo("f4", (1, 6, 64))
        description.add_op(pr.StepStage("net", lambda setup: head, cuda=lambda setup: body, capturable=capturable))
        return pr.Pipeline(description)

    images = np.random.default_rng(0).integers(0, 256, (5, 48, 96, 3), "u1")
    with load(False) as called:
        wanted = [called.run(image)["detect"].copy() for image in images]
    pipeline, on_device = load(True), torch.from_numpy(images).cuda()
    outputs = [
        {
            "detect": spread.new_empty(300, 6, dtype=torch.float32),
            "detect.count": spread.new_empty(1, dtype=torch.int32),
        }
        for _ in images
    ]
    calls.clear()
    torch.cuda.empty_cache()
    torch.cuda._sleep(50 * CYCLES)
    for image, output in zip(on_device, outputs, strict=True):
        pipeline.enqueue(image, output, torch.cuda.current_stream())
    assert not torch.cuda.current_stream().query(), "the host has waited"
    assert not calls
    for output, want in zip(outputs, wanted, strict=True):
        assert len(want) > 1
        assert_close(output["detect"][: output["detect.count"].item()].cpu().numpy(), want, within=1e-3)


def stall(cupy):
    source = 'extern "C" __global__ void stall(long long n) { for (auto t = clock64(); clock64() - t < n;); }'
    cupy.RawKernel(source, "stall")((1,), (1,), (np.int64(CYCLES),))


class InterfaceOnly:
    def __init__(self, array):
        self.array, self.__cuda_array_interface__ = array, array.__cuda_array_interface__


@on_gpu
@pytest.mark.parametrize("wrap", [lambda array: array, InterfaceOnly], ids=["dlpack", "interface"])
def test_cupy_arrays_and_streams(cupy, wrap):
    pipeline, other = doubler("cuda"), cupy.cuda.Stream(non_blocking=True)
    for producer in cupy.cuda.Stream.null, cupy.cuda.Stream(non_blocking=True):
        with producer:
            image = cupy.asarray(IMAGE)
            for i, stream in enumerate([producer, other, cupy.cuda.Stream.null]):
                output = cupy.zeros_like(image)
                stall(cupy)
                pipeline.enqueue(wrap(image + i), wrap(output), stream)
                with stream:
                    assert_close(output.get(), 2 * (IMAGE + i))
            stall(cupy)
            assert_close(pipeline.run(wrap(image + 7))["b"], 2 * (IMAGE + 7))


@on_gpu
def test_a_step_in_cupy(cupy):
    def body(call):
        with cupy.cuda.ExternalStream(call.stream):
            stall(cupy)
            cupy.add(cupy.asarray(call.inputs[0]), 5, out=cupy.asarray(call.outputs[0]))

    assert_close(with_step(body).run(IMAGE)["b"], IMAGE + 5)
