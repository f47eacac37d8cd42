"""The release's shapelet models keep their digests and their verdicts."""

import json
import runpy
from pathlib import Path

import pytest

import boltear

FOLDER = Path(__file__).parent / "shapelet"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())


@pytest.mark.parametrize("recipe", ["field", "paper"])
def test_a_model_opens_whole_and_is_saved_unchanged(recipe, tmp_path):
    path = FOLDER / f"{recipe}.model"
    (found,) = boltear.inspect(path)
    assert found.facts.items() >= EXPECTED[recipe]["facts"].items()
    boltear.load_model(path).save(tmp_path / "copy")
    assert boltear.load_model(tmp_path / "copy").digest == EXPECTED[recipe]["facts"]["digest"]


@pytest.mark.parametrize("recipe", ["field", "paper"])
def test_a_model_gives_the_releases_verdicts(recipe, tmp_path):
    verdicts = runpy.run_path(str(FOLDER / "make.py"))["verdicts"]
    assert verdicts(FOLDER / f"{recipe}.model", tmp_path) == EXPECTED[recipe]["verdicts"]


def test_evaluating_a_model_says_that_it_cannot_notice_a_new_state(tmp_path):
    make = runpy.run_path(str(FOLDER / "make.py"))
    for seed, (label, pitch) in enumerate(make["PITCHES"].items(), 200):
        make["save_record"](tmp_path / label / "new.csv", pitch, seed)
    report = boltear.evaluate(FOLDER / "field.model", tmp_path)
    assert report.scores == {"accuracy": 1, "records": 2, "records_trained_on": 0}
    assert "Train it again" in report.verdict[-2]
