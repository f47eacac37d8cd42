"""Turn a node's clip back into sound, with the node's own coder."""

import numpy as np

from boltear_core import records
from boltear_core.clip import (
    BLOCK_HOPS,
    BLOCK_WORDS,
    GROWTH,
    HOP_WORDS,
    RING_BYTES,
    RING_HOPS,
    STATE_WORDS,
    code_hop,
)
from boltear_core.framing import FRAME, HOP


def decode_clip(content: bytes) -> np.ndarray:
    """A clip's whole file as float32 at 20 kHz."""
    ring = np.frombuffer(content[:RING_BYTES], "<i4").astype(np.int32)
    cursor, filled = records.unpack(records.CLIP, content[RING_BYTES:])[3:5]
    first = cursor - min(filled, RING_HOPS)
    first += -first % BLOCK_HOPS  # the block that was being overwritten has lost its state
    history, sound = np.zeros(FRAME, np.int32), np.empty((max(cursor - first, 0), HOP), np.float32)
    for hop in range(first, cursor):
        block, within = divmod(hop % RING_HOPS, BLOCK_HOPS)
        if not within:
            coder = ring[block * BLOCK_WORDS :][:STATE_WORDS].copy()
        code_hop(coder, history, ring, block * BLOCK_WORDS + STATE_WORDS + within * HOP_WORDS, GROWTH, 1)
        sound[hop - first] = history[HOP:] / 32768
    return sound.ravel()
