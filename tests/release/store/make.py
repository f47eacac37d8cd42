"""Write site.store and expected.json. Run it with the release's host, edge, shared and tools on the path."""

import json
import shutil
import tempfile
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

import boltear
from scripted_node import ScriptedNode

HERE = Path(__file__).parent
NEW_YEAR_UTC = 1_767_225_600  # 2026-01-01


def live_through(call_on):
    """Two synthetic nodes, with every kind of record. Returns the first, in the middle of an episode."""
    leg, guy = ScriptedNode("leg A", NEW_YEAR_UTC, drift=20e-6), ScriptedNode("Łódź-1", NEW_YEAR_UTC)
    call_on(leg)
    leg.listen(7200)
    leg.rattle(1)
    leg.reboot(600)
    leg.rattle(2, ends=False)  # cut short, in a boot that no host sees
    leg.reboot(4000)
    leg.listen(60)
    leg.rattle(12)
    call_on(leg)

    for _ in range(3):
        guy.listen(900)
        guy.rattle(1)
    guy.oldest["events"] = 2
    call_on(guy)
    guy.wipe()
    guy.identity = replace(guy.identity, name="guy N", label="clank")
    guy.listen(30)
    guy.rattle(3)
    guy.fail("microphone dead", "check its wiring")
    guy.listen(100)
    call_on(guy)

    leg.listen(100)
    leg.rattle(11)
    return leg


def contents(db):
    nodes = [[n.id, n.name, n.label, n.state, list(n.faults), n.contact_utc] for n in boltear.known_nodes(db)]
    return {
        "nodes": nodes,
        "events": [event.row() for event in boltear.stored_events(db)],
        "alerts": [alert.row() for alert in boltear.stored_alerts(db)],
        "scores": boltear.history_report(db).scores,
    }


def news(found):
    return {
        "events": [event.row() for event in found.events],
        "alerts": [alert.row() for alert in found.alerts],
        "coverage": vars(found.coverage),
    }


def main():
    from boltear.site.silence import begin_silence

    from boltear.site.alerts import mark_sent, outbox
    from boltear.site.store import gateway_id, open_store, writing
    from boltear.site.visit import visit

    db = HERE / "site.store"
    with open_store(db, create=True) as store:
        leg = live_through(lambda node: visit(node, store))
        mark_sent(store, outbox(store)[0])
        with writing(store):
            begin_silence(store, "leg A", leg.identity.id, leg.utc_s - 100, leg.utc_s - 40)
        leg.read = cut_off(leg.read)  # its last event is stored, and not yet reported
        with suppress(boltear.LinkError):
            visit(leg, store)
        del leg.read
        expected = {"gateway": gateway_id(store), "outbox": [alert.id for alert in outbox(store)]}
    expected["contents"] = contents(db)
    with tempfile.TemporaryDirectory() as folder, open_store(shutil.copy(db, folder)) as store:
        expected["next visit"] = news(visit(leg, store))
    (HERE / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")


def cut_off(read):
    def read_one_page(stream, cursor):
        yield from islice(read(stream, cursor), 1)
        raise boltear.LinkError("unplugged")

    return read_one_page


if __name__ == "__main__":
    main()
