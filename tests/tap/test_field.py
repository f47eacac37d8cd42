"""What may and may not pass a joint, on bodies whose modes are set one by one."""

import numpy as np
import pytest
import soundfile

import boltear
from boltear.methods import tap
from boltear.methods.tap.field.alignment import Reference
from boltear.methods.tap.field.changes import changed_copies
from boltear.methods.tap.field.cues import CUES
from boltear.methods.tap.field.features import HZ, LEAD_S, RATE_HZ, measure
from boltear.methods.tap.field.question import Question

MODES_HZ = np.array([900, 1750, 2560, 3450, 4700, 6100, 8300, 9900, 12_100])
LOW = MODES_HZ < 7500
ALL_HEARD = np.ones(len(CUES), bool)


def clips(stretch, seed=0, taps=4):
    rng, time_s = np.random.default_rng(seed), np.arange(RATE_HZ * 4 // 10) / RATE_HZ
    modes = np.sin(2 * np.pi * np.outer(MODES_HZ * stretch, time_s)) * np.exp(-time_s / 0.06)
    rings = rng.lognormal(0, 0.3, (taps, len(modes))) @ modes
    rings += rng.normal(0, 2, rings.shape) * np.exp(-time_s / 0.002)
    rings = np.pad(rings, ((0, 0), (round(LEAD_S * RATE_HZ), 0)))
    return (rings + rng.normal(0, 0.003, rings.shape)) / 20


def trained_on(folder, tight):
    for joint in range(3):
        for label, stretch in ("loose", 1), ("tight", tight):
            (folder / label / str(joint)).mkdir(parents=True)
            signal = clips(stretch, [joint, label == "tight"]).ravel()
            soundfile.write(folder / label / str(joint) / "taps.wav", signal, RATE_HZ)
    model, report = boltear.train(folder, "tap")
    judge = tap.load_classifier(model)
    return report, lambda stretch: judge(boltear.open_recording(clips(stretch, 9).ravel(), rate_hz=RATE_HZ))


def test_a_shift_of_all_modes_together_never_passes_a_joint(tmp_path):
    report, judge = trained_on(tmp_path, 1.003)
    assert any(line.startswith("No joint will be passed as tight") for line in report.verdict)
    assert [judge(stretch).label for stretch in (1, 1.003, 1.005)] == ["unsure"] * 3


def test_a_slight_rise_of_the_low_modes_can_fail_a_joint_but_not_pass_it(tmp_path):
    _, judge = trained_on(tmp_path, 1 + 0.0012 * LOW)
    assert [judge(cold).label for cold in (0.995, 1.005)] == ["loose"] * 2
    verdict = judge(1 + 0.0012 * LOW)
    assert (verdict.label, verdict.details["likeliest"]) == ("unsure", "tight")
    assert verdict.confidence <= 0.5


def test_modes_that_move_far_pass_a_joint_at_any_temperature(tmp_path):
    moved = 1 + 0.05 * np.isin(MODES_HZ, [3450, 6100])
    _, judge = trained_on(tmp_path, moved)
    for cold in 0.995, 1.005:
        assert [judge(cold * stretch).label for stretch in (1, moved)] == ["loose", "tight"]
    assert judge(np.sqrt(moved)).label == "unsure"


@pytest.mark.parametrize("cold", [0.98, 0.9993, 1.005])
def test_the_rise_is_measured_apart_from_temperature(cold):
    reference = Reference.fit(measure(clips(1), 0.4))
    rises = [reference.aligned(measure(clips(cold * (1 + up * LOW), 1), 0.4))["rise"] for up in (0, 0.001)]
    assert np.mean(rises, axis=1) == pytest.approx([0, 0.5], abs=0.15)


def test_changed_copies_differ_but_keep_the_strike_and_the_modes():
    original = clips(1)
    for copy in changed_copies([original], 0):
        assert not np.allclose(copy, original, atol=1e-3)
        assert (np.abs(copy) > np.abs(copy).max() / 5).argmax(axis=1) / RATE_HZ == pytest.approx(
            LEAD_S, abs=0.003
        )
        lines = measure(copy, 0.4)["lines"].mean(axis=0)
        assert (np.interp(MODES_HZ[LOW], HZ, lines) > 3).all()


def question(one_joint=False, **spreads):
    """Each cue that is named tells the levels apart, with this standard deviation. The rest are noise."""
    above, noise = np.repeat([0, 1], 40), np.random.default_rng(0).normal(size=(80, len(CUES)))
    columns = [
        above + spreads[cue] * row if cue in spreads else row for cue, row in zip(CUES, noise.T, strict=True)
    ]
    return Question.fit(np.column_stack(columns), above, ALL_HEARD, one_joint)


def answer(asked, **scores):
    return asked.ask(np.tile([scores.get(cue, 0.0) for cue in CUES], (5, 1)), ALL_HEARD)


def test_a_weak_cue_must_go_further_to_pass_and_a_useless_one_has_no_say():
    strong, weak = question(lines=0.1), question(lines=0.35)
    assert strong.weights.tolist() == weak.weights.tolist() == [cue == "lines" for cue in CUES]
    assert [answer(strong, lines=score).tighter for score in (0.1, 0.5, 0.8)] == [False, None, True]
    assert [answer(weak, lines=score).tighter for score in (0.8, 1.4)] == [None, True]
    assert answer(question(one_joint=True, lines=0.35), lines=1.4).tighter is None


def test_one_cue_against_the_rest_makes_the_answer_unsure():
    asked = question(lines=0.1, pattern=0.1, strike=0.2)
    beside_a_loose_joint, one_cue_loose = answer(asked, strike=1), answer(asked, lines=2, strike=1)
    for found in beside_a_loose_joint, one_cue_loose:
        assert (found.tighter, found.conflict, found.chance) == (None, True, 0.5)
