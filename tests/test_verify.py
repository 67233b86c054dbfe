"""--verify bounds every element of an inexact stage, and compares all that follows it exactly."""

import numpy as np
import pytest
from harness import BUILD

PLUGIN = ["--plugin", BUILD / "tests" / "libunsteady-plugin.so"]


def verify(runner, error, *options):
    stages = [
        {"op": "unsteady", "error": error},
        {"op": "threshold", "value": 1},
        {"name": "last", "op": "previous", "in": "sum", "like": "threshold"},
        {"name": "sum", "op": "add", "in": ["threshold", "last"]},
    ]
    runner.write({"a": np.ones((64, 64), "f4")}, stages, {"sum": "sum.raw"})
    return runner.call(*PLUGIN, "--verify", "--frames", 3, "--no-profile", "--report", "report.json", *options)


@pytest.mark.parametrize("error", [0.5, "nan"])
def test_one_wrong_element_in_thousands_fails(cpu, error):
    done = verify(cpu, error)
    assert (done.returncode, "'unsteady' in frame 0: 1 of 4096" in done.stderr) == (1, True), done.stderr


@pytest.mark.parametrize(("options", "written"), [([], 3), (["--resident"], 1)])
def test_a_small_difference_that_flips_a_threshold_passes(cpu, options, written):
    done = verify(cpu, 1e-5, *options)
    assert (done.returncode, "verified: in 3 frame" in done.stderr) == (0, True), done.stderr
    frames = np.fromfile(cpu.folder / "sum.raw", "u1").reshape(-1, 4096)
    assert (frames[:, :2].tolist(), list(cpu.report["outputs"])) == ([[255, 0]] * written, ["sum"])


def test_inexact_stages_in_a_row_beside_a_constant(run):
    stages = [
        {"name": "grown", "op": "expr", "in": ["a", "gain"], "formula": "exp(a * gain)"},
        {"name": "total", "op": "reduce", "fn": "sum"},
        {"name": "share", "op": "expr", "in": ["grown", "total"], "formula": "grown / total"},
    ]
    values = np.float32([[0, 1], [2, 3]])
    run.write({"a": values, "gain": {"values": 0.5}}, stages, ["share"])
    got = run.results(["share"], "--verify", frames=2)["share"]
    np.testing.assert_allclose(got, np.exp(values / 2) / np.exp(values / 2).sum(), rtol=1e-5)


def test_a_list_that_is_handed_over_keeps_its_place_in_the_image(cpu):
    stages = [
        {"op": "resize", "factor": 0.5},
        {"op": "corners", "max": 9},
        {"name": "inexact", "op": "filter", "where": "exp(x / 99) > 0"},
        {"name": "flow", "op": "optical_flow", "in": ["a", "a", "inexact"]},
    ]
    cpu.write({"a": {"format": "mono8", "size": "128x96"}}, stages, ["flow"])
    got = cpu.results(["flow", "inexact"], "--verify")
    np.testing.assert_allclose(got["flow"][:, :2], got["inexact"][:, :2] * 2 + 0.5, atol=0.01)
    assert len(got["flow"]) == 9
