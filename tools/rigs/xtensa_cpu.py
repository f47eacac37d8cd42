"""An Xtensa processor under QEMU that calls functions in shared memory, with Python as their helpers.

Debian has no assembler for the windowed calling convention, so the processor's one small program is encoded
here, from the Xtensa Instruction Set Architecture Reference Manual.
"""

import mmap
import os
import struct
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from rigs.cache import RigError

# The shared memory: a mailbox, then room for the caller to lay out, then the stack.
BASE, SIZE = 0x20000000, 0x1000000
FIRST_FREE = BASE + 0x10000
HELPERS = 80

_PROGRAM = 0x400000
_HEADER_BYTES = 84  # of the ELF file, with its one segment
_STUB_BYTES = 12
_RETURNED = HELPERS  # in place of a helper's number
_READ, _WRITE, _MMAP, _EXIT = 12, 13, 80, 118  # Linux's numbers on Xtensa


def helper_address(number: int) -> int:
    return _PROGRAM + _HEADER_BYTES + _STUB_BYTES * number


class Cpu:
    """`helper(number, first, second, third)` answers each call of `helper_address(number)`."""

    def __init__(self, helper: Callable[[int, int, int, int], int]) -> None:
        self._helper = helper
        self._folder = tempfile.TemporaryDirectory(prefix="xtensa")
        shared, program = os.memfd_create("xtensa"), Path(self._folder.name, "program")
        os.ftruncate(shared, SIZE)
        self._memory = mmap.mmap(shared, SIZE)
        program.write_bytes(_program(shared))
        program.chmod(0o700)
        self._qemu = subprocess.Popen(
            ["qemu-xtensa-static", "-cpu", "de233_fpu", program],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            cwd=self._folder.name,
            pass_fds=[shared],
        )
        os.close(shared)
        self._receive()

    def close(self) -> None:
        self._qemu.kill()
        self._qemu.communicate()
        self._memory.close()
        self._folder.cleanup()

    def read(self, address: int, size: int) -> bytes:
        return self._memory[address - BASE : address - BASE + size]

    def write(self, address: int, data: bytes) -> None:
        self._memory[address - BASE : address - BASE + len(data)] = data

    def call(self, address: int, *arguments: int) -> int:
        """It takes four arguments. A helper may itself make a call."""
        self._send(address, *arguments)
        while (message := self._receive())[0] != _RETURNED:
            self._send(0, self._helper(*message), 0, 0, 0)
        return message[1]

    def _send(self, *words: int) -> None:
        assert self._qemu.stdin
        self._qemu.stdin.write(struct.pack("<5I", *(word % 2**32 for word in words)))

    def _receive(self) -> tuple[int, int, int, int]:
        assert self._qemu.stdout
        message = self._qemu.stdout.read(16)
        if not message:
            raise RigError(f"The Xtensa code has crashed: QEMU exited with {self._qemu.wait()}.")
        return struct.unpack("<4I", message)


def _program(shared: int) -> bytes:
    """Each helper sends its number and arguments, and is told either its result or a function to call."""
    report = _STUB_BYTES * (HELPERS + 1)
    code = b""
    for number in range(HELPERS + 1):
        code += _op(0x36, s=1, high=48 // 8) + _movi(8, number)  # entry a1, 48
        code += _jump(report - len(code)) + bytes(3)

    code += _load_big(7, BASE) + b"".join(_store(r, 7, word) for word, r in enumerate((8, 2, 3, 4)))
    code += _move(3, 7) + _system(_WRITE, 1, 16) + _system(_READ, 0, 20)
    stop = _system(_EXIT, 0, 0)
    code += _skip_unless_zero(2, stop) + _load(8, 7, 0) + _load(2, 7, 1)
    code += _skip_unless_zero(8, _op(0x90))  # retw
    code += b"".join(_load(10 + word, 7, 1 + word) for word in range(4))
    code += _op(0xE0, s=8) + _move(2, 10) + _movi(8, _RETURNED)  # callx8 a8
    code += _jump(report - len(code))

    start = _PROGRAM + _HEADER_BYTES + len(code)
    # mmap(BASE, SIZE, read | write | execute, shared | fixed, shared, 0)
    code += _load_big(6, BASE) + _load_big(3, SIZE) + _movi(4, 7) + _movi(5, 0x11) + _movi(8, shared)
    code += _movi(9, 0) + _movi(2, _MMAP) + _op(0x5000) + _load_big(1, BASE + SIZE - 0x80000)
    back = helper_address(_RETURNED) - ((_PROGRAM + _HEADER_BYTES + len(code)) & ~3) - 4
    code += _op(0x15 | (back >> 2) % 2**18 << 6)  # call4, whose window needs no caller's frame

    size = _HEADER_BYTES + len(code)
    header = struct.pack("<16sHHIIIIIHHHHHH", b"\x7fELF\1\1\1", 2, 94, 1, start, 52, 0, 0, 52, 32, 1, 0, 0, 0)
    return header + struct.pack("<8I", 1, 0, _PROGRAM, _PROGRAM, size, size, 5, 0x1000) + code


def _op(bits: int, t: int = 0, s: int = 0, high: int = 0) -> bytes:
    return (bits | t << 4 | s << 8 | high << 12).to_bytes(3, "little")


def _movi(register: int, value: int) -> bytes:
    return _op(0xA002 | (value & 255) << 16, t=register, s=value >> 8)


def _load_big(register: int, value: int) -> bytes:
    """A multiple of 2**19, by movi and slli."""
    return _movi(register, value >> 19) + _op(0x10000, t=32 - 19, s=register, high=register)


def _move(target: int, source: int) -> bytes:
    return _op(0x200000, t=source, s=source, high=target)


def _load(register: int, pointer: int, word: int) -> bytes:
    return _op(0x2002 | word << 16, t=register, s=pointer)


def _store(register: int, pointer: int, word: int) -> bytes:
    return _op(0x6002 | word << 16, t=register, s=pointer)


def _jump(distance: int) -> bytes:
    return _op(6 | (distance - 4) % 2**18 << 6)


def _skip_unless_zero(register: int, code: bytes) -> bytes:
    return _op(0x56, s=register, high=len(code) - 1) + code


def _system(call: int, first: int, third: int) -> bytes:
    """The second argument is whatever a3 holds."""
    return _movi(2, call) + _movi(6, first) + _movi(4, third) + _op(0x5000)
