"""Measure the tap test on real recordings: taps found, held-out accuracy, robustness and speed.

    python tools/bench_tap.py DATA/flange-taps --another-day DATA/flange-taps-another-day \\
        --unrelated DATA/unheard/clock --speech DATA/site-sounds/speech

The folder of taps is laid out as <level>/<joint>/<file>. The peer needs the `bench` extra.
"""

import argparse
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy.signal import find_peaks

import boltear
from boltear.errors import BoltearError, import_extra
from boltear.methods import Verdict, tap
from boltear.methods.tap.reading import UNSURE
from boltear.progress import SILENT
from boltear.recordings import Dataset, Recording, find_recordings, load_dataset, open_recording
from boltear.workflow import TrainOptions
from tap_conditions import AS_RECORDED, RATE_HZ, Change, changes

SAME_TAP_S = 0.06

Judge = Callable[[Recording], Verdict]


def reference_times_s(signal: np.ndarray) -> np.ndarray:
    """Taps by another method, good only for clean recordings: loud peaks at least 0.5 s apart."""
    step = RATE_HZ // 1000
    energy = np.add.reduceat(np.diff(signal) ** 2, np.arange(0, len(signal) - 1, step))
    peaks = find_peaks(energy, height=energy.max() / 100, distance=500)[0]
    starts = np.maximum(peaks - 60, 0)
    rises = [(energy[a : b + 1] > energy[b] / 30).argmax() for a, b in zip(starts, peaks, strict=True)]
    return (starts + rises) / 1000


def assessed(judge: Judge, recording: Recording) -> Verdict:
    try:
        return judge(recording)
    except BoltearError:
        return Verdict("refused", None, {"at_least": None, "taps": []})


def robustness(dataset: Dataset, options: TrainOptions, table: dict[str, Change]) -> None:
    """Judge changed copies of each recording, with a model that has not heard its joint."""
    tallies: dict[str, Counter[str]] = {name: Counter() for name in table}
    for joint in sorted({example.group for example in dataset.examples}):
        others = Dataset(dataset.root, tuple(e for e in dataset.examples if e.group != joint))
        model = tap.train(others, options, SILENT)[0]
        judge = tap.load_classifier(model)
        for example in (e for e in dataset.examples if e.group == joint):
            channels = np.array([each.mono(RATE_HZ) for each in example.recording.each_channel()])
            channels = channels[np.argsort(-channels.var(axis=1))]
            reference_s, level = reference_times_s(channels[0]), model.labels.index(example.label)
            for name, change in table.items():
                changed, rate_hz = change(channels)
                samples = np.round(changed / np.abs(changed).max() * 32_000).astype(np.int16)
                verdict = assessed(judge, open_recording(samples, rate_hz=rate_hz))
                stretch = channels.shape[1] / RATE_HZ / (len(changed) / rate_hz)
                times_s = np.array([each["time_s"] for each in verdict.details["taps"]]) * stretch
                found = int((np.abs(times_s[:, None] - reference_s) < SAME_TAP_S).any(axis=0).sum())
                counts = {
                    "taps": len(reference_s),
                    "found": found,
                    "extra": len(times_s) - found,
                    "taps right": sum(each["label"] == example.label for each in verdict.details["taps"]),
                    "right": int(verdict.label == example.label),
                    "unsure": int(verdict.label not in model.labels),
                    "too loose": int(verdict.label in model.labels[:level]),
                    "too tight": int(verdict.details["at_least"] in model.labels[level + 1 :]),
                }
                tallies[name].update(counts)
                if name == AS_RECORDED:
                    tallies.setdefault(f"{joint} alone", Counter()).update(counts)
    for name, tally in tallies.items():
        print(f"  {name:26}", "  ".join(f"{key} {count}" for key, count in tally.items()))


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
    began = time.process_time()
    each = [features(example.recording) for example in dataset.examples]
    names = [(example.label, example.group) for example in dataset.examples]
    labels, groups = np.repeat(names, [len(rows) for rows in each], axis=0).T
    svm, rows = make_pipeline(StandardScaler(), SVC()), np.vstack(each)
    called = cross_val_predict(svm, rows, labels, groups=groups, cv=LeaveOneGroupOut())
    svm.fit(rows, labels)
    train_s = time.process_time() - began
    print(
        f"peer: {len(rows)} taps, {(called == labels).mean():.1%} right held out; train {train_s:.1f} s,",
        end=" ",
    )
    print(f"classify {median_s(lambda: svm.predict(features(recording))):.3f} s")


def median_s(action: Callable[[], object]) -> float:
    times_s = []
    for _ in range(9):
        began = time.process_time()
        action()
        times_s.append(time.process_time() - began)
    return float(np.median(times_s))


def recipe_figures(
    options: TrainOptions, data: Path, sample: Recording, others: dict[str, list[Path]]
) -> Judge:
    """Print one recipe's scores and times."""
    began = time.process_time()
    model, report = boltear.train(data, "tap", options)
    train_s, judge = time.process_time() - began, tap.load_classifier(model)
    classify_s = median_s(lambda: judge(open_recording(sample.path)))
    print(f"{options.recipe}: train {train_s:.1f} s, classify {classify_s:.3f} s (CPU, decoding included)")
    print("  " + "  ".join(f"{name} {value:.3g}" for name, value in report.scores.items()))
    for name, paths in others.items():
        labels = [assessed(judge, open_recording(path)).label for path in paths]
        unsure, refused = labels.count(UNSURE), labels.count("refused")
        print(f"  {name}: {unsure} unsure, {refused} refused, {len(labels) - unsure - refused} given a level")
    return judge


def another_day(judge: Judge, folder: Path) -> None:
    for path in find_recordings([folder], SILENT):
        verdict = assessed(judge, open_recording(path))
        facts = (verdict.details.get(key) for key in ("at_least", "at_most", "doubt"))
        print(
            "  {}: {}, at least {}, at most {} ({})".format(path.relative_to(folder), verdict.label, *facts)
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--recipe", choices=["field", "paper"], default="field")
    parser.add_argument("--another-day", type=Path, help="unlabelled recordings, a folder for each joint")
    parser.add_argument("--unrelated", type=Path, help="recordings of other impacts")
    parser.add_argument("--speech", type=Path, help="recordings of speech, to mix in")
    parser.add_argument("--no-peer", action="store_true", help="leave out the comparison with librosa")
    arguments = parser.parse_args()
    folders = {"unrelated": arguments.unrelated, "speech": arguments.speech}
    others = {name: find_recordings([folder], SILENT) for name, folder in folders.items() if folder}
    dataset, options = load_dataset(arguments.data), TrainOptions(arguments.recipe)
    recordings = [example.recording for example in dataset.examples]
    sample = min(recordings, key=lambda recording: abs(recording.samples / recording.known_rate_hz() - 20))

    judge = recipe_figures(options, arguments.data, sample, others)
    if arguments.another_day:
        another_day(judge, arguments.another_day)
    speech = [open_recording(path).mono(RATE_HZ) for path in others.get("speech", [])]
    robustness(dataset, options, changes(np.concatenate(speech) if speech else None))
    if not arguments.no_peer:
        peer(dataset, sample)


if __name__ == "__main__":
    main()
