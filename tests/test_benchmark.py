"""The benchmark's part that runs anywhere. Its times are not judged here."""

import importlib
import json
import os
import re
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from harness import BINARY, BUILD, ROOT


@pytest.fixture
def module(monkeypatch):
    """Imports one of the benchmark's modules."""
    monkeypatch.syspath_prepend(ROOT / "tools/benchmark")
    return importlib.import_module


def benchmark(runner, *options, check=True):
    command = [sys.executable, ROOT / "tools/benchmark", "--binary", BINARY, *options]
    how = {"cwd": runner.folder, "env": runner.environment, "capture_output": True, "text": True}
    return subprocess.run(command, check=check, **how)


def draw(runner, **peers_by_work):
    """From made-up figures, in which our frame takes 10 microseconds."""
    ours = {"variant": "", "size": [4, 2], "frame_us": 10, "kernels_us": 8, "bytes": 500_000}
    rows = [
        {"name": work, **ours, "peers": {peer: {"frame_us": time} for peer, time in peers.items()}}
        for work, peers in peers_by_work.items()
    ]
    card = {"device": "A <card>", "copy_gb_per_s": 100, "empty_graph_us": 3}
    (runner.folder / "f.json").write_text(json.dumps({**card, "resident": rows, "pitches": [], "transfers": []}))
    return benchmark(runner, "--figures", "f.json", "--chart", "chart.svg", check=False)


def test_the_table_and_the_chart_compare_with_the_fastest_peer_and_show_losses(cpu):
    table = draw(cpu, win={"npp": 70, "torch": 30}, loss={"npp": None, "torch": 5}, alone={}).stdout
    assert "| NPP | torch.compile | speed-up |" in table
    assert "| win | 4x2 | 10.0 | 8.0 | 50% | 70.0 | 30.0 | 3.00x |" in table
    assert "| loss | 4x2 | 10.0 | 8.0 | 50% | not timed | 5.0 | 0.50x |" in table
    chart = ElementTree.parse(cpu.folder / "chart.svg")
    title, *labels, _ = (text.text for text in chart.findall("{*}text"))
    assert title.endswith("A <card>")
    assert labels == ["win, 4x2", "3.00x torch.compile", "loss, 4x2", "0.50x torch.compile"]
    _, win, loss = chart.findall("{*}rect")
    assert round(float(win.get("width")) / float(loss.get("width"))) == 6
    assert win.get("fill") != loss.get("fill")


def test_an_outliers_bar_is_cut_and_says_so(cpu):
    draw(cpu, outlier={"npp": 400}, usual={"npp": 20})
    chart = ElementTree.parse(cpu.folder / "chart.svg")
    _, outlier, usual = chart.findall("{*}rect")
    assert float(outlier.get("width")) / float(usual.get("width")) == 5
    assert {"40.00x NPP (cut)", "2.00x NPP"} <= {text.text for text in chart.findall("{*}text")}


@pytest.mark.parametrize("run_name", ["h100", "unaligned", "networks", "cpu"])
def test_the_manuals_tables_are_those_of_its_saved_figures(cpu, run_name):
    tables = benchmark(cpu, "--figures", ROOT / f"docs/figures/{run_name}.json").stdout.split("\n\n")
    page = (ROOT / "docs/performance.md").read_text()
    assert [table for table in tables if not table.strip() or table not in page] == []


def test_the_manuals_chart_is_that_of_its_saved_figures(cpu):
    benchmark(cpu, "--figures", ROOT / "docs/figures/h100.json", "--chart", "chart.svg")
    assert (cpu.folder / "chart.svg").read_text() == (ROOT / "docs/figures/h100.svg").read_text()


def test_there_is_no_chart_without_a_peer(cpu):
    done = draw(cpu, alone={"npp": None})
    assert (done.returncode, "There is no chart" in done.stderr) == (1, True)
    assert not (cpu.folder / "chart.svg").exists()


