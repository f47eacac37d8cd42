"""The default recipe, on synthetic sites and with fewer scenes than it would use."""

import numpy as np
import pytest
import soundfile
import soxr

import boltear
from boltear.cli import app
from boltear.demos import site_sounds as sounds
from boltear.demos.sound import member_modes_hz
from boltear.findings.marked import MarkedFinding
from boltear.methods.sound.clips import Clip
from boltear.methods.sound.field import parts, recipe
from boltear.methods.sound.field.calibration import calibrate
from boltear.methods.sound.field.rows import ROW_S
from boltear.methods.sound.simulation.rattles import ringing_rattle
from boltear.methods.sound.simulation.signals import SECONDS
from boltear.sound.events import find_events
from boltear.sound.listening import listen
from boltear.sound.model import NEVER, SoundModel

RATE_HZ = 20_000


def weather(seconds, seed):
    rng, count = np.random.default_rng(seed), round(seconds * RATE_HZ)
    return sounds.scaled(sounds.wind(rng, count), -32) + sounds.scaled(sounds.rain(rng, count), -45)


def rattling(seconds, seed, member=0, pitch=1, level_db=-26):
    modes_hz = member_modes_hz(np.random.default_rng(member)) * pitch
    rattle = sounds.rattle(np.random.default_rng(seed), round(seconds * RATE_HZ), 30, modes_hz)
    return sounds.scaled(rattle, level_db)


def among(sound, seed=99):
    scene = weather(len(sound) / RATE_HZ + 4, seed)
    scene[2 * RATE_HZ : -2 * RATE_HZ] += sound
    return scene


def save(path, sound):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, sound, RATE_HZ)


def events(model, sound):
    (found,) = boltear.detect(model, sound, rate_hz=RATE_HZ)
    return found.events


@pytest.fixture(scope="module", autouse=True)
def few_scenes():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(recipe, "FEWEST_SCENES", 600)
        yield


@pytest.fixture(scope="module")
def staged(tmp_path_factory):
    """One long take of the site, another with a bolt already loose, and a rattle on the quiet channel."""
    data = tmp_path_factory.mktemp("data")
    save(data / "site/day.wav", weather(60, 0))
    save(data / "site/night.wav", among(rattling(12, 1, member=5), 1))
    for take in range(3):
        save(data / f"rattle/{take}.wav", np.c_[10 * weather(2, take + 10), rattling(2, take)])
    return boltear.train(data)


def test_a_bolt_that_is_loose_already_is_named_and_not_learnt(staged):
    model, report = staged
    (sentence,) = [each for each in report.verdict if "labelled harmless" in each]
    assert "night.wav at 2." in sentence and "day.wav" not in sentence
    assert events(model, among(rattling(3, 2, member=5)))


@pytest.mark.parametrize("pitch", [0.975, 1, 1.025])
def test_a_brief_faint_staged_rattle_is_heard_off_pitch(staged, pitch):
    assert events(staged[0], among(rattling(0.5, 7, pitch=pitch, level_db=-34)))


def test_other_structures_are_still_heard_and_the_site_is_not(staged):
    assert sum(bool(events(staged[0], among(rattling(3, 8, member)))) for member in range(10, 15)) >= 4
    assert not events(staged[0], weather(60, 50))


def test_a_rattle_is_heard_in_sound_that_was_once_sampled_at_8_khz(staged):
    def narrowed(sound):
        return soxr.resample(soxr.resample(sound, RATE_HZ, 8000), 8000, RATE_HZ)

    scenes = [narrowed(among(rattling(3, 8, member))) for member in range(10, 20)]
    plain = SoundModel.from_model(staged[0])
    found = sum(bool(events(staged[0], each)) for each in scenes)
    assert found >= 5 and found > sum(any(find_events(plain, [each])) for each in scenes)
    assert not events(staged[0], narrowed(weather(60, 50)))


def test_a_rattle_is_heard_in_a_heavily_compressed_file(staged, tmp_path):
    def heard(sound):
        lean = {"compression_level": 0.91, "bitrate_mode": "CONSTANT"}
        soundfile.write(tmp_path / "lean.mp3", soxr.resample(sound, RATE_HZ, 24_000), 24_000, **lean)
        return listen(model, boltear.open_recording(tmp_path / "lean.mp3"))

    model = SoundModel.from_model(staged[0])
    assert sum(bool(heard(among(rattling(3, 8, member))).events) for member in range(10, 20)) >= 6
    calm = heard(weather(60, 50))
    assert not calm.events and calm.model is model.lean["squeezed"]


