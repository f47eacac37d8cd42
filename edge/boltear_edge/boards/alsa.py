"""A microphone on Linux, through ALSA's arecord. This file never goes to a MicroPython board."""

import os
import re
import select
import subprocess
from array import array

import numpy as np
import soxr

from boltear_core.framing import HOP, RATE_HZ

# Nearly every microphone has this rate. ALSA's own way down to 20 kHz may be linear, which aliases.
_CAPTURE_HZ = 48_000
_PATIENCE_S = 0.1


class Capture:
    """`device` is an ALSA name, by default the first card that can record. Failures raise OSError."""

    def __init__(self, device: str | None) -> None:
        # Asked for one channel, ALSA would average a stereo card's two. It doubles a mono card's one.
        device = re.sub("^hw:", "plughw:", device or _first_card())
        stream = ["--file-type=raw", "--format=S32_LE", "--channels=2", f"--rate={_CAPTURE_HZ}"]
        # An overrun ends arecord, so that lost sound is a fault and never silent.
        buffering = ["--period-time=25000", "--buffer-time=2000000", "--fatal-errors"]
        self._arecord = subprocess.Popen(
            ["arecord", "--quiet", f"--device={device}", *stream, *buffering],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        self._resampler = soxr.ResampleStream(_CAPTURE_HZ, RATE_HZ, 1, "int32")
        self._raw = b""
        self._words = np.empty(0, np.int32)

    def read_hop(self, words: "array[int]") -> int:
        sound, complaints = self._arecord.stdout, self._arecord.stderr
        assert sound and complaints
        while len(self._words) < HOP:
            if not select.select([sound], [], [], _PATIENCE_S)[0]:
                return 0
            arrived = os.read(sound.fileno(), 4096)
            if not arrived:
                raise OSError(complaints.read().decode(errors="replace").strip() or "arecord has stopped")
            raw = self._raw + arrived
            whole = len(raw) & ~7
            left, self._raw = np.frombuffer(raw[:whole], "<i4")[::2].copy(), raw[whole:]
            self._words = np.concatenate([self._words, self._resampler.resample_chunk(left)])
        np.frombuffer(words, np.int32)[:], self._words = self._words[:HOP], self._words[HOP:]
        return HOP

    def close(self) -> None:
        self._arecord.kill()
        self._arecord.communicate()


def _first_card() -> str:
    listing = subprocess.run(
        ["arecord", "--list-devices"], capture_output=True, env=os.environ | {"LC_ALL": "C"}
    )
    card = re.search(rb"^card (\d+):.*, device (\d+):", listing.stdout, re.MULTILINE)
    if not card:
        raise OSError("ALSA has no card that can record")
    return f"plughw:{int(card[1])},{int(card[2])}"
