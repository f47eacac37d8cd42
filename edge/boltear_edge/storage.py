"""The node's files, in one folder. A write that has returned survives a power cut."""

import json
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MICROPYTHON = sys.implementation.name == "micropython"
_ENOENT = 2
_DRAFT = "draft"

MODULE_SUFFIX = ".mpy" if _MICROPYTHON else ".py"


class Storage:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        try:
            os.stat(folder)
        except OSError:
            os.mkdir(folder)

    def names(self) -> "list[str]":
        return os.listdir(self.folder)

    def has_room(self, size: int) -> bool:
        if not hasattr(os, "statvfs"):  # an emulator on Windows
            return True
        disk = os.statvfs(self.folder)
        return disk[1] * disk[4] >= size

    def read(self, name: str, offset: int = 0, size: int = -1) -> bytes:
        """A missing file is empty."""
        try:
            with open(self._path(name), "rb") as file:
                file.seek(offset)
                return file.read(size)
        except OSError as error:
            if error.errno != _ENOENT:
                raise
            return b""

    def append(self, name: str, data: "bytes | bytearray") -> None:
        """A power cut may leave part of `data`, or rubbish in its place."""
        self._write(name, "ab", data)
        self._sync_folder()

    def replace(self, name: str, data: "bytes | bytearray") -> None:
        """A power cut leaves the old contents or the new."""
        self._write(_DRAFT, "wb", data)
        # CPython's rename will not overwrite on Windows, and MicroPython has no `replace`.
        getattr(os, "replace", os.rename)(self._path(_DRAFT), self._path(name))
        self._sync_folder()

    def overwrite(self, name: str, data: "bytes | bytearray") -> None:
        """As `replace`, and on littlefs a third of the work; but there Ctrl-C may leave the file empty."""
        if _MICROPYTHON:
            self._write(name, "wb", data)
        else:
            self.replace(name, data)

    def remove(self, name: str) -> None:
        try:
            os.remove(self._path(name))
        except OSError as error:
            if error.errno != _ENOENT:
                raise

    def read_json(self, name: str) -> "dict[str, Any]":
        """A missing or damaged file is empty."""
        try:
            return json.loads(self.read(name))
        except ValueError:
            return {}

    def write_json(self, name: str, value: "dict[str, Any]") -> None:
        self.replace(name, json.dumps(value).encode())

    def load_module(self, name: str) -> "Any":
        """Run the file `name` + MODULE_SUFFIX as a module that nothing else refers to."""
        if _MICROPYTHON:
            sys.path.insert(0, self.folder)
            try:
                return __import__(name)
            finally:
                sys.path.pop(0)
                sys.modules.pop(name, None)
        module = type(sys)(name)
        exec(compile(self.read(name + MODULE_SUFFIX), name, "exec"), module.__dict__)
        return module

    def _path(self, name: str) -> str:
        return self.folder + "/" + name

    def _write(self, name: str, mode: str, data: "bytes | bytearray") -> None:
        with open(self._path(name), mode) as file:
            file.write(data)
            if not _MICROPYTHON:  # littlefs commits on closing
                file.flush()
                os.fsync(file.fileno())

    def _sync_folder(self) -> None:
        if hasattr(os, "O_DIRECTORY"):  # on POSIX a file's name is durable only once its folder is
            folder = os.open(self.folder, os.O_DIRECTORY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)
