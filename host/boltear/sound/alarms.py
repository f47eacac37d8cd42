"""The alarms that a recording would raise through a node, by the node's own signature code."""

from array import array
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from boltear.findings.grouping import Grouping
from boltear.findings.rule import DEFAULT_RULE, AlarmRule, Episode
from boltear.recordings import Recording
from boltear.sound.frames import as_float32
from boltear.sound.lanes import per_thread, sign_sound
from boltear.sound.listening import Listening
from boltear.sound.model import SoundModel
from boltear_core.detector import describe_event
from boltear_core.events import ACTIVE, CLEARED, ENDED, STARTED, TRACKER_WORDS, whole_rule
from boltear_core.features import new_buffers, zeros
from boltear_core.framing import HOP, RATE_HZ
from boltear_core.parts import Parts, signs_of
from boltear_core.records import level_dbfs
from boltear_core.signature import LOGS, LOUDNESS

_HOP_MS = 1000 * HOP / RATE_HZ


@dataclass(frozen=True)
class SoundAlarm:
    """An alarm that a recording would raise through a node. Times are seconds into the recording."""

    finding: int  # numbered within the recording
    start_s: float  # when the rule was met
    first_s: float  # when the finding was first heard
    end_s: float  # of the event that met the rule
    events: int
    rattle_s: float
    level_dbfs: float | None
    confidence: float


class HeardPart(NamedTuple):
    start_ms: int
    end_ms: int
    confidence: float
    level_dbfs: float | None
    signs: bytes


def find_alarms(recording: Recording, heard: Listening, rule: AlarmRule = DEFAULT_RULE) -> list[SoundAlarm]:
    """The recording is read again only if what was `heard` in it could make an alarm."""
    model, events = heard.model, heard.with_faint
    pooled = Episode(boot=0)
    if not any(pooled.hear(round(1000 * e.start_s), round(1000 * e.end_s), rule) for e in events):
        return []
    parts = []
    for channel in {event.channel for event in events}:  # each event is taken where it was clearest
        spans_ms = [(1000 * e.start_s, 1000 * e.end_s) for e in events if e.channel == channel]
        for part in heard_parts(model, recording.preferring(channel).stream(RATE_HZ)):
            before = bisect_right(spans_ms, part.start_ms + 1.0, key=lambda span: span[0])
            if before and part.start_ms <= spans_ms[before - 1][1]:
                parts.append(part)
    return group_parts(sorted(parts, key=lambda part: part.start_ms), rule)[0]


def group_parts(
    parts: Iterable[HeardPart], rule: AlarmRule = DEFAULT_RULE
) -> tuple[list[SoundAlarm], list[int]]:
    """The alarms, and each part's finding."""
    grouping, found, alarms = Grouping(rule), [], []
    for part in parts:
        group = grouping.add(grouping.find(part.signs, "", ""), part.signs, "")
        found.append(group.id)
        episode = group.episodes.setdefault(0, Episode(boot=0, first=(0, part.start_ms)))
        if met := episode.hear(part.start_ms, part.end_ms, rule, repeats=True):
            start_s, first_s, end_s = met.uptime_ms / 1000, episode.first[1] / 1000, part.end_ms / 1000
            heard = met.events, round(met.rattle_s, 3), part.level_dbfs, part.confidence
            alarms.append(SoundAlarm(group.id, start_s, first_s, end_s, *heard))
    return alarms, list(map(grouping.present, found))


def heard_parts(model: SoundModel, blocks: Iterable[np.ndarray]) -> Iterator[HeardPart]:
    """What a node would log beside the events of one unbroken sound at RATE_HZ."""
    alarm, parts = model.alarm, Parts(model.alarm.tables)
    tracker, rule = zeros(TRACKER_WORDS), array("i", whole_rule(model.rule_words))
    stream, outcome = alarm.stream(), zeros(2)
    front = 0 if parts.has_every_spectrum else alarm.gate_margin, alarm.tables, new_buffers(alarm.tables)
    signing = tracker, rule, parts.background, parts.recent, LOGS
    pending, hops, start_hop = np.empty(0, np.float32), 1, 0  # the first frame takes two hops

    def part(end_hop: int) -> HeardPart:
        signature = parts.signature()
        span_ms = round(start_hop * _HOP_MS), round(max(start_hop, end_hop) * _HOP_MS)
        confidence = describe_event(tracker, rule)[2] / 1000
        return HeardPart(*span_ms, confidence, level_dbfs(signature[LOUDNESS]), signs_of(signature))

    def end_segment(ends_event: bool) -> Iterator[HeardPart]:
        nonlocal start_hop
        if back := parts.other_sound_hops():
            if parts.is_kept(tracker):
                yield part(hops - back)
            start_hop = hops - back
        parts.add_segment(back)
        is_kept = parts.is_kept(tracker)  # a node asks after each segment, and a yes stands
        if ends_event:
            if is_kept:
                yield part(hops - describe_event(tracker, rule)[1])
            parts.end_event()

    for block in blocks:
        votes = np.ascontiguousarray(alarm.votes(stream.feed(block)), np.int32)
        pending = np.concatenate([pending, as_float32(block)])
        while len(votes):
            taken = sign_sound(pending, votes, votes.shape[1], front, per_thread.scratch, signing, outcome)
            change, due = outcome
            hops, votes, pending = hops + taken, votes[taken:], pending[taken * HOP :]
            if change == STARTED:
                start_hop = hops - describe_event(tracker, rule)[0]
            elif change == CLEARED:
                parts.turn_clear()
            if due or change == ENDED:
                yield from end_segment(not due)
    if tracker[ACTIVE]:
        yield from end_segment(True)
