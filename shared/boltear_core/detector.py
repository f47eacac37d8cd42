"""The node's whole signal path, a hop at a time: features, forest, events."""

import struct

from boltear_core.events import BEGAN, LAPSED, PEAK, TRACKER_WORDS, TREES, WINDOW, track, whole_rule
from boltear_core.features import PLAIN_SHIFT, Tables, analyse, new_buffers, zeros
from boltear_core.framing import HOP, take_hop

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array
    from typing import Any

BUNDLE_FORMATS = 1, 2  # of an exported model's module. The second has two more tables, and a longer rule


class Detector:
    """`model` is an exported model's module. After construction, nothing here allocates."""

    def __init__(self, model: "Any", shift: int = PLAIN_SHIFT) -> None:
        tables: Any = (model.TABLES + (b"", b""))[:9]
        self._tables = Tables(*tables)
        self.buffers = new_buffers(self._tables)
        self.votes: Any = zeros(len(model.LABELS))
        self.tracker: Any = zeros(TRACKER_WORDS)
        self.gate_open = 0
        rule = whole_rule(model.RULE)
        self._rule: Any = zeros(len(rule))
        for index, value in enumerate(rule):
            self._rule[index] = value
        self._vote = model.vote
        self._no_votes: Any = zeros(len(model.LABELS))
        self._margin = model.GATE_MARGIN
        self._shift = shift
        self._primed = False

    def hear(self, words: "Any") -> int:
        """Take HOP 32-bit microphone words. Returns events.STARTED, events.ENDED or 0."""
        buffers = self.buffers
        if not self._primed:  # a frame takes two hops
            take_hop(buffers.history, words, buffers.meter, self._shift)
            self._primed = True
            return 0
        self.gate_open = analyse(words, self._shift, self._margin, self._tables, buffers)
        if not self.gate_open:
            return track(self.tracker, self._rule, self._no_votes)
        self._vote(buffers.features, self.votes)
        return track(self.tracker, self._rule, self.votes)

    def event(self) -> "tuple[int, int, int]":
        """The current or just ended event: hops since its start and its end, and confidence per mille.

        The tuple is an allocation, so ask when there is something to log.
        """
        return describe_event(self.tracker, self._rule)


def describe_event(tracker: "array[int]", rule: "array[int]") -> "tuple[int, int, int]":
    return tracker[BEGAN], tracker[LAPSED], 1000 * tracker[PEAK] // (rule[WINDOW] * rule[TREES])


def passes_known_frames(model: "Any") -> bool:
    """Whether this machine gets the workstation's features and votes on the sound that the model carries."""
    if model.FORMAT not in BUNDLE_FORMATS:
        return False
    samples, expected = model.KNOWN_FRAMES
    detector = Detector(model)
    detector._margin = 0
    words = zeros(HOP)
    for hop in range(len(expected) + 1):
        for index in range(HOP):
            words[index] = struct.unpack_from("<h", samples, 2 * (hop * HOP + index))[0] << PLAIN_SHIFT
        detector.hear(words)
        result = tuple(detector.buffers.features[: len(model.FEATURES)]) + tuple(detector.votes)
        if hop and result != expected[hop - 1]:
            return False
    return True
