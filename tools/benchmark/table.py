"""The benchmark's figures as the tables of docs/performance.md."""

import statistics
from typing import Any

import cliffs

PEERS = {"npp": "NPP", "torch": "torch.compile", "cudnn": "cuDNN"}
PITCHES = {
    "dense_us": "dense rows",
    "padded_us": "padded by 256 bytes",
    "unaligned_us": "padded by 4 bytes",
    "odd_us": "padded by one sample",
}
MOST_UNALIGNED_SLOWDOWN = 1.2


def table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows]) if rows else ""


def title_of(row: Any) -> str:
    return ", ".join(filter(None, [row["name"], row["variant"]]))


def fastest_peer(row: Any) -> tuple[float, str] | None:
    """Its time and its name."""
    timed = [(peer["frame_us"], PEERS[name]) for name, peer in row["peers"].items() if peer and peer["frame_us"]]
    return min(timed, default=None)


def progress_line(row: Any) -> str:
    parts = ["{}, {}x{}: {:.1f} us".format(title_of(row), *row["size"], row["frame_us"])]
    for name, peer in row["peers"].items():
        if peer and peer["frame_us"]:
            how = peer["form"] if peer["as_graph"] else f"{peer['form']}, not as a graph"
            parts.append(f"{PEERS[name]} {peer['frame_us']:.1f} us ({how})")
        elif peer:
            parts.append(f"{PEERS[name]} " + ("failed" if "error" in peer else f"agrees in {peer['agreement']:.1%}"))
    return "; ".join(parts)


def resident_row(row: Any, share: float, columns: list[str]) -> list[str]:
    peers, fastest = [row["peers"].get(name) for name in columns], fastest_peer(row)
    return [
        title_of(row),
        "{}x{}".format(*row["size"]),
        f"{row['frame_us']:.1f}",
        f"{row['kernels_us']:.1f}",
        f"{share:.0%}",
        *("" if not peer else f"{peer['frame_us']:.1f}" if peer["frame_us"] else "not timed" for peer in peers),
        f"{fastest[0] / row['frame_us']:.2f}x" if fastest else "",
    ]


def shares_of(rows: Any, time: str, copy_rate: float) -> list[float]:
    return [row["bytes"] / row[time] / 1e3 / copy_rate for row in rows]


def resident_table(title: str, rows: Any, shares: list[float]) -> str:
    peers = [name for name in PEERS if any(row["peers"].get(name) for row in rows)]
    header = [title, "size", "a frame", "in kernels", "of the copy rate", *(PEERS[name] for name in peers), "speed-up"]
    return table(header, [resident_row(row, share, peers) for row, share in zip(rows, shares, strict=True)])


def summary(values: dict[str, float], style: str) -> str:
    least, most = min(values, key=values.__getitem__), max(values, key=values.__getitem__)
    mean, low, high = map(style.format, (statistics.geometric_mean(values.values()), values[least], values[most]))
    return f"a geometric mean of {mean}, from {low} ({least}) to {high} ({most})"


def shares_line(noun: str, rows: Any, shares: list[float]) -> str:
    by_name = {row["name"]: share for row, share in zip(rows, shares, strict=True)}
    return f"The share of the copy rate, for {len(rows)} {noun}: {summary(by_name, '{:.1%}')}."


def chain_tables(rows: Any, copy_rate: float) -> list[str]:
    """Here the share of the copy rate is that of the time in kernels."""
    shares = shares_of(rows, "kernels_us", copy_rate)
    speed_ups = {row["name"]: peer[0] / row["frame_us"] for row in rows if (peer := fastest_peer(row))}
    lines = ["- " + shares_line("chains", rows, shares)]
    lines += [f"- The speed-up over NPP, for {len(speed_ups)}: {summary(speed_ups, '{:.2f}x')}."] if speed_ups else []
    return [resident_table("chain", rows, shares), "\n".join(lines)]


def variation_tables(rows: Any, copy_rate: float) -> list[str]:
    shares = shares_of(rows, "kernels_us", copy_rate)
    cells = [[row["name"], f"{row['kernels_us']:.1f}", f"{share:.0%}"] for row, share in zip(rows, shares, strict=True)]
    return [
        table(["variation at {}x{}".format(*rows[0]["size"]), "in kernels", "of the copy rate"], cells),
        shares_line("variations", rows, shares),
    ]


