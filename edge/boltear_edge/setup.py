"""The node's model and settings, which change together: spare slot, test boot, and the way back.

One file says which slot is in use. It is replaced atomically at each step, so a power cut anywhere
leaves either the old setup or the new.
"""

from binascii import crc32

from boltear_core.detector import passes_known_frames
from boltear_edge.storage import MODULE_SUFFIX

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from boltear_edge.model import Model
    from boltear_edge.storage import Storage

_FILE = "setup"
_PROPOSED = "trial"  # that file's key for an update that is not yet proven
_SLOTS = "model_a", "model_b"
_BATCH_BYTES = 2048  # each append costs a flash block's erase


class Setup:
    """Opening it starts the test of a waiting update, or undoes one whose test never finished."""

    def __init__(self, storage: "Storage") -> None:
        self._storage = storage
        self.state = storage.read_json(_FILE) or {"proven": {"settings": {}, "slot": None}}
        if self.state.get("tried"):
            self.refuse("the node hung or lost power in its test boot")
        elif _PROPOSED in self.state:
            self._change({"tried": True})
        self.unproven = _PROPOSED in self.state
        self.chosen = self.state[_PROPOSED if self.unproven else "proven"]

    def load_model(self) -> "Model | None":
        """None if there is none. It is checked at each boot, because damaged machine code does anything."""
        slot = self.chosen["slot"]
        if not slot:
            return None
        if self._checksum(slot) != self.chosen["crc"]:
            raise ValueError("the model's file is damaged")
        model: Model = self._storage.load_module(slot)
        if not passes_known_frames(model):
            raise ValueError("the model's known frames give other votes here")
        model.KNOWN_FRAMES = None
        return model

    def confirm(self) -> None:
        self._change({"proven": self.chosen, _PROPOSED: None, "tried": None})
        self.unproven = False

    def refuse(self, cause: str) -> None:
        self._change({"refusal": cause, _PROPOSED: None, "tried": None})

    def begin_upload(self) -> "Upload":
        return Upload(self._storage, _SLOTS[self.chosen["slot"] == _SLOTS[0]])

    def propose(
        self, token: str, settings: "dict[str, Any]", upload: "Upload", crc: "int | None", hearing: int
    ) -> None:
        """Leave an update for the next boot, which must hear as well. With no `crc`, it keeps the model."""
        proposed = dict(self.chosen, settings=settings, hearing=hearing)
        if crc is not None:
            upload.write()
            if self._checksum(upload.slot) != crc:
                raise ValueError("the model did not arrive whole")
            proposed.update(slot=upload.slot, crc=crc)
        self._change({_PROPOSED: proposed, "token": token, "refusal": None})

    def _checksum(self, slot: str) -> int:
        crc = offset = 0
        while data := self._storage.read(slot + MODULE_SUFFIX, offset, _BATCH_BYTES):
            crc, offset = crc32(data, crc), offset + len(data)
        return crc

    def _change(self, changes: "dict[str, Any]") -> None:
        state = {key: value for key, value in dict(self.state, **changes).items() if value is not None}
        self._storage.write_json(_FILE, state)
        self.state = state


class Upload:
    """A model on its way into the spare slot."""

    state = "updating"

    def __init__(self, storage: "Storage", slot: str) -> None:
        self.slot = slot
        self._storage = storage
        self._received = 0
        self._batch = b""
        storage.remove(slot + MODULE_SUFFIX)

    def put(self, offset: int, data: bytes) -> None:
        """A repeated chunk is ignored."""
        if offset == self._received:
            self._batch += data
            self._received += len(data)
        if len(self._batch) >= _BATCH_BYTES:
            self.write()

    def write(self) -> None:
        self._storage.append(self.slot + MODULE_SUFFIX, self._batch)
        self._batch = b""
