"""Find "harmless" recordings that rattle, so that the alarm does not learn to ignore a loose bolt.

The forest that listens here has heard only simulated sound. One that had heard the site would already take a
rattle that runs through all its recordings for part of the site.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import binary_closing, find_objects, label

from boltear.errors import BoltearError, some_of
from boltear.methods.sound import Options
from boltear.methods.sound.clips import Clip
from boltear.methods.sound.field import parts, rows
from boltear.methods.sound.field.alarm import LASTING, evidence_in, fit_alarm
from boltear.methods.sound.field.rows import ROW_S, Heard
from boltear.methods.sound.field.selection import CORE
from boltear.methods.sound.simulation.sources import Sources
from boltear.progress import Progress
from boltear.sound.model import SoundModel

STAGE = "Listening for a bolt that is loose already"

_CLEAR_SHARE = 0.62  # of the votes
_PERSISTS_S = 5.0  # in one recording
_BRIEF_S = 0.3  # is enough in a label that is mostly such recordings,
_BRIEF_SHARE = 0.05  # if it is also this much of the recording: a long one collects moments by chance


@dataclass(frozen=True)
class Suspect:
    """Where a recording that is labelled harmless rattles."""

    name: str
    spans_s: tuple[tuple[float, float], ...]

    def __str__(self) -> str:
        return f"{self.name} at {some_of([f'{a:.1f} to {b:.1f} s' for a, b in self.spans_s], 4)}"


def screening_forest(target: str, count: int, nodes: int, seed: int, progress: Progress) -> SoundModel:
    scenes = rows.hear_scenes(
        rows.candidate_tables(), Sources(), rows.screening_kinds(count), (seed, parts.FOLDS), progress, STAGE
    )
    return fit_alarm(scenes, target, CORE, nodes, seed)


def rattling(screen: SoundModel, heard: Mapping[Clip, Heard]) -> tuple[list[Suspect], set[Clip]]:
    """The recordings in which a rattle persists, and those of their pieces that hold it."""
    spans_s = {piece: _spans_s(screen, piece, each) for piece, each in heard.items()}
    by_name: dict[str, list[tuple[float, float]]] = {piece.name: [] for piece in heard}
    for piece, own in spans_s.items():
        by_name[piece.name] += own
    seconds = {name: sum(end - start for start, end in own) for name, own in by_name.items()}
    labels = {piece.name: piece.label for piece in heard}
    recordings = Counter(labels.values())
    lengths_s = dict.fromkeys(seconds, 0.0)
    for piece in heard:
        lengths_s[piece.name] += piece.seconds
    brief = {n for n, total_s in seconds.items() if total_s >= max(_BRIEF_S, _BRIEF_SHARE * lengths_s[n])}
    counts = Counter(labels[name] for name in brief)
    mostly = {label for label, count in counts.items() if count > max(recordings[label] / 2, 1)}
    names = [n for n in seconds if seconds[n] >= _PERSISTS_S or (n in brief and labels[n] in mostly)]
    pieces = {piece for piece, own in spans_s.items() if own and piece.name in names}
    return [Suspect(name, tuple(by_name[name])) for name in names], pieces


def tell_of(
    suspects: Sequence[Suspect], throughout: bool, target: str, options: Options, progress: Progress
) -> None:
    if not suspects or options.trust_labels:
        return
    where = some_of([str(suspect) for suspect in suspects], separator="; ")
    advice = (
        f"Listen to it. If it is a loose part, put it in a folder named {target!r}. If it is harmless, "
        "train again with --trust-labels."
    )
    if throughout:
        raise BoltearError(f"All of the site's sound rattles, so a bolt may be loose: {where}. {advice}")
    progress.note(f"Left out, as it rattles though it is labelled harmless: {where}. {advice}")


def loudest_rattles(screen: SoundModel, clips: Sequence[Clip]) -> list[Clip]:
    """Of each recording's channels, the one that rattles most."""
    by_recording = dict[tuple[str, float], list[Clip]]()
    for clip in clips:
        by_recording.setdefault((clip.file or clip.name, clip.start_s), []).append(clip)

    def rattles(clip: Clip) -> float:
        return float(evidence_in(screen, rows.hear_pieces([clip])[clip])[LASTING].sum())

    return [max(own, key=rattles) if len(own) > 1 else own[0] for own in by_recording.values()]


def _spans_s(screen: SoundModel, piece: Clip, heard: Heard) -> list[tuple[float, float]]:
    gap = round(1 / ROW_S)
    clear = np.pad(evidence_in(screen, heard)[LASTING] > _CLEAR_SHARE, gap)
    runs = find_objects(label(binary_closing(clear, np.ones(gap, bool)))[0])
    times_s = piece.start_s + (np.arange(len(clear) + 1) - gap) * ROW_S
    return [(float(times_s[run.start]), float(times_s[run.stop])) for (run,) in runs]
