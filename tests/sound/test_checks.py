from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given, settings
from hypothesis import strategies as st

from boltear.demos import site_sounds as sounds
from boltear.demos.sound import NOISES
from boltear.errors import BoltearError
from boltear.methods.sound import clips as clips_module
from boltear.methods.sound.checks import checked_clips, choose_target
from boltear.methods.sound.copies import find_copies
from boltear.progress import Progress
from boltear.recordings import load_dataset

RATE_HZ = 20_000


class Notes(Progress):
    def __init__(self):
        self.text = ""

    def note(self, message):
        self.text += message + "\n"


def hiss(seed, seconds=1):
    return np.random.default_rng(seed).normal(0, 0.05, round(seconds * RATE_HZ))


def save(path, sound, rate_hz=RATE_HZ):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, sound if rate_hz == RATE_HZ else soxr.resample(sound, RATE_HZ, rate_hz), rate_hz)


def fill(root, label, groups=5, stored_hz=RATE_HZ, change=lambda sound: sound):
    for group in range(groups):
        sound = change(hiss((group, *label.encode())))
        save(root / label / f"{label}{group}" / "a.wav", sound, stored_hz)


def check(root, target="rattle", recipe="field"):
    notes = Notes()
    return checked_clips(load_dataset(root), target, notes, recipe=recipe)[0], notes.text


@pytest.fixture
def site(tmp_path):
    fill(tmp_path, "rattle")
    fill(tmp_path, "wind")
    return tmp_path


def test_good_recordings_load_unchanged_and_without_remark(site):
    clips, notes = check(site)
    assert notes == ""
    assert [(clip.label, clip.group) for clip in clips[4:6]] == [("rattle", "rattle4"), ("wind", "wind0")]
    assert np.array_equal(clips[0].samples, soundfile.read(clips[0].name)[0])


@pytest.mark.parametrize(
    "labels",
    [
        ("rattle", "wind"),
        ("Loose_Bolt", "tight"),
        ("stainless-rattle", "rattleless", "less-rattle"),
        ("freeway_rattle", "wind"),
        ("rattling", "no-rattle", "NotLoose", "rattle_free", "no_rattling"),
    ],
)
def test_the_one_label_that_names_a_rattle_is_the_target(labels):
    assert choose_target(Path("data"), labels, None) == labels[0]


@pytest.mark.parametrize(
    ("labels", "target", "advice"),
    [
        (("loose", "rattle", "wind"), None, "any of loose, rattle.*--target"),
        (("no_rattle", "wind"), None, "--target.*spare bolted joint"),
        (("rain", "wind"), "rattle", "only of rain, wind.*spare bolted joint"),
    ],
)
def test_a_target_is_never_guessed(labels, target, advice):
    with pytest.raises(BoltearError, match=advice):
        choose_target(Path("data"), labels, target)


def test_with_no_label_that_names_a_rattle_all_is_ordinary_sound(tmp_path):
    fill(tmp_path, "no-rattle")
    clips, notes = check(tmp_path, target=None)
    assert len(clips) == 5 and "rattles are simulated" in notes
    with pytest.raises(BoltearError, match="no recordings of 'bolt'"):
        check(tmp_path, target="bolt")


def test_the_rest_of_a_recording_that_marks_only_rattles_is_ordinary_sound(tmp_path):
    save(tmp_path / "a.wav", hiss(0, 20))
    (tmp_path / "a.txt").write_text("5.0\t7.0\trattle\n12.0\t13.0\trattle\n")
    spans = [(clip.label, clip.start_s, clip.seconds) for clip in check(tmp_path)[0]]
    assert spans == [("rattle", 5, 2), ("rattle", 12, 1), ("site", 0, 4), ("site", 8, 3), ("site", 14, 6)]


def test_the_target_alone_is_refused(tmp_path):
    fill(tmp_path, "rattle")
    with pytest.raises(BoltearError, match="neither silent nor 'rattle'"):
        check(tmp_path)


def test_silent_and_tiny_files_are_left_out_but_quiet_ones_stay(site):
    save(site / "wind/x/zeros.wav", np.zeros(RATE_HZ))
    soundfile.write(site / "wind/x/stuck.wav", np.full(44_100, 0.2), 44_100)
    save(site / "wind/x/blip.wav", hiss(1, 0.01))
    save(site / "wind/x/faint.wav", hiss(2) / 200)
    save(site / "wind/x/padded.wav", np.r_[hiss(3, 0.2), np.zeros(3 * RATE_HZ)])
    clips, notes = check(site)
    assert [Path(clip.name).stem for clip in clips if clip.group == "x"] == ["faint", "padded"]
    assert all(name in notes for name in ("zeros.wav", "stuck.wav", "blip.wav"))


def test_a_silent_target_is_no_target(site):
    fill(site, "rattle", change=np.zeros_like)
    with pytest.raises(BoltearError, match=r"not silent.*spare bolted joint"):
        check(site)


