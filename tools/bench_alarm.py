"""Score the default alarm on groups that it has not heard, beside a plain high-band energy detector.

usage: python tools/bench_alarm.py RECORDINGS [--seed N] [--recipe paper] [--no-unheard]

RECORDINGS holds site-sounds/ (with the label "rattle") and unheard/. Each rattle group is held out in turn
with a third of the noise groups, and a model is trained on the rest with default settings. Nothing is
trained or calibrated on unheard/. The test scenes are mixed here, not by the trainer's code.
"""

import argparse
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import astuple, replace
from pathlib import Path

import numpy as np
import soxr

from boltear.learning.splits import group_folds
from boltear.methods import sound
from boltear.methods.sound.checks import checked_clips
from boltear.methods.sound.clips import Clip, load_clips
from boltear.methods.sound.report import false_alarm_bound
from boltear.methods.sound.trial import is_found
from boltear.progress import SILENT
from boltear.recordings import load_dataset
from boltear.sound.events import SoundEvent, events_from_votes, find_events
from boltear.sound.model import EventRule, SoundModel
from boltear.workflow import TrainOptions

RATE_HZ, HALF_SECOND = 20_000, 10_000
Listener = Callable[[np.ndarray], list[SoundEvent]]


def to_peak(samples: np.ndarray, dbfs: float) -> np.ndarray:
    return (samples * 10 ** (dbfs / 20) / np.abs(samples).max()).astype(np.float32)


def half_seconds(rattle: np.ndarray) -> list[np.ndarray]:
    """Every half second, at steps of 50 ms, that is within 20 dB of the recording's loudest."""
    parts = [rattle[start : start + HALF_SECOND] for start in range(0, len(rattle) - HALF_SECOND, 1000)]
    loudest = max(part.var() for part in parts)
    return [part for part in parts if part.var() >= loudest / 100]


def rattle_scenes(
    rattles: Sequence[np.ndarray], noises: Sequence[Clip], snr_db: float, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, tuple[float, float]]]:
    """Three rattles for each noise. The SNR is against the louder of the whole noise and that half second."""
    parts = [part for rattle in rattles for part in half_seconds(rattle)]
    for noise in [clip.samples for clip in noises] * 3:
        scene, part = noise.copy(), parts[rng.integers(len(parts))]
        start = int(rng.integers(len(noise) - HALF_SECOND))
        under = scene[start : start + HALF_SECOND]
        under += part * np.sqrt(max(noise.var(), under.var()) * 10 ** (snr_db / 10) / part.var())
        yield to_peak(scene, rng.uniform(-30, -3)), (start / RATE_HZ, (start + HALF_SECOND) / RATE_HZ)


def high_band_listener(noises: Sequence[Clip]) -> Listener:
    """Alarms when, in 24 of 32 frames, 4 to 8 kHz has a larger share of the energy than in most noises."""

    def share(samples: np.ndarray) -> np.ndarray:
        frames = np.lib.stride_tricks.sliding_window_view(samples, 512)[::256] * np.hanning(512)
        power = np.abs(np.fft.rfft(frames)) ** 2
        return power[:, 102:205].sum(axis=1) / (power.sum(axis=1) + 1e-6)

    threshold = np.percentile([np.percentile(share(clip.samples), 75) for clip in noises], 85)
    rule = *astuple(EventRule(32, 24, 12, 78)), 1, 0, -1  # one voter, one label
    return lambda samples: list(events_from_votes(rule, [share(samples)[:, None] > threshold]))