def sweep_row(row: Any, sides: list[int]) -> list[str]:
    times, spread, step = (
        dict(zip(row["sides"], row["kernels_us"], strict=True)),
        cliffs.spread(row),
        cliffs.worst_step(row),
    )
    return [
        f"{row['op']} {row['kind']}",
        *(f"{times[side]:.0f}" for side in sides),
        cliffs.GROWTHS[cliffs.power_of(row)],
        f"{spread:.2f}x" if spread else "",
        f"{step.excess:.2f}x, {step.start} to {step.end}",
    ]


def sweep_tables(rows: Any) -> list[str]:
    sides, title = rows[0]["sides"], "in kernels at {}x{}, by side".format(*rows[0]["size"])
    header = [title, *map(str, sides), "may grow with", "longest over shortest", "worst step beyond that growth"]
    steep = [f"{row['op']} {row['kind']}" for row in rows if cliffs.has_cliff(row)]
    verdict = (
        f"{len(steep)} of {len(rows)} have a cliff, which is a step of over {cliffs.MOST_STEP}x, "
        f"or over {cliffs.MOST_SPREAD}x in all where the time should not grow"
    )
    return [
        table(header, [sweep_row(row, sides) for row in rows]),
        verdict + (f": {', '.join(steep)}." if steep else "."),
    ]


def pitch_tables(rows: Any) -> list[str]:
    keys = [key for key in PITCHES if key in rows[0]]
    cells = [[row["name"], *(f"{row[key]:.1f}" for key in keys)] for row in rows]
    ratios = {key: {row["name"]: row[key] / row["dense_us"] for row in rows} for key in keys[2:]}
    lines = [f"- Rows {PITCHES[key]}, over dense ones: {summary(each, '{:.2f}x')}." for key, each in ratios.items()]
    return [table(["8K, enqueued", *(PITCHES[key] for key in keys)], cells), "\n".join(lines)]


def unaligned_row(title: str, rows: Any) -> list[str]:
    ratios = sorted(((row["odd_us"] / row["dense_us"], row["name"]) for row in rows), reverse=True)
    slow = [f"{name} ({ratio:.2f}x)" for ratio, name in ratios if ratio > MOST_UNALIGNED_SLOWDOWN]
    mean = statistics.geometric_mean(ratio for ratio, _ in ratios)
    return [f"{len(rows)} {title}", f"{mean:.2f}x", f"{ratios[0][0]:.2f}x", ", ".join(slow) or "none"]


def unaligned_table(figures: Any) -> str:
    title = f"padded by one sample over dense, on {figures['device']}"
    cells = [unaligned_row(*each) for each in figures["unaligned"].items() if each[1]]
    return table([title, "geometric mean", "worst", f"over {MOST_UNALIGNED_SLOWDOWN}x"], cells)


def transfer_row(row: Any) -> list[str]:
    bare = row["bare_copies_us"]
    return [
        row["name"],
        f"{row['fps']:.0f}",
        f"{1e6 / bare['both']:.0f}",
        f"{row['fps'] * bare['both'] / 1e6:.0%}",
        f"{row['latency_us']:.0f}",
        f"{bare['upload']:.0f} + {row['kernels_us']:.0f} + {bare['download']:.0f}",
    ]


def ceilings_line(figures: Any) -> str:
    rate = f"{figures['copy_gb_per_s']:.0f} GB/s"
    if "empty_graph_us" not in figures:
        return f"{figures['device']}: the copy rate was given as {rate}."
    return (
        f"{figures['device']}: a device copy moves {rate}, "
        f"and a graph of one tiny kernel replays every {figures['empty_graph_us']:.1f} us."
    )


def gpu_tables(figures: Any) -> list[str]:
    rate, resident = figures["copy_gb_per_s"], figures.get("resident", [])
    transfers = ["1080p", "frames a second", "bare copies allow", "share", "latency", "upload + kernels + download"]
    return [
        ceilings_line(figures),
        *(chain_tables(figures["chains"], rate) if figures.get("chains") else []),
        *(variation_tables(figures["variations"], rate) if figures.get("variations") else []),
        resident_table("work", resident, shares_of(resident, "frame_us", rate)),
        *(pitch_tables(figures["pitches"]) if figures.get("pitches") else []),
        table(transfers, [transfer_row(row) for row in figures.get("transfers", [])]),
    ]


def timing_line(timing: Any) -> str:
    return (
        f"In a chain of tiny kernels, each of ours takes {timing['timed_us']:.2f} us with its timing, "
        f"and each of PyTorch's {timing['bare_us']:.2f} us without."
    )


