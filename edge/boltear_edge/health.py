"""Measure the sound each second, and tell a dead, stuck or clipping microphone."""

import sys

from boltear_core.features import zeros
from boltear_core.framing import CLIPPED, HOP
from boltear_core.gate import LEVEL, SILENCE
from boltear_core.records import CLIPPING, DEAD, STUCK
from boltear_edge.microphone import HOP_TENTHS

TYPE_CHECKING = False
if not TYPE_CHECKING and sys.implementation.name != "micropython":
    from boltear_core.host import const, micropython, ptr32
else:
    import micropython
if TYPE_CHECKING:
    from typing import Any

    from boltear_edge.summary import Summary

_FAULT_S = const(10)  # a condition must last this long, so that a thunderclap is no fault
_CLIPPING_SHARE = const(50)  # one sample in this many

# The counts of the current second.
_HOPS = const(0)
_MOVING_HOPS = const(1)
_CLIPPED = const(2)
_LEVEL_SUM = const(3)
COUNT_WORDS = const(4)


@micropython.viper
def count_hop(counts: ptr32, meter: ptr32, gate: ptr32):
    """Count one hop. A live microphone's own noise is above SILENCE, and a constant is below it."""
    level = gate[int(LEVEL)]
    counts[_HOPS] = counts[_HOPS] + 1
    counts[_CLIPPED] = counts[_CLIPPED] + meter[int(CLIPPED)]
    if level >= int(SILENCE):
        counts[_MOVING_HOPS] = counts[_MOVING_HOPS] + 1
        counts[_LEVEL_SUM] = counts[_LEVEL_SUM] + level


class Health:
    def __init__(self, summary: "Summary") -> None:
        self.counts: Any = zeros(COUNT_WORDS)
        self.level = 0  # of the last second, in the gate's units; 0 if there was no sound to measure
        self.flat_s = 0
        self._flat_hops = 0
        self._clipping_s = 0
        self._summary = summary

    def judge_second(self, sample: int) -> bool:
        """Returns whether the microphone is dead or stuck. Its newest `sample` tells which."""
        counts, summary = self.counts, self._summary
        hops, moving_hops = counts[_HOPS], counts[_MOVING_HOPS]
        self.level = counts[_LEVEL_SUM] // max(moving_hops, 1)
        summary.level_sum += self.level
        summary.levels += 1 if moving_hops else 0
        summary.clipped += counts[_CLIPPED]
        self._judge_clipping(moving_hops and counts[_CLIPPED] * _CLIPPING_SHARE > hops * HOP)
        self._judge_movement(hops, moving_hops, sample if hops else 0)
        for index in range(COUNT_WORDS):
            counts[index] = 0
        return self.flat_s >= _FAULT_S

    def _judge_clipping(self, clipping: bool) -> None:
        self._clipping_s = min(self._clipping_s + 1, _FAULT_S) if clipping else max(self._clipping_s - 1, 0)
        if self._clipping_s == _FAULT_S:
            self._summary.raise_fault(CLIPPING, "lower --gain, then record and train again")
        elif not self._clipping_s:
            self._summary.clear_fault(CLIPPING)

    def _judge_movement(self, hops: int, moving_hops: int, sample: int) -> None:
        summary = self._summary
        if moving_hops:
            self.flat_s = self._flat_hops = 0
            summary.clear_fault(DEAD)
            summary.clear_fault(STUCK)
            return
        self.flat_s += 1
        self._flat_hops += hops
        if self.flat_s >= _FAULT_S:
            summary.raise_fault(DEAD if abs(sample) <= 1 else STUCK, "check its wiring and --pins")
            unheard = min(self._flat_hops, summary.listened_hops)
            summary.listened_hops -= unheard
            summary.deaf_ms += unheard * HOP_TENTHS // 10
            self._flat_hops = 0
