"""How large a recording may be. Each limit is checked before the work that it guards."""

from pathlib import Path

from boltear.errors import BoltearError

MAX_CHANNELS = 256
MAX_SAMPLES = 1 << 35  # a channel: eight days at 48 kHz
MAX_HELD_VALUES = 1 << 30  # for work that needs a whole recording in memory
MAX_LOADED_BYTES = 1 << 30  # for formats that can only be read whole


def check_shape(path: Path, samples: int, channels: int) -> None:
    if channels > MAX_CHANNELS:
        raise BoltearError(
            f"{path}: has {channels:,} channels, past the limit of {MAX_CHANNELS}. "
            "Save one recording a file, with a column for each channel."
        )
    if samples > MAX_SAMPLES:
        raise BoltearError(f"{path}: has {samples:,} samples, past the limit of {MAX_SAMPLES:,}. Split it.")


def check_loadable(path: Path, swelling: int = 1) -> None:
    if path.stat().st_size * swelling > MAX_LOADED_BYTES:
        raise BoltearError(
            f"{path}: is past the limit of {MAX_LOADED_BYTES // swelling >> 20:,} MB for its format. "
            "Split it, or save it as WAV or NPY."
        )
