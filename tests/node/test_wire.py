import json
import struct
from binascii import b2a_base64, crc32

import pytest
from hypothesis import given
from hypothesis import strategies as st

import boltear
from boltear import BoltearError
from boltear.link import NoAnswer
from boltear.link import records as host_records
from boltear_core import framing, records, wire
from node.simulation import PORT
from tiny_sound import tiny_cue_model, tiny_model

FIELDS = st.dictionaries(st.text(max_size=8), st.integers() | st.text(max_size=20), max_size=3)
MESSAGES = st.tuples(st.integers(0, 2**32 - 1), FIELDS, st.binary(max_size=200))
RUBBISH = st.lists(st.binary(max_size=40) | st.sampled_from([b"#", b"#?", b"#?1", b"\n", b"="])).map(b"".join)


def frame(message):
    number, fields, data = message
    return wire.encode(wire.REQUEST, number, json.dumps(fields, ensure_ascii=False), data)


def parse(stream, step):
    deframer = wire.Deframer(wire.REQUEST, wire.MAX_REQUEST)
    frames = [f for at in range(0, len(stream), step) for f in deframer.feed(stream[at : at + step])]
    return [message for message in map(wire.decode, frames) if message]


@given(st.lists(st.tuples(RUBBISH, MESSAGES), max_size=4), st.integers(1, 300))
def test_frames_are_found_among_any_rubbish_in_any_pieces(parts, step):
    stream = b"".join(rubbish + frame(message) for rubbish, message in parts)
    assert parse(stream, step) == [message for _, message in parts]


@given(MESSAGES)
def test_a_frame_is_one_printable_line(message):
    assert frame(message)[:-1].decode("ascii").isprintable() and frame(message).endswith(b"\n")


@given(MESSAGES, st.integers(0, 400), st.integers(0, 5), st.binary(max_size=5))
def test_a_damaged_frame_is_never_another_message(message, at, cut, inserted):
    line = frame(message)
    at %= len(line)
    assert parse(line[:at] + inserted + line[at + cut :], 64) in ([], [message])


@given(st.binary(max_size=30))
def test_a_right_checksum_on_a_wrong_body_raises_nothing(body):
    message = wire.decode(wire.VERSION + b2a_base64(struct.pack("<I", crc32(body)) + body))
    assert message is None or isinstance(message[1], dict)


def test_an_endless_line_takes_bounded_memory():
    deframer = wire.Deframer(wire.REQUEST, 100)
    deframer.feed(b"#?1")
    for _ in range(100):
        deframer.feed(b"A" * 50)
        assert len(deframer._held) <= 100


@pytest.mark.parametrize(
    ("op", "fields"),
    [
        ("dance", {}),
        ("read", {}),
        ("read", {"stream": "secrets", "cursor": 0}),
        ("read", {"stream": "events", "cursor": None}),
        ("put", {"at": 0}),
        ("audio", {"block": 0}),
        ("commit", {"token": "t", "settings": {}, "crc": 1}),
    ],
)
def test_a_senseless_request_is_refused_and_the_node_listens_on(sim, flashed, op, fields):
    with boltear.connect(PORT) as node:
        with pytest.raises(BoltearError, match=f"refused `{op}`"):
            node.channel.ask(op, **fields)
        assert (node.status().state, sim.board.resets) == ("listening", 0)


def test_a_stock_boards_echo_is_no_answer():
    with pytest.raises(NoAnswer, match=r"echoes.*boltear flash"):
        boltear.connect("loop://")


def test_silence_is_no_answer(sim):
    sim.mangle = lambda data: b""
    with pytest.raises(NoAnswer, match="simulated: no boltear node answered in 10 s"):
        boltear.connect(PORT)


def test_a_node_of_another_protocol_version_is_named(sim):
    sim.mangle = lambda data: data.replace(b"#?1", b"#?0").replace(b"#!1", b"#!0")
    with pytest.raises(NoAnswer, match="speaks version 0"):
        boltear.connect(PORT, timeout_s=1)


def reworded(change):
    """A cable that changes the fields of each reply, as if another version had sent it."""

    def mangle(data):
        if not data.startswith(wire.REPLY):
            return data
        number, fields, rest = wire.decode(data[len(wire.REPLY) :])
        return wire.encode(wire.REPLY, number, json.dumps(change(fields)), rest)

    return mangle


def test_fields_that_a_later_node_adds_are_passed_over(sim, flashed):
    plain = boltear.status(PORT)
    sim.mangle = reworded(lambda fields: fields | {"battery_mv": 3700, "name": 7})
    status = boltear.status(PORT)
    assert (status.identity, status.state) == (plain.identity, "listening")


def test_a_node_says_what_it_can_do_and_one_that_does_not_is_still_understood(sim, flashed):
    sim.mangle = reworded(lambda fields: fields | {"requests": [*fields.get("requests", ()), "dance"]})
    assert boltear.status(PORT).identity.requests == host_records.FIRST_REQUESTS | {"clips", "clip", "dance"}
    sim.mangle = reworded(
        lambda fields: {k: fields[k] for k in fields.keys() - {"requests", "unsaved_events"}}
    )
    status = boltear.status(PORT)
    assert (status.identity.requests, status.unsaved_events) == (host_records.FIRST_REQUESTS, 0)


def test_a_new_model_is_not_sent_to_a_node_that_cannot_load_it(sim, flashed):
    sim.mangle = reworded(lambda fields: {k: fields[k] for k in fields.keys() - {"requests", "bundles"}})
    with pytest.raises(boltear.BoltearError, match="Upgrade boltear on the node"):
        boltear.flash(tiny_cue_model(), PORT)
    assert sim.board.resets == 0 and boltear.status(PORT).state == "listening"
    assert boltear.flash(tiny_model(), PORT).model == tiny_model().digest
    sim.mangle = lambda data: data
    assert boltear.flash(tiny_cue_model(), PORT).model == tiny_cue_model().digest


def test_a_host_of_the_release_gets_only_the_fields_that_it_knows(sim, flashed):
    known = {"id", "board", "runtime", "epoch", "boot", "model", "label", "settings", "baud", "chunk_bytes"}
    with boltear.connect(PORT) as node:
        assert node.channel.ask("hello")[0].keys() == known


def test_the_hosts_constants_are_the_kernels():
    assert (host_records.RATE_HZ, host_records.HOP) == (framing.RATE_HZ, framing.HOP)
    assert host_records.NOTE_KINDS.index("storage") == records.STORAGE == len(host_records.NOTE_KINDS) - 1
