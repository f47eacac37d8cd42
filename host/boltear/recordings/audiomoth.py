"""An AudioMoth's triggered WAV, with the silences that it left out put back.

The file is a run of 512-byte blocks. One that stands for silence has 32 samples of ±1, which are the bits of
the number of blocks, lowest first, and then zeros (`encodeCompressionBuffer` in the firmware).
"""

import re
from collections.abc import Iterator

import numpy as np
from numpy.typing import DTypeLike

from boltear.progress import Progress
from boltear.recordings.source import Source

_BLOCK_SAMPLES, _BITS = 256, 32


def with_silences(source: Source, data_offset: int, progress: Progress) -> Source:
    """`source` is a mono 16-bit WAV. It comes back as it is unless an AudioMoth skipped parts of it."""
    with source.path.open("rb") as file:
        by_audiomoth = b"AudioMoth" in file.read(data_offset) or re.search(
            r"(?i)\d{6}T", source.path.stem[-7:]
        )
    lead = -data_offset // 2 % _BLOCK_SAMPLES
    count = (source.samples - lead) // _BLOCK_SAMPLES
    if not by_audiomoth or count < 1:
        return source
    blocks = np.memmap(source.path, "<i2", "r", data_offset + 2 * lead, (count, _BLOCK_SAMPLES))
    marks = [
        (
            lead + int(n) * _BLOCK_SAMPLES,
            int((blocks[n, :_BITS] > 0) @ 2 ** np.arange(_BITS)) * _BLOCK_SAMPLES,
        )
        for n in np.flatnonzero((abs(blocks[:, 0]) == 1) & (blocks[:, _BITS] == 0))
        if (abs(blocks[n, :_BITS]) == 1).all() and not blocks[n, _BITS:].any()
    ]
    if not marks:
        return source
    assert source.rate_hz
    progress.note(
        f"{source.path}: is a triggered recording. The {sum(n for _, n in marks) / source.rate_hz:,.1f} s "
        "that the AudioMoth did not save are read as silence."
    )
    return _Expanded(source, marks)


class _Expanded(Source):
    def __init__(self, stored: Source, marks: list[tuple[int, int]]) -> None:
        self._stored = stored
        self._runs: list[tuple[int, int, int | None]] = []  # start, stop, and where it is stored, if it is
        position = at = 0
        for mark, silent in [*marks, (stored.samples, 0)]:
            end = position + mark - at
            self._runs += [(position, end, at), (end, end + silent, None)]
            position, at = end + silent, mark + _BLOCK_SAMPLES
        super().__init__(stored.path, stored.rate_hz, stored.channels, position, stored.scale)

    def blocks(self, start: int, stop: int, dtype: DTypeLike) -> Iterator[np.ndarray]:
        for begin, end, at in self._runs:
            first, last = max(begin, start), min(end, stop)
            if at is None:
                for part in range(first, last, self.block_samples):
                    yield np.zeros((min(self.block_samples, last - part), 1), dtype)
            elif first < last:
                yield from self._stored.blocks(at + first - begin, at + last - begin, dtype)
