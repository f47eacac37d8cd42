"""Follow an event's sound a segment of 1.4 s at a time, and cut it into parts where the sound changes.

Most events are one part. But a chime can hold an event open all day, and a rattle within it must not
pass for the chime.

A faint event is kept only if it has resonances, and either lasts or sounds like a recent event. A loose bolt
rings alike in every gust, and most other faint sounds never return.
"""

from boltear_core.events import BEGAN, CLEAR, CLEARED, ENDED, LAPSED, STARTED, TRAILING
from boltear_core.features import Tables, zeros
from boltear_core.signature import (
    AGE,
    BACKGROUND_WORDS,
    LEAD,
    LEAST_PATTERN,
    LOGS,
    PATTERN,
    SIGN_WORDS,
    SIGNATURE_WORDS,
    STRENGTH,
    SUMS_WORDS,
    add_slopes,
    likeness,
    move_sums,
    sign,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Protocol

    class Keeper(Protocol):
        """Whoever dates and records the parts. `back` counts hops before the end of the newest one."""

        def begin_part(self, back: int) -> None: ...
        def keep_segment(self, is_last: bool) -> None: ...
        def keep_part(self, back: int) -> None: ...


# Another sound has clear resonances of its own, and is not just the fading end of the part before it.
_MOST_LIKENESS = 30
_CLEAR_PATTERN = 80
_LEAST_SEGMENTS = 3

_MEMORY, _FAINT_MEMORY = 15, 1  # sixteenths of a part's sums that stay, with each new segment
_REMEMBERED = 6  # events
_AGAIN_LIKENESS = 35
_LASTING_SEGMENTS = 4

# The first segment, which is the first clip, starts 0.2 s before the sound. Cues date its start 0.5 s late.
_LEAD_HOPS, _CUES_LEAD_HOPS = 14, 56


class Parts:
    """Give `background` and `recent` to the kernels in `signature`. Nothing here allocates."""

    def __init__(self, tables: Tables, tracker: "Any") -> None:
        self.has_every_spectrum = bool(tables.modes or tables.order)  # even when the gate is shut
        self.background: Any = zeros(BACKGROUND_WORDS)
        self.background[LEAD] = _CUES_LEAD_HOPS if tables.order else _LEAD_HOPS
        self.recent: Any = zeros(SUMS_WORDS)
        self.segment: Any = zeros(SIGNATURE_WORDS)  # the newest one's signature
        self.segments = 0  # in the open part
        self.is_kept = False  # the open part is worth logging. Once it is, it stays so
        self._tracker = tracker
        self._whole: Any = zeros(SUMS_WORDS)
        self._signature: Any = zeros(SIGNATURE_WORDS)
        self._remembered: Any = [zeros(SIGN_WORDS) for _ in range(_REMEMBERED)]  # the newest comes last
        self._memory = _MEMORY

    def follow(self, change: int, keeper: "Keeper") -> None:
        """Call it with each change that `track` returns, and then with 0 if the hop completes a segment."""
        tracker = self._tracker
        if change == STARTED:
            self.is_kept = bool(tracker[CLEAR])
            keeper.begin_part(tracker[BEGAN])
        elif change == CLEARED:
            # What was heard while the event was faint may be another sound, and must not outweigh this one.
            self.is_kept, self._memory = True, _FAINT_MEMORY
        else:
            if back := self.other_sound_hops():
                if self.is_kept:
                    keeper.keep_part(back)
                self.is_kept = bool(tracker[CLEAR])
                keeper.begin_part(back)
            self.add_segment(back)
            if self.is_kept or self._lasts_or_recurs():
                self.is_kept = True
                keeper.keep_segment(change == ENDED)
                if change == ENDED:
                    keeper.keep_part(tracker[LAPSED])
            if change == ENDED:
                self._end_event()

    def signature(self) -> "Any":
        """Of the open part, so far."""
        sign(self._whole if self.segments else self.recent, self._signature)
        return self._signature

    def other_sound_hops(self) -> int:
        """The length of the segment that has just ended, if it starts a new part. Otherwise 0."""
        segment = self.segment
        sign(self.recent, segment)
        if self.segments < _LEAST_SEGMENTS or segment[PATTERN] < _CLEAR_PATTERN:
            return 0
        whole = self.signature()
        if likeness(segment, whole) > _MOST_LIKENESS or 64 * segment[STRENGTH] < whole[STRENGTH]:
            return 0
        return self.background[AGE] - 1

    def add_segment(self, starts_part: int) -> None:
        self.segments = 1 if starts_part else self.segments + 1
        move_sums(self._whole, self.recent, self._memory if self.segments > 1 else 0)
        self.background[AGE], self._memory = 1, _MEMORY

    def warm_up(self) -> None:
        """numba loads a kernel at its first call for each type, which in an event would lose sound."""
        spare: Any = zeros(BACKGROUND_WORDS)
        add_slopes(0, spare, self.recent, self._tracker, LOGS)
        move_sums(self._whole, self.recent, 0)
        likeness(self.segment, self.signature())
        likeness(signs_of(self.segment), self.segment)

    def _lasts_or_recurs(self) -> bool:
        signature = self.signature()
        if signature[PATTERN] < LEAST_PATTERN:
            return False
        # A gust's tail is no new gust.
        return self.segments >= _LASTING_SEGMENTS or (
            not self._tracker[TRAILING] and self._place_of(signature) >= 0
        )

    def _place_of(self, signature: "Any") -> int:
        """That of the newest remembered event that is like it, or -1."""
        place = _REMEMBERED - 1
        while place >= 0 and likeness(self._remembered[place], signature) < _AGAIN_LIKENESS:
            place -= 1
        return place

    def _end_event(self) -> None:
        signature, remembered = self.signature(), self._remembered
        if signature[PATTERN] >= LEAST_PATTERN:
            # It takes the place of its own like if there is one, so that no sound crowds out the others.
            place = max(self._place_of(signature), 0)
            for index in range(SIGN_WORDS):
                remembered[place][index] = signature[index]
            for index in range(place, _REMEMBERED - 1):
                remembered[index], remembered[index + 1] = remembered[index + 1], remembered[index]
        self.segments = self.background[AGE] = 0
        self.is_kept = False


def signs_of(signature: "Any") -> "Any":
    """As bytes."""
    return bytes(signature)[: 4 * SIGN_WORDS]
