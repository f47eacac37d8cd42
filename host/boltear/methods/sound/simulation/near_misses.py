"""Simulated sounds that ring or click, but are no rattle.

No site's recordings hold every sound that its node will meet. These stand in for the rest.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy.fft import irfft

from boltear.methods.sound.simulation.rattles import Impacts, body, impacts, struck
from boltear.methods.sound.simulation.signals import (
    RESPONSE_SAMPLES,
    SAMPLES,
    SECONDS,
    TIME_S,
    between,
    colour,
    comb,
    decay,
    filtered,
    muffling,
    noise,
    room,
    spectrum,
    unit,
    wander,
)
from boltear_core.framing import RATE_HZ


def near_miss(rng: Generator) -> np.ndarray:
    sound = _KINDS[rng.integers(len(_KINDS))](rng).astype(np.float32, copy=False)
    return unit(filtered(sound, colour(rng, -5, 5, 3) * room(rng, 0.3)))


def open_air(rng: Generator) -> np.ndarray:
    """Wind or distant traffic, at times with something else in it."""
    sound = unit(filtered(noise(rng) * _drifting(rng), colour(rng, -12, 0, 3)))
    return unit(sound + near_miss(rng) * between(rng, 0.05, 1)) if rng.random() < 0.3 else sound


def _drifting(rng: Generator) -> np.ndarray:
    return np.exp(wander(rng, between(rng, 0.5, 5)) * rng.uniform(0, 0.4))


def _swelling(rng: Generator) -> np.ndarray:
    """An envelope: steady, uneven, or in bursts."""
    kind = rng.random()
    if kind < 0.6:
        return np.exp(wander(rng, between(rng, 0.5, 20)) * rng.uniform(0.2, 1.2) * (kind > 0.3))
    wave = np.sin(2 * np.pi * (between(rng, 0.3, 30) * TIME_S + rng.random()))
    return np.clip((wave - rng.uniform(-0.5, 0.8)) * between(rng, 1, 30), 0, 1)


def _sawtooth(cycles: np.ndarray) -> np.ndarray:
    return (cycles - np.floor(cycles)).astype(np.float32, copy=False)


def _pulsing(rng: Generator, most_depth: float = 30) -> np.ndarray:
    return np.exp(-most_depth * between(rng, 0.02, 1) * _sawtooth(TIME_S * between(rng, 3, 300)))


def _buzz(rng: Generator, pitch_hz: np.ndarray) -> np.ndarray:
    """Evenly spaced lines, with some breath."""
    pulses = np.exp(-_sawtooth(np.cumsum(pitch_hz, dtype=float) / RATE_HZ) * between(rng, 3, 50))
    return unit(pulses * (1 + between(rng, 0.01, 1) * noise(rng)))


def _bursts(rng: Generator, starts: np.ndarray, sizes: np.ndarray, time_s: float) -> np.ndarray:
    """Puffs of noise, which each sound different."""
    train = np.zeros(SAMPLES, np.float32)
    train[starts] = sizes
    return noise(rng) * filtered(train, spectrum(decay(time_s)))


def _casing(rng: Generator, points: int, shortest_s: float, longest_s: float) -> np.ndarray:
    """Something that colours a sound, but does not ring on as metal does."""
    modes, ring_s = int(between(rng, 6, 150)), between(rng, shortest_s, longest_s)
    return body(
        rng, modes=modes, points=points, ring_s=ring_s, lowest_hz=200, unresolved=between(rng, 0.1, 2)
    )


def _insects(rng: Generator) -> np.ndarray:
    drift = np.cumsum(wander(rng, between(rng, 2, 60)) * between(rng, 2, 400)) / RATE_HZ
    tones_hz = rng.uniform(1000, 9900, (rng.integers(1, 7), 1)).astype(np.float32)
    tones = np.sin(2 * np.pi * (tones_hz * TIME_S + drift)).sum(axis=0)
    return tones * (_pulsing(rng) if rng.random() < 0.6 else 1) * _swelling(rng)


def _fan(rng: Generator) -> np.ndarray:
    lines = spectrum(noise(rng))
    lines[rng.integers(500, SAMPLES // 2, int(between(rng, 3, 150)))] *= between(rng, 10, 200)
    return irfft(lines) * _drifting(rng)


def _drops(rng: Generator) -> np.ndarray:
    """Each at its own pitch."""
    count, samples = int(between(rng, 10, 800)), 600
    speeds = np.exp(rng.uniform(np.log(3e3), np.log(6e4), (count, 1))).astype(np.float32)
    drops = np.sin(speeds * TIME_S[:samples]) * np.exp(-TIME_S[:samples] / between(rng, 0.0005, 0.01))
    places = rng.integers(SAMPLES - samples, size=(count, 1)) + np.arange(samples)
    return np.bincount(places.ravel(), (drops * rng.lognormal(0, 1, (count, 1))).ravel(), SAMPLES)


def _echoing_drips(rng: Generator) -> np.ndarray:
    """In a culvert or a hollow pier, whose echo lasts as a body's ring does."""
    sound, time_s = np.zeros(SAMPLES, np.float32), TIME_S[:1200]
    for start in rng.integers(SAMPLES - len(time_s), size=int(between(rng, 4, 60))):
        cycles = between(rng, 500, 6000) * time_s * (1 + rng.uniform(0, 3) * time_s)
        bubble = np.sin(2 * np.pi * cycles) * np.exp(-time_s / between(rng, 0.001, 0.015))
        splash = between(rng, 0.1, 2) * noise(rng, len(time_s)) * np.exp(-time_s / 0.0005)
        sound[start : start + len(time_s)] += rng.lognormal(0, 0.8) * (bubble + splash)
    return filtered(sound, room(rng, 1) * room(rng, 0.5))