def test_clipping_is_noted_and_a_ruined_target_refused(site):
    save(site / "wind/x/hot.wav", (12 * hiss(1)).clip(-1, 1))
    assert "hot.wav" in check(site)[1]
    fill(site, "rattle", change=lambda sound: (30 * sound).clip(-1, 1))
    with pytest.raises(BoltearError, match="badly clipped"):
        check(site)


@pytest.mark.parametrize(("rattles", "winds"), [(1, 5), (5, 1)])
def test_one_group_is_too_few_for_the_papers_recipe(tmp_path, rattles, winds):
    fill(tmp_path, "rattle", rattles)
    fill(tmp_path, "wind", winds, change=lambda sound: np.tile(sound, 5))
    with pytest.raises(BoltearError, match="in one group"):
        check(tmp_path, recipe="paper")


def test_two_groups_train_with_a_caution(tmp_path):
    fill(tmp_path, "rattle", 2)
    fill(tmp_path, "wind")
    assert "only 2 groups of 'rattle'" in check(tmp_path, recipe="paper")[1]


@pytest.mark.parametrize(
    ("name", "rate_hz"), [("b.wav", RATE_HZ), ("b.flac", 16_000), ("b.ogg", 44_100), ("b.mp3", 48_000)]
)
def test_a_copy_under_another_label_is_refused(site, name, rate_hz):
    original = soundfile.read(site / "rattle/rattle2/a.wav")[0]
    save(site / "wind/x" / name, -0.3 * original[1234:], rate_hz)
    with pytest.raises(BoltearError, match=rf"two labels: .*rattle2.a\.wav and .*{name}"):
        check(site)


def test_groups_that_share_a_recording_become_one(site):
    for source, group in ("wind0", "wind3"), ("wind3", "wind4"):
        save(site / "wind" / group / "copy.wav", 0.5 * soundfile.read(site / "wind" / source / "a.wav")[0])
    clips, notes = check(site)
    assert {clip.group for clip in clips if clip.label == "wind"} == {"wind0", "wind1", "wind2"}
    assert "two groups" in notes and "copy.wav" in notes


@settings(max_examples=20)
@given(st.sampled_from(sorted(NOISES)), st.integers(0, 999), st.integers(0, RATE_HZ), st.floats(0.1, 4))
def test_an_excerpt_is_found_and_other_takes_of_the_same_sound_are_not(noise, seed, start, gain):
    rng = np.random.default_rng(seed)
    takes = [sounds.scaled(NOISES[noise](rng, 3 * RATE_HZ), -30) + hiss((seed, n), 3) / 100 for n in range(3)]
    excerpt = np.rint(takes[1][start : start + 2 * RATE_HZ] * gain * 32768) / 32768
    assert find_copies([*takes, excerpt]) == [(1, 3)]


@pytest.mark.parametrize("turns_hz", [25, 50, 60])
def test_one_steady_buzz_in_several_recordings_is_no_copy(turns_hz):
    buzz = np.resize(hiss(9, 1 / turns_hz), 2 * RATE_HZ)
    assert find_copies([buzz + hiss(seed, 2) / 10 for seed in range(6)]) == []


def test_an_exact_copy_is_found_even_of_a_pure_tone():
    tone = np.sin(np.arange(RATE_HZ))
    assert find_copies([tone, hiss(0), tone.copy()]) == [(0, 2)]


def test_a_target_mixed_over_a_background_is_no_copy_of_it():
    assert find_copies([hiss(0, 2), hiss(0, 2) + hiss(1, 2)]) == []


def through_16_khz(sound):
    return soxr.resample(soxr.resample(sound, RATE_HZ, 16_000), 16_000, RATE_HZ)


@pytest.mark.parametrize("narrow", ["rattle", "wind"])
@pytest.mark.parametrize("how", [{"stored_hz": 16_000}, {"stored_hz": 48_000, "change": through_16_khz}])
def test_a_target_that_bandwidth_gives_away_is_refused(site, narrow, how):
    fill(site, narrow, **how)
    with pytest.raises(BoltearError, match=r"above 8000 Hz.*bandwidth"):
        check(site)


def test_one_narrow_label_among_several_is_only_noted(site):
    fill(site, "speech", stored_hz=16_000)
    assert "'speech' above 8000 Hz" in check(site)[1]


def test_every_file_that_is_sampled_too_slowly_is_named(site):
    for name in "one", "two":
        save(site / f"wind/x/{name}.wav", hiss(1), 8000)
    with pytest.raises(BoltearError, match=r"(?s)one\.wav.*two\.wav"):
        check(site)


def test_too_much_sound_is_refused(site, monkeypatch):
    monkeypatch.setattr(clips_module, "MAX_HOURS", 9 / 3600)
    with pytest.raises(BoltearError, match="hours of sound, and the limit is"):
        check(site)
