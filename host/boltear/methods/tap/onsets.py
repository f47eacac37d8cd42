"""Find the hammer taps in a recording. Every test is a ratio of levels, so gain does not matter."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from boltear.methods.tap.spectra import (
    RATE_HZ,
    TOP_HZ,
    band_means,
    decibels,
    power_spectra,
    smoothed,
    unit_rows,
)

_FRAME, _HOP = 128, 32  # 8 ms, every 2 ms
_BLOCK_FRAMES = 4096
_LEAD = RATE_HZ // 10  # silence before and after the signal lets every frame look back and ahead
_BAND_EDGES_HZ = np.array([250, 750, 1250, 2000, 2750, 3750, 5250, TOP_HZ])
_FLOOR = 1e-9  # of the loudest frame: keeps digital silence finite

_RISE_DB = 8.0  # over the moments before, in half of the bands
_CLEAN_RISE_DB = 20.0
_LIMITER_SWELL_DB = 9.0  # a phone's limiter squashes the strike, then lets the ring grow this much
_BACKGROUND_DB = 30.0  # this far below a strike, what wavers is the background
_WAVER_DB = 3.5  # a smooth fall changes by less from one 40 ms to the next
_ALIKE = 0.5  # correlation of fine spectra: about 0.85 between taps, and 0.2 between syllables
_PEERS = 2  # among many syllables, a pair may match by chance
_QUIETEST_DB = 15.0  # below the recording's firm taps
_BOUNCE_S = 0.15  # an impact this soon after a tap is the hammer bouncing
_LATE_BOUNCE_S, _WEAKER_DB = 0.3, 6.0  # a slower bounce is told by being weaker


def find_taps(signal: np.ndarray) -> np.ndarray:
    """The first sample of each tap, in a signal at RATE_HZ."""
    if len(signal) < _LEAD or signal.min() == signal.max():
        return np.zeros(0, int)
    signal = signal - signal.mean()
    padded = np.pad(signal / np.abs(signal).max(), (_LEAD, RATE_HZ))
    bands = _band_power(padded)
    # Where the recording stops, its last sample makes a click.
    last = (_LEAD + len(signal) - 2 * _FRAME) // _HOP - _frames(0.012)
    bands = bands[:, _lively(bands[_LEAD // _HOP : last])]
    frames = _sudden_rises(bands)
    frames = _impacts(padded, bands, frames[frames < last])
    if not len(frames):
        return frames
    power = bands.sum(axis=1)
    level_db = _level_db(power, frames, 0, 0.05)
    # The third loudest stands for the firm taps, so that one dropped tool does not hide them.
    firm_db = max(np.sort(level_db)[-3:][0], level_db.max() - _QUIETEST_DB)
    loud = level_db > firm_db - _QUIETEST_DB
    attacks = np.array([_attack(power, frame) for frame in _without_bounces(frames[loud], level_db[loud])])
    return np.maximum(attacks * _HOP + _FRAME // 2 - _LEAD, 0)


def _band_power(signal: np.ndarray) -> np.ndarray:
    """Power by frame and band."""
    frames = sliding_window_view(signal, _FRAME)[::_HOP]
    window = np.hanning(_FRAME).astype(np.float32)
    blocks = (frames[start : start + _BLOCK_FRAMES] for start in range(0, len(frames), _BLOCK_FRAMES))
    bands = np.concatenate(
        [band_means(np.abs(np.fft.rfft(block * window)) ** 2, _BAND_EDGES_HZ) for block in blocks]
    )
    return bands + _FLOOR * bands.max() + 1e-30


def _lively(bands: np.ndarray) -> np.ndarray:
    """The bands in which anything stands well above the background, or failing that, the best one."""
    peak = sliding_window_view(bands, _frames(0.05), axis=0).mean(axis=2).max(axis=0)
    range_db = decibels(peak / np.median(bands, axis=0))
    # The lowest band is a last resort, for wind, handling thumps and the vowels of speech lie there.
    lively = 1 + np.flatnonzero(range_db[1:] > _CLEAN_RISE_DB)
    return lively if len(lively) else np.array([range_db.argmax()])


def _sudden_rises(bands: np.ndarray) -> np.ndarray:
    """Frames at which most bands jump. The gap allows for the pre-echo of lossy audio."""
    after, gap, before = _frames(0.012), _frames(0.012), _frames(0.03)
    ahead = sliding_window_view(bands, after, axis=0).mean(axis=2)[gap + before :]
    behind = sliding_window_view(bands, before, axis=0).mean(axis=2)[: len(ahead)]
    rising = np.median(decibels(ahead / behind), axis=1) > _RISE_DB
    stretches = np.flatnonzero(np.diff(rising, prepend=False, append=False)).reshape(-1, 2)
    # Within each stretch that rises, the impact is where the power gains most.
    gain = (ahead - behind).sum(axis=1)
    return np.array([gap + before + start + gain[start:end].argmax() for start, end in stretches], int)


def _impacts(signal: np.ndarray, bands: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """The rises that are blows: those that ring down or repeat, or failing that, clean strikes."""
    frames = frames[_peaks_at_once(bands, frames)]
    rings, clean = _rings_down(bands, frames), _strikes_cleanly(bands, frames)
    repeats = _peers(signal, frames * _HOP) >= _PEERS
    # Among taps that repeat, a dull one-off is a knock. But a rattling joint may never sound the same twice.
    mostly_repeats = repeats.sum() > (clean & ~repeats).sum()
    return frames[rings | repeats if mostly_repeats else rings | repeats | clean]


def _peaks_at_once(bands: np.ndarray, frames: np.ndarray) -> np.ndarray:
    first_db, later_db = _course_db(bands, frames)
    swell_db = np.median(later_db[:3].max(axis=0) - first_db, axis=1)
    # Whatever is there when the recording starts seems to rise. A tap outlasts that click, then dies.
    fade_db = np.median(first_db - later_db.min(axis=0), axis=1)
    dies_slowly = (fade_db > _CLEAN_RISE_DB) & (swell_db > -_CLEAN_RISE_DB)
    return (swell_db < _LIMITER_SWELL_DB) & ((frames * _HOP > _LEAD + _FRAME) | dies_slowly)


def _rings_down(bands: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """Clipping flattens the strike and scrambles the spectrum, but leaves a long fall that bands share."""
    first_db, later_db = _course_db(bands, frames)
    rise_db = np.median(first_db - _level_db(bands, frames, -0.06, -0.02), axis=1)
    falls_db = -np.diff(later_db[2:], axis=0)
    smooth = np.abs(falls_db).mean(axis=(0, 2)) < _WAVER_DB
    return (rise_db > 2 * _RISE_DB) & smooth & (np.median(falls_db.sum(axis=0), axis=1) > _WEAKER_DB)


def _strikes_cleanly(bands: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """After a consonant's burst comes a vowel. After a blow, the level only falls."""
    first_db, later_db = _course_db(bands, frames)
    step_db = np.median(_level_db(bands, frames, 0, 0.008) - _level_db(bands, frames, -0.014, -0.006), axis=1)
    audible_db = np.maximum([first_db, *later_db[:5]], first_db - _BACKGROUND_DB)
    regrowth_db = np.median((audible_db - np.minimum.accumulate(audible_db)).max(axis=0), axis=1)
    fade_db = np.median(first_db - later_db.min(axis=0), axis=1)
    return (step_db > _CLEAN_RISE_DB) & (regrowth_db < _WAVER_DB) & (fade_db > _WEAKER_DB)


