"""What a stormy hour's writes cost the emulated Pico, whose flash holds a full log and every clip.

usage: python tools/bench_writes.py [--empty]

Needs tools/rigs/setup.sh. Times are the emulated chip's, with a flash block's typical erase of 45 ms.
"""

import argparse
import json

from boltear.boards import BOARDS
from boltear.sound.export.runtime import runtime_files
from boltear_core import records
from boltear_core.clip import RING_BYTES
from boltear_edge.log import CAPACITY
from rigs import run_on_pico

_RESTART_MS = 16 + 13  # the microphone's waking, and the hop that it was in
_SAVES, _CLIPS = 120, 16  # an hour: one each 30 s, and all the credits that a node can have

# Seven events a save are one every four seconds.
_SCRIPT = """
import json, time
from array import array
from boltear_core import records
from boltear_edge.log import Log
from boltear_edge.storage import Storage

log = Log(Storage("/boltear"))
log.clips.turn_on()
blank = {name: records.pack(layout, (1,) * len(layout)) for name, layout in records.LAYOUTS.items()}

def save_ms(events):
    for _ in range(events):
        log.add("parts", blank["parts"])
        log.add("events", blank["events"])
    start = time.ticks_us()
    log.save(blank["summaries"], blank["events"], blank["parts"])
    return time.ticks_diff(time.ticks_us(), start) / 1000

def clip_ms(number):
    log.clips.take(log.clips.sounds[number], array("i", bytes(56)), 1, (2, 0, number))
    return save_ms(1)

save_ms(1)
print(json.dumps([[save_ms(7) for _ in range(18)], [clip_ms(number) for number in range(3)]]))
"""


def flash_contents(full: bool) -> dict[str, bytes]:
    head = {"format": records.FORMAT, "epoch": "0", "boot": 1, "models": []}
    files = {"log": json.dumps(head).encode(), "model_a.mpy": bytes(80_000), "model_b.mpy": bytes(80_000)}
    for stream, layout in records.LAYOUTS.items():
        record, each = records.pack(layout, (1,) * len(layout)), 4096 // records.size(layout)
        count = 1300 if stream == records.PARTS else CAPACITY[stream]
        files |= {f"{stream}.{first}": record * each for first in range(0, count * full, each)}
    for number in range(16):
        record = records.pack(records.CLIP, (1, 0, number, 0, 0, 0, number // 2, 1, 0))
        files[f"clip.1.{number}"] = bytes(RING_BYTES) + record
    return {f"boltear/{name}": content for name, content in files.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--empty", action="store_true", help="start with an empty log")
    files = runtime_files(BOARDS["pico"]) | flash_contents(not parser.parse_args().empty)
    save_ms, clip_ms = (sum(times) / len(times) for times in json.loads(run_on_pico(_SCRIPT, files)))
    lost_ms = _SAVES * (save_ms + _RESTART_MS) + _CLIPS * (clip_ms + _RESTART_MS)
    print(f"A write of the log takes {save_ms:.0f} ms, and {clip_ms:.0f} ms with a clip.")
    print(f"With {_SAVES} and {_CLIPS} of them, it listens for {1 - lost_ms / 3_600_000:.2%} of an hour.")


if __name__ == "__main__":
    main()
