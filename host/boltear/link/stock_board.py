"""A board at MicroPython's own prompt, reached through mpremote's command line (its API is unstable)."""

import json
import re
import subprocess
import sys
import time
from dataclasses import dataclass

from boltear.boards import BOARDS, Board
from boltear.errors import BoltearError
from boltear.link.channel import LinkError, NoAnswer, close_port, open_port

_ATTEMPTS = 3
_PROMPT_S = 3
_RETURN_S = 10  # for a USB port to come back after a reset
_MPY_FORMAT = (6, 3)
_ARCHITECTURES = {4: "armv6m", 7: "armv7emsp", 10: "xtensawin"}  # as sys.implementation._mpy numbers them
_CHIPS = {
    "RP2040": "pico",
    "RP2350": "pico2",
    "ESP32(-PICO.*|-UNICORE|-D2WD)?": "esp32",
    "ESP32-?S3.*": "esp32s3",
}

_SURVEY = """
import binascii, gc, json, os, sys
gc.collect()
free = gc.mem_free()
main = open("/main.py", "rb").read(2000) if "main.py" in os.listdir("/") else b""
disk, about = os.statvfs("/"), sys.implementation

def blocks(path):
    if os.stat(path)[0] & 0x4000:
        return 2 + sum(blocks(path + "/" + name) for name in os.listdir(path))
    size = os.stat(path)[6]
    return -(-size // disk[0]) if size > disk[0] // 8 else 0  # littlefs may keep a small file in its folder

ours = ["/" + name for name in os.listdir("/") if name.startswith("boltear-")]
try:
    setup = open("/boltear/setup").read()
    ours += ["/boltear/" + n for n in os.listdir("/boltear") if n.startswith("model_") and n[:7] not in setup]
except OSError:
    pass
print()
print(json.dumps([
    os.uname().machine, about.version[:3], getattr(about, "_mpy", 0), free, disk[0] * disk[3],
    os.listdir("/"), binascii.hexlify(main).decode(), {path[1:]: disk[0] * blocks(path) for path in ours},
]))
"""


@dataclass(frozen=True)
class Survey:
    machine: str  # such as "Raspberry Pi Pico with RP2040"
    version: str
    mpy: int
    free_bytes: int
    free_flash_bytes: int
    names: tuple[str, ...]  # in the root folder
    main: str  # the start of main.py; empty if there is none
    sizes: dict[str, int]  # in flash, by path: each boltear-* of the root, and any model that is not in use

    def board(self, port: str) -> Board:
        """Refuses a chip or firmware that cannot run the node."""
        chip = self.machine.rpartition(" with ")[2]
        name = next(
            (name for pattern, name in _CHIPS.items() if re.match(f"{pattern}(-RISCV)?$", chip)), None
        )
        if name is None:
            raise BoltearError(f"{port}: this is a {self.machine}. Use a Pico, Pico 2, ESP32 or ESP32-S3.")
        if (self.mpy & 0xFF, self.mpy >> 8 & 3) != _MPY_FORMAT:
            raise BoltearError(
                f"{port}: MicroPython {self.version} cannot load boltear's compiled code (.mpy format 6.3). "
                "Install a 1.x release, 1.23 or later, from micropython.org."
            )
        if _ARCHITECTURES.get(self.mpy >> 10 & 0xF) != BOARDS[name].architecture:
            raise BoltearError(
                f"{port}: this build of MicroPython cannot run {BOARDS[name].architecture} code. Install "
                "the standard one from micropython.org (on a Pico 2, not the RISC-V one)."
            )
        return BOARDS[name]


def survey(port: str) -> Survey:
    """Interrupts whatever the board is running."""
    _await_prompt(port)
    reply = mpremote(port, ["exec", _SURVEY], timeout_s=30)
    machine, version, mpy, free, flash, names, main, sizes = json.loads(reply.splitlines()[-1])
    main = bytes.fromhex(main).decode(errors="replace")
    return Survey(machine, ".".join(map(str, version)), mpy, free, flash, tuple(names), main, sizes)


def reset(port: str) -> None:
    # mpremote fails if the port vanishes before it has closed it, and its own `reset` leaves it only 0.1 s.
    later = "import machine, time; time.sleep(1); machine.reset()"
    mpremote(port, ["exec", "--no-follow", later], timeout_s=30)


def mpremote(port: str, *commands: list[str], timeout_s: float, folder: str | None = None) -> str:
    """What the commands print. They must bear repeating: mpremote asks for the prompt only once, and
    misses it if the board is still booting, or a watchdog resets it.
    """
    for attempt in range(_ATTEMPTS):
        boot = ["sleep", str(2 * attempt)]  # opening the port can itself reset an ESP32
        arguments = [word for command in (boot, *commands) for word in ("+", *command)]
        try:
            done = subprocess.run(
                [sys.executable, "-m", "mpremote", "connect", f"port:{port}", *arguments],
                cwd=folder,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=timeout_s,
            )
        except subprocess.TimeoutExpired:
            cause = f"no answer in {timeout_s:g} s"
            continue
        if not done.returncode:
            return done.stdout
        cause = (done.stderr.strip() or done.stdout.strip() or "mpremote failed").splitlines()[-1]
        if "failed to access" in cause:
            _await_port(port, _RETURN_S if attempt else 0)
    if "raw repl" in cause:
        cause = "MicroPython stopped answering"
    raise LinkError(f"{port}: the board failed while being set up ({cause}). Check the cable, and try again.")


def _await_prompt(name: str) -> None:
    """mpremote would take a minute and a half to give up on a port with no MicroPython behind it."""
    port, heard, deadline = open_port(name), b"", time.monotonic() + _PROMPT_S
    try:
        while time.monotonic() < deadline:
            port.write(b"\r\x03\x02")  # Ctrl-C stops a program, and Ctrl-B leaves the raw prompt
            time.sleep(0.25)
            heard = heard[-3:] + port.read(65_536)
            if b">>> " in heard:
                return
    except OSError as error:
        raise LinkError(f"{name}: the link broke ({error}). Check the cable.") from error
    finally:
        close_port(port)
    raise NoAnswer(
        f"{name}: nothing answers, neither a boltear node nor MicroPython. Check the port, and a Linux "
        "node's --baud. A new board needs MicroPython 1.23 or later from micropython.org first."
    )


def _await_port(port: str, patience_s: float) -> None:
    """Unlike mpremote, this says why a port cannot be opened."""
    deadline = time.monotonic() + patience_s
    while True:
        try:
            close_port(open_port(port))
            return
        except LinkError:
            if time.monotonic() >= deadline:
                raise
            time.sleep(0.2)
