"""Decide which of a visit's news are worth an alert, and raise each once."""

import json
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import asdict

from boltear.link import Event, Status
from boltear.site.alarm import AlarmRule, Episode
from boltear.site.alerts import Alert, AlertKind, keep
from boltear.site.clock import Clock
from boltear.site.settling import Arrivals
from boltear.site.store import Store
from boltear.site.times import When, count_text, duration_text


class Judge:
    """For one log, within one transaction. Its alerts are in the outbox once they are yielded."""

    def __init__(self, store: Store, log: int, status: Status) -> None:
        self._store = store
        self._log = log
        self._status = status
        self._clock = Clock(store, log)
        self._state = store.execute("SELECT * FROM logs WHERE id = ?", (log,)).fetchone()
        self._is_current = self._state["epoch"] == status.identity.epoch

    def alarms(self, arrivals: Arrivals, rule: AlarmRule) -> Iterator[Alert]:
        episode = _read_episode(self._state["episode"])
        for event, span_ms in zip(arrivals.events, arrivals.spans_ms, strict=True):
            yield from self._hear(episode, *span_ms, event.label, rule)
        # A rattle that never stops is never logged. It is tried on a copy, as it will come again if it ends.
        ongoing: Event | None = self._status.event if self._is_current else None
        if ongoing:
            trial = deepcopy(episode)
            yield from self._hear(trial, ongoing.boot, ongoing.start_ms, ongoing.end_ms, ongoing.label, rule)
            episode.alarmed = trial.alarmed
        self._remember("episode", asdict(episode))

    def faults(self, arrivals: Arrivals, earlier: Sequence[str]) -> Iterator[Alert]:
        """`earlier` are the faults at the last visit. A fault shows in the status before it is in the log."""
        anchor = self._status.anchor
        now, present = [anchor.boot, anchor.uptime_ms], self._status.faults if self._is_current else ()
        told = json.loads(self._state["faults_told"])
        fresh = [
            (note, when)
            for note, when in arrivals.notes
            if note.is_fault and [note.boot, note.uptime_ms] > told.get(note.kind, [])
        ]
        for kind in dict.fromkeys(
            [note.kind for note, _ in fresh] + [f for f in present if f not in earlier]
        ):
            message, when, key = str(kind), When.at(anchor.utc_s), now
            if notes := [item for item in fresh if item[0].kind == kind]:
                note, when = notes[-1]
                key = [note.boot, note.uptime_ms]
                message += f" ({note.detail})" if note.detail else ""
                message += f", the last of {len(notes)} times" if len(notes) > 1 else ""
            told[kind] = now
            yield self._raise("fault", [kind, *key], when, message, fault=kind, present=kind in present)
        for over in earlier if self._is_current else ():
            if over not in present:
                yield self._raise(
                    "recovered", [over, *now], When.at(anchor.utc_s), f"over: {over}", fault=over
                )
        self._remember("faults_told", told)

    def losses(self, arrivals: Arrivals) -> Iterator[Alert]:
        for missing in arrivals.missing:
            message = f"the node no longer holds {missing}: its log overflowed, or they were damaged"
            yield self._raise(
                "lost", missing, When.at(self._status.anchor.utc_s), message, **missing._asdict()
            )

    def _hear(
        self, episode: Episode, boot: int, start_ms: int, end_ms: int, label: str, rule: AlarmRule
    ) -> Iterator[Alert]:
        if boot != episode.boot:
            # The longest that the silence can have been: in doubt, a second alarm is better than none.
            ended_ms = round(episode.recent_ms[-1][1]) if episode.recent_ms else 0
            ended_utc = self._clock.when(episode.boot, ended_ms).earliest_utc
            episode.reboot(boot, start_ms, self._clock.when(boot, start_ms).latest_utc - ended_utc)
        if met := episode.hear(start_ms, end_ms, rule):
            message = f"{duration_text(met.rattle_s)} of {label} in {count_text(met.events, 'event')}"
            details = {"label": label, "events": met.events, "rattle_s": round(met.rattle_s, 3)}
            yield self._raise("alarm", met.episode, self._clock.when(boot, met.uptime_ms), message, **details)

    def _raise(
        self, kind: AlertKind, key: Sequence[object], when: When, message: str, **details: object
    ) -> Alert:
        who = self._status.identity
        parts = ":".join(map(str, [who.id, self._state["epoch"], kind, *key]))
        return keep(
            self._store, Alert(parts.replace(" ", "-"), kind, who.name, who.id, when, message, details)
        )

    def _remember(self, column: str, value: object) -> None:
        self._store.execute(f"UPDATE logs SET {column} = ? WHERE id = ?", (json.dumps(value), self._log))


def _read_episode(text: str | None) -> Episode:
    if not text:
        return Episode()
    kept = json.loads(text)
    return Episode(tuple(kept["began"]), kept["boot"], kept["recent_ms"], tuple(kept["alarmed"]))
