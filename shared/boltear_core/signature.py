"""A sound's signature: which way its spectrum slopes at each of 224 bins, from 0.7 to 9.4 kHz.

Signs ignore gain and a microphone's colouring. A bin counts by how far it stands over its own running
background, so a steady machine's lines leave no mark, and nor does the calm after a short rattle.
Four frames are pooled into each spectrum, which steadies the noise and quarters the work.
"""

import sys

from boltear_core.events import ACTIVE, BEGAN, LAPSED
from boltear_core.framing import EXPONENT
from boltear_core.gate import LEVEL, SILENCE

TYPE_CHECKING = False
if not TYPE_CHECKING and sys.implementation.name != "micropython":
    from boltear_core.host import const, micropython, ptr8, ptr32
else:
    import micropython
if TYPE_CHECKING:
    from typing import Any

_FIRST_BIN = const(17)
_BINS = const(224)

# Sums are a word a bin, of signed weights up to 2**11 a spectrum, and then these two.
_SQUARES = const(224)  # of all those weights, each over 32
_LEVEL = const(225)  # of what stood over the background, in the gate's units, averaged by those squares
SUMS_WORDS = const(226)

# The background is a word a bin, log2 of power in Q16, and then these.
AGE = const(224)  # hops in the event's present segment; 0 between events
LEAD = const(225)  # hops by which the first segment starts before its event
_POOLED = const(226)  # frames
_POOL_EXPONENT = const(227)  # the loudest one's
_POOL = const(228)  # their power on its scale, from the bin before the first; it sums to less than 2**31
_POOL_WORDS = const(228)
BACKGROUND_WORDS = const(456)

# A signature is two bits a bin, 1 for rising and 3 for falling, and then these three.
SIGN_WORDS = const(14)
STRENGTH = const(14)  # the mean size of the sums: it grows with the sound's length and its margin over noise
PATTERN = const(15)  # 16 times their squares over what chance would give; about 16 for noise
LOUDNESS = const(16)
SIGNATURE_WORDS = const(17)

LEAST_PATTERN = const(24)  # under this the sound has no resonances, and all its signs are 0
_LEAST_RISE = const(128)  # a weight is what lies from 1.5 to 13.5 dB over the background
_MOST_RISE = const(_LEAST_RISE + 1024)
_SEGMENT_HOPS = const(113)  # which a clip always holds
_LULL_HOPS = const(8)  # this long after an event's last evidence, what is heard is background

# By a byte, its logarithm in Q5: the place of its top bit, and the bits below that as the fraction.
LOGS: "Any" = b"\0" + bytes(32 * top + (rest << 5 >> top) for top in range(8) for rest in range(1 << top))


@micropython.viper
def pool_frame(pool: ptr32, power: ptr32, meter: ptr32, gate: ptr32) -> int:
    """Add a frame's power to the background's `pool`. Returns 1 if it is the fourth."""
    if gate[int(LEVEL)] < int(SILENCE):
        return 0
    exponent = meter[int(EXPONENT)]
    pooled = pool[_POOLED] & 3
    older = exponent - pool[_POOL_EXPONENT] if pooled else 31  # each side's shift
    newer = 0
    if older < 0:
        newer = 0 - older if older > -31 else 31
        older = 0
    else:
        older = older if older < 31 else 31
        pool[_POOL_EXPONENT] = exponent
    pool[_POOLED] = pooled + 1
    pool = ptr32(int(pool) + 4 * _POOL)
    power = ptr32(int(power) + 12 * (_FIRST_BIN - 1))
    end = int(pool) + 4 * _POOL_WORDS
    while int(pool) != end:
        pool[0] = (pool[0] >> older) + (power[0] >> newer)
        pool[1] = (pool[1] >> older) + (power[3] >> newer)
        pool[2] = (pool[2] >> older) + (power[6] >> newer)
        pool[3] = (pool[3] >> older) + (power[9] >> newer)
        pool = ptr32(int(pool) + 16)
        power = ptr32(int(power) + 48)
    return int(pooled == 3)


