"""Turn each frame's votes into events.

Two kinds of evidence start one: a high score over a short window, and a lasting mean. A staged rattle is
known by the first, even if it is brief. A rattle on any other body is known by the second.
"""

import sys

TYPE_CHECKING = False
if not TYPE_CHECKING and sys.implementation.name != "micropython":
    from boltear_core.host import const, micropython, ptr32
else:
    import micropython

# The rule, which training calibrates.
WINDOW = const(0)  # at most MAX_WINDOW; a score is the sum of the target's votes in this many frames
ONSET = const(1)  # the score that starts an event
SUSTAIN = const(2)  # the score that keeps it going
HOLD = const(3)  # frames of neither kind of evidence that end it
LASTING_ONSET = const(4)  # the lasting mean that starts an event; 0 for never
TREES = const(5)  # that can vote for either kind of evidence
TARGET = const(6)  # its place among the votes
SIMILAR = const(7)  # that of sound like the target, or -1
LASTING_SHIFT = const(8)  # the lasting mean is over 2**this frames
LASTING_SUSTAIN = const(9)  # a frame's votes, in Q8, that keep an event going while the mean has 3/4 of it
LASTING_FLOOR = const(10)  # the mean, in Q8, at which an event's start is put
SHARED = const(11)  # 1 if the target's own votes count towards the lasting mean too
MAX_WINDOW = const(64)

# The tracker. Times count hops back from the end of the newest one, so that nothing wraps around.
ACTIVE = const(0)
BEGAN = const(1)  # hops since the event's start
LAPSED = const(2)  # hops since its end so far
PEAK = const(3)  # its highest score, or lasting mean on that scale
SCORE = const(4)
LASTING = const(5)  # the votes for the target or its like, as a running mean in Q8
_BUILDING = const(6)  # frames since that mean began to rise
_CURSOR = const(7)
_RECENT = const(8)  # a ring of the last MAX_WINDOW frames' votes
TRACKER_WORDS = const(72)

STARTED = const(1)
ENDED = const(2)
_LONGEST = const(1 << 28)  # 40 days; then the next event takes over, and BEGAN stays a small integer


def whole_rule(words: "tuple[int, ...]") -> "tuple[int, ...]":
    """A rule of format 1 ends before LASTING_SHIFT, and means these."""
    return words if len(words) > SHARED else words + (7, words[LASTING_ONSET], words[TREES] << 4, 1)


@micropython.viper
def track(tracker: ptr32, rule: ptr32, votes: ptr32) -> int:
    """Take one frame's votes. Returns STARTED, ENDED or 0; after ENDED the tracker still describes it."""
    window = rule[WINDOW]
    own = votes[rule[TARGET]]
    cursor = (tracker[_CURSOR] + 1) & (MAX_WINDOW - 1)
    score = tracker[SCORE] + own - tracker[_RECENT + ((cursor - window) & (MAX_WINDOW - 1))]
    tracker[_RECENT + cursor] = own
    tracker[_CURSOR] = cursor
    tracker[SCORE] = score

    alike = 0
    if rule[LASTING_ONSET]:
        alike = own * rule[SHARED] + votes[rule[SIMILAR]] if rule[SIMILAR] >= 0 else own
    lasting = tracker[LASTING] + (((alike << 8) - tracker[LASTING]) >> rule[LASTING_SHIFT])
    tracker[LASTING] = lasting
    if lasting <= rule[LASTING_FLOOR]:
        tracker[_BUILDING] = 0
    elif tracker[_BUILDING] < 256:
        tracker[_BUILDING] += 1
    peak = (lasting * window) >> 8
    if score > peak:
        peak = score

    if tracker[ACTIVE]:
        tracker[BEGAN] += 1
        tracker[LAPSED] += 1
        # The end is the last frame that had its own share of the votes, not the tail of a sum or mean.
        if score >= rule[SUSTAIN] and own * window >= rule[SUSTAIN]:
            tracker[LAPSED] = 0
        if lasting * 4 > rule[LASTING_SUSTAIN] * 3 and alike << 8 >= rule[LASTING_SUSTAIN]:
            tracker[LAPSED] = 0
        if peak > tracker[PEAK]:
            tracker[PEAK] = peak
        if tracker[LAPSED] < rule[HOLD] and tracker[BEGAN] < _LONGEST:
            return 0
        tracker[ACTIVE] = 0
        tracker[LASTING] = 0  # the next event needs evidence of its own
        return ENDED

    if score >= rule[ONSET]:  # likewise the start is the window's first such frame
        back = window - 1
        while back and tracker[_RECENT + ((cursor - back) & (MAX_WINDOW - 1))] * window < rule[SUSTAIN]:
            back -= 1
    elif rule[LASTING_ONSET] and lasting >= rule[LASTING_ONSET]:
        back = tracker[_BUILDING]
    else:
        return 0
    tracker[ACTIVE] = 1
    tracker[BEGAN] = back + 2  # a frame is two hops long
    tracker[LAPSED] = 0
    tracker[PEAK] = peak
    return STARTED