def test_opencv_does_the_same_work_as_the_cpu_back_end(cpu, module):
    done = benchmark(cpu, "--parts", "cpu", "--json", "figures.json")
    rows = json.loads((cpu.folder / "figures.json").read_text())["cpu"]["rows"]
    chains = [chain.name for chain in module("chains").CHAINS]
    assert [row["name"] for row in rows] == ["conv_relu", "edges", "detector", *chains]
    assert [row["name"] for row in rows if "agreement" not in row] == ["depth to points"]
    for row in (row for row in rows if "agreement" in row):
        assert row["agreement"] > 0.999, row
        assert f"| {row['name']} | {row['frame_us']:.0f} | {row['opencv_us']:.0f} |" in done.stdout
    assert "The speed-up over OpenCV, for 22: a geometric mean of" in done.stdout


def test_the_figures_of_earlier_parts_outlast_a_failure(cpu):
    failing = cpu.folder / "fails-on-a-workload"
    failing.write_text(f'#!/bin/sh\ncase "$1" in *empty.yaml) exec "{BINARY}" "$@" ;; esac\nexit 1\n')
    failing.chmod(0o755)
    done = benchmark(cpu, "--binary", failing, "--parts", "cpu", "--json", "figures.json", check=False)
    assert done.returncode == 1
    assert "device" in json.loads((cpu.folder / "figures.json").read_text())


def test_only_takes_several_words(cpu):
    table = benchmark(cpu, "--parts", "cpu", "--only", "detect", "nothing").stdout
    assert ("| detector |" in table, "| edges |" in table) == (True, False)


@pytest.mark.skipif(not (BUILD / "platform/python/pipeline_runtime").exists(), reason="it needs the Python module")
def test_start_up_is_timed_with_an_empty_cache_and_a_full_one(standin):
    done = benchmark(standin, "--parts", "start-up", "--only", "depth", "--json", "figures.json")
    (row,) = json.loads((standin.folder / "figures.json").read_text())["start_up"]
    assert f"| depth_obstacles | {row['full_cache_ms']:.0f} | {row['empty_cache_ms']:.0f} |" in done.stdout


def test_compiling_is_timed_for_chains_and_windows(standin):
    done = benchmark(
        standin, "--parts", "compile", "--size", "64x32", "--only", "equalize", "box f32 5", "--json", "f.json"
    )
    seconds = json.loads((standin.folder / "f.json").read_text())["compile"]["seconds"]
    assert list(seconds) == ["equalize", "gray, blur, equalize", "box f32 5"]
    assert f"The longest take {max(seconds.values()):.1f} s ({max(seconds, key=seconds.get)})" in done.stdout


def test_every_single_stage_runs(cpu, module):
    ours = module("ours").Ours(BINARY, cpu.folder)
    for workload in module("workloads").single_stages((384, 216)):
        ours.run(workload, "--backend=cpu", "--frames=1")
        assert ours.result().any(), workload.name


def figures_of(runner):
    return json.loads((runner.folder / "f.json").read_text())


def show(runner, figures, *options):
    (runner.folder / "f.json").write_text(json.dumps({"device": "A <card>", **figures}))
    return benchmark(runner, "--figures", "f.json", *options).stdout


def made_up_row(name, frame_us, npp_us=None):
    times = {"frame_us": frame_us, "kernels_us": frame_us - 2, "peers": {"npp": npp_us and {"frame_us": npp_us}}}
    return {"name": name, "variant": "", "size": [4, 2], "bytes": 640_000, **times}


def test_every_chain_runs_on_its_photo(cpu, module):
    ours = module("ours").Ours(BINARY, cpu.folder)
    for chain in module("chains").CHAINS + module("variations").VARIATIONS:
        ours.run(module("workloads").everyday(chain, (384, 216)), "--backend=cpu", "--frames=1")
        assert len(np.unique(ours.result())) > 1, chain.name


def test_a_worst_input_is_set_against_the_real_one_and_that_against_its_target_and_peer(cpu):
    real = made_up_row("task", 10) | {"variant": "photo", "target_us": 12, "peer": "NPP", "peer_us": 40}
    text = show(cpu, {"perception": [real, made_up_row("task", 25) | {"variant": "noise"}]})
    assert "| task | photo | 4x2 | 10 | 1.00x | 12 | 40 | 4.00x |" in text
    assert "| task | noise | 4x2 | 25 | 2.50x |  |  |  |" in text


