"""The alarms that a recording would raise through a node, by the node's own signature code."""

from array import array
from bisect import bisect_right
from collections.abc import Iterable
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
from boltear_core.events import ACTIVE, CLEAR, ENDED, TRACKER_WORDS, whole_rule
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
    faint: bool  # its finding has had only faint events


class HeardPart(NamedTuple):
    start_ms: int
    end_ms: int
    confidence: float
    level_dbfs: float | None
    signs: bytes
    is_faint: bool = False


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
    grouping, found, alarms, clear = Grouping(rule), [], [], set()
    for part in parts:
        group = grouping.add(grouping.find(part.signs, "", ""), part.signs, "")
        found.append(group.id)
        if not part.is_faint:
            clear.add(group.id)
        episode = group.episodes.setdefault(0, Episode(boot=0, first=(0, part.start_ms)))
        if met := episode.hear(part.start_ms, part.end_ms, rule, repeats=True):
            start_s, first_s, end_s = met.uptime_ms / 1000, episode.first[1] / 1000, part.end_ms / 1000
            heard = met.events, round(met.rattle_s, 3), part.level_dbfs, part.confidence
            faint = group.id not in map(grouping.present, clear)
            alarms.append(SoundAlarm(group.id, start_s, first_s, end_s, *heard, faint))
    return alarms, list(map(grouping.present, found))


def heard_parts(model: SoundModel, blocks: Iterable[np.ndarray]) -> list[HeardPart]:
    """What a node would log beside the events of one unbroken sound at RATE_HZ."""
    listener = _Listener(model)
    for block in blocks:
        listener.hear(block)
    return listener.finish()


class _Listener:
    """It stands where a node's does, but skips from one change or segment to the next."""

    def __init__(self, model: SoundModel) -> None:
        alarm = self._alarm = model.alarm
        self._tracker, self._rule = zeros(TRACKER_WORDS), array("i", whole_rule(model.rule_words))
        self._parts, self._stream = Parts(alarm.tables, self._tracker), alarm.stream()
        margin = 0 if self._parts.has_every_spectrum else alarm.gate_margin
        self._front = margin, alarm.tables, new_buffers(alarm.tables)
        self._pending = np.empty(0, np.float32)
        self._hops, self._start_hop = 1, 0  # the first frame takes two hops
        self._kept: list[HeardPart] = []

    def hear(self, block: np.ndarray) -> None:
        votes = np.ascontiguousarray(self._alarm.votes(self._stream.feed(block)), np.int32)
        sound, parts, outcome = np.concatenate([self._pending, as_float32(block)]), self._parts, zeros(2)
        signing = self._tracker, self._rule, parts.background, parts.recent, LOGS
        while len(votes):
            taken = sign_sound(
                sound, votes, votes.shape[1], self._front, per_thread.scratch, signing, outcome
            )
            self._hops, votes, sound = self._hops + taken, votes[taken:], sound[taken * HOP :]
            change, segment_ends = outcome
            if change:
                parts.follow(change, self)
            if segment_ends:
                parts.follow(0, self)
        self._pending = sound

    def finish(self) -> list[HeardPart]:
        if self._tracker[ACTIVE]:
            self._parts.follow(ENDED, self)
        return self._kept

    def begin_part(self, back: int) -> None:
        self._start_hop = self._hops - back

    def keep_segment(self, is_last: bool) -> None:
        """Where a node takes a clip."""

    def keep_part(self, back: int) -> None:
        signature, start_hop = self._parts.signature(), self._start_hop
        span_ms = round(start_hop * _HOP_MS), round(max(start_hop, self._hops - back) * _HOP_MS)
        confidence = describe_event(self._tracker, self._rule)[2] / 1000
        level, is_faint = level_dbfs(signature[LOUDNESS]), not self._tracker[CLEAR]
        self._kept.append(HeardPart(*span_ms, confidence, level, signs_of(signature), is_faint))
