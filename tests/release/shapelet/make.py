"""Write a shapelet model of each recipe, and what the release makes of new records with it."""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import scipy.signal

import boltear

PITCHES = {"intact": 0.11, "loose": 0.15}
NEW_PITCHES = 0.11, 0.125, 0.13, 0.135, 0.15, 0.3


def save_record(path, pitch, seed):
    """Two channels, of which the second rings."""
    values = np.random.RandomState(seed).normal(size=(300, 2))
    values[:, 1] = scipy.signal.lfilter([0.2], [1, -1.94 * np.cos(2 * np.pi * pitch), 0.97**2], values[:, 1])
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savetxt(path, values, "%.6f", ",", header="x,z", comments="")
    return path


def verdicts(model, folder):
    files = [save_record(folder / f"{n}.csv", pitch, 100 + n) for n, pitch in enumerate(NEW_PITCHES)]
    rows = boltear.classify(model, files, rate_hz=200)
    return [[row.verdict.label, row.verdict.confidence, row.verdict.details] for row in rows]


def main(out, folder):
    for seed in range(12):
        label = list(PITCHES)[seed % 2]
        save_record(folder / "data" / label / f"{seed}.csv", PITCHES[label], seed)
    expected = {}
    for recipe in "field", "paper":
        options = boltear.TrainOptions(recipe, candidates=48)
        model, _ = boltear.train(folder / "data", "shapelet", options, rate_hz=200)
        model.save(out / f"{recipe}.model")
        (found,) = boltear.inspect(out / f"{recipe}.model")
        expected[recipe] = {"facts": found.facts, "verdicts": verdicts(model, folder)}
    (out / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
