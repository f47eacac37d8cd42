"""What `train` says about an alarm: first whether to deploy it, then the evidence."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from statistics import mean
from typing import TYPE_CHECKING

from scipy.special import pdtrc

from boltear.boards import Board
from boltear.errors import listed, some_of
from boltear.methods.sound.field.held_out import SIMULATED_S, STAGED_S, Scores
from boltear.methods.sound.field.screening import Suspect
from boltear.methods.sound.field.selection import CORE
from boltear.methods.sound.report import (
    EXCERPT_S,
    MOST_SHOWN,
    excerpt_parts,
    false_event_findings,
    fit_section,
    labels_section,
)
from boltear.report import Plot, Report, Section, Sound, Table
from boltear.sound.model import NEVER, SoundModel
from boltear_core.framing import RATE_HZ

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ENOUGH_MINUTES = 20
_ALLOWED_PER_HOUR = 1
_CLEAR_DB = 10
_DEAF_BELOW, _DEAF_BELOW_STAGED = 0.15, 1 / 3  # of clear simulated rattles found, and of staged recordings


@dataclass(frozen=True)
class Training:
    minutes: float  # of the site's ordinary sound
    scenes: int
    suspects: Sequence[Suspect]
    trusted: bool  # the suspects were learnt as harmless
    per_hour: float | None  # the false events that the user accepts
    board: Board


def alarm_report(
    model: SoundModel, training: Training, scores: Scores, more: Sequence[Section]
) -> tuple[Report, str | None]:
    """The report, and why the model is deaf if it is."""
    deaf = _deafness(model, scores)
    verdict = [_judgement(training, scores, deaf), *_suspect_sentences(training)]
    verdict.append(
        f"It found {scores.ringing[_CLEAR_DB]:.0%} of simulated rattles on steel members, {SIMULATED_S:g} s "
        f"long and {_CLEAR_DB} dB over the site's sound, and {scores.ringing[0]:.0%} of those as loud as "
        "that sound. With dull, slow and echoing ones among them, such as on sheet metal, it found "
        f"{scores.simulated[_CLEAR_DB]:.0%} and {scores.simulated[0]:.0%}. It was trained on none of these."
    )
    figures = {f"simulated_found_at_{snr}_db": share for snr, share in scores.simulated.items()}
    if scores.staged:
        heard, count = scores.staged_heard
        verdict.append(
            f"It heard {model.target} in {heard} of the {count} recordings so labelled. With their group "
            f"held out, it found {scores.staged[0]:.0%} of half-second bursts as loud as the site's sound."
        )
        figures |= {f"found_at_{snr}_db": share for snr, share in scores.staged.items()}
    sentences, counts = false_event_findings(
        len(scores.false_events), scores.minutes, "the site's sound that was held out of training"
    )
    verdict += [*sentences, _what_would_help(training, scores)]
    sections = [*_suspects_section(training), _found_section(scores), _false_events_section(scores)]
    if model.naming and len(model.naming.labels) > 1 and scores.called:
        pairs = [(clip.label, called) for clip, called in scores.called.items()]
        section, counts["recording_accuracy"] = labels_section(pairs, "the sound that was set aside")
        sections.append(section)
    sections += [_model_section(model, training), fit_section(model, training.board), *more]
    return Report(f"Sound alarm for {model.target}", verdict, figures | counts, sections), deaf


def _deafness(model: SoundModel, scores: Scores) -> str | None:
    heard, count = scores.staged_heard
    if heard < _DEAF_BELOW_STAGED * count:
        return f"it hears {model.target} in only {heard} of the {count} recordings so labelled"
    clear = min(
        mean(share for snr_db, share in found.items() if snr_db >= _CLEAR_DB)
        for found in (scores.simulated, scores.ringing)
    )
    if clear < _DEAF_BELOW:
        return f"it finds only {clear:.0%} of clear simulated rattles"
    return None


def _judgement(training: Training, scores: Scores, deaf: str | None) -> str:
    if deaf:
        return (
            f"Do not deploy: {deaf}. Check that each recording is under the right label, and that the "
            "harmless ones hold no rattle."
        )
    count, allowed = len(scores.false_events), max(training.per_hour or 0, _ALLOWED_PER_HOUR)
    more_minutes = ceil(ENOUGH_MINUTES - training.minutes - 0.5)
    if count and pdtrc(count - 1, allowed * scores.minutes / 60) < 0.1:  # too many to be bad luck
        labels = listed(sorted({clip.label for clip, _ in scores.false_events}))
        return (
            f"Record {max(more_minutes, ENOUGH_MINUTES)} more minutes of sounds like those in {labels}, and "
            f"train again: they raised more than {allowed:g} false event an hour."
        )
    if more_minutes > 0:
        return (
            f"Record {more_minutes} more minute{'s' * (more_minutes > 1)} of the site's ordinary sound "
            f"before you deploy: this model has heard {training.minutes:.1f}."
        )
    if training.suspects and not training.trusted:
        return "Deploy, and listen to the recordings named below: a part may be loose already."
    heard, staged = scores.staged_heard
    if heard < staged:
        return f"Deploy, but do not count on it for rattles like the {staged - heard} staged that it misses."
    return "Deploy."


def _suspect_sentences(training: Training) -> list[str]:
    if not training.suspects:
        return []
    names = some_of([str(suspect) for suspect in training.suspects], MOST_SHOWN, "; ")
    fate = "It has learnt to ignore them, as told" if training.trusted else "It has not learnt to ignore them"
    return [f"Recordings that are labelled harmless rattle: {names}. {fate}."]


def _what_would_help(training: Training, scores: Scores) -> str:
    helps = [
        "other weather, and any machines, traffic or animals that the site has but these recordings lack"
    ]
    if not scores.staged:
        helps.append("a staged rattle, with which it also hears briefer and fainter ones")
    return f"What would help most: {'; and '.join(helps)}."


def _suspects_section(training: Training) -> list[Section]:
    text = (
        "A forest that knows only simulated sound heard a rattle persist in these recordings. "
        "Move a loose part's recording to the target's folder; for a harmless one, train with --trust-labels."
    )
    rows = [[each.name, round(a, 1), round(b, 1)] for each in training.suspects for a, b in each.spans_s]
    table = Table(["recording", "from (s)", "to (s)"], [[name, f"{a}", f"{b}"] for name, a, b in rows])
    return [Section("Rattles in the harmless recordings", [text, table])] if rows else []


def _found_section(scores: Scores) -> Section:
    curves = {
        f"simulated steel members, {SIMULATED_S:g} s": scores.ringing,
        f"all simulated, {SIMULATED_S:g} s": scores.simulated,
        f"staged, {STAGED_S:g} s": scores.staged,
    }

    def draw(figure: "Figure") -> None:
        axes = figure.subplots()
        for name, found in curves.items():
            if found:
                axes.plot(list(found), [100 * share for share in found.values()], "o-", label=name)
        axes.set(xlabel="rattle over the site's sound (dB)", ylabel="found (%)", ylim=(0, 103))
        axes.set_xticks(list(scores.simulated))
        axes.legend(loc="lower right")

    text = (
        "Rattles were mixed into the site's sound, and count as found if an event overlaps them. "
        "A real structure's rattle may be clearer or duller than the simulated ones."
    )
    return Section("Rattles found", [text, Plot("At 0 dB a rattle is as loud as the site.", draw, (8, 2.6))])


def _false_events_section(scores: Scores) -> Section:
    parts: list[str | Plot | Sound] = [] if scores.false_events else ["There were none."]
    for clip, event in sorted(scores.false_events, key=lambda pair: -pair[1].confidence)[:MOST_SHOWN]:
        from_s = max(event.start_s - 1, 0)
        excerpt = clip.samples[int(from_s * RATE_HZ) : int((from_s + EXCERPT_S) * RATE_HZ)]
        span_s = clip.start_s + event.start_s, clip.start_s + event.end_s
        parts += excerpt_parts(f"False event in {clip.name}", excerpt, clip.start_s + from_s, span_s)
    return Section("False events in the sound that was set aside", parts)


def _model_section(model: SoundModel, training: Training) -> Section:
    rule, features = model.rule, model.alarm.features
    starts = f"An event starts when {rule.lasting_onset / 256 / rule.voters:.0%} of the trees hear a rattle"
    if rule.onset_score != NEVER:
        starts += f", or {rule.onset_score / rule.window_frames / rule.voters:.0%} hear the staged one"
    return Section(
        "The model",
        [
            f"It learnt from {training.scenes:,} simulated scenes. {starts}.",
            f"Features that it always uses: {', '.join(features[: len(CORE)])}.",
            f"Features chosen for these recordings: {', '.join(features[len(CORE) :])}.",
        ],
    )
