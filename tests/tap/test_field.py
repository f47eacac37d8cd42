import numpy as np
import pytest

from boltear.methods.tap.field import CUES, PROFILES, FieldSeries, LineShift
from boltear.methods.tap.field_features import LINE_HZ, measure
from boltear.methods.tap.folds import Origins, logistic_weights, sigmoid
from boltear.methods.tap.modes import Modes
from boltear.methods.tap.spectra import RATE_HZ
from boltear.methods.tap.taps import rows

MODES_HZ = np.array([900, 1750, 2560, 3450, 4700])


def ringing(stretches, decay_s=0.1):
    time_s = np.arange(6400) / RATE_HZ
    clips = [np.sin(2 * np.pi * np.outer(MODES_HZ * by, time_s)).sum(axis=0) for by in stretches]
    noise = np.random.default_rng(0).normal(0, 0.01, (len(clips), len(time_s)))
    return measure(clips * np.exp(-time_s / decay_s) + noise, 0.4)


def test_a_shift_of_the_modes_is_measured_to_a_hundredth_of_a_percent():
    lines = ringing([1, 0.997, 1.0005, 1.006])["lines"]
    assert Modes(lines[0]).compare(lines[1:])[0] == pytest.approx([-0.003, 0.0005, 0.006], abs=1.1e-4)


def test_line_shift_abstains_on_a_joint_with_other_modes():
    cue = LineShift.fit(ringing([1, 1, 1.002, 1.002])["lines"], np.array([False, False, True, True]))
    assert cue.score(ringing([1, 1.002, 1.06])["lines"]) == pytest.approx([-1, 1, 0], abs=0.15)


def test_less_damping_gives_sharper_lines_and_a_longer_ring():
    dead, live = ringing([1], 0.01), ringing([1], 0.1)
    assert live["sharpness"].mean() > dead["sharpness"].mean() + 2
    assert live["ring time"] - dead["ring time"] == pytest.approx(np.full((1, 4), 10), abs=1)


def test_a_cue_that_does_not_carry_over_between_joints_gets_no_weight():
    rng, recording = np.random.default_rng(0), np.repeat(np.arange(24), 5)
    level, joint = recording % 2, recording // 6
    features = {name: rng.normal(size=(len(level), 4)) for name in PROFILES}
    features["lines"] = rng.normal(size=(len(level), len(LINE_HZ))).astype(np.float32)
    features["damping"] += level[:, None]
    # This one separates the training taps perfectly, but in another way on each joint.
    features["balance"] = features["balance"] / 10 + (np.eye(4) - 0.3)[joint] * (2 * level - 1)[:, None]
    weights = dict(
        zip(CUES, FieldSeries.fit(features, Origins(level, joint, recording), 0).weights[0], strict=True)
    )
    assert weights["balance"] == 0
    assert max(weights, key=weights.get) == "damping"


def test_calibration_recovers_true_odds_and_gains_nothing_from_repeated_taps():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(4000, 1))
    truth = rng.random(4000) < sigmoid(2 * scores[:, 0])
    assert logistic_weights(scores, truth, np.arange(4000)) == pytest.approx([2], abs=0.15)
    few, copies = np.arange(6), np.repeat(np.arange(6), 50)
    once, often = (logistic_weights(scores[taps], truth[taps], taps) for taps in (few, copies))
    assert often == pytest.approx(once, abs=1e-3)


def test_a_rise_of_the_modes_that_preload_cannot_explain_passes_no_tap_as_tight():
    recording = np.arange(16)
    level, joint = recording % 2, recording // 4
    features = ringing(1 + 0.001 * level)
    features |= {name: np.zeros((len(level), 1)) for name in PROFILES}  # so that the shift decides
    series = FieldSeries.fit(features, Origins(level, joint, recording), 0)
    assert series.deciding_shifts() == {0: pytest.approx(0.001, abs=2e-4)}
    new = {**rows(features, np.arange(3)), "lines": ringing([1, 1.001, 1.005])["lines"]}
    called = series.predict(new)[0]
    assert called.tolist() == [0, 1, 1]
    assert series.vouches(new, called).tolist() == [True, True, False]
