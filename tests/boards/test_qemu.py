"""The Pico 2's and the ESP32's machine code under QEMU, bit for bit against the workstation.

Every model of tiny_sound.py is run, and every buffer of the detector is compared after every hop.
"""

import io
import json
from functools import cache, partial
from types import ModuleType

import numpy as np
import pytest

import rigs
import tiny_sound
from boltear.boards import BOARDS
from boltear.sound.export.bundle import build_bundle
from boltear.sound.export.mpy import compile_mpy
from boltear.sound.export.runtime import runtime_files
from boltear.sound.frames import to_words
from boltear_core.events import ENDED, STARTED
from hard_sounds import hard_sounds

pytestmark = pytest.mark.system

RUN = {"pico2": rigs.run_on_armhf, "esp32": rigs.run_on_xtensa}  # an ESP32-S3 gets the ESP32's code
MODELS = [
    name
    for name, value in vars(tiny_sound).items()
    if name.startswith("tiny_") and getattr(value, "__module__", None) == "tiny_sound"
]
WORDS = to_words(np.concatenate([tiny_sound.scene(6, [(0.5, 4)]), hard_sounds(20)])).astype("<i4").tobytes()

HEAR = """
import json
from binascii import crc32
from boltear_core.detector import Detector, passes_known_frames
from boltear_core.features import zeros

print(json.dumps(passes_known_frames(model)))
detector, words = Detector(model, SHIFT), zeros(256)
with open("input", "rb") as file:
    while file.readinto(words):
        change = detector.hear(words)
        state = [crc32(buffer) for buffer in detector.buffers]
        print(json.dumps([change, list(detector.votes), list(detector.tracker), state]))
"""

runtime = cache(runtime_files)


def rows(printed):
    return [json.loads(line) for line in printed.splitlines()]


@cache
def heard_by_the_host(name, shift):
    model, printed = ModuleType("model"), io.StringIO()
    exec(build_bundle(getattr(tiny_sound, name)(), BOARDS["linux"]).source, vars(model))
    streams = {"open": lambda *_: io.BytesIO(WORDS), "print": partial(print, file=printed)}
    exec(HEAR, {"model": model, "SHIFT": shift, **streams})
    return rows(printed.getvalue())


@pytest.mark.parametrize("shift", [16, 14])
@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("board", RUN)
def test_every_buffer_vote_and_event_is_the_hosts(board, name, shift):
    bundle = build_bundle(getattr(tiny_sound, name)(), BOARDS[board])
    files = {"model.mpy": bundle.content, "source/model.py": bundle.source.encode(), "input": WORDS}
    heard = rows(RUN[board](f"import model\nSHIFT = {shift}{HEAR}", runtime(BOARDS[board]) | files))
    expected = heard_by_the_host(name, shift)
    assert expected[0] is True and len(expected) > 900
    assert len({tuple(votes) for _, votes, *_ in expected[1:]}) > 2
    assert shift != 16 or {STARTED, ENDED} <= {change for change, *_ in expected[1:]}
    for hop, (row, hosts) in enumerate(zip(heard, expected, strict=True)):
        assert row == hosts, f"hop {hop}"


KERNELS = """
STEP = 3

@micropython.viper
def wrap(word: ptr32, by: int) -> int:
    word[1] = word[0] * word[0]
    return word[0] // by * 10 + word[0] % by + int(STEP)

@micropython.viper
def outer(word: ptr32) -> int:
    return int(wrap(word, 7)) + 1000000
"""


@pytest.mark.parametrize("board", RUN)
def test_the_rig_runs_the_machine_code_with_its_helpers(board):
    """The source is another, so only the machine code can give these numbers."""
    files = {"kernels.mpy": compile_mpy(KERNELS, "kernels.py", BOARDS[board].architecture)}
    files["source/kernels.py"] = KERNELS.replace("1000000", "0").encode()
    script = (
        "import array, kernels\nword = array.array('i', [-70001, 0])\nprint(kernels.outer(word), word[1])"
    )
    wrapped = 70001**2 - 2**32
    assert RUN[board](script, files).split() == [str(-10001 * 10 + 6 + 3 + 1000000), str(wrapped)]
