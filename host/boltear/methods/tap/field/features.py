"""What the field recipe measures of a tap, on a logarithmic scale of frequency.

There, temperature slides the whole spectrum along. A phone or a room tilts it, so each cue is a height over
the nearby spectrum, and never a level or a time.
"""

import numpy as np
import scipy

from boltear.methods.tap.spectra import decibels, power_spectra, unit_rows
from boltear.methods.tap.taps import LONGEST_RING_S, Features, Sound

RATE_HZ = 32_000
LEAD_S = 0.1  # of background, before the strike
STEP = 0.002  # from one frequency to the next
_ALL_HZ = 300 * np.exp(np.arange(np.log(14_400 / 300) / STEP) * STEP)
HZ = _ALL_HZ[_ALL_HZ < 7_500]  # a recording at 16 kHz ends here

_STRIKE_S = -0.003, 0.02  # the struck joint sounds first, and then the whole structure
_STRIKE_LOWEST_HZ = 1_500  # so short a sound resolves nothing lower
_EARLY_S = 0.003, 0.09  # the modes that bend the contact are heavily damped, and gone after this
_SETTLED_S = 0.02  # by now the strike's clipping is over
_PRE_ECHO_S = 0.02  # lossy audio smears the strike back this far
_LINE_DB = 3.0, 18.0  # a lower peak is the room's ripple, and a higher one says only where the hammer fell
_MASKED_DB = 6.0
_BANDS = 8


def clips_of(sound: Sound, time_s: np.ndarray) -> np.ndarray:
    return sound.clips(time_s - LEAD_S, LEAD_S + LONGEST_RING_S, RATE_HZ)


def measure(clips: np.ndarray, ring_s: float) -> Features:
    """Measure the first `ring_s` of each tap."""
    early, early_high = _spectra(clips, *_EARLY_S)
    ring, ring_high = _spectra(clips, _SETTLED_S, ring_s)
    early_db, ring_db = _level_db(early, 0.012), _level_db(ring, 0.012)
    strike_db = _level_db(_spectra(clips, *_STRIKE_S)[0][:, HZ > _STRIKE_LOWEST_HZ], 0.06)
    background_db = _level_db(_spectra(clips, -LEAD_S, -_PRE_ECHO_S)[0], 0.012)
    line_db = scipy.ndimage.maximum_filter1d(_over_surroundings(early_db), 3)
    balance_db = decibels(_bands(early))
    features = {
        "lines": line_db.clip(*_LINE_DB) - _LINE_DB[0],
        "strike": strike_db - scipy.ndimage.uniform_filter1d(strike_db, round(np.log(2) / STEP)),
        "pattern": unit_rows(_over_surroundings(ring_db)),
        "high pattern": unit_rows(_over_surroundings(_level_db(early_high, 0.015))),
        "sharpness": decibels(_bands(ring)) - _bands(ring_db),
        "modes": _modes(ring),
        "high modes": _modes(ring_high),
        "balance": balance_db - balance_db.mean(axis=1, keepdims=True),
        "treble": decibels(np.median(early_high, axis=1) / early.mean(axis=1)),
        "masked": (early_db < background_db + _MASKED_DB).mean(axis=1),
    }
    return {name: values.astype(np.float32) for name, values in features.items()}


def _spectra(clips: np.ndarray, start_s: float, end_s: float) -> list[np.ndarray]:
    """The mean power around each of HZ, and around each higher frequency, for each second of sound."""
    part = clips[:, round((LEAD_S + start_s) * RATE_HZ) : round((LEAD_S + end_s) * RATE_HZ)]
    size = 1 << part.shape[1].bit_length()
    power = power_spectra(part, size) / part.shape[1]
    # Low down, a step is part of a bin, and high up it is many: so difference the running total.
    edges = np.append(_ALL_HZ, _ALL_HZ[-1] * np.exp(STEP)) * np.exp(-STEP / 2) * size / RATE_HZ + 0.5
    bins = edges.astype(int)
    total = power.cumsum(axis=1)[:, bins - 1] + (edges - bins) * power[:, bins]
    return np.split(np.diff(total) / np.diff(edges), [len(HZ)], axis=1)


def _level_db(spectra: np.ndarray, width: float) -> np.ndarray:
    """Smoothed over this share of each frequency, between the half-power points."""
    return decibels(scipy.ndimage.gaussian_filter1d(spectra, width / STEP / 2.355))


def _over_surroundings(level_db: np.ndarray) -> np.ndarray:
    """Less the median of the third of an octave around, which a strong mode does not lift."""
    stride = 5
    coarse = scipy.ndimage.median_filter(level_db[:, ::stride], (1, round(0.25 / STEP / stride)))
    baseline = np.repeat(coarse, stride, axis=1)[:, : level_db.shape[1]]
    return level_db - scipy.ndimage.uniform_filter1d(baseline, 25)


def _modes(spectra: np.ndarray) -> np.ndarray:
    """Only the narrow peaks, whose frequencies are exact."""
    level_db = _level_db(spectra, 0.003)
    return unit_rows(level_db - scipy.ndimage.uniform_filter1d(level_db, round(0.026 / STEP)))


def _bands(values: np.ndarray) -> np.ndarray:
    return np.column_stack([band.mean(axis=1) for band in np.array_split(values, _BANDS, axis=1)])
