"""Time a model on the emulated Pico, from raw I2S words to event logic, with the gate held open.

usage: python tools/bench_pico.py MODEL RECORDING [--frames N] [--only-frames]

Needs tools/rigs/setup.sh. Times are the emulated 125 MHz chip's, so the machine's load does not move them.
"""

import argparse
import json
from dataclasses import replace
from typing import Any

import numpy as np

from boltear.boards import BOARDS
from boltear.link.client import bench, connect
from boltear.model_file import Model, load_model
from boltear.recordings import open_recording
from boltear.sound.export.bundle import build_bundle
from boltear.sound.export.forest_code import forest_source
from boltear.sound.export.mpy import compile_mpy
from boltear.sound.export.runtime import runtime_digest, runtime_files
from boltear.sound.frames import to_words
from boltear.sound.model import SoundModel
from boltear_core import detector, features
from boltear_core.framing import HOP, RATE_HZ
from rigs import Pico, run_on_pico
from rigs.models import grown_forest
from rigs.node import flashed_files, listened

PICO = BOARDS["pico"]
EMLEARN_US = 69  # its C module on the same emulated Pico: 16 trees of 64 leaves, 15 features, 8 classes

# Each script prints JSON. A time is net of the two clock readings around it.
_TIMING = """
import gc, json
from time import ticks_diff, ticks_us
from boltear_core import detector, features

def each_row(words):
    with open("rows", "rb") as file:
        while file.readinto(words):
            yield

def clock_us():
    total = 0
    for _ in range(200):
        start = ticks_us()
        total += ticks_diff(ticks_us(), start)
    return total / 200
"""

_FRAMES = """
import model
model.GATE_MARGIN = 0

def time_frames():
    listener, words = detector.Detector(model), features.zeros(256)
    hear, times, allocated = listener.hear, [], 0
    for _ in each_row(words):
        before = gc.mem_alloc()
        start = ticks_us()
        hear(words)
        spent = ticks_diff(ticks_us(), start)
        allocated += abs(gc.mem_alloc() - before)
        if listener.gate_open:
            times.append(spent)
    return times, allocated

def timed(name, kernel):
    spent[name] = [0, 0]
    def wrapper(*arguments):
        start = ticks_us()
        result = kernel(*arguments)
        spent[name][0] += ticks_diff(ticks_us(), start)
        spent[name][1] += 1
        return result
    return wrapper

@micropython.viper
def nothing(a: int, b: int, c: int):
    pass

times, allocated = time_frames()
spent = {}
for module, name in STAGES:
    module = globals()[module]
    setattr(module, name, timed(name, getattr(module, name)))
time_frames()
nothing = timed("", nothing)
for _ in range(200):
    nothing(0, 0, 0)
call_us = spent.pop("")[0] / 200
stages = {name: (total - calls * call_us) / spent["pass_gate"][1] for name, (total, calls) in spent.items()}
print(json.dumps([[time - clock for clock in [clock_us()] for time in times], allocated, stages]))
"""

_FOREST = """
from forest import vote

def time_votes():
    row, votes, call, total, count = features.zeros(15), features.zeros(8), vote, 0, 0
    for _ in each_row(row):
        start = ticks_us()
        call(row, votes)
        total += ticks_diff(ticks_us(), start)
        count += 1
    return total / count

print(time_votes() - clock_us())
"""

# The sound is left to pile up first, so that no read waits. A turn is all that the node does for four hops.
_NODE = """
import gc, json, sys, time
gc.threshold(4096)
sys.path.insert(0, FOLDER)
from boltear_edge.boards.pico import Pico
from boltear_edge.supervisor import Supervisor

def time_turns(node):
    total = allocated = spent = 0
    for _ in range(20):
        time.sleep_ms(53 - spent // 1000)
        onset, before, start = node.listener.began, gc.mem_alloc(), time.ticks_us()
        supervisor.step()
        spent = time.ticks_diff(time.ticks_us(), start)
        total += spent
        allocated += 0 if onset or node.listener.began else gc.mem_alloc() - before
    return total / node.summary.listened_hops, allocated

def time_read(node):
    time.sleep_ms(60)
    start = time.ticks_us()
    for _ in range(4):
        node.board.read_hop(node.microphone.words)
    return time.ticks_diff(time.ticks_us(), start) / 4

supervisor = Supervisor(Pico())
supervisor.step()
node = supervisor.node
node.save = lambda: None  # a write to flash is timed by bench_writes.py
node.listener.detector._margin = 0
node.listener.detector.hear(node.microphone.words)
supervisor.step()
print(json.dumps(time_turns(node) + (time_read(node),)))
"""


