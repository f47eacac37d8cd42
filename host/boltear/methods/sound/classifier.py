"""One label for a whole recording."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from boltear.errors import BoltearError
from boltear.methods import Verdict
from boltear.recordings import Recording
from boltear.sound.events import SoundEvent
from boltear.sound.listening import listen
from boltear.sound.model import SoundModel

SILENCE = "silence"


class OtherVotes:
    """Adds up each label's votes over all the frames of a sound."""

    def __init__(self, model: SoundModel) -> None:
        self._target, self._forest = model.target, model.naming or replace(model.alarm, gate_margin=0)
        self._stream, self._votes = self._forest.stream(), np.zeros(len(self._forest.labels), np.int64)

    def hear(self, block: np.ndarray) -> None:
        self._votes += self._forest.votes(self._stream.feed(block)).sum(axis=0)

    def verdict(self, events: Sequence[SoundEvent]) -> Verdict:
        """The target if it has an event. Otherwise, the other label with most votes."""
        votes, labels = self._votes, self._forest.labels
        if events:
            return Verdict(self._target, max(event.confidence for event in events))
        if not votes.any():
            return Verdict(SILENCE, None)
        best = int(np.where(np.array(labels) == self._target, -1, votes).argmax())
        return Verdict(labels[best], round(float(votes[best] / votes.sum()), 3))


def classify_recording(model: SoundModel, recording: Recording) -> Verdict:
    others = OtherVotes(model)
    heard = listen(model, recording, overhear=others.hear)
    verdict = others.verdict(heard.events)
    if verdict.confidence is None:
        raise BoltearError(f"{recording.name}: holds no sound for the model to judge. Check the microphone.")
    return replace(verdict, details={"warning": heard.warning}) if heard.warning else verdict
