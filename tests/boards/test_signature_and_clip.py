"""Signatures and clips from each board's machine code, bit for bit against the workstation."""

import io
import json
from functools import cache, partial

import numpy as np
import pytest

import rigs
from boltear.boards import BOARDS
from boltear.sound.export.runtime import runtime_files
from boltear.sound.frames import FrameStream
from boltear.sound.model import SoundModel
from boltear.sound.tables import build_tables
from hard_sounds import hard_sounds
from site_rig import ringing, scene_of
from tiny_sound import tiny_model

pytestmark = pytest.mark.system

RUN = {"x86": rigs.run_on_i386, "pico2": rigs.run_on_armhf, "esp32": rigs.run_on_xtensa}

# Events of 200 frames, 50 apart, with a lull in each.
FOLLOW = """
import json
from binascii import crc32
from boltear_core import clip, events, signature
from boltear_core.features import Tables, zeros
from boltear_core.parts import Parts

frame = history, meter, gate, power = [zeros(words) for words in SIZES]
tracker, coder = zeros(events.TRACKER_WORDS), zeros(clip.CODER_WORDS)
parts = Parts(Tables(*[b""] * 9), tracker)
ring, number = bytearray(clip.RING_BYTES), 0
with open("input", "rb") as file:
    while sum([file.readinto(buffer) for buffer in frame]):
        number += 1
        tracker[events.ACTIVE], tracker[events.LAPSED] = int(number % 250 >= 50), number % 250 - 200
        clip.code_hop(0, 0, history, ring, coder, clip.GROWTH)
        if signature.pool_frame(parts.background, power, meter, gate):
            signature.add_slopes(0, parts.background, parts.recent, tracker, signature.LOGS)
        if signature.count_segment(parts.background, tracker) or number % 250 == 0:
            parts.add_segment(parts.other_sound_hops())
            alike = signature.likeness(parts.segment, parts.signature())
            print(json.dumps([alike, list(parts.signature()), crc32(parts.background), crc32(ring)]))
"""


@cache
def frames():
    sound = np.concatenate([scene_of(8, (1, ringing(1, 4)), (5, ringing(2, 3, rms=0.3))), hard_sounds(20)])
    stream, data = FrameStream(build_tables(SoundModel.from_model(tiny_model()).alarm.features)), []
    wanted = stream.buffers.history, stream.buffers.meter, stream.buffers.gate, stream.buffers.spare
    for start in range(0, len(sound), 256):
        stream.feed(sound[start : start + 256])
        data += map(bytes, wanted)
    return f"SIZES = {list(map(len, wanted))}{FOLLOW}", b"".join(data)


@pytest.mark.parametrize("board", RUN)
def test_they_are_the_hosts(board):
    (script, data), printed = frames(), io.StringIO()
    exec(script, {"open": lambda *_: io.BytesIO(data), "print": partial(print, file=printed)})
    expected = list(map(json.loads, printed.getvalue().splitlines()))
    heard = RUN[board](script, runtime_files(BOARDS.get(board, rigs.I386)) | {"input": data})
    assert list(map(json.loads, heard.splitlines())) == expected
    assert len(expected) >= 8 and len({row[0] for row in expected}) > 2
