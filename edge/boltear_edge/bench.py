"""Time each stage of a frame on the node itself, for `boltear bench`."""

from boltear_core.detector import Detector
from boltear_core.events import track
from boltear_core.features import zeros
from boltear_core.framing import HOP
from boltear_edge.health import COUNT_WORDS, count_hop
from boltear_edge.uptime import TICKS_MASK

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from boltear_edge.board import Board
    from boltear_edge.model import Model

_FRAMES = 32


def time_stages(board: "Board", model: "Model") -> "dict[str, float]":
    """Microseconds a frame, on noise, with the gate held open. The listening detector is not disturbed."""
    detector = Detector(model)
    detector._margin = 0
    buffers, words = detector.buffers, zeros(HOP)
    counts: Any = zeros(COUNT_WORDS)
    noise = 1
    for index in range(HOP):
        noise = noise * 75 % 65537
        words[index] = (noise - 32768) << 12

    def timed(stage: "Callable[[], Any]") -> float:
        board.feed_watchdog()
        stage()  # the first hop only primes the detector, and numba loads a kernel at its first call
        stage()
        start = board.ticks_us()
        for _ in range(_FRAMES):
            stage()
        return ((board.ticks_us() - start) & TICKS_MASK) / _FRAMES

    overhead = timed(lambda: None)
    whole = timed(lambda: detector.hear(words)) - overhead
    forest = timed(lambda: model.vote(buffers.features, detector.votes)) - overhead
    events = timed(lambda: track(detector.tracker, detector._rule, detector._no_votes)) - overhead
    health = timed(lambda: count_hop(counts, buffers.meter, buffers.gate)) - overhead
    return {"features": whole - forest - events, "forest": forest, "events": events, "health": health}
