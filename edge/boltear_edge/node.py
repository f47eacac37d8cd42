"""One boot of the node: load the model, listen, account for the time, and save the log."""

from boltear_core import records
from boltear_edge import crashes
from boltear_edge.listener import Listener
from boltear_edge.log import Log
from boltear_edge.microphone import FAILING, HOP_TENTHS, Microphone
from boltear_edge.setup import Setup
from boltear_edge.summary import Summary
from boltear_edge.uptime import Uptime

TYPE_CHECKING = False
if TYPE_CHECKING:
    from boltear_edge.board import Board
    from boltear_edge.recorder import Recorder
    from boltear_edge.setup import Upload

CHECKPOINT_S = 600  # the running summary is saved at least this often
_JOB_PATIENCE_S = 10  # an update or a recording whose host has gone gives way to listening
_RECOVERY_S = 30  # after an early crash the node only answers, so that a crash loop can still be reflashed
_NAP_MS = 250
_RECORDING_NAP_MS = 10
_CLIPS_NEED_BYTES = 30_000  # of heap: 16 KB for their ring, and the rest to log, answer and record with


class Node:
    def __init__(self, board: "Board") -> None:
        self.board = board
        self.uptime = Uptime(board)
        self.log = Log(board.storage, board.clip_sounds)
        self.summary = Summary(self.log, self.uptime)
        self.microphone = Microphone(board)
        self.setup = Setup(board.storage)
        self.settings = self.setup.chosen["settings"]
        self.listener: Listener | None = None
        self.job: Upload | Recorder | None = None  # listening gives way to it
        self.restarting = self._put_off = self._ring_is_lent = False
        self._second = self._job_until_s = self._recovering_until_s = 0
        self._saved_s = -board.write_interval_s
        self._note_boot()
        self._load()
        try:
            self.log.write()
        except OSError as error:
            self._fail_to_write(error)
        self.account()

    def state(self) -> str:
        if self.job:
            return self.job.state
        if self.board.sound_ended and self.listener:
            return "input ended"
        if self.uptime.seconds < self._recovering_until_s:
            return "recovering"
        return "listening" if self.listener else "no model"

    def listen(self) -> bool:
        """About 50 ms of listening, or a nap. Returns whether there is time for other work."""
        listener, microphone = self.listener, self.microphone
        if listener and not self.job and microphone.running and not self.board.sound_ended:
            listener.listen()
            if not microphone.running:  # it has failed
                self.board.wait_for_port(_NAP_MS)
            # Catch up first: a reply or a write would overflow the buffer, or throw away what it holds.
            return microphone.behind_tenths <= 2 * HOP_TENTHS or self.uptime.seconds >= self._second + 2
        if read_ahead := getattr(self.job, "read_ahead", None):  # a recorder
            self.board.wait_for_port(_RECORDING_NAP_MS)
            read_ahead()
            self.account()
        elif self.state() != "listening" or not self._start_microphone():
            self.board.wait_for_port(_NAP_MS)
            self.account()
        return True

    def keep_house(self) -> None:
        """It has work once a second."""
        if self.uptime.seconds == self._second:
            return
        self._second = self.uptime.seconds
        listener, summary, log = self.listener, self.summary, self.log
        if self.job:
            if self._second > self._job_until_s:
                self.pause()
            if self.microphone.running:
                return  # a write would break the recording
        if listener and self.state() == "listening":
            listener.check_health()
        unsaved_s = self._second - self._saved_s
        wanted = log.unsaved or (listener and listener.parts.is_kept)
        urgent = (log.is_crowded() or log.clips.taken) and not summary.faults & 1 << records.STORAGE
        if summary.is_due():
            if listener:
                listener.open_event(True)
            summary.close()
            self.save()
        elif urgent:
            self.save()
        elif unsaved_s >= (self.board.write_interval_s if wanted else CHECKPOINT_S):
            # An onset after a calm waits a second, rather than put a hole in its own clip.
            calm = unsaved_s > self.board.write_interval_s + 1
            self._put_off = calm and not self._put_off and bool(listener and listener.is_filling_clip())
            if not self._put_off:
                self.save()

    def account(self) -> None:
        """The time since the clock was last read was not spent listening."""
        elapsed_ms, summary = self.uptime.advance(), self.summary
        if self.board.sound_waits or not self.setup.chosen["slot"]:
            summary.idle_ms += elapsed_ms
        elif summary.faults & 1 << records.DEAD:
            summary.deaf_ms += elapsed_ms
        else:
            summary.paused_ms += elapsed_ms

    def stop_microphone(self) -> None:
        """The next turn of listening starts it again."""
        if self.listener and self.microphone.running:
            self.listener.note_pause()
        unread_ms = self.microphone.stop()
        if not self.job:
            self.summary.paused_ms += unread_ms

    def pause(self) -> None:
        """End whatever the node is doing, with its log written."""
        self.stop_microphone()
        self.job = None
        if self.listener:
            self.listener.interrupt()
        if self.log.unsaved:
            self.save()
        self.account()

    def make_way(self) -> None:
        """For an update or a recording, whose buffers need the heap that the clips' ring has."""
        self.pause()
        self._ring_is_lent |= self.log.clips.turn_off()
        self.board.free_bytes()

    def work_on(self, job: "Upload | Recorder") -> None:
        self.job, self._job_until_s = job, self.uptime.seconds + _JOB_PATIENCE_S

    def save(self, closing: bool = False) -> None:
        if self.board.writes_stop_microphone:
            self.stop_microphone()
        self._saved_s, self._put_off = self.uptime.seconds, False
        listener = self.listener
        event, part = (listener.open_event(True), listener.open_part()) if listener else (b"", b"")
        try:
            self.log.save(self.summary.record(), event, part, closing)
            self.summary.clear_fault(records.STORAGE)
        except OSError as error:
            self._fail_to_write(error)

    def _fail_to_write(self, error: OSError) -> None:
        self.summary.raise_fault(records.STORAGE, str(error))
        self.log.make_room(error)
        self.log.unsaved = True

    def _start_microphone(self) -> bool:
        if self._ring_is_lent:
            self._ring_is_lent = False
            try:
                self.log.clips.turn_on()
            except MemoryError:  # only a reset mends a heap that is in pieces
                self.restarting = True
        try:
            self.microphone.start()
        except OSError as error:
            self.summary.raise_fault(records.DEAD, str(error))
        self.account()
        return self.microphone.running

    def _note_boot(self) -> None:
        crash = crashes.take(self.board.storage)
        self.last_crash = crash.get("cause")
        restarted = self.log.follows_restart or crash.get("new")
        self.log.note(0, records.BOOT, "restart" if restarted else "power-on or reset")
        if crash.get("new"):
            self.summary.raise_fault(records.CRASH, crash["cause"], False)
            self._recovering_until_s = _RECOVERY_S if crash["early"] and not self.setup.unproven else 0
        elif self.board.reset_by_watchdog and not restarted:
            self.summary.raise_fault(records.WATCHDOG, "the node hung, and was reset", False)

    def _turn_on_clips(self, listener: Listener) -> None:
        """Listening comes first: the microphone gets its buffer, and the ring only what is then to spare."""
        try:
            if self.board.free_bytes() is not None:
                self.microphone.start()
        except OSError:
            pass  # the first turn of listening reports it
        try:
            if (self.board.free_bytes() or _CLIPS_NEED_BYTES) >= _CLIPS_NEED_BYTES:
                self.log.clips.turn_on()
                listener.code_hop()  # for numba to load it
                self.log.clips.empty_ring()
        except MemoryError:
            pass
        self.microphone.stop()

    def _load(self) -> None:
        setup = self.setup
        try:
            self.settings = self.board.configure(self.settings)
            model = setup.load_model()
            self.board.free_bytes()  # collect the check's garbage before the lasting buffers are placed
            self.board.feed_watchdog()
            if model:
                self.listener = Listener(
                    model, self.board, self.microphone, self.uptime, self.log, self.summary
                )
                self.board.forget_unused_kernels(self.listener.detector._tables)
                if self.settings.get("clips", True):
                    self._turn_on_clips(self.listener)
            if setup.unproven:
                hearing, trouble = self.microphone.check()
                if hearing < setup.chosen.get("hearing", FAILING):
                    raise ValueError(trouble)
        except Exception as error:
            cause = str(error) if type(error) is ValueError else crashes.describe(error)
            if setup.unproven:
                setup.refuse(cause)
                self.restarting = True  # only a reset frees what the refused model took
            else:
                self.summary.raise_fault(records.MODEL, cause)
            return
        if setup.unproven:
            setup.confirm()
        while not self.settings.get("clips", True) and self.log.clips.drop(0):
            pass
        if model:
            self.log.use_model(model.DIGEST, model.LABELS[model.TARGET])
