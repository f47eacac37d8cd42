"""Audio as recorders and phones write it, whole and broken."""

import pickle
import struct
import subprocess
import sys
import tracemalloc

import av
import numpy as np
import pytest
import soundfile
import soxr

from boltear.errors import BoltearError
from boltear.recordings import find_recordings, open_recording, recording, source

RATE = 16000
NOISE = np.random.default_rng(0).integers(-9000, 9000, 3 * RATE).astype(np.int16)
SWEEP = 0.5 * np.sin(2000 * (np.arange(6 * 44100) / 44100) ** 2)


def write(path, samples, rate=RATE, **options):
    soundfile.write(path, samples, rate, **options)
    return path


def encode(path, codec, samples, rate=44100, **options):
    """`samples` is (channels, n)."""
    layout = "mono" if len(samples) == 1 else "stereo"
    frame = av.AudioFrame.from_ndarray(np.array(samples, np.float32), "fltp", layout)
    frame.rate, frame.pts = rate, 0
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, rate, layout=layout)
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return path


def wav_bytes(data, frame_bytes=2, bits=16, *, valid_bits=None, stated=None, before=b"", after=b""):
    fmt = struct.pack("<HHIIHH", 0xFFFE if valid_bits else 1, 1, RATE, RATE * frame_bytes, frame_bytes, bits)
    if valid_bits:
        fmt += struct.pack("<HHI", 22, valid_bits, 4) + bytes.fromhex("0100000000001000800000aa00389b71")
    head = b"WAVE" + before + b"fmt " + struct.pack("<I", len(fmt)) + fmt + b"data"
    stated = len(data) if stated is None else stated
    size = min(len(head) + 4 + stated + len(after), 0xFFFFFFFF)
    return b"RIFF" + struct.pack("<I", size) + head + struct.pack("<I", stated) + data + after


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.wav", {}),
        ("A.WAV", {"subtype": "PCM_24"}),
        ("a.wav", {"subtype": "PCM_32", "format": "WAVEX"}),
        ("a.wav", {"subtype": "FLOAT"}),
        ("a.wav", {"subtype": "DOUBLE", "endian": "BIG"}),
        ("a.wav", {"subtype": "PCM_24", "endian": "BIG"}),
        ("a.wav", {"format": "RF64"}),
        ("Süd 塔.Flac", {}),
        ("a.aiff", {}),
    ],
)
def test_lossless_audio_is_exact(tmp_path, notes, name, options):
    found = open_recording(write(tmp_path / name, NOISE / 32768, **options), progress=notes)
    assert (found.rate_hz, found.channels, found.samples, notes.text) == (RATE, ("1",), len(NOISE), "")
    np.testing.assert_array_equal(found.mono(RATE), NOISE / 32768)
    np.testing.assert_array_equal(found.read()[:, 0], NOISE / 32768)


def test_eight_bit_audio_is_centred(tmp_path):
    (tmp_path / "a.wav").write_bytes(wav_bytes(bytes([0, 128, 192, 255]), 1, 8))
    assert open_recording(tmp_path / "a.wav").mono(RATE).tolist() == [-1, 0, 0.5, 127 / 128]


@pytest.mark.parametrize(
    ("name", "codec"), [("a.m4a", "aac"), ("a: b.MP3", "mp3"), ("alac.m4a", "alac"), ("a.ogg", None)]
)
def test_compressed_audio_keeps_its_timing_in_every_region(tmp_path, notes, name, codec):
    path = tmp_path / name
    encode(path, codec, [SWEEP / 4, -SWEEP]) if codec else write(path, np.c_[SWEEP / 4, -SWEEP], 44100)
    found = pickle.loads(pickle.dumps(open_recording(path, progress=notes)))
    whole = found.mono(44100)
    assert (found.samples, found.sound_channel, notes.text) == (len(whole), "2", "")
    assert np.std(whole[: len(SWEEP)] + SWEEP) < 0.03
    np.testing.assert_array_equal(found.mono(44100), whole)
    for start_s in (0.5, 2, 4.2):
        part = whole[round(start_s * 44100) :][:44100]
        assert np.std(found.region(start_s, start_s + 1).mono(44100) - part) < 1e-3


