"""The node's life: boot, listen, answer, save, and start again after anything goes wrong."""

from boltear_core import records
from boltear_edge import crashes
from boltear_edge.clock import Clock
from boltear_edge.listener import Listener
from boltear_edge.log import Log
from boltear_edge.microphone import HOP_TENTHS, Microphone
from boltear_edge.service import Service
from boltear_edge.setup import Setup
from boltear_edge.summary import Summary

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from boltear_edge.board import Board

CHECKPOINT_S = 600  # the running summary is saved at least this often
_JOB_PATIENCE_S = 10  # an update or a recording whose host has gone gives way to listening
_EARLY_CRASH_S = 60
_RECOVERY_S = 30  # after an early crash the node only answers, so that a crash loop can still be reflashed
_NAP_MS = 250


def run(board: "Board") -> None:
    """Be a node for ever. Ctrl-C saves the log and passes through."""
    supervisor = Supervisor(board)
    while True:
        supervisor.step()


class Supervisor:
    def __init__(self, board: "Board") -> None:
        self.node: Node | None = None
        self._board = board

    def step(self) -> None:
        """Boot the node, or give it one turn."""
        try:
            self._board.feed_watchdog()
            if self.node:
                self.node.turn()
            else:
                self.node = Node(self._board)
            if self.node.restarting:
                self.shut_down()
                self._board.reset()
        except KeyboardInterrupt:
            self.shut_down()
            raise
        except Exception as error:
            early = not self.node or self.node.clock.seconds < _EARLY_CRASH_S
            self.shut_down()
            try:
                crashes.keep(self._board.storage, crashes.describe(error), early)
            finally:
                self._board.reset()

    def shut_down(self) -> None:
        node, self.node = self.node, None
        try:
            if node:
                node.pause()
                node.save(True)
        except Exception:
            pass  # the last checkpoint stands, as after a power cut


class Node:
    """One boot."""

    def __init__(self, board: "Board") -> None:
        self.board = board
        self.clock = Clock(board)
        self.log = Log(board.storage)
        self.summary = Summary(self.log, self.clock)
        self.microphone = Microphone(board)
        self.setup = Setup(board.storage)
        self.settings = self.setup.chosen["settings"]
        self.listener: Listener | None = None
        self.job: Any = None  # an upload or a recording, which listening gives way to
        self.restarting = False
        self._service = Service(self)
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
        if self.clock.seconds < self._recovering_until_s:
            return "recovering"
        return "listening" if self.listener else "no model"

    def turn(self) -> None:
        """About 50 ms of listening, or a nap; then the port, and once a second the housekeeping."""
        listener, microphone = self.listener, self.microphone
        if listener and not self.job and microphone.running and not self.board.sound_ended:
            listener.listen()
            # Catch up first: a reply or a write would overflow the buffer, or throw away what it holds.
            if microphone.behind_tenths > 2 * HOP_TENTHS and self.clock.seconds < self._second + 2:
                return
        elif self.state() != "listening" or not self._start_microphone():
            self.board.wait_for_port(_NAP_MS)
            self.account()
        self._service.poll()
        if self.clock.seconds != self._second:
            self._second = self.clock.seconds
            self._keep_house()

    def account(self) -> None:
        """The time since the clock was last read was not spent listening."""
        elapsed_ms, summary = self.clock.advance(), self.summary
        if self.board.sound_waits or not self.setup.chosen["slot"]:
            summary.idle_ms += elapsed_ms
        elif summary.faults & 1 << records.DEAD:
            summary.deaf_ms += elapsed_ms
        else:
            summary.paused_ms += elapsed_ms

    def stop_microphone(self) -> None:
        """The next turn of listening starts it again."""
        unread_ms = self.microphone.stop()
        if not self.job:
            self.summary.paused_ms += unread_ms

    def lose_microphone(self, error: OSError) -> None:
        self.summary.raise_fault(records.DEAD, str(error))
        self.stop_microphone()
        self.board.wait_for_port(_NAP_MS)

    def pause(self) -> None:
        """End whatever the node is doing, with its log written."""
        self.stop_microphone()
        self.job = None
        if self.listener:
            self.listener.interrupt()
        if self.log.unsaved:
            self.save()
        self.account()

    def work_on(self, job: "Any") -> None:
        self.job, self._job_until_s = job, self.clock.seconds + _JOB_PATIENCE_S

    def save(self, closing: bool = False) -> None:
        if self.board.writes_stop_microphone:
            self.stop_microphone()
        self._saved_s = self.clock.seconds
        event = self.listener.open_event(True) if self.listener else b""
        try:
            self.log.save(self.summary.record(), event, closing)
            self.summary.clear_fault(records.STORAGE)
        except OSError as error:
            self._fail_to_write(error)

    def _fail_to_write(self, error: OSError) -> None:
        self.summary.raise_fault(records.STORAGE, str(error))
        self.log.make_room(error)
        self.log.unsaved = True

    def _start_microphone(self) -> bool:
        try:
            self.microphone.start()
        except OSError as error:
            self.summary.raise_fault(records.DEAD, str(error))
        self.account()
        return self.microphone.running

    def _keep_house(self) -> None:
        listener, summary, log = self.listener, self.summary, self.log
        if self.job:
            if self._second > self._job_until_s:
                self.pause()
            if self.microphone.running:
                return  # a write would break the recording
        if listener and self.state() == "listening":
            listener.check_health()
        unsaved_s = self._second - self._saved_s
        wanted = log.unsaved or (listener and listener.onset)
        crowded = log.rings[records.EVENTS].is_crowded() and not summary.faults & 1 << records.STORAGE
        if summary.is_due():
            if listener:
                listener.open_event(True)
            summary.close()
            self.save()
        elif crowded or unsaved_s >= (self.board.write_interval_s if wanted else CHECKPOINT_S):
            self.save()

    def _note_boot(self) -> None:
        crash = crashes.take(self.board.storage)
        self.last_crash = crash.get("cause")
        restarted = self.log.follows_restart or crash.get("new")
        self.log.note(0, records.BOOT, "restart" if restarted else "power-on or reset")
        if crash.get("new"):
            self.summary.raise_fault(records.CRASH, crash["cause"], False)
            self._recovering_until_s = _RECOVERY_S if crash["early"] and not self.setup.on_trial else 0
        elif self.board.reset_by_watchdog and not restarted:
            self.summary.raise_fault(records.WATCHDOG, "the node hung, and was reset", False)

    def _load(self) -> None:
        setup = self.setup
        try:
            self.settings = self.board.configure(self.settings)
            model = setup.load_model()
            self.board.free_bytes()  # collect the check's garbage before the lasting buffers are placed
            self.board.feed_watchdog()
            self.listener = model and Listener(self, model)
            if setup.on_trial and self._start_microphone():  # its pins and its buffer are on trial too
                self.stop_microphone()
        except Exception as error:
            cause = str(error) if type(error) is ValueError else crashes.describe(error)
            if setup.on_trial:
                setup.refuse(cause)
                self.restarting = True  # only a reset frees what the refused model took
            else:
                self.summary.raise_fault(records.MODEL, cause)
            return
        if setup.on_trial:
            setup.confirm()
        if model:
            self.log.use_model(model.DIGEST, model.LABELS[model.TARGET])
