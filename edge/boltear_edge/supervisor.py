"""Run the node and its link, and start again after anything goes wrong."""

from boltear_edge import crashes
from boltear_edge.node import Node
from boltear_edge.service import Service

TYPE_CHECKING = False
if TYPE_CHECKING:
    from boltear_edge.board import Board

_EARLY_CRASH_S = 60


def run(board: "Board") -> None:
    """Be a node for ever. Ctrl-C saves the log and passes through."""
    supervisor = Supervisor(board)
    while True:
        supervisor.step()


class Supervisor:
    def __init__(self, board: "Board") -> None:
        self.node: Node | None = None
        self._service: Service | None = None
        self._board = board

    def step(self) -> None:
        """Boot the node, or give it one turn."""
        try:
            self._board.feed_watchdog()
            if not (self.node and self._service):
                self.node = Node(self._board)
                self._service = Service(self.node)
            elif self.node.listen():
                self._service.poll()
                self.node.keep_house()
            if self.node.restarting:
                self.shut_down()
                self._board.reset()
        except KeyboardInterrupt:
            self.shut_down()
            raise
        except Exception as error:
            early = not self.node or self.node.uptime.seconds < _EARLY_CRASH_S
            self.shut_down()
            try:
                crashes.keep(self._board.storage, crashes.describe(error), early)
            finally:
                self._board.reset()

    def shut_down(self) -> None:
        node, self.node, self._service = self.node, None, None
        try:
            if node:
                node.pause()
                node.save(True)
        except Exception:
            pass  # the last checkpoint stands, as after a power cut
