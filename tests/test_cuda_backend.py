"""The CUDA back end's host side, on the stand-in driver: ordering, failures, timing, memory and the kernel cache."""

import itertools
import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from conftest import reason_to_skip, runner_for
from harness import STANDIN, assert_close

FRAMES = np.random.RandomState(0).randint(0, 256, (7, 5, 9)).astype("u1")
# Two streams, scratch memory, state and an accumulator that must be cleared: all that frames could share by mistake.
STAGES = [
    {"name": "doubled", "op": "scale", "factor": 2, "type": "i32", "fuse": False},
    {"name": "flipped", "op": "flip"},
    {"name": "last", "op": "previous", "in": "total", "like": "doubled"},
    {"name": "total", "op": "add", "in": ["flipped", "last"]},
    {"name": "levels", "op": "histogram", "in": "a", "bins": 4},
]
LAUNCHES = ["graph", "streams"]


def write_pipeline(runner):
    runner.write({"a": tuple(FRAMES)}, STAGES, {"total": "total.raw", "levels": "levels.raw"})


@pytest.fixture(scope="module")
def full_cache(tmp_path_factory):
    runner = runner_for("standin", tmp_path_factory.mktemp("compiled"))
    write_pipeline(runner)
    done = runner.call("--compile", "sm_87")
    assert done.returncode == 0, done.stderr
    return runner.folder / "cache"


@pytest.fixture
def gpu(standin, full_cache):
    shutil.copytree(full_cache, standin.folder / "cache")
    write_pipeline(standin)
    return standin


def call(runner, *options, **steering):
    """The finished process, and the driver's counts."""
    environment = {f"STANDIN_{name.upper()}": str(value) for name, value in {"log": "log", **steering}.items()}
    done = runner.call("--no-profile", *options, environment=environment)
    assert done.returncode in (0, 1), f"{steering}: {done.stderr}"
    lines = (runner.folder / "log").read_text().splitlines()
    return done, {name: int(count) for name, count in map(str.split, lines)}


