"""What the field recipe trains on: the target in the user's own noises, and much that is not the target."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from boltear.methods.sound.simulation.decoys import decoy
from boltear.methods.sound.simulation.mixtures import (
    SCENE_SAMPLES,
    Scene,
    Sources,
    at_peak,
    coloured,
    mixed,
    sped,
)
from boltear_core.framing import RATE_HZ

# Steel's resonances move by about 0.012% a degree, and a board's sample clock is not exact either.
_DRIFT = 0.005


def training_scene(sources: Sources, number: int, rng: np.random.Generator) -> Scene:
    scene = _KINDS[number % len(_KINDS)](sources, rng)
    return replace(scene, sound=at_peak(scene.sound, rng.uniform(-40, 3)))


def _background(sources: Sources, rng: np.random.Generator) -> np.ndarray:
    return coloured(sources.noise(SCENE_SAMPLES, rng), rng.uniform(-3, 4), 3, rng)


def _target(sources: Sources, samples: int, rng: np.random.Generator) -> np.ndarray:
    drifted = sped(sources.target(samples, rng), 1 + rng.uniform(-_DRIFT, _DRIFT))
    return coloured(drifted, rng.uniform(-3, 2), 3, rng)


def _burst(noise: np.ndarray, added: np.ndarray, rng: np.random.Generator) -> Scene:
    return mixed(noise, added, int(rng.integers(len(noise) - len(added))), rng.triangular(-9, -3, 25))


def _brief_target(sources: Sources, rng: np.random.Generator) -> Scene:
    samples = int(rng.uniform(0.4, 1.2) * RATE_HZ)
    return _burst(_background(sources, rng), _target(sources, samples, rng), rng)


def _lasting_target(sources: Sources, rng: np.random.Generator) -> Scene:
    """There from the first frame, so that the running background is the target itself."""
    return mixed(_background(sources, rng), _target(sources, SCENE_SAMPLES, rng), 0, rng.uniform(-3, 40))


def _retuned_target(sources: Sources, rng: np.random.Generator) -> Scene:
    """Only where it is clear: in more noise, too many harmless things sound like it."""
    samples = int(rng.uniform(0.5, 1) * SCENE_SAMPLES)
    target = coloured(sources.retuned_target(samples, rng), rng.uniform(-2, 1), 2, rng)
    scene = mixed(_background(sources, rng), target, SCENE_SAMPLES - samples, rng.uniform(2, 35))
    return replace(scene, retuned=True)


def _altered_noise(sources: Sources, rng: np.random.Generator) -> Scene:
    """Often far brighter than it was recorded, so that brightness alone never means the target."""
    noise = sped(sources.noise(SCENE_SAMPLES, rng), rng.choice([1, rng.uniform(0.8, 1.5)]))
    return Scene(coloured(noise, rng.uniform(-3, 14), 3, rng))


def _noise_in_noise(sources: Sources, rng: np.random.Generator) -> Scene:
    """Cut and mixed as the target is, so that the mixing itself never means the target."""
    added = coloured(sources.noise(int(rng.uniform(0.4, 1.2) * RATE_HZ), rng), rng.uniform(0, 8), 3, rng)
    return Scene(_burst(_background(sources, rng), added, rng).sound)


def _decoy_in_noise(sources: Sources, rng: np.random.Generator) -> Scene:
    return Scene(mixed(sources.noise(SCENE_SAMPLES, rng), decoy(rng), 0, rng.uniform(0, 40)).sound)


_KINDS: tuple[Callable[[Sources, np.random.Generator], Scene], ...] = (
    *[_brief_target] * 4,
    _lasting_target,
    *[_retuned_target] * 2,
    *[_altered_noise] * 3,
    _noise_in_noise,
    *[_decoy_in_noise] * 3,
)
