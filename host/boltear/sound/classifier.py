"""One label for a whole recording."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from boltear.errors import BoltearError
from boltear.methods import Verdict
from boltear.recordings import Recording
from boltear.sound.events import find_events
from boltear.sound.frames import MIN_RATE_HZ
from boltear.sound.model import SoundModel
from boltear_core.framing import HOP, RATE_HZ

SILENCE = "silence"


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


def classify_recording(model: SoundModel, recording: Recording) -> Verdict:
    verdict = judge_sound(model, listenable(model, recording))
    if verdict.confidence is None:
        raise BoltearError(f"{recording.name}: holds no sound for the model to judge. Check the microphone.")
    return verdict


def judge_sound(model: SoundModel, blocks: Iterable[np.ndarray]) -> Verdict:
    """The target if `detect` would find it. Otherwise, the other label with most votes over all frames."""
    naming = model.naming or replace(model.alarm, gate_margin=0)
    stream, votes = naming.stream(), np.zeros(len(naming.labels), np.int64)

    def counted() -> Iterator[np.ndarray]:
        for block in blocks:
            votes[:] += naming.votes(stream.feed(block)).sum(axis=0)
            yield block

    if confidences := [event.confidence for event in find_events(model, counted())]:
        return Verdict(model.target, max(confidences))
    if not votes.any():
        return Verdict(SILENCE, None)
    best = int(np.where(np.array(naming.labels) == model.target, -1, votes).argmax())
    return Verdict(naming.labels[best], round(float(votes[best] / votes.sum()), 3))
