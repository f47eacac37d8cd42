"""How well the shapelet method notices a state that it was not trained on.

    python tools/bench_shapelet_change.py [DATA/steel-frame] [--healthy baseline] [--seeds 3]

With a folder of real records, LABEL/FILE in order of time: each damaged state is left out in turn, and then
the healthy state is learned alone. Without: the smallest added mass that is seen on the simulated bridge.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import scipy.signal
from sklearn.decomposition import PCA

import boltear
from boltear.demos.shapelet import STATES, TRAINING_REPEATS, State, shake
from boltear.methods.shapelet.calibration import FALSE_ALARM_RATE, limit_for

Detector = Callable[[np.ndarray], np.ndarray]  # from (records, channels, samples) to whether each has changed

DAYS = [state for state in STATES.values() if not state.added_g]
MASSES_G = [0.0, *(state.added_g for state in STATES.values() if state.added_g), 300.0, 500.0]
TESTS_PER_MASS = 20
SENSORS = {"15 sensors": slice(None), "sensor 4": slice(3, 4)}


def labels_given(model: boltear.ShapeletClassifier, records: list[np.ndarray]) -> np.ndarray:
    return np.array([verdict.label for verdict in model.verdicts(records)])


def counted(hits: list[bool]) -> str:
    return f"{sum(hits)} of {len(hits)} ({np.mean(hits):.0%})"


def score_real(folder: Path, healthy: str) -> None:
    examples = boltear.load_dataset(folder).examples
    records = np.empty(len(examples), object)
    records[:] = [example.recording.read().T for example in examples]
    labels = np.array([example.label for example in examples])
    place = np.array([np.sum(labels[:n] == label) for n, label in enumerate(labels)])
    late = place >= np.array([round(2 / 3 * np.sum(labels == label)) for label in labels])

    for name, folds in ("the last third", [late]), ("every third", [place % 3 == n for n in range(3)]):
        print(f"Holding out {name} of each known state's records:")
        for unknown in sorted(set(labels) - {healthy}):
            known, unsure, kept = labels != unknown, [], []
            for held in folds:
                model = boltear.ShapeletClassifier().fit(records[known & ~held], labels[known & ~held])
                unsure += list(labels_given(model, records[~known]) == "unsure")
                kept += list(labels_given(model, records[known & held]) == labels[known & held])
            print(f"  without {unknown}: unsure {counted(unsure)}; others kept {counted(kept)}", flush=True)

    own = labels == healthy
    for name, folds in ("the last third", [late]), ("each", [place == n for n in range(own.sum())]):
        changed, false = [], []
        for held in folds:
            model = boltear.ShapeletClassifier().fit(records[own & ~held], labels[own & ~held])
            changed += list(labels_given(model, records[~own]) == "changed")
            false += list(labels_given(model, records[own & held]) == "changed")
        print(
            f"From {healthy} alone, holding out {name}: damaged {counted(changed)}, healthy {counted(false)}"
        )


def ours(records: np.ndarray, days: np.ndarray) -> Detector:
    model = boltear.ShapeletClassifier().fit(records, ["healthy"] * len(records), days)
    return lambda new: labels_given(model, list(new)) == "changed"


def log_spectra(records: np.ndarray) -> np.ndarray:
    levels = np.log(scipy.signal.welch(records.astype(np.float32), nperseg=512)[1][..., 1:-1])
    return (levels - levels.mean(axis=2, keepdims=True)).reshape(len(records), -1)


def pca_residual(known: np.ndarray, new: np.ndarray) -> np.ndarray:
    """What is left once the three main directions of normal variation are taken out."""
    pca = PCA(3, random_state=0).fit(known)
    return np.linalg.norm(new - pca.inverse_transform(pca.transform(new)), axis=1)


def mahalanobis(known: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Under the covariance of probabilistic PCA, as there are far more features than records."""
    pca = PCA(10, svd_solver="full").fit(known)
    inside = pca.transform(new)
    outside = new - pca.inverse_transform(inside)
    noise = pca.noise_variance_ * (len(known) - 10) / (known.shape[1] - 10)
    return np.sqrt((inside**2 / pca.explained_variance_).sum(axis=1) + (outside**2).sum(axis=1) / noise)


def baseline(distance: Callable[..., np.ndarray], records: np.ndarray, days: np.ndarray) -> Detector:
    """With a limit that is set as ours is, from held-out days."""
    known, held_out = log_spectra(records), np.zeros(len(records))
    for day in np.unique(days):
        held_out[days == day] = distance(known[days != day], known[days == day])
    limit = limit_for(held_out, days, FALSE_ALARM_RATE)
    return lambda new: distance(known, log_spectra(new)) > limit


METHODS: dict[str, Callable[[np.ndarray, np.ndarray], Detector]] = {
    "boltear": ours,
    "PCA residual": partial(baseline, pca_residual),
    "Mahalanobis": partial(baseline, mahalanobis),
}


def simulated_rates(unevenness: float, seed: int) -> Iterator[tuple[tuple[str, str], float, float]]:
    """For each choice of sensors and method: a mass, and the share of its records that are called changed."""
    random = np.random.default_rng([seed, int(unevenness)])
    days = np.repeat(np.arange(len(DAYS)), TRAINING_REPEATS)
    records = np.array([shake(DAYS[day]._replace(unevenness=unevenness), random).T for day in days])
    detectors = {(s, m): METHODS[m](records[:, SENSORS[s]], days) for s in SENSORS for m in METHODS}
    temperatures_c = [day.temperature_c for day in DAYS]
    for mass_g in MASSES_G:
        span = np.linspace(min(temperatures_c), max(temperatures_c), TESTS_PER_MASS)
        new = np.array([shake(State("", degrees, mass_g, unevenness), random).T for degrees in span])
        for (sensors, method), detector in detectors.items():
            yield (sensors, method), mass_g, float(detector(new[:, SENSORS[sensors]]).mean())


def score_simulated(seeds: int) -> None:
    print("Synthetic data: the share of records called changed, by added mass in grams.")
    for title, unevenness in ("Warmth softens all joints alike", 0.0), ("Warmth softens one end", 1.0):
        print(f"{title:32}", *(f"{mass:6g}" for mass in MASSES_G))
        rates: dict[tuple[str, str], dict[float, list[float]]] = defaultdict(lambda: defaultdict(list))
        for seed in range(seeds):
            for key, mass_g, rate in simulated_rates(unevenness, seed):
                rates[key][mass_g].append(rate)
        for (sensors, method), row in rates.items():
            print(f"  {sensors:12}{method:18}", *(f"{np.mean(own):6.0%}" for own in row.values()), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--healthy", default="baseline", help="the label of the undamaged state")
    parser.add_argument("--seeds", type=int, default=3, help="how many simulations to average")
    arguments = parser.parse_args()
    if arguments.folder:
        score_real(arguments.folder, arguments.healthy)
    else:
        score_simulated(arguments.seeds)


if __name__ == "__main__":
    main()
