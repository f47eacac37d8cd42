"""The paper's classifier: from the tightest level down, a Gaussian discriminant and an SVM vote."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import scipy

from boltear.methods.tap import stored
from boltear.methods.tap.folds import Origins
from boltear.methods.tap.paper import features as chain
from boltear.methods.tap.reading import in_series
from boltear.methods.tap.taps import Features, Sound

KEPT_MFCCS = 10
_GAMMAS = (0.25, 0.5, 1.0, 2.0)  # the paper reports its best accuracy for gamma up to 2.16
_GAIN_BINS = 10
_LEAST_SHARPNESS = 0.05  # calibration may flatten the vote, but not undo it
_PRIOR_SD = 3.0  # of that sharpness: a few recordings cannot justify certainty, however well they separate


@dataclass(frozen=True, eq=False)
class Gaussian:
    """Equations 8 to 11. With one covariance for both classes, the log odds are linear."""

    direction: np.ndarray
    offset: float

    @classmethod
    def fit(cls, values: np.ndarray, truth: np.ndarray) -> Self:
        from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Only one sample available")
            fitted = LinearDiscriminantAnalysis("lsqr").fit(values, truth)
        return cls(fitted.coef_[0], -float(fitted.intercept_[0]))

    def probability(self, values: np.ndarray) -> np.ndarray:
        return scipy.special.expit(values @ self.direction - self.offset)


@dataclass(frozen=True, eq=False)
class Svm:
    """An RBF machine on the MFCCs of highest gain ratio, each scaled to run from 0 to 1."""

    kept: np.ndarray
    low: np.ndarray
    span: np.ndarray
    gamma: float
    vectors: np.ndarray
    coefficients: np.ndarray
    intercept: float

    @classmethod
    def fit(cls, values: np.ndarray, truth: np.ndarray, gamma: float) -> Self:
        from sklearn.svm import SVC

        ratios = np.array([gain_ratio(column, truth) for column in values.T])
        kept = np.sort(np.argsort(-ratios, kind="stable")[:KEPT_MFCCS])
        low, span = values[:, kept].min(axis=0), np.ptp(values[:, kept], axis=0) + 1e-9
        svc = SVC(gamma=gamma).fit((values[:, kept] - low) / span, truth)
        return cls(kept, low, span, gamma, svc.support_vectors_, svc.dual_coef_[0], float(svc.intercept_[0]))

    def margin(self, values: np.ndarray) -> np.ndarray:
        scaled = (values[:, self.kept] - self.low) / self.span
        squares = (scaled**2).sum(axis=1)[:, None] + (self.vectors**2).sum(axis=1)
        return (
            np.exp(-self.gamma * (squares - 2 * scaled @ self.vectors.T)) @ self.coefficients + self.intercept
        )

    def probability(self, values: np.ndarray) -> np.ndarray:
        return scipy.special.expit(2 * self.margin(values))


def gain_ratio(values: np.ndarray, truth: np.ndarray) -> float:
    """What a feature's bin tells of the class, over the entropy of the bins themselves."""
    counts = np.histogram2d(values, truth.astype(int), bins=(_GAIN_BINS, 2))[0]
    split = _entropy(counts.sum(axis=1))
    return (split + _entropy(counts.sum(axis=0)) - _entropy(counts)) / split if split else 0.0


def _entropy(counts: np.ndarray) -> float:
    return float(scipy.special.entr(counts / counts.sum()).sum())


def calibration(scores: np.ndarray, truth: np.ndarray, recording: np.ndarray) -> float:
    """The factor that turns scores into the log odds of `truth`.

    Taps of one recording are near copies, so each recording counts once. The two sides count alike: how many
    loose joints were recorded for training says nothing of how many there are on site.
    """
    from sklearn.linear_model import LogisticRegression

    share = 1 / np.bincount(recording)[recording]
    share *= share.sum() / 2 / np.where(truth, share[truth].sum(), share[~truth].sum())
    fitted = LogisticRegression(C=_PRIOR_SD**2, fit_intercept=False).fit(scores[:, None], truth, share)
    return float(fitted.coef_[0, 0])


