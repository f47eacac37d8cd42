"""Choose the alarm's fifteen features as a set."""

from collections.abc import Sequence

import numpy as np
from sklearn.metrics import mutual_info_score

from boltear.boards import Board
from boltear.learning.forest import Forest
from boltear.learning.mining import Growth, mined_trees
from boltear.methods.sound.field.rows import CANDIDATES, STAGED_RATTLE, Heard, Question, stacked
from boltear.sound.cue_features import CUE_FEATURES, MATCH_FEATURES
from boltear.sound.tables import build_tables

SPARSENESS = "sparseness"
# Each of these rules out a kind of sound that a site's recordings may lack, such as music or a crackle.
# A choice made on those recordings would drop it, and the first such sound would raise an alarm.
CORE = (
    "any_ringing",
    "damping_brief",
    "new_lines_brief",
    "peaks_brief",
    "peaks_to_troughs_brief",
    "even_spacing",
    "following",
    "stir",
    "surge",
    "slow_falls",
    "beat_brief",
    "unrest",
    SPARSENESS,
)
DISMISSED = "match_dismissed_brief"
_DENSE_MODES = "ringing_to_lines"  # it adds little on simulated rattles, but finds more of the dull real ones
# These suit simulated rattles, but lose real ones.
_MISLEADING = "swing", "ringing", "long_ringing", "strongest_ringing", "line_rises"
_GROWTH = Growth(trees=20, nodes=1400, rows_per_tree=8000, focus=0.25)
_MOST_ROWS = 120_000
# MFCC and WPES describe a sound's colour, which changes with the microphone and the season, and their bands
# take time. So one of them must add six times as much as a cue.
_COLOUR_WEIGHT = 1 / 6
_LEVELS = 8  # of a candidate's values
_MAX_FILTERBANK_BYTES = 3200  # about 0.25 ms on a Pico
_MATCH_COST_BYTES = 2200  # a filterbank that takes as long as the match with a staged rattle


def columns_of(features: Sequence[str]) -> list[int]:
    return [CANDIDATES.index(name) for name in features]


def select_features(
    heard: Sequence[Heard], question: Question, board: Board, seed: int, *, with_dismissed: bool = False
) -> tuple[str, ...]:
    """Fourteen fixed ones, and the candidate that adds most to them.

    A candidate adds what it tells of the answer among rows on which a forest of the others votes alike. So a
    near copy of one of those, however strong, adds nothing. A fixed cue's other mean is not offered: it
    steadies the votes on scenes, but not on real sound.
    `heard` are scenes only: in them, no colour of the site's own recordings can give the answer away.
    """
    fixed = *CORE, DISMISSED if with_dismissed else _DENSE_MODES
    passed_over = {name.removesuffix("_brief") for name in (*fixed, DISMISSED, *_MISLEADING)}
    offered = [
        name
        for name in CANDIDATES
        if name.removesuffix("_brief") not in passed_over
        # A match with no pattern tells only how long the kernels have run, which gives a scene away.
        and (question == STAGED_RATTLE or name not in MATCH_FEATURES)
        and _fits([*fixed, name], board)
    ]
    thinning = sum(len(each.classes) for each in heard) // _MOST_ROWS + 1
    rows, is_wanted = stacked(heard, question, range(len(CANDIDATES)), thinning)
    known = rows[:, columns_of(fixed)]
    votes = Forest.from_sklearn(mined_trees(known, is_wanted, _GROWTH, seed), integer=True).votes(known, 2)
    worth = [_information(rows[:, column], votes[:, 1], is_wanted) for column in columns_of(offered)]
    weights = [1 if name in CUE_FEATURES else _COLOUR_WEIGHT for name in offered]
    return *fixed, offered[int(np.argmax(np.multiply(worth, weights)))]


def _information(values: np.ndarray, votes: np.ndarray, is_wanted: np.ndarray) -> float:
    """What the values tell of the answer, beyond the votes."""
    levels = np.searchsorted(np.quantile(values, np.arange(1, _LEVELS) / _LEVELS), values)
    return float(mutual_info_score(votes * _LEVELS + levels, is_wanted) - mutual_info_score(votes, is_wanted))


def _fits(features: list[str], board: Board) -> bool:
    """Whether a small board has the time for their bands."""
    matching = _MATCH_COST_BYTES if set(features) & set(MATCH_FEATURES) else 0
    return (
        not board.architecture or len(build_tables(features).filterbank) + matching <= _MAX_FILTERBANK_BYTES
    )
