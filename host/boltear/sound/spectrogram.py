"""A spectrogram with stretches of time marked on it."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from boltear.report import Plot
from boltear_core.framing import FRAME, HOP, RATE_HZ

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MAX_COLUMNS = 1500


def spectrogram_plot(
    caption: str,
    blocks: Iterable[np.ndarray],
    samples: int,
    spans_s: Sequence[tuple[float, float]],
    from_s: float = 0,
) -> Plot:
    """`blocks` hold about `samples` of sound at RATE_HZ, starting at `from_s`. Any length fits in memory."""

    def draw(figure: "Figure") -> None:
        level_db = 10 * np.log10(_pooled_power(blocks, samples) + 1e-12)
        end_s, top_db = from_s + samples / RATE_HZ, level_db.max()
        marks, axes = figure.subplots(2, sharex=True, height_ratios=(1, 14))
        extent = from_s, end_s, 0, RATE_HZ / 2000
        axes.imshow(level_db.T, "magma", origin="lower", aspect="auto", extent=extent, vmin=top_db - 75)
        axes.set(xlabel="time (s)", ylabel="frequency (kHz)", xlim=(from_s, end_s))
        marks.broken_barh([(start, end - start) for start, end in spans_s], (0, 1), color="C0", linewidth=1)
        marks.set_axis_off()

    return Plot(caption, draw, (8, 2.6))


def _pooled_power(blocks: Iterable[np.ndarray], samples: int) -> np.ndarray:
    """Each column keeps the highest power among its frames, so that a short sound shows in a long file."""
    frames = max(samples // HOP - 1, 1)
    power = np.zeros((min(frames, _MAX_COLUMNS), FRAME // 2 + 1), np.float32)
    window, pending, done = np.hanning(FRAME).astype(np.float32), np.empty(0, np.float32), 0
    for block in blocks:
        pending = np.concatenate([pending, block])
        if len(pending) >= FRAME:
            windows = np.lib.stride_tricks.sliding_window_view(pending, FRAME)[::HOP]
            columns = np.minimum((done + np.arange(len(windows))) * len(power) // frames, len(power) - 1)
            columns, firsts = np.unique(columns, return_index=True)
            pooled = np.maximum.reduceat(np.abs(np.fft.rfft(windows * window)) ** 2, firsts)
            power[columns] = np.maximum(power[columns], pooled)
            pending, done = pending[len(windows) * HOP :], done + len(windows)
    return power
