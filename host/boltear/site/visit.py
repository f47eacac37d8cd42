"""One visit to a node: store what is new, and say what it means."""

from dataclasses import dataclass, field

from boltear.link import STREAMS, Node, Status, Stream, connect
from boltear.link.channel import DEFAULT_BAUD
from boltear.progress import SILENT, Progress
from boltear.site.alarm import DEFAULT_RULE, AlarmRule
from boltear.site.alerts import Alert, LogAlerts, end_silence
from boltear.site.coverage import Coverage, measure_coverage
from boltear.site.models import note_model
from boltear.site.store import DEFAULT_STORE, Store, StorePath, intake, open_store, writing
from boltear.site.store.alerts import unshown_alerts
from boltear.site.store.arrivals import Missing, take_arrivals
from boltear.site.store.clips import add_clip, clip_names
from boltear.site.store.events import StoredEvent
from boltear.site.store.news import Bookmark, mark_shown, unshown_records
from boltear.site.store.nodes import find_nodes, recall, remember, shared_names
from boltear.site.times import count_text, duration_text

# If a visit is cut off and the node then wiped, the events that were stored have their signatures.
_ORDER: tuple[Stream, ...] = ("parts", *STREAMS)


@dataclass(frozen=True)
class Visit:
    """What is new to one store."""

    status: Status
    events: list[StoredEvent]
    alerts: list[Alert]
    missing: list[Missing]
    coverage: Coverage
    shared_name: str | None  # a warning, if another node in the store has this one's name
    bookmark: Bookmark = field(repr=False)

    @property
    def has_fault(self) -> bool:
        return bool(self.status.faults) or any(alert.kind == "fault" for alert in self.alerts)

    @property
    def has_gap(self) -> bool:
        return self.coverage.has_gap or bool(self.missing)

    def sentences(self) -> list[str]:
        who, ongoing = self.status.identity, self.status.event
        unsaved = self.status.unsaved_events
        # A node that cannot write may have held events in RAM, and an older runtime does not count them.
        faults = {*self.status.faults, *(a.details["fault"] for a in self.alerts if a.kind == "fault")}
        if "storage" in faults:
            heard = f"{count_text(len(self.events), 'new event')}, and perhaps more that it could not save"
        elif self.events or ongoing or unsaved:
            heard = count_text(len(self.events), "new event")
        elif any(stream == "parts" for _, stream, _ in self.bookmark.cursors):
            heard = f"only faint {who.label or 'rattle'} heard. `boltear findings` lists it"
        elif self.status.part:
            heard = f"only faint {who.label} heard"
        elif self.missing:
            heard = count_text(0, "new event")
        elif self.coverage.listened_s:
            heard = f"no {who.label or 'rattle'} heard in {duration_text(self.coverage.listened_s)}"
        else:
            heard = "no new events, but it was not listening"
        lines = [f"{who.name}: {heard}.", *self.coverage.sentences()]
        if cut := sum(event.cut_short for event in self.events):
            lines.append(
                f"{count_text(cut, 'event')} ended when the node stopped listening, and may have gone on."
            )
        if unsaved:
            lines.append(
                f"It has heard {count_text(unsaved, 'event')} that it has not saved, and would lose in a "
                "power cut. Pull again once it has."
            )
        if (lasted_s := self.status.ongoing_s) is not None:
            sound, lasted = who.label if ongoing else f"faint {who.label}", duration_text(lasted_s)
            listing = " That event is listed once it ends." * bool(ongoing)
            lines.append(f"It is hearing {sound} now, and has for {lasted}.{listing}")
        lines += map(str, self.alerts)
        if self.status.clips[0] and any(alert.kind == "alarm" for alert in self.alerts):
            lines.append("Listen with `boltear events --clips DIR`, and give a verdict with `boltear mark`.")
        if self.status.faults:
            lines.append(f"Faults now: {', '.join(self.status.faults)}.")
        if self.status.state == "no model":
            lines.append("It has no model, so it is not listening. Run `boltear flash MODEL`.")
        return [*lines, self.shared_name] if self.shared_name else lines

    def mark_shown(self, db: StorePath = DEFAULT_STORE) -> None:
        """After `pull(shown=False)`: later visits to this store leave out what this one holds."""
        with open_store(db) as store, writing(store):
            mark_shown(store, self.bookmark)


