"""Commands that collect, watch and read the nodes' history."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Option

import boltear
from boltear.cli.node import BaudOption
from boltear.cli.options import FormatOption
from boltear.cli.rows import RowFormat, print_rows
from boltear.cli.terminal import (
    FAULT_OR_GAP,
    TerminalProgress,
    check_reader_stayed,
    exit_if_refused,
    printable,
    printing,
    say,
    stop_as_on_ctrl_c,
)
from boltear.errors import BoltearError
from boltear.link.channel import DEFAULT_BAUD
from boltear.outputs import REPORT, check_output
from boltear.progress import SILENT
from boltear.site.alarm import DEFAULT_RULE, AlarmRule
from boltear.site.store import DEFAULT_STORE
from boltear.site.times import count_text

if TYPE_CHECKING:
    from boltear.site.broker import Broker
    from boltear.site.history import StoredEvent

commands = typer.Typer()

_TABLE_ROWS = 1000

_EVENT_COLUMNS = ["node", "seq", "time", "start_s", "end_s", "label", "confidence"]
_BOUND_COLUMNS = ["earliest", "latest"]
_DOUBT_COLUMNS = [*_BOUND_COLUMNS, "cut_short"]
_SOUND_COLUMNS = ["finding", "level_dbfs"]  # last, for programs that read CSV by position
_NEWS_COLUMNS = ["kind", *_EVENT_COLUMNS, *_DOUBT_COLUMNS, "message", *_SOUND_COLUMNS]

DbOption = Annotated[Path, Option("--db", metavar="FILE", envvar="BOLTEAR_DB", help="The store.")]
NodeOption = Annotated[list[str] | None, Option(metavar="NAME", help="A name or id. May be repeated.")]
LabelOption = Annotated[list[str] | None, Option("--label", metavar="LABEL", help="May be repeated.")]
SinceOption = Annotated[str | None, Option(metavar="TIME", help="2027-03-01, 2027-03-01T14:30 (UTC), or 7d.")]
UntilOption = Annotated[str | None, Option(metavar="TIME", help="Likewise. A date includes that day.")]
AlarmSeconds = Annotated[float, Option(metavar="S", help="Alarm on this much of one finding in the window.")]
AlarmEvents = Annotated[int, Option(metavar="N", help="Alarm on this many of its events in the window.")]
AlarmWindow = Annotated[float, Option(metavar="S", help="The window, in seconds.")]
AlarmRearm = Annotated[float, Option(metavar="S", help="An episode ends after this long without an event.")]
MqttUrl = Annotated[
    str | None,
    Option(
        "--mqtt",
        metavar="URL",
        help="Send alerts to mqtts://HOST[:PORT][/PREFIX], or mqtt:// without TLS. "
        "Credentials come from BOLTEAR_MQTT_USERNAME and BOLTEAR_MQTT_PASSWORD.",
    ),
]
MqttCa = Annotated[Path | None, Option(metavar="PEM", help="The authority that signed the broker.")]
MqttCert = Annotated[Path | None, Option(metavar="PEM", help="This machine's certificate, if asked for.")]
MqttKey = Annotated[Path | None, Option(metavar="PEM", help="Its key, if in a file of its own.")]
MqttProof = Annotated[
    Literal["subscriber", "broker", "receipt"] | None,
    Option(help="Who must have taken an alert before it counts as sent. Default: subscriber."),
]


@commands.command()
def pull(
    ports: Annotated[
        list[str] | None,
        Option("--port", help="A serial port or URL. Repeat it for more nodes. Optional with one board."),
    ] = None,
    db: DbOption = DEFAULT_STORE,
    row_format: FormatOption = "table",
    baud: BaudOption = DEFAULT_BAUD,
    alarm_seconds: AlarmSeconds = DEFAULT_RULE.rattle_s,
    alarm_events: AlarmEvents = DEFAULT_RULE.events,
    alarm_window: AlarmWindow = DEFAULT_RULE.window_s,
    alarm_rearm: AlarmRearm = DEFAULT_RULE.rearm_s,
    mqtt: MqttUrl = None,
    mqtt_ca: MqttCa = None,
    mqtt_cert: MqttCert = None,
    mqtt_key: MqttKey = None,
    mqtt_proof: MqttProof = None,
) -> None:
    """Store and print nodes' new events. Exits with 3 if one had a fault or a gap."""
    rule = AlarmRule(alarm_seconds, alarm_events, alarm_window, alarm_rearm)
    broker = _broker(mqtt, mqtt_ca, mqtt_cert, mqtt_key, mqtt_proof)
    visits: dict[str, boltear.Visit] = {}  # by node, which may answer under two names for its port
    errors: list[str] = []
    for port in dict.fromkeys(ports or [""]):
        with _noting(errors), TerminalProgress() as progress:
            visit = boltear.pull(port or None, db, rule=rule, baud=baud, progress=progress, shown=False)
            visits[visit.status.identity.id] = visit
    if visits:
        if broker:  # first, so that no pager or full disk holds up an alarm
            with _noting(errors):
                boltear.send_alerts(broker, db, progress=TerminalProgress())
        with _noting(errors):
            _show_visits(list(visits.values()), db, row_format)
    exit_if_refused(dict.fromkeys(errors))
    if any(visit.has_fault or visit.has_gap for visit in visits.values()):
        raise typer.Exit(FAULT_OR_GAP)


