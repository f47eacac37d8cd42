"""The parts of tools/bench_findings.py that run through a node and a store."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import soundfile
from scipy.signal import correlate

import boltear
from boltear.link.client import connect
from boltear.link.records import read_clip
from boltear.model_file import Model
from boltear.site.store import read_store
from boltear.site.store.clips import find_clips
from boltear.sound.alarms import HeardPart, group_parts, heard_parts
from boltear.sound.clip_codec import decode_clip
from boltear.sound.events import find_events
from boltear.sound.frames import to_words
from boltear.sound.model import SoundModel
from rattle_scenes import RATE_HZ, Rng, Source, Spans, add_gusts, ambience, overlap_s
from rigs import Pico
from rigs.node import flashed_files, listened

_SEARCH = 30 * RATE_HZ  # either side of where a node's clock puts a clip


def parts_of(model: SoundModel, scene: np.ndarray) -> list[HeardPart]:
    return heard_parts(model, np.array_split(scene, len(scene) // 200_000 + 1))


def alarmed(db: Path) -> list[int]:
    return [alert.details["finding"] for alert in boltear.stored_alerts(db) if alert.kind == "alarm"]


@contextmanager
def store_of(model: Model, scene: np.ndarray) -> Iterator[Path]:
    """After an emulated node has heard `scene`."""
    with tempfile.TemporaryDirectory() as folder:
        soundfile.write(Path(folder, "scene.wav"), scene.clip(-1, 1), RATE_HZ, "PCM_16")
        with boltear.Emulator(Path(folder, "scene.wav"), fast=True) as node:
            boltear.flash(model, node.port)
            boltear.pull(node.port, Path(folder, "db"))
        yield Path(folder, "db")


def score_pair(model: Model, pair: Sequence[Source], noises: list[np.ndarray], rng: Rng) -> None:
    """Three minutes of each, starting ten minutes apart."""
    scene = ambience(noises, 780, rng)
    spans = [add_gusts(scene, source, (600 * n, 600 * n + 180), rng) for n, source in enumerate(pair)]
    with store_of(model, scene) as db:
        _score_clips(model, db, scene, spans)


def score_pico(model: Model, pair: Sequence[Source], noises: list[np.ndarray], rng: Rng) -> None:
    """The field guide's check with each: 20 s at 15 dB."""
    scene, spans = ambience(noises, 49, rng), [[(3.0, 23.0)], [(26.0, 46.0)]]
    for source, [(start_s, _)] in zip(pair, spans, strict=True):
        rattle, under = np.resize(source(20, rng), 20 * RATE_HZ), scene[round(start_s * RATE_HZ) :]
        under[: len(rattle)] += rattle * (10**0.75 * under[: len(rattle)].std() / rattle.std())
    expected = group_parts(parts_of(SoundModel.from_model(model), scene))[0]
    # A quarter of the level, for the default gain of 12 dB to restore.
    with tempfile.TemporaryDirectory() as folder, Pico(flashed_files(model), to_words(scene) >> 2) as pico:
        with connect(pico.port, timeout_s=120) as node:
            status = listened(node, 46)
        boltear.pull(pico.port, Path(folder, "db"))
        print(f"  {status.free_bytes:,} bytes free, {status.summary.dropped_s} s dropped,", end="")
        print(f" faults: {list(status.faults)}; the workstation raises {len(expected)} alarms")
        _score_clips(model, Path(folder, "db"), scene, spans)


def score_retraining(
    model: Model,
    data: Path,
    harmless: dict[Path, np.ndarray],
    rattles: dict[str, Source],
    noises: list[np.ndarray],
    rng: Rng,
) -> None:
    """The `harmless` recording that fools the model longest is marked. The rattles are left unmarked."""
    old = SoundModel.from_model(model)
    fooled_s = {path: sum(e.end_s - e.start_s for e in find_events(old, [s])) for path, s in harmless.items()}
    path = max(fooled_s, key=lambda path: fooled_s[path])
    print(f"{path.name}, which is {fooled_s[path]:.1f} s of false events, again and again")

    def false_scene() -> np.ndarray:
        """Five minutes of it, from another start, at another level and 20 dB over other ambience."""
        sound = np.resize(np.roll(harmless[path], rng.integers(len(harmless[path]))), 300 * RATE_HZ)
        return (0.01 * sound / sound.std() + 0.1 * ambience(noises, 300, rng)) * rng.uniform(0.5, 2)

    with store_of(model, false_scene()) as db:
        if not alarmed(db):
            print("  it raises no alarm, so there is nothing to mark")
            return
        for finding in set(alarmed(db)):
            boltear.mark(finding, "harmless", db)
        trained, _ = boltear.train(data, db=db)
    scenes = {path.name: [false_scene() for _ in range(3)]}
    for name, source in rattles.items():
        scenes[name] = [ambience(noises, 300, rng) for _ in range(3)]
        for scene in scenes[name]:
            add_gusts(scene, source, (0, 300), rng)
    for name, own in scenes.items():
        print(f"  {name}, in three new scenes:", end="")
        for when, each in ("before", old), ("after", SoundModel.from_model(trained)):
            heard = [parts_of(each, scene) for scene in own]
            raised = sum(bool(group_parts(parts)[0]) for parts in heard)
            print(f" {when}, {raised} alarm with {sum(map(len, heard))} events;", end="")
        print()


def _score_clips(model: Model, db: Path, scene: np.ndarray, spans: Sequence[Spans]) -> None:
    """It is right if each rattle has one alarm, whose clips hold 0.4 s of it and none of the other."""
    sound, owners, snrs_db, again = SoundModel.from_model(model), [], [], []
    for finding in alarmed(db):
        with read_store(db) as store:
            places = [
                _locate(c.content, scene) for c in find_clips(store, boltear.Filter.of(finding=finding))
            ]
        times_s = [(at / RATE_HZ, (at + len(clip)) / RATE_HZ) for at, clip in places]
        owners.append({n for span in times_s for n in (0, 1) if overlap_s(*span, spans[n]) >= 0.4})
        for at, clip in places:
            original = scene[at : at + len(clip)]
            snrs_db.append(round(10 * np.log10(original.var() / (original - clip).var())))
            again.append([any(find_events(sound, [each])) for each in (clip, original)])
    heard_again = np.sum(again, axis=0).tolist() if again else [0, 0]
    print(
        f"  {'right' if owners == [{0}, {1}] else 'WRONG'}: the alarms' clips hold rattles {owners},", end=""
    )
    print(f" with codec noise {snrs_db} dB down;")
    print(f"    {heard_again[0]} clips are detected again, and {heard_again[1]} of their originals")


def _locate(content: bytes, scene: np.ndarray) -> tuple[int, np.ndarray]:
    """A clip's first sample in the scene, found by its waveform."""
    clip, stamp = decode_clip(content), read_clip(content)
    near = max((stamp.end_ms if stamp else 0) * RATE_HZ // 1000 - _SEARCH, 0)
    around = np.diff(scene[near : near + 2 * _SEARCH]).astype(float)
    energy = np.cumsum(np.pad(around**2, (1, 0)))
    # The least squared error, since the same piece of a rattle may come twice, and louder.
    error = energy[len(clip) - 1 :] - energy[: 1 - len(clip)] - 2 * correlate(around, np.diff(clip), "valid")
    return near + int(error.argmin()), clip
