"""Score a model on recordings of any length, by exactly the events that `detect` finds in them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

from boltear.errors import some_of
from boltear.methods.sound.classifier import OtherVotes
from boltear.methods.sound.clips import file_digest
from boltear.methods.sound.report import (
    EXCERPT_S,
    MOST_SHOWN,
    excerpt_parts,
    false_event_findings,
    labels_section,
)
from boltear.model_file import Model
from boltear.parallel import require_each
from boltear.progress import Progress
from boltear.recordings import Dataset, Recording
from boltear.report import Plot, Report, Section, Sound, Table
from boltear.sound.alarms import SoundAlarm, find_alarms
from boltear.sound.events import SoundEvent
from boltear.sound.listening import listen
from boltear.sound.model import SoundModel
from boltear_core.framing import RATE_HZ

Span = tuple[float, float]

_LATE_S = 0.5  # an event that starts this soon after a rattle's end is still that rattle's
_MOST_ROWS = 1000


@dataclass(eq=False)
class _File:
    """A whole recording, what is true of it, and what was heard."""

    recording: Recording
    label: str | None = None  # if all of it has one
    rattles: list[Span] = field(default_factory=list)
    events: Sequence[SoundEvent] = ()
    with_faint: Sequence[SoundEvent] = ()
    alarms: Sequence[SoundAlarm] = ()
    called: str | None = None
    was_learnt: bool = False

    def first_event(self, rattle: Span) -> SoundEvent | None:
        return next((event for event in self.events if _meet(event, rattle)), None)

    @property
    def false_events(self) -> list[SoundEvent]:
        return self._unmarked(self.events)

    def _unmarked(self, events: Sequence[SoundEvent]) -> list[SoundEvent]:
        return [event for event in events if not any(_meet(event, rattle) for rattle in self.rattles)]

    @property
    def false_alarms(self) -> list[SoundAlarm]:
        """Those that a false event set off, even a faint one."""
        false = self._unmarked(self.with_faint)
        return [
            each for each in self.alarms if any(e.start_s <= each.end_s <= e.end_s + _LATE_S for e in false)
        ]

    @property
    def harmless_s(self) -> float:
        marked_s, reached_s = 0.0, 0.0
        for start_s, end_s in sorted(self.rattles):  # marks may overlap
            marked_s += max(end_s - max(start_s, reached_s), 0)
            reached_s = max(reached_s, end_s)
        return max(self.recording.seconds - marked_s, 0)


def evaluate(model: Model, dataset: Dataset, progress: Progress) -> Report:
    """Whatever is not labelled or marked as the target counts as harmless."""
    sound, learnt = SoundModel.from_model(model), set(model.settings.get("trained_on") or ())
    if sound.target not in dataset.labels:
        progress.note(f"{dataset.root} has no label {sound.target!r}, so every event counts as a false one.")
    known = (sound.naming or sound.alarm).labels

    def hear(file: _File) -> None:
        others = OtherVotes(sound) if file.label in (*known, sound.target) else None
        heard = listen(sound, file.recording, overhear=others.hear if others else None)
        if heard.warning:
            progress.note(heard.warning)
        file.with_faint = heard.with_faint
        file.events, file.called = heard.events, others.verdict(heard.events).label if others else None
        file.alarms = find_alarms(file.recording, heard)
        file.was_learnt = bool(learnt) and file_digest(file.recording.path) in learnt

    files = _files(dataset, sound.target)
    require_each(hear, files, progress, "Listening")
    return _report(sound.target, files)


def _files(dataset: Dataset, target: str) -> list[_File]:
    files: dict[Path, _File] = {}
    for example in (*dataset.examples, *dataset.unmarked):
        part = example.recording
        file = files.setdefault(part.path, _File(part.whole(), None if example.marked else example.label))
        if example.label == target:
            file.rattles.append((part.start_s, part.start_s + part.seconds))
    return list(files.values())


def _meet(event: SoundEvent, rattle: Span) -> bool:
    return event.start_s < rattle[1] + _LATE_S and event.end_s > rattle[0]


def _report(target: str, files: Sequence[_File]) -> Report:
    rattles = [(file, span, file.first_event(span)) for file in files for span in sorted(file.rattles)]
    missed = [(file, span) for file, span, event in rattles if event is None]
    false = [(file, event) for file in files for event in file.false_events]
    verdict, scores = list[str](), dict[str, float](events=sum(len(file.events) for file in files))
    if learnt := [file.recording.name for file in files if file.was_learnt]:
        verdict.append(
            f"{len(learnt)} of these {len(files)} files were in the training set, so the scores flatter the "
            f"model: {some_of(learnt, MOST_SHOWN)}."
        )
        scores["files_trained_on"] = len(learnt)
    if rattles:
        scores |= {"hits": len(rattles) - len(missed), "misses": len(missed)}
        verdict.append(f"It heard {len(rattles) - len(missed)} of {len(rattles)} cases of {target}.")
    if delays_s := [
        max(event.start_s - span[0], 0) for file, span, event in rattles if event and not file.label
    ]:
        scores |= {"median_delay_s": median(delays_s), "longest_delay_s": max(delays_s)}
        verdict.append(
            f"Half of the events started within {median(delays_s):.1f} s of their mark, "
            f"and all within {max(delays_s):.1f} s."
        )
    sentences, counts = false_event_findings(len(false), sum(f.harmless_s for f in files) / 60, "other sound")
    alarms, needless = (sum(len(getattr(f, name)) for f in files) for name in ("alarms", "false_alarms"))
    sentences.append(
        f"Through a node, with the default rule, this sound would raise {alarms or 'no'} "
        f"alarm{'s' * (alarms != 1)}" + (f", {needless} of them by false events." if alarms else ".")
    )
    counts |= {"alarms": alarms, "alarms_from_false_events": needless}
    false.sort(key=lambda pair: -pair[1].confidence)
    sections = [
        _listing("False events", [(file, (e.start_s, e.end_s), e) for file, e in false]),
        *([_listing("Misses", [(file, span, None) for file, span in missed])] if rattles else []),
    ]
    if pairs := [(file.label, file.called) for file in files if file.label and file.called]:
        section, counts["recording_accuracy"] = labels_section(pairs, "those whose label the model knows")
        sections.append(section)
    return Report(f"Sound alarm for {target}", verdict + sentences, scores | counts, sections)


def _listing(title: str, cases: Sequence[tuple[_File, Span, SoundEvent | None]]) -> Section:
    if not cases:
        return Section(title, ["There were none."])
    rows = [[f.recording.name, *span, event and event.confidence] for f, span, event in cases[:_MOST_ROWS]]
    parts: list[str | Table | Plot | Sound] = [Table(["file", "start (s)", "end (s)", "confidence"], rows)]
    if len(cases) > _MOST_ROWS:
        parts.append(f"These are {_MOST_ROWS:,} of {len(cases):,}. `boltear detect` lists every event.")
    for file, span_s, event in cases[:MOST_SHOWN]:
        from_s = max(span_s[0] - 1, 0)
        excerpt = file.recording.preferring(event.channel if event else None).region(
            from_s, from_s + EXCERPT_S
        )
        parts += excerpt_parts(file.recording.name, excerpt.mono(RATE_HZ), from_s, span_s)
    return Section(title, parts)
