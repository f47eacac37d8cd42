"""A sound's signature: which way its spectrum slopes at each of 224 bins, from 0.7 to 9.4 kHz.

Signs ignore gain and a microphone's colouring. A bin counts by how far it stands over its own running
background, so a steady machine's lines leave no mark, and nor does the calm after a short rattle.
"""

import sys

from boltear_core.events import ACTIVE, BEGAN, LAPSED
from boltear_core.framing import ENERGY, EXPONENT
from boltear_core.gate import LEVEL, SILENCE

TYPE_CHECKING = False
if not TYPE_CHECKING and sys.implementation.name != "micropython":
    from boltear_core.host import const, micropython, ptr32
else:
    import micropython

_FIRST_BIN = const(17)
_BINS = const(224)

# Sums are a word a bin, of signed weights up to 2**10 a frame, and then these two.
_SQUARES = const(224)  # of all those weights, each over 32
_LEVEL = const(225)  # of what stood over the background, in the gate's units, averaged by those squares
SUMS_WORDS = const(226)

# The background is a word a bin, log2 of power in Q16, and then these two.
AGE = const(224)  # hops in the event's present segment; 0 between events
LEAD = const(225)  # hops by which the first segment starts before its event
BACKGROUND_WORDS = const(226)

# A signature is two bits a bin, 1 for rising and 3 for falling, and then these three.
SIGN_WORDS = const(14)
STRENGTH = const(14)  # the mean size of the sums: it grows with the sound's length and its margin over noise
PATTERN = const(15)  # 16 times their squares over what chance would give; about 16 for noise
LOUDNESS = const(16)
SIGNATURE_WORDS = const(17)

_LEAST_PATTERN = const(26)  # under this the sound has no resonances, and all its signs are 0
_SEGMENT_HOPS = const(113)  # which a clip always holds
_LULL_HOPS = const(8)  # this long after an event's last evidence, what is heard is background


@micropython.viper
def add_frame(power: ptr32, background: ptr32, sums: ptr32, meter: ptr32, gate: ptr32, tracker: ptr32):
    """Add a frame's slopes to `sums`.

    Between events they fade in 0.8 s, so they hold a rattle by the time that a detector has made up its
    mind. A segment's stay below 2**18, and its squares below 2**26.
    """
    if gate[int(LEVEL)] < int(SILENCE):
        return
    idle = 1 - tracker[int(ACTIVE)]
    lull = 0 if idle else int(tracker[int(LAPSED)] > _LULL_HOPS)
    scale = meter[int(EXPONENT)] + 63  # keeps every level above 0
    power = ptr32(int(power) + 12 * (_FIRST_BIN - 1))
    squares = 0
    excess = 0
    for index in range(_BINS):
        level = (power[6] if power[6] > power[0] else power[0]) | 1
        octave = 30  # move the top bit to bit 29; the bits below it then serve as the logarithm's fraction
        while level >> 25 == 0:
            level <<= 4
            octave -= 4
        while level >> 29 == 0:
            level <<= 1
            octave -= 1
        level = ((octave + scale) << 16) + (level >> 13)
        if background[index] == 0:
            background[index] = level - (4 << 16)  # a rattle may be going on already
        level = (level - background[index]) >> 8
        if idle | lull:
            background[index] += level  # over 3.3 s
        if idle:
            sums[index] -= (sums[index] + 32) >> 6
        if level > 256 and lull == 0:  # the weight is what lies from 3 to 15 dB over the background
            level = level - 256 if level < 1280 else 1024
            sums[index] += level if power[6] > power[0] else 0 - level
            squares += (level * level) >> 10
            excess += power[3]
        power = ptr32(int(power) + 12)

    if idle:
        sums[_SQUARES] -= sums[_SQUARES] >> 5
    sums[_SQUARES] += squares
    level = gate[int(LEVEL)]
    excess = 2 * excess + 4096
    while excess < meter[int(ENERGY)]:
        excess += excess >> 3
        level -= 43  # log2(9 / 8) in Q8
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
    """Empty `recent` into `whole`, of which `keep` sixteenths stay. With 15, that is under 2**22."""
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
            if value * value > squares // (5 * _BINS) and pattern >= _LEAST_PATTERN:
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