def assert_right(runner, done, frames=FRAMES):
    assert done.returncode == 0, done.stderr
    totals = np.cumsum(2 * frames[:, :, ::-1].astype("i4"), axis=0, dtype="i4")
    levels = np.array([np.bincount(frame.ravel() // 64, minlength=4) for frame in frames], "u4")
    assert_close(np.fromfile(runner.folder / "total.raw", "i4"), totals.ravel())
    assert_close(np.fromfile(runner.folder / "levels.raw", "u4"), levels.ravel())


def only(runner, *libraries):
    """An environment that has just these of the stand-in's libraries."""
    folder = runner.folder / "libraries"
    folder.mkdir()
    for name in libraries:
        shutil.copy(STANDIN / name, folder)
    runner.environment["LD_LIBRARY_PATH"] = str(folder)
    return folder


@pytest.mark.parametrize("memory", ["copy", "mapped"])
@pytest.mark.parametrize("launch", LAUNCHES)
def test_frames_stay_apart_in_any_legal_order(gpu, launch, memory):
    for seed in range(12):
        options = ["--launch", launch, "--memory", memory, "--in-flight", 1 + seed % 4, "--streams", 1 + seed % 3]
        done, counts = call(gpu, *options, "--report", "report.json", seed=seed)
        assert_right(gpu, done)
        assert counts["leaks"] == 0
        assert ("cuGraphLaunch" in counts) == (launch == "graph")
        assert gpu.report["steps"][0]["latency_us"]["count"] == (len(FRAMES) if memory == "copy" else 0)  # Uploads.


def test_high_priority_reaches_every_stream_and_node(gpu):
    assert "urgent_streams" not in call(gpu)[1]
    done, counts = call(gpu, "--set", "runtime.priority=high")
    assert_right(gpu, done)
    assert counts["urgent_streams"] == counts["cuStreamCreateWithPriority"]
    assert counts["urgent_nodes"] == counts["cuGraphAddKernelNode"]


@pytest.mark.parametrize("launch", LAUNCHES)
def test_a_resident_run_copies_no_more_for_more_frames(gpu, launch):
    copies = []
    for frames in 2, 9:
        done, counts = call(gpu, "--launch", launch, "--resident", "--frames", frames)
        assert done.returncode == 0, done.stderr
        assert_close(np.fromfile(gpu.folder / "total.raw", "i4"), 2 * frames * FRAMES[0, :, ::-1].astype("i4").ravel())
        copies.append({name: count for name, count in counts.items() if "Memcpy" in name})
    assert copies[0] == copies[1] != {}


@pytest.mark.parametrize("launch", LAUNCHES)
def test_any_call_may_fail(gpu, launch):
    """Each gives a right result or an error that names the call, and neither leaks."""
    options = ["--launch", launch, "--in-flight", 2, "--frames", 3]
    calls = call(gpu, *options)[1]["calls"]
    assert calls > 100

    def fail(number):
        runner = runner_for("standin", gpu.folder / str(number))
        runner.folder.mkdir()
        runner.environment = gpu.environment
        shutil.copy(gpu.folder / "p.yaml", runner.folder)
        done, counts = call(runner, *options, "--input", f"a={gpu.folder}/in_a_*.npy", fail_call=number)
        # Nothing can be freed without the context, which the very last call pushes.
        cannot_clean_up = done.returncode == 0 and "failed_cuCtxPushCurrent" in counts
        assert counts["leaks"] == 0 or cannot_clean_up, f"call {number}: {done.stderr}"
        if done.returncode == 0:
            assert_right(runner, done, FRAMES[:3])
        else:
            assert re.search(r"cu\w+ failed with CUDA_ERROR_UNKNOWN", done.stderr), f"call {number}: {done.stderr}"
        return done.returncode

    with ThreadPoolExecutor(2) as pool:
        assert sum(pool.map(fail, range(1, calls + 1))) > calls * 0.9


def test_any_call_to_nvrtc_may_fail(standin):
    standin.write({"a": FRAMES[0]}, [{"op": "relu"}], ["relu"])
    for number in itertools.count(1):
        shutil.rmtree(standin.folder / "cache", ignore_errors=True)
        done, counts = call(standin, "--frames", 1, fail_nvrtc=number)
        assert counts["leaks"] == 0
        if done.returncode == 0:
            break
        assert re.search(r"(stage 'relu'|own kernels): nvrtc\w+ failed", done.stderr), done.stderr
    assert number > 12  # Six calls for each of two modules.


@pytest.mark.parametrize(
    ("integrated", "window", "copied"),
    [(0, 1, {"a", "blur", "levels"}), (1, 1, {"levels"}), (1, 3, {"a", "levels"}), (2, 3, {"levels"})],
)
def test_auto_maps_what_the_device_reads_cheaply(standin, integrated, window, copied):
    """An Orin does not cache the host's memory, so an input that is read many times is still copied. A Thor does."""
    stages = [{"name": "blur", "op": "box", "size": window, "border": "wrap"}, {"name": "levels", "op": "histogram"}]
    standin.write({"a": tuple(FRAMES)}, stages, ["blur", "levels"])
    done, counts = call(standin, "--verify", "--report", "report.json", integrated=integrated, timer_step=1000)
    assert (done.returncode, counts["leaks"]) == (0, 0), done.stderr
    copies = [step for step in standin.report["steps"] if step["kind"] != "kernel" and step["latency_us"]["count"]]
    assert {step["stages"][0] for step in copies} == copied
    assert ("cuMemHostRegister" in counts) == (integrated == 2)


@pytest.mark.parametrize("launch", LAUNCHES)
def test_a_profiler_sees_the_stages_names(gpu, launch):
    if not (STANDIN / "libprofiler.so").exists():
        pytest.skip("this Toolkit has no NVTX")
    gpu.environment["NVTX_INJECTION64_PATH"] = str(STANDIN / "libprofiler.so")
    ranges = re.findall("^range: (.*)", call(gpu, "--launch", launch)[0].stderr, re.MULTILINE)
    assert set(re.findall(r"'(\w+)'", " ".join(ranges))) == {stage["name"] for stage in STAGES}


@pytest.mark.parametrize("launch", LAUNCHES)
@pytest.mark.parametrize("launches_before", [0, 5])
def test_a_fault_names_its_stage(gpu, launch, launches_before):
    done, counts = call(gpu, "--launch", launch, fault=f"scale:{launches_before + 1}")
    assert done.returncode == 1
    assert "CUDA_ERROR_ILLEGAL_ADDRESS" in done.stderr
    assert "restart" in done.stderr
    assert "'doubled'" in done.stderr
    assert "'total'" not in done.stderr
    assert counts["leaks"] == 0


@pytest.mark.parametrize("launch", LAUNCHES)
def test_a_coarse_timer_falls_back_to_events(gpu, launch):
    timed_by_events = []
    for step in 1, 1000:
        done, counts = call(gpu, "--launch", launch, "--report", "report.json", timer_step=step)
        assert_right(gpu, done)
        kernels = [step for step in gpu.report["steps"] if step["kind"] == "kernel"]
        assert all(step["latency_us"]["count"] == len(FRAMES) and step["latency_us"]["max"] > 0 for step in kernels)
        timed_by_events.append(counts["cuEventElapsedTime"])
    assert timed_by_events[1] - timed_by_events[0] >= len(kernels) * len(FRAMES)


@pytest.mark.parametrize("launch", LAUNCHES)
def test_nothing_is_allocated_or_built_after_loading(gpu, launch):
    def made(frames):
        done, counts = call(gpu, "--launch", launch, "--frames", frames)
        assert done.returncode == 0, done.stderr
        return {name: count for name, count in counts.items() if re.search("Alloc|Create|Load|Instantiate|Add", name)}

    assert made(4) == made(60) != {}


def test_a_full_cache_needs_no_nvrtc(gpu):
    # A library that loads but has no functions also hides a real NVRTC.
    shutil.copy(STANDIN / "libcuda.so.1", only(gpu, "libcuda.so.1") / "libnvrtc.so.13")
    assert_right(gpu, call(gpu)[0])
    shutil.rmtree(gpu.folder / "cache")
    done, counts = call(gpu)
    assert (done.returncode, counts["leaks"]) == (1, 0)
    assert "NVRTC" in done.stderr


def test_a_damaged_cache_entry_is_compiled_again(gpu):
    entry = min((gpu.folder / "cache").iterdir())
    entry.write_bytes(entry.read_bytes()[:-100])
    assert_right(gpu, call(gpu)[0])


def test_live_parameters_need_no_new_kernel(gpu):
    before = set((gpu.folder / "cache").iterdir())
    done, _ = call(gpu, "--set", "doubled.factor=3", "--verify")
    assert done.returncode == 0, done.stderr
    assert set((gpu.folder / "cache").iterdir()) == before


def test_too_little_memory_is_refused_with_the_largest_tensors(gpu):
    done, counts = call(gpu, memory=1000)
    assert (done.returncode, counts["leaks"]) == (1, 0)
    assert re.search(r"largest tensors are '\w+' \([\d.]+ MB\)", done.stderr)
    assert "in_flight" in done.stderr


def test_auto_takes_a_device_that_answers(gpu):
    assert_right(gpu, call(gpu, "--backend", "auto", "--report", "report.json")[0])
    assert (gpu.report["backend"], gpu.report["device"]) == ("cuda", "Stand-in")
    assert "fallback" not in gpu.report


def test_without_a_driver_auto_says_why_it_took_the_cpu_and_cuda_fails(cpu):
    if not reason_to_skip("cuda"):
        cpu.environment["CUDA_VISIBLE_DEVICES"] = ""
    write_pipeline(cpu)
    done = cpu.call("--backend", "auto", "--report", "report.json")
    assert_right(cpu, done)
    assert cpu.report["backend"] == "cpu"
    assert f"running on the CPU: {cpu.report['fallback']}" in done.stderr
    done = cpu.call("--backend", "cuda")
    assert done.returncode == 1
    assert cpu.report["fallback"] in done.stderr
