"""Whether the level jumps and dies away, as it does with each impact, and how regularly.

These kernels add their measures to the totals that `cues` averages. The envelope's levels are
log2 of amplitude in Q8, so 43 is 1 dB.
"""

import sys

TYPE_CHECKING = False
if not TYPE_CHECKING and sys.implementation.name != "micropython":
    from boltear_core.host import const, micropython, ptr32
else:
    import micropython

# Their totals follow those of `resonances`.
RISES = const(40)  # the envelope's steps up, cubed. An impact rises at once and falls slowly
FALLS = const(41)
SLOW_RISES = const(42)  # the same over 5 ms, which a crackle is too short for
SLOW_FALLS = const(43)
SWING = const(44)  # the envelope's variance
BEAT = const(45)  # how well it repeats, after 19 to 205 ms
UNREST = const(52)  # how far the level has moved in 0.2 s. It comes after the totals of `response`
EVEN_FALLS = const(54)  # SLOW_FALLS, but no more than their mean in the last 0.2 s

STEPS = const(8)  # of the envelope in a hop, 1.6 ms each
PAST_WORDS = const(17)  # the last hop's envelope, this one's, and its running mean in Q4
_MEAN = const(16)
_LAGS = const(64)
BEAT_WORDS = const(133)  # 64 past swings of 3.2 ms and 4 new ones; then a mean product for each lag, and 0
_ECHOES = const(68)
_BINS = const(224)  # as in `resonances`
_EXPONENTS = const(8)  # words past them: the sum of a block's four exponents
BLOCKS = const(4)  # whose levels are kept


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
def follow_level(level: ptr32, blocks: ptr32, totals: ptr32):
    """Compare a block's level with that of the fourth before it. Changes are limited to 9 dB.

    It is the mean of the bins' levels, so a tone or a brief tick moves it little. It is lifted above nought,
    which stands for a block not yet heard.
    """
    end = int(level) + 4 * _BINS
    total = 0
    while int(level) != end:
        total = level[4] + level[5] + level[6] + level[7] + total
        level = ptr32(int(level) + 16)
    total = total // _BINS + (level[_EXPONENTS] << 6) + 65536
    change = total - blocks[0] if blocks[0] else 0
    size = change >> 31 ^ change
    totals[UNREST] = (size if size < 768 else 768) + 8
    for block in range(BLOCKS - 1):
        blocks[block] = blocks[block + 1] if blocks[block + 1] else total
    blocks[BLOCKS - 1] = total


@micropython.viper
def limit_falls(totals: ptr32, usual: int):
    """A rattle's falls fill every block alike. A clock's crowd into a few, and lose most to this limit."""
    totals[EVEN_FALLS] = (totals[SLOW_FALLS] if totals[SLOW_FALLS] < usual else usual) + 1
