"""Run the node's feature kernels over sound on the workstation."""

from dataclasses import dataclass

import numpy as np

from boltear_core.features import PLAIN_SHIFT, Buffers, Tables, analyse, new_buffers
from boltear_core.framing import HOP, take_hop
from boltear_core.gate import LEVEL, RISE
from boltear_core.host import compiled

MIN_RATE_HZ = 16_000  # a file sampled more slowly lacks too much of what a node hears


@dataclass(frozen=True, eq=False)
class Frames:
    """One row a frame. Frame i covers the samples from i * HOP, for two hops."""

    features: np.ndarray  # meaningful where the gate is open
    gate_open: np.ndarray
    level: np.ndarray  # log2 of the short-time energy, in Q8
    rise: np.ndarray  # of that level over the running background


def to_words(sound: np.ndarray) -> np.ndarray:
    """Floats of full scale 1 as a microphone's 32-bit words, with 16-bit samples in their top halves."""
    return np.rint(sound * 32768).clip(-32768, 32767).astype(np.int32) << PLAIN_SHIFT


class FrameStream:
    """Takes one unbroken sound in blocks of any length."""

    def __init__(self, tables: Tables, gate_margin: int = 0) -> None:
        self._tables = tables
        self._gate_margin = gate_margin
        self._columns = int.from_bytes(tables.mixing[:4], "little")
        self.buffers = new_buffers(tables)
        self._pending = np.empty(0, np.int32)
        self._primed = False

    def feed(self, sound: np.ndarray) -> Frames:
        words = np.concatenate([self._pending, to_words(sound)])
        whole = len(words) - len(words) % HOP
        hops, self._pending = words[:whole].reshape(-1, HOP), words[whole:]
        if len(hops) and not self._primed:
            take_hop(self.buffers.history, hops[0], self.buffers.meter, PLAIN_SHIFT)
            hops, self._primed = hops[1:], True
        features = np.zeros((len(hops), self._columns), np.int32)
        gate = np.empty((3, len(hops)), np.int32)
        _analyse_hops(hops, self._gate_margin, self._tables, self.buffers, features, gate)
        return Frames(features, gate[0].astype(bool), gate[1], gate[2])


@compiled
def _analyse_hops(
    hops: np.ndarray, margin: int, tables: Tables, buffers: Buffers, features: np.ndarray, gate: np.ndarray
) -> None:
    for hop in range(len(hops)):
        gate[0, hop] = analyse(hops[hop], PLAIN_SHIFT, margin, tables, buffers)
        gate[1, hop] = buffers.gate[LEVEL]
        gate[2, hop] = buffers.gate[RISE]
        if gate[0, hop]:
            for column in range(features.shape[1]):
                features[hop, column] = buffers.features[column]
