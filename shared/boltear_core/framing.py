"""From microphone words to one windowed frame, scaled for the FFT.

All kernels are shaped by viper's code generator. Only a function's first two locals live in registers, so
the hottest values come first. A chain such as `a + b + c` costs 4 cycles a term, where a new statement costs
13 and a loop 25 a turn, so short loops are unrolled. Loops end on `!=`: an address may be negative.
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
PEAK = const(0)  # the hop's magnitudes, ORed together
CLIPPED = const(1)  # samples of the hop at full scale
EXPONENT = const(2)  # the frame's energy, in squared sample units, is ENERGY * 2**EXPONENT
ENERGY = const(3)  # from 2**28 up to 2**30, or less for a silent frame
_HOP_SUM = const(4)
_FRAME_SUM = const(5)
_FRAME_PEAK = const(6)
METER_WORDS = const(7)


@micropython.viper
def take_hop(newer: ptr32, words: ptr32, meter: ptr32, shift: int):
    """Slide a hop into the history of FRAME 16-bit samples. A `shift` below 16 is the microphone's gain."""
    older = newer
    end = int(newer) + 4 * FRAME
    newer = ptr32(end - 4 * HOP)
    total = 0
    peak = 0
    while int(newer) != end:
        older[0] = newer[0]
        older[1] = newer[1]
        older[2] = newer[2]
        older[3] = newer[3]
        newer[0] = words[0] >> shift
        newer[1] = words[1] >> shift
        newer[2] = words[2] >> shift
        newer[3] = words[3] >> shift
        total = newer[0] + newer[1] + newer[2] + newer[3] + total
        peak = (
            (newer[0] >> 31 ^ newer[0])
            | (newer[1] >> 31 ^ newer[1])
            | (newer[2] >> 31 ^ newer[2])
            | (newer[3] >> 31 ^ newer[3])
            | peak
        )
        older = ptr32(int(older) + 16)
        newer = ptr32(int(newer) + 16)
        words = ptr32(int(words) + 16)

    clipped = 0
    if peak >= 32767:  # only then can a sample be at full scale
        peak = 32767
        total = 0
        newer = older
        while int(newer) != end:
            if (newer[0] >> 31 ^ newer[0]) >= 32767:
                newer[0] = newer[0] >> 31 ^ 32767
                clipped += 1
            total += newer[0]
            newer = ptr32(int(newer) + 4)
    meter[CLIPPED] = clipped
    meter[_FRAME_PEAK] = meter[PEAK] | peak
    meter[PEAK] = peak
    meter[_FRAME_SUM] = meter[_HOP_SUM] + total
    meter[_HOP_SUM] = total


@micropython.viper
def window_frame(history: ptr32, hann: ptr32, frame: ptr32, meter: ptr32) -> int:
    """Fill `frame` with the history, less its mean, windowed. Returns how many fractional bits it has.

    A sample less the mean, with as many fractional bits as fit, is below 2**18, and `hann` is Q12.
    Quiet sound needs those bits: a whole-numbered mean would leave DC far above the bands' floor.
    """
    up = 9
    while (meter[_FRAME_PEAK] << up) >> 17:
        up -= 1
    mean = ((meter[_FRAME_SUM] << 1 >> (9 - up)) + 1) >> 1
    for quarter in range(4):  # interleaved, as spectrum.transform wants them
        out = ptr32((quarter << 3) + int(frame))
        end = int(history) + FRAME
        while int(history) != end:
            out[0] = ((history[0] << up) - mean) * hann[0]
            out[1] = ((history[1] << up) - mean) * hann[1]
            out[8] = ((history[2] << up) - mean) * hann[2]
            out[9] = ((history[3] << up) - mean) * hann[3]
            out[16] = ((history[4] << up) - mean) * hann[4]
            out[17] = ((history[5] << up) - mean) * hann[5]
            out[24] = ((history[6] << up) - mean) * hann[6]
            out[25] = ((history[7] << up) - mean) * hann[7]
            history = ptr32(int(history) + 32)
            hann = ptr32(int(hann) + 32)
            out = ptr32(int(out) + 128)
    return up + 12


@micropython.viper
def normalise_frame(frame: ptr32, value: int, meter: ptr32):
    """Scale `frame`, of `value` fractional bits, so that its squares sum to between 2**33 and 2**35.

    Scaling by energy rather than by peak gives an impulse and a tone the same precision.
    """
    fraction_bits = value
    start = frame
    end = int(frame) + 4 * FRAME

    # Sum the squares of the top bits. The window keeps the first sum below 2**30. One below 2**16 is too
    # coarse, and leaves room for five more bits.
    down = 19
    while True:
        energy = 0
        frame = start
        while int(frame) != end:
            value = frame[0] >> down
            energy = value * value + energy
            value = frame[1] >> down
            energy = value * value + energy
            value = frame[2] >> down
            energy = value * value + energy
            value = frame[3] >> down
            energy = value * value + energy
            frame = ptr32(int(frame) + 16)
        if energy >> 16 or down == 4:
            break
        down -= 5

    # The FFT's power, doubled, sums to the scaled frame's squares over 32. ENERGY is in those units.
    energy >>= 1
    down -= 2
    while down > 0 and energy >> 28 == 0:
        energy <<= 2
        down -= 1
    meter[ENERGY] = energy
    meter[EXPONENT] = 2 * (down - fraction_bits) + 5

    frame = start
    value = down
    half = 1 << down >> 1  # truncating instead would add up to a false DC
    while int(frame) != end:
        frame[0] = (frame[0] + half) >> value
        frame[1] = (frame[1] + half) >> value
        frame[2] = (frame[2] + half) >> value
        frame[3] = (frame[3] + half) >> value
        frame[4] = (frame[4] + half) >> value
        frame[5] = (frame[5] + half) >> value
        frame[6] = (frame[6] + half) >> value
        frame[7] = (frame[7] + half) >> value
        frame = ptr32(int(frame) + 32)
