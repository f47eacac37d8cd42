"""Whatever is edited in a model file, the result is a verdict or one clear error."""

import copy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import boltear
from boltear import BoltearError
from boltear.methods import shapelet

CASES = np.random.default_rng(0).normal(size=(8, 2, 300))
STRANGER = boltear.open_recording(np.sin(np.arange(600).reshape(2, 300) ** 1.2))
ODD_VALUES = None, "x", -1, 0, 2.5, 1e300, float("nan"), [], [None], {}
ODD_ARRAYS = (
    lambda array: array[:-1],
    lambda array: array[:0],
    lambda array: array[None],
    lambda array: np.array(1),
    lambda array: array.astype(str),
    lambda array: array.astype(complex),
    lambda array: array + 0.5,
    lambda array: array * np.nan,
    lambda array: -1 - array,
)


@pytest.fixture(scope="module", params=["field", "paper", "one state", "release"])
def model(request, small_forests):
    if request.param == "release":
        return boltear.load_model(Path(__file__).parents[1] / "release/shapelet/paper.model")
    recipe, labels = ("field", [0] * 8) if request.param == "one state" else (request.param, [0, 1] * 4)
    return boltear.ShapeletClassifier(recipe, candidates=16).fit(CASES, labels).to_model()


def edits(settings):
    """The settings with one value removed or replaced, at any depth."""
    for key in list(settings) if isinstance(settings, dict) else range(min(len(settings), 1)):
        inner = edits(settings[key]) if isinstance(settings[key], dict | list) else ()
        for value in (*ODD_VALUES, *inner):
            edited = copy.copy(settings)
            edited[key] = value
            yield edited
        edited = copy.copy(settings)
        del edited[key]
        yield edited


def is_refused(model):
    try:
        judge = shapelet.load_classifier(model)
    except BoltearError as error:
        assert "damaged" in str(error)
        return True
    shapelet.describe(model)
    try:
        verdict = judge(STRANGER)
    except BoltearError:  # the edit asks for other records
        return True
    assert verdict.label in (*model.labels, "unsure", "changed")
    assert np.isfinite([verdict.confidence or 0, verdict.details.get("score", 0)]).all()
    return False


@pytest.mark.filterwarnings("error")
def test_no_edit_of_the_settings_gives_a_traceback(model):
    assert not is_refused(model)
    assert np.mean([is_refused(replace(model, settings=edited)) for edited in edits(model.settings)]) > 0.6


@pytest.mark.filterwarnings("error")
def test_no_edit_of_an_array_gives_a_traceback(model):
    for name, array in model.arrays.items():
        assert is_refused(replace(model, arrays={key: a for key, a in model.arrays.items() if key != name}))
        for spoil in ODD_ARRAYS:
            is_refused(replace(model, arrays=model.arrays | {name: spoil(array)}))


def test_a_label_removed_or_the_limits_removed_is_refused(model):
    assert is_refused(replace(model, labels=model.labels[1:] or ("a", "b")))
    assert is_refused(replace(model, format=2, settings=model.settings | {"familiarity": None}))
