"""Whether the same resonances keep ringing, as they do when a loose part strikes one body again and again.

Frames are summed in blocks of four. That steadies the spectrum, and leaves each later kernel a frame of its
own in which to run. Each writes its measures to the totals that `cues` averages.
"""

import sys

TYPE_CHECKING = False
if not TYPE_CHECKING and sys.implementation.name != "micropython":
    from boltear_core.host import const, micropython, ptr8, ptr32
else:
    import micropython

FIRST_BIN = const(10)
BINS = const(224)  # 0.4 to 9.1 kHz
BANDS = const(7)  # of 32 bins
MARGIN = const(4)  # a bin is compared with neighbours this far away
LEVELS = const(232)  # of the bins and their margins
SHIFTS = const(13)  # of a staged rattle's pattern, in pitch
MOST_DISMISSED = const(6)  # patterns of harmless sounds, which follow those

# Totals with a word for each band.
LINES = const(0)  # how well the spectrum's fine peaks match those of the last half second
NEW_LINES = const(7)  # the same, without the peaks that have been there for some seconds
# Totals with one word. Those between are of `ringing`.
PEAKS = const(35)  # the energy in the pattern's peaks. A resonance makes peaks; an echo makes troughs
TROUGHS = const(36)
SPACING = const(37)  # how well the lower half of the pattern repeats, as an engine's or a voice's does
LOWER_SIZE = const(38)  # the energy in that half
MATCH = const(39)  # with a staged rattle's pattern, at the best pitch
DISMISSED = const(53)  # the same with the likest harmless sound's. It follows `impacts.UNREST`

# `lines` has four words a bin: its height over its neighbours, in 32nds of an octave of power from -64 to
# 80; the running means of that over 8 and 32 blocks, in Q5; and a spare.
_HEIGHT = const(0)
RECENT = const(1)
_SETTLED = const(2)
_SPACINGS = const(21)  # from 4 to 24 bins
SPACING_WORDS = const(22)


@micropython.viper
def add_power(sums: ptr32, power: ptr32, word: int):
    """Add half of a frame's power to the block's, so that four stay below 2**30.

    `word` is the frame's exponent. Their sum follows the bins.
    """
    sums[LEVELS] += word
    power = ptr32(int(power) + 12 * (FIRST_BIN - MARGIN))
    word = int(sums) + 4 * LEVELS  # the end, in its register
    while int(sums) != word:
        sums[0] = (power[0] >> 1) + sums[0]
        sums[1] = (power[3] >> 1) + sums[1]
        sums[2] = (power[6] >> 1) + sums[2]
        sums[3] = (power[9] >> 1) + sums[3]
        sums[4] = (power[12] >> 1) + sums[4]
        sums[5] = (power[15] >> 1) + sums[5]
        sums[6] = (power[18] >> 1) + sums[6]
        sums[7] = (power[21] >> 1) + sums[7]
        sums = ptr32(int(sums) + 32)
        power = ptr32(int(power) + 96)


@micropython.viper
def take_power(sums: ptr32, power: ptr32):
    """Empty the block's power, with a floor over the FFT's rounding, which has a pattern of its own."""
    end = int(sums) + 4 * LEVELS
    while int(sums) != end:
        power[0] = sums[0] + 8
        power[1] = sums[1] + 8
        sums[0] = 0
        sums[1] = 0
        sums = ptr32(int(sums) + 8)
        power = ptr32(int(power) + 8)
    power[0] = sums[0]
    sums[0] = 0


@micropython.viper
def follow_lines(line: ptr32, height: int, level: ptr32, totals: ptr32):
    """Match the block's fine peaks with the past's. `height` is an argument only to get a register.

    Heights are limited, so that one loud tone cannot outweigh many faint modes.
    """
    for band in range(BANDS):
        lines = 0
        new = 0
        end = int(line) + 512
        while int(line) != end:
            height = ((level[4] << 2) - level[0] - level[2] - level[6] - level[8] + 16) >> 5
            if height > 80:
                height = 80
            elif height + 64 < 0:
                height = -64
            recent = line[RECENT] >> 5
            novel = height - (line[_SETTLED] >> 5)
            lines = height * recent + lines
            new = (recent - height + novel) * novel + new
            line[_HEIGHT] = height
            line[RECENT] = (((height << 5) - line[RECENT] + 20) >> 3) + line[RECENT]
            line[_SETTLED] = line[_SETTLED] + novel
            level = ptr32(int(level) + 4)
            line = ptr32(int(line) + 16)
        totals[LINES + band] = lines
        totals[NEW_LINES + band] = new


@micropython.viper
def describe_lines(line: ptr32, other: ptr32, spacing: ptr32, totals: ptr32):
    """The shape of the recent pattern. Give the lines twice. Three spacings are tried in each block.

    A mean is below 2**11.4, so a sum of four products stays below 2**25.
    """
    start = int(line)
    peaks = 64
    troughs = 64
    for half in range(2):
        end = int(line) + 8 * BINS
        while int(line) != end:
            mean = line[RECENT] >> 5
            if mean > 0:
                peaks = mean * mean + peaks
            else:
                troughs = mean * mean + troughs
            line = ptr32(int(line) + 16)
        if half == 0:
            totals[LOWER_SIZE] = peaks + troughs
    totals[PEAKS] = peaks
    totals[TROUGHS] = troughs

    end = start + 8 * BINS
    for _ in range(3):
        tried = spacing[_SPACINGS] + 1 if spacing[_SPACINGS] < _SPACINGS - 1 else 0
        spacing[_SPACINGS] = tried
        line = ptr32(start)
        other = ptr32(((tried + 4) << 4) + start)
        total = 0
        while int(line) != end:
            total = (
                (line[1] * other[1] + line[5] * other[5] + line[9] * other[9] + line[13] * other[13]) >> 10
            ) + total
            line = ptr32(int(line) + 64)
            other = ptr32(int(other) + 64)
        spacing[tried] = total
    total = 0
    for tried in range(_SPACINGS):
        if spacing[tried] > total:
            total = spacing[tried]
    totals[SPACING] = total + 64


@micropython.viper
def match_pattern(line: ptr32, weight: ptr8, matches: ptr32, totals: ptr32, rows: int):
    """Correlate the block's heights with each row of weights, in which 128 is nought.

    The rows are a staged rattle's pattern at SHIFTS pitches, and then any harmless sounds'. Each has its own
    running mean in `matches`, so that chance agreements with several do not add up.
    """
    start = line
    end = int(line) + 16 * BINS
    offset = 0
    while int(line) != end:
        offset = line[0] + line[4] + line[8] + line[12] + offset
        line = ptr32(int(line) + 64)
    best = 0
    for row in range(rows):
        line = start
        total = 0 - (offset << 7)
        while int(line) != end:
            total = (
                line[0] * weight[0]
                + line[4] * weight[1]
                + line[8] * weight[2]
                + line[12] * weight[3]
                + line[16] * weight[4]
                + line[20] * weight[5]
                + line[24] * weight[6]
                + line[28] * weight[7]
                + total
            )
            line = ptr32(int(line) + 128)
            weight = ptr8(int(weight) + 8)
        total = ((total - matches[row]) >> 2) + matches[row]
        matches[row] = total
        if total > best:
            best = total
        if row == SHIFTS - 1:
            totals[MATCH] = best + 64
            best = 0
    totals[DISMISSED] = best + 64
