"""TDMS, MATLAB and NumPy files, and how their units become sound."""

import h5py
import numpy as np
import pytest
import scipy.io
from hypothesis import given, settings
from hypothesis import strategies as st
from nptdms import ChannelObject, TdmsWriter

from boltear.errors import BoltearError
from boltear.recordings import open_recording

PASCALS = np.random.default_rng(0).normal(0, [4, 9], (3000, 2))
TIME_S = np.arange(3000) / 2048
WAVEFORM = {"wf_increment": 1 / 51200, "unit_string": "Pa"}


def npy(folder, array):
    np.save(folder / "a.npy", array)
    return folder / "a.npy"


def tdms(folder, *segments):
    with TdmsWriter(folder / "a.tdms") as writer:
        for segment in segments:
            writer.write_segment([ChannelObject(*channel) for channel in segment])
    return folder / "a.tdms"


def mat5(path, variables):
    scipy.io.savemat(path, variables)


def mat73(path, variables):
    """HDF5 behind MATLAB's 512-byte header, with each array transposed."""

    def put(group, name, value):
        if isinstance(value, dict):
            node = group.create_group(name)
            for item in value.items():
                put(node, *item)
        else:
            node = group.create_dataset(name, data=np.atleast_2d(value).T)
        node.attrs["MATLAB_class"] = np.bytes_("struct" if isinstance(value, dict) else "double")

    with h5py.File(path, "w", userblock_size=512) as file:
        for item in variables.items():
            put(file, *item)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


@pytest.mark.parametrize("array", [PASCALS, PASCALS.T, PASCALS[None], PASCALS.astype(">f8")])
def test_time_runs_along_the_longer_axis(tmp_path, array):
    found = open_recording(npy(tmp_path, array))
    assert (found.rate_hz, found.channels) == (None, ("1", "2"))
    np.testing.assert_array_equal(found.read(), PASCALS)


def test_an_arrays_time_column_is_not_a_signal(tmp_path):
    for array in (np.c_[TIME_S, PASCALS], np.rec.fromarrays([*PASCALS.T, TIME_S], names="a,b,t")):
        found = open_recording(npy(tmp_path, array))
        assert found.rate_hz == 2048
        np.testing.assert_array_equal(found.read(), PASCALS)


@pytest.mark.parametrize(
    "array", [np.zeros((4, 5, 6)), PASCALS * 1j, np.array(["a", "b"]), np.array([{}, {}])]
)
def test_an_array_that_is_no_signal_is_refused(tmp_path, array):
    with pytest.raises(BoltearError, match=r"a\.npy: (holds no signal|.*Python objects)"):
        open_recording(npy(tmp_path, array))


@settings(max_examples=40)
@given(st.floats(-9, 9), st.sampled_from([0, 1, 1000]))
def test_any_unit_becomes_full_scale_by_a_power_of_two(tmp_path_factory, exponent, offset):
    values = (PASCALS[:, 0] + 100 * offset) * 10**exponent
    found = open_recording(npy(tmp_path_factory.getbasetemp(), values), rate_hz=100)
    sound = found.mono(100)
    assert 1 / 16 <= abs(sound).max() <= 1 and np.log2(found.gain).is_integer()
    np.testing.assert_allclose(sound, (values - values.mean()) * found.gain, atol=1e-6)
    np.testing.assert_array_equal(found.read()[:, 0], values)


def test_a_constant_is_silence(tmp_path):
    found = open_recording(npy(tmp_path, np.full(999, 9.81)), rate_hz=100)
    assert found.gain == 1 and abs(found.mono(100)).max() < 1e-12


@pytest.mark.parametrize("save", [mat5, mat73])
@pytest.mark.parametrize(
    ("variables", "channels"),
    [
        ({"data": PASCALS, "Fs": 2048.0}, ("data:1", "data:2")),
        ({"y": PASCALS[:, 1], "x": PASCALS[:, 0], "t": TIME_S, "cal": np.array([3.0, 1])}, ("x", "y")),
        ({"run": {"mic": PASCALS.T, "dt": 1 / 2048}}, ("run.mic:1", "run.mic:2")),
    ],
)
def test_matlab_files_of_both_kinds(tmp_path, save, variables, channels):
    save(tmp_path / "a.mat", variables)
    found = open_recording(tmp_path / "a.mat")
    assert (found.rate_hz, found.channels) == (2048, channels)
    np.testing.assert_array_equal(found.read(), PASCALS)


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"fs": 5.0, "who": "me"}, "no signal"),
        ({"x": PASCALS, "fs": 5.0, "dt": 1.0}, "different sample rates"),
    ],
)
def test_an_unclear_matlab_file_is_refused(tmp_path, variables, cause):
    mat5(tmp_path / "a.mat", variables)
    with pytest.raises(BoltearError, match=cause):
        open_recording(tmp_path / "a.mat")


def segments():
    for part in np.split(PASCALS, 3):
        yield [
            ("run", "temperature", np.array([20.0]), {"wf_increment": 0.02}),
            ("run", "near", part[:, 0].copy(), WAVEFORM),
            ("run", "far", part[:, 1].copy(), WAVEFORM),
        ]


def test_tdms_waveforms(tmp_path, notes):
    path = tdms(tmp_path, *segments())
    found = open_recording(path, progress=notes)
    assert (found.rate_hz, found.channels, found.sound_channel) == (51200, ("near", "far"), "far")
    assert "left out 'temperature'" in notes.text
    np.testing.assert_array_equal(found.read(), PASCALS)
    np.testing.assert_array_equal(found.region(0.01, 0.03).read(), PASCALS[512:1536])
    assert open_recording(path, channel="temperature").rate_hz == 50


def test_tdms_that_is_cut_short_keeps_every_channel(tmp_path, notes):
    path = tdms(tmp_path, *segments())
    path.write_bytes(path.read_bytes()[:-800])
    found = open_recording(path, progress=notes)
    assert "cut short" in notes.text and found.samples >= 2000
    np.testing.assert_array_equal(found.read(), PASCALS[: found.samples])


def test_tdms_with_a_time_channel(tmp_path):
    stamps = np.datetime64("2026-01-01", "us") + np.arange(3000) * 1000
    for time, rate_hz in ((TIME_S, 2048), (stamps, 1000)):
        found = open_recording(tdms(tmp_path, [("g", "Time", time), ("g", "mic", PASCALS[:, 0].copy())]))
        assert (found.rate_hz, found.channels) == (rate_hz, ("mic",))