def _course_db(bands: np.ndarray, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """By rise and band, the level of the first 20 ms. Then the same for each 40 ms up to half a second."""
    later_db = [_level_db(bands, frames, start_s, start_s + 0.04) for start_s in np.arange(0.02, 0.5, 0.04)]
    return _level_db(bands, frames, 0, 0.02), np.array(later_db)


def _peers(signal: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """How many of the other sounds share each one's fine spectrum. Modes recur; syllables do not."""
    length = RATE_HZ // 10
    level_db = decibels(power_spectra(sliding_window_view(signal, length)[starts], 2048))
    lines = band_means(level_db - smoothed(level_db, 500), np.arange(_BAND_EDGES_HZ[1], TOP_HZ, 16))
    lines = unit_rows(lines)
    apart = np.abs(starts[:, None] - starts) > 2 * length
    return ((lines @ lines.T > _ALIKE) & apart).sum(axis=1)


def _without_bounces(frames: np.ndarray, level_db: np.ndarray) -> list[int]:
    taps: list[int] = []
    tap_db, previous = 0.0, -np.inf
    for frame, impact_db in zip(frames, level_db, strict=True):
        soon = bool(taps) and frame - taps[-1] < _frames(_BOUNCE_S)
        weaker = impact_db < tap_db - _WEAKER_DB and frame - previous < _frames(_LATE_BOUNCE_S)
        if soon and impact_db > tap_db + _WEAKER_DB:
            taps[-1], tap_db = frame, impact_db  # the hammer grazed the joint before it struck
        elif not (soon or weaker):
            taps.append(frame)
            tap_db = impact_db
        previous = frame
    return taps


def _attack(power: np.ndarray, frame: int) -> int:
    """The first frame of a tap that comes within 10 dB of its peak."""
    start = frame - _frames(0.02)
    nearby = power[start : frame + _frames(0.012)]
    return start + int((nearby > nearby.max() / 10).argmax())


def _level_db(power: np.ndarray, frames: np.ndarray, start_s: float, end_s: float) -> np.ndarray:
    """The mean level over a span of time relative to each frame."""
    return decibels(power[frames[:, None] + np.arange(_frames(start_s), _frames(end_s))].mean(axis=1))


def _frames(seconds: float) -> int:
    return round(seconds * RATE_HZ / _HOP)
