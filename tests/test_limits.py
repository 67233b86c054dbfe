"""Past each limit of docs/limits.md comes a refusal, in little memory. Up to it, a pipeline runs."""

import functools
import re
import resource
import struct
import subprocess

import cv2
import numpy as np
import pytest
from harness import BINARY, assert_close, peak_kilobytes
from test_files import png

MEMORY_CAP = 512 << 20


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))


@functools.cache
def starts_under_the_cap():
    """A sanitizer reserves terabytes of addresses."""
    return subprocess.run([BINARY, "--version"], preexec_fn=cap_memory, capture_output=True).returncode == 0


def pipeline(*stages, a="type: f32, shape: [48, 64]"):
    return f"inputs:\n  a: {{{a}}}\nstages:\n" + "".join(f"  - {{{stage}}}\n" for stage in stages) + "outputs: [a]\n"


def listed(item, count):
    return "[" + ",".join([item] * count) + "]"


def nested_each(levels, innermost):
    return innermost if levels == 0 else f"each: {listed('a', 50)}, stages: [{{{nested_each(levels - 1, innermost)}}}]"


def doubling(levels):
    return "k0: &k0 [1, 1]\n" + "".join(f"k{i + 1}: &k{i + 1} [*k{i}, *k{i}]\n" for i in range(levels))


LONG_SUM = "+".join(["a"] * 990)
CHAIN = [f"name: s{i}, op: relu" for i in range(10_001)]
PAST = {
    "file size": (pipeline() + "#" * (1 << 20), "1 MiB"),
    "nesting": ("a: " + "[" * 33 + "]" * 33, "32 deep"),
    "unclosed nesting": ("[" * 1_000_000, "32 deep"),
    "nesting by aliases": ("k0: &k0 1\n" + "".join(f"k{i + 1}: &k{i + 1} [*k{i}]\n" for i in range(40)), "32 deep"),
    "values": ("a: " + listed("1", 500_000), "values"),
    "aliases": (doubling(30), "aliases"),
    "aliases of a long text": (f"a: &a {'t' * 500_000}\nb: {listed('*a', 100_000)}", "aliases"),
    "anchors in anchors": (
        doubling(14) + "a: " + "".join(f"&n{i} [" for i in range(14)) + "*k14" + "]" * 14,
        "aliases",
    ),
    "a long key on a long list": (f"? {'k' * 500_000}\n: {listed('1', 100_000)}", "255"),
    "a long name": (pipeline(f"name: {'n' * 256}, op: relu"), "255"),
    "inputs": ("inputs: {" + ", ".join(f"a{i}: {{}}" for i in range(257)) + "}", "256"),
    "stages": (pipeline(*CHAIN), "10000 stages"),
    "stages by each": (pipeline(nested_each(8, "op: relu")), "10000 stages"),
    "each of nothing": (pipeline(nested_each(8, "each: a, stages: []")), "'each'"),
    "each of a table": (pipeline(nested_each(2, f"op: lut, table: {listed('1', 50_000)}")), "'each'"),
    "each of a long text": (pipeline(f"each: {'n' * 255}, stages: [{{op: {'$each' * 200_000}}}]"), "'each'"),
    "each of a long name": (pipeline(f"each: {'n' * 500_000}, stages: [{{op: {'$each' * 100_000}}}]"), "'each'"),
    "inputs of a stage": (pipeline(f"op: stack, in: {listed('a', 65)}"), "1 to 64"),
    "iterations": (pipeline("op: relu, iterations: 10001"), "10000"),
    "kernels": (
        pipeline(*[f"name: s{i}, op: flip, iterations: 10000" for i in range(4)]),
        "30000 kernels before fusion",
    ),
    "operations by iterations": (pipeline(f"op: expr, formula: {LONG_SUM}, iterations: 10000"), "operations"),
    "operations by stages": (
        pipeline(
            f"op: expr, in: a, formula: &f {LONG_SUM}",
            *[f"name: s{i}, op: expr, in: a, formula: *f" for i in range(900)],
        ),
        "operations",
    ),
    "tables by iterations": (pipeline("op: lut, table: wide.npy, iterations: 10000", a="type: u8, shape: [4]"), "MiB"),
    "formula length": (pipeline(f"op: expr, formula: {'1' * 4001}"), "4000 characters"),
    "formula chain": (pipeline(f"op: expr, formula: {'%'.join(['a'] * 2000)}"), "1000 operations"),
    "formula depth": (pipeline(f"op: expr, formula: {'(' * 65}a{')' * 65}"), "64 deep"),
    "formulas": (pipeline(f"op: expr, formula: {listed('a', 100_000)}"), "64"),
    "params": (pipeline("op: expr, formula: a, params: {" + ", ".join(f"p{i}: 1" for i in range(201)) + "}"), "200"),
    "window side": (pipeline("op: box, size: 4096"), "4095"),
    "window taps": (pipeline("op: erode, size: 4095, shape: ellipse"), "65536"),
    "kernel taps": (pipeline("op: convolve, kernel: wide.npy"), "65536"),
    "array": (pipeline("op: convolve, kernel: long.npy"), "16777216"),
    "conv2d window": (pipeline("op: conv2d, weights: wide4.npy", a="type: f32, shape: [1, 1, 2000000]"), "255"),
    "tensor": (pipeline(a="type: u8, shape: [32768, 65536]"), "2^31"),
    "computed tensor": (pipeline("op: resize, factor: 1e30"), "2^31"),
    "stacks of stacks": (
        pipeline(
            f"name: s0, op: stack, in: {listed('a', 64)}",
            *[f"name: s{i + 1}, op: concat, in: {listed(f's{i}', 64)}" for i in range(5)],
            a="type: u8, shape: [1, 1]",
        ),
        "2^31",
    ),
    "png that claims gigabytes": (pipeline(a="source: huge.png"), "cut off"),
    "jpeg that claims gigabytes": (pipeline(a="source: huge.jpg"), "cut off"),
    "pgm that claims gigabytes": (pipeline(a="source: huge.pgm"), "cut off"),
    "npy that claims gigabytes": (pipeline(a="source: huge.npy"), "cut off"),
    "endless calibration": (pipeline(a="format: mono8, size: 4, calibration: /dev/zero"), "1 MiB"),
}


