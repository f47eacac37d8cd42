"""Find "harmless" recordings that rattle, so that the alarm does not learn to ignore a loose bolt.

The forest that listens here has heard only simulated sound. One that had heard the site would already take a
rattle that runs through all its recordings for part of the site.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter

import numpy as np
from scipy.ndimage import binary_closing, binary_propagation, find_objects, label

from boltear.errors import BoltearError, some_of
from boltear.methods.sound import Options
from boltear.methods.sound.clips import Clip
from boltear.methods.sound.field import parts, rows
from boltear.methods.sound.field.alarm import LASTING, evidence_in, fit_alarm
from boltear.methods.sound.field.rows import ROW_S
from boltear.methods.sound.field.selection import CORE
from boltear.methods.sound.simulation.sources import Sources
from boltear.progress import Progress
from boltear.sound.model import SoundModel

STAGE = "Listening for a bolt that is loose already"

_CLEAR_SHARE = 0.65  # of the votes
_PERSISTS_S = 5.0  # in one recording
# A folder of staged rattles may have an odd name, and short takes. They bear each other out, so less will do.
_LIKELY_SHARE = 0.49
_FEWEST_TAKES = 3
_BRIEF_S, _BRIEF_PART = 0.3, 0.05  # of a take's length, since a long one collects moments by chance

Spans = list[tuple[float, float]]  # in seconds


@dataclass(frozen=True)
class Suspect:
    """Where a recording that is labelled harmless rattles."""

    name: str
    spans_s: tuple[tuple[float, float], ...]

    def __str__(self) -> str:
        return f"{self.name} at {some_of([f'{a:.1f} to {b:.1f} s' for a, b in self.spans_s], 4)}"


def screening_forest(target: str, count: int, nodes: int, seed: int, progress: Progress) -> SoundModel:
    scenes, _ = rows.hear_scenes(
        rows.candidate_tables(), Sources(), rows.screening_kinds(count), (seed, parts.FOLDS), progress, STAGE
    )
    return fit_alarm(scenes, target, CORE, nodes, seed)


def rattling(evidence: Mapping[Clip, np.ndarray]) -> tuple[list[Suspect], set[Clip]]:
    """From the lasting evidence: the recordings in which a rattle persists, and the pieces that hold it."""
    total_s, spans_s = _seconds(evidence), dict[Clip, Spans]()
    for pieces in _grouped(evidence, attrgetter("label")):
        takes = _grouped(pieces, attrgetter("name"))
        # The bulk of the sound is the site's own, in which one harmless machine can be in every recording.
        share = _LIKELY_SHARE if _seconds(pieces) < total_s / 2 else _CLEAR_SHARE
        clear, likely = (
            {piece: _spans_s(evidence[piece] > least, piece) for piece in pieces}
            for least in (_CLEAR_SHARE, share)
        )
        brief = [
            take for take in takes if _lasts_s(take, likely) >= max(_BRIEF_S, _BRIEF_PART * _seconds(take))
        ]
        lasting = [piece for take in takes if _lasts_s(take, clear) >= _PERSISTS_S for piece in take]
        spans_s |= {piece: _spans_s(_whole_rattles(evidence[piece]), piece) for piece in lasting}
        if len(brief) >= _FEWEST_TAKES and len(brief) > len(takes) / 2:
            spans_s |= {piece: likely[piece] for take in brief for piece in take}
    left_out = [piece for piece in evidence if spans_s.get(piece)]
    suspects = [
        Suspect(take[0].name, tuple(span for piece in take for span in spans_s[piece]))
        for take in _grouped(left_out, attrgetter("name"))
    ]
    return suspects, set(left_out)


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
    recordings = _grouped(clips, lambda clip: (clip.file or clip.name, clip.start_s))

    def rattles(clip: Clip) -> float:
        return float(evidence_in(screen, rows.hear_pieces([clip])[clip])[LASTING].sum())

    return [max(own, key=rattles) if len(own) > 1 else own[0] for own in recordings]


def _grouped(pieces: Iterable[Clip], key: Callable[[Clip], Hashable]) -> list[list[Clip]]:
    groups = dict[Hashable, list[Clip]]()
    for piece in pieces:
        groups.setdefault(key(piece), []).append(piece)
    return list(groups.values())


def _seconds(pieces: Iterable[Clip]) -> float:
    return sum(piece.seconds for piece in pieces)


def _lasts_s(take: Sequence[Clip], spans_s: Mapping[Clip, Spans]) -> float:
    return sum(end - start for piece in take for start, end in spans_s[piece])


def _whole_rattles(evidence: np.ndarray) -> np.ndarray:
    """The clear rows, with the fainter ones that lead up to them or follow."""
    return binary_propagation(evidence > _CLEAR_SHARE, mask=evidence > _LIKELY_SHARE)


def _spans_s(rattles: np.ndarray, piece: Clip) -> Spans:
    gap = round(1 / ROW_S)
    clear = np.pad(rattles, gap)
    runs = find_objects(label(binary_closing(clear, np.ones(gap, bool)))[0])
    times_s = piece.start_s + (np.arange(len(clear) + 1) - gap) * ROW_S
    return [(float(times_s[run.start]), float(times_s[run.stop])) for (run,) in runs]
