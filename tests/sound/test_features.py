import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import butter, sosfilt

from boltear.sound.frames import FrameStream, to_words
from boltear.sound.tables import CONTEXT_FEATURES, FEATURES, MODE_BINS, PAPER_FEATURES, build_tables
from boltear_core.features import new_buffers
from boltear_core.framing import CLIPPED, HOP, take_hop
from float_features import DB_PER_UNIT, errors_db

TIME_S = np.arange(10_000) / 20_000
MODES = np.random.default_rng(0).integers(-25, 26, MODE_BINS).tolist()


def noise(seed=0):
    return np.random.default_rng(seed).normal(0, 0.25, len(TIME_S)).clip(-1, 1)


SOUNDS = {
    "white": noise(),
    "rumble": sosfilt(butter(4, 150, fs=20_000, output="sos"), noise()),
    "hiss": sosfilt(butter(6, 7000, "high", fs=20_000, output="sos"), noise()),
    "tone": np.sin(2 * np.pi * 3210 * TIME_S),
    "sweep": np.sin(2 * np.pi * 9900 * TIME_S**2),
    "square": np.sign(np.sin(2 * np.pi * 440 * TIME_S)),
    "clicks": (np.arange(len(TIME_S)) % 301 == 0) + noise() / 300,
    "nyquist": (-1.0) ** np.arange(len(TIME_S)),
}


def features(sound, names=FEATURES, margin=0):
    return FrameStream(build_tables(names, MODES), margin).feed(sound)


@pytest.mark.parametrize("peak_dbfs", [0, -6, -30, -60])
@pytest.mark.parametrize("name", SOUNDS)
def test_bands_and_packets_match_scipy_and_pywavelets(name, peak_dbfs):
    sound = SOUNDS[name] / np.abs(SOUNDS[name]).max() * 10 ** (peak_dbfs / 20)
    errors = errors_db(sound)
    assert len(errors) > 10
    assert np.percentile(errors, 95, axis=0).max() < 0.5


def test_a_large_offset_does_not_disturb_quiet_sound():
    assert np.percentile(errors_db(0.4 + noise() / 1000), 95, axis=0).max() < 0.5


@pytest.mark.parametrize("value", [0.0, 0.3, -1.0])
def test_a_constant_keeps_the_gate_shut(value):
    assert not features(np.full(5000, value)).gate_open.any()


def test_gain_moves_only_the_first_mfcc():
    quiet = np.rint(noise() * 2000) / 32768
    soft, loud = features(quiet), features(quiet * 8)
    change = (loud.features - soft.features) * DB_PER_UNIT
    assert change[:, 0] == pytest.approx(20 * np.log10(8) * 24**0.5, abs=0.3)
    assert np.abs(change[:, 1:40]).max() < 0.2
    for name in "rise", "flux", "impulsiveness", "lull", "treble":
        assert np.abs(change[:, FEATURES.index(name)]).max() < 0.3


@pytest.mark.parametrize("gain", [1, 0.02])
def test_the_gate_opens_for_a_rise_at_any_gain(gain):
    sound = np.concatenate([noise(1) / 20, noise(2)]) * gain
    gate_open = features(sound, PAPER_FEATURES, margin=3 * 256).gate_open
    assert not gate_open[:37].any()
    assert gate_open[40:].all()


def test_ring_tells_persistent_resonances_from_noise():
    rng = np.random.default_rng(3)
    struck = np.convolve(noise(), rng.normal(size=400) * np.exp(-np.arange(400) / 100), "same") / 30
    ring = [features(sound, ["ring"]).features[20:].mean() for sound in (noise(), struck)]
    assert ring[1] > 3 * abs(ring[0]) + 200


@settings(max_examples=20)
@given(st.lists(st.sampled_from(FEATURES), min_size=1, max_size=15, unique=True))
def test_a_subset_gives_the_same_values(names):
    whole = features(SOUNDS["clicks"]).features
    assert (features(SOUNDS["clicks"], names).features == whole[:, [FEATURES.index(n) for n in names]]).all()


def test_tables_hold_only_what_the_model_uses():
    few, every = build_tables(["wpes3"]), build_tables(FEATURES)
    assert len(few.filterbank) < len(every.filterbank) / 10
    assert not few.modes
    assert all(build_tables([name]).modes for name in CONTEXT_FEATURES)


@settings(max_examples=25)
@given(st.lists(st.integers(0, len(TIME_S)), max_size=8))
def test_block_boundaries_change_nothing(cuts):
    stream = FrameStream(build_tables(FEATURES, MODES))
    parts = [stream.feed(block).features for block in np.split(SOUNDS["sweep"], sorted(cuts))]
    assert (np.vstack(parts) == features(SOUNDS["sweep"]).features).all()


def test_gain_clips_rather_than_wraps():
    buffers, sound = new_buffers(build_tables(["wpes0"])), np.linspace(-1, 1, HOP)
    take_hop(buffers.history, to_words(sound), buffers.meter, 14)
    expected = (to_words(sound) >> 14).clip(-32768, 32767)
    assert list(buffers.history[HOP:]) == expected.tolist()
    assert buffers.meter[CLIPPED] == np.isin(expected, (-32768, 32767)).sum() > 100


def test_feature_values_never_change():
    """Stored models hold thresholds on these integers. A feature that must change needs a new name."""
    steps = np.arange(6000)
    sound = (steps * steps * 7919 % 2001 - 1000) * (1 + steps // 700 % 5) / 32768
    modes = [bin_ * 37 % 51 - 25 for bin_ in range(MODE_BINS)]
    values = FrameStream(build_tables(FEATURES, modes, modes + modes[::-1])).feed(sound).features
    assert zlib.crc32(values[:, :66].astype("<i4").tobytes()) == 0x722D4946
    names = np.char.replace(FEATURES[66:], "_brief", "")
    for columns, crc in (
        (~np.isin(names, ["unrest", "sparseness"]), 0xCEF7E546),
        (names == "unrest", 0x7B72ABFC),
        (names == "sparseness", 0xF186AA1B),
    ):
        assert zlib.crc32(values[:, 66:][:, columns].astype("<i4").tobytes()) == crc
