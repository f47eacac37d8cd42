"""The ESP32's viper code under QEMU.

No MicroPython runs there. So CPython runs the modules' source, and each function marked as viper becomes a
call of its machine code, taken from the .mpy file. The few helpers that such code asks of the interpreter are
answered here, by their numbers in MicroPython's py/nativeglue.h.
"""

import builtins
import io
import struct
from collections.abc import Callable, Mapping
from contextlib import closing
from functools import partial
from types import ModuleType, SimpleNamespace
from typing import Any

from boltear.sound.export.runtime import runtime_sources
from rigs import xtensa_cpu
from rigs.cache import RigError
from rigs.mpy_file import FUNCTION_TABLE, MpyFile

_TO_NATIVE, _TO_OBJECT, _SWAP_GLOBALS, _LOAD_GLOBAL, _CALL, _DIVIDE, _MODULO = 3, 4, 5, 7, 27, 46, 47
_OBJECT, _BOOL, _INT = range(3)  # viper's types; the others are uint and the pointers
_SCRATCH = xtensa_cpu.BASE + xtensa_cpu.SIZE // 2  # code lies below, on pages that QEMU never sees written


def run_on_xtensa(script: str, files: Mapping[str, bytes] = {}) -> str:
    """What `script` prints. Beside each NAME.mpy that is not the runtime's, give source/NAME.py."""
    printed = io.StringIO()
    with closing(_Machine()) as machine:
        importer = _Importer(machine, files)
        importer.built_ins["print"] = partial(print, file=printed)
        exec(script, {"__builtins__": importer.built_ins})
    return printed.getvalue()


class _Importer:
    """Loads its own copy of each module that `files` hold, apart from the workstation's."""

    def __init__(self, machine: "_Machine", files: Mapping[str, bytes]) -> None:
        self._machine, self._files = machine, files
        self._sources = {f"lib/{name}": source for name, source in runtime_sources().items()}
        self._sources |= {n[7:]: data.decode() for n, data in files.items() if n.startswith("source/")}
        micropython = SimpleNamespace(native=lambda function: function, viper=self._viper)
        words = dict.fromkeys(("uint", "ptr", "ptr8", "ptr16", "ptr32")) | {"const": int}
        self.built_ins: dict[str, Any] = vars(builtins) | words | {"micropython": micropython}
        self.built_ins |= {"__import__": self._import, "open": lambda name, _: io.BytesIO(files[name])}
        self._modules: dict[str, Any] = {"boltear_core.host": SimpleNamespace(**self.built_ins)}

    def _import(self, name: str, *arguments: Any) -> Any:
        stem = name.replace(".", "/")
        path = next((p for p in (stem, f"lib/{stem}") if f"{p}.mpy" in self._files), None)
        if path and name not in self._modules:
            module = self._modules[name] = ModuleType(name)
            vipers = self._machine.load(MpyFile(self._files[f"{path}.mpy"]), vars(module))
            vars(module).update(__builtins__=self.built_ins, __vipers__=vipers)
            exec(compile(self._sources[f"{path}.py"], f"{path}.py", "exec"), vars(module))
            if vipers:
                raise RigError(f"{path}.mpy has more viper functions than its source has defined.")
        return self._modules.get(name) or __import__(name, *arguments)

    @staticmethod
    def _viper(function: Any) -> Callable[..., Any]:
        return function.__globals__["__vipers__"].pop(0)


class _Machine:
    """An object is a word, as in MicroPython: a small integer with its low bit set, or else a handle."""

    def __init__(self) -> None:
        self._cpu = xtensa_cpu.Cpu(self._help)
        self._free = xtensa_cpu.FIRST_FREE
        self._objects: list[Any] = [None]  # no handle is 0
        self._globals: list[tuple[dict[str, Any], str]] = []  # by the number that stands for a name
        self._buffers: dict[int, tuple[memoryview, int]] = {}  # copied in for the call under way, by id
        self._depth = 0
        constants = [self._word(constant) for constant in (None, False, True)]
        self._helpers = self._put_words(
            *constants, *map(xtensa_cpu.helper_address, range(3, xtensa_cpu.HELPERS))
        )

    def close(self) -> None:
        self._cpu.close()

    def load(self, mpy: MpyFile, scope: dict[str, Any]) -> list[Callable[..., Any]]:
        first = len(self._globals)
        self._globals += [(scope, name) for name in mpy.names]
        names = self._put(struct.pack(f"<{len(mpy.names)}H", *range(first, len(self._globals))))
        constants = [self._helpers if each is FUNCTION_TABLE else self._word(each) for each in mpy.constants]
        # A function object points to its module's context, and that to the two tables.
        function = self._put_words(0, self._put_words(0, 0, names, self._put_words(*constants)))
        return [partial(self._call, self._put(code), function) for code in mpy.vipers]

    def _call(self, code: int, function: int, *arguments: Any) -> Any:
        free, objects = self._free, len(self._objects)
        self._free, self._depth = max(free, _SCRATCH), self._depth + 1
        words = self._put_words(*map(self._word, arguments))
        result = self._object(self._cpu.call(code, function, len(arguments), 0, words))
        self._depth -= 1
        if not self._depth:
            for view, address in self._buffers.values():
                after = self._cpu.read(address, len(view) + 4)
                if after[-4:] != b"end!" or (view.readonly and after[:-4] != view):
                    raise RigError("A kernel has written past a buffer, or into a table.")
                if not view.readonly:
                    view[:] = after[:-4]
            self._free, self._buffers = free, {}
            del self._objects[objects:]
        return result

    def _help(self, helper: int, first: int, second: int, third: int) -> int:
        if helper == _TO_NATIVE:
            return first if second & 15 == _OBJECT else self._native(self._object(first))
        if helper == _TO_OBJECT:
            convert = {_OBJECT: self._object, _BOOL: bool, _INT: _signed}.get(second & 15, int)
            return self._word(convert(first))
        if helper == _SWAP_GLOBALS:
            return 0  # they are unchanged, since each name's number carries its module
        if helper == _LOAD_GLOBAL:
            scope, name = self._globals[first]
            if name not in scope:
                raise RigError(f"A kernel uses {name}, which is not one of its module's globals.")
            return self._word(scope[name])
        if helper == _CALL and second < 256:  # with no keywords
            words = struct.unpack(f"<{second}I", self._cpu.read(third, 4 * second))
            return self._word(self._object(first)(*map(self._object, words)))
        if helper in (_DIVIDE, _MODULO):
            return divmod(_signed(first), _signed(second))[helper == _MODULO]
        raise RigError(f"A kernel calls MicroPython's helper {helper}, which works on objects.")

    def _native(self, value: Any) -> int:
        if isinstance(value, int):
            return value
        if id(value) not in self._buffers:
            view = memoryview(value).cast("B")
            self._buffers[id(value)] = view, self._put(bytes(view) + b"end!")
        return self._buffers[id(value)][1]

    def _word(self, value: Any) -> int:
        if type(value) is int and -(2**30) <= value < 2**30:
            return (value << 1 | 1) % 2**32
        self._objects.append(value)
        return (len(self._objects) - 1) << 2

    def _object(self, word: int) -> Any:
        return _signed(word) >> 1 if word & 1 else self._objects[word >> 2]

    def _put(self, data: bytes) -> int:
        address, self._free = self._free, self._free + (len(data) + 3 & ~3)
        self._cpu.write(address, data)
        return address

    def _put_words(self, *words: int) -> int:
        return self._put(struct.pack(f"<{len(words)}I", *words))


def _signed(word: int) -> int:
    return word - (word >> 31 << 32)
