"""m4a, MP3 and what else phones record, decoded by FFmpeg."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import DTypeLike

from boltear.errors import BoltearError
from boltear.recordings.channels import numbered
from boltear.recordings.options import Request
from boltear.recordings.source import Source, measure, reading
from boltear.recordings.wav_header import TAGS

# FFmpeg goes by content, and would otherwise follow a playlist to other files and addresses.
_CONTAINERS = "mov,mp3,aac,amr,matroska,ogg,wav,flac,caf,asf"
_BLOCK_SAMPLES = 1 << 16
_MOST_KEPT_VALUES = 1 << 23
_RUN_UP_S = 1.0  # a decoder needs the frames before the one that is wanted
_LENGTH_TOLERANCE_S = 0.25  # stated lengths include the encoder's padding


def read_phone_audio(path: Path, asked: Request) -> Source:
    source = _PhoneAudio(path)
    if source.stated_s > source.length_s + _LENGTH_TOLERANCE_S:
        asked.progress.note(
            f"{path}: seems cut short, as its header suggests {source.stated_s:.3f} s. "
            f"Using the {source.length_s:.3f} s that are there."
        )
    return source


class _PhoneAudio(Source):
    """Only decoding tells the exact length. That pass takes the levels too, and keeps a short file."""

    def __init__(self, path: Path) -> None:
        self._kept: list[np.ndarray] | None = []
        self._seekable = True
        self.samples = 0
        with _opened(path) as container:
            stream = container.streams.audio[0]
            self.stated_s = float((stream.duration or 0) * (stream.time_base or 0))
            first = next(_frames(path, container), None)
        if first is None:
            raise BoltearError(f"{path}: holds no samples. Record or export it again.")
        self._first_s = first.time or 0.0
        with _opened(path) as container:
            levels = measure(self._counted(_joined(path, _frames(path, container)), first.rate))
        super().__init__(path, first.rate, numbered(first.layout.nb_channels), self.samples, "bounded")
        self._levels = levels
        self.length_s = self.samples / first.rate

    def check(self) -> None:
        """Every frame was decoded when the file was opened."""

    def shed(self) -> None:
        self._kept = None  # a folder of these must not fill the memory

    def blocks(self, start: int, stop: int, dtype: DTypeLike) -> Iterator[np.ndarray]:
        kept, self._kept = self._kept, None
        position = start
        for at, block in [(0, np.concatenate(kept))] if kept else self._decoded_from(start):
            for first in range(max(position - at, 0), min(stop - at, len(block)), _BLOCK_SAMPLES):
                part = block[first : min(first + _BLOCK_SAMPLES, stop - at)]
                position += len(part)
                yield part.astype(dtype, copy=False)
            if position == stop:
                return
        raise BoltearError(f"{self.path}: changed while it was being read. Try again.")

    def _counted(
        self, blocks: Iterator[tuple[float | None, np.ndarray]], rate_hz: int
    ) -> Iterator[np.ndarray]:
        for time_s, block in blocks:
            if time_s is None or round((time_s - self._first_s) * rate_hz) != self.samples:
                self._seekable = False
            self.samples += len(block)
            if self._kept is not None and self.samples * block.shape[1] <= _MOST_KEPT_VALUES:
                self._kept.append(block)
            else:
                self._kept = None
            yield block

    def _decoded_from(self, start: int) -> Iterator[tuple[int, np.ndarray]]:
        """Blocks and their positions, from `start` or earlier."""
        assert self.rate_hz
        skip_s = start / self.rate_hz - _RUN_UP_S if self._seekable else 0
        with _opened(self.path) as container:
            if skip_s > 0:
                stream = container.streams.audio[0]
                container.seek(int((self._first_s + skip_s) / (stream.time_base or 1)), stream=stream)
            position = None if skip_s > 0 else 0
            for time_s, block in _joined(self.path, _frames(self.path, container)):
                if position is None:
                    position = round(((time_s or 0) - self._first_s) * self.rate_hz)
                yield position, block
                position += len(block)


@contextmanager
def _opened(path: Path) -> Iterator[InputContainer]:
    options = {"format_whitelist": _CONTAINERS}
    with reading(path, "audio"), path.open("rb") as file:
        try:
            with av.open(file, "r", container_options=options, metadata_errors="replace") as container:
                if not container.streams.audio:
                    raise BoltearError(f"{path}: has no sound track. Record or export it again.")
                yield container
        except (av.FFmpegError, OSError) as error:
            raise BoltearError(
                f"{path}: is damaged, unfinished or not audio ({error.strerror}). Copy or export it again."
            ) from error


def _frames(path: Path, container: InputContainer) -> Iterator[av.AudioFrame]:
    """A broken last packet is what a cut leaves. One that others follow is damage."""
    broken = None
    for packet in container.demux(container.streams.audio[0]):
        if broken is not None and packet.size:
            at_s = float((broken.pts or 0) * (broken.time_base or 0))
            raise BoltearError(f"{path}: is damaged at {at_s:.3f} s. Copy or export it again.")
        try:
            yield from packet.decode()
        except av.FFmpegError:
            if not bytes(packet).startswith(TAGS):  # as lie between MP3 files that were joined
                broken = packet


def _joined(path: Path, frames: Iterator[av.AudioFrame]) -> Iterator[tuple[float | None, np.ndarray]]:
    """Frames are small, so they are gathered into (n, channels) blocks. Each comes with its start time."""
    to_float = av.AudioResampler("flt")
    parts: list[np.ndarray] = []
    shape, time_s, samples = None, None, 0
    for frame in frames:
        shape = shape or (frame.rate, frame.layout.nb_channels)
        if shape != (frame.rate, frame.layout.nb_channels):
            raise BoltearError(
                f"{path}: its rate or channels change at {frame.time or 0:.3f} s. Export it again as WAV."
            )
        if not parts:
            time_s = frame.time
        for packed in to_float.resample(frame):
            parts.append(packed.to_ndarray()[0])
            samples += packed.samples
        if samples >= _BLOCK_SAMPLES:
            yield time_s, np.concatenate(parts).reshape(samples, -1)
            parts, samples = [], 0
    if samples:
        yield time_s, np.concatenate(parts).reshape(samples, -1)
