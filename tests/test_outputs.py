"""No output takes the place of a file of another kind."""

import sqlite3

import numpy as np
import pytest
import soundfile

import boltear
from boltear.wav import save_wav
from command import boltear as run
from tiny_sound import RATE_HZ, scene, tiny_model


def write_store(path):
    with sqlite3.connect(path) as db:
        db.execute("CREATE TABLE events (id)")
    db.close()


WRITERS = {
    "model": lambda path: tiny_model().save(path),
    "report": lambda path: boltear.Report("A page", []).save(path),
    "recording": lambda path: save_wav(path, np.zeros(100), RATE_HZ),
}
OTHERS = {"store": write_store, "notes": lambda path: path.write_text("my notes")}


@pytest.mark.parametrize("first", [*WRITERS, *OTHERS])
@pytest.mark.parametrize("second", WRITERS)
def test_a_file_is_replaced_only_by_its_own_kind(first, second, tmp_path):
    path = tmp_path / "file"
    (WRITERS | OTHERS)[first](path)
    before, number = path.read_bytes(), path.stat().st_ino
    if first == second:
        WRITERS[second](path)
        assert path.stat().st_ino != number
    else:
        with pytest.raises(boltear.BoltearError, match="left as it is"):
            WRITERS[second](path)
        assert path.read_bytes() == before


def test_an_export_leaves_the_users_own_source_alone(tmp_path):
    (tmp_path / "model.py").write_text("mine = 1")
    with pytest.raises(boltear.BoltearError, match="left as it is"):
        boltear.export_model(tiny_model(), tmp_path, "linux")
    assert [path.name for path in tmp_path.iterdir()] == ["model.py"]


def test_clips_stay_in_their_folder_whatever_the_recording_is_called(tmp_path):
    tiny_model().save(tmp_path / "model")
    soundfile.write(tmp_path / "...wav", scene(4, [(1, 2)]), RATE_HZ, format="WAV")
    run("detect", tmp_path / "model", tmp_path / "...wav", "--clips", tmp_path / "clips")
    assert len(list(tmp_path.rglob("*s.wav"))) == len(list((tmp_path / "clips").rglob("*s.wav"))) == 1
