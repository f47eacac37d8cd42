"""A synthetic store of a large site. Each node is visited once, and its earlier past is written as SQL."""

import json
import random
import time
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np

from boltear.demos.site_history import coded_clip
from boltear.demos.site_sounds import rain, scaled
from boltear.link import Node
from boltear.site.store import Store, open_store, writing
from boltear.site.store.findings import Mark, add_mark
from boltear.site.store.nodes import mark_monitored
from boltear.site.store.wind import replace_wind
from boltear.site.times import DAY_S
from boltear.site.visit import visit
from scripted_node import ScriptedNode, signs

SOUNDS = 3  # that recur at each node
_STRAY_SHARE = 0.02
_ALARM_SHARE = 0.02
_CLIP_SHARE = 0.002


def fill(path: Path, nodes: int, events: int, days: int) -> None:
    """Finding 1 has a tenth of all events. Every event has a signature, and a third of findings a mark."""
    rng, began_utc = random.Random(0), time.time() - days * DAY_S
    clip = coded_clip(scaled(rain(np.random.default_rng(0), 40_000), -30))
    with open_store(path, create=True) as store:
        store.execute("PRAGMA cache_size = -500000")
        for number in range(nodes):
            node = ScriptedNode(f"T{number // 4:02}/leg {'ABCD'[number % 4]}", time.time() - 60)
            node.identity = replace(node.identity, id=f"{number:016x}")
            for sound in range(SOUNDS):
                node.rattle(1, signs=signs(SOUNDS * number + sound))
            visit(cast(Node, node), store)
        with writing(store):
            for number in range(nodes):
                count = events * 9 // 10 // nodes - SOUNDS + (number == 0) * (events // 10)
                _write_past(
                    store,
                    number,
                    sorted(rng.uniform(0, days * DAY_S - 120) for _ in range(count)),
                    began_utc,
                    clip,
                    rng,
                )
                mark_monitored(store, f"{number:016x}")
            marks = {
                key: Mark(rng.choice(["harmless", "fixed", "loose"]), "bench", "a note", time.time())
                for key in range(2, SOUNDS * nodes, 3)
            }
            for key, mark in marks.items():
                add_mark(store, key, mark)
            replace_wind(
                store, [(began_utc + 600 * step, rng.weibullvariate(7, 2)) for step in range(days * 144)]
            )


def _write_past(
    store: Store, number: int, starts_s: list[float], began_utc: float, clip: bytes, rng: random.Random
) -> None:
    """As boot 0, with negative sequence numbers."""
    log, node_id, signature = number + 1, f"{number:016x}", signs(number)
    name = store.execute("SELECT name FROM nodes WHERE id = ?", (node_id,)).fetchone()[0]
    events, parts, target_s = [], [], [0.0] * int((time.time() - began_utc) // 3600)
    for seq, start_ms in enumerate(dict.fromkeys(round(1000 * s) for s in starts_s), -len(starts_s)):
        utc, length_s = began_utc + start_ms / 1000, rng.uniform(0.5, 3)
        end_ms = start_ms + round(1000 * length_s)
        finding = SOUNDS * number + 1 + (rng.randrange(SOUNDS) if number else 0)
        if rng.random() < _STRAY_SHARE:
            query = "INSERT INTO findings VALUES (NULL, 'rattle', 'resonant', ?, 1, zeroblob(896), NULL)"
            finding = cast(int, store.execute(query, (json.dumps([node_id]),)).lastrowid)
        elif rng.random() < _ALARM_SHARE:
            details = {"finding": finding, "label": "rattle", "events": 5, "rattle_s": 9.5, "repeat": False}
            store.execute(
                "INSERT INTO alerts (id, kind, name, node, earliest_utc, latest_utc, message, details, "
                "shown) VALUES (?1, 'alarm', ?2, ?3, ?4, ?4, ?5, ?6, 1)",
                (f"{node_id}:{seq}", name, node_id, utc, "a synthetic alarm " * 10, json.dumps(details)),
            )
        if rng.random() < _CLIP_SHARE:
            row = log, f"clip.{seq}", start_ms, end_ms, utc, utc, clip
            store.execute("INSERT INTO clips VALUES (NULL, ?, ?, 0, ?, ?, ?, ?, ?)", row)
        events.append((log, seq, name, start_ms, end_ms, utc, finding))
        parts.append((log, start_ms, end_ms, signature, finding, utc))
        target_s[min(start_ms // 3_600_000, len(target_s) - 1)] += length_s
    store.executemany(
        """INSERT INTO events VALUES (?1, ?2, ?3, 0, ?4, ?5, ?4 / 1e3, ?5 / 1e3, 'rattle', 0.9, 'digest', 0,
        ?6, ?6, ?6 + (?5 - ?4) / 1e3, ?7, -40.5)""",
        events,
    )
    store.executemany(
        "INSERT INTO parts VALUES (?1, 0, ?2, ?3, 0.9, -40.5, 0, ?4, 'settled', ?5, 'digest', ?6, ?6, 0)",
        parts,
    )
    store.executemany(
        """INSERT INTO summaries VALUES (?1, 0, 3600000 * ?2, 3600000 * (?2 + 1), 3598.5, 0, 1.5, 0, 0, ?3, 1,
        -50.5, 0, '[]', ?4 + 3600 * ?2, ?4 + 3600 * ?2, 1)""",
        [(log, hour, seconds, began_utc) for hour, seconds in enumerate(target_s)],
    )
    store.execute(
        "UPDATE findings SET parts = 50 WHERE id BETWEEN ? AND ?", (SOUNDS * number + 1, SOUNDS * log)
    )
