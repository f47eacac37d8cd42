"""The power spectrum of a normalised frame: a 256-point complex FFT, unpacked into 257 real-signal bins."""

import sys

TYPE_CHECKING = False
if not TYPE_CHECKING and sys.implementation.name != "micropython":
    from boltear_core.host import const, micropython, ptr32
else:
    import micropython

BINS = const(257)


@micropython.viper
def transform(x: ptr32, y: ptr32, run: ptr32):
    """Radix-4 FFT of the 256 (real, imaginary) pairs in `x`, in four stages to `y` and back.

    Pairs are kept with the four quarters interleaved: pair 64 q + i is at place 4 i + q. Then a butterfly
    reads four neighbours and writes every fourth place, and all offsets fit in a Cortex-M0's loads.
    A `run` is butterflies that share their twiddles: their length in bytes, the byte offset of their first
    output, and three Q12 cosines and sines.

    Each stage halves its output, which keeps the sum of squares below 2**35. So a butterfly's sums are
    below 2**18.5, and their products with the twiddles are below 2**30.5.
    """
    source = int(x)
    target = int(y)
    for _ in range(4):
        x = ptr32(source)
        while int(x) != source + 2048:
            stop = run[0] + int(x)
            y = ptr32(run[1] + target)
            sin1 = run[3]
            if sin1:
                cos1 = run[2]
                cos2 = run[4]
                sin2 = run[5]
                cos3 = run[6]
                sin3 = run[7]
                while int(x) != stop:
                    re1 = x[0] + x[3] - x[4] - x[7]
                    im1 = x[1] - x[2] - x[5] + x[6]
                    re2 = x[0] - x[2] + x[4] - x[6]
                    im2 = x[1] - x[3] + x[5] - x[7]
                    re3 = x[0] - x[3] - x[4] + x[7]
                    im3 = x[1] + x[2] - x[5] - x[6]
                    y[0] = (x[0] + x[2] + x[4] + x[6]) >> 1
                    y[1] = (x[1] + x[3] + x[5] + x[7]) >> 1
                    y[8] = (re1 * cos1 + im1 * sin1) >> 13
                    y[9] = (im1 * cos1 - re1 * sin1) >> 13
                    y[16] = (re2 * cos2 + im2 * sin2) >> 13
                    y[17] = (im2 * cos2 - re2 * sin2) >> 13
                    y[24] = (re3 * cos3 + im3 * sin3) >> 13
                    y[25] = (im3 * cos3 - re3 * sin3) >> 13
                    x = ptr32(int(x) + 32)
                    y = ptr32(int(y) + 128)
            else:  # a third of all butterflies have no turn to make
                while int(x) != stop:
                    y[0] = (x[0] + x[2] + x[4] + x[6]) >> 1
                    y[1] = (x[1] + x[3] + x[5] + x[7]) >> 1
                    y[8] = (x[0] + x[3] - x[4] - x[7]) >> 1
                    y[9] = (x[1] - x[2] - x[5] + x[6]) >> 1
                    y[16] = (x[0] - x[2] + x[4] - x[6]) >> 1
                    y[17] = (x[1] - x[3] + x[5] - x[7]) >> 1
                    y[24] = (x[0] - x[3] - x[4] + x[7]) >> 1
                    y[25] = (x[1] + x[2] - x[5] - x[6]) >> 1
                    x = ptr32(int(x) + 32)
                    y = ptr32(int(y) + 128)
            run = ptr32(int(run) + 32)
        source, target = target, source


@micropython.viper
def unpack_power(re: int, im: int, row: ptr32, pairs: ptr32, power: ptr32):
    """Write each bin's power as three words: whole, its bits from 14 up, and its low 14 bits.

    Each pair is replaced by its bin's real and imaginary parts, conjugated from bin 128 up.
    A `row` serves bins k and 256 - k: the byte offsets of their pairs, then a Q12 cosine and sine.
    Dropping three bits of amplitude leaves the bins summing to less than 2**29, the end bins at half weight.
    `re` and `im` are working values, and arguments only so that they get the registers.
    """
    rising = power
    falling = ptr32(int(power) + 12 * (BINS - 1))
    end = int(row) + 16 * 129
    while int(row) != end:
        low = ptr32(row[0] + int(pairs))
        high = ptr32(row[1] + int(pairs))
        re = low[0]
        im = high[0]
        even_re = re + im + 8  # with half of the last place, to round
        odd_im = im - re
        re = low[1]
        im = high[1]
        even_im = re - im + 8
        re += im
        im = odd_im
        turned_re = (re * row[2] + im * row[3]) >> 12
        turned_im = (im * row[2] - re * row[3]) >> 12

        re = (even_re + turned_re) >> 4
        im = (even_im + turned_im) >> 4
        low[0] = re
        low[1] = im
        re = re * re + im * im
        rising[0] = re
        rising[1] = re >> 14
        rising[2] = re & 16383

        re = (even_re - turned_re) >> 4
        im = (even_im - turned_im) >> 4
        high[0] = re
        high[1] = im
        re = re * re + im * im
        falling[0] = re
        falling[1] = re >> 14
        falling[2] = re & 16383

        rising = ptr32(int(rising) + 12)
        falling = ptr32(int(falling) - 12)
        row = ptr32(int(row) + 16)