@commands.command()
def monitor(
    ports: Annotated[
        list[str] | None, Option("--port", help="Repeat it for more nodes. Without it: every attached board.")
    ] = None,
    db: DbOption = DEFAULT_STORE,
    row_format: Annotated[
        RowFormat | None, Option("--format", help="Print rows. Without a terminal, jsonl is the default.")
    ] = None,
    quiet_after: Annotated[float, Option(metavar="S", min=2, help="Alert after this long unanswered.")] = 60,
    baud: BaudOption = DEFAULT_BAUD,
    alarm_seconds: AlarmSeconds = DEFAULT_RULE.rattle_s,
    alarm_events: AlarmEvents = DEFAULT_RULE.events,
    alarm_window: AlarmWindow = DEFAULT_RULE.window_s,
    alarm_rearm: AlarmRearm = DEFAULT_RULE.rearm_s,
    mqtt: MqttUrl = None,
    mqtt_ca: MqttCa = None,
    mqtt_cert: MqttCert = None,
    mqtt_key: MqttKey = None,
    mqtt_proof: MqttProof = None,
) -> None:
    """Follow nodes until interrupted: show them live, store their events and raise alarms."""
    live = sys.stdout.isatty() and not row_format
    watch = boltear.Monitor(
        ports or (),
        db,
        rule=AlarmRule(alarm_seconds, alarm_events, alarm_window, alarm_rearm),
        broker=_broker(mqtt, mqtt_ca, mqtt_cert, mqtt_key, mqtt_proof),
        quiet_after_s=quiet_after,
        baud=baud,
        progress=SILENT if live else TerminalProgress(),
    )
    stop_as_on_ctrl_c()
    with suppress(KeyboardInterrupt), watch, printing():
        if live:
            from boltear.cli.live import show

            show(watch, db)
        elif row_format == "table":  # columns cannot be fitted to rows that have not come
            for item in _news(watch):
                print(printable(str(item)))
        else:
            rows = ({"kind": "event", **item.row()} for item in _news(watch))
            print_rows(rows, _NEWS_COLUMNS, row_format or "jsonl")


