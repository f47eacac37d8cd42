"""One question to a node, on a connection of its own."""

from dataclasses import dataclass

from boltear.link.channel import DEFAULT_BAUD
from boltear.link.client import connect
from boltear.link.records import HOP, RATE_HZ, Status

FRAME_US = 1e6 * HOP / RATE_HZ


@dataclass(frozen=True)
class Bench:
    board: str
    stages_us: dict[str, float]  # a frame, with the gate open
    free_bytes: int | None  # None where memory is not scarce

    @property
    def total_us(self) -> float:
        return sum(self.stages_us.values())

    @property
    def load(self) -> float:
        """The share of the processor that this takes. The microphone's driver comes on top."""
        return self.total_us / FRAME_US


def status(port: str | None = None, *, baud: int = DEFAULT_BAUD) -> Status:
    """What a node is doing."""
    with connect(port, baud=baud) as node:
        return node.status()


def bench(port: str | None = None, *, baud: int = DEFAULT_BAUD) -> Bench:
    """Have a node time its own model. It stops listening for that long, well under a second."""
    with connect(port, baud=baud, timeout_s=60) as node:
        reply, _ = node.channel.ask("bench")
        order = "features", "forest", "events", "health"
        stages_us = {stage: max(reply["stages_us"][stage], 0) for stage in order}
        return Bench(node.identity.board, stages_us, reply["free_bytes"])
