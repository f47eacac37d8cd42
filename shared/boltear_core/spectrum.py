"""The power spectrum of a normalised frame: a 256-point complex FFT, unpacked into 257 real-signal bins."""

import sys

TYPE_CHECKING = False
if not TYPE_CHECKING and sys.implementation.name != "micropython":
    from boltear_core.host import const, micropython, ptr32
else:
    import micropython

BINS = const(257)


@micropython.viper
def transform(source: ptr32, spare: ptr32, twiddles: ptr32):
    """Radix-4 FFT of 256 (real, imaginary) pairs. The result is in `source`, in digit-reversed order.

    Every stage reads four quarters and writes neighbours, so that all offsets are constants. Each stage
    halves its output, which keeps the sum of squares below 2**35. So a butterfly's sums are below
    2**18.5, and their products with the Q12 `twiddles` (64 rows of three) are below 2**30.5.
    """
    read = int(source)
    write = int(spare)
    span = 1  # butterflies that share a row of twiddles
    while span != 256:
        source = ptr32(read)
        spare = ptr32(write)
        row = twiddles
        end = read + 512
        while int(source) != end:
            cos1 = row[0]
            sin1 = row[1]
            cos2 = row[2]
            sin2 = row[3]
            cos3 = row[4]
            sin3 = row[5]
            row = ptr32(span * 24 + int(row))
            stop = (span << 3) + int(source)
            while int(source) != stop:
                a = source[0]
                b = source[256]
                even_sum_re = a + b
                even_gap_re = a - b
                a = source[1]
                b = source[257]
                even_sum_im = a + b
                even_gap_im = a - b
                a = source[128]
                b = source[384]
                odd_sum_re = a + b
                odd_gap_re = a - b
                a = source[129]
                b = source[385]
                odd_sum_im = a + b
                odd_gap_im = a - b

                spare[0] = (even_sum_re + odd_sum_re) >> 1
                spare[1] = (even_sum_im + odd_sum_im) >> 1
                a = even_gap_re + odd_gap_im
                b = even_gap_im - odd_gap_re
                spare[2] = (a * cos1 + b * sin1) >> 13
                spare[3] = (b * cos1 - a * sin1) >> 13
                a = even_sum_re - odd_sum_re
                b = even_sum_im - odd_sum_im
                spare[4] = (a * cos2 + b * sin2) >> 13
                spare[5] = (b * cos2 - a * sin2) >> 13
                a = even_gap_re - odd_gap_im
                b = even_gap_im + odd_gap_re
                spare[6] = (a * cos3 + b * sin3) >> 13
                spare[7] = (b * cos3 - a * sin3) >> 13
                source = ptr32(int(source) + 8)
                spare = ptr32(int(spare) + 32)
        end = read
        read = write
        write = end
        span <<= 2


@micropython.viper
def unpack_power(row: ptr32, pair: ptr32, power: ptr32):
    """Write each bin's power as two words: its bits from 14 up, and its low 14 bits.

    A `row` serves bins k and 256 - k: the byte offsets of their pairs, then a Q12 cosine and sine.
    Dropping three bits of amplitude leaves the bins summing to less than 2**29, the end bins at half weight.
    """
    pairs = int(pair)
    rising = int(power)
    falling = rising + 8 * (BINS - 1)
    end = int(row) + 16 * 129
    while int(row) != end:
        pair = ptr32(row[0] + pairs)
        re = pair[0]
        im = pair[1]
        pair = ptr32(row[1] + pairs)
        even_re = pair[0] + re + 8  # with half of the last place, to round
        even_im = im - pair[1] + 8
        odd_re = pair[1] + im
        odd_im = pair[0] - re
        turned_re = (row[2] * odd_re + row[3] * odd_im) >> 12
        turned_im = (row[2] * odd_im - row[3] * odd_re) >> 12

        re = (even_re + turned_re) >> 4
        im = (even_im + turned_im) >> 4
        re = re * re + im * im
        pair = ptr32(rising)
        pair[0] = re >> 14
        pair[1] = re & 16383

        re = (even_re - turned_re) >> 4
        im = (even_im - turned_im) >> 4
        re = re * re + im * im
        pair = ptr32(falling)
        pair[0] = re >> 14
        pair[1] = re & 16383

        rising += 8
        falling -= 8
        row = ptr32(int(row) + 16)
