"""What is TensorRT's own: building, the cache and built engines. They run on its double, and on a GPU that has it."""

import json

import numpy as np
import pytest
from harness import Runner, assert_close
from models import INFER, copier, mentions, model, node, refusal, save, scaler, with_engine

RAMP = np.arange(8, dtype="f4")
ON_GPU = pytest.mark.parametrize("run", ["standin", "cuda"], indirect=True)


def prepared(runner, made=None, given=RAMP, **keys):
    save(runner.folder, made or copier({"x": ["n"]}))
    with_engine(runner).write({"a": given}, [{**INFER, **keys}], {"net": "net.npy"})
    return runner


def builds(runner, *options, **environment):
    """Runs the pipeline, and counts the engines that were built for it."""
    done = runner.call("--frames", 2, *options, environment=environment)
    assert done.returncode == 0, done.stderr
    return done.stderr.count("may take minutes")


def cached_engines(runner):
    """An entry is a key that ends with the last input's shape, the engine, and a checksum."""
    entries = [path.read_bytes() for path in (runner.folder / "cache").iterdir()]
    return [entry[entry.index(b"]\n") + 2 : -16] for entry in entries if entry.startswith(b"TensorRT")]


@ON_GPU
def test_an_engine_is_built_once_for_each_model_shape_and_precision(run):
    assert [builds(prepared(run)), builds(run)] == [1, 0]
    assert builds(prepared(run, precision="fp32")) == 1
    assert builds(prepared(run, given=RAMP[:5])) == 1
    assert builds(prepared(run, copier({"y": ["n"]}))) == 1
    (prepared(run).folder / "m.onnx").rename(run.folder / "moved.onnx")
    assert builds(run, "--set", "net.model=moved.onnx") == 0
    assert_close(np.load(run.folder / "net.npy"), RAMP)


def test_the_network_is_part_of_the_one_graph_of_a_frame(standin):
    def calls(frames):
        done = prepared(standin).call("--no-profile", "--frames", frames, environment={"STANDIN_LOG": "log"})
        assert done.returncode == 0, done.stderr
        return {name: int(count) for name, count in map(str.split, (standin.folder / "log").read_text().splitlines())}

    few, many = calls(2), calls(12)
    assert many["cuGraphLaunch"] - few["cuGraphLaunch"] == 10
    for name in "cuLaunchKernel", "cuMemcpyDtoDAsync", "cuStreamSynchronize", "cuStreamBeginCapture":
        assert many[name] == few[name], name


@ON_GPU
def test_replaced_weights_beside_the_same_model_are_built_again(run):
    prepared(run)
    files = []
    for weight, built in (1, 1), (2, 1), (1, 0):
        save(run.folder, copier({"x": [8]}, k=np.float32([weight])), weights_apart=True)
        files.append((run.folder / "m.onnx").read_bytes())
        assert builds(run) == built
    assert len(set(files)) == 1


@pytest.mark.parametrize("native", ["cuda"], indirect=True)
def test_a_replaced_model_gives_its_own_results(native):
    for factor in 2, 3:
        assert_close(prepared(native, scaler(factor, [8])).results(["net"])["net"], factor * RAMP)


@pytest.mark.parametrize("other", [{"DOUBLE_VERSION": "100400"}, {"STANDIN_ARCH": "110"}, {"STANDIN_SMS": "16"}])
def test_an_engine_holds_for_one_version_and_one_gpu(standin, other):
    assert [builds(prepared(standin)), builds(standin, **other), builds(standin)] == [1, 1, 0]


@pytest.mark.parametrize(("keys", "flags"), [({}, b" +fp16 +tf32"), ({"precision": "fp32"}, b"")])
def test_precision(standin, keys, flags):
    builds(prepared(standin, **keys))
    assert [engine.split(b"\n")[0] for engine in cached_engines(standin)] == [b"double 100300" + flags]


def test_progress_is_shown_even_if_the_build_then_fails(standin):
    lines = [line for line in prepared(standin).call("--frames", 1).stderr.splitlines() if "TensorRT" in line]
    assert [mentions(*pair) for pair in zip(lines, ["minutes", "1 of 2", "2 of 2"], strict=True)] == [True] * 3
    assert "minutes" in refusal(
        prepared(standin, given=RAMP[:3]), environment={"DOUBLE_FAIL": "buildSerializedNetwork"}
    )


@ON_GPU
def test_a_cache_that_is_damaged_or_cannot_be_written(run):
    builds(prepared(run))
    for path in (run.folder / "cache").iterdir():
        path.write_bytes(path.read_bytes()[:-30])
    assert [builds(run), builds(run)] == [1, 0]
    done = run.call("--frames", 1, environment={"PIPELINE_RUNTIME_CACHE": str(run.folder / "p.yaml" / "cache")})
    assert (done.returncode, done.stderr.count("again at each start")) == (0, 1), done.stderr


