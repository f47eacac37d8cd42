"""The exported .mpy files, on real 32-bit MicroPython, against the workstation."""

import json

import numpy as np
import pytest

import rigs
from boltear.boards import BOARDS
from boltear.learning.forest import LEAF
from boltear.sound.events import find_events
from boltear.sound.export.bundle import build_bundle
from boltear.sound.export.runtime import runtime_files
from boltear.sound.frames import to_words
from boltear_core.framing import HOP, RATE_HZ
from hard_sounds import ODD_LABELS, as_model, every_feature_model, hard_sounds

pytestmark = pytest.mark.system

I386, PICO = (rigs.I386, rigs.run_on_i386), (BOARDS["pico"], rigs.run_on_pico)

HEAR = """
import json, model
from boltear_core.detector import Detector
from boltear_core.events import ENDED
from boltear_core.features import zeros

detector, words, hops = Detector(model, SHIFT), zeros(256), 0
with open("input", "rb") as file:
    while file.readinto(words):
        hops += 1
        ended = detector.hear(words) == ENDED
        row = list(detector.buffers.features[: len(model.FEATURES)]) + list(detector.votes)
        if hops > 1:
            print(json.dumps([row if detector.gate_open else None, ended and [hops, detector.event()]]))
"""

VOTE = """
import model
from boltear_core.features import zeros

row, votes = zeros(len(model.FEATURES)), zeros(len(model.LABELS))
with open("input", "rb") as file:
    while file.readinto(row):
        model.vote(row, votes)
        print(list(votes))
"""


def run(rig, script, model, words=()):
    board, run_script = rig
    files = runtime_files(board) | {"model.mpy": build_bundle(as_model(model), board).content}
    printed = run_script(script, files | {"input": np.asarray(words, "<i4").tobytes()})
    return [json.loads(line) for line in printed.splitlines()]


def assert_hears_as_the_host(rig, model, sound, words, shift=16):
    frames = model.alarm.stream().feed(sound)
    rows = np.hstack([frames.features, model.alarm.votes(frames)]).tolist()
    heard = run(rig, f"SHIFT = {shift}{HEAR}", model, words)
    assert len(heard) == len(rows)
    for index, (row, gate_open) in enumerate(zip(rows, frames.gate_open, strict=True)):
        assert heard[index][0] == (row if gate_open else None), f"frame {index}"
    assert 0 < frames.gate_open.sum() < len(rows)
    return heard


@pytest.mark.parametrize("gate_margin", [0, 200])
def test_features_votes_and_events_on_i386(gate_margin):
    model, sound = every_feature_model(gate_margin), hard_sounds(120)
    heard = assert_hears_as_the_host(I386, model, sound, to_words(sound))
    assert len(heard) > 2000
    ended = [
        (hops - began, hops - lapsed, peak)
        for _, end in heard
        if end
        for hops, (began, lapsed, peak) in [end]
    ]
    events = [
        (
            round(event.start_s * RATE_HZ / HOP),
            round(event.end_s * RATE_HZ / HOP),
            round(event.confidence * 1000),
        )
        for event in find_events(model, [sound])
    ]
    assert ended and ended == events[: len(ended)] and len(events) <= len(ended) + 1


def test_features_and_votes_on_the_pico():
    sound = hard_sounds(8)
    assert_hears_as_the_host(PICO, every_feature_model(), sound, to_words(sound))


@pytest.mark.parametrize("rig", [I386, PICO], ids=["i386", "pico"])
def test_gain_scales_and_clips_24_bit_words_as_the_host_does(rig):
    words = (np.clip(hard_sounds(3), -1, 0.999) * 2**23).astype(np.int32) << 8
    assert_hears_as_the_host(rig, every_feature_model(), (words >> 14) / 32768, words, shift=14)


def rows_at_thresholds(forest, columns):
    """For each split, rows that reach it with its feature just below, at and just above its threshold."""
    pending = [(root, np.full(columns, -(2**17)), np.full(columns, 2**17)) for root in forest.roots]
    while pending:
        node, low, high = pending.pop()
        column, threshold = forest.feature[node], forest.threshold[node]
        if column != LEAF:
            mine = np.arange(columns) == column
            yield from (np.where(mine, threshold + step, np.clip(0, low, high)) for step in (-1, 0, 1))
            pending.append((node + 1, low, np.where(mine, threshold, high)))
            pending.append((forest.branch[node], np.where(mine, threshold + 1, low), high))


@pytest.mark.parametrize("rig", [I386, PICO], ids=["i386", "pico"])
def test_votes_at_and_beside_every_threshold(rig):
    model = every_feature_model()
    rows = np.array(list(rows_at_thresholds(model.alarm.forest, len(model.alarm.features))))
    expected = model.alarm.forest.votes(rows, len(ODD_LABELS))
    assert (expected[1::3] != expected[2::3]).any(axis=1).mean() > 0.5  # so > for >= would be seen
    assert run(rig, VOTE, model, rows) == expected.tolist()


@pytest.mark.parametrize("rig", [I386, PICO], ids=["i386", "pico"])
def test_labels_stay_text_and_known_frames_tell_a_wrong_forest(rig):
    script = """
import json, model
from boltear_core.detector import passes_known_frames
print([list(label.encode()) for label in model.LABELS])
print(json.dumps(passes_known_frames(model)))
model.vote = lambda features, votes: None
print(json.dumps(passes_known_frames(model)))
"""
    assert run(rig, script, every_feature_model()) == [[list(x.encode()) for x in ODD_LABELS], True, False]
