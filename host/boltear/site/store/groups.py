"""The findings as grouping needs them: loaded for one transaction, and written back at its end."""

import json
from dataclasses import asdict

from boltear.findings.grouping import Group, Grouping
from boltear.findings.rule import AlarmRule, Episode
from boltear.site.store.database import Store

_STRAYS = 2000  # of the findings that were heard once and never marked, only the newest can be joined

NEWEST_MARK = "LEFT JOIN marks ON marks.id = (SELECT max(id) FROM marks WHERE finding = findings.id)"


def load_grouping(store: Store, rule: AlarmRule) -> tuple[Grouping, dict[int, float]]:
    """With when each finding was last marked."""
    last_id = store.execute("SELECT coalesce(max(id), 0) FROM findings").fetchone()[0]
    rows = store.execute(
        f"""SELECT findings.id, label, kind, nodes, parts, pattern, verdict, marked_utc
        FROM findings {NEWEST_MARK} WHERE merged_into IS NULL AND (
            parts > 1 OR kind != 'resonant' OR verdict IS NOT NULL OR findings.id > ?
            OR findings.id IN (SELECT finding FROM parts WHERE state != 'settled'))""",
        (last_id - _STRAYS,),
    ).fetchall()
    known = [
        (Group(key, label, kind, set(json.loads(nodes)), parts, verdict), pattern)
        for key, label, kind, nodes, parts, pattern, verdict, _ in rows
    ]
    grouping = Grouping(rule, known, last_id + 1)
    for key, log, state in store.execute("SELECT finding, log, state FROM episodes"):
        if key in grouping.groups:
            grouping.groups[key].episodes[log] = Episode(**json.loads(state))
    return grouping, {row["id"]: row["marked_utc"] for row in rows if row["verdict"]}


def save_groups(store: Store, grouping: Grouping, changed: set[int]) -> None:
    for key in {grouping.present(key) for key in changed}:
        group = grouping.groups[key]
        nodes = json.dumps(sorted(group.nodes))
        store.execute(
            "INSERT OR REPLACE INTO findings VALUES (?, ?, ?, ?, ?, ?, NULL)",
            (key, group.label, group.kind, nodes, group.parts, grouping.pattern(group)),
        )
        store.executemany(
            "INSERT OR REPLACE INTO episodes VALUES (?, ?, ?)",
            [(key, log, json.dumps(asdict(episode))) for log, episode in group.episodes.items()],
        )
    for gone in grouping.merged:
        kept = grouping.present(gone)
        # Its row stays, so that its id, which an alarm may have named, is never another finding's.
        store.execute(
            "INSERT OR REPLACE INTO findings VALUES (?, ?, 'resonant', '[]', 0, NULL, ?)",
            (gone, grouping.groups[kept].label, kept),
        )
        store.execute("UPDATE findings SET merged_into = ? WHERE merged_into = ?", (kept, gone))
        store.execute("UPDATE parts SET finding = ? WHERE finding = ?", (kept, gone))
        store.execute("DELETE FROM episodes WHERE finding = ?", (gone,))


def merged_ids(store: Store) -> dict[int, int]:
    """From each finding that turned out to be another, to that one."""
    return dict(
        map(tuple, store.execute("SELECT id, merged_into FROM findings WHERE merged_into IS NOT NULL"))
    )


def unsigned_ids(store: Store) -> dict[tuple[str, str], int]:
    """By node and label."""
    rows = store.execute("SELECT nodes, label, id FROM findings WHERE kind = 'unsigned'")
    return {(json.loads(nodes)[0], label): key for nodes, label, key in rows}