def score(listen: Listener, held_out: list[Clip], unheard: list[Clip], seed: int) -> Counter[str]:
    rng, counts = np.random.default_rng(seed), Counter[str]()
    rattles = [clip.samples for clip in held_out if clip.label == "rattle"]
    noises = [clip for clip in held_out if clip.label != "rattle"]
    retuned = [soxr.resample(rattle, 1.1 * RATE_HZ, RATE_HZ) for rattle in rattles]
    for name, sounds, snr_db in ("0 dB", rattles, 0), ("-5 dB", rattles, -5), ("retuned", retuned, 0):
        for scene, target_s in rattle_scenes(sounds, noises, snr_db, rng):
            counts[name] += is_found(target_s, listen(scene))
    for noise in (clip.samples for clip in noises):
        lasting = np.resize(np.concatenate([retuned[k] for k in rng.permutation(len(retuned))]), len(noise))
        counts["lasting"] += 3 * bool(
            listen(to_peak(lasting / lasting.std() * 10**0.25 + noise / noise.std(), -10))
        )
    counts["scenes"] = 3 * len(noises)

    unbroken = np.concatenate([rattles[k] for k in rng.integers(len(rattles), size=1000)])[: 600 * RATE_HZ]
    counts["covered_s"] = round(sum(event.end_s - event.start_s for event in listen(unbroken)))
    for name, clips in ("noise", noises), ("unheard", unheard):
        for clip in clips:
            counts[name] += len(listen(clip.samples))
            counts[f"tilted {name}"] += len(listen(to_peak(np.diff(clip.samples, 2), -6)))
        if clips:
            counts[f"joined {name}"] += len(listen(np.concatenate([clip.samples for clip in clips])))
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("recordings", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--recipe", default="field")
    parser.add_argument("--no-unheard", action="store_true", help="keep it unseen while changing the recipe")
    given = parser.parse_args()
    dataset = load_dataset(given.recordings / "site-sounds")
    clips, _ = checked_clips(dataset, "rattle")  # groups that share a recording become one
    example_of = {example.recording.name: example for example in dataset.examples}
    unheard = [] if given.no_unheard else load_clips(load_dataset(given.recordings / "unheard"))
    fold_of = group_folds([clip.label for clip in clips], [clip.group for clip in clips], 3, given.seed)

    totals = {"boltear": Counter[str](), "high-band energy": Counter[str]()}
    for fold in range(3):
        training = tuple(example_of[clip.name] for clip, k in zip(clips, fold_of, strict=True) if k != fold)
        options = TrainOptions(recipe=given.recipe, seed=given.seed, target="rattle")
        model = SoundModel.from_model(sound.train(replace(dataset, examples=training), options, SILENT)[0])
        print(f"Fold {fold}: {model.rule}, {model.alarm.trees} trees, {' '.join(model.alarm.features)}")
        held_out = [clip for clip, k in zip(clips, fold_of, strict=True) if k == fold]
        noises = [clip for clip in clips if clip not in held_out and clip.label != "rattle"]
        listeners = (lambda samples, m=model: list(find_events(m, [samples]))), high_band_listener(noises)
        for total, listen in zip(totals.values(), listeners, strict=True):
            total.update(score(listen, held_out, unheard, given.seed))

    minutes = [sum(c.seconds for c in each if c.label != "rattle") / 60 for each in (clips, unheard)]
    print(f"Held-out noise: {minutes[0]:.1f} minutes. Unheard: {minutes[1]:.1f}, heard by all three models.")
    for name, total in totals.items():
        found = ", ".join(f"{k} {total[k] / total['scenes']:.1%}" for k in ("0 dB", "-5 dB", "retuned"))
        bound = false_alarm_bound(total["noise"] + total["unheard"], sum(minutes) / 60)
        print(f"{name}\n  found, of {total['scenes']} each: {found}")
        print(
            f"  retuned by 10% and lasting the whole noise, at 5 dB: {total['lasting'] / total['scenes']:.1%}"
        )
        print(f"  ten minutes of rattle covered: {total['covered_s'] / 1800:.1%}")
        for way in "", "joined ", "tilted ":
            print(
                f"  {way}false alarms: {total[way + 'noise']} in noise, {total[way + 'unheard']} in unheard"
            )
        print(f"  95% bound: {bound:.1f} false alarms an hour")


if __name__ == "__main__":
    main()
