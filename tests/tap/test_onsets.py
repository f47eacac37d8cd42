import numpy as np
import pytest
import soxr
from hypothesis import given, settings
from hypothesis import strategies as st

from boltear.demos import tap as synthetic
from boltear.methods.tap.onsets import find_taps
from boltear.methods.tap.spectra import RATE_HZ


def tapping(seed, tightness=0.5, **how):
    rng = np.random.default_rng(seed)
    signal, times_s = synthetic.recording(synthetic.joint_modes_hz(rng), tightness, rng, **how)
    return soxr.resample(signal, synthetic.RATE_HZ, RATE_HZ), times_s


def syllables(length, rng):
    """A stand-in for speech: gliding harmonics under a formant, that start in 15 ms and swell."""
    signal, time_s = np.zeros(length), np.arange(RATE_HZ // 5) / RATE_HZ
    envelope = np.interp(time_s, [0, 0.015, 0.1, 0.2], [0, 0.5, 1, 0])
    for start in range(2000, length - len(time_s), RATE_HZ // 3):
        pitch_hz, harmonics = rng.uniform(100, 220), np.arange(1, 30)
        phase = 2 * np.pi * pitch_hz * (time_s + rng.uniform(-0.8, 0.8) * time_s**2)
        gains = (1 + 3 * np.exp(-(((harmonics * pitch_hz - rng.uniform(500, 2000)) / 300) ** 2))) / harmonics
        signal[start : start + len(time_s)] = envelope * (gains @ np.sin(np.outer(harmonics, phase)))
    return signal / signal.std()


def assert_found(signal, times_s):
    assert find_taps(signal) / RATE_HZ == pytest.approx(times_s, abs=0.01)


@settings(max_examples=25)
@given(st.integers(0, 1000), st.floats(0, 1), st.integers(-100, 40), st.integers(1, 5))
def test_each_tap_is_found_once_at_any_gain(seed, tightness, gain_db, taps):
    signal, times_s = tapping(seed, tightness, taps=taps)
    assert_found(signal * 10 ** (gain_db / 20), times_s)


@pytest.mark.parametrize("tightness", [0, 1])
def test_clipped_taps_are_found(tightness):
    signal, times_s = tapping(1, tightness)
    assert_found(np.clip(signal * 20, -1, 1), times_s)


@pytest.mark.parametrize(("delay_s", "share"), [(0.06, 0.8), (0.12, 0.5), (0.22, 0.35)])
def test_a_bounce_is_not_another_tap(delay_s, share):
    signal, times_s = tapping(2, 0)
    assert_found(signal + share * np.roll(signal, round(delay_s * RATE_HZ)), times_s)


def test_speech_between_and_over_taps_is_ignored():
    signal, times_s = tapping(3, gap_s=1)
    assert_found(signal + 0.7 * signal.std() * syllables(len(signal), np.random.default_rng(0)), times_s)


def test_thumps_and_knocks_are_ignored():
    signal, times_s = tapping(4, gap_s=1)
    time_s = np.arange(2000) / RATE_HZ
    thump = np.sin(2 * np.pi * 90 * time_s) * np.hanning(len(time_s))
    knock = np.random.default_rng(0).normal(0, 0.3, len(time_s)) * np.exp(-time_s / 0.004)
    for noise, after_s in zip((thump, knock), times_s, strict=False):
        signal[round((after_s + 0.55) * RATE_HZ) :][: len(noise)] += noise
    assert_found(signal, times_s)


def test_a_file_cut_at_the_strike_keeps_its_tap():
    signal, times_s = tapping(5, taps=1)
    assert_found(signal[round(times_s[0] * RATE_HZ) :], [0])


@pytest.mark.parametrize("mode_hz", [400, 3000])
def test_a_joint_with_one_mode_is_heard_over_noise(mode_hz):
    time_s = np.arange(3 * RATE_HZ) / RATE_HZ
    ring = np.sin(2 * np.pi * mode_hz * time_s) * np.exp(-((time_s - 0.5) % 1) / 0.05)
    assert_found(ring + np.random.default_rng(0).normal(0, 0.01, len(ring)), [0.5, 1.5, 2.5])


NOISE = np.random.default_rng(0).normal(size=3 * RATE_HZ)
NO_TAPS = {
    "one sample": np.ones(1),
    "silence": np.zeros(RATE_HZ),
    "offset": np.ones(RATE_HZ),
    "noise": NOISE,
    "noise switched on": np.append(np.zeros(RATE_HZ), NOISE),
    "tone": np.sin(np.arange(RATE_HZ * 2)),
    "speech": syllables(len(NOISE), np.random.default_rng(1)) + NOISE / 300,
}


@pytest.mark.parametrize("name", NO_TAPS)
def test_other_sound_has_no_taps(name):
    assert len(find_taps(NO_TAPS[name])) == 0