@pytest.fixture
def user(cpu):
    np.save(cpu.folder / "wide.npy", np.ones(1_000_000, "u1"))
    np.save(cpu.folder / "wide4.npy", np.ones((1, 1, 1, 1_000_000), "u1"))
    np.lib.format.open_memmap(cpu.folder / "long.npy", "w+", "u1", (2**24 + 1,))
    header = struct.pack(">IIBBBBB", 40_000, 40_000, 16, 0, 0, 0, 0)
    (cpu.folder / "huge.png").write_bytes(png(np.zeros((1, 1)), 0, 16, IHDR=header))
    jpeg = cv2.imencode(".jpg", np.zeros((17, 19), "u1"))[1].tobytes()
    (cpu.folder / "huge.jpg").write_bytes(jpeg.replace(struct.pack(">HH", 17, 19), struct.pack(">HH", 40_000, 40_000)))
    (cpu.folder / "huge.pgm").write_bytes(b"P5 40000 40000 255 abc")
    with (cpu.folder / "huge.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": (40_000, 40_000)})
    return cpu


@pytest.mark.parametrize("name", PAST)
def test_past_a_limit(user, name):
    text, words = PAST[name]
    (user.folder / "p.yaml").write_text(text)
    limit = cap_memory if starts_under_the_cap() else None
    done = subprocess.run(user.command("--check"), cwd=user.folder, preexec_fn=limit, capture_output=True, timeout=300)
    message = done.stderr.decode()
    assert (done.returncode, message.startswith("p.yaml"), words in message) == (2, True, True), message[:500]
    assert len(message) < 500


def test_the_most_stages_run(cpu):
    stages = [{"name": f"s{i}", "op": "scale", "offset": 1} for i in range(10_000)]
    cpu.write({"a": np.float32([0, 5])}, stages, ["s9999"])
    assert_close(cpu.results(["s9999"])["s9999"], np.float32([10_000, 10_005]))


def test_the_most_iterations_run(cpu):
    cpu.write(
        {"a": np.arange(7, dtype="f4")}, [{"op": "convolve", "kernel": [1, 0, 0], "border": "wrap"}], ["convolve"]
    )
    got = cpu.results(["convolve"], "--set", "convolve.iterations=10000")["convolve"]
    assert_close(got, np.roll(np.arange(7, dtype="f4"), 10_000))


