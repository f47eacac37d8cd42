"""Train, classify and evaluate through the public API, on synthetic taps."""

import csv
import json
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import soundfile
import soxr

import boltear
from boltear.demos import synthesise
from boltear.demos import tap as synthetic
from boltear.demos.tap import RATE_HZ
from boltear.errors import BoltearError
from boltear.methods import tap
from boltear.model_file import load_model
from boltear.workflow import TrainOptions
from command import boltear as run
from tap_conditions import band_passed, changes

LEVELS = ("loose", "partly-tight", "tight")


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("taps")
    synthesise("tap", folder, 1)
    return folder


@pytest.fixture(scope="module")
def field(demo):
    return boltear.train(demo / "train", "tap")


@pytest.fixture(scope="module", params=["field", "paper"])
def trained(request, demo, field):
    return field if request.param == "field" else boltear.train(demo / "train", "tap", TrainOptions("paper"))


@pytest.fixture(scope="module")
def model(field):
    return field[0]


@pytest.fixture
def judge(tmp_path):
    def verdict(model, signal, rate_hz=RATE_HZ):
        soundfile.write(tmp_path / "joint.wav", signal, rate_hz, "PCM_16")
        return next(boltear.classify(model, [tmp_path / "joint.wav"])).verdict

    return verdict


def tapping(tightness, **how):
    rng = np.random.default_rng(7)
    return synthetic.recording(synthetic.joint_modes_hz(rng), tightness, rng, **how)


def copy(demo, folder, labels, pattern="*/*.wav"):
    """Some training files under new labels, without their joints' folders."""
    for old, new in labels.items():
        (folder / new).mkdir(parents=True)
        for path in (demo / "train" / old).glob(pattern):
            shutil.copy(path, folder / new)
    return folder


def test_joints_that_were_not_heard_get_their_level(trained, demo):
    model, report = trained
    assert model.labels == LEVELS
    assert report.verdict[0].startswith("On held-out joints")
    assert report.scores["taps"] == 144
    assert ("random_split_tap_accuracy" in report.scores) == (model.recipe == "paper")
    for scores in report.scores, boltear.evaluate(model, demo / "test").scores:
        assert scores["recording_accuracy"] > 0.9
        assert scores["called_tighter"] == scores.get("changed_called_tighter", 0) == 0


def test_held_out_verdicts_are_those_of_a_model_trained_without_the_joint(trained, demo, tmp_path):
    model, report = trained
    shutil.copytree(demo / "train", tmp_path / "others", ignore=shutil.ignore_patterns("joint-2"))
    without = boltear.train(tmp_path / "others", "tap", TrainOptions(model.recipe))[0]
    sheet = report.sections[-2].parts[0].rows
    for row in boltear.classify(without, (demo / "train").glob("*/joint-2")):
        (reported,) = [[each[3], each[5]] for each in sheet if row.file.endswith(each[0])]
        assert reported == [row.verdict.label, pytest.approx(row.verdict.confidence, abs=0.002)]


def test_a_verdict_lists_its_taps_and_survives_saving_gain_and_resampling(trained, judge, tmp_path):
    trained[0].save(tmp_path / "model")
    model, (signal, times_s) = load_model(tmp_path / "model"), tapping(1)
    verdict = judge(model, signal)
    assert verdict == judge(trained[0], signal)
    assert (verdict.label, verdict.details["doubt"]) == ("tight", None)
    assert [each["time_s"] for each in verdict.details["taps"]] == pytest.approx(times_s, abs=0.01)
    assert json.loads(json.dumps(tap.describe(model)))["loosest_first"]
    for changed in judge(model, signal / 10), judge(model, soxr.resample(signal, RATE_HZ, 44_100), 44_100):
        assert (changed.label, changed.confidence) == ("tight", pytest.approx(verdict.confidence, abs=0.02))


def test_unrelated_impacts_are_unsure(trained, judge):
    time_s = np.arange(4 * RATE_HZ) / RATE_HZ
    noise = np.random.default_rng(0).normal(size=len(time_s))
    verdict = judge(trained[0], noise * (1e-4 + 0.2 * np.exp(-((time_s - 0.5) % 1) / 0.002)))
    assert (verdict.label, verdict.confidence) == ("unsure", None)
    assert "nothing in training" in verdict.details["doubt"]


def test_confidence_stays_below_certainty_with_four_joints(trained, judge):
    assert 0.7 < judge(trained[0], tapping(1)[0]).confidence <= round(5 / 6, 3)


