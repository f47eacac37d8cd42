"""Whether the level jumps and dies away, as it does with each impact, and how regularly.

These kernels run in every frame, and add their measures to the totals that `cues` averages. Levels are
log2 in Q8: of amplitude in the envelope, where 43 is 1 dB, and of power in the zones, where 85 is.
"""

import sys

TYPE_CHECKING = False
if not TYPE_CHECKING and sys.implementation.name != "micropython":
    from boltear_core.host import const, micropython, ptr32
else:
    import micropython

# Their totals follow those of `resonances`.
RISES = const(35)  # the envelope's steps up, cubed. An impact rises at once and falls slowly
FALLS = const(36)
SLOW_RISES = const(37)  # the same over 5 ms, which a crackle is too short for
SLOW_FALLS = const(38)
SWING = const(39)  # the envelope's variance
BEAT = const(40)  # how well it repeats, after 19 to 205 ms
JUMPS = const(41)  # each zone's rise over two frames
TREBLE_JUMPS = const(42)
LOW_EXCESS = const(43)  # the lowest zone's level over its running background
HIGH_EXCESS = const(44)
TOGETHER = const(45)  # how far two zones' levels move the same way, as an impact moves them
APART = const(46)

STEPS = const(8)  # of the envelope in a hop, 1.6 ms each
PAST_WORDS = const(17)  # the last hop's envelope, this one's, and its running mean in Q4
_MEAN = const(16)
_LAGS = const(64)
BEAT_WORDS = const(133)  # 64 past swings of 3.2 ms and 4 new ones; then a mean product for each lag, and 0
_ECHOES = const(68)
ZONE_WORDS = const(16)  # for each zone: its last two levels, its background, and its change
_QUIET = const(6 * 256)  # lower levels are rounding noise, and count as this


@micropython.viper
def take_envelope(sample: ptr32, value: int, envelope: ptr32):
    """The treble's size in each step of the newest hop. `value` is an argument only to get a register."""
    sample = ptr32(int(sample) + 4 * 254)
    for step in range(STEPS):
        total = 16
        end = int(sample) + 128
        while int(sample) != end:
            value = sample[0] + sample[2] - (sample[1] << 1)
            total = (value >> 31 ^ value) + total
            value = sample[1] + sample[3] - (sample[2] << 1)
            total = (value >> 31 ^ value) + total
            value = sample[2] + sample[4] - (sample[3] << 1)
            total = (value >> 31 ^ value) + total
            value = sample[3] + sample[5] - (sample[4] << 1)
            total = (value >> 31 ^ value) + total
            sample = ptr32(int(sample) + 16)
        envelope[step] = total


@micropython.viper
def follow_envelope(past: ptr32, size: int, envelope: ptr32, swings: ptr32, totals: ptr32):
    """Changes are limited to 15 dB, so that one loud start does not outweigh many small impacts."""
    if past[_MEAN] == 0:
        past[_MEAN] = envelope[0] << 4
        for step in range(STEPS):
            past[step] = envelope[0]
    start = past
    mean = past[_MEAN]
    for step in range(STEPS):
        past[8] = envelope[step]
        change = past[8] - past[7]
        size = change >> 31 ^ change
        if size > 511:
            size = 511
        total = RISES if change > 0 else FALLS
        totals[total] = (size * size * size >> 13) + 1 + totals[total]
        change = (past[8] + past[7] + past[6] - past[5] - past[4] - past[3]) >> 1
        size = change >> 31 ^ change
        if size > 640:
            size = 640
        total = SLOW_RISES if change > 0 else SLOW_FALLS
        totals[total] = (size * size * size >> 13) + 1 + totals[total]
        size = past[8] - (mean >> 4)
        if size > 640:
            size = 640
        elif size + 640 < 0:
            size = -640
        mean += size
        total = (step >> 1) + _LAGS
        swings[total] = swings[total] + size if step & 1 else size
        past[0] = past[8]
        past = ptr32(int(past) + 4)
    start[_MEAN] = mean


@micropython.viper
def follow_beat(swing: ptr32, echo: ptr32, totals: ptr32):
    """Correlate the hop's swings with the past's, and slide them into it. Give the same words twice.

    A swing is at most 1,280, so a block's total stays below 2**25.
    """
    first = swing[_LAGS]
    second = swing[_LAGS + 1]
    third = swing[_LAGS + 2]
    fourth = swing[_LAGS + 3]
    echo = ptr32(int(echo) + 4 * _ECHOES)
    best = 0
    for index in range(_LAGS):
        mean = swing[0] * first + swing[1] * second + swing[2] * third + swing[3] * fourth
        mean = ((mean - echo[0]) >> 5) + echo[0]
        echo[0] = mean
        swing[0] = swing[4]
        if mean > best and index < _LAGS - 5:  # shorter lags are within one impact
            best = mean
        swing = ptr32(int(swing) + 4)
        echo = ptr32(int(echo) + 4)
    echo[0] += (first * first + second * second + third * third + fourth * fourth - echo[0]) >> 5
    totals[SWING] += echo[0] + 64
    totals[BEAT] += best + 64


@micropython.viper
def follow_zones(zone: ptr32, level: int, levels: ptr32, totals: ptr32):
    """`levels` has the four zones first, and at `level` the frame's scaled and true levels."""
    scale = levels[level + 1] - levels[level]
    start = zone
    for index in range(4):
        level = levels[index] + scale
        if level < _QUIET:
            level = _QUIET
        if zone[0] == 0:
            zone[0] = level
            zone[1] = level
            zone[2] = level
        size = level - zone[0]
        zone[3] = 680 if size > 680 else -680 if size + 680 < 0 else size
        size = level - zone[1] - 85
        if size > 0:
            if size > 425:
                size = 425
            totals[JUMPS] += size
            if index > 1:
                totals[TREBLE_JUMPS] += size
        zone[1] = zone[0]
        zone[0] = level
        size = level - zone[2]
        if size < 0:
            zone[2] += size >> 3
        else:
            zone[2] += 4  # 3.7 dB a second
            totals[HIGH_EXCESS if index else LOW_EXCESS] += size if size < 2550 else 2550
        zone = ptr32(int(zone) + 16)
    size = start[7] + start[15]
    totals[TOGETHER] += size >> 31 ^ size
    size = start[7] - start[15]
    totals[APART] += size >> 31 ^ size
