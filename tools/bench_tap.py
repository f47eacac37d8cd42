"""Measure the tap test on real recordings: taps found, held-out accuracy, robustness and speed.

    python tools/bench_tap.py DATA/flange-taps --unrelated DATA/unheard/clock --speech DATA/site-sounds/speech

The folder of taps is laid out as <level>/<joint>/<file>. The peer needs the `bench` extra.
"""

import argparse
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np
import soundfile
import soxr
from scipy.signal import find_peaks

import boltear
from boltear.errors import BoltearError, import_extra
from boltear.methods import Verdict, tap
from boltear.methods.tap.classifier import UNSURE
from boltear.progress import SILENT
from boltear.recordings import Dataset, Recording, find_recordings, load_dataset, open_recording
from boltear.workflow import TrainOptions

RATE_HZ = 48_000
SAME_TAP_S = 0.06

Judge = Callable[[Recording], Verdict]
Change = Callable[[np.ndarray], tuple[np.ndarray, int]]  # to a signal and its rate


def reference_times_s(signal: np.ndarray) -> np.ndarray:
    """Taps by another method, good only for clean recordings: loud peaks at least 0.5 s apart."""
    step = RATE_HZ // 1000
    energy = np.add.reduceat(np.diff(signal) ** 2, np.arange(0, len(signal) - 1, step))
    peaks = find_peaks(energy, height=energy.max() / 100, distance=500)[0]
    starts = np.maximum(peaks - 60, 0)
    rises = [(energy[a : b + 1] > energy[b] / 30).argmax() for a, b in zip(starts, peaks, strict=True)]
    return (starts + rises) / 1000


def changes(speech: np.ndarray | None) -> dict[str, Change]:
    rng = np.random.default_rng(0)

    def mixed(signal: np.ndarray, other: np.ndarray, level_db: float) -> tuple[np.ndarray, int]:
        other = np.resize(np.roll(other, rng.integers(len(other))), len(signal))
        return (signal + other * signal.std() / other.std() * 10 ** (level_db / 20)) / 4, RATE_HZ

    table: dict[str, Change] = {
        "as recorded": lambda signal: (signal / 1.3, RATE_HZ),  # decoded AAC overshoots full scale
        "-20 dB, 16 bits": lambda signal: (signal / 10, RATE_HZ),
        "44.1 kHz": lambda signal: (soxr.resample(signal, RATE_HZ, 44_100) / 1.3, 44_100),
        "clipped by 12 dB": lambda signal: (signal * 4, RATE_HZ),
        "white noise, -20 dB": lambda signal: mixed(signal, rng.standard_normal(len(signal)), -20),
        "modes 0.1% higher": lambda signal: (signal / 1.3, round(RATE_HZ * 1.001)),
        "modes 0.2% higher": lambda signal: (signal / 1.3, round(RATE_HZ * 1.002)),
        "modes 0.5% higher": lambda signal: (signal / 1.3, round(RATE_HZ * 1.005)),
        "modes 2% higher": lambda signal: (signal / 1.3, round(RATE_HZ * 1.02)),
    }
    if speech is not None:
        table["speech, -10 dB"] = lambda signal: mixed(signal, speech, -10)
        table["speech, 0 dB"] = lambda signal: mixed(signal, speech, 0)
    return table


def assessed(judge: Judge, recording: Recording) -> Verdict:
    try:
        return judge(recording)
    except BoltearError:
        return Verdict("refused", None, {"taps": []})


def robustness(dataset: Dataset, levels: tuple[str, ...], speech: np.ndarray | None, scratch: Path) -> None:
    """Judge changed copies of each recording, with a model that has not heard its joint."""
    table = changes(speech)
    tallies: dict[str, Counter[str]] = {name: Counter() for name in table}
    for joint in sorted({example.group for example in dataset.examples}):
        others = Dataset(dataset.root, tuple(e for e in dataset.examples if e.group != joint))
        judge = tap.load_classifier(tap.train(others, TrainOptions(), SILENT)[0])
        for example in (e for e in dataset.examples if e.group == joint):
            signal, original = example.recording.mono(RATE_HZ), judge(example.recording)
            reference_s = reference_times_s(signal)
            for name, change in table.items():
                changed, rate_hz = change(signal)
                soundfile.write(scratch, changed.clip(-1, 1), rate_hz, "PCM_16")
                verdict = assessed(judge, open_recording(scratch))
                stretch = len(signal) / RATE_HZ / (len(changed) / rate_hz)
                times_s = np.array([each["time_s"] for each in verdict.details["taps"]]) * stretch
                found = int((np.abs(times_s[:, None] - reference_s) < SAME_TAP_S).any(axis=0).sum())
                wrong = verdict.label in dataset.labels and verdict.label != example.label
                tallies[name].update(
                    {
                        "taps": len(reference_s),
                        "found": found,
                        "extra": len(times_s) - found,
                        "right": int(verdict.label == example.label),
                        "unsure": int(verdict.label not in dataset.labels),
                        "wrong": int(wrong),
                        "too tight": int(verdict.label in levels[levels.index(example.label) + 1 :]),
                        "loose passed": int(wrong and example.label == levels[0]),
                        "changed": int(verdict.label != original.label),
                    }
                )
    for name, tally in tallies.items():
        print(f"{name:20}", "  ".join(f"{key} {count}" for key, count in tally.items()))


