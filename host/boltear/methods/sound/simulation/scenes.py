"""What the alarm trains on: rattles in the user's own sound, and much in it that is no rattle."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from boltear.methods.sound.simulation.lean import Spoil
from boltear.methods.sound.simulation.near_misses import near_miss, open_air
from boltear.methods.sound.simulation.rattles import rattle
from boltear.methods.sound.simulation.signals import (
    BINS_HZ,
    SAMPLES,
    SECONDS,
    at_peak,
    between,
    colour,
    comb,
    filtered,
    room,
    unit,
)
from boltear.methods.sound.simulation.sources import Sources
from boltear.sound.tables import PITCH_TOLERANCE
from boltear_core.framing import RATE_HZ

_LASTING_SHARE = 0.06
_SIMULATED_BACKGROUND_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Scene:
    sound: np.ndarray
    rattle: slice | None = None  # the samples that hold one
    lasting: bool = False  # it is to be heard twice over, so that nothing in it is new any more


Kind = Callable[[Sources, Generator], Scene]


def picked_up(scene: Scene, rng: Generator, spoil: Spoil | None = None) -> Scene:
    """As some microphone might record it: at any gain, perhaps near a wall, perhaps without its treble."""
    sound = filtered(scene.sound, comb(rng)) if rng.random() < 0.25 else scene.sound
    if spoil:
        sound = spoil(sound, rng)
    elif rng.random() < 0.06:
        sound = filtered(sound, rng.uniform(3800, 8000) > BINS_HZ)
    return replace(scene, sound=at_peak(sound, rng.uniform(-30, 0)))


def mixed(background: np.ndarray, added: np.ndarray, span: slice, snr_db: float) -> Scene:
    """`background` has unit power. The ratio is that of the added sound's power within its span."""
    added[: span.start] = 0
    return Scene(background + added * np.float32(10 ** (snr_db / 20) / (added[span].std() + 1e-20)), span)


def simulated_rattle(sources: Sources, rng: Generator) -> Scene:
    lasting = rng.random() < _LASTING_SHARE
    start_s = rng.uniform(0.3, 2) if rng.random() < 0.85 and not lasting else 0
    end_s = SECONDS if lasting else min(start_s + rng.uniform(1.2, 3.5), SECONDS - 0.2)
    span = slice(int(start_s * RATE_HZ), int(end_s * RATE_HZ))
    snr_db = rng.uniform(10, 30) if lasting else rng.triangular(-4, 4, 30)
    scene = mixed(_background(sources, rng), rattle(rng, start_s, end_s), span, snr_db)
    return replace(scene, lasting=lasting)


def clear_rattle(sources: Sources, rng: Generator) -> Scene:
    """One that nobody could miss, and that has often been going on for a while."""
    scene = mixed(_background(sources, rng), rattle(rng, 0, SECONDS), slice(0, SAMPLES), rng.uniform(3, 30))
    return replace(scene, lasting=rng.random() < 0.6)


def staged_rattle(sources: Sources, rng: Generator) -> Scene:
    """A recorded one, as another nut might ring the structure on another day."""
    return _recorded_rattle(sources, rng, 1 + rng.uniform(-PITCH_TOLERANCE, PITCH_TOLERANCE))


def retuned_rattle(sources: Sources, rng: Generator) -> Scene:
    """A recorded one with its resonances elsewhere: the same fault on another structure."""
    return _recorded_rattle(sources, rng, rng.uniform(1.06, 1.25) ** rng.choice([-1, 1]))


def _recorded_rattle(sources: Sources, rng: Generator, speed: float) -> Scene:
    lasting = rng.random() < _LASTING_SHARE
    samples = SAMPLES if lasting else int(between(rng, 0.4, 2) * RATE_HZ)
    start = 0 if lasting else int(rng.integers(RATE_HZ // 4, SAMPLES - samples))
    added, span = np.zeros(SAMPLES, np.float32), slice(start, start + samples)
    added[span] = sources.staged.draw(rng, samples, speed, mirror=False)
    modes_db = rng.normal(0, rng.uniform(0, 4), 100)  # each part rings some modes more than others
    gains = 10 ** (np.interp(BINS_HZ, np.linspace(0, RATE_HZ / 2, len(modes_db)), modes_db) / 20)
    added = filtered(added, gains.astype(np.float32) * colour(rng, -4, 3, 3) * room(rng, 0.15))
    scene = mixed(_background(sources, rng), added, span, rng.triangular(-7, -1, 28))
    return replace(scene, lasting=lasting)


def altered_site(sources: Sources, rng: Generator) -> Scene:
    """Often far brighter than it was recorded, so that brightness alone never means a rattle."""
    return Scene(_background(sources, rng, (-2, 12, 3)))


def site_in_site(sources: Sources, rng: Generator) -> Scene:
    """Cut and mixed as a rattle is, so that a sudden start never means one."""
    added = _background(sources, rng, (-2, 8, 3))
    added[: rng.integers(SAMPLES // 2)] = 0
    return Scene(_background(sources, rng) + added * between(rng, 0.5, 10))


def near_miss_in_site(sources: Sources, rng: Generator) -> Scene:
    added, lasting = near_miss(rng), rng.random() < _LASTING_SHARE
    if rng.random() < 0.7 and not lasting:
        added[: rng.integers(SAMPLES // 2)] = 0
    sound = _background(sources, rng) + added * between(rng, 0.15, 20)
    if rng.random() < 0.25:
        sound += near_miss(rng) * between(rng, 0.2, 10)
    return Scene(sound, lasting=lasting)


def dismissed_in_site(sources: Sources, rng: Generator) -> Scene:
    added = sources.dismissed.draw(rng, SAMPLES, rng.uniform(0.997, 1.003), mirror=False)
    added[: rng.integers(SAMPLES // 2)] = 0
    return Scene(_background(sources, rng) + filtered(added, colour(rng, -2, 2, 2)) * between(rng, 1, 100))


def _background(
    sources: Sources, rng: Generator, colouring: tuple[float, float, float] = (-3, 3, 2)
) -> np.ndarray:
    if not sources.site or rng.random() < _SIMULATED_BACKGROUND_SHARE:
        sound = open_air(rng)
    else:
        sound = sources.site.draw(rng, SAMPLES, rng.uniform(1, 1.35) if rng.random() < 0.5 else 1)
    return unit(filtered(sound, colour(rng, *colouring)))
