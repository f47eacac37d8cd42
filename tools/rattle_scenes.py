"""Rattles mixed into real ambience, for tools/bench_findings.py."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import soxr

from boltear.recordings import open_recording
from shaken_steel import shaken, taps_of

RATE_HZ = 20_000
Rng = np.random.Generator
Source = Callable[[float, Rng], np.ndarray]  # so many seconds of its rattle

_AMBIENCE_RMS = 0.01
_FADE = 2000


def read(path: Path) -> np.ndarray:
    return open_recording(path).mono(RATE_HZ)


def files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def shaken_steel(path: Path) -> Source:
    return partial(shaken, taps_of(path))


def real_rattle(recording: np.ndarray) -> Source:
    """Pieces of one recording that are within 10 dB of its loudest of that length."""

    def piece(seconds: float, rng: Rng) -> np.ndarray:
        count = round(seconds * RATE_HZ)
        sound = np.resize(recording, max(len(recording), count + 1))
        energy = np.cumsum(np.square(sound, dtype=float))
        energy = energy[count:] - energy[:-count]
        start = rng.choice(np.flatnonzero(energy >= energy.max() / 10))
        return sound[start : start + count]

    return piece


def ambience(sounds: Sequence[np.ndarray], seconds: float, rng: Rng) -> np.ndarray:
    """Random recordings at one level, each fading into the next."""
    count = round(seconds * RATE_HZ)
    scene, at = np.zeros(count + max(map(len, sounds)), np.float32), 0
    while at < count:
        sound = sounds[int(rng.integers(len(sounds)))]
        fade = np.minimum(np.minimum(np.arange(len(sound)), np.arange(len(sound))[::-1]) / _FADE, 1) ** 0.5
        scene[at : at + len(sound)] += sound * fade * (_AMBIENCE_RMS / sound.std())
        at += len(sound) - _FADE
    return scene[:count]


def add_gusts(
    scene: np.ndarray, source: Source, span_s: tuple[float, float], rng: Rng, drift: float = 0
) -> list[tuple[float, float]]:
    """0.5 to 2 s of rattle every 5 to 15 s, at 5 dB, its pitch rising by `drift` in all. Returns when."""
    gusts, at_s = [], span_s[0]
    while (at_s := at_s + rng.uniform(5, 15)) < span_s[1] - 2:
        gust = source(rng.uniform(0.5, 2), rng)
        if drift:
            gust = soxr.resample(gust, RATE_HZ * (1 + drift * at_s / span_s[1]), RATE_HZ)
        under = scene[round(at_s * RATE_HZ) :][: len(gust)]
        under += gust * (10**0.25 * max(under.std(), _AMBIENCE_RMS) / gust.std())
        gusts.append((at_s, at_s + len(gust) / RATE_HZ))
    return gusts
