"""Set the event rule from held-out sound: no false alarms first, then as many rattles as that allows."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import takewhile
from math import ceil

import numpy as np

from boltear.methods.sound.trial import Trial
from boltear.sound.events import peak_evidence
from boltear.sound.model import EventRule

WINDOWS_FRAMES = (16, 24, 32, 48, 64)
HOLD_FRAMES = 78  # bursts less than a second apart are one event
_NEVER = 2**28

# A node hears far more in a month than any training set holds, so its worst sound will score higher. The
# onset therefore spends some of the room above the worst held-out sound, and more if rattles leave room.
_HEADROOM_SPENT = 0.25
_RATTLES_SPENT = 0.02  # of those at 0 dB and above
_LOWEST_ONSET, _LOWEST_LASTING_ONSET = 0.4, 0.6  # of the full score
_STRESS_PASSING = 0.005  # of the altered and synthetic sounds, some of which really do rattle


def rule_at(window_frames: int, onset_score: int, lasting_onset: int = 0) -> EventRule:
    return EventRule(window_frames, onset_score, max(onset_score // 2, 1), HOLD_FRAMES, lasting_onset)


def calibrate(trial: Trial, stress: Sequence[np.ndarray], false_alarms_per_hour: float | None) -> EventRule:
    """`stress` holds the votes on altered and synthetic sounds without the target."""
    harmless = [hearing.votes for hearing in trial.noises], stress
    trees, allowed = trial.model.alarm.trees, (false_alarms_per_hour or 0) * trial.noise_hours
    peaks = [_peaks(trial, votes, rule_at(1, _NEVER, _NEVER))[1] for votes in harmless]
    lasting = _above(peaks, 256 * trees, _LOWEST_LASTING_ONSET)
    rules = []
    for window in WINDOWS_FRAMES:
        peaks = [_peaks(trial, votes, rule_at(window, _NEVER))[0] for votes in harmless]
        rule = rule_at(window, _above(peaks, window * trees, _LOWEST_ONSET), lasting)
        rules.append(_lowered(trial, rule, allowed) if false_alarms_per_hour else rule)
    excess = np.array([max(len(trial.false_alarms(rule)) - allowed, 0) for rule in rules])
    found = np.array([trial.found(trial.rattles, rule) for rule in rules]) - (excess > excess.min())
    # Of those that find about as many, the longest window is the hardest for a stray sound to fill.
    best = rules[np.flatnonzero(found >= found.max() - 0.01)[-1]]
    return best if false_alarms_per_hour else _raised(trial, best)


def _peaks(trial: Trial, votes: Sequence[np.ndarray], rule: EventRule) -> np.ndarray:
    """Each sound's highest score, and its highest lasting mean."""
    words = replace(trial.model, rule=rule).rule_words
    return np.array([(0, 0), *(peak_evidence(words, each) for each in votes)]).T


def _above(peaks: Sequence[np.ndarray], full: int, lowest_share: float) -> int:
    recorded, stressed = peaks
    worst = recorded.max()
    onset = worst + 1 + _HEADROOM_SPENT * (full - worst)
    return min(ceil(max(onset, np.quantile(stressed, 1 - _STRESS_PASSING) + 1, lowest_share * full)), full)


def _raised(trial: Trial, rule: EventRule) -> EventRule:
    """Half-way to where rattles begin to be missed, since new rattles will score lower too."""
    clear = [hearing for hearing in trial.rattles if hearing.snr_db is not None and hearing.snr_db >= 0]
    enough = trial.found(clear, rule) - _RATTLES_SPENT
    onsets = range(rule.onset_score, rule.window_frames * trial.model.alarm.trees, _step(trial, rule))
    knee = _last_passing(rule, onsets, lambda raised: trial.found(clear, raised) >= enough)
    return rule_at(rule.window_frames, (rule.onset_score + knee.onset_score) // 2, rule.lasting_onset)


def _lowered(trial: Trial, rule: EventRule, allowed: float) -> EventRule:
    onsets = range(rule.onset_score, 5 * _step(trial, rule), -_step(trial, rule))
    return _last_passing(rule, onsets, lambda lowered: len(trial.false_alarms(lowered)) <= allowed)


def _step(trial: Trial, rule: EventRule) -> int:
    return ceil(rule.window_frames * trial.model.alarm.trees / 50)


def _last_passing(rule: EventRule, onsets: range, passes: Callable[[EventRule], bool]) -> EventRule:
    rules = (rule_at(rule.window_frames, onset, rule.lasting_onset) for onset in onsets)
    return [rule, *takewhile(passes, rules)][-1]
