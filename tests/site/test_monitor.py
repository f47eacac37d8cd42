"""`monitor` on emulated nodes that come and go."""

import io
import socket
import subprocess
import sys

import pytest
from rich.console import Console

import boltear
from boltear.cli.live import Screen
from boltear.site.monitor import NodeView
from boltear.site.store import open_store
from command import COMMAND, running, wait_until
from scripted_node import ScriptedNode
from site_rig import Joint, write_scene


def hear(monitor, heard, count):
    """The next `count` things that it tells."""
    wanted = len(heard) + count
    wait_until(lambda: heard.extend(monitor.news(0.1)) or len(heard) >= wanted)
    return sorted(getattr(item, "kind", "event") for item in heard[wanted - count :])


def test_an_unplugged_node_is_alerted_once_and_followed_again(tmp_path, db):
    sound, heard = write_scene(tmp_path / "scene.wav", 3, [(1, 2)]), []
    with Joint(tmp_path, "leg A").start(sound) as joint:
        with boltear.Monitor([joint.port], db, quiet_after_s=600) as monitor:
            assert hear(monitor, heard, 1) == ["event"]
        joint.cut_power()
        with boltear.Monitor([joint.port], db, quiet_after_s=0.1) as monitor:
            assert hear(monitor, heard, 1) == ["quiet"] and heard[-1].node == "leg A"
        with boltear.Monitor([joint.port], db, quiet_after_s=0.1) as monitor:
            wait_until(lambda: monitor.nodes[0].quiet)
            assert monitor.news(0.5) == []
        with boltear.Monitor([joint.port], db, quiet_after_s=600) as monitor:
            wait_until(lambda: monitor.problems)
            joint.start(write_scene(tmp_path / "deaf.wav", 20, [(1, 2)], silent_s=15))
            assert hear(monitor, heard, 3) == ["event", "fault", "recovered"]
            wait_until(lambda: not monitor.problems)


def test_a_port_that_hangs_stalls_no_other(tmp_path, db):
    with (
        socket.create_server(("127.0.0.1", 0)) as mute,
        Joint(tmp_path, "a").start(write_scene(tmp_path / "scene.wav", 3, [(1, 2)])) as joint,
    ):
        port, heard = f"socket://127.0.0.1:{mute.getsockname()[1]}", []
        with boltear.Monitor([port, joint.port], db, quiet_after_s=3) as monitor:
            wait_until(
                lambda: heard.extend(monitor.news(0.1)) or {item.node for item in heard} == {"a", port}
            )
    assert [alert.kind for alert in heard if alert.node == port] == ["quiet"]


def test_a_board_that_returns_on_another_port_is_the_same_node(tmp_path, db, monkeypatch):
    sound, heard = write_scene(tmp_path / "scene.wav", 3, [(1, 2)]), []
    with pytest.raises(boltear.BoltearError, match="No board is attached"), boltear.Monitor(db=db):
        pass
    with Joint(tmp_path, "a").start(sound) as joint:
        monkeypatch.setattr("boltear.site.monitor.attached_boards", lambda: [joint.port])
        with boltear.Monitor(db=db) as monitor:
            hear(monitor, heard, 1)
            joint.cut_power()
            with boltear.Emulator(sound, state=joint.state, fast=True) as moved:
                joint.port = moved.port
                assert hear(monitor, heard, 1) == ["event"]
                wait_until(lambda: [view.port for view in monitor.nodes] == [moved.port])
                wait_until(lambda: not monitor.problems)


def test_a_monitor_that_cannot_store_stops(tmp_path, db):
    with open_store(db, create=True) as store:
        store.execute("DROP TABLE anchors")
    with (
        Joint(tmp_path, "a").start() as joint,
        boltear.Monitor([joint.port], db) as monitor,
        pytest.raises(boltear.BoltearError, match="cannot use the store"),
    ):
        monitor.news(60)


@pytest.mark.parametrize("height", [12, 24, 50])
def test_the_live_view_fits_and_keeps_trouble_in_sight(call_on, height):
    nodes = [ScriptedNode(f"joint {number:02}", 1e9) for number in range(30)]
    nodes[28].fail("microphone dead")
    nodes[29] = ScriptedNode("z [/b]\x1b[2J", 1e9)
    nodes[29].rattle(1)
    nodes[29].rattle(12, ends=False)
    screen, views = Screen([], []), []
    for node in nodes:
        found = call_on(node)
        views.append(NodeView(node.identity.name, node.identity.id, node.port, 0, 0, found.status))
        for item in [*found.events, *found.alerts]:
            screen.add(item)
    console = Console(file=io.StringIO(), width=80)
    console.print(screen.render("", views, ["the broker is away"], height))
    lines = console.file.getvalue().splitlines()
    assert len(lines) <= height and "\x1b" not in "".join(lines)
    assert any(line.startswith("joint 28") and "microphone dead" in line for line in lines)
    assert any(line.startswith("z [/b]") and "rattle 12 s" in line for line in lines)


@pytest.mark.parametrize("row_format", ["jsonl", "csv", "table"])
def test_rows_are_written_while_the_monitor_runs(tmp_path, db, row_format):
    log = tmp_path / "rows"
    with (
        Joint(tmp_path, "leg A").start(write_scene(tmp_path / "scene.wav", 3, [(1, 2)])) as joint,
        log.open("w") as out,
        running("monitor", "--port", joint.port, "--db", db, "--format", row_format, stdout=out) as monitor,
    ):
        wait_until(lambda: "leg A" in log.read_text())
        monitor.terminate()
        assert monitor.wait(60) == 0


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_what_a_monitor_could_not_show_is_told_again(tmp_path, db):
    with Joint(tmp_path, "a").start(write_scene(tmp_path / "scene.wav", 13, [(1, 12)])) as joint:
        with boltear.connect(joint.port) as node:
            node.sync()
        command = [*COMMAND, "monitor", "--port", joint.port, "--db", db]
        with open("/dev/full", "w") as full:
            done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
        assert done.returncode == 1 and done.stderr.startswith("error: Cannot write the output")
        with running("monitor", "--port", joint.port, "--db", db) as process:
            process.stdout.readline()  # as `| head -1` does
            process.stdout.close()
            assert process.wait(60) == 1
        found = boltear.pull(joint.port, db, shown=False)
        assert len(found.events) == len(found.alerts) == 1
    with boltear.Monitor([joint.port], db) as monitor:  # though the node has gone
        assert monitor.news(60) == found.alerts
    with boltear.Monitor([joint.port], db) as monitor:
        assert monitor.news(0) == []


def test_news_that_waits_for_its_reader_is_told_once(tmp_path, db, monkeypatch):
    monkeypatch.setattr("boltear.site.monitor._STORE_EVERY_S", 0)
    sound, twin = write_scene(tmp_path / "scene.wav", 13, [(1, 12)]), tmp_path / "twin"
    twin.mkdir()
    with Joint(tmp_path, "a").start(sound) as joint, Joint(twin, "a").start() as namesake:
        with boltear.connect(joint.port) as node:
            node.sync()
        with boltear.Monitor([joint.port, namesake.port], db) as monitor:
            contacts = set()
            wait_until(
                lambda: (
                    contacts.update(n.contact_utc for n in boltear.known_nodes(db) if n.port == joint.port)
                    or len(contacts) > 4
                )
            )
            assert [getattr(item, "kind", "event") for item in monitor.news(0)] == ["event", "alarm"]
            wait_until(lambda: "2 nodes are called a" in monitor.problems.get(joint.port, ""))
        assert not boltear.pull(joint.port, db).alerts
