"""Race logitry against its peers."""

import argparse
import pkgutil
import sys
from importlib import import_module
from pathlib import Path

from benchmarks.harness import results
from benchmarks.harness.contest import Race
from benchmarks.harness.timing import time_ours, time_peers

HERE = Path(__file__).parent
PAGE = HERE.parent / "docs" / "benchmarks.md"


def discover() -> list[Race]:
    """The races of every module in this folder, the main topic's first."""
    topics = [found.name for found in pkgutil.iter_modules([HERE]) if found.name != "__main__"]
    topics.sort(key=lambda topic: (topic != "logistic", topic))
    modules = [import_module(f"benchmarks.{topic}") for topic in topics]
    return [item for module in modules for item in vars(module).values() if isinstance(item, Race)]


def run(race: Race, options: argparse.Namespace) -> str:
    say(f"{race.name}: {race.title}")
    with race.contest(options.scale) as contest:
        ours = time_ours(contest)
        say(f"  logitry {results.duration(ours.seconds)}")
        # However hopeless, a peer has long enough to show whether the target is met.
        cap = max(options.cap, race.target * ours.seconds)
        finishes = []
        for finish in () if options.ours else time_peers(contest, ours, cap):
            say(f"  {results.describe(finish)}  {finish.remark}")
            finishes.append(finish)
        return results.row(race, ours, finishes, contest.input_bytes)


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("-k", action="append", metavar="NAME", help="only races whose name holds this; repeatable")
    add("--scale", type=float, default=1.0, help="multiply the number of rows")
    add("--cap", type=float, default=20.0, help="seconds after which a peer is hopeless")
    add("--ours", action="store_true", help="time logitry alone")
    add("--write", action="store_true", help="put the rows in docs/benchmarks.md")
    add("--list", action="store_true", help="name the races")
    options = parser.parse_args()
    if options.write and (options.ours or options.scale != 1):
        parser.error("--write records whole races, so it cannot go with --ours or --scale")
    races = discover()
    chosen = [race for race in races if any(part in race.name for part in options.k or [""])]
    if not chosen:
        parser.error("no race has such a name; --list shows them")
    if options.list:
        print(*(f"{race.name:36} {race.title}" for race in chosen), sep="\n")
        return
    rows = []
    for race in chosen:
        rows.append(run(race, options))
        if options.write:
            results.write(PAGE, races, race, rows[-1])
    print(results.table(rows))
    print(results.hardware(), "" if options.scale == 1 else f"Rows × {options.scale:g}.")


if __name__ == "__main__":
    main()
