"""Deal the recordings into a part for testing and folds for training, keeping groups whole."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from boltear.learning.splits import group_folds
from boltear.methods.sound.clips import Clip
from boltear.methods.sound.simulation.sources import takes_of
from boltear_core.framing import RATE_HZ

FOLDS = 3
_TEST_PARTS = 5  # a fifth of the site's sound has no say in the model
_STRETCHES = 15
_LONGEST_PIECE_S = 60


def in_pieces(clips: Sequence[Clip]) -> list[Clip]:
    """Long recordings cut up. A group too large to hold out becomes several stretches of time."""
    total_s = sum(clip.seconds for clip in clips)
    stretch_s = max(total_s / _STRETCHES, min(total_s / 4, 4))
    lengths_s: Counter[str] = Counter()
    for clip in clips:
        lengths_s[clip.group] += round(clip.seconds)
    pieces, done_s = [], dict.fromkeys(lengths_s, 0.0)
    for clip in clips:
        count = max(round(clip.seconds / min(stretch_s, _LONGEST_PIECE_S)), 1)
        for piece in _cut(clip, count):
            if lengths_s[clip.group] > 2 * total_s / _TEST_PARTS:
                piece = replace(piece, group=f"{clip.group}, stretch {int(done_s[clip.group] / stretch_s)}")
            done_s[clip.group] += piece.seconds
            pieces.append(piece)
    return pieces


def site_parts(pieces: Sequence[Clip], seed: int) -> tuple[list[Clip], list[list[Clip]]]:
    """The test part, and the folds. With too few groups, some are empty."""
    test, *rest = _dealt(pieces, _TEST_PARTS, seed)
    if not any(rest):
        test, rest = [], [test]
    return test, _dealt([clip for part in rest for clip in part], FOLDS, seed)


def staged_folds(clips: Sequence[Clip], seed: int) -> list[list[Clip]]:
    """The stretches in which the target is heard. With one group, they are held out in turn."""
    takes = [replace(clip, samples=take) for clip in clips for take in takes_of(clip.samples)]
    if len({take.group for take in takes}) == 1:
        pieces = [piece for take in takes for piece in _cut(take, 2 if len(takes) == 1 else 1)]
        takes = [replace(p, group=str(place * FOLDS // len(pieces))) for place, p in enumerate(pieces)]
    return _dealt(takes, FOLDS, seed)


def _cut(clip: Clip, count: int) -> list[Clip]:
    edges = np.linspace(0, len(clip.samples), count + 1).astype(int).tolist()
    return [
        replace(clip, samples=clip.samples[start:end], start_s=clip.start_s + start / RATE_HZ)
        for start, end in pairwise(edges)
    ]


def _dealt(clips: Sequence[Clip], count: int, seed: int) -> list[list[Clip]]:
    """Each part gets about as many seconds of each label."""
    repeats = [int(clip.seconds / 10) + 1 for clip in clips]
    labels, groups = (
        np.repeat([getattr(clip, key) for clip in clips], repeats) for key in ("label", "group")
    )
    part_of = dict(zip(groups, group_folds(labels.tolist(), groups.tolist(), count, seed), strict=True))
    return [[clip for clip in clips if part_of[clip.group] == part] for part in range(count)]