@dataclass(frozen=True, eq=False)
class Vote:
    """Votes are probabilities: of two yes-or-no voters, the more accurate would always win."""

    accuracies: np.ndarray  # of the discriminant and the SVM, on held-out training taps
    sharpness: float  # calibrates the result

    def log_odds(self, gaussian: np.ndarray, svm: np.ndarray) -> np.ndarray:
        share = np.average([gaussian, svm], axis=0, weights=self.accuracies + 1e-9).clip(1e-6, 1 - 1e-6)
        return self.sharpness * np.log(share / (1 - share))


@dataclass(frozen=True, eq=False)
class Stage:
    gaussian: Gaussian
    svm: Svm
    vote: Vote

    @classmethod
    def fit(cls, entropy: np.ndarray, mfcc: np.ndarray, origins: Origins, seed: int) -> Self:
        """Tell the tightest of these taps' levels from the looser ones."""
        looser = origins.level < origins.level.max()
        gaussian, svms = np.zeros(len(looser)), np.zeros((len(_GAMMAS), len(looser)))
        for held in origins.held_out(seed)[1]:
            gaussian[held] = Gaussian.fit(entropy[~held], looser[~held]).probability(entropy[held])
            for svm, gamma in zip(svms, _GAMMAS, strict=True):
                svm[held] = Svm.fit(mfcc[~held], looser[~held], gamma).probability(mfcc[held])
        best = int(((svms > 0.5) == looser).mean(axis=1).argmax())
        accuracies = ((np.array([gaussian, svms[best]]) > 0.5) == looser).mean(axis=1)
        log_odds = Vote(accuracies, 1.0).log_odds(gaussian, svms[best])
        sharpness = max(calibration(log_odds, looser, origins.recording), _LEAST_SHARPNESS)
        return cls(
            Gaussian.fit(entropy, looser), Svm.fit(mfcc, looser, _GAMMAS[best]), Vote(accuracies, sharpness)
        )

    def looser(self, features: Features) -> np.ndarray:
        votes = self.gaussian.probability(features["entropy"]), self.svm.probability(features["mfcc"])
        return scipy.special.expit(self.vote.log_odds(*votes))


@dataclass(frozen=True, eq=False)
class PaperSeries:
    stages: Sequence[Stage]  # tightest first

    @classmethod
    def fit(cls, features: Features, origins: Origins, seed: int) -> Self:
        reached = (origins.level <= level for level in range(origins.level.max(), 0, -1))
        return cls(
            [Stage.fit(features["entropy"][m], features["mfcc"][m], origins[m], seed) for m in reached]
        )

    @staticmethod
    def measure(sound: Sound, time_s: np.ndarray) -> Features:
        return chain.measure(sound.at(chain.RATE_HZ), time_s)

    def predict(self, features: Features) -> tuple[np.ndarray, np.ndarray]:
        """Each tap's level, and its chances by level. A tap stops where it is first not called looser."""
        looser = np.column_stack([stage.looser(features) for stage in self.stages])
        return len(self.stages) - (looser > 0.5).cumprod(axis=1).sum(axis=1), in_series(looser)[:, ::-1]

    def describe(self, labels: Sequence[str]) -> list[dict[str, Any]]:
        return [
            {
                "question": f"looser than {label}?",
                "GDA accuracy": round(float(stage.vote.accuracies[0]), 3),
                "SVM accuracy": round(float(stage.vote.accuracies[1]), 3),
                "gamma": float(stage.svm.gamma),
                "MFCCs kept": (stage.svm.kept + 1).tolist(),
            }
            for label, stage in zip(reversed(labels), self.stages, strict=False)
        ]

    def to_arrays(self) -> dict[str, np.ndarray]:
        arrays: dict[str, np.ndarray] = {}
        for index, stage in enumerate(self.stages):
            for name in _PARTS:
                arrays |= stored.to_arrays(f"stage{index}_{name}", getattr(stage, name))
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], levels: int) -> Self:
        return cls(
            [
                Stage(
                    *(
                        stored.from_arrays(f"stage{index}_{name}", kind, arrays)
                        for name, kind in _PARTS.items()
                    )
                )
                for index in range(levels - 1)
            ]
        )


_PARTS: dict[str, type[Any]] = {"gaussian": Gaussian, "svm": Svm, "vote": Vote}
