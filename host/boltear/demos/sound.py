"""A synthetic site for the demo: its ordinary sound, and loose joints that training has not heard.

It shows the product at work. A score on it says nothing about a real structure.
"""

from pathlib import Path

import numpy as np
from numpy.random import Generator

from boltear.demos import site_sounds as sounds
from boltear.demos.site_sounds import fades, scaled
from boltear.wav import save_wav
from boltear_core.framing import RATE_HZ

TARGET, TIGHT = "rattle", "tight-vibrating"
NOISES = {
    "cicada": sounds.cicada,
    "construction": sounds.construction,
    "wind": sounds.wind,
    "thunder": sounds.thunder,
    "birdsong": sounds.birdsong,
    "rain": sounds.rain,
    "speech": sounds.speech,
}

_GROUPS = {"train": range(1, 10), "test": range(10, 13)}
_RECORDING_S = 3
_SCENE_PART_S = 7.5  # for each noise, and for the vibrator alone
_RECORDINGS, _SCENE = range(2)  # independent random streams


def synthesise(folder: Path, seed: int) -> None:
    """Write `folder`/train and `folder`/test. Only the second has loose joints.

    A group is a joint, or a day's noises.
    """
    count = _RECORDING_S * RATE_HZ
    for split, numbers in _GROUPS.items():
        for number in numbers:
            rng = np.random.default_rng((seed, _RECORDINGS, number))
            turns_hz = _vibrator_speed_hz(rng)
            joint = {TIGHT: sounds.vibrator(rng, count, turns_hz)}
            if split == "test":
                rattle = scaled(sounds.rattle(rng, count, turns_hz, member_modes_hz(rng)), rng.uniform(3, 12))
                joint[TARGET] = scaled(sounds.vibrator(rng, count, turns_hz)) + rattle
            day = {label: make(rng, count) for label, make in NOISES.items()}
            for group, takes in (f"joint-{number:02}", joint), (f"day-{number:02}", day):
                for label, sound in takes.items():
                    recorded = _recorded(rng, scaled(sound, rng.uniform(-40, -24)))
                    write_wav(folder / split / label / group / "take-1.wav", recorded)


def unheard_scene(seed: int) -> tuple[np.ndarray, list[tuple[float, float]]]:
    """A minute of 16-bit sound near a loose joint at that site, and each rattle's start and end in seconds.

    The vibrator runs throughout, the noises come in turn, and the joint rattles during most of them.
    """
    rng = np.random.default_rng((seed, _SCENE))
    part = round(_SCENE_PART_S * RATE_HZ)
    noises = [scaled(make(rng, part), rng.uniform(-36, -30)) * fades(part, 0.5) for make in NOISES.values()]
    turns_hz, modes_hz = _vibrator_speed_hz(rng), member_modes_hz(rng)
    scene = np.concatenate([np.zeros(part), *rng.permutation(noises)])
    scene += scaled(sounds.vibrator(rng, len(scene), turns_hz), -38)
    rattles = []
    for index in sorted(rng.choice(len(scene) // part, 6, replace=False).tolist()):
        start_s = round(index * _SCENE_PART_S + rng.uniform(2, 3.5), 2)
        end_s = round(start_s + rng.uniform(2, 3), 2)
        during = scene[round(start_s * RATE_HZ) : round(end_s * RATE_HZ)]
        level_db = 10 * np.log10(np.mean(during**2)) + rng.uniform(6, 12)
        during += scaled(sounds.rattle(rng, len(during), turns_hz, modes_hz), level_db)
        rattles.append((start_s, end_s))
    return _recorded(rng, scene), rattles


def write_wav(path: Path, sound: np.ndarray) -> None:
    save_wav(path, np.rint(sound * 32768).astype(np.int16), RATE_HZ)


def _vibrator_speed_hz(rng: Generator) -> float:
    return rng.uniform(22, 48)


def member_modes_hz(rng: Generator) -> np.ndarray:
    """A steel angle's modes: its legs bend as two long plates do. No two members are alike."""
    along, across = np.meshgrid(np.arange(1, 40) + 0.5, np.arange(3) + 0.5)
    legs = [rng.uniform(18, 40) * along**2 + rng.uniform(500, 1100) * across**2 for _ in range(2)]
    modes_hz = np.ravel(legs)
    return modes_hz[(modes_hz > 900) & (modes_hz < 0.47 * RATE_HZ)]


def _recorded(rng: Generator, sound: np.ndarray) -> np.ndarray:
    """With a microphone's own hiss, turned down if it would clip, and rounded to 16 bits."""
    sound = sound + scaled(rng.normal(size=len(sound)), rng.uniform(-80, -70))
    sound *= min(1, 0.9 / np.abs(sound).max())
    return (np.rint(sound * 32768) / 32768).astype(np.float32)
