"""Time `boltear events` on a store of a million synthetic events: python tools/bench_store.py STORE

The store is filled through the code that `pull` uses, unless it exists. Times are for the whole command.
"""

import argparse
import random
import subprocess
import sys
import time
from pathlib import Path
from typing import cast

from boltear.link import Node
from boltear.site.store import open_store
from boltear.site.times import DAY_S, iso
from boltear.site.visit import visit
from scripted_node import ScriptedNode, signs

NODES = 20
DAYS = 360
VISITS = 12


def fill(path: Path, events: int) -> None:
    """A year of 20 nodes, visited monthly. Each loses power twice in one month, so some times are bounded.

    Every fifth node gives signatures, of three sounds.
    """
    rng = random.Random(0)
    each = events // NODES // VISITS
    storing_s = 0.0
    with open_store(path, create=True) as store:
        for number in range(NODES):
            label = "clank" if number == NODES - 1 else "rattle"
            node = ScriptedNode(f"joint-{number:02}", time.time() - DAYS * DAY_S, drift=20e-6, label=label)
            sounds = [signs(3 * number + take % 3, take) * (number % 5 == 0) for take in range(60)]
            for month in range(VISITS):
                count = each + (month == 0) * (events // NODES - each * VISITS)
                for index in range(count):
                    node.listen(rng.uniform(0, 1.96) * DAYS * DAY_S / VISITS / count)
                    node.rattle(rng.uniform(0.3, 4), signs=rng.choice(sounds))
                    if month == number % VISITS and index in (count // 3, count // 2):
                        node.reboot(off_s=3600)
                began_s = time.perf_counter()
                visit(cast(Node, node), store)
                storing_s += time.perf_counter() - began_s
    print(f"{events:,} events stored, {events / storing_s:,.0f} a second, {path.stat().st_size / 1e6:.0f} MB")


def time_command(path: Path, arguments: list[str], repeats: int) -> tuple[float, int]:
    """The median of the wall-clock times, and the lines printed."""
    command = [sys.executable, "-m", "boltear", "events", "--db", str(path), *arguments]
    times_s = []
    for _ in range(repeats):
        began_s = time.perf_counter()
        output = subprocess.run(command, check=True, capture_output=True).stdout
        times_s.append(time.perf_counter() - began_s)
    return sorted(times_s)[repeats // 2], output.count(b"\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path)
    parser.add_argument("--events", type=int, default=1_000_000)
    options = parser.parse_args()
    if not options.store.exists():
        fill(options.store, options.events)
    day, next_week = (iso(time.time() - days * DAY_S)[:10] for days in (300, 294))
    jsonl = ["--format", "jsonl"]
    queries = [
        ("no filter, as a table", [], 3),
        ("one node, one week", ["--node", "joint-07", "--since", day, "--until", next_week, *jsonl], 3),
        ("all nodes, one day", ["--since", day, "--until", day, *jsonl], 3),
        ("one label, the last 30 days", ["--label", "clank", "--since", "30d", *jsonl], 3),
        ("nothing matches", ["--node", "joint-07", "--label", "clank", *jsonl], 3),
        ("one node's whole year", ["--node", "joint-07", *jsonl], 3),
        ("every event", jsonl, 1),
        ("the report", ["--report", f"{options.store}.html"], 1),
    ]
    for title, arguments, repeats in queries:
        seconds, lines = time_command(options.store, arguments, repeats)
        print(f"{title:30} {lines:9,} lines {seconds:6.2f} s", flush=True)


if __name__ == "__main__":
    main()
