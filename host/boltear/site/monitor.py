"""Follow nodes as they listen. Each port has a thread, so that one failing node never stalls the others."""

import queue
import sqlite3
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Self

from boltear.errors import BoltearError
from boltear.link import NoAnswer, Node, Status, attached_boards, find_port
from boltear.link.channel import DEFAULT_BAUD, Interrupted
from boltear.link.holder import HeldPort
from boltear.link.relay import Purpose
from boltear.progress import SILENT, Progress
from boltear.site.alarm import DEFAULT_RULE, AlarmRule
from boltear.site.alerts import Alert, begin_silence
from boltear.site.broker import Broker
from boltear.site.home_assistant import check_prefix
from boltear.site.node_view import NodeView
from boltear.site.notifications import begin_notifying
from boltear.site.notifier import Notifier
from boltear.site.outlets import serve_broker, serve_destination
from boltear.site.store import DEFAULT_STORE, Store, StorePath, open_store, writing
from boltear.site.store.alerts import unshown_alerts
from boltear.site.store.events import StoredEvent
from boltear.site.store.news import Bookmark, mark_shown
from boltear.site.store.nodes import find_nodes, mark_monitored, shared_names
from boltear.site.store.retirements import retired_ids
from boltear.site.visit import visit

QUIET_AFTER_S = 60
_POLL_S = 0.5
_STORE_EVERY_S = 30  # with no news, spare the gateway's SD card
_RETRY_S = 1
_STRANGER_RETRY_S = 60  # for a port that was found, not given, and has never answered
_TIMEOUT_S = 8

_Batch = tuple[list[StoredEvent | Alert], Bookmark]


