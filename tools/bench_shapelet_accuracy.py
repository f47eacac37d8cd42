"""Accuracy of both shapelet recipes on UCR and UEA sets, beside the published Shapelet Transform's.

    python tools/bench_shapelet_accuracy.py DATA/ucr [--seeds 5] [--training-only]

The folder holds NAME.npz files with X_train, y_train, X_test and y_test.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

import boltear
from boltear.methods import Recipe

# Middlehurst, Schäfer and Bagnall (tsml-eval), on the archive's own splits.
PUBLISHED = {
    "BasicMotions": 0.975,
    "Coffee": 0.964,
    "GunPoint": 1.000,
    "ItalyPowerDemand": 0.962,
    "SonyAIBORobotSurface1": 0.945,
    "Trace": 1.000,
}
RECIPES: tuple[Recipe, ...] = "field", "paper"


def lay_out(archive: Path, split: str, folder: Path) -> Path:
    """Write one split as LABEL/FILE, with a column for each channel."""
    with np.load(archive) as arrays:
        for number, (record, label) in enumerate(
            zip(arrays[f"X_{split}"], arrays[f"y_{split}"], strict=True)
        ):
            path = folder / split / str(label) / f"{number:04}.npy"
            path.parent.mkdir(parents=True, exist_ok=True)
            np.save(path, record.T)
    return folder / split


def accuracy(train: Path, test: Path | None, recipe: Recipe, seed: int) -> tuple[float, float]:
    """By the likeliest label, and the share of records that are unlike their state."""
    model, report = boltear.train(train, "shapelet", boltear.TrainOptions(recipe, seed))
    if not test:
        return report.scores["held_out_accuracy"], report.scores["held_out_false_alarm_rate"]
    scores = boltear.evaluate(model, test).scores
    return scores["accuracy"], scores["unsure_rate"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=5, help="how many to average, from 0")
    parser.add_argument(
        "--training-only",
        action="store_true",
        help="cross-validate on the training splits: for choosing defaults",
    )
    arguments = parser.parse_args()
    archives = sorted(arguments.folder.glob("*.npz"))
    if not archives:
        parser.error(f"{arguments.folder} holds no .npz files")
    print(f"{'set':24}{'field':>8}{'paper':>8}{'published':>11}{'unsure':>8}")
    scores = np.zeros((len(archives), len(RECIPES), arguments.seeds))
    published = [np.nan if arguments.training_only else PUBLISHED.get(a.stem, np.nan) for a in archives]
    for archive, row, theirs in zip(archives, scores, published, strict=True):
        with tempfile.TemporaryDirectory() as folder:
            train = lay_out(archive, "train", Path(folder))
            test = None if arguments.training_only else lay_out(archive, "test", Path(folder))
            runs = [[accuracy(train, test, r, seed) for seed in range(arguments.seeds)] for r in RECIPES]
        row[:], unsure = np.array(runs).transpose(2, 0, 1)
        cells = f"{row[0].mean():8.3f}{row[1].mean():8.3f}{theirs:11.3f}{unsure[0].mean():8.3f}"
        print(f"{archive.stem:24}{cells}", flush=True)
    print(f"{'mean':24}{scores[:, 0].mean():8.3f}{scores[:, 1].mean():8.3f}{np.mean(published):11.3f}")
    for recipe, means in zip(RECIPES, scores.mean(axis=0), strict=True):
        print(f"{recipe} mean by seed:", *(f"{mean:.4f}" for mean in means))


if __name__ == "__main__":
    main()
