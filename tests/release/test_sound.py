"""The release's sound models keep their digests, events, verdicts and bundles."""

import json
import runpy
from pathlib import Path

import pytest

import boltear
from boltear.boards import BOARDS
from boltear.sound.export.bundle import build_bundle

FOLDER = Path(__file__).with_name("sound")
EXPECTED = json.loads((FOLDER / "expected.json").read_text())
MAKE = runpy.run_path(str(FOLDER / "make.py"))
SITE = MAKE["site"](0)


@pytest.fixture(params=EXPECTED)
def pinned(request):
    return boltear.load_model(FOLDER / f"{request.param}.model"), EXPECTED[request.param]


def test_the_digest_outlives_saving_again(pinned, tmp_path):
    model, expected = pinned
    model.save(tmp_path / "model")
    assert model.digest == boltear.load_model(tmp_path / "model").digest == expected["digest"]


def test_events_and_verdicts(pinned):
    model, expected = pinned
    (found,) = boltear.detect(model, SITE, rate_hz=20_000)
    assert (
        [[event.start_s, event.end_s, event.confidence] for event in found.events] == expected["events"] != []
    )
    verdicts = [each.verdict for each in boltear.classify(model, [SITE, SITE[:30_000]], rate_hz=20_000)]
    assert [[verdict.label, verdict.confidence] for verdict in verdicts] == expected["verdicts"]


def test_a_node_that_runs_the_release_gets_the_same_tables_and_rule(pinned):
    model, expected = pinned
    assert MAKE["constants_crc"](build_bundle(model, BOARDS["linux"]).source) == expected["bundle_crc"]
