"""The viper functions of an .mpy file of format 6, as MicroPython's py/persistentcode.c lays it out."""

import io
from collections.abc import Iterator

from rigs.cache import RigError

FUNCTION_TABLE = object()  # stands, among the constants, for the interpreter's table of helpers

_BYTECODE, _NATIVE, _VIPER = range(3)
_TABLE, _STR, _BYTES, _INT, _TUPLE = 0, 5, 6, 7, 10
_SINGLETONS = {_TABLE: FUNCTION_TABLE, 1: None, 2: False, 3: True, 4: ...}


class MpyFile:
    def __init__(self, content: bytes) -> None:
        self._file = io.BytesIO(content)
        if self._file.read(4)[:2] != b"M\x06":
            raise RigError("This is not an .mpy file of format 6.")
        names, constants = self._number(), self._number()
        self.names = [self._name() for _ in range(names)]
        self.constants = [self._constant() for _ in range(constants)]
        self.vipers = list(self._functions())  # their machine code, in the source's order
        if self._file.read():
            raise RigError("The .mpy file goes on past its last function.")

    def _number(self) -> int:
        number, more = 0, True
        while more:
            (byte,) = self._file.read(1)
            number, more = number << 7 | byte & 127, byte > 127
        return number

    def _name(self) -> str:
        length, built_in = divmod(self._number(), 2)
        return f"<built-in name {length}>" if built_in else self._file.read(length + 1)[:-1].decode()

    def _constant(self) -> object:
        (kind,) = self._file.read(1)
        if kind in _SINGLETONS:
            return _SINGLETONS[kind]
        length = self._number()
        if kind == _TUPLE:
            return tuple(self._constant() for _ in range(length))
        text = self._file.read(length + (kind in (_STR, _BYTES)))[:length]
        return int(text) if kind == _INT else text

    def _functions(self) -> Iterator[bytes]:
        head = self._number()
        kind, code = head & 3, self._file.read(head >> 3)
        if kind != _BYTECODE:
            self._number()  # a native function's prelude offset, or a viper function's flags
        if kind == _VIPER:
            yield code
        for _ in range(self._number() if head & 4 else 0):
            yield from self._functions()
