"""One question, "is it tighter than this level?", set from joints that the cues were not fitted to."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
import scipy

from boltear.methods.tap.field.cues import CUES

AGREEING_YES, _AGREEING_NO = 0.8, 2 / 3  # of the taps
_LEAST_SEPARATION = 2.0  # standard deviations between the levels, for a cue to be heard
_LEAST_GAP = 0.1  # of the gap between the joints that the cue was fitted to
_LEAST_SD = 0.15  # of the gap between the levels: the next joint differs more than a few suggest
_YES, _NO = 2 / 3, 0.45  # never nearer to halfway than this: a wrong yes costs more
_YES_SDS, _ONE_JOINT_SDS = 3.0, 5.0  # the spots of one joint differ less than joints do
_HEADROOM = 0.05
_FLOOR, _CEILING = 0.25, 0.6
# The rise is a tenth of a per cent, and the fit of the faces or a neighbour's torque can give as much.
_MAY_PASS = np.array([name != "rise" for name in CUES])
# A loose neighbour or a bad recording dulls the other cues, so they may be low on a tight joint.
_MAY_OBJECT = np.array([name in ("strike", "rise") for name in CUES])


@dataclass(frozen=True, eq=False)
class Answer:
    tighter: bool | None  # None if it is not sure
    conflict: bool  # whether one cue is plainly against the rest
    taps: np.ndarray  # whether each leans to yes
    leans: bool  # whether they do together
    chance: float  # of a yes, at even odds


@dataclass(frozen=True, eq=False)
class Question:
    """Works in tightness: 0 is where held-out joints of this level lay, and 1 those of the next."""

    origins: np.ndarray  # this and the next four are by cue
    gaps: np.ndarray
    weights: np.ndarray  # 0 for a cue that does not tell the levels apart
    floors: np.ndarray  # one cue below its floor forbids a yes, whatever the rest say
    ceilings: np.ndarray  # and one that may object forbids a no, above its ceiling
    yes: float
    no: float
    sd: float

    @classmethod
    def fit(cls, scores: np.ndarray, above: np.ndarray, usable: np.ndarray, one_joint: bool = False) -> Self:
        """From scores by recording and cue, and how many levels each recording lies above this one."""
        origins = scores[above == 0].mean(axis=0)
        gaps = scores[above == 1].mean(axis=0) - origins
        usable = usable & (gaps > _LEAST_GAP)
        gaps = np.where(usable, gaps, 1)
        each = (scores - origins) / gaps
        sd = _sd(each, above)
        weights = np.where(usable & (sd < 1 / _LEAST_SEPARATION), sd**-2, 0)
        tightness, passing = _combined(each, weights), _combined(each, weights * _MAY_PASS)
        highest_looser = np.quantile(passing[above <= 0], 0.99)
        return cls(
            origins,
            gaps,
            weights / (weights.sum() or 1),
            np.minimum(1 - 2 * sd, _FLOOR),
            np.maximum(np.quantile(each[above == 0], 0.99, axis=0) + _HEADROOM, _CEILING),
            float(
                max(
                    _YES,
                    (_ONE_JOINT_SDS if one_joint else _YES_SDS) * _sd(passing, above),
                    highest_looser + _HEADROOM,
                )
            ),
            min(_NO, float(np.quantile(tightness[above == 1], 0.05))),
            float(_sd(tightness, above)),
        )

    def __post_init__(self) -> None:
        shapes = [np.shape(getattr(self, field.name)) for field in fields(self)]
        if shapes != [(len(CUES),)] * 5 + [()] * 3 or not (self.gaps > 0).all() or self.sd <= 0:
            raise ValueError("a question's arrays do not fit its cues")

    @property
    def can_pass(self) -> bool:
        return bool((self.weights * _MAY_PASS).any())

    def ask(self, scores: np.ndarray, heard: np.ndarray) -> Answer:
        """From scores by tap and cue. A cue that is not `heard` is halfway."""
        each = np.where(heard, (scores - self.origins) / self.gaps, 0.5)
        cues, used = each.mean(axis=0), (self.weights > 0) & heard
        taps, passing = _combined(each, self.weights), _combined(cues, self.weights * _MAY_PASS)
        leans = bool(taps.mean() > 0.5)
        if leans:
            conflict = (cues < self.floors)[used].any()
            sure = passing >= self.yes and (taps > 0.5).mean() >= AGREEING_YES
        else:
            conflict = (cues > self.ceilings)[used & _MAY_OBJECT].any()
            sure = taps.mean() < self.no and (taps < 0.5).mean() >= _AGREEING_NO
        chance = 0.5 if conflict else scipy.special.expit((min(taps.mean(), passing) - 0.5) / self.sd**2)
        return Answer(leans if sure and not conflict else None, conflict, taps > 0.5, leans, float(chance))


def _combined(each: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted mean, or halfway if nothing has any weight."""
    return 0.5 + (each - 0.5) @ weights / (weights.sum() or 1)


def _sd(values: np.ndarray, above: np.ndarray) -> np.ndarray:
    variance = (values[above == 0].var(axis=0) + values[above == 1].var(axis=0)) / 2
    return np.maximum(np.sqrt(variance), _LEAST_SD)
