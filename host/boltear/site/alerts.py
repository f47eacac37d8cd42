"""Decide which news is worth an alert, and raise each once. A raised alert is in the store's outbox."""

from collections.abc import Sequence

from boltear.link import Status
from boltear.site.alarm import AlarmRule, find_alarms
from boltear.site.store import Store
from boltear.site.store.alerts import Alert, AlertKind, gateway_id, keep
from boltear.site.store.arrivals import Arrivals
from boltear.site.store.nodes import close_silence, open_silence, recall, remember
from boltear.site.store.parts import last_part_utc
from boltear.site.times import When, duration_text, moment_text


class LogAlerts:
    """Those that one log's new records call for. Use it within one transaction."""

    def __init__(self, store: Store, arrivals: Arrivals, status: Status) -> None:
        self._store, self._arrivals, self._status = store, arrivals, status
        self._is_current = arrivals.epoch == status.identity.epoch
        self._last_part_utc = last_part_utc(store, arrivals.log)  # before any new one is judged

    def raise_alarms(self, rule: AlarmRule) -> None:
        for alarm in find_alarms(self._store, self._arrivals, self._status, rule):
            self._raise("alarm", alarm.key, alarm.when, alarm.message, **alarm.details)

    def raise_faults(self, earlier: Sequence[str]) -> None:
        """`earlier` are the faults at the last visit. A fault shows in the status before it is in the log."""
        anchor = self._status.anchor
        now, present = [anchor.boot, anchor.uptime_ms], self._status.faults if self._is_current else ()
        told = recall(self._store, "faults_told", self._arrivals.log)
        fresh = [
            (note, when)
            for note, when in self._arrivals.notes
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
            self._raise("fault", [kind, *key], when, message, fault=kind, present=kind in present)
        for over in earlier if self._is_current else ():
            if over not in present:
                self._raise("recovered", [over, *now], When.at(anchor.utc_s), f"over: {over}", fault=over)
        remember(self._store, "faults_told", self._arrivals.log, told)

    def raise_losses(self) -> None:
        for missing in self._arrivals.missing:
            message = f"the node no longer holds {missing}: its log overflowed, or they were damaged"
            when = When.at(self._status.anchor.utc_s)
            if missing.stream == "parts":  # nothing else tells a report when faint events may have come
                when = When(min(self._last_part_utc, when.latest_utc), when.latest_utc)
                message += ". Any faint events among them are lost, and the others cannot be told apart"
            self._raise("lost", missing, when, message, **missing._asdict())

    def _raise(
        self, kind: AlertKind, key: Sequence[object], when: When, message: str, **details: object
    ) -> None:
        who = self._status.identity
        parts = ":".join(map(str, [who.id, self._arrivals.epoch, kind, *key]))
        keep(self._store, Alert(parts.replace(" ", "-"), kind, who.name, who.id, when, message, details))


def begin_silence(store: Store, name: str, node_id: str | None, since_utc: float, now_utc: float) -> None:
    """Once, however often the monitor restarts. Without a `node_id`, `name` is a port that never had one."""
    if not open_silence(store, node_id or name, since_utc):
        return
    message = f"no answer since {moment_text(since_utc)}: it may not be listening"
    key = f"{node_id or gateway_id(store) + ':' + name}:quiet:{since_utc:.3f}"
    keep(store, Alert(key, "quiet", name, node_id, When.at(now_utc), message))


def end_silence(store: Store, status: Status, port: str) -> None:
    who, now_utc = status.identity, status.anchor.utc_s
    if (since_utc := close_silence(store, who.id, port)) is None:
        return
    message = f"answers again after {duration_text(max(0, now_utc - since_utc))}"
    key, details = f"{who.id}:recovered:{since_utc:.3f}", {"fault": "quiet"}
    keep(store, Alert(key, "recovered", who.name, who.id, When.at(now_utc), message, details))
