"""The shapelet paper's three test conditions on the simulated bridge, with accuracy by search time.

    python tools/shapelet_conditions.py [--seconds 0.1 0.3 1] [--recipes paper field] [--seed 0]

The data is synthetic. Each test trains on seven records a state, from one sensor, and scores the other three.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

import boltear
from boltear.demos.shapelet import RATE_HZ, STATES, TRAINING_REPEATS, simulate

# The paper's table 2: the states and the sensor of each test.
CONDITIONS = {
    "I": [(states, sensor) for sensor in (1, 6, 7, 12) for states in ("ci", "ce")],
    "II": [("ai", 2), ("ae", 3), ("bi", 5), ("be", 8), ("di", 11), ("de", 13)],
    "III": [("cefghi", 4)],
}


def lay_out(folder: Path, records: dict[str, list[np.ndarray]], states: str, sensor: int) -> None:
    for key in states:
        for repeat, record in enumerate(records[key]):
            part = folder / ("train" if repeat < TRAINING_REPEATS else "test") / STATES[key].label
            part.mkdir(parents=True, exist_ok=True)
            np.save(part / f"{repeat}.npy", record[:, sensor - 1])


def run_test(folder: Path, options: boltear.TrainOptions) -> tuple[float, float]:
    """The accuracy on the test records, and the number of candidates that the time allowed."""
    model, report = boltear.train(folder / "train", "shapelet", options, rate_hz=RATE_HZ)
    accuracy = boltear.evaluate(model, folder / "test", rate_hz=RATE_HZ).scores["accuracy"]
    return accuracy, report.scores["candidates"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seconds", type=float, nargs="+", default=[0.1, 0.3, 1], help="search times")
    parser.add_argument("--recipes", nargs="+", choices=["paper", "field"], default=["paper", "field"])
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    records = {key: list(simulate(key, arguments.seed)) for key in STATES}
    tests = [(condition, *test) for condition, tests in CONDITIONS.items() for test in tests]
    columns = {name: [condition == name for condition, _, _ in tests] for name in CONDITIONS}
    columns["+193.7 g"] = [states[1:] == "i" for _, states, _ in tests]
    columns["+23.5 g"] = [states[1:] == "e" for _, states, _ in tests]
    print("Synthetic data. Chance is 50%, and 17% in condition III. The last two columns regroup I and II.")
    print(f"{'recipe':8}{'seconds':>8}{'candidates':>12}", *(f"{name:>9}" for name in columns))
    with tempfile.TemporaryDirectory() as name:
        folders = [Path(name) / str(number) for number in range(len(tests))]
        for folder, (_, states, sensor) in zip(folders, tests, strict=True):
            lay_out(folder, records, states, sensor)
        for recipe in arguments.recipes:
            for seconds in arguments.seconds:
                options = boltear.TrainOptions(recipe, arguments.seed, time_budget_s=seconds)
                accuracy, candidates = np.array([run_test(folder, options) for folder in folders]).T
                cells = (f"{accuracy[chosen].mean():9.0%}" for chosen in columns.values())
                print(f"{recipe:8}{seconds:8g}{np.median(candidates):12.0f}", *cells, flush=True)


if __name__ == "__main__":
    main()
