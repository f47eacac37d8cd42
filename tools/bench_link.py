"""Time `pull` over a paced serial link, and the start of `status`.

usage: python tools/bench_link.py [--events N] [--baud BAUD]

The node is the emulator, listening in real time, with a log of synthetic events. A relay between it and
the host holds each byte back for as long as a UART would take to send it.
"""

import argparse
import random
import select
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import soundfile

import boltear
from boltear_core import records
from boltear_edge.log import Log
from boltear_edge.storage import Storage
from scripted_node import signs

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from tiny_sound import RATE_HZ, scene, tiny_model


def prepare_node(state: Path, events: int) -> None:
    with boltear.Emulator(state=state) as emulator:
        boltear.flash(tiny_model(), emulator.port)
    log = Log(Storage(str(state / "boltear.flash")))
    rng, hop = random.Random(0), 0
    for index in range(events):  # every field varies as on a site, since what repeats is sent only once
        hop, hops = hop + rng.randrange(400, 60_000), rng.randrange(20, 400)
        span, per_mille = (log.boot, round(12.8 * hop), round(12.8 * hops)), rng.randrange(500, 1000)
        log.add(records.EVENTS, records.pack(records.EVENT, (*span, hop, hops, per_mille, 0)))
        part = *span, 0, per_mille, rng.randrange(4000, 8000), signs(rng.randrange(5), index)
        log.add(records.PARTS, records.pack(records.PART, part))
        if log.is_crowded():
            log.write()
    log.write()


def relay(server: socket.socket, node_port: str, baud: int) -> None:
    """Each byte takes ten bits."""
    address = "127.0.0.1", int(node_port.rpartition(":")[2])
    with server.accept()[0] as host, socket.create_connection(address) as node:
        for end in host, node:
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := (source := select.select([host, node], [], [])[0][0]).recv(256):
            time.sleep(10 * len(data) / baud)
            (node if source is host else host).sendall(data)


def time_pull(node_port: str, db: Path, baud: int) -> tuple[int, float]:
    """The whole command, with its start-up."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=relay, args=(server, node_port, baud), daemon=True).start()
        port = f"socket://127.0.0.1:{server.getsockname()[1]}"
        rows, seconds = time_command("pull", "--port", port, "--db", str(db), "--format", "jsonl")
    return len(rows), seconds


def time_command(*arguments: str) -> tuple[list[str], float]:
    start = time.perf_counter()
    done = subprocess.run([sys.executable, "-m", "boltear", *arguments], capture_output=True, text=True)
    if not done.stdout:
        sys.exit(done.stderr)
    return done.stdout.splitlines(), time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--events", type=int, default=3000)
    parser.add_argument("--baud", type=int, default=115_200)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        prepare_node(folder / "state", options.events)
        soundfile.write(folder / "calm.wav", np.tile(scene(10), 20), RATE_HZ)
        with boltear.Emulator(
            folder / "calm.wav", state=folder / "state", port="socket://127.0.0.1:0"
        ) as node:
            events, seconds = time_pull(node.port, folder / "store.db", options.baud)
        print(f"pull at {options.baud:,} baud: {events / seconds:.0f} events a second ({events:,} in all)")
        with boltear.Emulator(state=folder / "state") as node:
            times = [time_command("status", "--port", node.port)[1] for _ in range(9)]
        print(f"status, from start to exit: {statistics.median(times):.2f} s")


if __name__ == "__main__":
    main()
