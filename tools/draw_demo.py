"""Draw the README's picture: python tools/draw_demo.py boltear-demo/sound docs/demo.png"""

import sys
from dataclasses import replace
from pathlib import Path

import boltear
from boltear.report.page import render_png
from boltear.sound.spectrogram import spectrogram_plot
from boltear_core.framing import RATE_HZ

if __name__ == "__main__":
    folder, picture = map(Path, sys.argv[1:])
    sound = boltear.open_recording(folder / "scene.wav").mono(RATE_HZ)
    spans_s = [(event.start_s, event.end_s) for event in boltear.stored_events(folder / "events.db")]
    plot = spectrogram_plot(
        "The demo's synthetic scene, and the rattles that its node logged", [sound], len(sound), spans_s
    )
    picture.write_bytes(render_png(replace(plot, size_in=(8, 2.2)), titled=True))
