"""List a store's findings, judge them, and take out their clips."""

import getpass
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from boltear.errors import BoltearError
from boltear.findings.grouping import Judgement, Kind
from boltear.link.records import RATE_HZ
from boltear.site.store import DEFAULT_STORE, Store, StorePath, open_store, read_store, writing
from boltear.site.store import findings as stored
from boltear.site.store.clips import clip_counts, find_clips
from boltear.site.store.database import storable
from boltear.site.store.events import EVERYTHING, Filter
from boltear.site.store.findings import Day, Mark
from boltear.site.store.nodes import find_nodes
from boltear.site.store.tallies import tally_alarms
from boltear.site.times import DAY_S, When, iso

if TYPE_CHECKING:
    from boltear.findings.marked import MarkedFinding

_WEEK = 7
_CHANGE = 1.5  # the ratio of two weeks' rattling that makes a trend
_EFFECTS = {
    "loose": "Its alarm is no longer repeated daily. If it stops and comes back, it raises a new one.",
    "harmless": "It is still logged, and raises no alarm.",
    "fixed": "If it returns, it raises a new alarm.",
    "test": "If it is heard again, it raises a new alarm.",
}
_HARMLESS_EFFECTS = {
    "toneless": "It has no resonances, so this silences all such sound at its node.",
    "unsigned": "Its events have no signatures and may be any sound, so they still raise alarms. "
    "`boltear flash` gives a board the runtime that tells sounds apart.",
}


@dataclass(frozen=True)
class Finding:
    """One sound, however often and at however many nodes it was heard."""

    id: int
    label: str
    kind: Kind
    nodes: tuple[str, ...]  # their names, loudest first
    levels_dbfs: tuple[float | None, ...]  # the highest at each of those
    first: When
    last: When
    events: int
    rattle_s: float
    confidence: float | None  # the highest; None if only its clips were left, which hold none
    model: str  # the digest of the one that heard it last
    daily_s: dict[str, float]  # of rattling, by date in UTC, at the node that heard the most that day
    trend: str  # new, rising, steady, falling or silent: its last week, against the one before
    alarms: int
    clips: int
    marks: tuple[Mark, ...]  # oldest first
    is_back: bool  # heard since it was marked fixed or test
    node_ids: tuple[str, ...] = ()  # in the order of `nodes`
    faint_events: int = 0  # among `events`

    @property
    def verdict(self) -> Judgement | None:
        return self.marks[-1].verdict if self.marks else None

    @property
    def is_stray(self) -> bool:
        """Heard once, with no alarm and no verdict."""
        return self.events == 1 and not (self.alarms or self.marks)

    def row(self) -> dict[str, Any]:
        marks = [mark.row() for mark in self.marks]
        newest = marks[-1] if marks else {}
        return {
            "id": self.id,
            "node": self.nodes[0],
            "also_at": list(self.nodes[1:]),
            "label": self.label,
            "kind": self.kind,
            "first": iso(self.first.latest_utc),
            "last": iso(self.last.latest_utc),
            "events": self.events,
            "faint_events": self.faint_events,
            "rattle_s": round(self.rattle_s, 1),
            "level_dbfs": self.levels_dbfs[0],
            "confidence": self.confidence,
            "model": self.model,
            "trend": self.trend,
            "daily_s": self.daily_s,
            "alarms": self.alarms,
            "clips": self.clips,
            "verdict": self.verdict,
            "is_back": self.is_back,
            "marked_by": newest.get("by"),
            "marked": newest.get("time"),
            "note": newest.get("note"),
            "marks": marks,
        }


def stored_findings(db: StorePath = DEFAULT_STORE, only: Filter = EVERYTHING) -> list[Finding]:
    """Those that were heard in the filter's period and at its nodes, each with its whole history."""
    with read_store(db) as store:
        return find_findings(store, only)


def mark(
    finding: int, verdict: Judgement, db: StorePath = DEFAULT_STORE, *, note: str = "", by: str | None = None
) -> Finding:
    """Record a verdict, beside any earlier ones. `by` defaults to the user who is logged in."""
    if verdict not in get_args(Judgement):
        raise BoltearError(f"{verdict!r} is not a verdict. Choose from {', '.join(get_args(Judgement))}.")
    said = Mark(verdict, storable(by or _user()), storable(note), time.time())
    only = Filter(findings=(finding,))
    if not stored_findings(db, only):  # a long history is read with no lock held
        raise BoltearError(f"Finding {finding} has no event that has ended. Mark it once it has one.")
    with open_store(db) as store, writing(store):
        stored.add_mark(store, stored.present_id(store, finding), said)
    return stored_findings(db, only)[0]


