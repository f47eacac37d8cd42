"""A model file loads as it was saved or is refused with the cause, and a failed write loses nothing."""

import io
import json
import os
import subprocess
import sys
import zipfile

import numpy as np
import pytest

from boltear import model_file, outputs
from boltear.errors import BoltearError
from boltear.model_file import Model, load_model
from boltear.outputs import replacing

ARRAYS = {"weights": np.arange(12.0).reshape(3, 4), "votes": np.array([1, 2], np.int16)}
MODEL = Model("tap", "field", ("löse", 'ti"ght', "緩み"), {"rate_hz": 48000}, ARRAYS)


@pytest.fixture
def saved(tmp_path):
    MODEL.save(tmp_path / "joint.model")
    return tmp_path / "joint.model"


def rewrite(path, members=(), **changes):
    with zipfile.ZipFile(path) as archive:
        contents = {name: archive.read(name) for name in archive.namelist()}
    contents["model.json"] = json.dumps(json.loads(contents["model.json"]) | changes)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in (contents | dict(members)).items():
            archive.writestr(name, content)


def test_a_model_comes_back_as_saved(saved):
    model = load_model(saved, "tap")
    assert (model.labels, model.settings, model.digest) == (MODEL.labels, MODEL.settings, MODEL.digest)
    np.testing.assert_array_equal(model.arrays["weights"], ARRAYS["weights"])


def test_a_flipped_bit_is_refused_or_harmless(saved):
    good = saved.read_bytes()
    refused = 0
    for place in range(len(good)):
        bad = bytearray(good)
        bad[place] ^= 1 << place % 8
        saved.write_bytes(bad)
        try:
            assert load_model(saved).digest == MODEL.digest
        except BoltearError as error:
            assert str(saved) in str(error)
            refused += 1
    assert refused > len(good) / 2


@pytest.mark.parametrize("kept", [0, 60, -1])
def test_a_model_cut_short_is_refused(saved, kept):
    saved.write_bytes(saved.read_bytes()[:kept])
    assert outputs.MODEL.holds(saved) == bool(kept)
    with pytest.raises(BoltearError, match=r"joint\.model.*damaged"):
        load_model(saved)


def test_a_newer_format_asks_for_an_upgrade_whatever_else_changed(saved):
    rewrite(saved, format=model_file.NEWEST_FORMAT + 1, labels=None)
    with pytest.raises(BoltearError, match=r"newer boltear.*Upgrade"):
        load_model(saved)


@pytest.mark.parametrize(
    "change", [{"labels": "ab"}, {"settings": []}, {"arrays": ["gone"]}, {"format": "1"}]
)
def test_a_malformed_header_is_refused(saved, change):
    rewrite(saved, **change)
    with pytest.raises(BoltearError, match="damaged"):
        load_model(saved)


def test_the_wrong_method_is_refused(saved):
    with pytest.raises(BoltearError, match="is a tap model, and this needs a sound model"):
        load_model(saved, "sound")


def test_a_missing_model_is_named(tmp_path):
    with pytest.raises(BoltearError, match=r"absent.*cannot open"):
        load_model(tmp_path / "absent")


def test_a_pickle_is_never_loaded(saved):
    pickled = io.BytesIO()
    np.save(pickled, np.array([{}], object))
    rewrite(saved, {"votes.npy": pickled.getvalue()})
    with pytest.raises(BoltearError, match="pickle"):
        load_model(saved)


def test_the_size_limit_counts_unpacked_bytes_on_loading_and_saving(saved, monkeypatch):
    large = Model("tap", "field", ("a",), {}, {"zeros": np.zeros(1 << 18)})
    large.save(saved)
    monkeypatch.setattr(model_file, "MAX_MODEL_BYTES", 1 << 20)
    with pytest.raises(BoltearError, match="limit of 1 MB"):
        load_model(saved)
    with pytest.raises(BoltearError, match="limit of 1 MB"):
        large.save(saved)


@pytest.mark.skipif(os.name == "nt", reason="a file size limit stands in for the full disk")
def test_a_full_disk_leaves_the_old_model_whole(saved):
    script = """
import resource, sys, numpy
from boltear.model_file import Model
resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
Model("tap", "field", ("a",), {}, {"noise": numpy.random.default_rng(0).random(9999)}).save(sys.argv[1])
"""
    run = subprocess.run([sys.executable, "-B", "-c", script, saved], capture_output=True, text=True)
    assert f"BoltearError: {saved}: cannot write it" in run.stderr
    assert load_model(saved).digest == MODEL.digest
    assert list(saved.parent.iterdir()) == [saved]


def test_an_interrupted_write_leaves_the_old_file_whole(saved):
    with pytest.raises(KeyboardInterrupt), replacing(saved, outputs.MODEL) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert load_model(saved).digest == MODEL.digest
    assert list(saved.parent.iterdir()) == [saved]


def test_a_folder_is_not_replaced(tmp_path):
    with pytest.raises(BoltearError, match="is a folder"):
        MODEL.save(tmp_path)


@pytest.mark.skipif(os.name == "nt", reason="links and modes are POSIX's")
def test_replacing_keeps_a_link_and_the_permissions(saved):
    link = saved.with_name("current")
    link.symlink_to(saved)
    saved.chmod(0o600)
    with replacing(link, outputs.MODEL) as file:
        file.write(b"new")
    assert (link.is_symlink(), saved.read_bytes(), saved.stat().st_mode & 0o777) == (True, b"new", 0o600)
