"""Folders of recordings: classes, groups, label tracks, strays and bad files."""

import unicodedata

import numpy as np
import pytest
import soundfile

from boltear.errors import BoltearError
from boltear.recordings import UNMARKED, find_recordings, load_dataset

RATE = 1000
NOISE = np.random.default_rng(0).integers(-9000, 9000, 20 * RATE).astype(np.int16)
TRACK = "1.000000\t2.500000\trattle\n\\\t300.0\t450.0\n4,0\t6,0\t vent d'été \n"


def lay_out(root, *sounds):
    for name in sounds:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(root / name, NOISE, RATE)


def summary(dataset):
    return [(example.label, example.group) for example in dataset.examples]


def test_labels_and_groups_come_from_folders(tmp_path):
    lay_out(tmp_path, "loose/F1/a.wav", "loose/F1/day/b.WAV", "loose/c.wav", "tight/F1/a.flac", "tight/c.wav")
    dataset = load_dataset(tmp_path)
    assert dataset.labels == ("loose", "tight")
    assert [group for _, group in summary(dataset)] == ["F1", "F1", "loose/c.wav", "F1", "tight/c.wav"]


def test_labels_are_text_in_one_unicode_form(tmp_path):
    lay_out(
        tmp_path, unicodedata.normalize("NFD", "desserré/Süd/a.wav"), "desserré/Süd/b.wav", "緩み 'x'/a.wav"
    )
    assert set(summary(load_dataset(tmp_path))) == {("desserré", "Süd"), ("緩み 'x'", "緩み 'x'/a.wav")}


def test_strays_are_skipped_and_counted(tmp_path, notes):
    lay_out(tmp_path, "a/1.wav", "b/1.wav", "__MACOSX/a/1.wav")
    (tmp_path / "c").mkdir()
    for name in (".DS_Store", "a/._1.wav", "a/1.txt", "b/Thumbs.db", "c/run.xlsx", "index.csv"):
        (tmp_path / name).write_text("Recorded on 3 May, at 12 m.\n")
    (tmp_path / "b/2.txt").write_text("\n".join(map(str, NOISE[:50])))
    assert [e.recording.path.name for e in load_dataset(tmp_path, progress=notes).examples] == [
        "1.wav",
        "1.wav",
        "2.txt",
    ]
    assert "skipped 7 stray file(s)" in notes.text and "run.xlsx" in notes.text
    assert "c: holds no recordings, so it is not a label" in notes.text


def test_linked_folders_are_followed_but_not_in_circles(tmp_path):
    lay_out(tmp_path, "store/1.wav", "data/a/1.wav")
    (tmp_path / "data/b").symlink_to(tmp_path / "store")
    (tmp_path / "data/a/back").symlink_to(tmp_path / "data")
    assert summary(load_dataset(tmp_path / "data")) == [("a", "a/1.wav"), ("b", "b/1.wav")]


def test_every_bad_file_is_named_and_nothing_is_trained_on(tmp_path):
    lay_out(tmp_path, "a/good.wav", "a/holed.flac", "unlabelled.wav")
    (tmp_path / "a/empty.wav").touch()
    with (tmp_path / "a/holed.flac").open("r+b") as file:
        file.seek(9000)
        file.write(bytes(100))
    with pytest.raises(BoltearError) as refusal:
        load_dataset(tmp_path)
    for part in ("3 files", "empty.wav: is empty", "holed.flac: is damaged", "unlabelled.wav: has no label"):
        assert part in str(refusal.value)


def test_a_folder_without_classes_says_how_to_lay_it_out(tmp_path):
    with pytest.raises(BoltearError, match="holds no recordings"):
        load_dataset(tmp_path)
    lay_out(tmp_path, "1.wav", "2.wav")
    with pytest.raises(BoltearError, match="DATA/LABEL/FILE"):
        load_dataset(tmp_path)