def effect_of(verdict: Judgement, kind: Kind) -> str:
    """What the verdict does to a finding's alarms."""
    return (verdict == "harmless" and _HARMLESS_EFFECTS.get(kind)) or _EFFECTS[verdict]


def save_stored_clips(
    folder: str | PathLike[str], db: StorePath = DEFAULT_STORE, only: Filter = EVERYTHING
) -> list[Path]:
    """Write each clip as a WAV, in a folder for its finding. Doing it again writes the same files."""
    from boltear.sound.clip_codec import decode_clip
    from boltear.wav import save_wav

    paths = []
    with read_store(db) as store:
        for clip in find_clips(store, only):
            stamp = iso(clip.when.latest_utc)[:19].replace(":", "")
            place = f"finding-{clip.finding}" if clip.finding else "no-finding-yet"
            paths.append(Path(folder, place, f"{stamp}Z-clip-{clip.id}.wav"))
            save_wav(paths[-1], decode_clip(clip.content), RATE_HZ)
    return paths


def marked_findings(db: StorePath = DEFAULT_STORE) -> list["MarkedFinding"]:
    """For training. What is heard after a repair or a test is nobody's verdict, so it is left out."""
    from boltear.findings.marked import MarkedFinding
    from boltear.sound.clip_codec import decode_clip

    marked = []
    with read_store(db) as store:
        keys = tuple(stored.find_marks(store))
        for finding in find_findings(store, Filter(findings=keys)) if keys else ():
            said = finding.marks[-1]
            ended = said.verdict in ("fixed", "test")
            only = Filter(findings=(finding.id,), until_utc=said.marked_utc if ended else float("inf"))
            clips = tuple(decode_clip(clip.content) for clip in find_clips(store, only))
            marked.append(
                MarkedFinding(finding.id, said.verdict, finding.label, finding.model, clips, said.note)
            )
    return marked


def find_findings(store: Store, only: Filter) -> list[Finding]:
    nodes, chosen = {n.id: n for n in find_nodes(store)}, {n.id for n in find_nodes(store, only.nodes)}
    wanted = {stored.present_id(store, key) for key in only.findings}
    kinds, marks = stored.finding_kinds(store, wanted), stored.find_marks(store)
    clips, heard_again, alarms = clip_counts(store), stored.heard_since_mark(store), Counter[int]()
    for tally in tally_alarms(store, wanted=wanted):
        alarms[tally.finding] += tally.number
    found, faint = [], stored.faint_counts(store, wanted)
    for key, rows in groupby(stored.finding_days(store, wanted), lambda day: day.finding):
        days, (label, kind), said = list(rows), kinds[key], tuple(marks.get(key, ()))
        if label not in (only.labels or [label]):
            continue
        if not any(
            day.node_id in chosen
            and day.last_latest_utc >= only.since_utc
            and day.earliest_utc < only.until_utc
            for day in days
        ):
            continue
        loudest: dict[str, Day] = {}
        daily_s: dict[int, float] = {}
        for day in sorted(days, key=lambda day: (day.loudness_db is None, -(day.loudness_db or 0))):
            loudest.setdefault(day.node_id, day)
            daily_s[day.day] = max(daily_s.get(day.day, 0), day.rattle_s)
        found.append(
            Finding(
                key,
                label,
                kind,
                tuple(nodes[node].name for node in loudest),
                tuple(day.level_dbfs for day in loudest.values()),
                When(min(day.earliest_utc for day in days), min(day.latest_utc for day in days)),
                When(max(day.last_earliest_utc for day in days), max(day.last_latest_utc for day in days)),
                sum(day.events for day in days),
                sum(daily_s.values()),
                max(day.confidence for day in days) or None,
                stored.newest_model(store, key),
                {_date(day): round(daily_s[day], 1) for day in sorted(daily_s)},
                _trend(daily_s, [nodes[node].contact_utc for node in loudest]),
                alarms[key],
                clips.get(key, 0),
                said,
                bool(said) and said[-1].verdict in ("fixed", "test") and key in heard_again,
                tuple(loudest),
                faint.get(key, 0),
            )
        )
    return found


@cache
def _date(day: int) -> str:
    return iso(day * DAY_S)[:10]


def _trend(daily_s: dict[int, float], contacts_utc: Sequence[float]) -> str:
    """The weeks end at the last contact, because nothing is known of the time since."""
    today = max(contacts_utc) // DAY_S
    this, before = (
        sum(seconds for day, seconds in daily_s.items() if (today - day) // _WEEK == back) for back in (0, 1)
    )
    if today - min(daily_s) < _WEEK:
        return "new"
    if not this:
        return "silent"
    return "rising" if this > _CHANGE * before else "falling" if before > _CHANGE * this else "steady"


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError) as error:
        raise BoltearError("This account has no name to record. Give yours with --by.") from error
