"""Synthetic sounds of a site. Each takes a generator and a length in samples, and no two come out alike."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from boltear_core.framing import RATE_HZ

Response = Callable[[np.ndarray], np.ndarray]  # gain by frequency in Hz

_VOWELS_HZ = (730, 1090, 2440), (270, 2290, 3010), (300, 870, 2240), (530, 1840, 2480), (570, 840, 2410)


def scaled(sound: np.ndarray, level_db: float = 0) -> np.ndarray:
    """The sound at this RMS level, where 0 dB is 1."""
    return sound * (10 ** (level_db / 20) / (np.sqrt(np.mean(sound**2)) + 1e-12))


def fades(count: int, fade_s: float) -> np.ndarray:
    ramp = (np.arange(count) + 1) / (fade_s * RATE_HZ)
    return np.minimum(np.minimum(ramp, ramp[::-1]), 1)


def vibrator(rng: Generator, count: int, turns_hz: float) -> np.ndarray:
    """An eccentric motor on a tight structure: hum, a whine, and a rumble that follows each turn."""
    turns = _cycles(turns_hz * (1 + 0.004 * _wander(rng, count, 1)))
    hum = sum(rng.uniform(0.3, 1) / order * _sine(order * turns + rng.random()) for order in range(1, 13))
    whine = rng.uniform(0.02, 0.08) * _sine(rng.integers(18, 40) * turns)
    rumble = _noise(rng, count, _low_pass(rng.uniform(200, 500), 1.5)) * (1 + 0.5 * _sine(turns))
    return hum + whine + rng.uniform(0.15, 0.35) * rumble


def rattle(
    rng: Generator, count: int, turns_hz: float, modes_hz: np.ndarray, quality: tuple[int, int] = (150, 600)
) -> np.ndarray:
    """A loose bolt is thrown against its hole on most half turns, bounces, and rings the member's modes."""
    beats_s = np.arange(0, count / RATE_HZ, 0.5 / turns_hz)
    beats_s = beats_s[rng.random(len(beats_s)) < rng.uniform(0.5, 0.85)]
    ring_s = _seconds(RATE_HZ // 8)
    decays_s = rng.uniform(*quality, len(modes_hz)) / (np.pi * modes_hz)  # from each mode's quality factor
    modes = _sine(np.outer(modes_hz, ring_s)) * np.exp(-ring_s / decays_s[:, None])
    sound = np.zeros(count)
    for contact in np.array_split(rng.permutation(beats_s), 3):  # each point of contact favours other modes
        times_s, forces = contact + rng.normal(0, 0.001, len(contact)), rng.lognormal(0, 0.4, len(contact))
        bounces_s = times_s + rng.uniform(0.002, 0.007, len(contact))
        ring = scaled(rng.lognormal(0, 0.5, len(modes)) @ modes)
        click = 4 * rng.normal(size=len(ring_s)) * np.exp(-ring_s / 0.0006)
        sound += _struck(count, np.r_[times_s, bounces_s], np.r_[forces, 0.4 * forces], ring + click)
    return sound


def cicada(rng: Generator, count: int) -> np.ndarray:
    song = _noise(rng, count, _peak(rng.uniform(3500, 7000), rng.uniform(250, 700), 2))
    buzz = (1 + _sine(rng.uniform(120, 400) * _seconds(count))) ** 2
    return song * buzz * (1.3 + _sine(rng.uniform(0.5, 6) * _seconds(count) + rng.random()))


def construction(rng: Generator, count: int) -> np.ndarray:
    """An engine that revs, and a hammer on timber or concrete."""
    firing = _cycles(rng.uniform(60, 160) * np.exp(0.12 * _wander(rng, count, 1.5))) % 1
    exhaust = np.exp(-8 * firing) * (1 + 0.5 * rng.normal(size=count))
    engine = _filtered(exhaust - exhaust.mean(), _low_pass(rng.uniform(900, 2500), 1.5))
    blow = _noise(rng, 3000, _peak(rng.uniform(300, 1200), 400, 1.2)) * np.exp(-_seconds(3000) / 0.02)
    blows_s = np.arange(rng.uniform(0, 0.5), count / RATE_HZ, rng.uniform(0.25, 0.8))
    return scaled(engine) + _struck(count, blows_s, rng.uniform(2, 5, len(blows_s)), blow)


def wind(rng: Generator, count: int) -> np.ndarray:
    gusts = _wander(rng, count, rng.uniform(0.5, 1.5))
    roar = _noise(rng, count, _low_pass(rng.uniform(200, 700), rng.uniform(1.2, 2)))
    whistle = _noise(rng, count, _low_pass(25, 2)) * _sine(
        _cycles(rng.uniform(400, 1100) * np.exp(gusts / 8))
    )
    return (roar + rng.uniform(0.1, 0.7) * whistle) * np.exp(0.5 * gusts)


def thunder(rng: Generator, count: int) -> np.ndarray:
    sound = 0.1 * _noise(rng, count, _low_pass(120, 2))
    for start in range(rng.integers(RATE_HZ // 2), count, round(rng.uniform(1.8, 3) * RATE_HZ)):
        after_s = _seconds(count - start)
        crack = _noise(rng, len(after_s), _low_pass(rng.uniform(600, 1500), 2)) * np.exp(-after_s / 0.15)
        roll = _noise(rng, len(after_s), _low_pass(rng.uniform(90, 250), 2)) * np.exp(-after_s / 1.2)
        sound[start:] += (crack + roll * np.exp(0.5 * _wander(rng, len(after_s), 8))) * fades(len(roll), 0.02)
    return sound


def birdsong(rng: Generator, count: int) -> np.ndarray:
    pitch_hz, note_s = rng.uniform(2000, 5000), rng.uniform(0.05, 0.2)

    def note(length: int) -> np.ndarray:
        trill = rng.uniform(0, 0.06) * _sine(rng.uniform(20, 70) * _seconds(length))
        cycles = _cycles(pitch_hz * _glide(rng, length, 0.3) * np.exp(trill))
        return _sine(cycles) * np.hanning(length) * rng.uniform(0.4, 1)

    return _phrases(rng, count, note, note_s) + 0.01 * _noise(rng, count, _low_pass(500, 1))


def rain(rng: Generator, count: int) -> np.ndarray:
    sound = _noise(rng, count, _peak(rng.uniform(800, 3000), rng.uniform(1500, 4000), 0.7))
    for _ in range(4):  # sizes of drop
        drop = _noise(rng, 200, _peak(rng.uniform(800, 6000), 1200, 1)) * np.exp(-_seconds(200) / 0.0012)
        times_s = rng.uniform(0, count / RATE_HZ, round(rng.uniform(3, 25) * count / RATE_HZ))
        sound += _struck(count, times_s, rng.exponential(2, len(times_s)), drop)
    return sound


def speech(rng: Generator, count: int) -> np.ndarray:
    """Vowels from a buzzing source and three formants, some with a hissed consonant ahead."""
    pitch_hz, tract = rng.uniform(95, 240), rng.uniform(0.9, 1.2)

    def syllable(length: int) -> np.ndarray:
        glottis = _cycles(pitch_hz * _glide(rng, length, 0.15)) % 1 - 0.5
        formants = [_peak(tract * centre_hz, 70, 1) for centre_hz in rng.choice(_VOWELS_HZ)]
        vowel = _filtered(glottis, lambda hz: np.sum([formant(hz) for formant in formants], axis=0))
        sound = scaled(vowel) * fades(length, 0.04) * rng.uniform(0.4, 1)
        if rng.random() < 0.3:
            hiss = _noise(rng, length // 3, _peak(rng.uniform(3500, 6500), 1200, 2))
            sound[: len(hiss)] = 0.15 * hiss * np.hanning(len(hiss))
        return sound

    return _phrases(rng, count, syllable, 0.2) + 0.01 * _noise(rng, count, _low_pass(300, 1))


def _phrases(rng: Generator, count: int, make: Callable[[int], np.ndarray], typical_s: float) -> np.ndarray:
    """Short sounds one after another, with a longer pause now and then."""
    sound, start = np.zeros(count), 0
    while start < count:
        piece = make(round(typical_s * rng.uniform(0.6, 1.5) * RATE_HZ))[: count - start]
        sound[start : start + len(piece)] = piece
        pause_s = rng.uniform(0.2, 0.5) if rng.random() < 0.15 else rng.uniform(0, 0.06)
        start += len(piece) + round(pause_s * RATE_HZ)
    return sound


def _struck(count: int, times_s: np.ndarray, forces: np.ndarray, ring: np.ndarray) -> np.ndarray:
    sound = np.zeros(count + len(ring))
    for start, force in zip((times_s * RATE_HZ).astype(int).clip(0, count), forces, strict=True):
        sound[start : start + len(ring)] += force * ring
    return sound[:count]


def _noise(rng: Generator, count: int, response: Response) -> np.ndarray:
    return scaled(_filtered(rng.normal(size=count), response))


def _filtered(sound: np.ndarray, response: Response) -> np.ndarray:
    padded = 1 << len(sound).bit_length()  # other lengths can be many times slower
    gains = response(np.fft.rfftfreq(padded, 1 / RATE_HZ))
    return np.fft.irfft(np.fft.rfft(sound, padded) * gains)[: len(sound)]


def _low_pass(corner_hz: float, order: float) -> Response:
    return _peak(0, corner_hz, order)


def _peak(centre_hz: float, half_width_hz: float, order: float) -> Response:
    return lambda hz: (1 + ((hz - centre_hz) / half_width_hz) ** 2) ** (-order / 2)


def _wander(rng: Generator, count: int, changes_hz: float) -> np.ndarray:
    """A random curve that strays from zero by about 1."""
    knots = rng.normal(size=int(count / RATE_HZ * changes_hz) + 2)
    return np.interp(_seconds(count) * changes_hz, np.arange(len(knots)), knots)


def _glide(rng: Generator, count: int, reach: float) -> np.ndarray:
    """A factor on pitch that slides between two values near 1."""
    return np.exp(np.linspace(rng.uniform(-reach, reach), rng.uniform(-reach, reach), count))


def _seconds(count: int) -> np.ndarray:
    return np.arange(count) / RATE_HZ


def _cycles(frequency_hz: np.ndarray) -> np.ndarray:
    return np.cumsum(frequency_hz) / RATE_HZ


def _sine(cycles: np.ndarray) -> np.ndarray:
    return np.sin(2 * np.pi * cycles)
