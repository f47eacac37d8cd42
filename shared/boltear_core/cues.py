"""Cues: what the last second has in common with a rattle on any body. None depends on gain.

After each block of four frames, the other kernels' totals go into a brief and a lasting
running mean. The cues are their logarithms, so a ratio of two is a difference that `mix_features` can take.
"""

import sys

TYPE_CHECKING = False
if not TYPE_CHECKING and sys.implementation.name != "micropython":
    from boltear_core.host import const, micropython, ptr32
else:
    import micropython

TOTALS = const(55)
CUES = const(110)  # the brief means, over 0.2 s, then the lasting ones, over 0.8 s
FIRST_CUE = const(88)  # their place among the levels: after every band, and the context
_BANDS = const(7)
_BANDED_TOTALS = const(35)


@micropython.viper
def average_cues(means: ptr32, cues: ptr32, totals: ptr32):
    """Empty the totals, each below 2**26 in size, into the means, which are in Q4. Copy those to `cues`.

    There, each measure's bands are put in order of size, since which of them ring depends on the body.
    They can be negative, so they are lifted, and none is left too small for a logarithm.
    """
    for index in range(TOTALS):
        total = totals[index] << 4
        totals[index] = 0
        cues[0] = ((total - means[0]) >> 2) + means[0]
        means[0] = cues[0]
        cues[TOTALS] = ((total - means[TOTALS]) >> 4) + means[TOTALS]
        means[TOTALS] = cues[TOTALS]
        means = ptr32(int(means) + 4)
        cues = ptr32(int(cues) + 4)
    start = int(cues) - 4 * TOTALS
    for _ in range(2):
        cues = ptr32(start)
        while int(cues) != start + 4 * _BANDED_TOTALS:
            for last in range(_BANDS):
                mean = cues[last] + 65536
                if mean < 1024:
                    mean = 1024
                index = last
                while index > 0 and cues[index - 1] > mean:
                    cues[index] = cues[index - 1]
                    index -= 1
                cues[index] = mean
            cues = ptr32(int(cues) + 4 * _BANDS)
        start = start + 4 * TOTALS


@micropython.viper
def publish_cues(cues: ptr32, levels: ptr32):
    """Two at a time, since CUES is twice TOTALS."""
    levels = ptr32(int(levels) + 4 * FIRST_CUE)
    end = int(cues) + 4 * CUES
    while int(cues) != end:
        levels[0] = cues[0]
        levels[1] = cues[1]
        cues = ptr32(int(cues) + 8)
        levels = ptr32(int(levels) + 8)
