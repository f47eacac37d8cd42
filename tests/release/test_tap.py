"""The release's tap models open with their digests, and give their verdicts."""

import json
import runpy
from dataclasses import replace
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
        assert verdict.details["taps"] == expected["taps"]
        if (recipe, expected["label"]) == ("field", "60Nm"):  # which only a rise in pitch tells from 40Nm
            assert (verdict.label, verdict.details["at_least"]) == ("unsure", "40Nm")
            assert "pitch" in verdict.details["doubt"]
        else:
            assert (verdict.label, verdict.details["doubt"]) == (expected["label"], expected["doubt"])
            assert verdict.confidence == pytest.approx(expected["confidence"], abs=0.002)


def test_an_edited_model_gets_one_clear_error():
    model = boltear.load_model(FOLDER / "field.model")
    edits = [
        replace(model, labels=model.labels[:-1]),
        replace(model, settings=model.settings | {"ring_s": None}),
    ]
    for name in "weights", "step0_balance_direction", "step1_line_shift_reference", "familiarity_lines":
        edits.append(replace(model, arrays=model.arrays | {name: model.arrays[name][:-1]}))
    for edited in edits:
        with pytest.raises(boltear.BoltearError, match="damaged"):
            next(boltear.classify(edited, []))
