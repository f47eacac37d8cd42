"""Time every command and its API call on a small and a large synthetic input, with peak memory.

usage: python tools/bench_commands.py [--only TEXT] [--seed N]       (Linux or macOS; about five minutes)

Small is a demo's data, and a minute of sound. Large is ten demos' data, and an hour of sound. A command's
time is for a whole process with its caches warm; an API call's is inside a process that has made it before.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path

import numpy as np

import boltear
from boltear.demos import synthesise
from boltear.demos.sound import unheard_scene, write_wav
from boltear.methods import MethodName

Job = tuple[str, list[object], Callable[[], object] | None]  # a name, the command's arguments, the API call
METHODS: tuple[MethodName, ...] = ("sound", "tap", "shapelet")

# A child's peak memory starts from its parent's size, so a small process starts the command.
_LAUNCHER = """
import resource, signal, subprocess, sys, time
began = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.PIPE)
if "monitor" in sys.argv or "emulate" in sys.argv:  # these serve until interrupted: time the first line
    child.stdout.readline()
    took = time.perf_counter() - began
    child.send_signal(signal.SIGINT)
    child.communicate()
else:
    child.communicate()
    took = time.perf_counter() - began
    assert child.returncode == 0
print(took, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def time_command(arguments: list[object]) -> tuple[float, float]:
    command = [sys.executable, "-c", _LAUNCHER, sys.executable, "-m", "boltear", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    seconds, peak = map(float, done.stdout.split())
    return seconds, peak / (2**20 if sys.platform == "darwin" else 2**10)


def make_inputs(folder: Path, copies: int, minutes: int, seed: int) -> None:
    for method in METHODS:
        for copy in range(copies):
            made = folder / "made"
            synthesise(method, made, seed + copy)
            for path in [path for path in made.rglob("*") if path.is_file()]:
                split, label, group, *name = path.relative_to(made).parts
                os.renames(path, folder.joinpath(method, split, label, f"{copy}-{group}", *name))
    write_wav(folder / "scene.wav", np.tile(unheard_scene(seed)[0], minutes))


def model_jobs(folder: Path, method: MethodName) -> Iterator[Job]:
    train, test, model = (folder / method / name for name in ("train", "test", "model"))
    yield (
        f"train {method}",
        ["train", train, "-o", model, "--method", method],
        lambda: boltear.train(train, method),
    )
    yield f"evaluate {method}", ["evaluate", model, test], lambda: boltear.evaluate(model, test)
    yield f"classify {method}", ["classify", model, test], lambda: list(boltear.classify(model, test))
    yield f"inspect {method}", ["inspect", train], lambda: list(boltear.inspect([train]))


def sound_jobs(folder: Path, model: Path, seconds: int) -> Iterator[Job]:
    scene, stores = folder / "scene.wav", (folder / f"{number}.db" for number in count())
    yield "detect", ["detect", model, scene], lambda: list(boltear.detect(model, scene))
    yield "detect, 8 files", ["detect", model, *[scene] * 8], lambda: list(boltear.detect(model, [scene] * 8))
    yield (
        "export",
        ["export", model, "-o", folder / "out"],
        lambda: boltear.export_model(model, folder / "out"),
    )
    yield "emulate, to its port", ["emulate", "--input", scene], lambda: boltear.Emulator(scene).close()
    with boltear.Emulator(scene, fast=True) as node:
        port, db = node.port, next(stores)
        boltear.flash(model, port)
        boltear.pull(port, db)  # waits until the scene has been played
        yield "status", ["status", "--port", port], lambda: boltear.status(port)
        yield "bench", ["bench", "--port", port], lambda: boltear.bench(port)
        yield "pull", ["pull", "--port", port, "--db", next(stores)], lambda: boltear.pull(port, next(stores))
        yield "monitor, to its first row", ["monitor", "--port", port, "--db", next(stores)], None
        yield "flash", ["flash", model, "--port", port], lambda: boltear.flash(model, port)
    yield "events", ["events", "--db", db], lambda: list(boltear.stored_events(db))
    page = folder / "events.html"
    yield (
        "events --report",
        ["events", "--db", db, "--report", page],
        lambda: boltear.history_report(db).save(page),
    )
    with boltear.Emulator(scene, fast=True) as first, boltear.Emulator(scene, fast=True) as second:
        arguments = ["record", folder / "new", "--label", "a", "--seconds", seconds, "--port", first.port]
        yield (
            "record",
            arguments,
            lambda: boltear.record(folder / "new", "a", seconds=seconds, port=second.port),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", default="", help="run the jobs whose names hold this")
    parser.add_argument("--seed", type=int, default=100)
    given = parser.parse_args()
    print("| Job | Input | Command (s) | Peak (MB) | API (s) |\n|---|---|---|---|---|")

    def run(jobs: Iterator[Job], size: str) -> None:
        for name, arguments, call in jobs:
            if given.only in name:
                seconds, peak_mb = time_command(arguments)
                api = f"{timeit.timeit(call, number=1):.2f}" if call else "-"
                print(f"| {name} | {size} | {seconds:.2f} | {peak_mb:.0f} | {api} |", flush=True)

    with tempfile.TemporaryDirectory() as temporary:
        root = Path(temporary)
        for method in METHODS:  # warms the caches, and this process
            boltear.demo(root / "demo", method, seed=given.seed)
        demos: list[Job] = [
            (f"demo {m}", ["demo", "--method", m, "--out", root / "again"], None) for m in METHODS
        ]
        run(iter([("--help", ["--help"], None), *demos]), "-")
        for size, copies, minutes in ("small", 1, 1), ("large", 10, 60):
            make_inputs(root / size, copies, minutes, given.seed)
            for method in METHODS:
                boltear.load_model(root / "demo" / method / "model").save(root / size / method / "model")
                run(model_jobs(root / size, method), size)
            run(sound_jobs(root / size, root / "demo/sound/model", 30 * copies), size)


if __name__ == "__main__":
    main()
