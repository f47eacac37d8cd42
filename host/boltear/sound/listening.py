"""Hear a recording as a node would."""

from collections.abc import Iterator

import numpy as np

from boltear.errors import BoltearError
from boltear.recordings import Recording
from boltear.sound.frames import MIN_RATE_HZ
from boltear.sound.model import SoundModel
from boltear_core.framing import HOP, RATE_HZ


def listenable(model: SoundModel, recording: Recording) -> Iterator[np.ndarray]:
    """The recording as a node would hear it. One too short to hold an event is refused, not called calm."""
    blocks = recording.stream(RATE_HZ, needs_hz=MIN_RATE_HZ)
    length_s = recording.samples / recording.known_rate_hz()
    needs_s = (model.rule.onset_score / model.alarm.trees + 2) * HOP / RATE_HZ
    if length_s < needs_s:
        raise BoltearError(
            f"{recording.name}: is too short ({length_s:.3f} s), as this model needs {needs_s:.2f} s "
            f"to hear {model.target}. Use a longer recording."
        )
    return blocks
