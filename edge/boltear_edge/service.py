"""The node's end of the link. It speaks only when asked, and any request may come twice."""

import json
from binascii import hexlify

from boltear_core import records, wire
from boltear_core.detector import BUNDLE_FORMATS
from boltear_edge.microphone import FAILING
from boltear_edge.setup import Upload

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeVar

    from boltear_edge.node import Node
    from boltear_edge.recorder import Recorder

    Fields = dict[str, Any]
    Reply = tuple[Fields, bytes]
    Job = TypeVar("Job", Upload, Recorder)

_PAGE_BYTES = 1024
_LONGEST_PAGE_BYTES = 4096


class Service:
    def __init__(self, node: "Node") -> None:
        self._node = node
        self._board = node.board
        self._buffer = bytearray(256)
        self._frames = wire.Deframer(wire.REQUEST, wire.MAX_REQUEST)
        self._wants_fast = self._is_fast = False  # the port, for a recording

    def poll(self) -> None:
        """Answer what has arrived. A flood of bytes gets one request's worth of attention a call."""
        for _ in range(wire.MAX_REQUEST // 256):
            count = self._board.read_port(self._buffer)
            if not count:
                break
            frames = self._frames.feed(bytes(self._buffer[:count]))
            if frames:
                self._answer(frames[-1])  # the host has given up on any before it
                break
        if not self._node.job:
            self._wants_fast = False
        if self._is_fast != self._wants_fast:  # only now, so that a reply goes at its request's speed
            self._is_fast = self._wants_fast
            self._board.set_fast_baud(self._is_fast)

    def _answer(self, frame: bytes) -> None:
        request = wire.decode(frame)
        if not request:
            self._board.write_port(wire.REPLY + wire.VERSION + b"\n")  # so the host need not wait to retry
            return
        number, fields, data = request
        try:
            fields, data = getattr(self, "_on_" + fields["op"])(fields, data)
        except (AttributeError, KeyError, TypeError, ValueError, OSError) as error:
            cause = str(error) if isinstance(error, ValueError) else repr(error)
            fields, data = {"error": cause}, b""
        self._board.write_port(wire.encode(wire.REPLY, number, json.dumps(fields), data))

    # Who the node is, and its log

    def _on_hello(self, request: "Fields", data: bytes) -> "Reply":
        node, board = self._node, self._board
        model = node.listener and node.listener.model
        fields = {
            "id": board.hardware_id,
            "board": board.kind,
            "runtime": board.storage.read("runtime").decode().strip(),
            "epoch": node.log.epoch,
            "boot": node.log.boot,
            "model": model and model.DIGEST,
            "label": model and model.LABELS[model.TARGET],
            "settings": node.settings,
            "baud": board.baud,
            "chunk_bytes": board.chunk_bytes,
        }
        if request.get("all"):  # a host of the first release fails on a field that it does not know
            requests = [name[4:] for name in dir(Service) if name.startswith("_on_")]
            fields["requests"] = [name for name in requests if board.has_fast_baud or name != "record_fast"]
            fields["bundles"] = BUNDLE_FORMATS
        return fields, b""

    def _on_status(self, request: "Fields", data: bytes) -> "Reply":
        node, listener = self._node, self._node.listener
        hearing = listener if node.state() == "listening" else None
        fields = {
            "epoch": node.log.epoch,
            "boot": node.log.boot,
            "uptime_ms": node.uptime.ms(),
            "state": node.state(),
            "faults": node.summary.faults,
            "level": hearing.health.level if hearing else 0,
            "sound": hearing.sound() if hearing else None,
            "crash": node.last_crash,
            "refusal": node.setup.state.get("refusal"),
            "free_bytes": self._board.free_bytes(),
            "clips": (len(node.log.clips.names()), node.log.clips.written),
            "takes_clips": bool(node.log.clips.ring),
            "former": node.log.former_models(),
            "unsaved_events": node.log.rings[records.EVENTS].count_pending(),
        }
        for stream, ring in node.log.rings.items():
            fields[stream] = ring.first, ring.end
        event, part = (listener.open_event(False), listener.open_part()) if listener else (b"", b"")
        if part and not event:  # among the data, a host of the first release would take it for an event
            fields["faint"], part = hexlify(part).decode(), b""
        return fields, node.summary.record() + event + part

    def _on_anchor(self, request: "Fields", data: bytes) -> "Reply":
        node = self._node
        if request["boot"] == node.log.boot:
            node.log.unsaved |= not node.summary.anchor[1]  # a boot's first is what dates its records
            node.summary.anchor = int(request["uptime_ms"]), int(request["utc_ms"])
        return {}, b""

    def _on_sync(self, request: "Fields", data: bytes) -> "Reply":
        node = self._node
        ahead = self._board.runs_ahead and node.state() == "listening"
        listener = node.listener
        # An open event's checkpoint is as old as the last write.
        node.log.unsaved |= bool(listener and listener.parts.is_kept)
        for _ in range(2):  # a write that finds the flash full makes room for the next
            if node.log.unsaved and not ahead:
                node.save()
        return {"ahead": ahead}, b""

    def _on_read(self, request: "Fields", data: bytes) -> "Reply":
        if request["stream"] not in records.LAYOUTS:
            raise ValueError("there is no such stream")
        board, stream, most = self._board, request["stream"], self._page_bytes()
        if not board.buffer_ms:  # not a microcontroller, so it has the memory and the time
            most = min(int(request.get("most", most)), _LONGEST_PAGE_BYTES)
        fields, data = self._node.log.read(stream, int(request["cursor"]), most)
        if request.get("pack") and (board.baud or not board.buffer_ms):  # USB is quicker than the packing
            data = _pack(fields, data, records.size(records.LAYOUTS[stream]))
        return fields, data

    def _on_clips(self, request: "Fields", data: bytes) -> "Reply":
        return {"names": self._node.log.clips.names()}, b""

    def _on_clip(self, request: "Fields", data: bytes) -> "Reply":
        name = request["name"]
        if name not in self._node.log.clips.names():  # a clearer one has replaced it
            return {}, b""
        return {}, self._board.storage.read(name, int(request["at"]), self._page_bytes())

    def _page_bytes(self) -> int:
        board = self._board
        if board.baud and board.buffer_ms:
            # Sending holds up listening. A byte takes 13.3 bits, and may use half the microphone's buffer.
            return min(_PAGE_BYTES, board.baud * board.buffer_ms // 26_667)
        return _PAGE_BYTES

    # Updates

    def _on_begin(self, request: "Fields", data: bytes) -> "Reply":
        self._node.make_way()
        self._node.work_on(self._node.setup.begin_upload())
        return {}, b""

    def _on_put(self, request: "Fields", data: bytes) -> "Reply":
        self._node.log.with_room(self._job(Upload).put, request["at"], data)
        return {}, b""

    def _on_commit(self, request: "Fields", data: bytes) -> "Reply":
        node = self._node
        if request["token"] != node.setup.state.get("token"):
            upload = self._job(Upload)
            hearing = max(node.microphone.check()[0], FAILING)  # no update may leave it without memory
            update = request["token"], request["settings"], upload, request["crc"], hearing
            node.log.with_room(node.setup.propose, *update)
            node.restarting = True
        return {"restarting": node.restarting}, b""

    # Recording and timing. Their code is loaded only if it is used.

    def _on_record(self, request: "Fields", data: bytes) -> "Reply":
        from boltear_edge.recorder import Recorder

        self._node.make_way()
        self._node.work_on(Recorder(self._board, self._node.microphone))
        return {}, b""

    def _on_record_fast(self, request: "Fields", data: bytes) -> "Reply":
        reply = self._on_record(request, data)
        self._wants_fast = True
        return reply

    def _on_audio(self, request: "Fields", data: bytes) -> "Reply":
        from boltear_edge.recorder import Recorder

        lost_ms, block = self._job(Recorder).block(request["block"])
        return {"lost_ms": lost_ms, "ended": self._board.sound_ended}, block

    def _on_resume(self, request: "Fields", data: bytes) -> "Reply":
        if self._node.job:
            self._node.pause()
        return {}, b""

    def _on_bench(self, request: "Fields", data: bytes) -> "Reply":
        from boltear_edge.bench import time_stages

        node = self._node
        if not node.listener:
            raise ValueError("it has no model. Run `boltear flash MODEL` first.")
        free_bytes = self._board.free_bytes()  # while the microphone has its buffer
        node.pause()
        return {"stages_us": time_stages(self._board, node.listener), "free_bytes": free_bytes}, b""

    def _job(self, kind: "type[Job]") -> "Job":
        job = self._node.job
        if not isinstance(job, kind):
            raise ValueError("it has restarted, or waited too long for the host. Try again.")
        self._node.work_on(job)
        return job


def _pack(fields: "Fields", page: bytes, size: int) -> bytes:
    """The first record, then only those bytes of the others in which any differs from it. No CRC is sent.

    `spans` lists where those bytes start and stop. A page with a damaged record goes as it is.
    """
    width, starts, differences = size - 4, range(0, len(page), size), 0
    if len(starts) < 2:
        return page
    first = int.from_bytes(page[:width], "little")
    for start in starts:
        if not records.is_whole(page[start : start + size]):
            return page
        differences |= first ^ int.from_bytes(page[start : start + width], "little")
    spans: list[list[int]] = []
    for place, difference in enumerate(differences.to_bytes(width, "little")):
        if difference and spans and spans[-1][1] == place:
            spans[-1][1] += 1
        elif difference:
            spans.append([place, place + 1])
    packed = bytearray(page[:width])
    for start in range(size, len(page), size):
        for low, high in spans:
            packed.extend(page[start + low : start + high])
    fields["spans"] = spans
    return bytes(packed)
