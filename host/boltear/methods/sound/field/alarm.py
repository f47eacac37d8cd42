"""Fit the alarm's forest, and follow its evidence through a sound.

One set of trees hears a rattle on any body, if it lasts about a second. With staged rattles, a second set
hears those, even if they are brief. Neither takes nodes or votes from the other's question.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from boltear.learning.forest import Forest
from boltear.learning.mining import Growth, mined_trees
from boltear.learning.variants import with_variants
from boltear.methods.sound.field.rows import (
    ANY_RATTLE,
    RECORDED,
    ROW_S,
    STAGED_RATTLE,
    STRIDE,
    Heard,
    stacked,
)
from boltear.methods.sound.field.selection import DISMISSED, SPARSENESS, columns_of
from boltear.sound.events import evidence
from boltear.sound.model import NEVER, EventRule, FrameForest, SoundModel, similar_label

VOTERS = 64
BRIEF, LASTING = range(2)  # the kinds of evidence

_STAGED_NODE_SHARE = 0.3
# Above some level of these features, trees give no vote. This share of the rattles' frames lies there.
# DISMISSED silences all: trees that told a chime from a bolt by the other cues would grow deaf to bolts
# like it. SPARSENESS spares the staged trees. The others never learn from it, or they would take any steady
# machine for more of a rattle.
_VETOED_SHARES = {DISMISSED: 0.01, SPARSENESS: 0.03}
_GROWTH = Growth(trees=VOTERS, nodes=0, rows_per_tree=6000, focus=0.1)
_THINNING = 2  # neighbouring rows are much alike
# The less site sound there is, the further from it an unheard sound may lie.
_DRIFT_HOURS, _DRIFTS = (0.25, 1.5), (0.6, 0)
_WINDOW_FRAMES = 24
_LASTING_SHIFT = 4  # 0.2 s. The cues are means already, and a longer one here only loses brief gusts
_HOLD_FRAMES = 78  # bursts less than a second apart are one event
_FULL = np.array([_WINDOW_FRAMES * VOTERS, 256 * VOTERS])


def fit_alarm(
    heard: Sequence[Heard], target: str, features: tuple[str, ...], nodes: int, seed: int
) -> SoundModel:
    """A model that still lacks its thresholds, and its pattern if a feature uses one."""
    columns, trees = columns_of(features), []
    has_staged = any(each.holds in STAGED_RATTLE.wanted for each in heard)
    veto = _veto(heard, DISMISSED) if DISMISSED in features else None
    if veto is not None:
        heard = [each.without(*columns_of([DISMISSED]), above=veto) for each in heard]
        nodes -= 2 * VOTERS * (1 + has_staged)
    if has_staged:
        growth = replace(_GROWTH, nodes=int(_STAGED_NODE_SHARE * nodes))
        trees += mined_trees(*stacked(heard, STAGED_RATTLE, columns), growth, seed, label=1)
        nodes -= growth.nodes
    hours = sum(np.count_nonzero(each.classes == RECORDED) for each in heard) * ROW_S / 3600
    drift = float(np.interp(hours, _DRIFT_HOURS, _DRIFTS))
    rows, is_rattle = with_variants(*stacked(heard, ANY_RATTLE, columns, _THINNING), drift, seed)
    rows[:, features.index(SPARSENESS)] = 0
    trees += mined_trees(rows, is_rattle, replace(_GROWTH, nodes=nodes - 2 * VOTERS), seed, label=2)
    forest = Forest.from_sklearn(trees, integer=True)
    forest = forest.vetoed(features.index(SPARSENESS), _veto(heard, SPARSENESS), len(trees) - VOTERS)
    if veto is not None:
        forest = forest.vetoed(features.index(DISMISSED), veto)
    labels = ("other" if target != "other" else "background", target, similar_label(target))
    return SoundModel(FrameForest(labels, features, 0, forest), target, rule_at(None, None))


def _veto(heard: Sequence[Heard], feature: str) -> int:
    values, is_rattle = stacked(heard, ANY_RATTLE, columns_of([feature]))
    return int(np.quantile(values[is_rattle], 1 - _VETOED_SHARES[feature]))


def rule_at(brief: float | None, lasting: float | None, faint: float = 0) -> EventRule:
    """Each kind of evidence starts an event at this share of the votes. None is never.

    This `faint` part of the lasting evidence's threshold starts a faint event.
    """
    onset, lasting_onset = (
        NEVER if share is None else min(int(share * full) + 1, full - VOTERS)
        for share, full in zip((brief, lasting), _FULL.tolist(), strict=True)
    )
    sustain, lasting_sustain = (word if word == NEVER else word * 7 // 8 for word in (onset, lasting_onset))
    return EventRule(
        window_frames=_WINDOW_FRAMES,
        onset_score=onset,
        sustain_score=sustain,
        hold_frames=_HOLD_FRAMES,
        lasting_onset=lasting_onset,
        voters=VOTERS,
        lasting_shift=_LASTING_SHIFT,
        lasting_sustain=lasting_sustain,
        lasting_floor=lasting_onset * 5 // 8,
        faint_onset=int(lasting_onset * faint),
    )


def evidence_in(model: SoundModel, heard: Heard) -> np.ndarray:
    """The brief and the lasting evidence at each row, as shares of the votes."""
    votes = model.alarm.forest.votes(heard.rows[:, columns_of(model.alarm.features)], 3)
    votes[~heard.rows.any(axis=1)] = 0  # the gate is shut
    words = replace(model, rule=rule_at(None, None)).rule_words
    return evidence(words, np.repeat(votes, STRIDE, axis=0))[:, STRIDE - 1 :: STRIDE] / _FULL[:, None]
