"""From microphone words to one windowed frame, scaled for the FFT.

In every kernel the two hot pointers come first, because viper keeps only two locals in registers.
Loops end on `!=`, because an address may be negative as an integer.
"""

import sys

TYPE_CHECKING = False
if not TYPE_CHECKING and sys.implementation.name != "micropython":
    from boltear_core.host import const, micropython, ptr32
else:
    import micropython

RATE_HZ = const(20000)
HOP = const(256)
FRAME = const(512)

# The meter: what these kernels measured in the newest hop and frame.
LOWEST = const(0)  # of the hop's unclipped samples
HIGHEST = const(1)
CLIPPED = const(2)  # samples of the hop at full scale
_HOP_SUM = const(3)
_FRAME_SUM = const(4)
EXPONENT = const(5)  # the frame's energy, in squared sample units, is ENERGY * 2**EXPONENT
ENERGY = const(6)  # from 2**28 up to 2**30, or 0 for a constant frame
METER_WORDS = const(7)


@micropython.viper
def take_hop(history: ptr32, words: ptr32, meter: ptr32, shift: int):
    """Slide a hop into `history` (FRAME 16-bit samples). A `shift` below 16 is the microphone's gain."""
    lowest = 32767
    highest = -32768
    clipped = 0
    total = 0
    end = int(history) + 4 * HOP
    while int(history) != end:
        sample = words[0] >> shift
        if sample > highest:
            if sample >= 32767:
                sample = 32767
                clipped += 1
            else:
                highest = sample
        if sample < lowest:
            if sample <= -32768:
                sample = -32768
                clipped += 1
            else:
                lowest = sample
        total += sample
        history[0] = history[HOP]
        history[HOP] = sample
        history = ptr32(int(history) + 4)
        words = ptr32(int(words) + 4)
    meter[LOWEST] = lowest
    meter[HIGHEST] = highest
    meter[CLIPPED] = clipped
    meter[_FRAME_SUM] = meter[_HOP_SUM] + total
    meter[_HOP_SUM] = total


@micropython.viper
def window_frame(frame: ptr32, history: ptr32, hann: ptr32, meter: ptr32) -> int:
    """Remove DC and apply the window. Returns the results' magnitudes, ORed together.

    `hann` is the window's first half in Q14; the second half is one minus it. A sample less the mean is
    below 2**16, so `frame` (Q14) is below 2**30. The mean's nine fractional bits are kept, which quiet
    sound needs.
    """
    mean = meter[_FRAME_SUM] >> 9
    fraction = meter[_FRAME_SUM] & 511
    full_offset = fraction << 5
    bits = 0
    end = int(frame) + 4 * HOP
    while int(frame) != end:
        weight = hann[0]
        offset = (fraction * weight) >> 9
        early = (history[0] - mean) * weight - offset
        late = (16384 - weight) * (history[HOP] - mean) + offset - full_offset
        frame[0] = early
        frame[HOP] = late
        bits = ((early >> 31) ^ early) | bits
        bits = ((late >> 31) ^ late) | bits
        frame = ptr32(int(frame) + 4)
        history = ptr32(int(history) + 4)
        hann = ptr32(int(hann) + 4)
    return bits


@micropython.viper
def normalise_frame(frame: ptr32, bits: int, meter: ptr32):
    """Scale `frame` by a power of two so that its squares sum to between 2**33 and 2**35.

    Scaling by energy rather than by peak gives an impulse and a tone the same precision.
    """
    start = int(frame)
    end = start + 4 * FRAME
    up = 0
    while up < 20 and (bits << up) >> 29 == 0:
        up += 1

    # The top 10 bits of 512 values: their squares sum to between 2**18 and 2**29.
    bits = 20 - up
    energy = 0
    while int(frame) != end:
        a = frame[0] >> bits
        b = frame[1] >> bits
        c = frame[2] >> bits
        d = frame[3] >> bits
        energy = a * a + b * b + c * c + d * d + energy
        frame = ptr32(int(frame) + 16)

    # The FFT's power, doubled, sums to this frame's squares over 32. ENERGY is in those units.
    energy <<= 1
    down = 17
    while down > 11 and energy >> 28 == 0:
        energy <<= 2
        down -= 1
    meter[ENERGY] = energy
    meter[EXPONENT] = 2 * (down - up) - 23

    frame = ptr32(start)
    while int(frame) != end:
        frame[0] = (frame[0] << up) >> down
        frame[1] = (frame[1] << up) >> down
        frame[2] = (frame[2] << up) >> down
        frame[3] = (frame[3] << up) >> down
        frame = ptr32(int(frame) + 16)
