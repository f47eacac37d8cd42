"""Synthetic taps for the demo and the tests: decaying modes, not a model of any real joint."""

from pathlib import Path

import numpy as np

from boltear.wav import save_wav

RATE_HZ = 48_000
TIGHTNESS = {"loose": 0.0, "partly-tight": 0.5, "tight": 1.0}

_MODES_HZ = np.array([620, 910, 1340, 1780, 2290, 2760, 3420, 3980, 4650, 5480, 6300, 8100])
_RISES = np.array([1, 1, 1, 1, 1, 10, 1, 10, 1, 10, 1, 1]) / 100  # when tight: most for modes of the contact
_RING_S = 0.6


def joint_modes_hz(rng: np.random.Generator) -> np.ndarray:
    """No two joints have quite the same modes."""
    return _MODES_HZ * rng.normal(1, 0.01) * rng.normal(1, 0.004, len(_MODES_HZ))


def tap(modes_hz: np.ndarray, tightness: float, rng: np.random.Generator) -> np.ndarray:
    """One blow, with a peak of 1. From tightness 0 to 1, modes rise and ring longer, and rattle dies out."""
    time_s = np.arange(round(_RING_S * RATE_HZ), dtype=np.float32) / RATE_HZ
    decay_s = 0.02 * 5**tightness * np.sqrt(2000 / modes_hz) * rng.lognormal(0, 0.1, len(modes_hz))
    phase = np.outer(2 * np.pi * modes_hz * (1 + _RISES * tightness), time_s).astype(np.float32)
    modes = np.sin(phase) * np.exp(-time_s / decay_s[:, None].astype(np.float32))
    noise = rng.standard_normal(len(time_s))
    strike, rattle = 2 * np.exp(-time_s / 0.002), (1 - tightness) ** 2 * np.exp(-time_s / 0.03)
    sound = rng.lognormal(0, 0.3, len(modes_hz)) @ modes + noise * (strike + rattle)
    return sound / np.abs(sound).max()


def recording(
    modes_hz: np.ndarray, tightness: float, rng: np.random.Generator, taps: int = 6, gap_s: float = 0.7
) -> tuple[np.ndarray, np.ndarray]:
    """A signal of uneven taps over faint noise, some with a bounce, and the times of the taps."""
    times_s = 0.3 + gap_s * (np.arange(taps) + rng.uniform(-0.1, 0.1, taps))
    signal = rng.normal(0, 3e-4, round((times_s[-1] + _RING_S + 0.2) * RATE_HZ))
    for time_s in times_s:
        force = rng.uniform(0.3, 0.7)
        blows = [(time_s, force)]
        if rng.random() < 0.15:
            blows.append((time_s + rng.uniform(0.04, 0.08), force / 6))
        for start_s, peak in blows:
            sound, start = tap(modes_hz, tightness, rng), round(start_s * RATE_HZ)
            signal[start : start + len(sound)] += peak * sound
    return signal, times_s


def synthesise(folder: Path, seed: int) -> None:
    """Four joints to train on, and two others to test."""
    rng = np.random.default_rng(seed)
    for joint, part in enumerate(["train"] * 4 + ["test"] * 2, 1):
        modes_hz = joint_modes_hz(rng)
        for label, tightness in TIGHTNESS.items():
            for take in (1, 2):
                signal, _ = recording(modes_hz, tightness + rng.normal(0, 0.03), rng)
                path = folder / part / label / f"joint-{joint}" / f"synthetic-{joint}-{label}-{take}.wav"
                save_wav(path, signal, RATE_HZ)