@ON_GPU
@pytest.mark.parametrize("name", ["own.engine", "own.PLAN", "ultralytics.engine"])
def test_the_users_own_engine(run, name):
    builds(prepared(run))
    [engine] = cached_engines(run)
    metadata = json.dumps({"names": {"0": "cat"}}).encode()
    before = len(metadata).to_bytes(4, "little") + metadata if name.startswith("ultralytics") else b""
    (run.folder / name).write_bytes(before + engine)
    assert_close(prepared(run, given=RAMP + 1, model=name).results(["net"])["net"], RAMP + 1)
    assert "TensorRT runs only on the GPU" in refusal(run, "--backend", "cpu")
    assert mentions(refusal(prepared(run, given=np.ones((2, 4), "f4"), model=name)), "f32[", "f32[2, 4]")
    assert mentions(refusal(prepared(run, given=RAMP[:5], model=name)), "f32[5]", "'x'")
    (run.folder / name).write_bytes(before + engine[:-9])
    assert mentions(refusal(prepared(run, model=name)), name, "cut off")


def test_an_engine_of_another_version(standin):
    builds(prepared(standin))
    (standin.folder / "own.engine").write_bytes(*cached_engines(standin))
    text = refusal(prepared(standin, model="own.engine"), environment={"DOUBLE_VERSION": "100700"})
    assert mentions(text, "own.engine", "another TensorRT than 10.7.0", "the version differs"), text


@ON_GPU
def test_checking_builds_nothing_if_the_file_gives_its_shapes(run):
    done = prepared(run, copier({"x": [8]}), engine="tensorrt").call("--check")
    assert (done.returncode, (run.folder / "cache").exists()) == (0, False), done.stderr


def test_with_tensorrt_alone_the_engine_gives_the_shapes_in_the_models_order(standin):
    save(standin.folder, copier({"p": ["n"], "q": ["m"]}))
    with_engine(standin).write({"a": RAMP, "b": RAMP[:3]}, [{**INFER, "in": ["a", "b"]}], ["net"])
    alone = {"PIPELINE_RUNTIME_ONNXRUNTIME": "/nowhere"}
    got = standin.results(["net", "net.q_copy"], environment=alone)
    assert [values.tolist() for values in got.values()] == [RAMP.tolist(), [0, 1, 2]]
    assert "pip install onnxruntime" in refusal(standin, "--backend", "cpu", environment=alone)
    made = model([node("NonZero", ["x"], ["x_copy"])], {"x": [8]}, {"x_copy": ("i8", [1, "found"])})
    assert "depends on the data" in refusal(prepared(standin, made), environment=alone)


def test_a_file_that_is_wrong_about_its_output(standin):
    made = model([node("Identity", ["x"], ["x_copy"])], {"x": ["n"]}, {"x_copy": [4]})
    assert "should give 'x_copy' as f32[4], and its engine gives f32[8]" in refusal(prepared(standin, made))


def test_the_cpu_back_end_beside_it_builds_nothing(standin):
    with_engine(Runner(standin.folder, "cpu"))
    assert builds(prepared(standin, scaler(2, [8])), "--backend", "cpu") == 0
    assert_close(np.load(standin.folder / "net.npy"), 2 * RAMP)


def test_verify_compares_what_the_network_is_given_and_goes_on_from_what_it_gave(standin):
    # The double copies, whatever the model says, so the CPU's engine would disagree.
    nodes = [node("Identity", ["x"], ["same"]), node("Neg", ["same"], ["x_copy"])]
    prepared(standin, model(nodes, {"x": [8]}, {"x_copy": [8]}))
    standin.write({"a": RAMP}, [{"name": "before", "op": "scale", "factor": 2}, INFER, {"op": "relu"}], ["relu"])
    assert_close(standin.results(["relu"])["relu"], 2 * RAMP)
    assert ["before"] in [step["stages"] for step in standin.report["steps"] if step["kind"] == "download"]


FAILURES = {
    "createInferBuilder": "cannot start its builder",
    "createInferRuntime": "cannot start",
    "createNetworkV2": "cannot build",
    "createBuilderConfig": "cannot build",
    "createOptimizationProfile": "cannot build",
    "setDimensions": "cannot build",
    "addOptimizationProfile": "cannot build",
    "buildSerializedNetwork": "cannot build",
    "createExecutionContext": "cannot make room",
    "getTensorShape": "cannot find the shapes",
    "setTensorAddress": "cannot run",
    "enqueueV3": "cannot run",
}
ODDITIES = {"getTensorDataType": "is not of f32", "getTensorFormat": "linear", "getTensorLocation": "on the host"}


def test_each_call_that_fails_is_reported_with_its_cause(standin):
    prepared(standin, copier({"x": [8]}))
    for call, said in (FAILURES | ODDITIES).items():
        for path in standin.folder.glob("cache/*"):
            if path.read_bytes().startswith(b"TensorRT"):
                path.unlink()
        done = standin.call("--frames", 1, environment={"DOUBLE_FAIL": call})
        assert (done.returncode in (1, 2), mentions(done.stderr, "stage 'net'", said)) == (True, True), done.stderr
        assert call in ODDITIES or f": {call} was told to fail" in done.stderr, done.stderr
        assert "nobody needs" not in done.stderr