def _slow_strikes(rng: Generator) -> np.ndarray:
    """A clock, a drip, a hammer or a latch: one body, but four blows a second at most."""
    period_s = between(rng, 0.25, 1.5)
    blows_s = np.arange(rng.uniform(0, period_s), SECONDS, period_s)
    blows_s += rng.uniform(0, between(rng, 0.001, 0.2), len(blows_s))
    times_s = np.add.outer(blows_s, np.r_[0, rng.uniform(0.003, 0.04, rng.integers(3))]).ravel()
    responses = body(
        rng,
        modes=int(between(rng, 8, 400)),
        points=2,
        ring_s=between(rng, 0.004, 0.5),
        lowest_hz=between(rng, 200, 2500),
        unresolved=between(rng, 0.03, 1),
    )
    return irfft(struck(rng, (times_s, rng.lognormal(0, 0.3, len(times_s))), responses))


def _clockwork(rng: Generator) -> np.ndarray:
    """Up to five ticks a second, each the same short run of clicks."""
    period_s = between(rng, 0.2, 0.6)
    clicks_s = np.r_[0, rng.uniform(0.003, min(0.35 * period_s, 0.1), rng.integers(1, 7))]
    times_s = np.add.outer(np.arange(rng.uniform(0, period_s), SECONDS, period_s), clicks_s)
    forces = rng.lognormal(0, 0.6, len(clicks_s)) * rng.lognormal(0, 0.15, times_s.shape)
    responses = body(
        rng,
        modes=int(between(rng, 15, 300)),
        points=3,
        ring_s=between(rng, 0.004, 0.08),
        lowest_hz=between(rng, 200, 1500),
        unresolved=between(rng, 0.05, 2),
    )
    return irfft(struck(rng, (times_s.ravel(), forces.ravel()), responses))


def _bell(rng: Generator) -> np.ndarray:
    """A crossing bell or a chime: struck often, but with few modes, which ring long."""
    responses = body(
        rng,
        modes=int(between(rng, 4, 25)),
        points=1,
        ring_s=between(rng, 0.08, 0.6),
        lowest_hz=between(rng, 300, 2000),
        unresolved=between(rng, 0.02, 0.2),
    )
    return irfft(struck(rng, _regular_blows(rng, between(rng, 1, 3.5)), responses))


def _breaker(rng: Generator) -> np.ndarray:
    """A road breaker or a hammer drill: a chisel's few modes, and the noise of what it breaks."""
    rate_hz = between(rng, 8, 60)
    times_s, forces = _regular_blows(rng, rate_hz)
    responses = body(
        rng,
        modes=int(rng.integers(3, 12)),
        points=1,
        ring_s=between(rng, 0.004, 0.05),
        lowest_hz=1000,
        unresolved=0.2,
    )
    debris = _bursts(rng, (times_s * RATE_HZ).astype(int), forces, between(rng, 0.1, 0.6) / rate_hz)
    return unit(irfft(struck(rng, (times_s, forces), responses))) * between(rng, 0.2, 1.5) + unit(debris)


def _regular_blows(rng: Generator, rate_hz: float) -> Impacts:
    times_s = np.arange(0, SECONDS - 0.1 / rate_hz, 1 / rate_hz)
    times_s += rng.uniform(0, between(rng, 0.003, 0.08), len(times_s)) / rate_hz
    return times_s, rng.lognormal(0, rng.uniform(0, 0.25), len(times_s))


def _engine(rng: Generator) -> np.ndarray:
    glide = between(rng, 0.0005, 0.2) * wander(rng, between(rng, 1, 12))
    return _buzz(rng, between(rng, 45, 1500) * (1 + glide)) * _swelling(rng)


def _buzzer(rng: Generator) -> np.ndarray:
    """A servo or a small motor that starts and stops in its casing."""
    glide = between(rng, 0.002, 0.1) * wander(rng, between(rng, 1, 20))
    sound = _buzz(rng, between(rng, 60, 400) * (1 + glide)) * _swelling(rng)
    return filtered(sound, spectrum(_casing(rng, 1, 0.001, 0.012)[0]) * muffling(between(rng, 500, 6000)))


