"""Small ONNX files, and runners that have an engine for them."""

import functools
import os
import re
import subprocess

import numpy as np
import onnx
import pytest
from harness import BINARY, BUILD, STANDIN
from onnx import helper, numpy_helper

DOUBLE = BUILD / "tests" / "tensorrt"
INFER = {"name": "net", "op": "infer", "model": "m.onnx"}
node = helper.make_node

# From 1.29 on, ONNX Runtime would otherwise report to its makers.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


def port(name, declared):
    """`declared` is a shape of f32, or a NumPy type and a shape. A text is a dynamic axis, and None any shape."""
    dtype, shape = declared if isinstance(declared, tuple) else ("f4", declared)
    return helper.make_tensor_value_info(name, numpy_helper.from_array(np.zeros(1, dtype)).data_type, shape)


def model(nodes, inputs, outputs, **weights):
    ports = [[port(*item) for item in side.items()] for side in (inputs, outputs)]
    tensors = [numpy_helper.from_array(np.asarray(values), name) for name, values in weights.items()]
    graph = helper.make_graph(nodes, "test", *ports, tensors)
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 14)])


def save(folder, made, weights_apart=False):
    (folder / "m.weights").unlink(missing_ok=True)  # Saving would append.
    apart = {"save_as_external_data": weights_apart, "location": "m.weights", "size_threshold": 0}
    onnx.save(made, str(folder / "m.onnx"), **apart)


def copier(inputs, **weights):
    """Gives each input X as the output X_copy, which even TensorRT's double can do."""
    nodes = [node("Identity", [name], [f"{name}_copy"]) for name in inputs]
    return model(nodes, inputs, {f"{name}_copy": declared for name, declared in inputs.items()}, **weights)


def scaler(factor, shape):
    return model([node("Mul", ["x", "k"], ["y"])], {"x": shape}, {"y": shape}, k=np.float32([factor]))


def save_yolo(folder):
    """yolo11n.onnx, which has that model's shapes and always finds the same two boxes, and coco.txt."""
    head = np.zeros((1, 84, 8400), "f4")
    head[0, [0, 1, 2, 3, 4 + 15], 77] = 100, 320, 80, 100, 0.9
    head[0, [0, 1, 2, 3, 4 + 2], 8399] = 500, 300, 40, 40, 0.5
    nodes = [node("ReduceMin", ["images"], ["zero"], keepdims=0), node("Add", ["zero", "head"], ["output0"])]
    made = model(nodes, {"images": [1, 3, 640, 640]}, {"output0": [1, 84, 8400]}, head=head)
    (folder / "yolo11n.onnx").write_bytes(made.SerializeToString())
    (folder / "coco.txt").write_text("".join(f"coco {i}\n" for i in range(80)))


@functools.cache
def found_on(processor):
    version = subprocess.check_output([BINARY, "--version"], text=True)
    return re.search(f"^networks on the {processor}: (.*)", version, re.MULTILINE)[1]


def with_engine(runner):
    """ONNX Runtime for the CPU, TensorRT for a GPU, and its double for the stand-in. Skips where there is none."""
    runner.environment["PIPELINE_RUNTIME_CACHE"] = str(runner.folder / "cache")
    if runner.backend == "standin":
        runner.environment["LD_LIBRARY_PATH"] = f"{DOUBLE}:{STANDIN}"
        if (BUILD / "wheels").exists():  # The double's copy of our library has none beside it.
            runner.environment.setdefault("PIPELINE_RUNTIME_ONNXRUNTIME", str(BUILD / "wheels"))
        return runner
    found = found_on("CPU" if runner.backend == "cpu" else "GPU")
    if not re.fullmatch(r"(ONNX Runtime|TensorRT) [\d.]+", found):
        pytest.skip(found)
    return runner


def refusal(runner, *options, **how):
    done = runner.call("--frames", 1, *options, **how)
    assert done.returncode == 2, done.stderr
    return done.stderr


def mentions(text, *parts):
    return all(part in text for part in parts)
