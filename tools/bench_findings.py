"""Score findings and their alarms on real rattles in real ambience.

usage: python tools/bench_findings.py RECORDINGS MODEL [--check] [--scenes N] [--pairs N] [--day-minutes N]

MODEL is a day-one model, trained on RECORDINGS/ambience alone. Without --check the sounds are those that
findings were designed on: ambience/, rattles/ and flanges F1 and F2. With it they are check/ and flange F3.
Every rattle comes as gusts of 0.5 to 2 s, every 5 to 15 s, 5 dB over ambience that changes at random.
"""

import argparse
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import soundfile
from scipy.signal import correlate

import boltear
from boltear.link.records import read_clip
from boltear.model_file import Model
from boltear.site.store import read_store
from boltear.site.store.clips import find_clips
from boltear.sound.alarms import HeardPart, group_parts, heard_parts
from boltear.sound.clip_codec import decode_clip
from boltear.sound.events import find_events
from boltear.sound.model import SoundModel
from rattle_scenes import RATE_HZ, Rng, Source, add_gusts, ambience, files, read, real_rattle, shaken_steel

Spans = Sequence[tuple[float, float]]
_PIECE = 30 * RATE_HZ
_DESIGN_RECORDINGS = 170  # of ambience/, at random


def parts_of(model: SoundModel, scene: np.ndarray) -> list[HeardPart]:
    return list(heard_parts(model, np.array_split(scene, len(scene) // 200_000 + 1)))


def overlaps(start_s: float, end_s: float, spans: Spans) -> bool:
    return any(start_s < stop and start < end_s for start, stop in spans)


def score_alarms(model: SoundModel, sources: list[Source], noises: list[np.ndarray], rng: Rng) -> list[bool]:
    """Whether each source's five minutes raise an alarm on one of its own gusts."""
    raised, heard, gusts = [], 0, 0
    for source in sources:
        scene = ambience(noises, 300, rng)
        spans = add_gusts(scene, source, (0, 300), rng)
        parts = parts_of(model, scene)
        raised.append(any(overlaps(a.start_s - 1, a.end_s, spans) for a in group_parts(parts)[0]))
        spans_s = [(part.start_ms / 1000, part.end_ms / 1000) for part in parts]
        counts = sum(overlaps(*span, spans_s) for span in spans), len(spans)
        heard, gusts = heard + (counts[0] >= 5), gusts + 1
    print(
        f"  an alarm in {sum(raised)} of {gusts} ({np.mean(raised):.0%}); the model heard 5 gusts in {heard}"
    )
    return raised


def score_staged(model: SoundModel, sources: list[Source], noises: list[np.ndarray], rng: Rng) -> None:
    """The field guide's check: 20 s of shaking near the microphone, here 15 dB over the ambience."""
    counts = []
    for source in sources:
        scene, rattle = ambience(noises, 35, rng), source(20, rng)
        scene[10 * RATE_HZ :][: len(rattle)] += rattle * (10**0.75 * scene.std() / rattle.std())
        counts.append(len(group_parts(parts_of(model, scene))[0]))
    print(f"  a staged check: one alarm in {counts.count(1)} of {len(counts)}, and none in {counts.count(0)}")


def score_day(model: SoundModel, source: Source, noises: list[np.ndarray], minutes: float, rng: Rng) -> int:
    """A gusty day without its calm stretches, in which the pitch drifts by 0.5%. Returns its events."""
    scene = ambience(noises, 60 * minutes, rng)
    spans = add_gusts(scene, source, (0, 60 * minutes), rng, drift=0.005)
    parts = parts_of(model, scene)
    alarms, found = group_parts(parts)
    own = [
        k for k, p in zip(found, parts, strict=True) if overlaps(p.start_ms / 1000, p.end_ms / 1000, spans)
    ]
    sizes = sorted(np.unique(own, return_counts=True)[1].tolist(), reverse=True)
    print(f"  alarms: {len(alarms)}; events in each finding: {sizes}")
    return len(own)


def score_pair(model: Model, pair: Sequence[Source], noises: list[np.ndarray], rng: Rng) -> bool:
    """Through the emulator and a store: three minutes of each, starting ten minutes apart."""
    scene = ambience(noises, 780, rng)
    spans = [add_gusts(scene, source, (600 * n, 600 * n + 180), rng) for n, source in enumerate(pair)]
    scene = scene / max(1, np.abs(scene).max())
    with tempfile.TemporaryDirectory() as folder:
        soundfile.write(Path(folder, "scene.wav"), scene, RATE_HZ, "PCM_16")
        with boltear.Emulator(Path(folder, "scene.wav"), fast=True) as node:
            boltear.flash(model, node.port)
            alerts = boltear.pull(node.port, Path(folder, "db")).alerts
        alarmed = [alert.details["finding"] for alert in alerts if alert.kind == "alarm"]
        with read_store(Path(folder, "db")) as store:
            clips = [list(find_clips(store, boltear.Filter.of(finding=key))) for key in alarmed]
    sound, owners, snrs_db, again = SoundModel.from_model(model), [], [], []
    for own in clips:
        places = [locate(clip.content, scene) for clip in own]
        owners.append({n for at, clip in places for n in (0, 1) if holds_gust(at, clip, spans[n])})
        for at, clip in places:
            original = scene[at : at + len(clip)]
            snrs_db.append(round(10 * np.log10(original.var() / (original - clip).var())))
            again.append([any(find_events(sound, [each])) for each in (clip, original)])
    heard_again = np.sum(again, axis=0).tolist() if again else [0, 0]
    print(f"  alarms: {len(alarmed)}; their clips hold rattles {owners}, with codec noise {snrs_db} dB down;")
    print(f"    {heard_again[0]} clips are detected again, and {heard_again[1]} of their originals")
    return owners == [{0}, {1}]


def locate(content: bytes, scene: np.ndarray) -> tuple[int, np.ndarray]:
    """A clip's first sample in the scene, found by its waveform near where the node's clock puts it."""
    clip, stamp = decode_clip(content), read_clip(content)
    near = max((stamp.end_ms if stamp else 0) * RATE_HZ // 1000 - _PIECE, 0)
    return near + int(
        correlate(np.diff(scene[near : near + 2 * _PIECE]), np.diff(clip), "valid").argmax()
    ), clip


def holds_gust(at: int, clip: np.ndarray, spans: Spans) -> bool:
    """For at least 0.4 s."""
    start_s, end_s = at / RATE_HZ, (at + len(clip)) / RATE_HZ
    return any(min(end_s, stop) - max(start_s, start) >= 0.4 for start, stop in spans)


def pieces(recordings: Sequence[np.ndarray]) -> Iterator[np.ndarray]:
    for sound in recordings:
        for piece in np.array_split(sound, len(sound) // _PIECE + 1):
            if len(piece) > 3 * RATE_HZ and piece.std() > 1e-5:
                yield piece


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("recordings", type=Path)
    parser.add_argument("model", type=Path)
    parser.add_argument("--check", action="store_true", help="keep it unseen while changing the design")
    parser.add_argument("--scenes", type=int, default=24, help="of five minutes, for each kind of rattle")
    parser.add_argument("--pairs", type=int, default=4)
    parser.add_argument("--day-minutes", type=float, default=40)
    given, rng = parser.parse_args(), np.random.default_rng(0)
    stored = boltear.load_model(given.model, "sound")
    model, root = SoundModel.from_model(stored), given.recordings / ("check" if given.check else "")
    paths = files(root / "ambience")
    chosen = range(len(paths)) if given.check else rng.permutation(len(paths))[:_DESIGN_RECORDINGS]
    recordings = [read(paths[index]) for index in chosen]
    noises, flanges = list(pieces(recordings)), ("F3",) if given.check else ("F1", "F2")
    taps = [path for path in files(given.recordings / "flange-taps") if path.parent.name in flanges]
    kinds = {
        "Shaken steel": {path.stem: shaken_steel(path) for path in taps},
        "Real rattles": {f"{p.parent.name}/{p.stem}": real_rattle(read(p)) for p in files(root / "rattles")},
    }

    apart = sum(len(group_parts(parts_of(model, sound))[0]) for sound in recordings)
    parts = parts_of(model, np.concatenate(recordings))
    print(
        f"{sum(map(len, recordings)) / RATE_HZ / 60:.0f} minutes of ambience: {apart} alarms file by file,",
        end="",
    )
    print(f" and {len(group_parts(parts)[0])} from {len(parts)} events when joined")

    audible: dict[str, Source] = {}  # a recording of each flange or object that has raised an alarm
    for kind, sources in kinds.items():
        print(f"{kind}, for five minutes")
        names = [list(sources)[n % len(sources)] for n in range(given.scenes)]
        raised = score_alarms(model, [sources[name] for name in names], noises, rng)
        score_staged(model, list(sources.values()), noises, rng)
        bodies = {name.partition("/")[0].partition("F")[0]: name for name in np.compress(raised, names)}
        audible |= {name: sources[name] for name in bodies.values()}
    clear = []  # the model hears a third of their gusts, which three minutes need to make five events
    for name, source in audible.items():
        print(f"{name}, drifting")
        if score_day(model, source, noises, given.day_minutes, rng) >= 2 * given.day_minutes:
            clear.append(name)
    for _ in range(given.pairs if len(clear) > 1 else 0):
        names = rng.choice(clear, 2, replace=False).tolist()
        print(" and ".join(names))
        print(
            "    right" if score_pair(stored, [audible[name] for name in names], noises, rng) else "    WRONG"
        )


if __name__ == "__main__":
    main()