@commands.command()
def events(
    db: DbOption = DEFAULT_STORE,
    node: NodeOption = None,
    label: LabelOption = None,
    since: SinceOption = None,
    until: UntilOption = None,
    finding: Annotated[list[int] | None, Option(metavar="ID", help="May be repeated.")] = None,
    last: Annotated[
        int | None,
        Option(metavar="N", min=1, max=2**62, help=f"Only the newest N. A table shows {_TABLE_ROWS:,}."),
    ] = None,
    alerts: Annotated[bool, Option("--alerts", help="List alarms and health alerts instead.")] = False,
    report: Annotated[Path | None, Option(metavar="FILE", help="Write an HTML page instead of rows.")] = None,
    clips: Annotated[Path | None, Option(metavar="DIR", help="Also write their clips as WAV files.")] = None,
    row_format: FormatOption = "table",
) -> None:
    """List stored events. One whose time is only bounded is listed if it may lie in the period."""
    only = boltear.Filter.of(node or (), label or (), since, until, finding or ())
    if clips:
        _save_clips(clips, db, only)
    if report:
        check_output(report, REPORT)
        page = boltear.history_report(db, only)
        page.save(report)
        say("\n".join([*map(printable, page.verdict), f"Report: {report}"]))
    elif alerts:
        _print_alerts(boltear.stored_alerts(db, only)[-last if last else 0 :], row_format)
    else:
        cut = row_format == "table" and not last
        found = boltear.stored_events(
            db, only, last=_TABLE_ROWS + 1 if cut else last, progress=TerminalProgress()
        )
        shown = list(found) if cut else []
        _print_events(shown[-_TABLE_ROWS:] if cut else found, row_format)
        if len(shown) > _TABLE_ROWS:
            say(f"note: these are the last {_TABLE_ROWS:,}. For more, give --last, or --format csv or jsonl.")


def _save_clips(folder: Path, db: Path, only: "boltear.Filter") -> None:
    from boltear.site.findings import save_stored_clips

    if paths := save_stored_clips(folder, db, only):
        say(f"Wrote {count_text(len(paths), 'clip')} to {folder}, in a folder for each finding.")
    else:
        say(
            "note: the store has no clips of these events. `boltear status` shows whether a node keeps clips."
        )


def _broker(
    url: str | None, ca: Path | None, cert: Path | None, key: Path | None, proof: MqttProof
) -> "Broker | None":
    if url is None and (ca or cert or key or proof):
        raise BoltearError("The --mqtt-* options need a broker. Add --mqtt mqtts://HOST.")
    if url is None:
        return None
    return boltear.Broker.from_url(url, ca=ca, cert=cert, key=key, proof=proof or "subscriber")


@contextmanager
def _noting(errors: list[str]) -> Iterator[None]:
    try:
        yield
    except BoltearError as error:
        errors.append(str(error))


def _show_visits(visits: list["boltear.Visit"], db: Path, row_format: RowFormat) -> None:
    """Unless all of it gets out, the next pull tells it again."""
    try:
        _print_events((event for visit in visits for event in visit.events), row_format)
    finally:
        for visit in visits:
            say("\n".join(map(printable, visit.sentences())))
    if any(visit.events or visit.alerts or visit.has_gap for visit in visits):
        check_reader_stayed()
    for visit in visits:
        visit.mark_shown(db)


@printing()
def _print_events(found: Iterable["StoredEvent"], row_format: RowFormat) -> None:
    columns = _EVENT_COLUMNS + _DOUBT_COLUMNS
    if row_format == "table":  # a person sees these columns only when they say something
        found = list(found)
        columns = _EVENT_COLUMNS + _BOUND_COLUMNS * any(not event.when.is_known for event in found)
        columns += ["cut_short"] * any(event.cut_short for event in found)
    print_rows((event.row() for event in found), columns + _SOUND_COLUMNS, row_format)


@printing()
def _print_alerts(found: list["boltear.Alert"], row_format: RowFormat) -> None:
    bounded = row_format != "table" or any(not alert.when.is_known for alert in found)
    columns = ["node", "kind", "time", *_BOUND_COLUMNS * bounded, "message"]
    print_rows((alert.row() for alert in found), columns, row_format)


def _news(watch: "boltear.Monitor") -> Iterator["StoredEvent | boltear.Alert"]:
    while True:
        sys.stdout.flush()  # a pipe's reader gets the CSV's header before the wait
        if news := watch.news(timeout_s=0.5):  # on Windows, an endless wait would not hear Ctrl-C
            yield from news
            check_reader_stayed()  # the next call marks them as shown
