"""Each cue follows the physics that it is named for, and none follows the gain."""

import numpy as np
import pytest
import soxr
from hypothesis import given, settings
from hypothesis import strategies as st

from boltear.methods.sound.clips import Clip
from boltear.methods.sound.field.pattern import dismissed_patterns, joined, mean_heights, pattern_of
from boltear.methods.sound.field.selection import CORE
from boltear.methods.sound.simulation.near_misses import near_miss
from boltear.methods.sound.simulation.rattles import rattle
from boltear.methods.sound.simulation.signals import SAMPLES, at_peak
from boltear.methods.sound.simulation.sources import Sounds, Sources
from boltear.sound.frames import FrameStream
from boltear.sound.tables import build_tables

RATE_HZ, COUNT = 20_000, 60_000
TIME_S = np.arange(COUNT) / RATE_HZ
OCTAVE = 256


def hiss(seed=0):
    return np.random.default_rng(seed).normal(size=COUNT)


def struck(ring_s, seed=0, body=0, rate_hz=30, jitter=0.5):
    rng, modes_hz = np.random.default_rng(seed), np.random.default_rng(body).uniform(500, 9500, (90, 1))
    ring = (np.sin(2 * np.pi * modes_hz * TIME_S[:4000]) * np.exp(-TIME_S[:4000] / ring_s)).sum(axis=0)
    count = int(3 * rate_hz)
    starts = ((np.arange(count) + jitter * rng.random(count)) * RATE_HZ / rate_hz).astype(int)
    return np.convolve(np.bincount(starts, minlength=COUNT), ring)[:COUNT]


def tones(frequencies_hz):
    return np.sin(2 * np.pi * np.outer(frequencies_hz, TIME_S)).sum(axis=0) + hiss()


def cues(sound, names, pattern=(), peak_dbfs=-6):
    frames = FrameStream(build_tables(names, pattern=pattern)).feed(at_peak(sound, peak_dbfs))
    return np.median(frames.features[80:], axis=0)


SCATTERED = tones(np.random.default_rng(1).uniform(500, 9500, 40))
CLICKS = np.random.default_rng(2).random(COUNT) < 12 / RATE_HZ


@pytest.mark.parametrize(
    ("name", "more", "less"),
    [
        ("lines", struck(0.03), hiss()),
        ("ringing", struck(0.05), struck(0.002)),
        ("peaks_to_troughs", SCATTERED, hiss() + np.roll(hiss(), 30)),
        ("long_ringing", SCATTERED, struck(0.01)),
        ("damping", struck(0.02), SCATTERED),
        ("following", struck(0.05, rate_hz=12), struck(0.05, rate_hz=12)[::-1]),
        ("following", struck(0.05, rate_hz=12), SCATTERED + 100 * CLICKS),
        ("line_rises", struck(0.05, rate_hz=12), struck(0.05, rate_hz=12)[::-1]),
        ("stir", struck(0.01), SCATTERED),
        ("even_spacing", tones(np.arange(1, 30) * 312.5), SCATTERED),
        ("sharp_rises", struck(0.01), struck(0.01)[::-1]),
        ("slow_falls", struck(0.01), struck(0.01)[::-1]),
        ("beat", struck(0.005, jitter=0), struck(0.005, jitter=1)),
        ("surge", struck(0.01, rate_hz=12), hiss()),
        ("unrest", hiss() * (1.5 + np.sin(15 * TIME_S)), hiss() * (1.5 + np.sin(490 * TIME_S))),
        ("sparseness", struck(0.01, rate_hz=2) + hiss() / 10, struck(0.01, rate_hz=20) + hiss() / 10),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_cue_tells_its_own_two_sounds_apart(name, more, less):
    assert cues(more, [name]) > cues(less, [name]) + OCTAVE / 2


def test_lines_stop_being_new():
    frames = FrameStream(build_tables(["new_lines_brief"])).feed(at_peak(np.tile(struck(0.03), 4), -6))
    assert frames.features[60] > frames.features[-1] + 2 * OCTAVE


def test_a_tone_that_swells_hardly_moves_the_level():
    swelling = 1.2 + np.sin(15 * TIME_S)
    whistle = hiss() + 20 * swelling * np.sin(2 * np.pi * 6000 * TIME_S)
    assert cues(whistle, ["unrest"]) < cues(hiss() * swelling, ["unrest"]) - 2 * OCTAVE


def test_no_cue_follows_the_gain():
    sound = struck(0.02) + hiss()
    assert cues(sound, CORE, peak_dbfs=-36) == pytest.approx(cues(sound, CORE), abs=OCTAVE / 8)


def test_missing_treble_does_not_ring():
    """Bins that hold only rounding noise often tie, which must not look like a steady turn of phase."""
    dull = soxr.resample(soxr.resample(hiss(), RATE_HZ, 3000), 3000, RATE_HZ)
    names = ["ringing", "any_ringing", "long_ringing"]
    assert (cues(dull, names) < cues(hiss(), names) + OCTAVE).all()


@pytest.mark.parametrize("pitch", [0.97, 0.988, 1, 1.013, 1.03])
def test_a_staged_pattern_is_matched_at_any_pitch_within_three_per_cent(pitch):
    pattern = pattern_of([mean_heights(Sources(staged=Sounds([struck(0.02)])), [0])])
    same, other = (soxr.resample(struck(0.02, 1, body), RATE_HZ * pitch, RATE_HZ) for body in (0, 1))
    assert cues(same, ["match"], pattern) > cues(other, ["match"], pattern) + OCTAVE


@settings(max_examples=60)
@given(st.integers(0, 2**32))
def test_every_simulated_sound_is_finite_and_audible(seed):
    rng = np.random.default_rng(seed)
    for sound in rattle(rng, 0.5, 2), near_miss(rng):
        assert sound.shape == (SAMPLES,) and np.isfinite(sound).all() and sound[10_000:40_000].std() > 0


def test_each_harmless_findings_pattern_is_matched_and_no_other_body():
    clips = [Clip("", "harmless", str(body), struck(0.02, 0, body)) for body in (1, 2)]
    pattern = joined((), dismissed_patterns(clips, Sounds(), [0]))
    other, *marked = (cues(struck(0.02, 1, body), ["match_dismissed"], pattern) for body in range(3))
    assert min(marked) > other + 2 * OCTAVE
