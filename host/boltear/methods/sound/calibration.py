"""Set the event rule from held-out sound: no false alarms first, then as many rattles as that allows."""

from collections.abc import Sequence
from math import ceil

import numpy as np

from boltear.methods.sound.model import EventRule
from boltear.methods.sound.trial import Trial

WINDOWS_FRAMES = (16, 24, 32, 48, 64)
HOLD_FRAMES = 78  # bursts less than a second apart are one event

# A node hears far more in a month than any training set holds, so its worst sound will score higher.
_HEADROOM_SPENT = 0.25
_LOWEST_ONSET = 0.4  # of the full score
_STRESS_PASSING = 0.005  # of the altered and synthetic sounds, some of which really do rattle


def rule_at(window_frames: int, onset_score: int) -> EventRule:
    return EventRule(window_frames, onset_score, max(onset_score // 2, 1), HOLD_FRAMES)


def calibrate(trial: Trial, stress: Sequence[np.ndarray], false_alarms_per_hour: float | None) -> EventRule:
    """`stress` holds the votes on altered and synthetic sounds without the target."""
    rules = [
        _within_rate(trial, window, false_alarms_per_hour)
        if false_alarms_per_hour
        else _with_headroom(trial, stress, window)
        for window in WINDOWS_FRAMES
    ]
    allowed = (false_alarms_per_hour or 0) * trial.noise_hours
    excess = np.array([max(len(trial.false_alarms(rule)) - allowed, 0) for rule in rules])
    found = np.array([trial.found(trial.rattles, rule) for rule in rules]) - (excess > excess.min())
    # Of those that find about as many, the longest window is the hardest for a stray sound to fill.
    return rules[np.flatnonzero(found >= found.max() - 0.01)[-1]]


def _peak_scores(votes: Sequence[np.ndarray], window: int) -> np.ndarray:
    return np.array([0, *(np.convolve(each, np.ones(window, int)).max() for each in votes if len(each))])


def _with_headroom(trial: Trial, stress: Sequence[np.ndarray], window: int) -> EventRule:
    full = window * trial.trees
    worst = _peak_scores([hearing.votes for hearing in trial.noises], window).max()
    stressed = np.quantile(_peak_scores(stress, window), 1 - _STRESS_PASSING)
    onset = max(worst + 1 + _HEADROOM_SPENT * (full - worst), stressed + 1, _LOWEST_ONSET * full)
    return rule_at(window, min(ceil(onset), full))


def _within_rate(trial: Trial, window: int, per_hour: float) -> EventRule:
    """Lower the onset while the held-out false alarms stay within the rate."""
    full, allowed = window * trial.trees, per_hour * trial.noise_hours
    rule = rule_at(window, full)
    for share in np.arange(0.98, 0.1, -0.02):
        lower = rule_at(window, ceil(share * full))
        if len(trial.false_alarms(lower)) > allowed:
            break
        rule = lower
    return rule
