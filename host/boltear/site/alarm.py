"""Give one log's new events to findings, and tell when a finding is an alarm."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

from boltear.findings.grouping import Group
from boltear.findings.rule import DEFAULT_RULE, AlarmRule, Episode, Trigger
from boltear.link import Part, Status
from boltear.site.store import Store, parts
from boltear.site.store.arrivals import Arrivals
from boltear.site.store.dating import Calendar
from boltear.site.store.groups import load_grouping, save_groups
from boltear.site.times import When, count_text, duration_text, iso, moment_text

__all__ = ["DEFAULT_RULE", "Alarm", "AlarmRule", "find_alarms"]

_SETTLING_MS = 2000  # until then, an open part's signature says too little


@dataclass(frozen=True)
class Alarm:
    key: tuple[object, ...]  # the same at every gateway
    when: When
    message: str
    details: dict[str, Any]


@dataclass(frozen=True)
class _Heard:
    """A part, or an event that came without one."""

    boot: int
    start_ms: int
    end_ms: int
    label: str
    model: str
    confidence: float
    when: When
    part: Part | None = None

    @classmethod
    def of(cls, part: Part, model: str, label: str, calendar: Calendar, when: When | None = None) -> Self:
        when = when or calendar.when(part.boot, part.start_ms)
        return cls(part.boot, part.start_ms, part.end_ms, label, model, part.confidence, when, part)

    @property
    def signs(self) -> bytes | None:
        return self.part.signs if self.part else None


def find_alarms(store: Store, arrivals: Arrivals, status: Status, rule: AlarmRule) -> list[Alarm]:
    """Call it in the transaction that took the arrivals."""
    calendar = Calendar(store, arrivals.log)
    ended = sorted(_ended(store, arrivals, status, calendar), key=lambda heard: (heard.boot, heard.start_ms))
    ongoing = _ongoing(status, calendar) if arrivals.epoch == status.identity.epoch else None
    alarms, seqs = [], [event.seq for event in arrivals.events[:1]]
    restored = parts.parts_from_clips(store, arrivals.log)
    if ended or ongoing or restored:
        judge = _Judge(store, arrivals.log, status, rule, calendar)
        alarms = [*map(judge.hear, ended), ongoing and judge.hear_ongoing(ongoing)]
        for part, seq in restored:
            judge.restore(_Heard.of(part, *_model_at(status, part.boot), calendar))
            seqs += [] if seq is None else [seq]
        judge.save()
    if seqs:
        parts.place_events(store, arrivals.log, min(seqs))
    return [alarm for alarm in alarms if alarm]


def _ended(store: Store, arrivals: Arrivals, status: Status, calendar: Calendar) -> Iterator[_Heard]:
    spans = arrivals.spans_ms
    for event, span in zip(arrivals.events, spans, strict=True):
        if not parts.has_part(store, arrivals.log, *span):
            yield _Heard(*span, event.label, event.model, event.confidence, event.when)
    for part in parts.new_parts(store, arrivals.log):
        place = bisect_right(spans, (part.boot, part.start_ms), key=lambda span: span[:2]) - 1
        earlier = arrivals.events[place] if place >= 0 and spans[place][0] == part.boot else None
        if earlier and spans[place][1] == part.start_ms:
            yield _Heard.of(part, earlier.model, earlier.label, calendar, earlier.when)
            continue
        # It is a later part of its event, or has none: it is faint, or its event still goes on.
        if not (earlier and part.start_ms <= spans[place][2]) and part.boot < status.anchor.boot:
            part = replace(part, is_faint=True)  # the power went before its event was written
        model, label = (earlier.model, earlier.label) if earlier else _model_at(status, part.boot)
        yield _Heard.of(part, model, label, calendar)


def _model_at(status: Status, boot: int) -> tuple[str, str]:
    """Its digest and label."""
    former = ((model, label) for last_boot, model, label in status.former_models if boot <= last_boot)
    return next(former, (status.identity.model or "", status.identity.label or ""))


def _ongoing(status: Status, calendar: Calendar) -> _Heard | None:
    event, part = status.event, status.part
    if part:
        is_settled = part.end_ms - part.start_ms >= _SETTLING_MS
        return _Heard.of(part, *_model_at(status, part.boot), calendar) if is_settled else None
    if not event:
        return None
    when = calendar.when(event.boot, event.start_ms)
    return _Heard(event.boot, event.start_ms, event.end_ms, event.label, event.model, event.confidence, when)


class _Judge:
    def __init__(self, store: Store, log: int, status: Status, rule: AlarmRule, calendar: Calendar) -> None:
        self._store, self._log, self._who = store, log, status.identity
        self._rule, self._calendar = rule, calendar
        self._grouping, self._marked_utc = load_grouping(store, rule)
        self._changed: set[int] = set()

    def hear(self, heard: _Heard) -> Alarm | None:
        group = self._add(self._placed(heard) or self._find(heard), heard)
        if (start_ms := self._counted_from_ms(group, heard)) is None:
            return None
        episode = self._episode(group, heard)
        met = episode.hear(start_ms, heard.end_ms, self._rule, repeats=_repeats(group))
        return self._alarm(group, episode, heard, met) if met else None

    def hear_ongoing(self, heard: _Heard) -> Alarm | None:
        """A rattle that never stops is never logged. It leaves a trace only once it has raised an alarm."""
        placed = self._placed(heard)
        group, met = placed or self._find(heard), None
        if (start_ms := self._counted_from_ms(group, heard)) is not None:
            episode = self._episode(group, heard)
            met = episode.hear_so_far(start_ms, heard.end_ms, self._rule, repeats=_repeats(group))
        if heard.part and (met or placed):
            parts.add_part(self._store, self._log, self._who, heard.part)
        if not met:
            return None
        group = placed or self._add(group, heard)
        self._changed.add(group.id)
        return self._alarm(group, episode, heard, met)

    def restore(self, heard: _Heard) -> None:
        """It is older than what the rule has heard, so it only joins a finding."""
        assert heard.part
        parts.add_part(self._store, self._log, self._who, heard.part)
        self._add(self._find(heard), heard)

    def save(self) -> None:
        save_groups(self._store, self._grouping, self._changed)

    def _placed(self, heard: _Heard) -> Group | None:
        key = heard.part and parts.finding_of(self._store, self._log, heard.part)
        return self._grouping.groups[self._grouping.present(key)] if key else None

    def _find(self, heard: _Heard) -> Group:
        return self._grouping.find(heard.signs, heard.label, self._who.id)

    def _add(self, group: Group, heard: _Heard) -> Group:
        group = self._grouping.add(group, heard.signs, self._who.id)
        self._changed.add(group.id)
        if heard.part:
            parts.place_part(self._store, self._log, heard.part, group.id, heard.model, heard.when)
        return group

    def _counted_from_ms(self, group: Group, heard: _Heard) -> int | None:
        """Sound from before a repair or a test was marked is not its return, however late it is pulled."""
        if group.is_silenced:
            return None
        if group.verdict not in ("fixed", "test") or not self._calendar.is_steady:
            return heard.start_ms
        before_ms = round(1000 * (self._marked_utc[group.id] - heard.when.latest_utc))
        return None if heard.start_ms + before_ms > heard.end_ms else heard.start_ms + max(before_ms, 0)

    def _episode(self, group: Group, heard: _Heard) -> Episode:
        episode = group.episodes.setdefault(self._log, Episode())
        if episode.first[0] < 0:
            episode.first = episode.began if episode.recent_ms else (heard.boot, heard.start_ms)
        if heard.boot != episode.boot:
            # The longest that the silence can have been: in doubt, a second alarm is better than none.
            ended_ms = round(episode.recent_ms[-1][1]) if episode.recent_ms else 0
            ended_utc = self._calendar.when(episode.boot, ended_ms).earliest_utc
            episode.reboot(heard.boot, heard.start_ms, heard.when.latest_utc - ended_utc)
        return episode

    def _is_only_faint(self, group: Group, heard: _Heard) -> bool:
        """The parts of findings that it has just taken in have not been moved to it yet."""
        taken_in = (key for key in self._grouping.merged if self._grouping.present(key) == group.id)
        return bool(heard.part and heard.part.is_faint) and parts.is_only_faint(
            self._store, [group.id, *taken_in]
        )

    def _alarm(self, group: Group, episode: Episode, heard: _Heard, met: Trigger) -> Alarm:
        first_utc = self._calendar.when(*episode.first).latest_utc
        last_utc = self._calendar.when(heard.boot, heard.end_ms).latest_utc
        level_dbfs = heard.part and heard.part.level_dbfs
        loudest = parts.loudest_node(self._store, group.id) if len(group.nodes) > 1 else None
        news = " goes on" if met.is_repeat else " is back" if group.verdict in ("fixed", "test") else ""
        is_faint = self._is_only_faint(group, heard)
        sound = "faint " * is_faint + heard.label
        clauses = [
            f"finding {group.id}{news}: {duration_text(met.rattle_s)} of {sound} in "
            + count_text(met.events, "event")
            + " since its last alarm" * met.is_repeat,
            f"heard from {moment_text(first_utc)} to {moment_text(last_utc)}",
            level_dbfs is not None and f"{level_dbfs:.0f} dBFS",
            loudest and f"loudest at {loudest}",
            f"confidence {heard.confidence:.2f}",
            f"model {heard.model}",
        ]
        details = {
            "finding": group.id,
            "label": heard.label,
            "first": iso(first_utc),
            "last": iso(last_utc),
            "events": met.events,
            "rattle_s": round(met.rattle_s, 3),
            "level_dbfs": level_dbfs,
            "confidence": heard.confidence,
            "model": heard.model,
            "loudest": loudest or self._who.name,
            "repeat": met.is_repeat,
            "faint": is_faint,
        }
        when = self._calendar.when(heard.boot, met.uptime_ms)
        key = (*met.episode, "repeat") if met.is_repeat else met.episode
        return Alarm(key, when, ", ".join(clause for clause in clauses if clause), details)


def _repeats(group: Group) -> bool:
    """A finding that is back after `fixed` or `test` is news that nobody has marked."""
    return group.verdict not in ("loose", "harmless")
