"""The paper's steps, against SciPy, scikit-learn and closed forms."""

import numpy as np
import pytest
from scipy.interpolate import BSpline
from scipy.special import expit
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.svm import SVC

from boltear.methods.tap.folds import Origins
from boltear.methods.tap.paper import features as chain
from boltear.methods.tap.paper.recipe import Gaussian, PaperSeries, Svm, Vote, calibration, gain_ratio


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_denoising_keeps_the_same_samples_at_any_gain(rng):
    signal = rng.normal(size=20_000)
    assert (chain.denoised(signal) == 0).mean() == pytest.approx(0.236, abs=0.01)  # P(|z| < 0.3)
    assert chain.denoised(signal / 1000) == pytest.approx(chain.denoised(signal))


def test_a_tap_ends_at_the_first_silent_window_or_the_next_tap():
    window = round(0.034 * chain.RATE_HZ)
    quiet = np.zeros(30 * window)
    quiet[2000 : 4 * window + 5] = quiet[10 * window : 11 * window] = quiet[20 * window : 25 * window] = 1
    spans = chain.end_points(quiet, np.array([1950, 20 * window, 23 * window]))
    assert spans == [(2000, 5 * window), (20 * window, 23 * window), (23 * window, 25 * window)]


def test_smoothing_is_the_uniform_quadratic_b_spline(rng):
    points = rng.normal(size=20)
    extended = [2 * points[0] - points[1], *points, 2 * points[-1] - points[-2]]
    spline = BSpline(np.arange(len(extended) + 3), extended, 2)
    assert chain.b_spline(points) == pytest.approx(spline(2 + np.arange(200) / 10))


def test_entropy_of_an_even_signal():
    curve = chain.cee_curve(np.full(1024, 3.0))
    assert curve == pytest.approx(np.arange(1, 1025) * 10 / 1024)
    assert chain.entropy_indices(curve) == pytest.approx((10, 10 / 1024 * 441_000))


def test_mfccs_follow_the_tilt_and_not_the_gain(rng):
    noise = rng.normal(size=8000)
    assert chain.mfccs(noise).shape == (12,)
    assert chain.mfccs(noise / 100) == pytest.approx(chain.mfccs(noise))
    assert chain.mfccs(np.cumsum(noise))[0] > chain.mfccs(noise)[0] + 10


def test_gain_ratio_runs_from_useless_to_perfect():
    truth = np.array([False, False, True, True])
    ratios = [
        gain_ratio(np.array(values), truth) for values in ([0, 1, 0, 1], [0, 1, 2, 3], [0, 0, 1, 1], [1] * 4)
    ]
    assert ratios == pytest.approx([0, 0.5, 1, 0])


def test_the_discriminant_equals_scikit_learns(rng):
    truth = np.arange(90) < 30
    values = rng.normal(size=(90, 2)) @ [[1, 0.5], [0, 2]] + truth[:, None]
    expected = LinearDiscriminantAnalysis("lsqr").fit(values, truth).predict_proba(values)[:, 1]
    assert Gaussian.fit(values, truth).probability(values) == pytest.approx(expected)


def test_the_svm_drops_useless_mfccs_and_equals_scikit_learns(rng):
    truth = np.arange(200) < 100
    values = rng.normal(size=(200, 12)) + 2 * truth[:, None] * ~np.isin(np.arange(12), [3, 7])
    svm = Svm.fit(values, truth, 1.0)
    assert set(range(12)) - set(svm.kept) == {3, 7}
    scaled = (values[:, svm.kept] - svm.low) / svm.span
    assert svm.margin(values) == pytest.approx(SVC(gamma=1.0).fit(scaled, truth).decision_function(scaled))


def test_the_more_accurate_voter_wins_an_even_dispute():
    yes, no = np.array([0.9]), np.array([0.1])
    assert (
        Vote(np.array([0.9, 0.6]), 1).log_odds(yes, no) > 0 > Vote(np.array([0.6, 0.9]), 1).log_odds(yes, no)
    )


@pytest.mark.parametrize("levels", [2, 5])
def test_the_series_takes_any_number_of_levels(levels, rng):
    level = np.repeat(np.arange(levels), 30)
    features = {
        n: rng.normal(level[:, None], 0.1, (len(level), w)) for n, w in (("entropy", 2), ("mfcc", 12))
    }
    taps = np.arange(len(level))
    called, chances = PaperSeries.fit(features, Origins(level, taps % 3, taps, taps, 0 * taps), 0).predict(
        features
    )
    assert called.tolist() == chances.argmax(axis=1).tolist() == level.tolist()
    assert chances.sum(axis=1) == pytest.approx(1)


def test_calibration_recovers_true_odds_and_gains_nothing_from_repeated_taps(rng):
    scores = rng.normal(size=4000)
    truth = rng.random(4000) < expit(2 * scores)
    assert calibration(scores, truth, np.arange(4000)) == pytest.approx(2, abs=0.15)
    few, copies = np.arange(6), np.repeat(np.arange(6), 50)
    once, often = (calibration(scores[taps], truth[taps], taps) for taps in (few, copies))
    assert often == pytest.approx(once, abs=1e-3)
