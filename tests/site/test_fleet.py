"""One `monitor` process follows 20 emulated nodes, while nodes, the broker and the monitor are killed."""

import random
import time
from collections import Counter
from contextlib import ExitStack, contextmanager

import pytest

import boltear
from command import json_rows, running, wait_until
from site_rig import Joint, Mosquitto, Subscriber, write_scene


@contextmanager
def monitor(log, *arguments):
    with log.open("a") as out, running("monitor", *arguments, stdout=out) as process:
        yield process


def own_log(joint):
    with boltear.connect(joint.port) as node:
        return [(joint.name, e.seq, e.start_s, e.end_s) for page in node.read("events") for e in page.records]


@pytest.mark.system
def test_every_event_is_stored_once_and_every_alarm_arrives(tmp_path, db):
    # Each play is an episode: five bursts, after more calm than re-arming takes.
    sound = write_scene(tmp_path / "scene.wav", 22, [(start, start + 0.5) for start in range(11, 21, 2)])
    rattling = write_scene(tmp_path / "rattling.wav", 200, [(0, 200)])
    joints, rng = [Joint(tmp_path, f"joint-{number:02}") for number in range(20)], random.Random(0)
    plays = Counter(joint.name for joint in joints)

    def replay(chosen):
        for joint in chosen:
            joint.cut_power()
        for joint in chosen:
            joint.start(sound)
            plays[joint.name] += 1

    def all_stored():
        bursts = [event for event in boltear.stored_events(db) if event.start_s > 10 and not event.cut_short]
        return Counter(event.node for event in bursts) == {name: 5 * count for name, count in plays.items()}

    def printed():
        whole_lines = (tmp_path / "rows").read_text().rpartition("\n")[0]
        return [(row["node"], row["seq"]) for row in json_rows(whole_lines) if "seq" in row]

    def all_delivered():
        alarms = {message["id"]: message for message in subscriber.of_kind("alarm")}
        return Counter(alarm["node"] for alarm in alarms.values() if alarm["events"] == 5) == plays

    with ExitStack() as stack:
        for joint in joints:
            stack.enter_context(joint.start(sound))
        server = stack.enter_context(Mosquitto(tmp_path))
        subscriber = stack.enter_context(Subscriber(server.port))
        options = ["--db", db, "--mqtt", server.url, "--alarm-window", 10, "--alarm-rearm", 10]
        options += [f"--port={joint.port}" for joint in joints]
        with monitor(tmp_path / "rows", *options):
            wait_until(all_delivered)
            server.kill()
            replay(rng.sample(joints, 7))
            wait_until(all_stored)
            assert not all_delivered()
            server.start()
            wait_until(all_delivered)
            replay(rng.sample(joints, 7))
            time.sleep(1)  # the monitor dies among their first visits
        wait_until(lambda: subscriber.of_kind("offline"))
        with monitor(tmp_path / "rows", *options) as process:
            wait_until(all_stored)
            victims = rng.sample(joints, 3)
            for joint in victims:  # these lose power in the middle of a rattle
                joint.cut_power()
                joint.start(rattling, fast=False)
            wait_until(lambda: sum((node.ongoing_s or 0) > 3 for node in boltear.known_nodes(db)) == 3)
            replay(victims)
            wait_until(all_stored)
            wait_until(all_delivered)
            wait_until(lambda: set(printed()) == {(e.node, e.seq) for e in boltear.stored_events(db)})
            process.terminate()
            assert process.wait(60) == 0
        logged = [event for joint in joints for event in own_log(joint)]

    stored = list(boltear.stored_events(db))
    assert sorted((event.node, event.seq, event.start_s, event.end_s) for event in stored) == logged
    assert len(stored) == 5 * plays.total() + 3 and sum(event.cut_short for event in stored) == 3
    alarms = {alert.id for alert in boltear.stored_alerts(db) if alert.kind == "alarm"}
    assert alarms == {message["id"] for message in subscriber.of_kind("alarm")}
    # Only what the killed monitor had printed, but not yet marked as shown, can come twice.
    assert len(printed()) - len(stored) <= 5 * 7
