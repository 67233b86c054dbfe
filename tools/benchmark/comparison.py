"""One run beside an earlier one, to see what a change has cost."""

from typing import Any

from table import table, title_of

NOISE = 0.03


def frame_times(figures: Any) -> dict[tuple[str, str], float]:
    rows = [row for part in ("resident", "chains", "variations", "perception") for row in figures.get(part, [])]
    return {(title_of(row), "{}x{}".format(*row["size"])): row["frame_us"] for row in rows}


def as_markdown(figures: Any, earlier: Any) -> str:
    now, before = frame_times(figures), frame_times(earlier)
    changes = {key: now[key] / before[key] - 1 for key in now if key in before}
    rows = [[*key, f"{before[key]:.1f}", f"{now[key]:.1f}", f"{change:+.1%}"] for key, change in changes.items()]
    slower = [f"{name} at {size}" for (name, size), change in changes.items() if change > NOISE]
    verdict = f"{len(slower)} of {len(changes)} are over {NOISE:.0%} slower" + (
        f": {'; '.join(slower)}." if slower else "."
    )
    if figures["device"] != earlier["device"]:
        verdict += f" The earlier run was on another device: {earlier['device']}."
    return "\n\n".join(filter(None, [table(["a frame", "size", "earlier", "now", "change"], rows), verdict]))