def _idling(rng: Generator) -> np.ndarray:
    """An engine slow enough for each firing to be heard, in a block that hardly rings."""
    rate_hz = between(rng, 8, 70)
    times_s, forces = _regular_blows(rng, rate_hz)
    knocks = irfft(struck(rng, (times_s, forces), _casing(rng, int(rng.integers(1, 4)), 0.0015, 0.006)))
    exhaust = _bursts(rng, (times_s * RATE_HZ).astype(int), forces, between(rng, 0.1, 1) / rate_hz)
    return unit(knocks) + between(rng, 0.1, 1) * unit(exhaust)


def _rotor(rng: Generator) -> np.ndarray:
    return noise(rng) * _pulsing(rng) * _swelling(rng)


def _patter(rng: Generator) -> np.ndarray:
    """Hail, gravel, rain on leaves."""
    count = int(between(rng, 10, 1500))
    starts, sizes = rng.integers(SAMPLES, size=count), rng.lognormal(0, 1, count)
    return _bursts(rng, starts, sizes, between(rng, 0.0003, 0.04)) * _swelling(rng)


def _duct(rng: Generator) -> np.ndarray:
    return filtered(noise(rng), spectrum(_casing(rng, 1, 0.001, 0.008)[0])) * _drifting(rng)


def _power_tool(rng: Generator) -> np.ndarray:
    """Heard close to a wall."""
    return filtered(noise(rng) * _pulsing(rng, 4), comb(rng) * comb(rng)) * _drifting(rng)


def _calls(rng: Generator) -> np.ndarray:
    """A bird or a dog, repeating itself."""
    within = _sawtooth(TIME_S * between(rng, 1.5, 12))
    glide = rng.normal(0, 0.1) * within + between(rng, 0.001, 0.03) * wander(rng, 10)
    envelope = np.clip((rng.uniform(0.2, 0.7) - within) * between(rng, 2, 20), 0, 1)
    return _buzz(rng, between(rng, 150, 3000) * (1 + glide)) * envelope


def _echoing_calls(rng: Generator) -> np.ndarray:
    """A bird or a beeper on one pitch, where each call's echo dies away as a body's ring does."""
    within = _sawtooth(TIME_S * between(rng, 2, 14))
    envelope = np.clip((rng.uniform(0.15, 0.7) - within) * between(rng, 5, 60), 0, 1)
    pitch_hz = between(rng, 90, 900) * (1 + between(rng, 0.0003, 0.01) * wander(rng, 5))
    gains = room(rng, 0.8) * spectrum(_casing(rng, 1, 0.001, 0.006)[0])
    return filtered(_buzz(rng, pitch_hz) * envelope, gains)


def _music(rng: Generator) -> np.ndarray:
    """Struck notes and chords, often with a beat."""
    key_hz, lines = between(rng, 150, 1200), np.zeros((4, RESPONSE_SAMPLES // 2 + 1), np.complex64)
    for chord in lines:
        harmonics = np.arange(1, 25)
        gains, root_hz = -1j * harmonics ** -rng.uniform(0, 2), key_hz * 2 ** (rng.integers(16) / 12)
        for interval in (1, 1.26, 1.5, 0.5)[: rng.integers(1, 5)]:
            bins = (harmonics * root_hz * interval / RATE_HZ * RESPONSE_SAMPLES).astype(int)
            chord[bins[bins < len(chord)]] = gains[bins < len(chord)]
    times_s = np.r_[0, np.cumsum(rng.exponential(between(rng, 0.08, 0.6), 60))]
    times_s = times_s[times_s < SECONDS]
    notes = irfft(lines) * decay(between(rng, 0.05, 0.5))
    sound = unit(irfft(struck(rng, (times_s, rng.lognormal(0, 0.3, len(times_s))), notes)))
    if rng.random() < 0.6:
        beats = np.arange(0, SAMPLES, int(between(rng, 0.1, 0.6) * RATE_HZ))
        drums = _bursts(rng, beats, np.ones(len(beats)), between(rng, 0.005, 0.1))
        sound += between(rng, 0.05, 0.7) * unit(np.diff(drums, prepend=drums[-1:]))
    return sound


def _crackle(rng: Generator) -> np.ndarray:
    """A fire, a sputter, or a motor that knocks in a dead casing."""
    times_s, forces = impacts(rng, between(rng, 4, 200), 0, SECONDS)
    hits = times_s, forces * rng.lognormal(0, rng.uniform(0, 0.8), len(forces))
    sound = irfft(struck(rng, hits, _casing(rng, int(rng.integers(1, 7)), 0.0003, 0.002)))
    return unit(sound) + noise(rng) * between(rng, 0.02, 1)


_KINDS: tuple[Callable[[Generator], np.ndarray], ...] = (
    *(_insects, _fan, _drops, _rotor, _patter, _duct, _power_tool, _calls, _bell, _breaker),
    *(_echoing_drips, _buzzer, _idling),
    *(_engine, _music, _crackle, _slow_strikes, _clockwork, _echoing_calls) * 2,
)