def peer(dataset: Dataset, recording: Recording) -> None:
    """The usual recipe, from the same decoded audio: librosa's onsets and MFCCs, and an SVM."""
    from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVC

    librosa = import_extra("librosa", "bench")

    def features(recording: Recording) -> np.ndarray:
        signal = recording.mono(RATE_HZ)
        starts = librosa.onset.onset_detect(y=signal, sr=RATE_HZ, units="samples", delta=0.3, wait=30)
        clips = np.array([np.pad(signal[start:], (0, RATE_HZ))[: round(0.4 * RATE_HZ)] for start in starts])
        return librosa.feature.mfcc(y=clips, sr=RATE_HZ, n_mfcc=13)[:, 1:].mean(axis=2)

    features(recording)  # librosa compiles on first use
    began = time.perf_counter()
    each = [features(example.recording) for example in dataset.examples]
    names = [(example.label, example.group) for example in dataset.examples]
    labels, groups = np.repeat(names, [len(rows) for rows in each], axis=0).T
    svm, rows = make_pipeline(StandardScaler(), SVC()), np.vstack(each)
    called = cross_val_predict(svm, rows, labels, groups=groups, cv=LeaveOneGroupOut())
    svm.fit(rows, labels)
    train_s = time.perf_counter() - began
    print(
        f"peer: {len(rows)} taps, {(called == labels).mean():.1%} right held out; train {train_s:.1f} s,",
        end=" ",
    )
    print(f"classify {median_s(lambda: svm.predict(features(recording))):.3f} s")


def median_s(action: Callable[[], object]) -> float:
    times_s = []
    for _ in range(9):
        began = time.perf_counter()
        action()
        times_s.append(time.perf_counter() - began)
    return float(np.median(times_s))


def recipe_figures(
    options: TrainOptions, data: Path, sample: Recording, others: dict[str, list[Path]]
) -> tuple[str, ...]:
    """Print one recipe's scores and times, and return its levels, loosest first."""
    began = time.perf_counter()
    model, report = boltear.train(data, "tap", options)
    train_s, judge = time.perf_counter() - began, tap.load_classifier(model)
    classify_s = median_s(lambda: judge(open_recording(sample.path)))
    print(f"{options.recipe}: train {train_s:.1f} s, classify {classify_s:.3f} s (decoding included)")
    print("  " + "  ".join(f"{name} {value:.3g}" for name, value in report.scores.items()))
    for name, paths in others.items():
        labels = [assessed(judge, open_recording(path)).label for path in paths]
        unsure, refused = labels.count(UNSURE), labels.count("refused")
        print(f"  {name}: {unsure} unsure, {refused} refused, {len(labels) - unsure - refused} given a level")
    return model.labels


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--unrelated", type=Path, help="recordings of other impacts")
    parser.add_argument("--speech", type=Path, help="recordings of speech, to mix in")
    parser.add_argument("--no-peer", action="store_true", help="leave out the comparison with librosa")
    arguments = parser.parse_args()
    folders = {"unrelated": arguments.unrelated, "speech": arguments.speech}
    others = {name: find_recordings([folder], SILENT) for name, folder in folders.items() if folder}
    dataset = load_dataset(arguments.data)
    recordings = [example.recording for example in dataset.examples]
    sample = min(recordings, key=lambda recording: abs(recording.samples / recording.known_rate_hz() - 20))

    levels = recipe_figures(TrainOptions("field"), arguments.data, sample, others)
    recipe_figures(TrainOptions("paper"), arguments.data, sample, others)
    if not arguments.no_peer:
        peer(dataset, sample)
    speech = [open_recording(path).mono(RATE_HZ) for path in others.get("speech", [])]
    with tempfile.TemporaryDirectory() as folder:
        robustness(dataset, levels, np.concatenate(speech) if speech else None, Path(folder, "changed.wav"))


if __name__ == "__main__":
    main()
