"""When detections amount to an alarm: rattling that persists or recurs, once an episode."""

import math
from bisect import bisect_left
from dataclasses import dataclass, field

from boltear.errors import BoltearError

Moment = tuple[int, int]  # boot, uptime_ms


@dataclass(frozen=True)
class AlarmRule:
    """An alarm needs `rattle_s` of rattling, or `events` events, within any `window_s`.

    The episode then lasts until there has been no event for `rearm_s`.
    """

    rattle_s: float = 10
    events: int = 5
    window_s: float = 600
    rearm_s: float = 1800

    def __post_init__(self) -> None:
        if not (0 < self.rattle_s <= self.window_s <= self.rearm_s < math.inf and self.events >= 1):
            raise BoltearError(
                f"The alarm rule ({self.rattle_s:g} s or {self.events} events within {self.window_s:g} s, "
                f"re-armed after {self.rearm_s:g} s) cannot work. Each must be above 0, the rattling must "
                "fit in the window, and re-arming must take at least the window."
            )


DEFAULT_RULE = AlarmRule()


@dataclass(frozen=True)
class Trigger:
    """What met the rule."""

    episode: Moment  # the start of the episode's first event
    uptime_ms: int  # when the rule was met, in the newest event's boot
    events: int
    rattle_s: float


@dataclass
class Episode:
    """What the rule remembers of one node's log. Feed it the events in order."""

    began: Moment = (-1, 0)
    boot: int = -1
    recent_ms: list[tuple[float, float]] = field(default_factory=list)  # starts and ends, on `boot`'s clock
    alarmed: Moment = (-2, 0)  # when the last alarm was raised

    def __post_init__(self) -> None:
        self.began, self.alarmed = (*self.began,), (*self.alarmed,)  # the store's JSON has only lists

    def reboot(self, boot: int, start_ms: int, silence_s: float) -> None:
        """The next event is the first of another boot, `silence_s` after the last one ended."""
        if self.recent_ms and math.isfinite(silence_s):
            shift_ms = start_ms - max(silence_s * 1000, start_ms) - self.recent_ms[-1][1]
            self.recent_ms = [(start + shift_ms, end + shift_ms) for start, end in self.recent_ms]
        else:
            self.recent_ms = []
        self.boot = boot

    def hear(self, start_ms: int, end_ms: int, rule: AlarmRule) -> Trigger | None:
        if not self.recent_ms or start_ms - self.recent_ms[-1][1] >= rule.rearm_s * 1000:
            self.began, self.recent_ms = (self.boot, start_ms), []
        opens_ms = start_ms - rule.window_s * 1000
        self.recent_ms = [span for span in self.recent_ms if span[1] > opens_ms] + [(start_ms, end_ms)]
        if self.alarmed >= self.began:
            del self.recent_ms[:-1]  # only the silence after this event matters now
            return None
        if len(self.recent_ms) >= rule.events:
            met_ms = start_ms
        elif self._rattle_ms(end_ms, rule) >= rule.rattle_s * 1000:
            # As the window slides along the event, it gains rattling at least as fast as it loses any.
            met_ms = start_ms + bisect_left(
                range(start_ms, end_ms), rule.rattle_s * 1000, key=lambda ms: self._rattle_ms(ms, rule)
            )
        else:
            return None
        self.alarmed = self.boot, met_ms
        rattle_s = sum(end - max(start, opens_ms) for start, end in self.recent_ms) / 1000
        return Trigger(self.began, met_ms, len(self.recent_ms), rattle_s)

    def _rattle_ms(self, until_ms: int, rule: AlarmRule) -> float:
        opens_ms = until_ms - rule.window_s * 1000
        return sum(max(0, min(end, until_ms) - max(start, opens_ms)) for start, end in self.recent_ms)