def pull(
    port: str | None = None,
    db: StorePath = DEFAULT_STORE,
    *,
    rule: AlarmRule = DEFAULT_RULE,
    baud: int = DEFAULT_BAUD,
    progress: Progress = SILENT,
    shown: bool = True,
) -> Visit:
    """Store every record that this store does not have yet. Nothing is deleted from the node.

    With `shown=False`, later visits repeat this one's news until its `mark_shown` is called.
    """
    with connect(port, baud=baud) as node, open_store(db, create=True) as store:
        node.sync(progress)
        return visit(node, store, rule, progress, shown=shown)


def visit(
    node: Node,
    store: Store,
    rule: AlarmRule = DEFAULT_RULE,
    progress: Progress = SILENT,
    *,
    shown: bool = True,
) -> Visit:
    """If it is cut off, the next one reports what this one had stored."""
    while True:
        status, log, cursors = _read_log(node, store, progress)
        if clips := status.clips[0] and sorted(set(node.clip_names()) - clip_names(store, log)):
            with writing(store, interim=True):  # a clip takes 2 s on a UART, and no alarm waits for that
                if _is_latest(store, status, log, cursors):
                    _raise_alerts(store, log, status, rule, node.port)
            for done, name in enumerate(clips):
                progress.step("Reading the node's clips", done, len(clips))
                clip = node.clip(name)
                with writing(store, interim=True):
                    add_clip(store, log, name, clip)
        with writing(store):
            if _is_latest(store, status, log, cursors):
                _raise_alerts(store, log, status, rule, node.port)
                found = _news(store, log, status)
                if shown:
                    mark_shown(store, found.bookmark)
                return found


def _read_log(node: Node, store: Store, progress: Progress) -> tuple[Status, int, dict[Stream, int]]:
    """The status comes last, so that every boot that the records name has ended or has an anchor."""
    while True:
        status = node.status()
        with writing(store, interim=True):
            log = intake.add_contact(store, status, node.port)
            cursors = intake.cursors(store, log)
        note_model(store, status)
        behind = [
            stream for stream in _ORDER if cursors.get(stream, 0) < status.held.get(stream, range(0)).stop
        ]
        if not behind:
            return status, log, cursors
        total = sum(status.held[stream].stop - cursors[stream] for stream in behind)
        done = 0
        for stream in behind:
            for page in node.read(stream, cursors[stream]):
                with writing(store, interim=True):
                    intake.add_page(store, log, status.identity, page)
                done += len(page.records) + page.missing
                progress.step("Reading the node's log", min(done, total), total)


def _is_latest(store: Store, status: Status, log: int, cursors: dict[Stream, int]) -> bool:
    """A pull and the monitor that it goes through may share a store. Only the newer status may be judged."""
    return intake.cursors(store, log) == cursors and intake.is_last_contact(store, status)


def _raise_alerts(store: Store, log: int, status: Status, rule: AlarmRule, port: str) -> None:
    node = status.identity.id
    earlier = recall(store, "visit_faults", node)
    remember(store, "visit_faults", node, status.faults)
    end_silence(store, status, port)
    for arrivals in take_arrivals(store, node, log):
        alerts = LogAlerts(store, arrivals, status)
        alerts.raise_alarms(rule)
        alerts.raise_faults(earlier)
        alerts.raise_losses()


def _news(store: Store, log: int, status: Status) -> Visit:
    who = status.identity
    events, missing, cursors = unshown_records(store, who.id)
    alerts = unshown_alerts(store, who.id)
    coverage, next_start = measure_coverage(store, log, status)
    shared_name = shared_names((node.name, node.id) for node in find_nodes(store)).get(who.name)
    bookmark = Bookmark([alert.id for alert in alerts], cursors, (who.id, next_start))
    return Visit(status, events, alerts, missing, coverage, shared_name, bookmark)
