"""Choose the alarm's fifteen features as a set."""

from collections.abc import Sequence
from itertools import cycle, islice

import numpy as np
from sklearn.metrics import mutual_info_score

from boltear.boards import Board
from boltear.learning.forest import Forest
from boltear.learning.importance import KEPT_FEATURES
from boltear.learning.mining import Growth, mined_trees
from boltear.methods.sound.field.rows import CANDIDATES, STAGED_RATTLE, Heard, Question, stacked
from boltear.progress import Progress
from boltear.sound.cue_features import CUE_FEATURES, MATCH_FEATURES
from boltear.sound.tables import build_tables

# Each of these rules out a kind of sound that a site's recordings may lack, such as music or a crackle.
# A choice made on those recordings would drop it, and the first such sound would raise an alarm.
CORE = (
    "any_ringing",
    "strongest_ringing_brief",
    "damping_brief",
    "new_lines_brief",
    "peaks_brief",
    "peaks_to_troughs_brief",
    "even_spacing",
    "following",
    "line_rises",
    "stir",
    "surge",
    "slow_falls",
    "beat_brief",
)
DISMISSED = "match_dismissed_brief"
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
    heard: Sequence[Heard],
    questions: Sequence[Question],
    board: Board,
    seed: int,
    progress: Progress,
    *,
    with_dismissed: bool = False,
) -> tuple[str, ...]:
    """CORE, and then for each of `questions` in turn the candidate that adds most to the set so far.

    A candidate adds what it tells of the answer among rows on which
    a forest of the set so far votes alike. So a near copy of a chosen feature, however strong, adds nothing.
    A chosen cue's other mean is not offered: it steadies the votes on scenes, but not on real sound.
    `heard` are scenes only: in them, no colour of the site's own recordings can give the answer away.
    """
    chosen = [*CORE, DISMISSED] if with_dismissed else list(CORE)
    # A match with no pattern tells only how long the kernels have run, which gives a scene away.
    offered = [
        name
        for name in CANDIDATES
        if name not in MATCH_FEATURES or (STAGED_RATTLE in questions and "dismissed" not in name)
    ]
    total, free = sum(len(each.classes) for each in heard), KEPT_FEATURES - len(chosen)
    for done, question in enumerate(islice(cycle(questions), free)):
        progress.step("Choosing features", done, free)
        rows, is_wanted = stacked(heard, question, range(len(CANDIDATES)), total // _MOST_ROWS + 1)
        known = rows[:, columns_of(chosen)]
        votes = Forest.from_sklearn(mined_trees(known, is_wanted, _GROWTH, seed), integer=True).votes(
            known, 2
        )
        measures = {name.removesuffix("_brief") for name in chosen}
        others = [
            name
            for name in offered
            if name.removesuffix("_brief") not in measures and _fits([*chosen, name], board)
        ]
        worth = [_information(rows[:, column], votes[:, 1], is_wanted) for column in columns_of(others)]
        weights = [1 if name in CUE_FEATURES else _COLOUR_WEIGHT for name in others]
        chosen.append(others[int(np.argmax(np.multiply(worth, weights)))])
    return tuple(chosen)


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
