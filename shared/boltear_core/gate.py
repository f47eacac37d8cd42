"""The short-time energy gate. It compares a frame with the running background, so gain does not move it."""

import sys

TYPE_CHECKING = False
if not TYPE_CHECKING and sys.implementation.name != "micropython":
    from boltear_core.host import const, micropython, ptr32
else:
    import micropython

SILENCE = const(8 * 256)  # the level of a frame whose samples stray by about one step

# The gate's state. Levels are log2 of the frame's energy in Q8.
LEVEL = const(0)
RISE = const(1)  # over the background
_BACKGROUND = const(2)  # in Q12; 0 until there has been sound
GATE_WORDS = const(3)


@micropython.viper
def pass_gate(gate: ptr32, level: int, margin: int) -> int:
    """1 if the frame is not silent and is at least `margin` over the background."""
    gate[LEVEL] = level
    gate[RISE] = 0
    if level < SILENCE:
        return 0
    background = gate[_BACKGROUND]
    gap = (level << 4) - background
    if background == 0:
        background = level << 4
    elif gap < 0:
        background += gap >> 1
    else:
        background += 16  # 0.9 dB a second
        gate[RISE] = gap >> 4
    gate[_BACKGROUND] = background
    return int(gate[RISE] >= margin)
