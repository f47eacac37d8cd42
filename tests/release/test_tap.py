"""The release's tap models open with their digests, and give their verdicts."""

import json
import runpy
from pathlib import Path

import pytest

import boltear

FOLDER = Path(__file__).parent / "tap"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())


@pytest.fixture(scope="module")
def inspections(tmp_path_factory):
    return runpy.run_path(FOLDER / "make.py")["inspections"](tmp_path_factory.mktemp("inspections"))


@pytest.mark.parametrize("recipe", EXPECTED)
def test_a_model_keeps_its_digest_and_verdicts(recipe, inspections):
    model = boltear.load_model(FOLDER / f"{recipe}.model")
    assert model.digest == EXPECTED[recipe]["digest"]
    for row in boltear.classify(model, inspections):
        verdict, expected = row.verdict, EXPECTED[recipe]["verdicts"][Path(row.file).stem]
        assert verdict.label == expected["label"]
        assert verdict.confidence == pytest.approx(expected["confidence"], abs=0.002)
        assert verdict.details["taps"] == expected["taps"]
