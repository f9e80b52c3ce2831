"""Turns timings into rows, and keeps the table in the docs."""

import platform
import re
from collections.abc import Sequence
from pathlib import Path

from benchmarks.harness.contest import Race
from benchmarks.harness.timing import Finish, Ours
from logitry.threads import thread_count

HEADER = ("work", "logitry", "fastest peer", "ratio", "target", "passes", "memory")
_START, _END = "<!-- results -->", "<!-- end of results -->"
_OUR_ACCURACY = 1e-9


def duration(seconds: float) -> str:
    unit, size = ("s", 1) if seconds >= 0.1 else ("ms", 1e-3) if seconds >= 1e-4 else ("µs", 1e-6)
    return f"{seconds / size:.3g} {unit}"


def memory(ours: Ours, input_bytes: int | None) -> str:
    size = f"{ours.memory_bytes / 1e6:,.{0 if ours.memory_bytes >= 1e7 else 1}f} MB"
    if ours.is_resident:
        return f"{size} resident"
    return f"+{size} ({ours.memory_bytes / input_bytes:.0%} of X)" if input_bytes else f"+{size}"


def describe(finish: Finish) -> str:
    if finish.seconds == float("inf"):
        return finish.name
    resident = f", {finish.resident_bytes / 1e6:,.0f} MB" if finish.resident_bytes else ""
    return f"{finish.name} {'' if finish.finished else '> '}{duration(finish.seconds)}{resident}"


def row(race: Race, ours: Ours, finishes: Sequence[Finish], input_bytes: int | None) -> str:
    timed = [finish for finish in finishes if finish.seconds < float("inf")]
    peer, ratio, target = "none", "", f"{race.target:g}×"
    if timed:
        fastest = min(timed, key=lambda finish: finish.seconds)
        times = fastest.seconds / ours.seconds
        peer, ratio = describe(fastest), f"**{'' if fastest.finished else '> '}{times:.1f}×**"
        target += "" if times >= race.target else ", missed"
    if absent := [finish.name for finish in finishes if finish.remark.startswith("absent")]:
        peer += f" (absent: {', '.join(absent)})"
    if (gap := min((finish.gap for finish in finishes), default=0.0)) < -_OUR_ACCURACY:
        ratio += f" (a peer's objective is {-gap:.0e} lower)"
    passes = "" if ours.passes is None else f"{ours.passes:g}"
    cells = race.title, duration(ours.seconds), peer, ratio, target, passes
    return _line([*cells, memory(ours, input_bytes)])


def table(rows: Sequence[str]) -> str:
    return "\n".join([_line(HEADER), _line(["---"] * len(HEADER)), *rows])


def _line(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


def hardware() -> str:
    cpus = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", cpus.read_text()) if cpus.exists() else None
    return (
        f"Measured on {thread_count()} cores of {named[1] if named else platform.machine()}, "
        f"under {platform.system()} and Python {platform.python_version()}."
    )


def write(page: Path, races: Sequence[Race], race: Race, new_row: str) -> None:
    """Replace one race's row. Rows follow the order of `races`, and those of no race go."""
    before, _, rest = page.read_text("utf-8").partition(_START)
    old, _, after = rest.partition(_END)
    rows = {line.split(" | ")[0].removeprefix("| "): line for line in old.splitlines()}
    rows[race.title] = new_row
    kept = table([rows[each.title] for each in races if each.title in rows])
    page.write_text(f"{before}{_START}\n{kept}\n\n{hardware()}\n{_END}{after}", "utf-8")
