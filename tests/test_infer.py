"""What `infer` does on every engine: ONNX Runtime, TensorRT where there is a GPU, and TensorRT's double."""

import json

import numpy as np
import pytest
from harness import assert_close, blocks_of
from models import INFER, copier, mentions, model, node, refusal, save, with_engine

RANDOM = np.random.default_rng(14)
PHOTO = {"source": RANDOM.integers(0, 256, (6, 10, 3), "u1"), "format": "rgb8"}
PLANAR = [{"op": "normalize"}, {"op": "planar"}]
EXACT = {**INFER, "precision": "fp32"}


@pytest.fixture
def run(run):
    return with_engine(run)


@pytest.fixture
def cpu(cpu):
    return with_engine(cpu)


def test_outputs_by_name_and_inputs_by_position(run):
    a, b = (RANDOM.random(shape, "f4") for shape in [(5, 7), (2, 16)])
    save(run.folder, copier({"0/x": [5, 7], "größe": [2, 16]}))
    run.write({"a": a, "b": b}, [{**EXACT, "in": ["a", "b"]}], ["net"])
    got = run.results(["net", "net._0_x_copy", "net.gr__e_copy"])
    for name, want in zip(got, [a, a, b], strict=True):
        assert_close(got[name], want, name=name)


@pytest.mark.parametrize("second", ["input.1", "input_1"])
def test_inputs_by_name(run, second):
    save(run.folder, copier({"p": [3], "input.1": [3]}))
    inputs = {"a": np.float32([1, 2, 3]), "b": np.float32([4, 5, 6])}
    run.write(inputs, [{**EXACT, "in": {second: "a", "p": "b"}}], ["net"])
    got = run.results(["net.p_copy", "net.input_1_copy"])
    assert [values.tolist() for values in got.values()] == [[4, 5, 6], [1, 2, 3]]


@pytest.mark.parametrize(
    ("declared", "given", "seen"),
    [
        ([1, 3, 6, 10], (3, 6, 10), (1, 3, 6, 10)),
        (["n", 3, "h", "w"], (3, 6, 32), (1, 3, 6, 32)),
        (["n", 3, "h", "w"], (2, 3, 5, 7), (2, 3, 5, 7)),
        ([1, 1, "h", 7], (5, 7), (1, 1, 5, 7)),
        ([1, 1, 2, 3, 5], (2, 3, 5), (1, 2, 3, 5)),
        ([], (1,), (1,)),
    ],
)
def test_leading_ones_and_dynamic_axes(run, declared, given, seen):
    a = RANDOM.random(given, "f4")
    save(run.folder, copier({"x": declared}))
    run.write({"a": a}, [EXACT], ["net"])
    assert_close(run.results(["net"])["net"], a.reshape(seen))


def test_every_type(run):
    values = np.int32([[0, 1, -1, 100, 2**31 - 1], [-(2**31), 7, 0, 2, 3]])
    given = {"half": values.clip(-9, 9).astype("f2"), "whole": values, "wide": values, "truth": values.astype("u1")}
    types = {"half": "f2", "whole": "i4", "wide": "i8", "truth": "?"}
    save(run.folder, copier({name: (types[name], [2, 5]) for name in given}))
    run.write(given, [{**EXACT, "in": list(given)}], ["net"])
    got = run.results([f"net.{name}_copy" for name in given])
    for name, want in {**given, "truth": np.uint8(given["truth"] > 0)}.items():
        assert_close(got[f"net.{name}_copy"], want, name=name)


@pytest.mark.parametrize("options", [[], ["--no-fuse"], ["--memory", "mapped", "--streams", 1]])
def test_frames_in_flight_between_stages_and_two_networks(run, options):
    frames = tuple(RANDOM.integers(0, 99, (4, 9)).astype("f4") for _ in range(7))
    save(run.folder, copier({"x": ["h", "w"]}))
    stages = [{"op": "scale", "factor": 2}, EXACT, {**EXACT, "name": "other", "in": "a"}]
    run.write({"a": frames}, [*stages, {"op": "add", "in": ["net", "other"]}], {"add": "sum.raw"})
    done = run.call("--verify", *options)
    assert (done.returncode, "in 7 frame(s), every output agrees" in done.stderr) == (0, True), done.stderr
    assert_close(np.fromfile(run.folder / "sum.raw", "f4").reshape(7, 4, 9), 3 * np.stack(frames))