def test_the_longest_and_deepest_formulas_run(native):
    formulas = [LONG_SUM, "%".join(["a"] * 190) + "+a", "(" * 64 + "a" + ")" * 64]
    native.write({"a": np.float32([[1, 2]])}, [{"op": "expr", "formula": formulas}], ["expr"])
    assert_close(native.results(["expr"])["expr"], np.float32([[[990, 1, 1], [1980, 2, 2]]]))


def test_the_narrowest_gaussian_changes_nothing(cpu):
    for samples in np.uint8([[1, 90, 7]]), np.float32([[1, 90, 7]]):
        cpu.write({"a": samples}, [{"op": "gaussian", "size": 3, "sigma": 1e-200}], ["gaussian"])
        assert_close(cpu.results(["gaussian"])["gaussian"], samples)


def test_a_fill_for_each_of_many_channels(cpu):
    fill = np.arange(50_000) % 251
    cpu.write({"a": np.zeros((1, 1, 50_000), "u1")}, [{"op": "pad", "left": 1, "fill": fill.tolist()}], ["pad"])
    assert_close(cpu.results(["pad"])["pad"], np.uint8([[fill, 0 * fill]]))


def test_more_memory_than_the_machine_has_is_refused_with_the_need_and_the_largest_tensors(cpu):
    stages = [f"name: s{i}, op: relu" for i in range(50)]
    text = pipeline("name: small, op: crop, size: 2", "name: huge, op: resize, size: 46000", *stages)
    (cpu.folder / "p.yaml").write_text(text.replace("[a]", f"[small, huge, {', '.join(f's{i}' for i in range(50))}]"))
    done = cpu.call("--in-flight", 64)
    assert done.returncode == 1
    assert "needs 27626496.80 MB" in done.stderr
    assert "largest tensors are 'huge' (8464.00 MB)" in done.stderr
    for backend in "auto", "cpu", "cuda":
        checked = cpu.call("--in-flight", 64, "--check", "--backend", backend)
        assert (checked.returncode, "largest tensors are 'huge'" in checked.stderr) == (2, True)
    assert cpu.call("--in-flight", 64, "--explain").returncode == 0


def peak_after(runner, output_bytes, *options):
    """In kilobytes, of an endless run that has written that much to standard output."""
    environment = {**runner.environment, "ASAN_OPTIONS": "quarantine_size_mb=0"}
    command = runner.command("--frames", 10**9, *options)
    with subprocess.Popen(command, cwd=runner.folder, env=environment, stdout=subprocess.PIPE) as process:
        assert len(process.stdout.read(output_bytes)) == output_bytes
        peak = peak_kilobytes(process)
        process.kill()
    return peak


def test_the_pattern_takes_no_more_memory_than_its_own_frames(cpu):
    peaks = []
    for size in "64x32", "4096x1024":
        cpu.write({"a": {"format": "rgb8", "size": size}}, [{"op": "crop", "size": 1}], {"crop": "-"})
        peaks.append(peak_after(cpu, 3, "--in-flight", 1))
    assert peaks[1] - peaks[0] < 13 * 4096 * 3, "eight frames, the pipeline's own, and a sanitizer's share"


@pytest.mark.parametrize("stage", [{"op": "gaussian", "size": 7}, {"op": "pyr_down"}, {"op": "undistort"}])
def test_a_run_on_the_cpu_takes_no_more_memory_than_its_plan_says(cpu, stage):
    if not starts_under_the_cap():
        pytest.skip("a sanitizer takes memory of its own")
    peaks = []
    for width, height in (64, 32), (4096, 1024):
        cpu.saved("a", np.ones((height, width, 3), "u1"))
        camera = {"source": "a.npy", "format": "rgb8", "calibration": {"fx": 900, "fy": 900, "cx": 30, "cy": 15}}
        cpu.write({"a": camera}, [{"name": "s", **stage}], {"s": "-"})
        peaks.append(peak_after(cpu, 4 * width * height * 3, "--no-profile"))
    planned = float(re.search(r"Memory: ([\d.]+) MB", cpu.call("--explain").stdout)[1])
    assert (peaks[1] - peaks[0]) * 1024 < 1.5 * planned * 1e6
