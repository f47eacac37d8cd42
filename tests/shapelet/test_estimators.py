"""The scikit-learn estimators, and arrays in place of files."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.signal
import scipy.stats
from sklearn.utils.estimator_checks import check_estimator

import boltear
from boltear import ShapeletClassifier, ShapeletTransform, SoundFeatures
from boltear.methods.shapelet import calibration, voting
from boltear.sound.frames import FrameStream
from boltear.sound.tables import PAPER_FEATURES, build_tables
from boltear_core.framing import RATE_HZ
from tiny_sound import scene, tiny_model

ROOT = Path(__file__).parents[2]
LABELS = np.repeat(["intact", "loose"], 6)


def ringing(pitch, seed, samples=400):
    """(channels, samples). Only the second channel rings."""
    values = np.random.default_rng(seed).normal(size=(2, samples))
    values[1] = scipy.signal.lfilter([0.2], [1, -1.94 * np.cos(2 * np.pi * pitch), 0.97**2], values[1])
    return values


CASES = np.array([ringing(0.11 if label == "intact" else 0.15, n) for n, label in enumerate(LABELS)])


@pytest.mark.parametrize(
    "estimator",
    [
        ShapeletTransform(candidates=16),
        ShapeletClassifier(candidates=16),
        SoundFeatures(RATE_HZ, features="mfcc1"),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_scikit_learns_checks_pass(estimator, monkeypatch):
    monkeypatch.setattr(voting, "TREES", 3)
    monkeypatch.setattr(calibration, "_MOST_RECORDS", 4)
    results = check_estimator(estimator, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


@pytest.mark.parametrize("recipe", ["field", "paper"])
def test_the_classifier_is_the_model_that_the_command_trains(recipe, tmp_path):
    days = [f"day {n % 3}" for n in range(12)]
    order = np.lexsort((days, LABELS))
    for n in order:
        (tmp_path / LABELS[n] / days[n]).mkdir(parents=True, exist_ok=True)
        np.save(tmp_path / LABELS[n] / days[n] / f"{n:02}.npy", CASES[n].T)
    options = boltear.TrainOptions(recipe, seed=3, candidates=64)
    model, _ = boltear.train(tmp_path, "shapelet", options, rate_hz=200)
    fitted = ShapeletClassifier(recipe, candidates=64, rate_hz=200, random_state=3)
    fitted.fit(CASES[order], LABELS[order], np.array(days)[order])
    assert fitted.to_model().digest == model.digest

    new = np.array([ringing(pitch, 99) for pitch in (0.11, 0.15, 0.3)])
    assert [verdict.label for verdict in fitted.verdicts(new)] == ["intact", "loose", "unsure"]
    assert list(fitted.predict(new)) == [verdict.details["likeliest"] for verdict in fitted.verdicts(new)]
    from_arrays = [row.verdict for row in boltear.classify(model, new, rate_hz=200)]
    assert [v.label for v in from_arrays] == ["intact", "loose", "unsure"]
    assert from_arrays[0].confidence == pytest.approx(fitted.predict_proba(new)[0].max(), abs=1e-3)


def test_the_transform_takes_each_of_aeons_shapes_and_names_its_columns():
    transform = ShapeletTransform(candidates=64, rate_hz=200)
    features = transform.fit_transform(CASES[:, 1:], LABELS)
    for same in CASES[:, 1:], CASES[:, 1], list(CASES[:, 1:]):
        assert transform.transform(same) == pytest.approx(features, abs=1e-5)
    uneven = transform.transform([CASES[0, 1:], CASES[1, 1:, :250]])
    assert uneven[0] == pytest.approx(features[0], abs=1e-5) and np.isfinite(uneven).all()
    names = transform.get_feature_names_out()
    assert len(set(names)) == features.shape[1] and any(" Hz, channel 1" in name for name in names)

    column = next(c for c, name in enumerate(names) if "distance" in name)
    shapelet = transform.shapelets_[int(names[column].split()[1])]
    span = (len(shapelet.values) - 1) * shapelet.dilation + 1
    windows = np.lib.stride_tricks.sliding_window_view(CASES[0, 1], span)[:, :: shapelet.dilation]
    nearest = np.sqrt(np.square(scipy.stats.zscore(windows, axis=1) - shapelet.values).mean(axis=1)).min()
    assert features[0, column] == pytest.approx(nearest, abs=1e-5)


def test_arrays_of_the_wrong_shape_are_refused():
    transform = ShapeletTransform(candidates=16).fit(CASES, LABELS)
    for wrong, cause in (
        (CASES.swapaxes(1, 2), "400 channels"),
        (CASES[..., :20], "20 time"),
        (CASES[None], "shape"),
    ):
        with pytest.raises(ValueError, match=cause):
            transform.transform(wrong)


def test_sound_features_are_the_nodes_at_any_rate_and_sample_type():
    sound = scipy.signal.lfilter([0.02], [1, -0.9], np.random.default_rng(0).normal(size=RATE_HZ // 2))
    nodes = FrameStream(build_tables(PAPER_FEATURES)).feed(sound.astype(np.float32)).features
    ours = SoundFeatures(RATE_HZ).fit([sound])
    (frames,), (row,) = ours.frames([sound]), ours.transform([sound])
    assert np.array_equal(frames, nodes.T)
    assert row == pytest.approx(np.concatenate([nodes.mean(axis=0), nodes.std(axis=0)]))
    assert list(ours.get_feature_names_out()[[0, -1]]) == ["mfcc0 mean", "wpes15 std"]

    assert ours.transform([np.rint(sound * 32768).astype(np.int16)])[0] == pytest.approx(row, abs=1)
    stereo = np.array([[0.01 * sound[::-1], sound]])
    assert np.array_equal(SoundFeatures(RATE_HZ).fit_transform(stereo)[0], row)
    faster = SoundFeatures(2 * RATE_HZ).fit_transform([scipy.signal.resample(sound, 2 * len(sound))])
    assert faster[0, 40:55] == pytest.approx(row[40:55], rel=0.1)


def test_silence_has_no_part_in_sound_features():
    sound = 0.1 * np.random.default_rng(0).normal(size=RATE_HZ)
    padded, silent = np.pad(sound, (0, RATE_HZ)), np.zeros(RATE_HZ)
    rows = SoundFeatures(RATE_HZ, features="all", statistics=["median"]).fit_transform(
        [sound, padded, silent]
    )
    assert rows[1, 0] == pytest.approx(rows[0, 0], rel=0.01) and np.isnan(rows[2]).all()
    for wrong in {"rate_hz": 8000}, {"features": ["nope"]}, {"statistics": ["mode"]}:
        with pytest.raises(ValueError, match=next(iter(wrong))):
            SoundFeatures(**{"rate_hz": RATE_HZ} | wrong).fit([sound])


def test_detect_takes_an_array_with_its_rate():
    (found,) = boltear.detect(tiny_model(), scene(4, [(1, 2.5)]), rate_hz=RATE_HZ)
    assert [round(event.start_s) for event in found.events] == [1]
    (refused,) = boltear.detect(tiny_model(), scene(4))
    assert "rate_hz=" in refused.error


def documented_pipeline():
    """The example with our transform, and the lines that swap in aeon's."""
    text = (ROOT / "docs/shapelet.md").read_text(encoding="utf-8")
    blocks = re.findall(r"^```py(?:thon)?\n(.*?)^```", text, re.M | re.S)
    return [next(block for block in blocks if word in block) for word in ("GroupKFold", "from aeon")]


@pytest.mark.system
def test_the_documented_pipeline_runs_with_our_transform_and_with_aeons(tmp_path):
    """aeon needs an older numba, so it has an environment of its own, which .ci/run makes."""
    python = os.environ.get("BOLTEAR_AEON_PYTHON", Path(sys.prefix) / "aeon/bin/python")
    sources = os.pathsep.join(str(ROOT / part) for part in ("host", "edge", "shared"))
    done = subprocess.run(
        [python, "-c", "\n".join(documented_pipeline())],
        capture_output=True,
        text=True,
        env=os.environ | {"PYTHONPATH": sources, "NUMBA_CACHE_DIR": str(tmp_path)},
    )
    assert done.returncode == 0, done.stderr
    ours, theirs = map(float, done.stdout.split())
    assert ours > 0.9 and theirs > 0.7