def _run(script: str, files: dict[str, bytes], rows: np.ndarray) -> Any:
    files = runtime_files(PICO) | files | {"rows": rows.astype("<i4").tobytes()}
    return json.loads(run_on_pico(_TIMING + script, files))


def report_frames(model: Model, sound: np.ndarray) -> None:
    stages = [
        (module.__name__.rpartition(".")[2], name)
        for module in (features, detector)
        for name, value in vars(module).items()
        if hasattr(value, "__wrapped__") and name != "analyse"
    ]
    stages = [*{name: (module, name) for module, name in reversed(stages)}.values(), ("model", "vote")]
    bundle, alarm = build_bundle(model, PICO), SoundModel.from_model(model).alarm
    times_us, allocated, stages_us = _run(
        f"STAGES = {stages}\n{_FRAMES}", {"model.mpy": bundle.content}, to_words(sound)
    )
    print(f"{len(alarm.features)} features, {alarm.trees} trees, {len(alarm.forest.feature):,} nodes", end="")
    print(f" in {bundle.forest_bytes:,} bytes; the whole model is {len(bundle.content):,} bytes")
    print(f"A frame: {np.mean(times_us):,.0f} us on average, {max(times_us):,.0f} at most", end="")
    print(f" ({len(times_us)} frames); {allocated} bytes allocated in all")
    stages_us["calls and glue"] = np.mean(times_us) - sum(stages_us.values())
    for name, spent_us in sorted(stages_us.items(), key=lambda stage: -stage[1]):
        print(f"  {name:<18}{spent_us:>7,.0f} us")


def report_forest(model: Model, sound: np.ndarray) -> None:
    rows = replace(SoundModel.from_model(model).alarm, gate_margin=0).stream().feed(sound).features
    rows = rows[:, np.arange(15) % rows.shape[1]]
    forest = grown_forest(rows, trees=16, leaves=64, classes=8)
    code = compile_mpy(forest_source(forest, 8, viper=True), "forest.py", "armv6m")
    spent_us = _run(_FOREST, {"forest.mpy": code}, rows[:400])
    print(f"A 16 x 64 forest ({len(forest.feature):,} nodes, {len(code):,} bytes): {spent_us:.1f} us", end="")
    print(f" with its call, {EMLEARN_US / spent_us:.1f} times as fast as emlearn's quoted {EMLEARN_US} us")


def report_node(model: Model, sound: np.ndarray) -> None:
    files = flashed_files(model)
    with Pico(files, words=to_words(sound) >> 2) as pico:
        with connect(pico.port, timeout_s=60) as node:
            status = listened(node, 2)
        stages_us = bench(pico.port).stages_us
        turn_us, allocated, read_us = json.loads(pico.run(f"FOLDER = 'boltear-{runtime_digest()}'{_NODE}"))
    print(f"The whole node, with its buffers: {status.free_bytes:,} bytes of heap free", end="")
    print(f", {status.summary.dropped_s} s dropped in {status.summary.listened_s:.1f} s")
    print(f"With the microphone, signatures, clips and the loop, a hop takes {turn_us:,.0f} us", end="")
    print(f" of its {1e6 * HOP / RATE_HZ:,.0f}; {allocated} bytes allocated")
    print(
        f"  microphone {read_us:,.0f} us",
        *(f"{name} {us:,.0f} us" for name, us in stages_us.items()),
        sep=", ",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("recording")
    parser.add_argument("--frames", type=int, default=100, help="how many to time")
    parser.add_argument("--only-frames", action="store_true", help="skip the forest and the whole node")
    options = parser.parse_args()
    model = load_model(options.model, "sound")
    sound = open_recording(options.recording).mono(RATE_HZ)
    report_frames(model, sound[: min(options.frames + 1, len(sound) // HOP) * HOP])
    if not options.only_frames:
        report_forest(model, sound)
        report_node(model, sound)


if __name__ == "__main__":
    main()
