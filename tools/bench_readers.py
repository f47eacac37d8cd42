"""Time the readers on synthetic noise, beside the bare library call that does the least of the same job.

Usage: python tools/bench_readers.py [--minutes 20] [--rows 1000000]
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
import soxr

from boltear.recordings import open_recording

FILE_HZ, SOUND_HZ = 48_000, 20_000


def cpu_s(job: Callable[[Path], object], path: Path) -> float:
    """The best of three runs."""
    times = []
    for _ in range(3):
        start = time.process_time()
        job(path)
        times.append(time.process_time() - start)
    return min(times)


def stream(path: Path) -> int:
    return sum(map(len, open_recording(path).stream(SOUND_HZ)))


def read_and_resample(path: Path) -> np.ndarray:
    """What librosa.load does, on the first channel."""
    return soxr.resample(soundfile.read(path, dtype="float32", always_2d=True)[0][:, 0], FILE_HZ, SOUND_HZ)


def bench_audio(path: Path, channels: int, minutes: int) -> None:
    minute = np.random.default_rng(0).normal(0, 0.05, (60 * FILE_HZ, channels))
    with soundfile.SoundFile(path, "w", FILE_HZ, channels) as file:
        for _ in range(minutes):
            file.write(minute)
    ours, peer = cpu_s(stream, path), cpu_s(read_and_resample, path)
    print(
        f"{path.name}: {60 * minutes / ours:,.0f}x real time; "
        f"soundfile + soxr in memory {60 * minutes / peer:,.0f}x; ratio {peer / ours:.2f}"
    )


def bench_table(path: Path, rows: int) -> None:
    values = np.c_[np.arange(rows) / 1000, np.random.default_rng(0).normal(size=(rows, 3))]
    np.savetxt(path, values, "%.6f", ",", header="time (s),x,y,z", comments="")
    ours = cpu_s(lambda table: open_recording(table).read(), path)
    peer = cpu_s(partial(np.loadtxt, delimiter=",", skiprows=1), path)
    print(
        f"{path.name}: {rows / ours:,.0f} rows/s; numpy.loadtxt {rows / peer:,.0f}; ratio {peer / ours:.2f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=20)
    parser.add_argument("--rows", type=int, default=1_000_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name, channels in (("mono.wav", 1), ("stereo.wav", 2), ("mono.flac", 1)):
            bench_audio(Path(folder, name), channels, arguments.minutes)
        bench_table(Path(folder, "table.csv"), arguments.rows)


if __name__ == "__main__":
    main()