class Monitor:
    """Use it in a `with` block, and keep calling `news`.

    Without `ports` it follows every attached board, and expects those that this store has followed before.
    This user's other commands, and calls such as `flash`, reach the nodes through it.
    `home_assistant` is the prefix under which Home Assistant looks for devices on the broker.
    """

    def __init__(
        self,
        ports: Sequence[str] = (),
        db: StorePath = DEFAULT_STORE,
        *,
        rule: AlarmRule = DEFAULT_RULE,
        broker: Broker | None = None,
        mqtt_state: bool = True,
        home_assistant: str | None = None,
        notifier: Notifier | None = None,
        quiet_after_s: float = QUIET_AFTER_S,
        baud: int = DEFAULT_BAUD,
        progress: Progress = SILENT,
        needs_board: bool = True,
    ) -> None:
        if home_assistant is not None:
            check_prefix(home_assistant)
            if not (broker and mqtt_state):
                raise BoltearError(
                    "--home-assistant needs the nodes' states on a broker. Give it --mqtt URL."
                )
        self.broker, self._mqtt_state, self._home_assistant = broker, mqtt_state, home_assistant
        self._notifier = notifier
        self.outlets: list[str] = []  # the names of the broker and of each destination
        self.problems: dict[str, str] = {}  # by port or outlet
        self._ports = [ports] if isinstance(ports, str) else list(dict.fromkeys(ports))
        self._db, self._rule, self._quiet_after_s, self._baud = db, rule, quiet_after_s, baud
        self._progress, self._needs_board = progress, needs_board
        self._held: dict[str, HeldPort] = {}
        self._wanted: Sequence[str] = ()  # the ports that are given, or attached now
        self._views: dict[str, NodeView] = {}  # by node id, or by port until a node answers there
        self._lock = threading.RLock()
        self._news: queue.SimpleQueue[_Batch | Exception] = queue.SimpleQueue()
        self._handed: list[Bookmark] = []  # of what `news` last returned
        self._told_alerts: set[str] = set()
        self._told_events: dict[tuple[str, str], int] = {}  # the newest, by node and epoch
        self._stopping = threading.Event()
        self._threads: dict[str, threading.Thread] = {}

    def __enter__(self) -> Self:
        now_s = time.monotonic()
        with open_store(self._db, create=True) as store:
            if self._notifier:
                begin_notifying(store, self._notifier)
            for node in sorted(find_nodes(store), key=lambda node: node.contact_utc):
                if node.monitored and (node.port in self._ports or not self._ports):
                    self._views[node.id] = NodeView(node.name, node.id, node.port, node.contact_utc, now_s)
            for port in set(self._ports) - {view.port for view in self._views.values()}:
                self._views[port] = NodeView(port, None, port, time.time(), now_s)
            for key in self._views:  # their nodes may never answer again
                self._tell_alerts(store, key)
        if self._needs_board and not self._views and not attached_boards():
            find_port(None)  # says that no board is attached
        if self.broker:
            nodes = (lambda: self.nodes) if self._mqtt_state else None
            self._start_outlet(str(self.broker), serve_broker, self.broker, nodes, self._home_assistant)
        for destination in self._notifier.destinations if self._notifier else ():
            self._start_outlet(str(destination), serve_destination, self._notifier, destination)
        self._start("watch", self._watch)
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        self._stopping.set()
        for held in list(self._held.values()):
            held.close()
        deadline = time.monotonic() + 2  # a thread may be waiting on a dead port; it stores nothing by halves
        for thread in list(self._threads.values()):
            thread.join(max(0, deadline - time.monotonic()))
        if not failure:
            self._mark_handed()

    @property
    def nodes(self) -> list[NodeView]:
        with self._lock:
            return sorted(self._views.values(), key=lambda view: view.name)

    def news(self, timeout_s: float) -> list[StoredEvent | Alert]:
        """What has been stored since the last call, waiting this long if nothing has.

        It counts as shown at the next call, or when the `with` block ends without an exception. Otherwise
        the next monitor or pull tells it again.

        Raises StoreError if the store has failed: a monitor that cannot store must not look alive.
        """
        self._mark_handed()
        try:
            items = [self._news.get(timeout=timeout_s)]
        except queue.Empty:
            return []
        items += [self._news.get() for _ in range(self._news.qsize())]
        batches = [item for item in items if not isinstance(item, Exception)]
        for error in (item for item in items if isinstance(item, Exception)):
            if not batches:
                raise error
            self._news.put(error)
        self._handed = [bookmark for _, bookmark in batches]
        return [item for news, _ in batches for item in news]

    def _mark_handed(self) -> None:
        if self._handed:
            with open_store(self._db) as store, writing(store):
                for bookmark in self._handed:
                    mark_shown(store, bookmark)
            self._handed = []

    def _start(self, name: str, job: Callable[..., None], *arguments: object) -> None:
        def run() -> None:
            try:
                with open_store(self._db) as store:
                    job(store, *arguments)
            except Exception as error:
                self._news.put(error)

        thread = threading.Thread(target=run, name=name, daemon=True)
        thread.start()
        self._threads[name] = thread

    def _start_outlet(self, name: str, job: Callable[..., None], *arguments: object) -> None:
        self.outlets.append(name)
        self._start(name, job, self._stopping, partial(self._report, name), *arguments)

    def _watch(self, store: Store) -> None:
        """Give each port a thread, and notice silences."""
        while not self._stopping.is_set():
            self._wanted = ports = self._ports or attached_boards()
            for port in ports:
                if port not in self._threads or not self._threads[port].is_alive():
                    self._start(port, self._follow, port)
            with self._lock:
                # A board that was plugged in again may have left its port for good.
                sources = {*ports, *self.outlets}
                self.problems = {key: text for key, text in self.problems.items() if key in sources}
                if quiet := {key for key, view in self._views.items() if view.quiet}:
                    for key in quiet & retired_ids(store):
                        del self._views[key]
                overdue = time.monotonic() - self._quiet_after_s
                for key, view in self._views.items():
                    if not view.quiet and view.heard_monotonic_s < overdue:
                        self._views[key] = replace(view, quiet=True, status=None)
                        with writing(store):
                            begin_silence(store, view.name, view.node_id, view.heard_utc, time.time())
                        self._tell_alerts(store, key)
            self._stopping.wait(_POLL_S if self._ports else 2)

    def _follow(self, store: Store, port: str) -> None:
        """Until its board has left for good."""
        self._held[port] = held = HeldPort(port, partial(self._note_loan, port))
        try:
            while not self._stopping.is_set() and (port in self._wanted or held.is_lent):
                self._attempt(store, held)
        finally:
            held.close()

    def _attempt(self, store: Store, held: HeldPort) -> None:
        """Until the link fails, or another command wants the port."""
        port, stranger = held.name, False
        try:
            with held.node(self._baud, _TIMEOUT_S) as node:
                self._poll(store, node, held)
        except Interrupted:
            return
        except sqlite3.Error:
            raise
        except Exception as error:  # whatever one node sends, the others go on
            self._report(port, str(error) if isinstance(error, BoltearError) else f"{port}: {error!r}")
            stranger = isinstance(error, NoAnswer) and all(view.port != port for view in self.nodes)
        with self._lock:
            self._views |= {k: replace(v, status=None) for k, v in self._views.items() if v.port == port}
        held.rest(_STRANGER_RETRY_S if stranger and not self._ports else _RETRY_S)

    def _note_loan(self, port: str, purpose: Purpose | None) -> None:
        """A node that another command is using is not quiet."""
        with self._lock:
            here = [key for key, view in self._views.items() if view.port == port]
            if key := max(here, key=lambda key: self._views[key].heard_utc, default=None):
                self._views[key] = replace(self._views[key], busy=purpose, heard_monotonic_s=time.monotonic())

    def _poll(self, store: Store, node: Node, held: HeldPort) -> None:
        stored, stored_s = None, 0.0
        while not self._stopping.is_set():
            status = node.status()
            if _gist(status) != stored or time.monotonic() - stored_s > _STORE_EVERY_S:
                # A long log takes minutes to read, and a node that is being read is not quiet.
                seeing = _OnStep(partial(self._see, status, node.port))
                found = visit(node, store, self._rule, seeing, shown=False)
                status, stored, stored_s = found.status, _gist(found.status), time.monotonic()
                with writing(store):
                    mark_monitored(store, status.identity.id)
                    if not (found.events or found.alerts):
                        mark_shown(store, found.bookmark)
                self._tell(found.events, found.alerts, found.bookmark)
            if self._see(status, node.port):
                stored = None  # the next visit ends the silence, if this one came too early to
            shared = shared_names((view.name, view.node_id) for view in self.nodes if view.node_id)
            self._report(node.port, held.problem or shared.get(status.identity.name))
            held.rest(_POLL_S)

    def _see(self, status: Status, port: str) -> bool:
        """Returns whether the node had been quiet."""
        who = status.identity
        with self._lock:
            earlier = [self._views.pop(key) for key in (port, who.id) if key in self._views]
            self._views[who.id] = NodeView(who.name, who.id, port, time.time(), time.monotonic(), status)
        return any(view.quiet for view in earlier)

    def _tell_alerts(self, store: Store, subject: str) -> None:
        alerts = unshown_alerts(store, subject)
        self._tell([], alerts, Bookmark([alert.id for alert in alerts]))

    def _tell(self, events: Sequence[StoredEvent], alerts: Sequence[Alert], bookmark: Bookmark) -> None:
        """The store gives the same news until it has been shown. The caller gets it once."""
        with self._lock:
            events = [e for e in events if e.seq > self._told_events.get((e.node_id, e.epoch), -1)]
            alerts = [alert for alert in alerts if alert.id not in self._told_alerts]
            self._told_events.update({(event.node_id, event.epoch): event.seq for event in events})
            self._told_alerts.update(alert.id for alert in alerts)
            if events or alerts:
                self._news.put(([*events, *alerts], bookmark))

    def _report(self, source: str, problem: str | None) -> None:
        """Only changes are noted, so that a long outage does not flood the service's log."""
        if problem != self.problems.get(source):
            with self._lock:
                others = {key: text for key, text in self.problems.items() if key != source}
                self.problems = {**others, source: problem} if problem else others
            self._progress.note(problem or f"{source}: working again.")


class _OnStep(Progress):
    def __init__(self, action: Callable[[], object]) -> None:
        self._action = action

    def step(self, stage: str, done: int = 0, total: int | None = None) -> None:
        self._action()


def _gist(status: Status) -> tuple[object, ...]:
    """When this changes, there is something to store."""
    lasted = status.ongoing_s and status.ongoing_s // 2
    return status.identity, status.anchor.boot, status.held, status.state, status.faults, lasted, status.clips
