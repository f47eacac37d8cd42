"""Write a node's flash, and what the node then said and heard. Run with the release on PYTHONPATH."""

import json
import shutil
import tempfile
from dataclasses import asdict
from pathlib import Path

import numpy as np
import soundfile

import boltear

HERE = Path(__file__).parent


def sound(seed):
    """Twelve seconds of rumble with three bursts of hiss. RandomState's numbers never change."""
    random = np.random.RandomState(seed)
    window = np.rint(1024 * np.hanning(40)).astype(int)
    samples = np.convolve(random.randint(-227, 228, 240_000), window, "same") // 1024
    for start, stop in (20_000, 32_000), (80_000, 140_000), (190_000, 200_000):
        samples[start:stop] += random.randint(-3000, 3000, stop - start)
    return samples.astype(np.int16)


def play(seed, folder):
    """An emulator on the flash in `folder`/state, hearing `sound(seed)`."""
    soundfile.write(folder / "sound.wav", sound(seed), 20_000)
    return boltear.Emulator(folder / "sound.wav", state=folder / "state", fast=True)


def whole_log(node):
    node.sync()
    streams = "events", "summaries", "notes"
    log = {name: [asdict(r) for page in node.read(name) for r in page.records] for name in streams}
    return json.loads(json.dumps(log))


def main():
    from tiny_sound import tiny_model

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with play(1, folder) as emulator:
            boltear.flash(tiny_model("buzz", 1), emulator.port, name="north leg", gain_db=6)
            with boltear.connect(emulator.port) as node:
                node.sync()
            boltear.flash(tiny_model(), emulator.port)
        with play(2, folder) as emulator, boltear.connect(emulator.port) as node:
            node.sync()
            node.status()
        shutil.copytree(folder / "state/boltear.flash", HERE / "boltear.flash")
        with play(3, folder) as emulator, boltear.connect(emulator.port) as node:
            said = {
                key: getattr(node.identity, key) for key in ("name", "epoch", "model", "label", "settings")
            }
            (HERE / "expected.json").write_text(json.dumps({"identity": said, **whole_log(node)}, indent=1))


if __name__ == "__main__":
    main()
