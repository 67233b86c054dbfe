"""The parts that time kernels on resident data. Only their peers and the copy rate need PyTorch."""

from contextlib import closing
from functools import partial
from typing import Any

import card
import window_sweep
from chains import CHAINS
from ours import Ours
from resident import measure_each, row_of
from variations import VARIATIONS
from worker import Worker
from workloads import Choice, all_workloads, everyday


def measure(figures: dict[str, Any], ours: Ours, choice: Choice) -> None:
    """It adds each row as it comes, so that an interrupted run keeps them."""
    work = {
        "resident": all_workloads(),
        "chains": [everyday(chain, choice.size) for chain in CHAINS],
        "variations": [everyday(chain, choice.size) for chain in VARIATIONS],
        "sweep": window_sweep.all_series(choice.size, choice.sides),
    }
    work = {part: list(filter(choice.has, workloads)) for part, workloads in work.items() if part in choice.parts}
    needs_ceilings = "copy_gb_per_s" not in figures and set(work) != {"sweep"}
    if needs_ceilings or (choice.peers and set(work) != {"sweep"}):
        import gpu  # Before any worker is forked, so that PyTorch is imported only once.
    with closing(Worker()) as worker:
        ours.compile([each for workloads in work.values() for each in workloads], worker.call(card.architecture))
        if needs_ceilings:
            figures |= worker.call(gpu.ceilings)
        chain_peers = [name for name in choice.peers if name == "npp"]
        ways: dict[str, Any] = {
            "resident": (lambda each: row_of(ours, worker, each, choice.peers),),
            "chains": (lambda each: row_of(ours, worker, each, chain_peers, is_brief=True),),
            "variations": (lambda each: row_of(ours, worker, each, [], is_brief=True),),
            "sweep": (partial(window_sweep.measure, ours), window_sweep.progress_line),
        }
        failed = figures.setdefault("failed", [])
        for part, workloads in work.items():
            figures.setdefault(part, []).extend(measure_each(workloads, failed, *ways[part]))
