"""Our time for each workload with its data on the device, beside its peers'."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from typing import Any

from ours import Ours
from table import progress_line
from worker import Worker
from workloads import Workload

Row = dict[str, Any]


def row_of(ours: Ours, worker: Worker, workload: Workload, peer_names: list[str], is_brief: bool = False) -> Row:
    row: Row = {"name": workload.name, "variant": workload.variant, "size": workload.size}
    row |= ours.resident(workload, is_brief=is_brief)
    read = workload.share_read * sum(each.samples().nbytes for each in workload.inputs)
    row |= {"bytes": round(read) + ours.result().nbytes, "peers": {}}
    if peer_names and not workload.variant:
        import peers

        row["peers"] = {name: peers.measure(worker, name, workload, ours.folder) for name in peer_names}
    return row


def failure_of(peer: str, workload: Workload, error: Exception) -> str:
    print(f"{peer} cannot run {workload.name}: {error!r}", file=sys.stderr)
    return repr(error)


def measure_each(
    workloads: list[Workload],
    failed: list[str],
    measure: Callable[[Workload], Row],
    describe: Callable[[Row], str] = progress_line,
) -> Iterator[Row]:
    """One that fails is named in `failed`, and the rest go on."""
    for number, workload in enumerate(workloads, 1):
        try:
            row = measure(workload)
        except subprocess.CalledProcessError:
            failed.append(workload.name)
            print(f"{number}/{len(workloads)} {workload.name}: pipeline-run failed", file=sys.stderr)
        else:
            print(f"{number}/{len(workloads)} {describe(row)}", file=sys.stderr)
            yield row