def test_ticks_as_sparse_as_a_clocks_count_only_on_the_staged_body(staged):
    alarm = SoundModel.from_model(staged[0]).alarm
    ticks = weather(4, 3) * np.where(np.arange(4 * RATE_HZ) % (RATE_HZ // 3) < 200, 30, 1)
    clock, rattle = (alarm.stream().feed(each).features[100:200] for each in (ticks, rattling(4, 3)))
    assert np.median(alarm.forest.votes(rattle, 3), axis=0)[1:].min() > 10
    rattle[:, alarm.features.index("sparseness")] = np.median(clock[:, alarm.features.index("sparseness")])
    _, own, alike = np.median(alarm.forest.votes(rattle, 3), axis=0)
    assert own > 32 and alike == 0


def test_the_report_opens_with_what_to_do_and_counts_on_sound_set_aside(staged):
    model, report = staged
    assert report.verdict[0].startswith("Record 19 more minutes")
    assert 0.1 < report.scores["noise_minutes"] < 0.4
    assert model.format == 2 and "deaf" not in model.settings


def test_marked_findings_are_learnt(tmp_path):
    rng = np.random.default_rng(0)
    chime = [
        sounds.scaled(sounds.rattle(rng, 30_000, 4, member_modes_hz(np.random.default_rng(3))[::3]), -26)
        for _ in "ab"
    ]
    clips = {"harmless": chime, "loose": [rattling(1.5, seed, member=4) for seed in (0, 1)]}
    marked = [
        MarkedFinding(
            key, verdict, "rattle", "old", tuple(np.float32(each + weather(1.5, key)) for each in own)
        )
        for key, (verdict, own) in enumerate(clips.items())
    ]
    save(tmp_path / "site.wav", weather(40, 0))
    model, report = boltear.train(tmp_path / "site.wav", options=boltear.TrainOptions(marked=marked))
    assert "match_dismissed_brief" in SoundModel.from_model(model).alarm.features
    assert (report.scores["true_findings_heard"], report.scores["harmless_findings_heard"]) == (1, 0)


def test_a_site_that_rattles_throughout_is_refused(tmp_path):
    save(tmp_path / "site.wav", weather(20, 0) + rattling(20, 0))
    with pytest.raises(boltear.BoltearError, match=r"bolt may be loose.*site\.wav at [01]\..*--trust-labels"):
        boltear.train(tmp_path)


def test_a_model_that_is_told_to_ignore_rattles_is_deaf_and_a_failure(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(recipe, "MOST_SCENES", 240)
    for member in range(60):
        loose = sounds.scaled(ringing_rattle(np.random.default_rng(member), 0, SECONDS), -26)
        save(tmp_path / f"data/{member}.wav", np.tile(weather(SECONDS, member) + loose, 2))
    arguments = ["train", tmp_path / "data", "-o", tmp_path / "model", "--trust-labels"]
    with pytest.raises(boltear.BoltearError, match="will refuse it"):
        app(list(map(str, arguments)), standalone_mode=False)
    assert "Do not deploy" in capsys.readouterr().err
    assert "simulated rattles" in boltear.load_model(tmp_path / "model").settings["deaf"]


def test_no_group_is_in_two_parts_and_no_sound_is_lost():
    rng = np.random.default_rng(0)
    lengths_s = [900, *rng.integers(2, 70, 30)]
    clips = [Clip(str(n), "ab"[n % 2], f"g{n // 3}", np.zeros(s * 200)) for n, s in enumerate(lengths_s)]
    test, folds = parts.site_parts(parts.in_pieces(clips), 0)
    groups = [{piece.group for piece in part} for part in (test, *folds)]
    assert sum(map(len, groups)) == len(set().union(*groups)) and all(groups)
    assert sum(len(piece.samples) for part in (test, *folds) for piece in part) == 200 * sum(lengths_s)


def test_the_threshold_follows_the_site_and_the_rate_that_is_accepted():
    def evidence(peak):
        return np.outer([0, peak], np.hanning(round(60 / ROW_S) | 1))

    def share(peaks, per_hour=None):
        minute = np.zeros(60 * RATE_HZ, np.int8)
        site = {Clip("", "site", str(n), minute): evidence(peak) for n, peak in enumerate(peaks)}
        rule = calibrate(site, False, per_hour)
        assert rule.onset_score == NEVER
        return rule.lasting_onset / 256 / rule.voters

    peaks = [0.9, 0.85, 0.7, 0.5, 0.4, 0.1]
    assert [share(peaks), share(peaks, 0), share(peaks, 30)] == pytest.approx([0.85, 0.9, 0.5], abs=0.001)
    assert share([0.1] * 6) > share([0.1] * 180) > 0.6
