"""The listening loop: microphone, detector, events in the log. It allocates only to log something.

MicroPython takes a function's frame from the heap if its locals and stack need more than 11 words
(py/objfun.c), and gives it back. The search for room is slow, so what runs at every hop stays smaller.
"""

from boltear_core import records
from boltear_core.clip import GROWTH, code_hop
from boltear_core.detector import Detector
from boltear_core.events import CLEAR, ENDED, STARTED
from boltear_core.framing import HOP
from boltear_core.parts import Parts, signs_of
from boltear_core.signature import LOGS, LOUDNESS, STRENGTH, add_slopes, count_segment, pool_frame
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
        self.began: tuple[int, int] | None = None  # the open event's uptime_ms and hop
        self.onset: tuple[int, int] | None = None  # the same, unless it is faint
        self.parts = Parts(self.detector._tables, self.detector.tracker)
        self._part_ms = 0  # when the open event's open part began
        self._offered_clip = False  # of that event
        self._burst_hops = 0  # heard since the last burst's end, while `parts` follows a change
        self._paused = 0, -_CARRY_HOPS  # the uptime_ms and hop at which the microphone last stopped
        self.clips = log.clips
        self._board, self._microphone, self._uptime = board, microphone, uptime
        self._log, self._summary = log, summary
        self._credited_hops = 0  # of the open event, in summaries so far
        # Hops heard, in two parts, because the total outgrows a small integer in five months.
        self._hops = self._carried_hops = self._checked_hops = 0
        buffers = self.detector.buffers
        # A named tuple's fields are slow to look up.
        self._history, self._power = buffers.history, buffers.spare
        self._meter, self._gate = buffers.meter, buffers.gate
        # numba loads a kernel at its first call, which would lose sound later.
        count_hop(self.health.counts, buffers.meter, buffers.gate)
        self.sign_hop()
        self.parts.warm_up()

    def listen(self) -> None:
        """Hear a burst of hops from the running microphone, and account for the time that it took."""
        words = self._microphone.words
        hops = 0
        while hops < BURST_HOPS:
            try:
                if self._board.read_hop(words) != HOP:
                    break
            except OSError as error:
                self._summary.raise_fault(records.DEAD, str(error))
                self._summary.paused_ms += self._microphone.stop()
                break
            hops += 1
            change = self.detector.hear(words)
            count_hop(self.health.counts, self._meter, self._gate)
            self.code_hop()
            segment_ends = self.sign_hop()
            if change:
                self._follow(hops, change, False)
            if segment_ends:
                self._follow(hops, 0, False)
        self._account(hops)

    def _account(self, hops: int) -> None:
        microphone, summary = self._microphone, self._summary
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

    def sign_hop(self) -> int:
        """Returns 1 if the hop completes a segment of an event."""
        detector, parts = self.detector, self.parts
        has_spectrum = detector.gate_open or parts.has_every_spectrum
        if has_spectrum and pool_frame(parts.background, self._power, self._meter, self._gate):
            add_slopes(0, parts.background, parts.recent, detector.tracker, LOGS)
        return count_segment(parts.background, detector.tracker)

    def code_hop(self) -> None:
        clips = self.clips
        if clips.ring and not clips.taken:
            code_hop(0, 0, self._history, clips.ring, clips.coder, GROWTH)

    def is_filling_clip(self) -> bool:
        """Whether a write now would leave a hole in the first seconds of an event."""
        first = self.began and not self.parts.segments
        return bool(first and self.clips.ring and self._board.writes_stop_microphone)

    def note_pause(self) -> None:
        """An event is known to have ended only a second later, and a write meanwhile must not lengthen it."""
        self._paused = self._moment(0)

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
        if self.began:
            self._follow(0, ENDED, cut_short)
        tracker = self.detector.tracker
        for index in range(len(tracker)):
            tracker[index] = 0

    def open_event(self, cut_short: bool) -> bytes:
        """The record of a clear event so far, or nothing. The summary is brought up to date."""
        return self._event_record(self.onset, 0, cut_short) if self.onset else b""

    def open_part(self) -> bytes:
        """Likewise that of its part, or of a faint one that is worth keeping."""
        return self._part_record(-self.detector.event()[1]) if self.parts.is_kept else b""

    def sound(self) -> "str | None":
        votes = list(self.detector.votes)
        return self.model.LABELS[votes.index(max(votes))] if self.detector.gate_open else None

    def begin_part(self, back: int) -> None:
        self._part_ms = self._moment(self._burst_hops - back)[0]

    def keep_segment(self, is_last: bool) -> None:
        parts, clips = self.parts, self.clips
        strength = parts.segment[STRENGTH]
        if strength and clips.ring and not (is_last and self._offered_clip):
            self._offered_clip = True
            signature = parts.signature()
            if sound := clips.wants(signature, strength, self._uptime.seconds):
                moment = self._log.boot, self._part_ms, self._moment(self._burst_hops)[0]
                clips.take(sound, signature, strength, moment)
                self._log.unsaved = True

    def keep_part(self, back: int) -> None:
        self._log.add(records.PARTS, self._part_record(self._burst_hops - back))

    def _follow(self, burst_hops: int, change: int, cut_short: bool) -> None:
        self._burst_hops = burst_hops
        self.parts.follow(change, self)
        if change == STARTED:
            self.began = self._moment(burst_hops - self.detector.event()[0])
            self._credited_hops, self._offered_clip = 0, False
        if change == ENDED:
            if self.onset:
                self._log.add(records.EVENTS, self._event_record(self.onset, burst_hops, cut_short))
            self.onset = self.began = None
        elif change and self.detector.tracker[CLEAR]:
            self.onset = self.began
            self._summary.events += 1
            self._log.unsaved = True

    def _part_record(self, end_hops: int) -> bytes:
        signature, detector = self.parts.signature(), self.detector
        span = self._log.boot, self._part_ms, self._moment(end_hops)[0] - self._part_ms
        heard = 1 - detector.tracker[CLEAR], detector.event()[2], signature[LOUDNESS], signs_of(signature)
        return records.pack(records.PART, span + heard)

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
        hop, (paused_ms, paused_hop) = self._carried_hops + self._hops + hops, self._paused
        if hop <= paused_hop + 2:  # the first frames after a pause hold sound from before it
            return max(paused_ms + (hop - paused_hop) * HOP_TENTHS // 10, 0), hop
        tenths = hops * HOP_TENTHS - self._microphone.behind_tenths
        return max(self._uptime.ms() + tenths // 10, 0), hop
