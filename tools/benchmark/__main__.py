"""Measures, in one run, a card's ceilings, our pipelines and stages, and the same work in their peers.

The part `resident` is only the first table of `gpu`. `chains` is twenty everyday chains beside NPP, `variations` forty
more of their kinds, and `sweep` each window op from 3 to 63. `perception` is the stages whose time depends on the
picture, and `perception-cpu` the same on the CPU. `networks` is what surrounds a detector. Two parts run only if named:
`compile` times NVRTC, and `unaligned` takes the single stages, variations and windows on a caller's unaligned rows.
It needs OpenCV, scikit-image and PyYAML; and PyTorch for `gpu`, `unaligned`, `networks`, the peers and the copy rate.
A peer that is missing, fails or disagrees is reported and not timed.
"""

import argparse
import importlib.util
import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import chart
import comparison
import compiling
import on_device
import on_host
import perception
import sweep_chart
from frames import Size
from ours import Ours
from table import PEERS, as_markdown, fastest_peer
from window_sweep import EVERY_SIDE, SIDES
from workloads import EIGHT_K, PIPELINES, STENCIL_CHAINS, Choice, is_chosen

CPU_PARTS = ["cpu", "perception-cpu"]
NO_GPU_PARTS = {*CPU_PARTS, "compile"}
PARTS = ["gpu", "resident", "chains", "variations", "sweep", "perception", "networks", "load", "start-up", *CPU_PARTS]


def narrow(choice: Choice, figures: dict[str, Any]) -> None:
    """Leaves out what cannot be measured here, and says so."""
    if "fallback" in figures and not set(choice.parts) <= NO_GPU_PARTS:
        print(f"Only the CPU is measured: {figures['fallback']}", file=sys.stderr)
        choice.parts = [part for part in choice.parts if part in NO_GPU_PARTS]
    if importlib.util.find_spec("torch") is None:
        needs = dict.fromkeys(("gpu", "unaligned", "networks"), "PyTorch")
        if "copy_gb_per_s" not in figures:
            needs |= dict.fromkeys(("resident", "chains", "variations"), "PyTorch, or --copy-rate")
        for part in (part for part in choice.parts if part in needs):
            print(f"The part '{part}' is left out: it needs {needs[part]}", file=sys.stderr)
        choice.parts = [part for part in choice.parts if part not in needs]
        if choice.peers and {"resident", "chains", "perception"} & set(choice.parts):
            print("The peers are left out: they need PyTorch", file=sys.stderr)
        choice.peers = []


def measure(figures: dict[str, Any], ours: Ours, choice: Choice) -> None:
    """Adds to the figures as it goes, so that a failure does not lose what came before it."""
    figures |= ours.machine()
    narrow(choice, figures)
    choice.parts += ["resident"] if "gpu" in choice.parts else []
    parts, only = choice.parts, choice.only
    if {"resident", "chains", "variations", "sweep"} & set(parts):
        on_device.measure(figures, ours, choice)
    perception.measure(figures, ours, choice)
    # Only now that no more workers are forked may this process start CUDA.
    if "gpu" in parts:
        import on_gpu

        on_gpu.measure(figures, ours, only)
    if "unaligned" in parts:
        import pitch

        pitch.measure_unaligned(figures, ours, choice)
    if "networks" in parts and is_chosen("networks", only):
        import networks

        networks.measure(figures, ours)
    if "load" in parts:
        figures["load"] = [on_host.measure_load(ours, name) for name in STENCIL_CHAINS if is_chosen(name, only)]
    if "start-up" in parts:
        figures["start_up"] = on_host.measure_start_up(ours, only)
    if "compile" in parts:
        figures["compile"] = compiling.measure(ours, choice)
    if "cpu" in parts:
        figures["cpu"] = on_host.measure_cpu(ours, only)


def size_of(text: str) -> Size:
    width, height = map(int, text.split("x"))
    if min(width, height) < 8 or width % 4 or height % 4:
        raise argparse.ArgumentTypeError("each side must be a multiple of 4, from 8")
    return width, height


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/benchmark", description=__doc__)
    parser.add_argument("--binary", type=Path, default=PIPELINES.parent / "build/tools/pipeline-run")
    parser.add_argument("--json", type=Path, help="where to write the figures")
    parser.add_argument("--chart", type=Path, help="where to draw the speed-ups, as SVG")
    parser.add_argument("--figures", type=Path, help="measure nothing, and show these figures of an earlier run")
    parser.add_argument("--parts", nargs="+", choices=[*PARTS, "unaligned", "compile"], default=PARTS)
    parser.add_argument("--peers", nargs="*", choices=list(PEERS), default=list(PEERS))
    parser.add_argument("--only", nargs="+", default=[], help="just the workloads with one of these in their name")
    parser.add_argument("--sweep-chart", type=Path, help="where to plot the sweep, as SVG")
    parser.add_argument("--every-side", action="store_true", help="sweep every odd side, not just ten")
    parser.add_argument(
        "--size", type=size_of, default=EIGHT_K, metavar="WxH", help="of chains, variations, sweep and perception"
    )
    parser.add_argument("--copy-rate", type=float, metavar="GB/S", help="take this, and do not measure it")
    parser.add_argument("--against", type=Path, help="compare each frame's time with these figures of an earlier run")
    return parser.parse_args()


def draw(figures: dict[str, Any], options: argparse.Namespace) -> list[str]:
    """It returns why a chart is missing."""
    missing = []
    if options.chart and any(fastest_peer(row) for row in chart.rows_of(figures)):
        options.chart.write_text(chart.as_svg(figures))
    elif options.chart:
        missing.append("There is no chart: it needs the part 'gpu' or 'chains', and a peer")
    if options.sweep_chart and figures.get("sweep"):
        options.sweep_chart.write_text(sweep_chart.as_svg(figures))
    elif options.sweep_chart:
        missing.append("There is no plot: it needs the part 'sweep'")
    return missing


def main() -> None:
    options = parse_options()
    earlier = json.loads(options.against.read_text()) if options.against else None
    figures = json.loads(options.figures.read_text()) if options.figures else {}
    try:
        if not options.figures:
            figures |= {"copy_gb_per_s": options.copy_rate} if options.copy_rate else {}
            sides = EVERY_SIDE if options.every_side else SIDES
            choice = Choice(list(options.parts), options.only, options.peers, options.size, sides)
            with tempfile.TemporaryDirectory() as folder:
                ours = Ours(options.binary.resolve(), Path(folder))
                measure(figures, ours, choice)
    finally:
        if options.json:
            options.json.write_text(json.dumps(figures, indent=1) + "\n")
    print(as_markdown(figures))
    if earlier:
        print(f"\n{comparison.as_markdown(figures, earlier)}")
    problems = draw(figures, options)
    problems += [f"pipeline-run failed on: {'; '.join(figures['failed'])}"] if figures.get("failed") else []
    if problems:
        sys.exit("\n".join(problems))


main()