def test_missing_files_and_empty_folders_stay_to_be_refused(tmp_path):
    lay_out(tmp_path, "full/2.wav", "full/1.wav")
    (tmp_path / "empty").mkdir()
    found = find_recordings([tmp_path / "gone.wav", tmp_path / "full", tmp_path / "empty"])
    assert [path.name for path in found] == ["gone.wav", "1.wav", "2.wav", "empty"]


@pytest.mark.parametrize(
    "name", ["mast.txt", "mast.wav.txt", "Mast_labels.TXT", "mast.audacity.txt", "Labels 1.txt"]
)
def test_a_label_track_works_in_place_of_class_folders(tmp_path, name):
    lay_out(tmp_path, "mast.wav")
    (tmp_path / name).write_text(TRACK, "utf-8-sig", newline="\r\n")
    for root in (tmp_path, tmp_path / "mast.wav"):
        rattle, wind = load_dataset(root).examples
        assert (rattle.label, wind.label) == ("rattle", "vent d'été")
        assert rattle.recording.name.endswith("mast.wav [1.000 to 2.500 s]")
        np.testing.assert_array_equal(rattle.recording.mono(RATE), NOISE[1000:2500] / 32768)


def test_a_point_label_reaches_half_a_second_but_not_into_its_neighbours(tmp_path):
    lay_out(tmp_path, "mast.wav")
    (tmp_path / "mast.txt").write_text("0.2\t0.2\t1\n5\t5\t1\n5.4\t5.4\t2\n5.5\t7\t3\n")
    spans = [example.recording.name.split("[")[-1] for example in load_dataset(tmp_path).examples]
    assert spans == ["0.000 to 0.700 s]", "4.500 to 5.200 s]", "5.200 to 5.500 s]", "5.500 to 7.000 s]"]


def test_regions_are_grouped_by_recording_or_folder(tmp_path):
    lay_out(tmp_path, "may.wav", "north/june.wav", "rattle/bench.wav")
    for name in ("may.txt", "north/june.txt", "rattle/bench.txt"):
        (tmp_path / name).write_text(TRACK, "utf-8")
    groups = [group for label, group in summary(load_dataset(tmp_path)) if label == "rattle"]
    assert groups == ["may.wav", "north", "rattle/bench.wav"]


def test_one_long_recording_is_held_out_by_stretches_of_time(tmp_path, notes):
    lay_out(tmp_path, "mast.wav")
    (tmp_path / "mast.txt").write_text("".join(f"{n}\t{n + 1}\t{'ab'[n % 2]}\n" for n in range(20)))
    groups = [group for _, group in summary(load_dataset(tmp_path, progress=notes))]
    assert groups == [f"mast.wav, stretch {n // 4 + 1}" for n in range(20)]
    assert "only one recording" in notes.text


@pytest.mark.parametrize(
    ("name", "track", "cause"),
    [
        ("mast.txt", b"1\t2\ta\n19\t25\tb\n", "line 2 ends at 25 s"),
        ("mast.txt", b"1\t2\ta\n3\t4\t\n", "line 2 has no text"),
        ("mast.txt", b"1\t2\ta\n3 4 b\n", "line 2 is not a start"),
        ("mast.txt", b"1\t2\tdesserr\xe9\n", "not UTF-8"),
        ("tower.txt", b"1\t2\ta\n", "no recording of the same name"),
    ],
)
def test_a_bad_label_track_is_refused(tmp_path, name, track, cause):
    lay_out(tmp_path, "mast.wav", "other.wav")
    (tmp_path / name).write_bytes(track)
    with pytest.raises(BoltearError, match=f"{name}: .*{cause}"):
        load_dataset(tmp_path)


