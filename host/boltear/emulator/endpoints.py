"""The node's end of an emulated serial port: a pty, or a loopback socket where there are none."""

import os
import re
import select
import socket
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from boltear.errors import BoltearError

_WRITE_PATIENCE_S = 0.5  # as on a board's USB port, a reply that nobody reads is cut short


class Endpoint(Protocol):
    name: str  # for pyserial

    def read(self, size: int) -> bytes: ...
    def write(self, data: bytes) -> None: ...
    def wait(self, timeout_s: float) -> None: ...
    def close(self) -> None: ...


def open_endpoint(name: str | None) -> Endpoint:
    """`name` is a path at which to link a pty, socket://127.0.0.1:NUMBER, or None for any port."""
    loopback = re.fullmatch(r"socket://127\.0\.0\.1:(\d+)", name or "")
    try:
        if loopback:
            return Loopback(int(loopback[1]))
        if hasattr(os, "openpty") and "://" not in (name or ""):
            return Pty(Path(name).absolute() if name else None)
        if not name:
            return Loopback(0)
    except (OSError, OverflowError) as error:
        raise BoltearError(
            f"{name or 'pty'}: cannot serve there ({error}). Choose another --port."
        ) from error
    raise BoltearError(f"{name}: the emulator cannot serve there. Give --port socket://127.0.0.1:NUMBER.")


class Pty:
    def __init__(self, link: Path | None) -> None:
        import tty

        # The far end is held open too, so that the pty outlives each host that uses it.
        self._near, self._far = os.openpty()
        tty.setraw(self._far)
        os.set_blocking(self._near, False)
        self._link = None
        self.name = os.ttyname(self._far)
        if link:
            try:
                # A killed emulator leaves its link behind. Any other file is the user's.
                if link.is_symlink() and link.readlink().parent == Path(self.name).parent:
                    link.unlink()
                link.symlink_to(self.name)
            except OSError:
                self.close()
                raise
            self._link, self.name = link, str(link)

    def read(self, size: int) -> bytes:
        try:
            return os.read(self._near, size)
        except BlockingIOError:
            return b""

    def write(self, data: bytes) -> None:
        with suppress(BlockingIOError):
            while data and select.select([], [self._near], [], _WRITE_PATIENCE_S)[1]:
                data = data[os.write(self._near, data) :]

    def wait(self, timeout_s: float) -> None:
        select.select([self._near], [], [], timeout_s)

    def close(self) -> None:
        with suppress(OSError):  # the link may be gone, or another emulator's by now
            if self._link and os.readlink(self._link) == os.ttyname(self._far):
                self._link.unlink()
        os.close(self._near)
        os.close(self._far)


class Loopback:
    """One host at a time: a new one takes over."""

    def __init__(self, number: int) -> None:
        self._server = socket.create_server(("127.0.0.1", number))
        self._host: socket.socket | None = None
        self.name = f"socket://127.0.0.1:{self._server.getsockname()[1]}"

    def read(self, size: int) -> bytes:
        ready = self._ready(0)
        try:
            if self._server in ready:
                self._hang_up()
                self._host = self._server.accept()[0]
                self._host.settimeout(_WRITE_PATIENCE_S)
                self._host.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            elif ready:
                if data := ready[0].recv(size):
                    return data
                self._hang_up()
        except OSError:
            self._hang_up()
        return b""

    def write(self, data: bytes) -> None:
        if self._host:
            with suppress(OSError):
                self._host.sendall(data)

    def wait(self, timeout_s: float) -> None:
        self._ready(timeout_s)

    def close(self) -> None:
        self._hang_up()
        self._server.close()

    def _ready(self, timeout_s: float) -> list[socket.socket]:
        return select.select([s for s in (self._server, self._host) if s], [], [], timeout_s)[0]

    def _hang_up(self) -> None:
        if self._host:
            self._host.close()
            self._host = None
