"""The monitor's live view: each node's level, sound and health, and the last events and alerts."""

import time
from collections import deque
from pathlib import Path

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.table import Table
from rich.text import Text

from boltear.cli.terminal import printable
from boltear.site.alerts import Alert
from boltear.site.history import StoredEvent, stored_alerts, stored_events
from boltear.site.monitor import Monitor
from boltear.site.node_view import NodeView
from boltear.site.times import duration_text, moment_text

_KEPT = 50
_METER_CELLS = 8
_METER_RANGE_DB = 80
_STYLES = {"alarm": "bold white on red", "recovered": "green"}


class Screen:
    """What has happened so far, starting from the newest of what the store holds."""

    def __init__(self, events: list[StoredEvent], alerts: list[Alert]) -> None:
        self._events = deque(events, _KEPT)
        self._alerts = deque(alerts, _KEPT)
        self._last_event = {event.node_id: event for event in events}
        self._last_alarm = {alert.node_id: alert for alert in alerts if alert.kind == "alarm"}

    def add(self, item: StoredEvent | Alert) -> None:
        if isinstance(item, StoredEvent):
            if item not in self._events:
                self._events.append(item)
            self._last_event[item.node_id] = item
        elif item not in self._alerts:
            self._alerts.append(item)
            if item.kind == "alarm":
                self._last_alarm[item.node_id] = item

    def render(self, title: str, nodes: list[NodeView], problems: list[str], height: int) -> RenderableType:
        """It fits `height` lines. If the nodes do not, those in trouble are the ones shown."""
        problems = problems[:3]
        room = max(1, height - len(problems) - 9)
        shown = sorted(nodes, key=self._urgency)[:room]
        answering = sum(view.status is not None for view in nodes)
        head = f"{answering} of {len(nodes)} nodes answer{f', {room} shown' * (len(nodes) > room)}. {title}"
        lines: list[RenderableType] = [
            _text(head, "bold"),
            self._nodes([view for view in nodes if view in shown]),
        ]
        lines += [_text(problem, "yellow") for problem in problems]
        spare = max(2, height - len(shown) - len(problems) - 6)
        alerts = list(self._alerts)[-max(1, min(spare // 2, 8)) :]
        events = list(self._events)[-max(1, min(spare - max(1, len(alerts)), 12)) :]
        lines += [
            Text(),
            _text("Alerts", "bold"),
            *(map(_alert_line, alerts) if alerts else [_text("none", "dim")]),
        ]
        lines += [
            Text(),
            _text("Events", "bold"),
            *(map(_event_line, events) if events else [_text("none", "dim")]),
        ]
        return Group(*lines)

    def _urgency(self, view: NodeView) -> tuple[bool, bool]:
        return view.node_id not in self._last_alarm, bool(view.status and not view.status.faults)

    def _nodes(self, nodes: list[NodeView]) -> Table:
        table = Table(box=None, pad_edge=False, padding=(0, 1, 0, 0), header_style="dim")
        for column in ("node", "health", "level, dBFS", "hears"):
            table.add_column(column, no_wrap=True, max_width=24)
        for column in ("last alarm", "last event"):  # on a narrow terminal, these give way
            table.add_column(_text(column))
        for view in nodes:
            event, alarm = self._last_event.get(view.node_id or ""), self._last_alarm.get(view.node_id)
            now = _health(view), _meter(view), _sound(view)
            table.add_row(
                _text(view.name), *now, _text(_ago(alarm), "bold red" * bool(alarm)), _text(_ago(event))
            )
        return table


def show(monitor: Monitor, db: Path) -> None:
    """Until interrupted."""
    screen, console = Screen(list(stored_events(db, last=_KEPT)), stored_alerts(db)), Console()
    title = f"Store {db}. Alerts go to {', '.join(monitor.outlets) or 'this screen only'}. Ctrl-C stops."
    with Live(console=console, screen=True, auto_refresh=False) as live:
        while True:
            # The outlets' problems come first: the table already shows the nodes'.
            problems = sorted(monitor.problems.items(), key=lambda item: item[0] not in monitor.outlets)
            texts = list(dict.fromkeys(text for _, text in problems))
            view = screen.render(title, monitor.nodes, texts, console.height)
            live.update(view, refresh=True)
            time.sleep(0.25)
            for item in monitor.news(timeout_s=0):
                screen.add(item)


def _meter(view: NodeView) -> Text:
    level_dbfs = view.status.level_dbfs if view.status and view.status.state == "listening" else None
    if level_dbfs is None:
        return Text("-")
    lit = min(max(round(_METER_CELLS * (1 + level_dbfs / _METER_RANGE_DB)), 0), _METER_CELLS)
    return Text.assemble(("#" * lit, "green"), ("." * (_METER_CELLS - lit), "dim"), f" {level_dbfs:3.0f}")


def _sound(view: NodeView) -> Text:
    status = view.status
    if not status or status.state != "listening" or status.level_dbfs is None:
        return Text("-")
    if status.ongoing_s is not None:
        return _text(f"{status.identity.label} {duration_text(status.ongoing_s)}", "bold red")
    return _text(status.sound) if status.sound else _text("background", "dim")


def _health(view: NodeView) -> Text:
    if not view.status:
        silent = duration_text(max(0, time.time() - view.heard_utc))
        return _text(f"QUIET {silent}", "bold red") if view.quiet else _text(f"no answer {silent}", "yellow")
    if view.busy:
        return _text(view.busy, "yellow")
    if view.status.faults:
        return _text(", ".join(view.status.faults), "bold red")
    return _text(view.status.state, "green" if view.status.state == "listening" else "yellow")


def _ago(item: StoredEvent | Alert | None) -> str:
    if not item:
        return "-"
    ago = duration_text(max(0, time.time() - item.when.latest_utc))
    return f"{ago} ago" if item.when.is_known else f">{ago} ago"


def _alert_line(alert: Alert) -> Text:
    line = _text(f"{_stamp(alert)}  ")
    line.append(alert.kind.upper(), _STYLES.get(alert.kind, "yellow"))
    return line.append(printable(f"  {alert.node}: {alert.message}"))


def _event_line(event: StoredEvent) -> Text:
    return _text(f"{_stamp(event)}  {event.node}: {event.message}")


def _stamp(item: StoredEvent | Alert) -> str:
    """Both bounds would crowd the node's name off the line."""
    return "by " * (not item.when.is_known) + moment_text(item.when.latest_utc)


def _text(words: str, style: str = "") -> Text:
    """One line, in which names and labels are never markup."""
    return Text(printable(words), style, no_wrap=True, overflow="ellipsis")