@pytest.mark.parametrize(
    "others", [["south/b.wav"], ["mast 1/b.wav"], ["south/b.wav", "wind/c.wav", "rain/d.wav", "hail/e.wav"]]
)
def test_a_missing_track_does_not_make_a_class_and_an_empty_one_marks_nothing(tmp_path, others):
    lay_out(tmp_path, "mast 1/a.wav", *others)
    (tmp_path / "mast 1/a.txt").write_text(TRACK, "utf-8")
    with pytest.raises(BoltearError, match=r"b\.wav: has no label track.*b\.txt.*empty"):
        load_dataset(tmp_path)
    (tmp_path / others[0]).with_suffix(".txt").touch()
    dataset = load_dataset(tmp_path)
    (quiet,) = dataset.unmarked
    assert (quiet.label, quiet.marked, quiet.recording.samples) == (UNMARKED, True, len(NOISE))
    assert quiet.group == others[0].split("/")[0] and {UNMARKED, quiet.group}.isdisjoint(dataset.labels)


@pytest.mark.parametrize(
    ("tracked", "others"),
    [("north", ["south", "east", "west"]), ("may", ["windy day", "noise 2"]), ("wind", ["rain", "storm"])],
)
def test_one_tracked_folder_among_many_makes_no_labels_until_it_is_moved(tmp_path, tracked, others):
    lay_out(tmp_path, f"{tracked}/a.wav", *(f"{name}/b.wav" for name in others))
    (tmp_path / tracked / "a.txt").write_text("1\t2\trattle\n")
    with pytest.raises(BoltearError, match=f"(?s)^{len(others)} files.*no label track.*into .*rattle"):
        load_dataset(tmp_path)
    (tmp_path / "rattle").mkdir()
    (tmp_path / tracked).rename(tmp_path / "rattle" / tracked)
    dataset = load_dataset(tmp_path)
    assert dataset.labels == tuple(sorted(["rattle", *others])) and ("rattle", tracked) in summary(dataset)


def test_a_folder_that_lost_its_track_is_refused_beside_tracks_that_lie_in_no_folder(tmp_path):
    lay_out(tmp_path, "night.wav", "south/b.wav", "wind/c.wav")
    (tmp_path / "night.txt").write_text("1\t2\trattle\n")
    with pytest.raises(BoltearError, match=f"b.wav: has no label track, unlike .* '{tmp_path.name}'"):
        load_dataset(tmp_path)
    (tmp_path / "south/b.txt").touch()
    assert load_dataset(tmp_path).labels == ("rattle", "wind")


def test_folders_named_for_sounds_or_marks_may_lie_beside_a_folder_with_tracks(tmp_path):
    lay_out(tmp_path, "clank/north/1.wav", "wind/2.wav", "Heavy_rain/3.wav", "south-mast/night.wav")
    (tmp_path / "south-mast/night.txt").write_text("1\t2\tclank\n")
    assert load_dataset(tmp_path).labels == ("Heavy_rain", "clank", "wind")


def test_a_slip_in_typing_a_label_makes_no_new_one(tmp_path, notes):
    lay_out(tmp_path, "Rattle/may/a.wav", "mast.wav")
    slips = ["rattle", "RATTLE", "rattle.", "ｒａｔｔｌｅ", "rattle", "1.1", "1.10"]
    (tmp_path / "mast.txt").write_text("".join(f"{n}\t{n}.5\t{s}\n" for n, s in enumerate(slips)), "utf-8")
    dataset = load_dataset(tmp_path, progress=notes)
    assert dataset.labels == ("1.1", "1.10", "rattle") and summary(dataset)[0] == ("rattle", "may")
    assert "'RATTLE' as 'rattle'" in notes.text


def test_without_the_check_damage_shows_when_the_file_is_read(tmp_path):
    lay_out(tmp_path, "a/holed.flac")
    with (tmp_path / "a/holed.flac").open("r+b") as file:
        file.seek(9000)
        file.write(bytes(100))
    (example,) = load_dataset(tmp_path, check=False).examples
    with pytest.raises(BoltearError, match="damaged"):
        example.recording.read()