def test_a_convolution_and_its_place_in_the_picture(native):
    weights = RANDOM.normal(size=(4, 3, 1, 1)).astype("f4")
    nodes = [node("Conv", ["x", "w"], ["maps"]), node("GlobalAveragePool", ["maps"], ["means"])]
    outputs = {"maps": [1, 4, 4, 8], "means": [1, 4, 1, 1]}
    save(native.folder, model(nodes, {"x": [1, 3, 4, 8]}, outputs, w=weights))
    stages = [{"op": "crop", "x": 2, "y": 1, "size": "8x4"}, *PLANAR, EXACT, {"op": "argmax"}]
    with_engine(native).write({"a": PHOTO}, stages, ["argmax", "net.means"])
    got = native.results(["planar", "net", "argmax", "net.means"])
    want = np.einsum("oc,chw->ohw", weights[:, :, 0, 0], got["planar"])[None]
    assert_close(got["net"], want, 1e-3)
    assert_close(got["net.means"], want.mean((2, 3), keepdims=True), 1e-3)
    assert_close(got["argmax"], got["net"].argmax(1).astype("i4"))
    described = native.report["outputs"]
    assert np.ravel(described["argmax"]["transform"]).tolist() == [1, 0, 2, 0, 1, 1, 0, 0, 1]
    assert "transform" not in described["net.means"]


def test_the_manuals_example(cpu):
    nodes = [node("ReduceMean", ["x"], ["means"], axes=[2, 3], keepdims=0), node("Gemm", ["means", "w", "b"], ["y"])]
    weights = {"w": np.zeros((3, 1000), "f4"), "b": np.float32(np.arange(1000) == 281)}
    save(cpu.folder, model(nodes, {"x": ["n", 3, 224, 224]}, {"y": ["n", 1000]}, **weights))
    (cpu.folder / "m.onnx").rename(cpu.folder / "resnet18.onnx")
    (cpu.folder / "p.yaml").write_text(*blocks_of("docs/networks.md", "yaml"))
    assert cpu.call("--frames", 2).returncode == 0
    assert [json.loads(line)["values"] for line in (cpu.folder / "out/class.jsonl").open()] == [[281]] * 2


def test_an_output_whose_size_depends_on_the_data(run):
    save(run.folder, model([node("NonZero", ["x"], ["x_copy"])], {"x": [9]}, {"x_copy": ("i8", [1, "found"])}))
    run.write({"a": np.ones(9, "f4")}, [INFER], ["net"])
    assert mentions(refusal(run), "stage 'net'", "'x_copy' i64[1, ?]", "depends on the data")


def test_an_unsupported_operator(run):
    save(run.folder, model([node("Levitate", ["x"], ["x_copy"])], {"x": [3]}, {"x_copy": [3]}))
    run.write({"a": np.ones(3, "f4")}, [INFER], ["net"])
    cause = "no importer" if run.backend == "standin" else "Levitate"
    assert mentions(refusal(run), "stage 'net'", "m.onnx", cause)


MISFITS = {
    "layout": ([1, 3, 6, 10], PLANAR[:1], "f32[1, 3, 6, 10]", "is f32[6, 10, 3]", "; put 'planar' before it"),
    "dynamic layout": (["n", 3, "h", "w"], PLANAR[:1], "f32[?, 3, ?, ?]", "; put 'planar' before it"),
    "layout and size": ([1, 3, 8, 8], PLANAR[:1], "resize it, and put 'planar' before it"),
    "channels last": ([1, 6, 10, 3], PLANAR, "is f32[3, 6, 10] planar", "; leave out 'planar'"),
    "size": ([1, 3, 8, 8], PLANAR, "f32[1, 3, 8, 8]", "'planar' is f32[3, 6, 10]", "; resize or reshape it"),
    "batch": ([2, 3, 6, 10], PLANAR, "f32[2, 3, 6, 10]", "f32[3, 6, 10]"),
    "rank": ([6, 10], PLANAR, "f32[6, 10]", "reshape"),
    "type": ([1, 3, 6, 10], PLANAR[1:], "f32[1, 3, 6, 10]", "u8[3, 6, 10]", "'normalize'", "'type: f32'"),
    "grey": ([1, 3, 6, 10], [{"op": "color", "to": "mono8"}, *PLANAR], "f32[1, 6, 10]", "to: rgb8"),
}


