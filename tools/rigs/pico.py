"""An emulated Raspberry Pi Pico with real MicroPython firmware, behind a serial port."""

import json
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Self

import numpy as np

from boltear.errors import import_extra
from rigs.cache import RigError, rig_folder

_FLASH_BYTES = 2 * 2**20
_STORAGE_AT = 0xA0000
_GEOMETRY = {"block_size": 4096, "block_count": (_FLASH_BYTES - _STORAGE_AT) // 4096, "prog_size": 256}
_RESET_EXITS = {81: 1, 82: 2}  # pico.js's exit status, and the watchdog's REASON register at the next boot


class Pico:
    """Powered while it is entered. Without `files`, its flash holds nothing but the firmware.

    `words` are what an I2S microphone on `pins` (SCK, WS, SD) hears: see microphone.js.
    As with USB, `port` vanishes at a reset and then comes back.
    """

    def __init__(
        self,
        files: Mapping[str, bytes] = {},
        words: np.ndarray | None = None,
        pins: tuple[int, int, int] = (16, 17, 18),
    ) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="pico")
        root = Path(self._folder.name)
        self.port = str(root / "port")
        self.resets: list[str] = []  # "watchdog" or "asked", in order
        self._flash = root / "flash.bin"
        firmware = (rig_folder("firmware") / "pico.bin").read_bytes()
        self._flash.write_bytes(firmware.ljust(_STORAGE_AT, b"\xff") + _storage(files))
        bootrom = import_extra("rp2040py.device.bootrom", "dev").BOOTROM_B1
        np.array(bootrom, "<u4").tofile(root / "bootrom.bin")
        np.array([] if words is None else words, "<i4").tofile(root / "words.bin")
        self._settings = {name: str(root / f"{name}.bin") for name in ("flash", "bootrom", "words")}
        self._pins = pins
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        self._powered = True
        self._boot(reason=0)
        self._keeper = threading.Thread(target=self._keep_running, daemon=True)
        self._keeper.start()
        return self

    def __exit__(self, *_: object) -> None:
        """Cuts the power. The flash is kept, so the Pico can be entered again."""
        with self._lock:
            self._powered = False
            self._chip.kill()
        self._keeper.join()

    def run(self, script: str, timeout_s: float = 600) -> str:
        """What `script` prints. It interrupts whatever is running, and starts from a soft reset."""
        path = Path(self._folder.name, "script.py")
        path.write_text(script, encoding="utf-8")
        command = [sys.executable, "-m", "mpremote", "connect", self.port, "run", str(path)]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=timeout_s)
        if done.returncode:
            raise RigError(f"The script failed on the Pico:\n{done.stdout[-2000:]}{done.stderr}")
        return done.stdout

    def files(self) -> dict[str, bytes]:
        """What is in its filesystem now."""
        littlefs = import_extra("littlefs", "dev")
        storage = littlefs.UserContext(buffer=bytearray(self._flash.read_bytes()[_STORAGE_AT:]))
        filesystem, files = littlefs.LittleFS(storage, **_GEOMETRY), {}
        for folder, _, names in filesystem.walk("/"):
            for path in (PurePosixPath("/", folder, name) for name in names):
                with filesystem.open(str(path), "rb") as file:
                    files[str(path).lstrip("/")] = file.read()
        return files

    def _boot(self, reason: int) -> None:
        import tty  # which Windows lacks, though it can use the rest of this package

        chip_end, self._host_end = os.openpty()
        tty.setraw(self._host_end)
        os.set_blocking(chip_end, False)
        settings = {**self._settings, "pins": self._pins, "reason": reason, "serial": chip_end}
        self._chip = subprocess.Popen(
            ["node", str(Path(__file__).with_name("pico.js")), json.dumps(settings)],
            env={**os.environ, "NODE_PATH": str(rig_folder("emulator") / "node_modules")},
            stdin=subprocess.DEVNULL,
            pass_fds=[chip_end],
        )
        os.close(chip_end)
        os.symlink(os.ttyname(self._host_end), self.port)

    def _keep_running(self) -> None:
        while True:
            reason = _RESET_EXITS.get(self._chip.wait())
            with self._lock:
                os.unlink(self.port)
                os.close(self._host_end)
                if not (reason and self._powered):
                    return
                self._boot(reason)
                self.resets.append("watchdog" if reason == 1 else "asked")


def run_on_pico(script: str, files: Mapping[str, bytes] = {}, words: np.ndarray | None = None) -> str:
    """What `script` prints on a Pico that has just been plugged in."""
    with Pico(files, words) as pico:
        return pico.run(script)


def _storage(files: Mapping[str, bytes]) -> bytes:
    if not files:
        return b"\xff" * (_FLASH_BYTES - _STORAGE_AT)
    filesystem = import_extra("littlefs", "dev").LittleFS(**_GEOMETRY, disk_version=0x00020000)
    for name, content in files.items():
        filesystem.makedirs(str(PurePosixPath("/", name).parent), exist_ok=True)
        with filesystem.open(name, "wb") as file:
            file.write(content)
    return bytes(filesystem.context.buffer)