def test_two_taps_can_fail_a_joint_but_not_pass_it(trained, judge):
    verdict = judge(trained[0], tapping(1, taps=2)[0])
    assert (verdict.label, verdict.details["at_least"]) == ("unsure", None)
    assert "fewer than 3" in verdict.details["doubt"]
    assert judge(trained[0], tapping(0, taps=2)[0]).label == "loose"


def test_no_change_of_day_phone_or_room_makes_a_joint_tighter(model):
    classify, channels = tap.load_classifier(model), tapping(0.5, taps=3)[0][None]
    verdicts = {}
    for name, change in changes(None).items():
        signal, rate_hz = change(channels)
        verdicts[name] = classify(boltear.open_recording(signal, rate_hz=rate_hz))
    assert "tight" not in [verdict.details["at_least"] for verdict in verdicts.values()]
    assert {verdict.label for verdict in verdicts.values()} == {"partly-tight", "unsure"}
    for name in "modes -0.5%", "modes +0.5%", "modes +2.0%", "MP3", "16 kHz", "dull, from 2 kHz":
        assert verdicts[name].label == "partly-tight"


def test_a_tight_joint_in_noise_or_on_other_equipment_is_unsure_and_not_loose(model, judge):
    signal = tapping(1)[0]
    noisy = judge(model, signal + np.random.default_rng(0).normal(0, 0.01, len(signal)))
    muffled = judge(model, band_passed(signal, 50, 1500, 3))
    assert (noisy.label, muffled.label) == ("unsure", "unsure")
    assert "hammer sounds unlike" in muffled.details["doubt"]


def test_a_few_loose_taps_keep_a_joint_from_passing(trained, judge):
    verdict = judge(trained[0], np.append(tapping(1)[0], tapping(0, taps=2)[0]))
    assert (verdict.label, verdict.details["likeliest"], verdict.details["at_least"]) == (
        "unsure",
        "tight",
        None,
    )


def test_taps_that_are_cut_short_have_no_say(model, judge):
    signal, times_s = tapping(1, taps=3, gap_s=0.28)
    assert [each["label"] for each in judge(model, signal).details["taps"]] == ["unsure", "unsure", "tight"]
    assert "cut short" in judge(model, signal[: round((times_s[-1] + 0.25) * RATE_HZ)]).details["doubt"]


def test_a_model_trained_on_quick_taps_listens_for_less(tmp_path):
    for label in "loose", "tight":
        (tmp_path / label).mkdir()
        signal, _ = tapping(synthetic.TIGHTNESS[label], taps=12, gap_s=0.28)
        soundfile.write(tmp_path / label / "only.wav", signal, RATE_HZ)
    model, report = boltear.train(tmp_path, "tap")
    assert 0.2 < model.settings["ring_s"] < 0.28
    assert report.verdict[0].startswith("On held-out taps")
    assert report.scores["recordings"] == 2
    assert "may flatter" in report.verdict[-2]
    assert model.settings["joints_a_level"] == 1


def test_refused_files_stay_on_the_sheet(model, tmp_path):
    soundfile.write(tmp_path / "a.wav", tapping(0)[0], RATE_HZ)
    soundfile.write(tmp_path / "b.wav", np.random.default_rng(0).normal(0, 0.1, RATE_HZ), RATE_HZ)
    soundfile.write(tmp_path / "c.wav", tapping(0)[0][::6], 8000)
    soundfile.write(tmp_path / "d.flac", np.zeros(601 * 16_000, np.int16), 16_000)
    sheet = list(boltear.classify(model, [tmp_path]))
    assert [row.verdict.label for row in sheet] == ["loose", *["not assessed"] * 3]
    for row, cause in zip(sheet[1:], ["no taps", "16000 Hz", "10 minutes"], strict=True):
        assert row.file in row.error and cause in row.error


def test_labels_without_an_order_or_joints_train_and_say_so(demo, tmp_path):
    model, report = boltear.train(
        copy(demo, tmp_path, dict(zip(LEVELS, "cab", strict=True)), "*/*-1.wav"), "tap"
    )
    assert (model.labels, model.settings["loosest_first"]) == (("c", "a", "b"), False)
    assert report.verdict[0].startswith("On held-out recordings")
    assert "--target" in report.verdict[1]
    assert "loose_called_tighter" not in report.scores


