"""One label for a whole recording."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from boltear.errors import BoltearError
from boltear.methods import Verdict
from boltear.recordings import Recording
from boltear.sound.events import find_events
from boltear.sound.listening import listenable
from boltear.sound.model import SoundModel

SILENCE = "silence"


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