def test_opencv_does_the_same_work_on_masks_and_their_worst_inputs(cpu):
    options = ["--size", "96x64", "--json", "f.json", "--only", "canny", "blobs", "distance", "bilateral"]
    benchmark(cpu, "--parts", "perception-cpu", *options)
    compared = [row for row in figures_of(cpu)["perception_cpu"] if "peer" in row]
    # With no site, OpenCV gives a large number, and we give infinity.
    assert [(row["name"], row["variant"]) for row in compared if row["agreement"] < 1] == [("distance", "no site")]
    assert len({row["name"] for row in compared}) == 4


def test_the_chains_have_a_geometric_mean_and_a_least(cpu):
    rows = [made_up_row("quick", 10, 80), made_up_row("slow", 34, 68), made_up_row("alone", 18)]
    text = show(cpu, {"copy_gb_per_s": 100, "chains": rows})
    assert "| quick | 4x2 | 10.0 | 8.0 | 80% | 80.0 | 8.00x |" in text
    assert "3 chains: a geometric mean of 40.0%, from 20.0% (slow) to 80.0% (quick)" in text
    assert "NPP, for 2: a geometric mean of 4.00x, from 2.00x (slow) to 8.00x (quick)" in text


def test_the_variations_have_a_geometric_mean_and_a_least(cpu):
    text = show(cpu, {"copy_gb_per_s": 100, "variations": [made_up_row("quick", 10), made_up_row("slow", 34)]})
    assert "| quick | 8.0 | 80% |" in text
    assert "2 variations: a geometric mean of 40.0%, from 20.0% (slow) to 80.0% (quick)" in text


def test_unaligned_rows_have_a_geometric_mean_and_name_each_that_is_too_slow(cpu):
    times = {"fast": 100, "near": 120, "slow": 125, "slowest": 160}
    rows = [{"name": name, "dense_us": 100, "odd_us": time} for name, time in times.items()]
    text = show(cpu, {"unaligned": {"windows": rows, "variations": rows[:2], "stages": []}})
    assert "| 4 windows | 1.24x | 1.60x | slowest (1.60x), slow (1.25x) |" in text
    assert "| 2 variations | 1.10x | 1.20x | none |" in text
    assert "stages" not in text


def test_a_chain_counts_the_bytes_that_it_reads_and_a_failure_loses_no_other(standin):
    failing = standin.folder / "fails-on-equalize"
    failing.write_text(f'#!/bin/sh\ngrep -q equalize "$1" && exit 1\nexec "{BINARY}" "$@"\n')
    failing.chmod(0o755)
    options = ["--parts", "chains", "--peers", "--copy-rate", "1", "--size", "32x8", "--json", "f.json"]
    done = benchmark(standin, "--binary", failing, *options, "--only", "upscale", "equalize", "depth", check=False)
    assert (done.returncode, "pipeline-run failed on: equalize" in done.stderr) == (1, True), done.stderr
    moved = {row["name"]: row["bytes"] / (32 * 8) for row in figures_of(standin)["chains"]}
    assert moved == {"upscale 2x rgb8": 3 / 4 + 3, "depth to points": 2 + 12}
    assert "| depth to points | 32x8 |" in done.stdout


def test_the_sweep_times_each_side(standin):
    options = ["--size", "16x8", "--json", "f.json", "--sweep-chart", "sweep.svg"]
    done = benchmark(standin, "--parts", "sweep", "--only", "box u16", *options)
    (row,) = figures_of(standin)["sweep"]
    assert (row["sides"][0], row["sides"][-1], min(row["kernels"]) > 0) == (3, 63, True)
    assert "| box u16 | " + " | ".join(f"{time:.0f}" for time in row["kernels_us"]) in done.stdout
    curve, _legend = ElementTree.parse(standin.folder / "sweep.svg").findall("{*}polyline")
    assert len(curve.get("points").split()) == len(row["sides"])


