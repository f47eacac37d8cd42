"""One stream of the log: fixed-size records in files of one flash block, of which the oldest is dropped."""

from boltear_core import records

TYPE_CHECKING = False
if TYPE_CHECKING:
    from boltear_edge.storage import Storage

_BLOCK_BYTES = 4096
_MOST_PENDING_BYTES = 2048


class Ring:
    """Records `first` up to `end` are in storage. At least the newest `capacity` are kept."""

    def __init__(self, storage: "Storage", name: str, capacity: int) -> None:
        self.size = records.size(records.LAYOUTS[name])
        self.pending = b""  # the records from `end` on
        self.first = self.end = 0
        self._unsure = True  # of what storage holds, as after a failed write
        self._storage = storage
        self._prefix = name + "."
        self._capacity = capacity
        self._per_file = _BLOCK_BYTES // self.size
        self._scan()

    def add(self, record: bytes) -> None:
        # Only while storage fails does this much pile up.
        if len(self.pending) < 2 * _MOST_PENDING_BYTES:
            self.pending += record

    def count_pending(self) -> int:
        return len(self.pending) // self.size

    def is_crowded(self) -> bool:
        return len(self.pending) >= _MOST_PENDING_BYTES

    def write(self) -> None:
        """Move the pending records to storage. After an exception it is safe to call again."""
        if self._unsure:
            self._scan()
        while self.pending:
            self._unsure = True
            count = min(self.count_pending(), self._per_file - self.end % self._per_file)
            self._storage.append(self._file(self.end), self.pending[: count * self.size])
            self._written_up_to(self.end + count)
        while self.end - self.first - self._per_file >= self._capacity:
            self.drop_oldest()

    def drop_oldest(self, kept: int = 0) -> bool:
        """Unless no more than `kept` would remain. The newest file's name remembers the sequence number."""
        if self.first + self._per_file + kept >= self.end:
            return False
        self._storage.remove(self._file(self.first))
        self.first += self._per_file
        return True

    def needs_file(self) -> bool:
        return bool(self.pending) and -self.end % self._per_file < self.count_pending()

    def read(self, start: int, stop: int) -> bytes:
        """Records from `start`, up to `stop` or the end of their file. Damage does not shift them."""
        place = start % self._per_file
        length = self.size * min(stop - start, self._per_file - place)
        data = self._storage.read(self._file(start), place * self.size, length)
        return data + bytes(length - len(data))

    def _scan(self) -> None:
        """Find what storage holds, and cut off what an interrupted write left."""
        prefix, size = self._prefix, self.size
        starts = [int(name[len(prefix) :]) for name in self._storage.names() if name.startswith(prefix)]
        self.first, last = min(starts or [0]), max(starts or [0])
        data = self._storage.read(self._file(last))
        count = len(data) // size
        while count and not records.is_whole(data[(count - 1) * size : count * size]):
            count -= 1
        if count * size != len(data):
            self._storage.replace(self._file(last), data[: count * size])
        self._written_up_to(last + count)

    def _written_up_to(self, end: int) -> None:
        self.pending, self.end = self.pending[(end - self.end) * self.size :], end
        self._unsure = False

    def _file(self, seq: int) -> str:
        return self._prefix + str(seq - seq % self._per_file)
