"""Records that share samples are found, and never scored against each other."""

import numpy as np
import pytest
import scipy.signal
from hypothesis import given, settings
from hypothesis import strategies as st

import boltear
from boltear.methods.shapelet.overlaps import shared_samples
from boltear.methods.shapelet.records import Records, without_units

TIME = np.arange(600)


def pairs(records):
    return shared_samples(Records.of(without_units(values[:, None]) for values in records))


def noise(seed, samples=600):
    return np.random.default_rng(seed).normal(size=samples)


SIGNALS = {
    "white": noise(0, 3000),
    "smooth": scipy.signal.lfilter([1], [1, -1.98, 0.985], noise(1, 3000)),
    "coarse": noise(2, 3000).round(),
    "hum": np.sin(np.arange(3000) * np.pi / 5) + 0.01 * noise(3, 3000),
}
TREATMENTS = {
    "as cut": lambda values: values,
    "standardised and rounded": lambda values: ((values - values.mean()) / values.std()).round(6),
    "detrended": scipy.signal.detrend,
}


@settings(max_examples=60)
@given(
    st.sampled_from(list(SIGNALS)),
    st.sampled_from(list(TREATMENTS)),
    st.lists(st.tuples(st.integers(0, 50), st.integers(3, 12)), min_size=2, max_size=6),
)
def test_exactly_the_windows_that_overlap_are_paired(signal, treatment, cuts):
    spans = [(47 * start, 47 * (start + length)) for start, length in cuts]
    found = pairs(TREATMENTS[treatment](SIGNALS[signal][start:stop]) for start, stop in spans)
    assert found == [
        (one, other)
        for one, a in enumerate(spans)
        for other, b in enumerate(spans)
        if one < other and max(a[0], b[0]) < min(a[1], b[1])
    ]


@pytest.mark.parametrize(
    "signal", [np.sin(2 * TIME), np.exp(-TIME / 40) * np.sin(TIME), np.sign(np.sin(TIME * np.pi / 8 + 0.1))]
)
def test_separate_recordings_of_a_repeatable_signal_are_not_paired(signal):
    assert pairs(signal + 0.002 * noise(seed) for seed in range(10)) == []


def test_copies_are_paired_however_short():
    assert pairs([noise(0, 8), noise(1, 8), noise(0, 8)]) == [(0, 2)]


def cut_up(folder, recordings):
    """Both classes are white noise, in windows that overlap by 75%."""
    for number, label in enumerate(["loose", "tight"] * recordings):
        (folder / label).mkdir(exist_ok=True)
        for start in range(0, 64 * 4, 64):
            np.save(folder / label / f"{number}-{start}.npy", noise(number)[start : start + 256])
    return folder


def test_overlapping_windows_of_noise_score_by_chance(tmp_path):
    _, report = boltear.train(cut_up(tmp_path, 8), "shapelet", boltear.TrainOptions(candidates=200))
    assert report.scores["held_out_accuracy"] < 0.7
    assert "64 records share samples" in " ".join(report.verdict)


@pytest.mark.parametrize("recipe", ["field", "paper"])
def test_windows_of_one_recording_a_class_get_no_score(tmp_path, recipe):
    _, report = boltear.train(cut_up(tmp_path, 1), "shapelet", boltear.TrainOptions(recipe, candidates=32))
    assert not [name for name in report.scores if "accuracy" in name]
    assert "no held-out score" in report.verdict[0] and "8 records share samples" in report.verdict[1]