@micropython.viper
def add_slopes(level: int, background: ptr32, sums: ptr32, tracker: ptr32, logs: ptr8):
    """Add the pool's slopes to `sums`. `level` is a working value, and an argument only to get a register.

    Between events they fade in 0.8 s, so they hold a rattle by the time that a detector has made up its
    mind. A segment's stay below 2**17, and its squares below 2**26.
    """
    idle = 1 - tracker[int(ACTIVE)]
    lull = 0 if idle else int(tracker[int(LAPSED)] > _LULL_HOPS)
    exponent = background[_POOL_EXPONENT]
    scale = (exponent + 64) << 8  # keeps every level above 0
    learning = (idle | lull) << 2  # the background moves by this many 256ths, which is over 3.3 s
    counting = lull - 1  # as a mask
    if background[0] == 0:  # it starts four octaves low, as a rattle may be going on already
        scale -= 4 << 8
        learning = 256
    squares = 0
    excess = 1
    end = int(sums) + 4 * _BINS
    power = ptr32(int(background) + 4 * _POOL)
    while int(sums) != end:
        level = power[2] if power[2] > power[0] else power[0]
        if level >> 18:
            down = (23 if level >> 27 else 19) if level >> 22 else 14
        else:
            down = 10 if level >> 13 else 5 if level >> 8 else 0
        level = (((down << 5) + logs[level >> down]) << 3) + scale - (background[0] >> 8)
        background[0] = level * learning + background[0]
        if idle:
            sums[0] = sums[0] - ((sums[0] + 8) >> 4)
        if (_LEAST_RISE - level & counting) >> 31:
            level = (level - _LEAST_RISE) << 1 if level < _MOST_RISE else 2048
            sums[0] = (level if power[2] > power[0] else 0 - level) + sums[0]
            squares += (level * level) >> 10
            excess += power[1]
        background = ptr32(int(background) + 4)
        sums = ptr32(int(sums) + 4)
        power = ptr32(int(power) + 4)

    sums = ptr32(end - 4 * _BINS)
    if idle:
        sums[_SQUARES] -= sums[_SQUARES] >> 3
    sums[_SQUARES] += squares
    exponent -= 1  # a frame's energy is twice its power, and here are four
    while excess >> 8:
        excess >>= 1
        exponent += 1
    level = (exponent << 8) + (logs[excess] << 3) + 16  # which makes up for what the table rounds down
    total = (sums[_SQUARES] >> 6) + 1
    sums[_LEVEL] += ((level - sums[_LEVEL]) * (squares >> 6) + (total >> 1)) // total


@micropython.viper
def count_segment(background: ptr32, tracker: ptr32) -> int:
    """Count a hop. Returns 1 if it completes a segment of an event."""
    if tracker[int(ACTIVE)] == 0:
        return 0
    background[AGE] = (background[AGE] if background[AGE] else tracker[int(BEGAN)] + background[LEAD]) + 1
    return int(background[AGE] > _SEGMENT_HOPS)


@micropython.viper
def move_sums(whole: ptr32, recent: ptr32, keep: int):
    """Empty `recent` into `whole`, of which `keep` sixteenths stay. With 15, that is under 2**21."""
    for index in range(_BINS):
        whole[index] = ((whole[index] * keep) >> 4) + recent[index]
        recent[index] = 0
    whole[_SQUARES] = ((whole[_SQUARES] >> 8) * keep * keep) + recent[_SQUARES]
    total = (whole[_SQUARES] >> 12) + 1
    level = whole[_LEVEL] if keep else recent[_LEVEL]
    whole[_LEVEL] = level + (recent[_LEVEL] - level) * (recent[_SQUARES] >> 12) // total
    recent[_SQUARES] = 0


@micropython.viper
def sign(sums: ptr32, signature: ptr32):
    """Bins under 0.45 of the sums' root mean square get no sign."""
    size = 0
    for index in range(_BINS):
        size += sums[index] if sums[index] > 0 else 0 - sums[index]
    down = 5
    while size >> down >> 13:  # so that the squares sum to less than 2**27
        down += 1
    squares = 0
    for index in range(_BINS):
        squares += (sums[index] >> down) * (sums[index] >> down)
    pattern = (squares << 4) // ((sums[_SQUARES] >> (2 * down - 10)) + 1)
    for word in range(SIGN_WORDS):
        signs = 0
        for place in range(16):
            value = sums[(word << 4) + place] >> down
            if value * value > squares // (5 * _BINS) and pattern >= LEAST_PATTERN:
                signs |= (1 if value > 0 else 3) << (place << 1)
        signature[word] = signs
    signature[STRENGTH] = size // _BINS
    signature[PATTERN] = pattern
    signature[LOUDNESS] = sums[_LEVEL]


@micropython.viper
def likeness(first: ptr32, second: ptr32) -> int:
    """About the correlation of two signatures, in per cent. Two without resonances are alike."""
    signed = 0
    agreed = 0
    for index in range(_BINS):
        one = first[index >> 4] >> ((index & 15) << 1)
        other = second[index >> 4] >> ((index & 15) << 1)
        signed += (one & 1) + (other & 1)
        if one & other & 1:
            agreed += 1 - ((one ^ other) & 2)
    return 200 * agreed // signed if signed else 100
