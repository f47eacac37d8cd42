"""What the workstation knows of each kind of board."""

from dataclasses import dataclass
from typing import Literal

from boltear.errors import BoltearError

BoardName = Literal["pico", "pico2", "esp32", "esp32s3", "linux"]
MicrophoneName = Literal["inmp441", "sph0645"]


@dataclass(frozen=True)
class Board:
    name: BoardName
    architecture: str | None  # mpy-cross's -march; None where CPython runs the source
    forest_bytes: int  # RAM that a forest's code may take
    bytes_per_node: int  # of that code, an upper estimate for the trainer; export measures the real size

    @property
    def max_nodes(self) -> int:
        return self.forest_bytes // self.bytes_per_node


# The Pico's budget is measured, without clips: it leaves 25 KB free (tests/boards/test_whole_pico.py). The
# others are estimates. An ESP32's forest passes through the heap, which grows by doubling, on its way to
# instruction RAM. Its budgets are the sizes that always loaded in a simulation of that.
BOARDS: dict[str, Board] = {
    board.name: board
    for board in (
        Board("pico", "armv6m", 76_000, 20),
        Board("pico2", "armv7emsp", 200_000, 16),
        Board("esp32", "xtensawin", 36_000, 15),
        Board("esp32s3", "xtensawin", 51_000, 15),
        Board("linux", None, 20_000_000, 60),
    )
}


def board_named(name: str) -> Board:
    if name not in BOARDS:
        raise BoltearError(f"There is no board {name!r}. Choose from {', '.join(BOARDS)}.")
    return BOARDS[name]
