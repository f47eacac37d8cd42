"""Time the paper recipe's genetic search against refitting scikit-learn for each distinct individual.

    python tools/bench_search.py RECORDINGS/site-sounds

Refitting them all takes a long time, so a random sample is timed. --refit-all runs the whole search that way.
"""

import argparse
import time
from collections.abc import Callable
from functools import cache
from typing import NamedTuple, TypeVar

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from boltear.learning.genetic import GENERATIONS, POPULATION, Genes, evolve
from boltear.learning.search import PAPER_RANGES, Fold, Shape, search
from boltear.methods.sound.clips import load_clips
from boltear.methods.sound.paper.rows import Samples, hear
from boltear.recordings import load_dataset

Result = TypeVar("Result")

FRESH_SEEDS = range(1000, 1005)  # neither search has seen these forests, so luck in one does not count
PUBLISHED = Shape(trees=114, depth=60, min_split=6, leaves=235)
LARGEST = Shape(trees=500, depth=200, min_split=2, leaves=500)


class Seconds(NamedTuple):
    wall: float
    cpu: float


def timed(work: Callable[[], Result]) -> tuple[Result, Seconds]:
    wall, cpu = time.perf_counter(), time.process_time()
    result = work()
    return result, Seconds(time.perf_counter() - wall, time.process_time() - cpu)


def refit_accuracy(samples: Samples, split: Fold, shape: Shape, seed: int) -> float:
    """On all cores, as the pool's search is."""
    forest = RandomForestClassifier(
        shape.trees,
        max_depth=shape.depth,
        min_samples_split=shape.min_split,
        max_leaf_nodes=shape.leaves,
        random_state=seed,
        n_jobs=-1,
    )
    train, test = split
    return forest.fit(samples.rows[train], samples.classes[train]).score(
        samples.rows[test], samples.classes[test]
    )


def refit_search(samples: Samples, split: Fold, options: argparse.Namespace) -> dict[Shape, float]:
    """The same genetic algorithm, which fits each distinct individual once."""
    tried: dict[Shape, float] = {}

    @cache
    def fitness(genes: Genes) -> float:
        return tried.setdefault(Shape(*genes), refit_accuracy(samples, split, Shape(*genes), options.seed))

    def score(population: list[Genes]) -> list[float]:
        return [fitness(genes) for genes in population]

    list(evolve(PAPER_RANGES, score, options.seed, options.population, options.generations))
    return tried


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", help="labelled recordings, laid out for `boltear train`")
    parser.add_argument("--sample", type=int, default=30, help="individuals to refit")
    parser.add_argument("--refit-all", action="store_true", help="run the whole search by refitting")
    parser.add_argument("--population", type=int, default=POPULATION)
    parser.add_argument("--generations", type=int, default=GENERATIONS)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    dataset = load_dataset(options.data)
    samples = Samples.loudest(hear(load_clips(dataset)), dataset.labels)
    split = samples.split(options.seed)
    sizes = {"seed": options.seed, "population": options.population, "generations": options.generations}
    found, ours = timed(lambda: search(samples.rows, samples.classes, [split], **sizes))
    print(f"{len(samples.rows)} rows, population {options.population}, {options.generations} generations")
    print(f"pool:   {ours.wall:7.1f} s, {ours.cpu:7.1f} s of CPU, {len(found.tried)} distinct individuals")

    if options.refit_all:
        refits, theirs = timed(lambda: refit_search(samples, split, options))
        how = f"{len(refits)} distinct individuals"
    else:
        shapes = list(found.tried)
        chosen = [shapes[at] for at in np.random.default_rng(options.seed).permutation(len(shapes)).tolist()]
        refits, part = timed(
            lambda: {s: refit_accuracy(samples, split, s, options.seed) for s in chosen[: options.sample]}
        )
        theirs = Seconds(*(seconds * len(shapes) / len(refits) for seconds in part))
        how = f"estimated from a random {len(refits)} of them"
    print(f"refits: {theirs.wall:7.1f} s, {theirs.cpu:7.1f} s of CPU, {how}")
    print(
        f"the pool is {theirs.wall / ours.wall:.0f} times as fast, or {theirs.cpu / ours.cpu:.0f} by CPU time"
    )
    gaps = [abs(accuracy - found.tried[shape]) for shape, accuracy in refits.items() if shape in found.tried]
    print(f"the two scores of an individual differ by {100 * np.mean(gaps):.2f} points on average")

    print(f"\naccuracy of scikit-learn's refit, mean and deviation over {len(FRESH_SEEDS)} new seeds:")
    contenders = {
        "the pool's winner": found.winner,
        "the best that was refitted": max(refits, key=refits.__getitem__),
        "the paper's winner": PUBLISHED,
        "the largest forest in range": LARGEST,
    }
    for name, shape in contenders.items():
        percent = [100 * refit_accuracy(samples, split, shape, seed) for seed in FRESH_SEEDS]
        print(f"  {name:28} {np.mean(percent):.2f}% +- {np.std(percent, ddof=1):.2f}  {shape}")


if __name__ == "__main__":
    main()