@pytest.mark.parametrize("op", ["box", "gaussian", "erode rect", "dilate ellipse", "convolve"])
def test_a_window_in_the_sweep_has_the_kernels_that_it_has_alone(standin, module, op):
    ours, sweep = module("ours").Ours(BINARY, standin.folder), module("window_sweep")

    def kernels(workload):
        source = standin.call("--explain=cuda", pipeline=ours.write(workload)).stdout
        code = re.sub(r"/\* Its formula.*?\*/", "", source, flags=re.DOTALL)  # That numbers the pipeline's tensors.
        return {text.strip() for text in re.split("^// kernel .*", code, flags=re.MULTILINE)[1:]}

    for kind in sweep.KINDS:
        series = sweep.series(op, kind, (1920, 1080), [3, 15, 45])
        together = kernels(series)
        for side in 3, 15, 45:
            alone = kernels(module("workloads").Workload(op, series.inputs, [sweep.window(op, side)], [f"side{side}"]))
            assert alone and alone <= together, (kind, side)


def test_a_cliff_is_a_step_beyond_the_expected_growth_or_too_wide_a_spread(cpu):
    times = {
        ("box", "u8"): [10, 14, 20, 28],
        ("box", "f32"): [10, 14, 20, 28],
        ("erode rect", "f32"): [10, 10, 16, 16],
        ("gaussian", "u8"): [10, 30, 180, 200],
        ("convolve", "u8"): [10, 90, 810, 2600],
    }
    sweep = [
        {"op": op, "kind": kind, "size": [8, 8], "sides": [3, 9, 27, 45], "kernels_us": each}
        for (op, kind), each in times.items()
    ]
    text = show(cpu, {"sweep": sweep}, "--sweep-chart", "sweep.svg")
    assert "| box u8 | 10 | 14 | 20 | 28 | nothing | 2.80x | 1.43x, 9 to 27 |" in text
    assert "| gaussian u8 | 10 | 30 | 180 | 200 | the side |  | 2.00x, 9 to 27 |" in text
    assert "| the taps |  | 1.16x, 27 to 45 |" in text
    assert re.search(r"3 of 5 have a cliff.*: box u8, erode rect f32, gaussian u8\.", text)
    labels = {label.text for label in ElementTree.parse(cpu.folder / "sweep.svg").findall("{*}text")}
    assert {"box", "erode rect", "gaussian", "convolve", "u8", "f32", "10", "10,000"} <= labels


def test_a_run_is_compared_with_an_earlier_one(cpu):
    earlier = [made_up_row(name, 100) for name in ("same", "slower", "gone")]
    (cpu.folder / "old.json").write_text(json.dumps({"device": "Another", "resident": earlier}))
    now = [made_up_row("same", 102), made_up_row("slower", 104), made_up_row("new", 50)]
    text = show(cpu, {"copy_gb_per_s": 100, "resident": now}, "--against", "old.json")
    assert "| slower | 4x2 | 100.0 | 104.0 | +4.0% |" in text
    assert "1 of 2 are over 3% slower: slower at 4x2. The earlier run was on another device: Another." in text


def test_a_single_number_agrees_only_if_it_is_close(module):
    agreement, ours = module("agreement").agreement, np.float32([4e9])
    assert [agreement(ours * np.float32(factor), ours) for factor in (1, 1.000001, 1.0002, 0)] == [1, 1, 0, 0]
    with pytest.raises(ValueError, match="shape"):
        agreement(np.tile(ours, 2), ours)


@pytest.mark.parametrize("failure", [(int, "no number"), (os._exit, 1)], ids=["exception", "crash"])
def test_a_peer_that_fails_gets_a_new_process(module, failure):
    worker = module("worker").Worker()
    first = worker.call(os.getpid)
    assert worker.call(os.getpid) == first
    with pytest.raises((ValueError, RuntimeError)):
        worker.call(*failure)
    assert worker.call(os.getpid) not in (first, os.getpid())
    worker.close()
