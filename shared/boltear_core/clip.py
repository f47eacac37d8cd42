"""The last 1.5 s of sound, as a ring of adaptive differential PCM at four bits a sample.

Its predictor has two taps that adapt, because a fixed one suits speech and not ringing steel. Each block
of eight hops starts with the coder's state, so a clip can start at any block.
"""

import sys

TYPE_CHECKING = False
if not TYPE_CHECKING and sys.implementation.name != "micropython":
    from boltear_core.host import const, micropython, ptr32
else:
    import micropython
if TYPE_CHECKING:
    from typing import Any

# The coder's state. All zeros is a fit start.
_LAST = const(0)  # the last two samples as decoded, in Q3
_BEFORE = const(1)
_LAST_TAP = const(2)  # in Q8, from -2 to 2
_BEFORE_TAP = const(3)
_STEP = const(4)  # in Q8
STATE_WORDS = const(5)
# On the node, these follow it.
CURSOR = const(5)  # the ring's next hop
FILLED = const(6)  # hops since it was emptied, up to RING_HOPS
CODER_WORDS = const(7)

BLOCK_HOPS = const(8)
HOP_WORDS = const(32)
BLOCK_WORDS = const(261)
RING_HOPS = const(120)
RING_BYTES = const(15_660)

# By a code's size, the next step in 32nds of this one.
GROWTH: "Any" = b"\x1e\0\0\0\x1e\0\0\0\x1f\0\0\0\x20\0\0\0\x22\0\0\0\x25\0\0\0\x2a\0\0\0\x3a\0\0\0"


@micropython.viper
def next_place(ring: ptr32, coder: ptr32) -> int:
    """Move on by a hop, and return the word of `ring` at which its codes go."""
    cursor = coder[CURSOR]
    coder[CURSOR] = cursor + 1 if cursor < RING_HOPS - 1 else 0
    if coder[FILLED] < RING_HOPS:
        coder[FILLED] += 1
    block = (cursor >> 3) * BLOCK_WORDS
    if cursor & 7 == 0:
        for index in range(STATE_WORDS):
            ring[block + index] = coder[index]
    return block + STATE_WORDS + (cursor & 7) * HOP_WORDS


@micropython.viper
def code_hop(coder: ptr32, history: ptr32, ring: ptr32, place: int, growth: ptr32, decoding: int):
    """Code the newer hop of `history` into `ring` at `place`, or with `decoding` the other way.

    Samples stay within 2**18 and taps within 2**10, so a prediction's products are below 2**29.
    """
    step = coder[_STEP]
    for index in range(256):
        last = coder[_LAST]
        value = (last * coder[_LAST_TAP] + coder[_BEFORE] * coder[_BEFORE_TAP]) >> 8
        if step < 128:
            step = 128
        elif step >> 21:
            step = 1 << 21
        word = place + (index >> 3)
        shift = (index & 7) << 2
        if decoding:
            code = ring[word] >> shift
        else:
            error = (history[256 + index] << 3) - value
            code = ((error >> 31 ^ error) << 5) // step
            code = (code if code < 7 else 7) | (error >> 31 & 8)
            ring[word] = (ring[word] if shift else 0) | code << shift
        error = ((2 * (code & 7) + 1) * step + 32) >> 6
        step = (step * growth[code & 7]) >> 5
        negative = 0 - (code >> 3 & 1)
        value += (error ^ negative) - negative
        if (value >> 31 ^ value) >> 18:
            value = value >> 31 ^ 0x3FFFF
        coder[_LAST_TAP] += (last >> 31 ^ negative) | 1
        coder[_BEFORE_TAP] += (coder[_BEFORE] >> 31 ^ negative) | 1
        coder[_BEFORE] = last
        coder[_LAST] = value
        if decoding:
            history[256 + index] = value >> 3
    coder[_STEP] = step
    for index in range(_LAST_TAP, _STEP):
        if (coder[index] >> 31 ^ coder[index]) >> 9:
            coder[index] = coder[index] >> 31 ^ 511
