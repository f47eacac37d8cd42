"""The default recipe: a 15-feature forest that hears a loose part on any body, in this site's sound."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from boltear.boards import board_named
from boltear.methods.sound import Options
from boltear.methods.sound.clips import Clip
from boltear.methods.sound.field import held_out, parts, rows, screening
from boltear.methods.sound.field.alarm import LASTING, evidence_in, fit_alarm
from boltear.methods.sound.field.calibration import calibrate
from boltear.methods.sound.field.comparison import compare_on
from boltear.methods.sound.field.other_sounds import fit_other_sounds
from boltear.methods.sound.field.pattern import dismissed_patterns, joined, mean_heights, pattern_of
from boltear.methods.sound.field.report import Training, alarm_report
from boltear.methods.sound.field.rows import ANY_RATTLE, STAGED_RATTLE, Heard
from boltear.methods.sound.field.selection import select_features
from boltear.methods.sound.report import Outcome
from boltear.methods.sound.simulation.lean import SPOILERS
from boltear.methods.sound.simulation.sources import Sounds, Sources
from boltear.parallel import run_jobs
from boltear.progress import Progress
from boltear.sound.cue_features import MATCH_FEATURES
from boltear.sound.model import SoundModel

# Scenes in all. More sound supports more, up to what a forest this small can use.
SCENES_PER_MINUTE, FEWEST_SCENES, MOST_SCENES = 360, 1200, 7200
_MOST_NODES = 2900  # so that a Pico has room for clips too
_SCREENING_SHARE = 0.2  # further scenes, with no recorded sound in them
# So much is heard again, for each of the forests that hear files of a low sample rate or bit rate.
_LEAN_SHARE, _LEAN_MINUTES = 0.3, 100  # of the scenes; and at most, of the site's sound


@dataclass(frozen=True, eq=False)
class _Fold:
    sources: Sources
    pattern: tuple[int, ...]  # of the other folds' staged rattles, and of the harmless findings
    site: dict[Clip, Heard]
    scenes: list[Heard]
    lean: dict[str, list[Heard]]  # the site and some scenes again, by how they were spoilt

    @property
    def heard(self) -> list[Heard]:
        return [*self.site.values(), *self.scenes]


def train_field(clips: Sequence[Clip], target: str, options: Options, progress: Progress) -> Outcome:
    seed, board = options.seed, board_named(options.board)
    pieces = parts.in_pieces([clip for clip in clips if clip.label != target and not clip.judged])
    minutes = sum(piece.seconds for piece in pieces) / 60
    count = int(np.clip(minutes * SCENES_PER_MINUTE, FEWEST_SCENES, MOST_SCENES))

    screen = screening.screening_forest(target, int(count * _SCREENING_SHARE), _MOST_NODES, seed, progress)
    site = rows.hear_pieces(pieces, (), progress, screening.STAGE)
    suspects, left_out = screening.rattling({p: evidence_in(screen, site[p])[LASTING] for p in site})
    screening.tell_of(suspects, len(left_out) == len(pieces), target, options, progress)
    if not options.trust_labels:
        pieces = [piece for piece in pieces if piece not in left_out]
    staged = screening.loudest_rattles(screen, [clip for clip in clips if clip.label == target])
    dismissed = [clip for clip in clips if clip.judged and clip.label != target]

    test, site_folds = parts.site_parts(pieces, seed)
    sources = [
        Sources(_sounds(own), _sounds(takes), _sounds(dismissed))
        for own, takes in zip(site_folds, parts.staged_folds(staged, seed), strict=True)
    ]
    heights = [mean_heights(each, (seed, k)) for k, each in enumerate(sources)]
    harmless = dismissed_patterns(dismissed, _sounds([p for own in site_folds for p in own]), [seed])
    folds = []
    for k, own in enumerate(site_folds):
        # A fold is matched against the other folds' staged rattles. So the trees lean on their resonances
        # only as far as those carry over to a group that they have not heard.
        pattern = joined(pattern_of(heights[:k] + heights[k + 1 :]), harmless)
        tables, stage = rows.candidate_tables(pattern), f"Simulating loose parts ({k + 1} of {parts.FOLDS})"
        heard = rows.hear_pieces(own, pattern, progress, stage) if pattern else {p: site[p] for p in own}
        kinds = rows.alarm_kinds(sources[k], count // parts.FOLDS)
        scenes, lean = rows.hear_scenes(tables, sources[k], kinds, (seed, k), progress, stage, _LEAN_SHARE)
        sample = own[:: int(minutes / _LEAN_MINUTES) + 1]
        for name, spoil in SPOILERS.items():
            lean[name] += rows.hear_spoilt(sample, tables, spoil, (seed, k), progress, stage)
        folds.append(_Fold(sources[k], pattern, heard, scenes, lean))

    everything = [each for fold in folds for each in fold.heard]
    progress.step("Choosing features")
    question = STAGED_RATTLE if staged else ANY_RATTLE
    mixed = [each for fold in folds for each in fold.scenes]
    features = select_features(mixed, question, board, seed, with_dismissed=bool(harmless))
    spoilt = [[each for fold in folds for each in fold.lean[name]] for name in SPOILERS]
    without = [[each for other in folds if other is not fold for each in other.heard] for fold in folds]
    jobs = [
        (own, target, features, min(board.max_nodes, _MOST_NODES), seed)
        for own in (everything, *without, *spoilt)
    ]
    model, *others = run_jobs(
        fit_alarm, jobs, scheduler=options.scheduler, progress=progress, stage="Growing the forest"
    )

    progress.step("Setting the threshold")
    pairs = list(zip(others[: len(folds)], folds, strict=True))
    evidence = {piece: evidence_in(each, heard) for each, fold in pairs for piece, heard in fold.site.items()}

    def finished(bare: SoundModel, pattern: tuple[int, ...], kind: str = "") -> SoundModel:
        rule = calibrate(evidence, bool(staged), options.false_alarms_per_hour, kind)
        used = pattern if set(features) & set(MATCH_FEATURES) else ()
        return replace(bare, alarm=replace(bare.alarm, pattern=used), rule=rule)

    learnt = {piece: heard for fold in folds for piece, heard in fold.site.items()}
    pattern = joined(pattern_of(heights), harmless)
    model = replace(
        finished(model, pattern),
        naming=fit_other_sounds(learnt, seed),
        lean={k: finished(each, pattern, k) for k, each in zip(SPOILERS, others[len(folds) :], strict=True)},
    )
    by_fold = [(finished(each, fold.pattern), fold.sources) for each, fold in pairs if fold.sources.staged]
    scores = held_out.score(model, test, staged, by_fold, count, (seed, parts.FOLDS + 1), progress)
    sections = [compare_on([fold.heard for fold in folds], options, progress)] if options.compare else []
    training = Training(minutes, count, suspects, options.trust_labels, options.false_alarms_per_hour, board)
    return Outcome(model, *alarm_report(model, training, scores, sections), [*learnt, *staged])


def _sounds(clips: Sequence[Clip]) -> Sounds:
    return Sounds([clip.samples for clip in clips])