@pytest.mark.parametrize("case", MISFITS)
def test_a_tensor_that_does_not_fit(cpu, case):
    declared, before, *said = MISFITS[case]
    save(cpu.folder, copier({"images": declared}))
    cpu.write({"a": PHOTO}, [*before, INFER], ["net"])
    text = refusal(cpu, "--check")
    assert mentions(text, "p.yaml:", "stage 'net'", "'images'", *said), text


MISTAKES = {
    "too few": ({"in": "a"}, "takes 2 input(s), not 1", "'p' f32[3], 'q' f32[3]"),
    "a wrong name": ({"in": {"p": "a", "r": "a"}}, "does not name 'q'"),
    "a misfit by name": ({"in": {"p": "a", "q": "b"}}, "input 'q' is f32[3], and 'b' is f32[4]"),
    "missing": ({"model": "none.onnx"}, "none.onnx", "No such file"),
    "another kind": ({"model": "m.pt"}, "m.pt", "export it to ONNX"),
    "a folder": ({"model": "folder.onnx"}, "folder.onnx", "Is a directory"),
    "a pointer": ({"model": "pointer.onnx"}, "git lfs pull"),
    "a web page": ({"model": "page.onnx"}, "is no ONNX model"),
    "the wrong engine": ({"model": "m.engine", "engine": "onnxruntime"}, "m.engine", "takes .onnx files"),
    "an unknown engine": ({"engine": "tensort"}, "did you mean 'tensorrt'"),
}


@pytest.mark.parametrize("case", MISTAKES)
def test_a_mistake_in_the_stage(cpu, case):
    keys, *said = MISTAKES[case]
    save(cpu.folder, copier({"p": [3], "q": [3]}))
    (cpu.folder / "folder.onnx").mkdir()
    (cpu.folder / "m.engine").write_text("built")
    (cpu.folder / "pointer.onnx").write_text("version https://git-lfs.github.com/spec/v1\n")
    (cpu.folder / "page.onnx").write_text("<!DOCTYPE html><title>Not found</title>")
    cpu.write({"a": np.ones(3, "f4"), "b": np.ones(4, "f4")}, [{**INFER, "in": ["a", "a"], **keys}], ["net"])
    text = refusal(cpu)
    assert mentions(text, "p.yaml:", "stage 'net'", *said), text


def identities(*names):
    return model([node("Identity", ["x"], [name]) for name in names], {"x": [3]}, dict.fromkeys(names, [3]))


UNUSABLE = {
    "f64": (copier({"x": ("f8", [3])}), "the input 'x'", "export it with"),
    "names that collide": (identities("a/b", "a.b"), "'a/b' and 'a.b' would both be net.a_b"),
    "an input as an output": (model([], {"x": [3]}, {"x": [3]}), "both an input and an output"),
    "no output": (model([], {"x": [3]}, {}), "no output"),
    "five axes": (
        model([node("Expand", ["x", "to"], ["y"])], {"x": [3]}, {"y": None}, to=[2, 2, 2, 2, 3]),
        "output 'y'",
        "5 dimensions",
    ),
}


@pytest.mark.parametrize("case", UNUSABLE)
def test_a_model_that_no_pipeline_can_use(cpu, case):
    made, *said = UNUSABLE[case]
    save(cpu.folder, made)
    cpu.write({"a": np.ones(3, "f4")}, [INFER], ["net"])
    text = refusal(cpu)
    assert mentions(text, *said), text


def test_a_model_that_is_cut_off_anywhere(cpu):
    whole = copier({"x": [3]}).SerializeToString()
    cpu.write({"a": np.ones(3, "f4")}, [INFER], ["net"])
    for length in range(len(whole)):
        (cpu.folder / "m.onnx").write_bytes(whole[:length])
        assert "m.onnx' is cut off" in refusal(cpu), length


def test_an_unknown_output_and_a_destination_that_is_the_model(cpu):
    save(cpu.folder, identities("boxes", "scores"))
    cpu.write({"a": np.ones(3, "f4")}, [INFER], ["net.score"])
    assert "write net, net.boxes or net.scores" in refusal(cpu)
    (cpu.folder / "link.raw").symlink_to("m.onnx")
    before = (cpu.folder / "m.onnx").read_bytes()
    cpu.write({"a": np.ones(3, "f4")}, [INFER], {"net": "link.raw"})
    assert "link.raw" in refusal(cpu)
    assert (cpu.folder / "m.onnx").read_bytes() == before
