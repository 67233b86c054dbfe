"""Measures, in one run, a card's ceilings, our pipelines and stages, and the same work in their peers.

It needs OpenCV, scikit-image and PyYAML, and for the part `gpu` PyTorch. A peer that is missing, fails or
disagrees is reported and not timed.
"""

import argparse
import importlib.util
import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import on_host
from chart import as_svg
from ours import Ours
from table import PEERS, as_markdown, fastest_peer
from workloads import PIPELINES, STENCIL_CHAINS, is_chosen

PARTS = ["gpu", "load", "start-up", "cpu"]


def measure(figures: dict[str, Any], ours: Ours, parts: list[str], only: list[str], peers: list[str]) -> None:
    """Adds to the figures as it goes, so that a failure does not lose what came before it."""
    figures |= ours.machine()
    if "fallback" in figures and parts != ["cpu"]:
        print(f"Only the CPU is measured: {figures['fallback']}", file=sys.stderr)
        parts = [part for part in parts if part == "cpu"]
    if "gpu" in parts and importlib.util.find_spec("torch") is None:
        print("The part 'gpu' is left out: it needs PyTorch", file=sys.stderr)
    elif "gpu" in parts:
        import on_gpu

        on_gpu.measure(figures, ours, only, peers)
    if "load" in parts:
        figures["load"] = [on_host.measure_load(ours, name) for name in STENCIL_CHAINS if is_chosen(name, only)]
    if "start-up" in parts:
        figures["start_up"] = on_host.measure_start_up(ours, only)
    if "cpu" in parts:
        figures["cpu"] = on_host.measure_cpu(ours, only)


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/benchmark", description=__doc__)
    parser.add_argument("--binary", type=Path, default=PIPELINES.parent / "build/tools/pipeline-run")
    parser.add_argument("--json", type=Path, help="where to write the figures")
    parser.add_argument("--chart", type=Path, help="where to draw the speed-ups, as SVG")
    parser.add_argument("--figures", type=Path, help="measure nothing, and show these figures of an earlier run")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--peers", nargs="*", choices=list(PEERS), default=list(PEERS))
    parser.add_argument("--only", nargs="+", default=[], help="just the workloads with one of these in their name")
    options = parser.parse_args()
    figures = json.loads(options.figures.read_text()) if options.figures else {}
    try:
        if not options.figures:
            with tempfile.TemporaryDirectory() as folder:
                ours = Ours(options.binary.resolve(), Path(folder))
                measure(figures, ours, options.parts, options.only, options.peers)
    finally:
        if options.json:
            options.json.write_text(json.dumps(figures, indent=1) + "\n")
    print(as_markdown(figures))
    if options.chart and not any(fastest_peer(row) for row in figures.get("resident", [])):
        sys.exit("There is no chart: it needs the part 'gpu', and a peer")
    if options.chart:
        options.chart.write_text(as_svg(figures))
    if figures.get("failed"):
        sys.exit(f"pipeline-run failed on: {'; '.join(figures['failed'])}")


main()
