"""A simulation of the paper's experiment: a light bridge on a shaker, with small masses added as damage.

The bridge is a row of masses joined by springs, which moves vertically and sideways. Its size, sensors,
masses and days follow the paper; its modes, damping and temperatures are made up.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy.fft

from boltear.wav import save_wav

RATE_HZ = 256
SAMPLES = 32 * RATE_HZ
SENSORS = 15
REPEATS = 10
TRAINING_REPEATS = 7


class State(NamedTuple):
    day: str
    temperature_c: float
    added_g: float = 0.0
    unevenness: float = 0.0  # at 1, warmth softens one end twice as much as the middle, and not the other

    @property
    def label(self) -> str:
        return f"added-{self.added_g:05.1f}g" if self.added_g else "reference"


# Keyed by the paper's data types.
STATES = {
    "a": State("may-18", 18.0),
    "b": State("may-25", 23.0),
    "c": State("may-28", 21.0),
    "d": State("may-29", 24.5),
    **{
        key: State("may-28", 21.0, g)
        for key, g in zip("efghi", (23.5, 47.0, 70.5, 123.2, 193.7), strict=True)
    },
}

_RUN_SAMPLES = SAMPLES * 5 // 4  # a record is part of a longer run, so that its ends do not join up
_NODES = 9
_MASS_KG = 34.0
_DAMPING = 0.005
_SOFTENING_PER_C = 0.001
_DRIFT_C = 0.2  # between the records of one day
_SHAKER_NODE, _ADDED_NODE = 1, 3
_TOP_MODE_HZ = 112.0, 87.0  # vertical, sideways
# Each sensor's direction and node. As in the paper, 1 and 7 are vertical, and 6 and 12 sideways.
_DIRECTIONS = np.array([0, 0, 1, 0, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 1])
_PLACES = np.array([0, 1, 1, 2, 3, 2, 5, 3, 6, 5, 7, 6, 8, 7, 8])
_SIGNAL_G, _NOISE_G, _FAULTY_NOISE_G = 0.02, 0.0002, 0.001  # sensor 3 is the faulty one


def simulate(key: str, seed: int) -> Iterator[np.ndarray]:
    """The repeats of one of `STATES`, each as (samples, sensors) in g."""
    random = np.random.default_rng([seed, ord(key)])
    return (shake(STATES[key], random) for _ in range(REPEATS))


def shake(state: State, random: np.random.Generator) -> np.ndarray:
    """One record, as (samples, sensors) in g."""
    noise_g = np.where(np.arange(1, SENSORS + 1) == 3, _FAULTY_NOISE_G, _NOISE_G)
    state = state._replace(temperature_c=random.normal(state.temperature_c, _DRIFT_C))
    force = scipy.fft.rfft(random.normal(size=_RUN_SAMPLES))
    motion = np.hstack([_response(top_hz, state) for top_hz in _TOP_MODE_HZ])
    sensed = scipy.fft.irfft(force[:, None] * motion[:, _DIRECTIONS * _NODES + _PLACES], axis=0)[:SAMPLES]
    return sensed * (_SIGNAL_G / sensed.std()) + random.normal(size=sensed.shape) * noise_g


def synthesise(folder: Path, seed: int) -> None:
    """Write every state as 15-channel WAVs, full scale 1 g, split 7:3 into `folder`/train and test."""
    for key, state in STATES.items():
        for repeat, record in enumerate(simulate(key, seed)):
            part = "train" if repeat < TRAINING_REPEATS else "test"
            save_wav(folder / part / state.label / f"synthetic-{state.day}-{repeat}.wav", record, RATE_HZ)


def _response(top_mode_hz: float, state: State) -> np.ndarray:
    """Each node's acceleration for a unit force at the shaker, as (frequencies, nodes)."""
    node_kg = _MASS_KG / _NODES
    masses = np.full(_NODES, node_kg)
    masses[_ADDED_NODE] += state.added_g / 1000
    # No two joints are quite alike, so that no mode stands still at a sensor.
    springs = node_kg * (np.pi * top_mode_hz) ** 2 * (1 + 0.1 * np.sin(2.4 * np.arange(_NODES + 1)))
    softening = _SOFTENING_PER_C * np.linspace(1 - state.unevenness, 1 + state.unevenness, _NODES + 1)
    springs *= 1 - softening * (state.temperature_c - 20)
    stiffness = np.diag(springs[:-1] + springs[1:]) - np.diag(springs[1:-1], 1) - np.diag(springs[1:-1], -1)
    squares, vectors = np.linalg.eigh(stiffness / np.sqrt(np.outer(masses, masses)))
    modes = vectors / np.sqrt(masses)[:, None]
    omega = 2 * np.pi * scipy.fft.rfftfreq(_RUN_SAMPLES, 1 / RATE_HZ)[:, None]
    resonance = -(omega**2) / (squares - omega**2 + 2j * _DAMPING * np.sqrt(squares) * omega)
    return (resonance * modes[_SHAKER_NODE]) @ modes.T
