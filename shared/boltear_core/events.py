"""Turn each frame's votes into events.

Two kinds of evidence start one: a high score over a short window, and a lasting mean. A staged rattle is
known by the first, even if it is brief. A rattle on any other body is known by the second.

A lower mean starts a faint event, which a signature is taken of. It becomes a clear one if either kind of
evidence soon follows.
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
FAINT_ONSET = const(12)  # the lasting mean that starts a faint event; 0 for never
MAX_WINDOW = const(64)

# The tracker. Times count hops back from the end of the newest one, so that nothing wraps around.
ACTIVE = const(0)
BEGAN = const(1)  # hops since the event's start
LAPSED = const(2)  # hops since its end so far
PEAK = const(3)  # its highest score, or lasting mean on that scale
SCORE = const(4)
LASTING = const(5)  # the votes for the target or its like, as a running mean in Q8
CLEAR = const(6)  # 0 while the event is faint
TRAILING = const(7)  # not 0 if it goes on from a clear event
_TRAIL = const(8)  # frames left in which an event would do so
_BUILDING = const(9)  # frames since the lasting mean began to rise
_DUE = const(10)  # a clear event has ended a faint one, and starts with the next frame
_CURSOR = const(11)
_RECENT = const(12)  # a ring of the last MAX_WINDOW frames' votes
TRACKER_WORDS = const(76)

STARTED = const(1)
ENDED = const(2)
CLEARED = const(3)
_LONGEST = const(1 << 28)  # 40 days; then the next event takes over, and BEGAN stays a small integer
_SOON = const(390)  # 5 s


def whole_rule(words: "tuple[int, ...]") -> "tuple[int, ...]":
    """A rule of format 1 ends before LASTING_SHIFT, and means these. Any rule may leave FAINT_ONSET out."""
    whole = words if len(words) > SHARED else words + (7, words[LASTING_ONSET], words[TREES] << 4, 1)
    return (whole + (0,))[: FAINT_ONSET + 1]


@micropython.viper
def track(tracker: ptr32, rule: ptr32, votes: ptr32) -> int:
    """Take one frame's votes. Returns STARTED, CLEARED, ENDED or 0; after ENDED the tracker describes it."""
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

    clear = tracker[_DUE]
    if score >= rule[ONSET] or (rule[LASTING_ONSET] and lasting >= rule[LASTING_ONSET]):
        clear = 1
    if tracker[ACTIVE]:
        tracker[BEGAN] += 1
        tracker[LAPSED] += 1
        sustain = rule[LASTING_SUSTAIN] if tracker[CLEAR] else rule[FAINT_ONSET] * 7 >> 3
        # The end is the last frame that had its own share of the votes, not the tail of a sum or mean.
        if score >= rule[SUSTAIN] and own * window >= rule[SUSTAIN]:
            tracker[LAPSED] = 0
        if lasting * 4 > sustain * 3 and alike << 8 >= sustain:
            tracker[LAPSED] = 0
        if clear > tracker[CLEAR] and tracker[BEGAN] < _SOON:
            tracker[CLEAR] = 1
            tracker[LAPSED] = 0
            tracker[PEAK] = peak
            return CLEARED
        if clear > tracker[CLEAR]:
            tracker[_DUE] = 1
        else:
            if peak > tracker[PEAK]:
                tracker[PEAK] = peak
            if tracker[LAPSED] < rule[HOLD] and tracker[BEGAN] < _LONGEST:
                return 0
        tracker[ACTIVE] = 0
        tracker[_BUILDING] = 0
        tracker[_TRAIL] = rule[HOLD] * tracker[CLEAR]
        if tracker[CLEAR]:
            tracker[LASTING] = 0  # the next event needs evidence of its own
        return ENDED

    if tracker[_TRAIL]:
        tracker[_TRAIL] -= 1
    if not (clear or (rule[FAINT_ONSET] and lasting >= rule[FAINT_ONSET])):
        return 0
    back = tracker[_BUILDING]
    if score >= rule[ONSET] and not tracker[_DUE]:  # likewise the start is the window's first such frame
        back = window - 1
        while back and tracker[_RECENT + ((cursor - back) & (MAX_WINDOW - 1))] * window < rule[SUSTAIN]:
            back -= 1
    tracker[ACTIVE] = 1
    tracker[CLEAR] = clear
    tracker[TRAILING] = tracker[_TRAIL]
    tracker[_DUE] = 0
    tracker[BEGAN] = back + 2  # a frame is two hops long
    tracker[LAPSED] = 0
    tracker[PEAK] = peak
    return STARTED
