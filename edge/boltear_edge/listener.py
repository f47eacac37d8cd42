"""The listening loop: microphone, detector, events in the log. Between events it allocates nothing."""

from boltear_core import records
from boltear_core.detector import Detector
from boltear_core.events import STARTED
from boltear_core.framing import HOP
from boltear_edge.health import Health, count_hop
from boltear_edge.microphone import BURST_HOPS, HOP_TENTHS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from boltear_edge.board import Board
    from boltear_edge.log import Log
    from boltear_edge.microphone import Microphone
    from boltear_edge.model import Model
    from boltear_edge.summary import Summary
    from boltear_edge.uptime import Uptime

_CARRY_HOPS = 1 << 24
_REVIVAL_S = 60  # a dead microphone is stopped and started this often, which may bring it back


class Listener:
    def __init__(
        self,
        model: "Model",
        board: "Board",
        microphone: "Microphone",
        uptime: "Uptime",
        log: "Log",
        summary: "Summary",
    ) -> None:
        self.model = model
        self.detector = Detector(model, board.shift)
        self.health = Health(summary)
        self.onset: tuple[int, int] | None = None  # the open event's uptime_ms and hop
        self._board, self._microphone, self._uptime = board, microphone, uptime
        self._log, self._summary = log, summary
        self._credited_hops = 0  # of the open event, in summaries so far
        # Hops heard, in two parts, because the total outgrows a small integer in five months.
        self._hops = self._carried_hops = self._checked_hops = 0
        buffers = self.detector.buffers
        # numba loads a kernel at its first call, which would lose sound later.
        count_hop(self.health.counts, buffers.meter, buffers.gate)
        # Bound once, because on MicroPython each look-up takes time and a bound method is an allocation.
        self._parts = board.read_hop, self.detector.hear, self.health.counts, buffers.meter, buffers.gate

    def listen(self) -> None:
        """Hear a burst of hops from the running microphone, and account for the time that it took."""
        read_hop, hear, counts, meter, gate = self._parts
        microphone, summary = self._microphone, self._summary
        words = microphone.words
        hops = 0
        while hops < BURST_HOPS:
            try:
                if read_hop(words) != HOP:
                    break
            except OSError as error:
                summary.raise_fault(records.DEAD, str(error))
                summary.paused_ms += microphone.stop()
                break
            change = hear(words)
            count_hop(counts, meter, gate)
            hops += 1
            if change == STARTED:
                self._begin_event(hops)
            elif change:
                self._end_event(hops, False)

        self._hops += hops
        if self._hops >= _CARRY_HOPS:
            self._hops, self._carried_hops = 0, self._carried_hops + self._hops
        summary.listened_hops += hops
        lost_ms = microphone.overflow_ms(self._uptime.advance(), hops)
        if hops == BURST_HOPS:
            summary.dropped_ms += lost_ms
        elif self._board.sound_ended:
            self.interrupt(False)
        else:
            summary.deaf_ms += lost_ms

    def check_health(self) -> None:
        """Call it once a second."""
        starved, self._checked_hops = self._hops == self._checked_hops, self._hops
        if self.health.judge_second(self.detector.buffers.history[HOP]):
            if starved:  # without frames, an open event would never end
                self.interrupt()
            if self.health.flat_s % _REVIVAL_S == 0:
                self._summary.paused_ms += self._microphone.stop()

    def interrupt(self, cut_short: bool = True) -> None:
        """The sound breaks off. An open event ends here, and its votes do not start another."""
        if self.onset:
            self._end_event(0, cut_short)
        tracker = self.detector.tracker
        for index in range(len(tracker)):
            tracker[index] = 0

    def open_event(self, cut_short: bool) -> bytes:
        """The record of the event so far, or nothing. The summary is brought up to date with it."""
        return self._event_record(self.onset, 0, cut_short) if self.onset else b""

    def sound(self) -> "str | None":
        votes = list(self.detector.votes)
        return self.model.LABELS[votes.index(max(votes))] if self.detector.gate_open else None

    def _begin_event(self, burst_hops: int) -> None:
        self.onset = self._moment(burst_hops - self.detector.event()[0])
        self._credited_hops = 0
        self._summary.events += 1
        self._log.unsaved = True

    def _end_event(self, burst_hops: int, cut_short: bool) -> None:
        onset, self.onset = self.onset, None
        if onset:
            self._log.add(records.EVENTS, self._event_record(onset, burst_hops, cut_short))

    def _event_record(self, onset: "tuple[int, int]", burst_hops: int, cut_short: bool) -> bytes:
        _, lapsed, per_mille = self.detector.event()
        start_ms, start_hop = onset
        end_ms, end_hop = self._moment(burst_hops - lapsed)
        hops = end_hop - start_hop
        self._summary.target_hops += hops - self._credited_hops
        self._credited_hops = hops
        values = self._log.boot, start_ms, end_ms - start_ms, start_hop, hops, per_mille, int(cut_short)
        return records.pack(records.EVENT, values)

    def _moment(self, hops: int) -> "tuple[int, int]":
        """The uptime_ms and the hop that are `hops` after the last burst's end."""
        tenths = hops * HOP_TENTHS - self._microphone.behind_tenths
        return max(self._uptime.ms() + tenths // 10, 0), self._carried_hops + self._hops + hops
