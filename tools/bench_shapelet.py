"""Shapelet speed at the paper's size, 14 synthetic records of 8,192 samples: beside aeon, and end to end.

    python tools/bench_shapelet.py [--threads 1]

aeon needs an older numba than boltear declares, so this runs in an environment of its own (docs/shapelet.md).
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from boltear.demos.shapelet import RATE_HZ, SAMPLES, TRAINING_REPEATS, simulate
from boltear.methods.shapelet.candidates import MIN_LENGTH, Sampler
from boltear.methods.shapelet.distance import Series
from boltear.methods.shapelet.records import Records
from boltear.methods.shapelet.search import search
from boltear.methods.shapelet.selection import Selector

RECORDS = np.array([record[:, 0] for key in "ci" for record in islice(simulate(key, 0), TRAINING_REPEATS)])
CLASSES = np.repeat([0, 1], TRAINING_REPEATS)
OUR_CANDIDATES = 10_000


@dataclass(frozen=True, eq=False)
class EvenSampler(Sampler):
    """Draws lengths as aeon does: evenly, from 3 up."""

    max_length: int

    def size(self, random: np.random.Generator, *, odd: bool) -> tuple[int, int]:
        return int(random.integers(MIN_LENGTH, self.max_length + 1)), 1


def ours(max_length: int, threads: int, count: int) -> None:
    """The whole search: distances, information gain, overlap removal and the choice of the best."""
    records = Records([Series(list(RECORDS))], [""] * len(RECORDS))
    selector = Selector("paper", CLASSES, np.ones(len(CLASSES), bool))
    search(EvenSampler(records, "paper", 0, max_length), [selector], count=count, threads=threads)


def aeon(max_length: int, threads: int, count: int) -> None:
    from aeon.transformations.collection.shapelet_based import RandomShapeletTransform

    RandomShapeletTransform(
        n_shapelet_samples=count, max_shapelet_length=max_length, n_jobs=threads, random_state=0
    ).fit(RECORDS[:, None], CLASSES)


def per_second(run: Callable[[int], None], count: int) -> tuple[float, float]:
    """Candidates a second by the clock and by CPU time, once the code is compiled."""
    run(4)
    began, began_cpu = time.perf_counter(), time.process_time()
    run(count)
    return count / (time.perf_counter() - began), count / (time.process_time() - began_cpu)


def compare_with_aeon(threads: int) -> None:
    print(f"Candidates a second on {threads} thread(s), by the clock (and by CPU time):")
    for max_length, aeon_candidates in (200, 1000), (SAMPLES, 100):
        mine, mine_cpu = per_second(partial(ours, max_length, threads), OUR_CANDIDATES)
        theirs, theirs_cpu = per_second(partial(aeon, max_length, threads), aeon_candidates)
        print(
            f"  lengths 3 to {max_length}: boltear {mine:.0f} ({mine_cpu:.0f}), aeon {theirs:.1f} "
            f"({theirs_cpu:.1f}), ratio {mine / theirs:.0f} ({mine_cpu / theirs_cpu:.0f})",
            flush=True,
        )


def time_training() -> None:
    print("`boltear train`, from start to report, on every core:")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for number, (record, label) in enumerate(zip(RECORDS, CLASSES, strict=True)):
            (folder / "data" / str(label)).mkdir(parents=True, exist_ok=True)
            np.savetxt(folder / "data" / str(label) / f"{number}.csv", record)
        command = [sys.executable, "-m", "boltear", "train", "data", "-o", "model", "--method", "shapelet"]
        environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")}
        for recipe, remark in ("field", ", first run, which compiles"), ("field", ""), ("paper", ""):
            began, began_cpu = time.perf_counter(), sum(os.times()[2:4])
            options = ["--rate", str(RATE_HZ), "--recipe", recipe]
            subprocess.run([*command, *options], cwd=folder, env=environment, check=True, capture_output=True)
            seconds, cpu = time.perf_counter() - began, sum(os.times()[2:4]) - began_cpu
            print(f"  {recipe} recipe{remark}: {seconds:.1f} s ({cpu:.1f} s of CPU)", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--threads", type=int, default=1, help="for both searches")
    parser.add_argument("--without-aeon", action="store_true", help="time only `boltear train`")
    arguments = parser.parse_args()
    if not arguments.without_aeon:
        with threadpool_limits(arguments.threads):
            compare_with_aeon(arguments.threads)
    time_training()


if __name__ == "__main__":
    main()
