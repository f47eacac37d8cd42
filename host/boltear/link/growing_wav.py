"""A 16-bit mono WAV that is whole after every block, so that nothing has to happen at its end."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import soundfile

from boltear.errors import BoltearError
from boltear.outputs import NEW, replacing


class GrowingWav:
    """libsndfile makes the header, but would update it only on closing."""

    def __init__(self, path: Path, rate_hz: int, comment: str) -> None:
        header = io.BytesIO()
        with soundfile.SoundFile(header, "w", rate_hz, 1, "PCM_16", format="WAV") as empty:
            empty.comment = comment
        self._path = path
        self._header = header.getvalue()  # it ends with the length of the samples
        self._sound_bytes = 0
        with replacing(path, NEW) as file:
            file.write(self._header)
        with self._writing():
            self._file = io.FileIO(path, "r+")

    def append(self, samples: bytes) -> None:
        with self._writing():
            self._file.seek(len(self._header) + self._sound_bytes)
            written = 0
            while written < len(samples):
                written += self._file.write(samples[written:])
            self._sound_bytes += written
            self._state_length()

    def close(self) -> None:
        """Drops any part of a block that was cut off."""
        with self._writing(), self._file:
            self._file.truncate(len(self._header) + self._sound_bytes)
            self._state_length()
            os.fsync(self._file.fileno())

    def _state_length(self) -> None:
        whole_bytes = len(self._header) + self._sound_bytes
        self._file.seek(0)
        self._file.write(
            b"RIFF"
            + (whole_bytes - 8).to_bytes(4, "little")
            + self._header[8:-4]
            + self._sound_bytes.to_bytes(4, "little")
        )

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise BoltearError(
                f"{self._path}: cannot write more ({error.strerror}). Free some space."
            ) from error
