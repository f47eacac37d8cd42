"""Score the default alarm on structures and sites that it has not heard.

usage: python tools/bench_alarm.py RECORDINGS {day-one,staged} [--check] [--ambience DIR] [--steel DIR]

day-one trains on ambience/, which holds no rattle. staged trains on site-sounds/, once without each of its
three nuts. Both use default settings. With --check, they are scored on check/ and on a third flange. Without
it, they are scored on rattles/, two flanges, and ambience that they were not trained on: day-one then leaves
out each third of it in turn. The test scenes are mixed here.

All of those have now served in the design. For a blind score, add other recordings to --check: --ambience
with no rattle, and --steel with hammer taps.
"""

import argparse
import resource
import tempfile
import time
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from pathlib import Path

import av
import numpy as np
import soundfile
import soxr
from numpy.random import Generator

import boltear
from boltear.methods import sound
from boltear.methods.sound.simulation.signals import at_peak, unit
from boltear.parallel import in_parallel
from boltear.progress import SILENT
from boltear.recordings import Dataset, find_recordings
from boltear.sound.events import SoundEvent, find_events
from boltear.sound.listening import listen
from boltear.sound.model import SoundModel
from rattle_scenes import RATE_HZ, RealRattle, read_folder
from shaken_steel import shaken, taps_of

LEAD_S, TAIL_S = 2, 2
SCENES = 240  # for each figure

Burst = Callable[[Generator], np.ndarray]
Save = Callable[[np.ndarray, Path], Path]


def loudest_three(rattle: RealRattle, _: Generator) -> np.ndarray:
    return rattle.loudest(3)


def retuned_second(rattle: RealRattle, rng: Generator) -> np.ndarray:
    part = rattle.any_part(1, rng)
    return soxr.resample(part, RATE_HZ * (1 + rng.choice([-1, 1]) * rng.uniform(0.01, 0.03)), RATE_HZ)


def events_in(model: SoundModel, path: Path) -> Sequence[SoundEvent]:
    """Those of `detect`."""
    return listen(model, boltear.open_recording(path)).events


def at_8_khz(scene: np.ndarray, path: Path) -> Path:
    """And then saved at 44.1 kHz."""
    soundfile.write(
        path.with_suffix(".wav"), soxr.resample(soxr.resample(scene, RATE_HZ, 8000), 8000, 44_100), 44_100
    )
    return path.with_suffix(".wav")


def at_24_kbits(scene: np.ndarray, path: Path) -> Path:
    """As AAC, which training does not simulate."""
    with av.open(path.with_suffix(".m4a"), "w") as file:
        stream = file.add_stream("aac", rate=44_100, layout="mono", bit_rate=24_000)
        frame = av.AudioFrame.from_ndarray(soxr.resample(scene, RATE_HZ, 44_100)[None], "flt", "mono")
        frame.rate = 44_100
        file.mux([*stream.encode(frame), *stream.encode(None)])
    return path.with_suffix(".m4a")


SPOILERS = {"8 kHz": at_8_khz, "24 kbit/s": at_24_kbits}


def events_once_saved(model: SoundModel, save: Save, scene: np.ndarray) -> Sequence[SoundEvent]:
    with tempfile.TemporaryDirectory() as folder:
        return events_in(model, save(scene, Path(folder, "scene")))


