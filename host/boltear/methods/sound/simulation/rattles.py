"""A loose part on a random body: impacts at a few points, each of which rings the same modes."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.fft import irfft

from boltear.methods.sound.simulation.signals import (
    RESPONSE_SAMPLES,
    SAMPLES,
    SECONDS,
    between,
    colour,
    decay,
    muffling,
    noise,
    room,
    spectrum,
    unit,
)
from boltear_core.framing import RATE_HZ

_TOP_HZ = 9900
_DAMPING_STEP = 2.5  # modes fall into three classes of damping, so that each class is one transform
_HISS_SAMPLES = 4096

Impacts = tuple[np.ndarray, np.ndarray]  # their times in seconds, and their forces


class _Family(NamedTuple):
    """A kind of loose part. Each pair is a range."""

    share: float
    rate_hz: tuple[float, float]
    modes: tuple[int, int]
    points: tuple[int, int]
    ring_s: tuple[float, float]
    unresolved: tuple[float, float]
    echo_chance: float
    scraping_chance: float = 0


_MEMBER = _Family(0.28, (12, 200), (30, 250), (1, 3), (0.012, 0.25), (0.02, 0.5), 0.25)  # with clear modes
_SHEET = _Family(0.3, (12, 200), (60, 800), (1, 6), (0.007, 0.12), (0.2, 4), 0.5, 0.6)  # or an assembly
_DAMPED_SHEET = _Family(0.11, (15, 90), (100, 900), (2, 6), (0.006, 0.035), (0.3, 4), 0.8, 0.5)
_SPINNING_WASHER = _Family(0.09, (80, 600), (120, 900), (2, 6), (0.015, 0.15), (0.05, 1), 0.4)
_ROLLING_NUT = _Family(0.11, (100, 1000), (40, 300), (2, 6), (0.005, 0.05), (0.05, 1), 0.3)
_FAMILIES = (
    *(_MEMBER, _SHEET, _DAMPED_SHEET, _SPINNING_WASHER, _ROLLING_NUT),
    _MEMBER._replace(share=0.03, rate_hz=(6, 15)),
    _SHEET._replace(share=0.08, rate_hz=(6, 15)),
)


def ringing_rattle(rng: Generator, start_s: float, end_s: float) -> np.ndarray:
    """On a member or a flange."""
    return _shaken(rng, _MEMBER, start_s, end_s)


def rattle(rng: Generator, start_s: float, end_s: float) -> np.ndarray:
    """From six knocks a second to a buzz; bright or dull; near or in a reverberant place."""
    family = _FAMILIES[rng.choice(len(_FAMILIES), p=[each.share for each in _FAMILIES])]
    return _shaken(rng, family, start_s, end_s)


def _shaken(rng: Generator, family: _Family, start_s: float, end_s: float) -> np.ndarray:
    rate_hz = between(rng, *family.rate_hz)
    responses = body(
        rng,
        modes=int(between(rng, *family.modes)),
        points=int(rng.integers(*family.points, endpoint=True)),
        ring_s=between(rng, *family.ring_s),
        lowest_hz=between(rng, 200, 2500),
        unresolved=between(rng, *family.unresolved),
    )
    heard = struck(rng, impacts(rng, rate_hz, start_s, end_s), responses)
    heard *= colour(rng, -7, 3, rng.uniform(2, 7)) * room(rng, family.echo_chance)
    if rng.random() < 0.35:  # a soft contact, or distance
        heard *= muffling(between(rng, 700, 6000))
    sound = irfft(heard)
    return sound + _scraping(rng, sound, heard) if rng.random() < family.scraping_chance else sound


def body(
    rng: Generator, *, modes: int, points: int, ring_s: float, lowest_hz: float, unresolved: float
) -> np.ndarray:
    """The response to an impact at each point. `unresolved` is the size of modes too dense to count."""
    power = 1 if rng.random() < 0.7 else 2  # a plate's modes are evenly dense, and a beam's thin out
    modes_hz = rng.uniform(lowest_hz ** (1 / power), _TOP_HZ ** (1 / power), modes) ** power
    lasts = (modes_hz / 3000) ** -rng.random() * rng.lognormal(0, 0.5, modes)
    classes = np.rint(np.log(lasts) / np.log(_DAMPING_STEP)).clip(-1, 1).astype(int) + 1
    apart = rng.uniform(0.2, 1)  # how much the points differ

    def by_point(count: int) -> np.ndarray:
        return apart * noise(rng, (points, count)) + (1 - apart) * noise(rng, count)

    lines = np.zeros((points, 3, RESPONSE_SAMPLES // 2 + 1), np.complex64)
    gains = rng.lognormal(0, rng.uniform(0.2, 1), modes) * by_point(modes)
    lines[:, classes, (modes_hz / RATE_HZ * RESPONSE_SAMPLES).astype(int)] = -1j * gains
    decays = np.array([decay(ring_s * _DAMPING_STEP**step) for step in (-1, 0, 1)])
    responses = _normed((irfft(lines) * decays).sum(axis=1))
    click = between(rng, 0.03, 0.7), between(rng, 0.0002, 0.002)
    for size, time_s in click, (unresolved, min(ring_s * between(rng, 0.4, 1.5), 0.1)):
        responses[:, :_HISS_SAMPLES] += size * _normed(by_point(_HISS_SAMPLES) * decay(time_s, _HISS_SAMPLES))
    return responses


def impacts(rng: Generator, rate_hz: float, start_s: float, end_s: float) -> Impacts:
    """In step with a vibration or at random, perhaps in gusts, and often with a bounce or two."""
    count = int((end_s - start_s) * rate_hz * 1.6) + 4
    if rng.random() < 0.5:
        gaps = np.maximum(1 + rng.normal(0, between(rng, 0.01, 0.35), count), 0.1)
    else:
        evenness = rng.uniform(0.8, 3)
        gaps = rng.gamma(evenness, 1 / evenness, count)
    phases = np.linspace(0, rng.uniform(1, 12), count) + rng.uniform(0, 6)
    gaps *= np.exp(max(rng.uniform(-0.15, 0.4), 0) * np.sin(phases))
    times_s = start_s + (np.cumsum(gaps) - gaps[0]) / rate_hz
    forces = rng.lognormal(0, rng.uniform(0.2, 0.9), count)
    forces[1:] *= rng.random(count - 1) > rng.uniform(-0.2, 0.3)
    if rng.random() < 0.5:
        gusts = rng.normal(0, rng.uniform(0.1, 0.8), int(between(rng, 1, 14) * SECONDS) + 2)
        forces *= np.exp(np.interp(times_s, np.linspace(0, SECONDS, len(gusts)), gusts))
    for _ in range(rng.integers(3)):
        again = rng.random(len(times_s)) < 0.5
        times_s = np.r_[times_s, times_s[again] + rng.uniform(0.002, between(rng, 0.01, 0.06), again.sum())]
        forces = np.r_[forces, forces[again] * rng.uniform(0.2, 0.8)]
    return times_s[times_s < end_s], forces[times_s < end_s]


def struck(rng: Generator, hits: Impacts, responses: np.ndarray) -> np.ndarray:
    """The spectrum of those impacts, each at a random place."""
    times_s, forces = hits
    trains = np.zeros((len(responses), SAMPLES), np.float32)
    if rng.random() < 0.5:  # anywhere between the points
        shares = noise(rng, (len(responses), len(forces)))
    else:
        shares = np.eye(len(responses))[:, rng.integers(len(responses), size=len(forces))]
    np.add.at(trains.T, (times_s * RATE_HZ).astype(int) % SAMPLES, (shares * forces).T)
    return (spectrum(trains) * spectrum(responses)).sum(axis=0)


def _scraping(rng: Generator, sound: np.ndarray, heard: np.ndarray) -> np.ndarray:
    """Noise with the sound's envelope and colour, but none of its modes."""
    envelope = np.repeat(np.sqrt((sound * sound).reshape(-1, 16).mean(axis=1)), 16)
    gains = np.repeat(np.sqrt((np.abs(heard[1:]) ** 2).reshape(-1, 512).mean(axis=1)), 512)
    hiss = irfft(spectrum(noise(rng)) * np.r_[gains[:1], gains])
    return unit(hiss) * envelope * between(rng, 0.2, 1.3)


def _normed(rows: np.ndarray) -> np.ndarray:
    return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-20)