@pytest.mark.parametrize("gains", [(1, -1), (0, 1), (1, 0), (1, 1), (0, 0, 0, 0, 0, 0, 1, 0)])
def test_mono_neither_cancels_nor_takes_a_silent_channel(tmp_path, gains):
    path = write(tmp_path / "a.wav", np.outer(NOISE, gains).astype(np.int16))
    np.testing.assert_array_equal(open_recording(path).mono(RATE), NOISE / 32768)


def test_a_stuck_channel_is_not_the_loudest(tmp_path):
    path = write(tmp_path / "a.wav", np.c_[np.full_like(NOISE, 30000), NOISE // 100])
    assert open_recording(path).sound_channel == "2"


def test_a_long_file_is_searched_whole_if_its_excerpts_are_silent(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "_SURVEYED_WHOLE_SAMPLES", 1000)
    monkeypatch.setattr(source, "_EXCERPTS", 2)
    samples = np.zeros((100_000, 2), np.int16)
    samples[50_000:50_100, 1] = NOISE[:100]
    assert open_recording(write(tmp_path / "a.wav", samples)).sound_channel == "2"


def test_channel_picks_one(tmp_path):
    path = write(tmp_path / "a.wav", np.c_[NOISE, NOISE // 2])
    for channel in ("2", "Right"):
        np.testing.assert_array_equal(open_recording(path, channel=channel).mono(RATE), NOISE // 2 / 32768)
    with pytest.raises(BoltearError, match=r"no channel '3'.*'1', '2'"):
        open_recording(path, channel="3")


def test_float_audio_past_full_scale_is_scaled_and_not_clipped(tmp_path):
    pascals = NOISE / 512
    found = open_recording(write(tmp_path / "a.wav", pascals, subtype="FLOAT"))
    assert found.gain == 1 / 32
    np.testing.assert_array_equal(found.mono(RATE), pascals / 32)
    np.testing.assert_array_equal(found.read()[:, 0], pascals)


def test_a_wild_value_is_not_allowed_to_silence_the_rest(tmp_path):
    path = write(tmp_path / "a.wav", np.array([0, 0.1, 3e38, 0]), subtype="FLOAT")
    with pytest.raises(BoltearError, match=r"reaches 3e\+38"):
        open_recording(path).mono(RATE)


def test_a_nan_is_refused_with_its_place(tmp_path):
    path = write(tmp_path / "a.wav", np.array([0, 0.1, np.nan, 0]), subtype="FLOAT")
    with pytest.raises(BoltearError, match="sample 3 of channel '1' is nan"):
        open_recording(path).mono(RATE)


@pytest.mark.parametrize("rate_hz", [8000, 44100, 48000])
def test_a_stream_joins_to_the_whole_signal_resampled(tmp_path, rate_hz):
    found = open_recording(write(tmp_path / "a.wav", SWEEP, 44100, subtype="FLOAT"))
    blocks = list(found.stream(rate_hz))
    assert len(blocks) > 1
    np.testing.assert_array_equal(np.concatenate(blocks), found.mono(rate_hz))
    np.testing.assert_allclose(found.mono(rate_hz), soxr.resample(SWEEP, 44100, rate_hz), atol=1e-5)


def test_a_stream_holds_little_memory(tmp_path):
    path = write(tmp_path / "a.wav", np.tile(np.c_[NOISE, NOISE], (200, 1)))
    tracemalloc.start()
    samples = sum(map(len, open_recording(path).stream(8000)))
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert samples == 100 * len(NOISE)
    assert peak_bytes < path.stat().st_size / 8


def test_wav_needs_no_large_library(tmp_path):
    script = (
        "import sys; from boltear.recordings import open_recording; open_recording(sys.argv[1]).mono(8000);"
        "print({'scipy', 'av', 'h5py', 'nptdms', 'numba', 'pandas'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, write(tmp_path / "a.wav", NOISE)]
    assert subprocess.check_output(command, text=True).strip() == "set()"


def test_a_low_rate_is_refused_before_the_first_block(tmp_path):
    with pytest.raises(BoltearError, match=r"a\.wav.*8000 Hz is too low.*16000 Hz"):
        open_recording(write(tmp_path / "a.wav", NOISE, 8000)).stream(RATE, needs_hz=RATE)


def test_the_files_own_rate_wins(tmp_path, notes):
    assert open_recording(write(tmp_path / "a.wav", NOISE), rate_hz=100, progress=notes).rate_hz == RATE
    assert "in place of --rate" in notes.text


@pytest.mark.parametrize("after", [b"", b"iXML\4\0\0\0<a/>", b"TAG" + b"x" * 125, bytes(500)])
def test_recorder_metadata_is_not_taken_for_sound(tmp_path, notes, after):
    path = tmp_path / "a.wav"
    path.write_bytes(wav_bytes(NOISE.tobytes(), before=b"JUNK\3\0\0\0abc\0", after=after))
    np.testing.assert_array_equal(open_recording(path, progress=notes).mono(RATE), NOISE / 32768)
    assert notes.text == ""


@pytest.mark.parametrize("stated", [0, 4096, 10**6, 0xFFFFFFFF])
def test_after_a_power_cut_what_is_there_is_used(tmp_path, notes, stated):
    path = tmp_path / "a.wav"
    path.write_bytes(wav_bytes(NOISE.tobytes() + b"\1", stated=stated))
    found = open_recording(path, progress=notes)
    np.testing.assert_array_equal(found.mono(RATE), NOISE / 32768)
    np.testing.assert_array_equal(found.region(1, 2).mono(RATE), NOISE[RATE : 2 * RATE] / 32768)
    assert "loses power" in notes.text and "48,000 samples" in notes.text


@pytest.mark.parametrize("name", ["a.flac", "a.ogg", "a.mp3", "a.m4a"])
def test_compressed_audio_that_is_cut_short_says_so(tmp_path, notes, name):
    path = tmp_path / name
    noise = np.tile(NOISE, 4) / 32768
    if name == "a.m4a":
        encode(path, "aac", [noise], RATE, movflags="faststart")
    else:
        encode(path, "mp3", [noise], RATE) if name == "a.mp3" else write(path, noise)
    whole = open_recording(path).mono(RATE)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    part = open_recording(path, progress=notes).mono(RATE)
    assert "cut short" in notes.text and len(whole) / 3 < len(part) < len(whole) * 0.55
    np.testing.assert_array_equal(part[:-2000], whole[: len(part) - 2000])


@pytest.mark.parametrize("name", ["a.flac", "a.ogg", "a.m4a"])
def test_damage_in_the_middle_is_refused(tmp_path, name):
    path = tmp_path / name
    noise = np.tile(NOISE, 4) / 32768
    encode(path, "aac", [noise], RATE) if name == "a.m4a" else write(path, noise)
    content = bytearray(path.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 2000] = bytes(2000)
    path.write_bytes(content)
    with pytest.raises(BoltearError, match="damaged"):
        open_recording(path).mono(RATE)


def test_24_bits_in_32_are_read_only_where_the_header_is_true(tmp_path):
    path, values = tmp_path / "a.wav", np.array([-96, 23052, 8388607, -8360672], "<i4")
    path.write_bytes(wav_bytes((values << 8).tobytes(), 4, 32, valid_bits=24))
    np.testing.assert_array_equal(open_recording(path).read()[:, 0] * 2**23, values)
    for content in (wav_bytes(values.tobytes(), 4, 24), wav_bytes(values.tobytes(), 4, 32, valid_bits=24)):
        path.write_bytes(content)
        with pytest.raises(BoltearError, match="header is inconsistent"):
            open_recording(path)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.wav", b"", "is empty"),
        ("a.wav", wav_bytes(b""), "holds no samples"),
        ("a.wav", wav_bytes(bytes(8))[:30], "damaged"),
        ("a.wav", wav_bytes(bytes(16), 8, 64), "64-bit integers"),
        *[(f"a.{kind}", b"<html>Not found</html>" * 9, "damaged") for kind in ("flac", "m4a", "mp3", "npy")],
        *[(f"a.{kind}", b"<html>Not found</html>" * 9, "damaged") for kind in ("mat", "tdms")],
        ("a.xlsx", b"PK\3\4", "damaged"),
        ("a.pdf", b"%PDF", "extension"),
    ],
)
def test_a_bad_file_is_refused_with_its_name_and_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(BoltearError, match=f"{name}: .*{cause}"):
        open_recording(tmp_path / name)


def test_a_playlist_is_not_followed(tmp_path):
    write(tmp_path / "other.wav", NOISE)
    (tmp_path / "a.m4a").write_text("ffconcat version 1.0\nfile other.wav\n")
    with pytest.raises(BoltearError, match="not audio"):
        open_recording(tmp_path / "a.m4a")


def test_limits_are_stated(tmp_path, monkeypatch):
    with pytest.raises(BoltearError, match="257 channels, past the limit of 256"):
        open_recording(write(tmp_path / "a.wav", np.zeros((4, 257))))
    monkeypatch.setattr(recording, "MAX_HELD_VALUES", 1000)
    found = open_recording(write(tmp_path / "a.wav", NOISE))
    with pytest.raises(BoltearError, match="too long to hold in memory"):
        found.mono(RATE)
    assert sum(map(len, found.stream(RATE))) == len(NOISE)


@pytest.mark.parametrize(
    ("made", "codec", "name"),
    [
        ("a.webm", "libopus", "b.wav"),
        ("a.mp3", "mp3", "b.wav"),
        ("a.m4a", "aac", "b"),
        ("a.wav", None, "b.dat"),
    ],
)
def test_audio_is_opened_by_its_content(tmp_path, made, codec, name):
    path = tmp_path / made
    encode(path, codec, [SWEEP[:24000]], 48000) if codec else write(path, NOISE)
    expected = open_recording(path).read()
    assert find_recordings(path.rename(tmp_path / name).parent) == [tmp_path / name]
    np.testing.assert_array_equal(open_recording(tmp_path / name).read(), expected)


@pytest.mark.parametrize("between", [b"", b"TAG" + b"title".ljust(125, b"\0")])
def test_joined_mp3_files_are_one_recording(tmp_path, between):
    path = encode(tmp_path / "a.mp3", "mp3", [SWEEP[:44100]])
    path.write_bytes(between.join([path.read_bytes()] * 3))
    found = open_recording(path)
    assert len(found.read()) == found.samples == pytest.approx(3 * 44100, rel=0.06)


def test_an_audiomoths_skipped_silence_is_put_back(tmp_path, notes):
    def skip(blocks):
        return np.r_[[1 if blocks >> bit & 1 else -1 for bit in range(32)], np.zeros(224)]

    comment = b"LIST" + struct.pack("<I", 436) + b"INFO by AudioMoth".ljust(436, b"\0")
    first, second = NOISE[: 12 + 512], NOISE[1024:2048]
    stored = np.r_[first, skip(700), second, skip(3)].astype("<i2")
    (tmp_path / "a.wav").write_bytes(wav_bytes(stored.tobytes(), before=comment))
    found = open_recording(tmp_path / "a.wav", progress=notes)
    expected = np.r_[first, np.zeros(700 * 256), second, np.zeros(3 * 256)] / 32768
    np.testing.assert_array_equal(found.mono(RATE), expected)
    np.testing.assert_array_equal(found.region(11.25, 11.32).mono(RATE), expected[180_000:181_120])
    assert "11.2 s" in notes.text
