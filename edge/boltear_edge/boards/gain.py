"""The microphone's digital gain, which the kernels apply as a shift."""


def shift_for(gain_db: int, most_db: int = 42) -> int:
    if gain_db not in range(0, most_db + 1, 6):
        raise ValueError("the gain must be a multiple of 6 dB, from 0 to %d with this microphone" % most_db)
    return 16 - gain_db // 6
