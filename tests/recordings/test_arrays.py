"""NumPy arrays in place of files."""

import numpy as np
import pytest
import soundfile

from boltear.errors import BoltearError
from boltear.recordings import find_recordings, open_recording

PCM = np.random.default_rng(0).integers(-9000, 9000, (500, 2)).astype(np.int16)


@pytest.mark.parametrize("array", [PCM, PCM.T, PCM.astype(">i2"), PCM.astype(np.int32) << 16, PCM / 32768])
def test_an_array_reads_as_its_wav_does(tmp_path, array):
    soundfile.write(tmp_path / "a.wav", PCM, 8000)
    file, found = open_recording(tmp_path / "a.wav"), open_recording(array, rate_hz=8000)
    np.testing.assert_array_equal(found.read(), file.read())
    np.testing.assert_array_equal(found.region(0.01, 0.03).mono(4000), file.region(0.01, 0.03).mono(4000))
    np.testing.assert_array_equal(open_recording(array, channel="2").read()[:, 0], PCM[:, 1] / 32768)


def test_collections_and_lists_are_numbered_through(tmp_path):
    cases = np.arange(24.0).reshape(2, 4, 3)
    items = find_recordings([PCM[:, 0], tmp_path / "a.wav", cases])
    assert list(map(str, items)) == ["array 1", str(tmp_path / "a.wav"), "array 2", "array 3"]
    last = open_recording(items[-1])
    assert last.name == last.path.name == "array 3"
    np.testing.assert_array_equal(last.read(), cases[1].T)
    assert [len(find_recordings(array)) for array in (PCM, PCM[:, 0], cases)] == [1, 1, 2]


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.ones((20, 24)), "either axis"),
        (np.ones(9) * 1j, "real numbers"),
        (np.ones(0), "no samples"),
        (np.array([0, np.nan, 1]), "sample 2 .* is nan"),
        (np.ones(9), "rate_hz="),
    ],
)
def test_an_unclear_array_is_refused(array, cause):
    with pytest.raises(BoltearError, match=f"array 1: .*{cause}"):
        found = open_recording(array)
        found.read(), found.mono(100)
