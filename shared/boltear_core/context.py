"""Context features: how the last tenth of a second or so has sounded. None depends on gain.

One frame cannot tell a rattle from any other bright sound. Over several, a rattle keeps ringing the same
resonances, and jumps in level with each impact.
"""

import sys

TYPE_CHECKING = False
if not TYPE_CHECKING and sys.implementation.name != "micropython":
    from boltear_core.host import const, micropython, ptr32
else:
    import micropython

# Four zones of the spectrum, from 0.7 to 9.4 kHz.
ZONES = const(4)
FIRST_BIN = const(17)
ZONE_BINS = const(56)

# The context is a row of words for each zone, then one for the three upper zones together.
ROW_WORDS = const(9)
MODES = const(0)  # how well the spectrum's fine peaks match the target's
RING = const(1)  # how well they match those of the frames just before
RISE = const(2)  # level over the running background
FLUX = const(3)  # change of level from frame to frame
SHARE = const(4)  # level against the whole frame's
_MODES_NOW = const(5)
_RING_NOW = const(6)
_BACKGROUND = const(7)
_LAST_LEVEL = const(8)
MODES_BRIEF = const(36)  # MODES of all zones, over half the time
IMPULSIVENESS = const(37)  # how much the change of level itself changes
ATTACK = const(38)  # how much more often the level falls than rises: impacts rise at once and die slowly
LULL = const(39)  # level under its recent peak, which is deep between separate knocks
_LAST_CHANGE = const(40)
_PEAK = const(41)
CONTEXT_WORDS = const(42)

_QUIET = const(6 * 256)  # lower levels are rounding noise, and count as this
_MAX_CHANGE = const(2 * 256)  # so that one loud start does not outweigh many small impacts


@micropython.viper
def match_peaks(power: ptr32, slopes: ptr32, modes: ptr32, context: ptr32):
    """Correlate the sign of the spectrum's slope at each bin with the target's, and with the recent past's.

    Signs ignore gain and a microphone's colouring, and one loud tone can sway only a few of them.
    `slopes` is their running mean in Q8. `modes` has a length of 256, so its sum is below 2**12.
    """
    power = ptr32(int(power) + 12 * (FIRST_BIN - 1))
    for _ in range(ZONES):
        match = 0
        ring = 0
        end = int(slopes) + 4 * ZONE_BINS
        while int(slopes) != end:
            past = slopes[0]
            if power[6] > power[0]:
                match = modes[0] + match
                ring += past
                slopes[0] = ((256 - past) >> 3) + past
            elif power[6] < power[0]:
                match -= modes[0]
                ring -= past
                slopes[0] = ((-249 - past) >> 3) + past
            else:
                slopes[0] = past - (past >> 3)
            power = ptr32(int(power) + 12)
            slopes = ptr32(int(slopes) + 4)
            modes = ptr32(int(modes) + 4)
        context[_MODES_NOW] = match
        context[_RING_NOW] = ring >> 2
        context = ptr32(int(context) + 4 * ROW_WORDS)


@micropython.viper
def follow_context(row: ptr32, levels: ptr32, count: int):
    """Update the context, whose first `row` is given, and copy it to `levels` for the features to use.

    `levels` holds `count` bands, the zones first, then the frame's level on their scale and its true level.
    """
    context = row
    frame_level = levels[count]
    scale = levels[count + 1] - frame_level
    match = 0
    upper_level = 0
    upper_change = 0
    for zone in range(ZONES):
        level = levels[zone] + scale
        if level < _QUIET:
            level = _QUIET
        if row[_LAST_LEVEL] == 0:
            row[_LAST_LEVEL] = level
            row[_BACKGROUND] = level
            row[SHARE] = levels[zone] - frame_level
        change = level - row[_LAST_LEVEL]
        if change > _MAX_CHANGE:
            change = _MAX_CHANGE
        elif change + _MAX_CHANGE < 0:
            change = 0 - _MAX_CHANGE
        rise = level - row[_BACKGROUND]
        row[_BACKGROUND] += rise >> 3 if rise < 0 else 4
        row[_LAST_LEVEL] = level
        row[MODES] += (row[_MODES_NOW] - row[MODES]) >> 3
        row[RING] += (row[_RING_NOW] - row[RING]) >> 3
        row[RISE] += (rise - row[RISE]) >> 3
        row[FLUX] += ((change if change > 0 else 0 - change) - row[FLUX]) >> 3
        row[SHARE] += (levels[zone] - frame_level - row[SHARE]) >> 2
        match += row[_MODES_NOW]
        if zone:
            upper_level += level
            upper_change += change
        row = ptr32(int(row) + 4 * ROW_WORDS)

    row = context
    change = upper_change - row[_LAST_CHANGE]
    row[_LAST_CHANGE] = upper_change
    row[_PEAK] = upper_level if upper_level + 64 > row[_PEAK] else row[_PEAK] - 64
    row[MODES_BRIEF] += (match - row[MODES_BRIEF]) >> 2
    row[IMPULSIVENESS] += ((change if change > 0 else 0 - change) - row[IMPULSIVENESS]) >> 4
    row[ATTACK] += ((1024 if upper_change < 0 else -1024) - row[ATTACK]) >> 4
    row[LULL] += (((row[_PEAK] - upper_level) >> 2) - row[LULL]) >> 3
    for index in range(LULL + 1):
        levels[count + 2 + index] = row[index]