def found(
    model: SoundModel,
    bursts: Sequence[Burst],
    noises: Sequence[np.ndarray],
    snr_db: float,
    save: Save | None = None,
) -> np.ndarray:
    """For each of `bursts`, the share of its scenes in which an event overlaps it."""

    def is_found(number: int) -> bool:
        rng = np.random.default_rng(number)
        burst, noise = unit(bursts[number % len(bursts)](rng)), noises[int(rng.integers(len(noises)))]
        count = len(burst) + (LEAD_S + TAIL_S) * RATE_HZ
        scene = unit(np.resize(noise[rng.integers(max(len(noise) - count, 1)) :], count))
        scene[LEAD_S * RATE_HZ : -TAIL_S * RATE_HZ] += burst * 10 ** (snr_db / 20)
        scene = at_peak(scene, rng.uniform(-24, -3))
        events = events_once_saved(model, save, scene) if save else find_events(model, [scene])
        return any(e.start_s < LEAD_S + len(burst) / RATE_HZ and e.end_s > LEAD_S for e in events)

    hits = list(in_parallel(is_found, range(SCENES // len(bursts) * len(bursts))))
    return np.reshape(hits, (-1, len(bursts))).mean(axis=0)


def covered(model: SoundModel, steel: Sequence[list[np.ndarray]], noises: Sequence[np.ndarray]) -> float:
    """The share of an unbroken minute of shaken steel at 10 dB that is within events."""

    def seconds(number: int) -> float:
        rng = np.random.default_rng(number)
        scene = unit(shaken(steel[number], 60, rng)) * 10**0.5
        scene += unit(np.resize(noises[int(rng.integers(len(noises)))], len(scene)))
        return sum(event.end_s - event.start_s for event in find_events(model, [at_peak(scene, -6)]))

    return float(np.mean(list(in_parallel(seconds, range(len(steel))))) / 60)


def third_of(path: Path, root: Path) -> str:
    """Of ambience/, keeping each group whole."""
    return f"third-{zlib.crc32('/'.join(path.relative_to(root).parts[:2]).encode()) % 3 + 1}"


def trainings(root: Path, kind: str, check: bool) -> Iterator[tuple[str, Dataset]]:
    """Each training set, under the name of the nut, or the third of the ambience, that it lacks."""
    dataset = boltear.load_dataset(root / ("ambience" if kind == "day-one" else "site-sounds"), check=False)
    if kind == "day-one" and check:
        yield kind, dataset
        return
    parts = [
        third_of(e.recording.path, dataset.root) if kind == "day-one" else e.label == "rattle" and e.group
        for e in dataset.examples
    ]
    for name in sorted({part for part in parts if part}):
        yield name, replace(dataset, examples=tuple(compress(dataset.examples, (p != name for p in parts))))


def trained(dataset: Dataset, seed: int, kept: Path | None) -> SoundModel:
    if kept and kept.exists():
        return SoundModel.from_model(boltear.load_model(kept))
    began = time.perf_counter()
    model, report = sound.train(dataset, sound.Options(seed=seed), SILENT)
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    print(
        f"Trained in {time.perf_counter() - began:.0f} s; {peak_mb:,.0f} MB so far.",
        *report.verdict,
        sep="\n  ",
    )
    if kept:
        model.save(kept)
    return SoundModel.from_model(model)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("recordings", type=Path)
    parser.add_argument("kind", choices=("day-one", "staged"))
    parser.add_argument("--check", action="store_true")
    parser.add_argument("--ambience", type=Path)
    parser.add_argument("--steel", type=Path)
    parser.add_argument("--lean", action="store_true", help="also score sound saved at low rates")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--keep", type=Path, help="a folder in which to keep the models, and to find them again"
    )
    given = parser.parse_args()
    root = given.recordings
    models = {
        name: trained(dataset, given.seed, given.keep and given.keep / f"{name}.model")
        for name, dataset in trainings(root, given.kind, given.check)
    }

    everywhere = read_folder(given.ambience or root / ("check/ambience" if given.check else "ambience"))
    rattles = read_folder(root / "check/rattles" if given.check else root / "rattles")
    unheard = read_folder(root / "unheard")
    flanges = ("F3",) if given.check else ("F1", "F2")
    tapped = [path for path in find_recordings(root / "flange-taps") if path.parent.name in flanges]
    steel = [taps_of(path) for path in (find_recordings(given.steel) if given.steel else tapped)]

    figures: dict[str, list[float]] = defaultdict(list)
    for name, model in models.items():
        ambience = everywhere
        if given.kind == "day-one" and not (given.check or given.ambience):
            ambience = {p: each for p, each in everywhere.items() if third_of(p, root / "ambience") == name}
        noises = [each for each in ambience.values() if each.std() > 0]
        hours = sum(map(len, ambience.values())) / RATE_HZ / 3600
        print(
            f"{name}: {len(model.alarm.forest.feature):,} nodes; {model.rule}\n  {model.alarm.features[-3:]}"
        )
        events = in_parallel(partial(events_in, model), ambience)
        false = [
            f"{path.name} {e.start_s:.0f} s" for path, own in zip(ambience, events, strict=True) for e in own
        ]
        print(f"  {len(false)} false events in {hours:.2f} hours of ambience: {', '.join(false)}")
        count = sum(map(len, in_parallel(partial(events_in, model), unheard)))
        print(f"  {count} in {sum(map(len, unheard.values())) / RATE_HZ / 60:.0f} minutes of unheard/")
        for length_s, snr_db in (3, 0), (3, 10), (1, 5):
            bursts = [partial(shaken, taps, length_s) for taps in steel]
            figures[f"{length_s} s of shaken steel at {snr_db} dB"].append(
                found(model, bursts, noises, snr_db).mean()
            )
        for how, save in SPOILERS.items() if given.lean else ():
            bursts = [partial(shaken, taps, 3) for taps in steel]
            figures[f"3 s of it at 10 dB, at {how}"].append(found(model, bursts, noises, 10, save).mean())
            count = sum(map(len, in_parallel(partial(events_once_saved, model, save), noises)))
            print(f"  {count} in that ambience at {how}")
        figures["a minute of it at 10 dB, covered"].append(covered(model, steel, noises))
        bursts = [partial(loudest_three, RealRattle(each)) for each in rattles.values()]
        for snr_db in 0, 10:
            shares = found(model, bursts, noises, snr_db)
            figures[f"3 s of real rattle at {snr_db} dB"].append(shares.mean())
        print(
            "  at 10 dB:",
            ", ".join(f"{p.stem} {share:.0%}" for p, share in zip(rattles, shares, strict=True)),
        )
        if given.kind == "staged":
            nuts = list(map(RealRattle, read_folder(root / "site-sounds/rattle" / name).values()))
            bursts = [partial(nut.any_part, 0.5) for nut in nuts]
            figures["0.5 s of the held-out nut at 0 dB"].append(found(model, bursts, noises, 0).mean())
            bursts = [partial(retuned_second, nut) for nut in nuts]
            figures["1 s of it at 5 dB, 1 to 3% off pitch"].append(found(model, bursts, noises, 5).mean())
    for title, values in figures.items():
        each = f"  ({', '.join(f'{value:.0%}' for value in values)})" if len(values) > 1 else ""
        print(f"{title:<40}{np.mean(values):6.1%}{each}")


if __name__ == "__main__":
    main()
