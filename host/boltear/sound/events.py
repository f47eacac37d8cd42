"""Events of the target sound, found with the node's own event logic."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from boltear.compiler.program import Program
from boltear.sound.model import SoundModel
from boltear_core.detector import describe_event
from boltear_core.events import ACTIVE, CLEAR, ENDED, LASTING, SCORE, TRACKER_WORDS, track, whole_rule
from boltear_core.features import zeros
from boltear_core.framing import HOP, RATE_HZ
from boltear_core.host import ptr32


@dataclass(frozen=True)
class SoundEvent:
    start_s: float
    end_s: float
    confidence: float  # the target's highest share of the votes in one window
    channel: str | None = field(default=None, compare=False)  # of a file: where it was clearest
    is_faint: bool = field(default=False, compare=False, repr=False)  # so it counts only if its sound recurs


def find_events(
    model: SoundModel, blocks: Iterable[np.ndarray], *, with_faint: bool = False
) -> Iterator[SoundEvent]:
    """The events in one unbroken sound at RATE_HZ, which may come in blocks of any length."""
    stream = model.alarm.stream()
    events = events_from_votes(model.rule_words, (model.alarm.votes(stream.feed(block)) for block in blocks))
    return (event for event in events if with_faint or not event.is_faint)


def events_from_votes(rule_words: Sequence[int], blocks: Iterable[np.ndarray]) -> Iterator[SoundEvent]:
    """`blocks` hold each frame's votes for each label. An event still open at their end is ended."""
    tracker, rule = zeros(TRACKER_WORDS), _rule(rule_words)
    hops = 1  # the first frame ends with the second hop

    def event() -> SoundEvent:
        began, lapsed, per_mille = describe_event(tracker, rule)
        span_s = (hops - began) * HOP / RATE_HZ, (hops - lapsed) * HOP / RATE_HZ
        return SoundEvent(*span_s, per_mille / 1000, is_faint=not tracker[CLEAR])

    for block in blocks:
        votes = np.ascontiguousarray(block, np.int32)
        while len(votes):
            ended = _track_to_an_end(tracker, rule, votes, votes.shape[1])
            taken = ended or len(votes)
            hops, votes = hops + taken, votes[taken:]
            if ended:
                yield event()
    if tracker[ACTIVE]:
        yield event()


def evidence(rule_words: Sequence[int], votes: np.ndarray) -> np.ndarray:
    """Each frame's score and lasting mean, as two rows, under a rule whose thresholds are never reached."""
    both = np.empty((2, len(votes)), np.int32)
    _follow(
        zeros(TRACKER_WORDS), _rule(rule_words), np.ascontiguousarray(votes, np.int32), votes.shape[1], both
    )
    return both


def _rule(words: Sequence[int]) -> "array[int]":
    return array("i", whole_rule(tuple(words)))


@Program
def _follow(tracker: ptr32, rule: ptr32, votes: ptr32, labels: int, both: ptr32) -> None:
    for frame in range(len(votes)):
        track(tracker, rule, int(votes) + 4 * labels * frame)
        both[frame], both[len(votes) + frame] = tracker[SCORE], tracker[LASTING]


@Program
def _track_to_an_end(tracker: ptr32, rule: ptr32, votes: ptr32, labels: int) -> int:
    """The frames up to an event's end, or 0 if none ends."""
    for frame in range(len(votes)):
        if track(tracker, rule, int(votes) + 4 * labels * frame) == ENDED:
            return frame + 1
    return 0
