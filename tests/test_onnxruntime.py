"""What is ONNX Runtime's own: finding it, declaring its API, and learning shapes by running a model."""

import os
import shutil
import subprocess

import numpy as np
import pytest
from harness import BINARY, BUILD, ROOT, assert_close
from models import INFER, found_on, mentions, model, node, refusal, save, scaler, with_engine

RAMP = np.arange(8, dtype="f4")
SETTING = "PIPELINE_RUNTIME_ONNXRUNTIME"


@pytest.fixture
def host(cpu):
    return with_engine(cpu)


def result_of(runner, made, given=RAMP, **how):
    save(runner.folder, made, **how)
    runner.write({"a": given}, [INFER], ["net"])
    return runner.results(["net"], frames=3)["net"]


@pytest.fixture(scope="module")
def conda_package():
    prefix = BUILD / "onnxruntime-cpp"
    if not (prefix / "include").exists():
        create = ["micromamba", "create", "--yes", "--quiet", "--no-deps", "--prefix", prefix, "-c", "conda-forge"]
        if not shutil.which("micromamba") or subprocess.call([*create, "onnxruntime-cpp=1.24.2=*cpu"]):
            pytest.skip("this takes onnxruntime-cpp from conda-forge, with micromamba")
    return prefix


def test_our_declarations_are_those_of_its_header(conda_package):
    header = next(conda_package.rglob("onnxruntime_c_api.h"))
    command = ["c++", "-std=c++20", "-fsyntax-only", f"-I{ROOT}", "-isystem", header.parent]
    done = subprocess.run([*command, ROOT / "tests/onnxruntime_api_check.cpp"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("way", ["file", "folder", "wheel", "linker", "PYTHONPATH", "VIRTUAL_ENV", "PATH", "HOME"])
def test_where_it_is_found(cpu, way):
    installed = sorted(BUILD.glob("wheels/onnxruntime/capi/libonnxruntime.so.*"))
    if not installed:
        pytest.skip("this takes the wheel that `tools/dev test` installs")
    prefix = cpu.folder / "a [b]" / ".local"
    packages = prefix / "lib/python3.10/site-packages"
    library = packages / "onnxruntime/capi/libonnxruntime.so.1"
    library.parent.mkdir(parents=True)
    library.symlink_to(installed[0])
    # A copy of our library has no wheel beside it.
    own = shutil.copy(next(BUILD.glob("libpipeline-runtime.so.*[0-9]")), cpu.folder)
    environment = {
        "file": {SETTING: library},
        "folder": {SETTING: library.parent},
        "wheel": {SETTING: packages},
        "linker": {"LD_LIBRARY_PATH": f"{cpu.folder}:{library.parent}"},
        "PYTHONPATH": {"PYTHONPATH": f"/nowhere::{packages}"},
        "VIRTUAL_ENV": {"VIRTUAL_ENV": prefix},
        "PATH": {"PATH": f"/nowhere:{prefix}/bin"},
        "HOME": {"HOME": prefix.parent},
    }[way]
    environment = {"LD_LIBRARY_PATH": cpu.folder, "LD_DEBUG": "libs", **environment}
    loaded = subprocess.run([BINARY, "--version"], env=environment, capture_output=True, text=True, check=True).stderr
    assert mentions(loaded, f"calling init: {own}", f"calling init: {library}")


def test_without_it_infer_says_what_to_install_and_the_rest_runs(cpu):
    save(cpu.folder, scaler(2, [8]))
    cpu.write({"a": RAMP}, [INFER], ["net"])
    nowhere = {SETTING: "/nowhere"}
    assert mentions(refusal(cpu, environment=nowhere), "stage 'net'", "pip install onnxruntime", SETTING, "/nowhere")
    other = {SETTING: str(next(BUILD.glob("libpipeline-runtime.so.*[0-9]")))}
    assert "is not ONNX Runtime's library" in refusal(cpu, environment=other)
    cpu.write({"a": RAMP}, [{"op": "relu"}], ["relu"])
    assert_close(cpu.results(["relu"], environment=nowhere)["relu"], RAMP)


@pytest.mark.parametrize("keys", [{"engine": "tensorrt"}, {"model": "m.plan"}])
def test_without_tensorrt_it_does_not_stand_in_for_that(host, keys):
    if found_on("GPU").startswith("TensorRT 1"):
        pytest.skip("TensorRT is here")
    save(host.folder, scaler(2, [8]))
    (host.folder / "m.plan").write_text("built")
    host.write({"a": RAMP}, [{**INFER, **keys}], ["net"])
    assert found_on("GPU") in refusal(host, "--backend", "auto")


def test_beside_a_gpu_only_the_network_runs_on_the_cpu(host, standin):
    save(host.folder, scaler(2, [8]))
    standin.write({"a": (RAMP, RAMP + 1, RAMP + 2)}, [{"op": "relu"}, INFER, {"op": "scale", "offset": 1}], ["scale"])
    assert_close(standin.results(["scale"], "--backend", "auto", frames=3)["scale"], 2 * np.maximum(RAMP + 2, 0) + 1)
    assert standin.report["backend"] == "cuda"
    if "TensorRT" not in found_on("GPU").split()[0]:
        assert "stage 'net' runs on the CPU, between two copies" in standin.call("--frames", 1).stderr


def test_weights_in_a_file_of_their_own(host):
    for factor in 2, 3:
        assert_close(result_of(host, scaler(factor, [8]), weights_apart=True), factor * RAMP)
    (host.folder / "m.weights").write_bytes(b"1")
    assert mentions(refusal(host), "ONNX Runtime cannot load", "m.onnx")
    (host.folder / "m.weights").unlink()
    assert mentions(refusal(host), "m.weights", "is missing")
    whole = (host.folder / "m.onnx").read_bytes()
    (host.folder / "m.onnx").write_bytes(whole.replace(b"m.weights", b"../weight"))
    assert "outside its own folder" in refusal(host)


def test_weights_that_are_listed_among_the_inputs(host):
    made = model([node("Mul", ["x", "k"], ["y"])], {"k": [1], "x": [8]}, {"y": [8]}, k=np.float32([3]))
    assert_close(result_of(host, made), 3 * RAMP)


@pytest.mark.parametrize("declared", [["n"], ["other"], None])
def test_an_output_has_the_size_that_it_turns_out_to_have(host, declared):
    made = model([node("Concat", ["x", "x"], ["y"], axis=0)], {"x": ["n"]}, {"y": declared})
    assert_close(result_of(host, made), np.tile(RAMP, 2))


def test_a_file_that_is_wrong_about_its_output(host):
    save(host.folder, model([node("Concat", ["x", "x"], ["y"], axis=0)], {"x": ["n"]}, {"y": [5]}))
    host.write({"a": RAMP}, [INFER], ["net"])
    assert mentions(refusal(host, "--check"), "stage 'net'", "m.onnx", "Got: 16 Expected: 5")


def test_an_input_of_any_shape_and_an_output_that_is_a_constant(host):
    made = model([node("Neg", ["k"], ["y"])], {"x": None}, {"y": [2]}, k=np.float32([1, 2]))
    assert_close(result_of(host, made), np.float32([-1, -2]))


def test_i64_saturates_to_i32(host):
    made = model([node("Mul", ["x", "k"], ["y"])], {"x": ("i8", [6])}, {"y": ("i8", [6])}, k=np.int64([2**30]))
    got = result_of(host, made, np.int32([1, -2, 2, -3, 4, -4]))
    assert got.tolist() == [2**30, -(2**31), 2**31 - 1, -(2**31), 2**31 - 1, -(2**31)]


def test_noise_that_is_no_index_is_no_reason_to_refuse(host):
    made = model([node("Gather", ["table", "x"], ["y"])], {"x": ("i4", ["n"])}, {"y": ["n"]}, table=10 * RAMP)
    assert result_of(host, made, np.int32([7, 2])).tolist() == [70, 20]


def picker(test, limit):
    nodes = [node(test, ["x", "limit"], ["picked"]), node("Compress", ["x", "picked"], ["y"])]
    return model(nodes, {"x": [8]}, {"y": ["found"]}, limit=np.float32([limit]))


@pytest.mark.parametrize(("test", "limit"), [("Greater", 1e9), ("Less", 0.5), ("Less", 300)])
def test_sizes_that_depend_on_the_data_are_found_at_load(host, test, limit):
    save(host.folder, picker(test, limit))
    host.write({"a": RAMP}, [INFER], ["net"])
    assert mentions(refusal(host, "--check"), "'y' f32[?]", "depends on the data")


def test_one_that_hides_at_load_fails_its_frame(host):
    save(host.folder, picker("Less", 1e9))
    host.write({"a": (RAMP, RAMP * 1e9)}, [INFER], ["net"])
    done = host.call()
    assert (done.returncode, mentions(done.stderr, "stage 'net'", "cannot run", "{8}", "{1}")) == (1, True), done.stderr


def test_it_prints_nothing_and_keeps_to_the_cores_that_it_is_given(host):
    save(host.folder, scaler(2, [8]))
    host.write({"a": {"type": "f32", "shape": [8], "source": "-"}}, [INFER, {"op": "relu"}], {"relu": "-"})
    core = min(os.sched_getaffinity(0))

    def threads_of(*options):
        command = ["taskset", "--cpu-list", str(core), *host.command("--in-flight", 1, "--no-profile", *options)]
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        with subprocess.Popen(command, cwd=host.folder, env=host.environment, bufsize=0, **pipes) as process:
            process.stdin.write(RAMP.tobytes())
            assert len(process.stdout.read(RAMP.nbytes)) == RAMP.nbytes
            cores = [os.sched_getaffinity(int(task)) for task in os.listdir(f"/proc/{process.pid}/task")]
            assert b"onnxruntime" not in process.communicate()[1].lower()
        return cores

    with_network = threads_of()
    host.write({"a": {"type": "f32", "shape": [8], "source": "-"}}, [{"op": "relu"}], {"relu": "-"})
    assert with_network == threads_of()
