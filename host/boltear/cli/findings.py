"""Commands that list findings and record verdicts on them."""

from typing import Annotated, Any

import typer
from typer import Argument, Option

import boltear
from boltear.cli.options import FormatOption
from boltear.cli.rows import print_rows
from boltear.cli.site import DbOption, LabelOption, NodeOption, SinceOption, UntilOption
from boltear.cli.terminal import printable, say
from boltear.findings.grouping import Judgement
from boltear.site.store import DEFAULT_STORE

commands = typer.Typer()

_TABLE_STRAYS = 20
_SOUND = ["first", "last", "events", "rattle_s", "level_dbfs", "trend", "alarms", "clips", "verdict"]
_CSV = ["id", "node", "also_at", "label", "kind", *_SOUND, "is_back", "marked_by", "marked", "note"]


@commands.command()
def findings(
    db: DbOption = DEFAULT_STORE,
    node: NodeOption = None,
    label: LabelOption = None,
    since: SinceOption = None,
    until: UntilOption = None,
    row_format: FormatOption = "table",
) -> None:
    """List the distinct sounds that nodes have heard.

    A finding is the events that sound alike. Its `node` is the one that hears it loudest.
    """
    from boltear.site.findings import stored_findings

    found = stored_findings(db, boltear.Filter.of(node or (), label or (), since, until))
    if row_format != "table":
        print_rows((each.row() for each in found), [*_CSV, "confidence", "model", "faint_events"], row_format)
        return
    left_out = set([each.id for each in found if each.is_stray][:-_TABLE_STRAYS])
    lines = [_for_people(each.row()) for each in found if each.id not in left_out]
    empty = {name for name in ("also_at", "faint_events", "note") if not any(line[name] for line in lines)}
    columns = ["id", "node", "also_at", *_SOUND, "faint_events", "note"]
    print_rows(lines, [name for name in columns if name not in empty], row_format)
    if left_out:
        say(f"note: {len(left_out):,} older findings, each heard only once, are in --format csv and jsonl.")


@commands.command()
def mark(
    finding: Annotated[
        int, Argument(metavar="ID", help="The finding's number, from an alarm or `boltear findings`.")
    ],
    verdict: Annotated[
        Judgement,
        Argument(
            metavar="VERDICT", help="What it is: a real fault, a harmless sound, mended, or staged by you."
        ),
    ],
    note: Annotated[str, Option(metavar="TEXT", help="Such as which bolt, or what made the sound.")] = "",
    by: Annotated[str | None, Option(metavar="NAME", help="Who says so. Default: your login.")] = None,
    db: DbOption = DEFAULT_STORE,
) -> None:
    """Give a finding your verdict: loose, harmless, fixed or test."""
    from boltear.site.findings import effect_of
    from boltear.site.findings import mark as mark_finding

    marked = mark_finding(finding, verdict, db, note=note, by=by)
    if marked.id != finding:
        say(f"note: finding {finding} turned out to be finding {marked.id}.")
    effect = effect_of(verdict, marked.kind)
    say(printable(f"Finding {marked.id}, at {' and '.join(marked.nodes)}, is marked {verdict}. {effect}"))


def _for_people(row: dict[str, Any]) -> dict[str, Any]:
    verdict = row["verdict"] and f"{row['verdict']} ({row['marked_by']}, {row['marked'][:10]})"
    return row | {
        "also_at": ", ".join(row["also_at"]) or None,
        "first": row["first"][:16] + "Z",
        "last": row["last"][:16] + "Z",
        "verdict": f"BACK after {verdict}" if row["is_back"] else verdict,
    }
