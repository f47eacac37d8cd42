"""The seam between the node and its hardware. Each board is a subclass, and `supervisor.run` runs it."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array
    from typing import Any

    from boltear_edge.storage import Storage


class Board:
    """`read_hop`, `read_port`, `ticks_ms` and `feed_watchdog` run all the time, and must not allocate."""

    kind = ""  # a name in boltear.boards, or "emulator": it says which bundle the node can run
    hardware_id = ""  # hexadecimal, and the same after a reformat
    storage: "Storage"
    clip_sounds = 8  # distinct sounds of which it keeps clips, two of 16 KB each

    # The microphone

    shift = 16  # a word shifted right by this is a 16-bit sample, so less is more gain
    buffer_ms = 0  # of sound that the driver holds before it drops samples silently; 0 if it never does
    writes_stop_microphone = False  # the node then stops it around every write to storage
    write_interval_s = 30  # the least time between writes of the log

    # Only an emulator's sound does these things.
    sound_waits = False  # while the node is busy, so that none of it is missed
    sound_ended = False
    runs_ahead = False  # of real time

    def configure(self, settings: "dict[str, Any]") -> "dict[str, Any]":
        """Take the node's settings, once a boot, and return them with this board's defaults filled in.

        Any may be absent: "name", "microphone" (its type), "gain_db" (a multiple of 6), "pins" ([sck, ws,
        sd]), "clips". An exception refuses them: the node keeps its earlier ones, and `flash` shows why.
        """
        return settings

    def start_microphone(self) -> None:
        """Return once the microphone has settled. OSError is a microphone fault, and is tried again."""
        raise NotImplementedError

    def stop_microphone(self) -> None:
        raise NotImplementedError

    def read_hop(self, words: "array[int]") -> int:
        """Wait for 256 signed 32-bit words at 20 kHz, and return 256.

        Return 0 if they have not come in about 0.1 s. OSError is a microphone fault.
        """
        raise NotImplementedError

    # The port

    baud = 0  # 0 where a baud rate does not limit the port, as on USB
    chunk_bytes = 144  # of a model in one request; this many make a frame of under 256 characters
    has_fast_baud = False

    def set_fast_baud(self, fast: bool) -> None:
        """Once all that was written has left, change to wire.FAST_BAUD, or back to `baud`."""

    def read_port(self, buffer: bytearray) -> int:
        """Move the bytes that have arrived into `buffer`, without waiting. Returns how many."""
        raise NotImplementedError

    def write_port(self, data: bytes) -> None:
        """Must give up, dropping the rest, if nobody reads."""
        raise NotImplementedError

    def wait_for_port(self, timeout_ms: int) -> None:
        """Sleep until a byte arrives, or for this long."""
        raise NotImplementedError

    # The clock. Both counters may start anywhere, and wrap around at 2**30 as MicroPython's do.

    def ticks_ms(self) -> int:
        raise NotImplementedError

    def ticks_us(self) -> int:
        raise NotImplementedError

    # Staying alive

    reset_by_watchdog = False  # whether it ended the previous boot

    def feed_watchdog(self) -> None:
        """The first call starts it. The node calls it at least once a second."""

    def reset(self) -> None:
        """Start afresh, with an empty heap. If this returns, the node boots again in the same process."""

    def forget_unused_kernels(self, tables: "Any") -> None:
        """Give back the heap that they take, until the next reset. The detector has its buffers by now."""

    def free_bytes(self) -> "int | None":
        """Collect garbage and return the free heap; None where memory is not scarce."""
        return None