def test_training_names_what_is_wrong_with_the_data(demo, tmp_path):
    def refused(message):
        with pytest.raises(BoltearError, match=message):
            boltear.train(tmp_path, "tap")

    copy(demo, tmp_path, {"loose": "loose"}, "joint-1/*")
    refused("two or more")
    (tmp_path / "tight").mkdir()
    soundfile.write(tmp_path / "tight" / "few.wav", tapping(1, taps=2)[0], RATE_HZ)
    refused("tight: training needs 5 taps")
    for name in "x.wav", "y.wav":
        soundfile.write(tmp_path / "tight" / name, np.zeros(RATE_HZ), RATE_HZ)
    refused(r"x.wav: no taps.*\n.*y.wav: no taps")
    copy(demo, tmp_path, {"tight": "unsure"}, "joint-1/*")
    refused("is a verdict")


def test_evaluation_counts_refusals_and_notices_training_joints(model, demo, tmp_path):
    shutil.copytree(demo / "train" / "tight" / "joint-1", tmp_path / "tight" / "joint-1")
    soundfile.write(tmp_path / "tight" / "silent.wav", np.zeros(RATE_HZ), RATE_HZ)
    report = boltear.evaluate(model, tmp_path)
    assert report.scores["recording_accuracy"] == pytest.approx(2 / 3)
    assert "Not assessed" in report.verdict[-3] and "joint-1" in report.verdict[-2]
    (tmp_path / "tight").rename(tmp_path / "60Nm")
    with pytest.raises(BoltearError, match="no label '60Nm'"):
        boltear.evaluate(model, tmp_path)


def test_the_report_page_has_its_plots_and_tables(trained, tmp_path):
    trained[1].save(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert page.count("data:image/png") == 3
    for heading in "Taps found", "Cumulative energy entropy", "Selected features", "Held-out taps":
        assert heading in page


def test_an_edited_model_gets_one_clear_error(trained):
    model = trained[0]
    edits = [
        replace(model, arrays={}),
        replace(model, recipe="other"),
        replace(model, labels=model.labels[:2]),
        replace(model, labels=(*model.labels, "more")),
        *(replace(model, settings=model.settings | {key: [None]}) for key in model.settings),
    ]
    for name, array in model.arrays.items():
        for spoilt in np.resize(array, array.size + 1), array * np.nan:
            edits.append(replace(model, arrays=model.arrays | {name: spoilt}))
    for edited in edits:
        with pytest.raises(BoltearError, match="tap model is damaged"):
            tap.load_classifier(edited)
    with pytest.raises(BoltearError, match="Upgrade boltear"):
        tap.load_classifier(replace(model, settings=model.settings | {"tap_format": 99}))


def test_the_command_judges_joints_and_writes_a_sheet_and_flat_csv(model, demo, tmp_path):
    model.save(tmp_path / "model")
    for joint, level in ("<north>", "tight"), ("south", "partly-tight"):
        shutil.copytree(demo / "test" / level / "joint-5", tmp_path / joint)
    (tmp_path / "east").mkdir()
    command = "classify", "model", "east", "<north>", "south"
    sheet = "--report", "sheet.html", "--inspector", "<b>Q & A", "--date", "2026-03-04"
    done = run(*command, *sheet, "--format", "csv", cwd=tmp_path, status=1)
    table = list(csv.DictReader(done.stdout.splitlines()))
    assert [row["joint_result"] for row in table] == ["check by wrench", "pass", "pass", "fail", "fail"]
    assert (table[1]["taps"], table[1]["tap_labels"]) == ("tight: 6", "; ".join(["tight"] * 6))
    assert not set("[{") & set(done.stdout)
    page = (tmp_path / "sheet.html").read_text(encoding="utf-8")
    for fact in (
        "2026-03-04",
        "&lt;b&gt;Q &amp; A",
        "&lt;north&gt;",
        model.digest,
        "1 pass, 1 fail, 1 to check",
    ):
        assert fact in page
    assert page.count(' s">') == 24  # a box for each tap
    done = run("classify", "model", "south", "--joints", "--require", "partly-tight", cwd=tmp_path)
    assert done.stdout.splitlines()[1].split()[:3] == ["south", "pass", "partly-tight"]
    assert "not a report" in run(*command, "--report", "model", cwd=tmp_path, status=1).stderr


def test_classifying_needs_no_training_library(trained, demo, tmp_path):
    trained[0].save(tmp_path / "model")
    script = (
        "import sys, boltear; print(next(boltear.classify(sys.argv[1], sys.argv[2:])).verdict.label,"
        "*{'sklearn', 'scipy.signal', 'scipy.optimize', 'matplotlib'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, tmp_path / "model", demo / "test" / "loose"]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout.split() == ["loose"]
