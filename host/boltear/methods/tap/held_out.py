"""Verdicts on joints that a model has not heard, and how they compare with the labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from boltear.learning.confusion import Confusion
from boltear.methods import Verdict
from boltear.methods.tap.folds import Unit, members
from boltear.methods.tap.levels import Levels
from boltear.methods.tap.reading import UNSURE
from boltear.methods.tap.table import TapTable
from boltear.progress import Progress
from boltear.recordings import Example


@dataclass(frozen=True, eq=False)
class Outcome:
    example: Example
    verdict: Verdict

    @property
    def tap_labels(self) -> list[str]:
        return [tap["label"] for tap in self.verdict.details["taps"]]

    @property
    def tap_times_s(self) -> np.ndarray:
        return np.array([tap["time_s"] for tap in self.verdict.details["taps"]])


def held_out_outcomes(table: TapTable, progress: Progress) -> tuple[Unit, list[Outcome], list[Outcome]]:
    """What was held out, the outcomes of the recordings, and those of their changed copies."""
    origins = table.origins
    unit, folds = origins.held_out(table.options.seed, usable=table.clear, least_taps=2)
    recorded: list[Outcome] = []
    changed: list[Outcome] = []
    for done, held in enumerate(folds):
        progress.step(f"Holding out {unit}s", done, len(folds))
        classifier = table.fit(~held)
        for take in members(origins.recording[held], origins.copy[held]):
            rows = np.flatnonzero(held)[take]
            outcome = Outcome(table.examples[origins.recording[rows[0]]], table.judge(classifier, rows))
            (changed if origins.copy[rows[0]] else recorded).append(outcome)
    return unit, recorded, changed


def score(outcomes: Sequence[Outcome], levels: Levels) -> dict[str, float]:
    """An unsure tap or verdict is never counted as right."""
    truth, called = _tap_pairs(outcomes)
    labels = np.array([outcome.example.label for outcome in outcomes])
    verdicts = np.array([outcome.verdict.label for outcome in outcomes])
    likeliest = np.array([outcome.verdict.details["likeliest"] for outcome in outcomes])
    scores = {
        # Held-out taps give each recording several verdicts.
        "recordings": len({outcome.example for outcome in outcomes}),
        "taps": len(truth),
        "tap_accuracy": _share(truth == called),
        "recording_accuracy": _share(verdicts == labels),
        "unsure_rate": _share(verdicts == UNSURE),
        "wrong_rate": _share((verdicts != labels) & (verdicts != UNSURE)),
        "likeliest_accuracy": _share(likeliest == labels),
    }
    if levels.loosest_first:
        loosest = levels.names[0]
        scores["loose_tap_accuracy"] = _share(
            ((truth == loosest) == (called == loosest)) & (called != UNSURE)
        )
        scores["loose_called_tighter"] = int(
            ((labels == loosest) & np.isin(verdicts, levels.names[1:])).sum()
        )
        scores["called_tighter"] = sum(_too_tight(outcome, levels) for outcome in outcomes)
    return scores


def _too_tight(outcome: Outcome, levels: Levels) -> bool:
    """An unsure verdict's "at least" is a claim too."""
    return (
        outcome.verdict.details["at_least"] in levels.names[levels.names.index(outcome.example.label) + 1 :]
    )


def tap_confusion(outcomes: Sequence[Outcome], levels: Levels) -> Confusion:
    return _confusion(levels, *_tap_pairs(outcomes))


def recording_confusion(outcomes: Sequence[Outcome], levels: Levels) -> Confusion:
    return _confusion(levels, *np.array([(o.example.label, o.verdict.label) for o in outcomes]).T)


def reliability(outcomes: Sequence[Outcome]) -> list[tuple[str, int, float, float]]:
    """For each band of confidence: the recordings in it, their mean confidence, and how many were right."""
    rated = [outcome for outcome in outcomes if outcome.verdict.confidence is not None]
    confidence = np.array([outcome.verdict.confidence for outcome in rated])
    right = np.array([outcome.verdict.details["likeliest"] == outcome.example.label for outcome in rated])
    band = np.digitize(confidence, [0.6, 0.8, 0.9])
    return [
        (name, int(inside.sum()), float(confidence[inside].mean()), _share(right[inside]))
        for index, name in enumerate(["below 0.6", "0.6 to 0.8", "0.8 to 0.9", "0.9 and over"])
        if (inside := band == index).any()
    ]


def _tap_pairs(outcomes: Sequence[Outcome]) -> np.ndarray:
    """The true labels of all taps, and the labels that they were given."""
    pairs = [(outcome.example.label, label) for outcome in outcomes for label in outcome.tap_labels]
    return np.array(pairs, str).reshape(-1, 2).T


def _confusion(levels: Levels, truth: np.ndarray, called: np.ndarray) -> Confusion:
    names = [*levels.names, UNSURE] if UNSURE in called else list(levels.names)
    return Confusion.of(names, *(np.array([names.index(name) for name in side]) for side in (truth, called)))


def _share(hits: np.ndarray) -> float:
    return float(hits.sum() / max(len(hits), 1))
