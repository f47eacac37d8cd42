"""A whole boltear node on the emulated Pico."""

import json
import time
import zlib

from boltear.boards import BOARDS
from boltear.link.client import Node
from boltear.link.install import installed_files
from boltear.link.records import Status
from boltear.model_file import Model
from boltear.sound.export.bundle import build_bundle
from rigs.cache import RigError


def flashed_files(model: Model) -> dict[str, bytes]:
    """A Pico's files as `boltear flash` leaves them, without the minute that it takes to emulate."""
    content = build_bundle(model, BOARDS["pico"]).content
    setup = {"proven": {"settings": {}, "slot": "model_a", "crc": zlib.crc32(content)}}
    state = {"boltear/model_a.mpy": content, "boltear/setup": json.dumps(setup).encode()}
    return installed_files(BOARDS["pico"]) | state


def listened(node: Node, seconds: float) -> Status:
    """Wait until it has listened for this long, which takes the emulator several times longer."""
    while (status := node.status()).summary.listened_s < seconds:
        if status.state != "listening":
            raise RigError(f"The node is not listening: {status}, {list(node.read('notes'))}")
        time.sleep(1)
    return status
