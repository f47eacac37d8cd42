"""Turn each frame's votes for the target into events."""

import sys

TYPE_CHECKING = False
if not TYPE_CHECKING and sys.implementation.name != "micropython":
    from boltear_core.host import const, micropython, ptr32
else:
    import micropython

# The rule, which training calibrates. A score is the sum of the votes in the last WINDOW frames.
WINDOW = const(0)  # at most MAX_WINDOW
ONSET = const(1)  # the score that starts an event
SUSTAIN = const(2)  # the score that keeps it going
HOLD = const(3)  # frames below that score that end it
FULL = const(4)  # the score if every tree voted for the target in every frame
MAX_WINDOW = const(64)

# The tracker. Times count hops back from the end of the newest one, so that nothing wraps around.
ACTIVE = const(0)
BEGAN = const(1)  # hops since the event's start
LAPSED = const(2)  # hops since its end so far
PEAK = const(3)  # its highest score
SCORE = const(4)
_CURSOR = const(5)
_RECENT = const(6)  # a ring of the last MAX_WINDOW frames' votes
TRACKER_WORDS = const(70)

STARTED = const(1)
ENDED = const(2)
_LONGEST = const(1 << 28)  # 40 days; then the next event takes over, and BEGAN stays a small integer


@micropython.viper
def track(tracker: ptr32, rule: ptr32, votes: int) -> int:
    """Take one frame's votes. Returns STARTED, ENDED or 0; after ENDED the tracker still describes it."""
    window = rule[WINDOW]
    cursor = (tracker[_CURSOR] + 1) & (MAX_WINDOW - 1)
    score = tracker[SCORE] + votes - tracker[_RECENT + ((cursor - window) & (MAX_WINDOW - 1))]
    tracker[_RECENT + cursor] = votes
    tracker[_CURSOR] = cursor
    tracker[SCORE] = score

    if tracker[ACTIVE]:
        tracker[BEGAN] += 1
        tracker[LAPSED] += 1
        # The end is the last frame that had its own share of the votes, not the window's tail.
        if score >= rule[SUSTAIN] and votes * window >= rule[SUSTAIN]:
            tracker[LAPSED] = 0
        if score > tracker[PEAK]:
            tracker[PEAK] = score
        if tracker[LAPSED] >= rule[HOLD] or tracker[BEGAN] >= _LONGEST:
            tracker[ACTIVE] = 0
            return ENDED
    elif score >= rule[ONSET]:
        # Likewise the start is the window's first such frame. A frame is two hops long.
        back = window - 1
        while back and tracker[_RECENT + ((cursor - back) & (MAX_WINDOW - 1))] * window < rule[SUSTAIN]:
            back -= 1
        tracker[ACTIVE] = 1
        tracker[BEGAN] = back + 2
        tracker[LAPSED] = 0
        tracker[PEAK] = score
        return STARTED
    return 0
