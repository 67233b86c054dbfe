"""The benchmark's part that runs anywhere. Its times are not judged here."""

import importlib
import json
import os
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


@pytest.mark.parametrize("run_name", ["h100", "cpu"])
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


def test_opencv_does_the_same_work_as_the_cpu_back_end(cpu):
    done = benchmark(cpu, "--parts", "cpu", "--json", "figures.json")
    rows = json.loads((cpu.folder / "figures.json").read_text())["cpu"]["rows"]
    assert [row["name"] for row in rows] == ["conv_relu", "edges", "detector"]
    for row in rows:
        assert row["agreement"] > 0.999
        assert f"| {row['name']} | {row['frame_us']:.0f} | {row['opencv_us']:.0f} |" in done.stdout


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


def test_every_single_stage_runs(cpu, module):
    ours = module("ours").Ours(BINARY, cpu.folder)
    for workload in module("workloads").single_stages((384, 216)):
        ours.run(workload, "--backend=cpu", "--frames=1")
        assert ours.result().any(), workload.name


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