def load_table(rows: Any) -> str:
    cells = [[row["name"], f"{row['frame_us']:.1f}", f"{row['core_share']:.1%}"] for row in rows]
    return table(["the host's load", "a resident frame", "of a core, at 1080p and 30 a second"], cells)


def start_up_table(rows: Any) -> str:
    cells = [[row["name"], f"{row['full_cache_ms']:.0f}", f"{row['empty_cache_ms']:.0f}"] for row in rows]
    return table(["start-up, in ms", "full cache", "empty cache"], cells)


def compile_line(compiled: Any) -> str:
    seconds = compiled["seconds"]
    if not seconds:
        return ""
    longest = ", ".join(f"{seconds[name]:.1f} s ({name})" for name in sorted(seconds, key=seconds.get)[:-4:-1])
    return (
        f"On {compiled['cores']} CPU core(s), {len(seconds)} pipeline(s) compile in a median of "
        f"{statistics.median(seconds.values()):.1f} s. The longest take {longest}."
    )


def cpu_row(row: Any) -> list[str]:
    peer = row["opencv_us"]
    return [
        row["name"],
        f"{row['frame_us']:.0f}",
        *([f"{peer:.0f}", f"{peer / row['frame_us']:.2f}x"] if peer else ["not timed", ""]),
    ]


def cpu_table(cpu: Any) -> str:
    header = [f"1080p on {cpu['cores']} CPU core(s)", "a frame", f"OpenCV {cpu['opencv']}", "speed-up"]
    speed_ups = {row["name"]: row["opencv_us"] / row["frame_us"] for row in cpu["rows"] if row["opencv_us"]}
    parts = [table(header, [cpu_row(row) for row in cpu["rows"]])]
    parts += [f"The speed-up over OpenCV, for {len(speed_ups)}: {summary(speed_ups, '{:.2f}x')}."] if speed_ups else []
    return "\n\n".join(parts)


def perception_table(title: str, rows: Any) -> str:
    """A task's first row is its real scene."""
    real = {row["name"]: row["frame_us"] for row in reversed(rows)}
    columns = {
        title: [row["name"] for row in rows],
        "input": [row["variant"] for row in rows],
        "size": ["{}x{}".format(*row["size"]) for row in rows],
        "a frame": [f"{row['frame_us']:.0f}" for row in rows],
        "over the first input": [f"{row['frame_us'] / real[row['name']]:.2f}x" for row in rows],
        "target": [f"{row['target_us']:.0f}" if row.get("target_us") else "" for row in rows],
    }
    for peer in sorted({row["peer"] for row in rows if "peer" in row}):
        times = [row["peer_us"] if row.get("peer") == peer else "" for row in rows]
        columns[peer] = ["not timed" if time is None else time and f"{time:.0f}" for time in times]
    columns["speed-up"] = [f"{row['peer_us'] / row['frame_us']:.2f}x" if row.get("peer_us") else "" for row in rows]
    filled = {header: cells for header, cells in columns.items() if any(cells)}
    return table(list(filled), [list(cells) for cells in zip(*filled.values(), strict=True)])


def networks_table(rows: Any) -> str:
    def cells(row: Any) -> list[str]:
        peer = f"{row['peer']}: {row['peer_us']:.1f}" if "peer" in row else ""
        return [row["name"], f"{row['us']:.1f}", f"{row['target_us']:.1f}" if "target_us" in row else "", peer]

    return table(["around a network", "µs", "target", "beside it"], list(map(cells, rows)))


def as_markdown(figures: Any) -> str:
    parts = [", ".join(figures[key] for key in ("board", "power_mode") if key in figures)]
    parts += gpu_tables(figures) if "copy_gb_per_s" in figures else []
    parts += sweep_tables(figures["sweep"]) if figures.get("sweep") else []
    parts += [unaligned_table(figures)] if "unaligned" in figures else []
    parts += [perception_table(f"on {figures['device']}", figures["perception"])] if "perception" in figures else []
    if "perception_cpu" in figures:
        parts += [perception_table(f"on {figures['cores']} CPU core(s)", figures["perception_cpu"])]
    parts += [networks_table(figures["networks"])] if "networks" in figures else []
    parts += [timing_line(figures["timing"])] if "timing" in figures else []
    parts += [load_table(figures["load"])] if "load" in figures else []
    parts += [start_up_table(figures["start_up"])] if "start_up" in figures else []
    parts += [compile_line(figures["compile"])] if "compile" in figures else []
    parts += [cpu_table(figures["cpu"])] if "cpu" in figures else []
    return "\n\n".join(filter(None, parts))
