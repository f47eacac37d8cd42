"""Which "harmless" recordings are named as rattling, given the evidence in each."""

import numpy as np

from boltear.methods.sound.clips import Clip
from boltear.methods.sound.field.rows import ROW_S
from boltear.methods.sound.field.screening import rattling

CLEAR, LIKELY = 0.8, 0.55


def recording(name, label, seconds, rattle_s=0, share=CLEAR):
    evidence = np.full(round(seconds / ROW_S), 0.2)
    evidence[: round(rattle_s / ROW_S)] = share
    return {Clip(name, label, name, np.zeros(seconds * 20_000, np.float32)): evidence}


def takes(label, seconds, rattles_s, share):
    each = [recording(f"{label}{n}", label, seconds, s, share) for n, s in enumerate(rattles_s)]
    return {piece: evidence for one in each for piece, evidence in one.items()}


def named(evidence):
    suspects, left_out = rattling(evidence)
    assert {piece.name for piece in left_out} == {suspect.name for suspect in suspects}
    return [suspect.name for suspect in suspects]


SITE = recording("wind", "site", 600)


def test_a_rattle_must_be_clear_and_persist_to_be_named_alone():
    others = recording("brief", "site", 60, 4) | recording("faint", "site", 60, 30, LIKELY)
    assert named(SITE | others | recording("loose", "site", 60, 6)) == ["loose"]


def test_a_named_rattle_includes_its_faint_start_but_no_other_faint_stretch():
    loose = recording("loose", "site", 60, 20)
    (evidence,) = loose.values()
    evidence[:100] = evidence[800:900] = LIKELY
    (suspect,), _ = rattling(SITE | loose)
    assert np.round(suspect.spans_s).tolist() == [[0, 20]]


def test_short_faint_takes_are_named_if_most_of_their_folder_rattles():
    assert named(SITE | takes("nuts", 2, [1, 1, 0, 1], LIKELY)) == ["nuts0", "nuts1", "nuts3"]
    assert not named(SITE | takes("clocks", 2, [1, 1, 1, 0, 0, 0], LIKELY))
    assert not named(SITE | takes("pair", 2, [1, 1], LIKELY))


def test_moments_in_long_recordings_are_chance():
    assert not named(SITE | takes("road", 60, [2, 2, 2], CLEAR))


def test_the_bulk_of_the_sound_is_named_only_if_it_clearly_rattles():
    assert not named(takes("site", 30, [20, 20, 20], LIKELY))
    assert len(named(takes("site", 30, [2, 2, 2], CLEAR))) == 3
