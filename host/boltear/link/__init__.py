"""Talk to a node over a serial port. Importing this loads no numerical library."""

from boltear.link.channel import LinkError, NoAnswer, attached_boards, find_port
from boltear.link.client import Node, connect
from boltear.link.records import (
    STREAMS,
    Anchor,
    Clip,
    Event,
    Identity,
    Note,
    Page,
    Part,
    Status,
    Stream,
    Summary,
)

__all__ = [
    "STREAMS",
    "Anchor",
    "Clip",
    "Event",
    "Identity",
    "LinkError",
    "NoAnswer",
    "Node",
    "Note",
    "Page",
    "Part",
    "Status",
    "Stream",
    "Summary",
    "attached_boards",
    "connect",
    "find_port",
]
