"""The API of the site as a whole, and of each node."""

import io
import time
import zlib
from typing import Annotated

from fastapi import APIRouter, Body, HTTPException, Query, Request, Response

from boltear.site.activity import node_activity
from boltear.site.fleet import MOST_LISTEN_S
from boltear.site.standing import dismissed_ids, find_standings
from boltear.site.store import Store, open_store, read_store, writing
from boltear.site.store.events import EVERYTHING, Filter, doubt_labels, find_events
from boltear.site.store.models import find_changes, find_models
from boltear.site.store.nodes import KnownNode, find_nodes, shared_names
from boltear.site.store.retirements import retire
from boltear.site.store.summaries import recent_rattling
from boltear.site.store.tallies import alert_times, newest_alerts, news_count
from boltear.site.times import DAY_S, iso
from boltear.site.web.api_models import running_row
from boltear.site.web.attention import find_states
from boltear.site.web.served import Json, Served
from boltear.site.web.sound import playable
from boltear.site.web.timelines import edges_for, timeline

routes = APIRouter(prefix="/api")

Days = Annotated[int, Query(ge=1, le=366)]
_SPARK_STEPS, _SPARK_STEP_S = 28, DAY_S / 4
_NEWEST = 12


@routes.get("/pulse")
def pulse(site: Served, request: Request) -> Json:
    """Cheap enough to ask every second. `stamp` changes with each alert, each mark and any node's state."""
    with read_store(site.db) as store:
        news = news_count(store)
    states = [
        (view.node_id, view.busy, now and (now.state, now.faults, now.identity.model, bool(now.event)))
        for view in site.views
        for now in [view.status]
    ]
    return {
        "stamp": f"{news}-{zlib.crc32(repr(states).encode()):08x}",
        "time": iso(time.time()),
        "timezone": str(site.zone),
        "follows": site.fleet is not None,
        "user": request.state.user,
        "notice": site.notice,
    }


@routes.get("/site")
def whole_site(site: Served) -> Json:
    """Every node, ranked by what needs attention, and the newest alerts."""
    since_utc = (time.time() // _SPARK_STEP_S + 1 - _SPARK_STEPS) * _SPARK_STEP_S
    sparks: dict[str, list[float]] = {}
    with read_store(site.db) as store:
        states = find_states(store, site.views, find_standings(store).values())
        for node_id, step, seconds in recent_rattling(store, since_utc, _SPARK_STEP_S):
            sparks.setdefault(node_id, [0] * _SPARK_STEPS)[min(step, _SPARK_STEPS - 1)] += round(seconds)
        alerts = newest_alerts(store, _NEWEST)
    shared = shared_names((each.name, each.known.id) for each in states if each.known and not each.is_retired)
    problems = site.fleet.problems.values() if site.fleet else ()
    return {
        "store": site.db.name,
        "nodes": [
            each.row() | {"week_s": sparks.get(each.known.id, []) if each.known else []} for each in states
        ],
        "alerts": [alert.row() for alert in alerts],
        "problems": list(dict.fromkeys([*problems, *shared.values()])),
    }


@routes.get("/nodes/{node_id}")
def one_node(site: Served, node_id: str) -> Json:
    """Its state, its model, and its newest events and alerts."""
    with read_store(site.db) as store:
        known = _known(store, node_id)
        [state] = find_states(store, site.views, find_standings(store).values(), node_id)
        changes, names = (
            find_changes(store, node_id).get(node_id, []),
            {m.digest: m.name for m in find_models(store)},
        )
        events = list(find_events(store, EVERYTHING, _NEWEST, node_id))[::-1]
        alerts = newest_alerts(store, _NEWEST, node_id)
    status = state.view and state.view.status
    return state.row() | {
        "may_retire": state.is_away,
        "label": known.label,
        "state": status.state if status else known.state,
        "device": status
        and {
            "board": status.identity.board,
            "settings": status.identity.settings,
            "uptime_s": status.anchor.uptime_ms / 1000,
            "free_bytes": status.free_bytes,
            "last_crash": status.last_crash,
            "keeps_clips": status.takes_clips,
        },
        **running_row(changes, names),
        "model_changes": [
            {"time": iso(each.utc), "model": each.model, "name": names.get(each.model or ""), "how": each.how}
            for each in changes[::-1][:_NEWEST]
        ],
        "events": [event.row() for event in events],
        "alerts": [alert.row() for alert in alerts],
    }


@routes.get("/nodes/{node_id}/timeline")
def node_timeline(site: Served, node_id: str, days: Days = 7) -> Json:
    """Its listening, rattling and alerts."""
    edges = edges_for(days, site.zone)
    with read_store(site.db) as store:
        known, since_utc = _known(store, node_id), float(edges[0])
        heard = node_activity(store, node_id, since_utc, dismissed_ids(store, find_standings(store).values()))
        sounds = {"rattle_s": [heard.rattling], "dismissed_s": [heard.dismissed]}
        return timeline(
            store, edges, known, heard.listening, alert_times(store, node_id, since_utc), **sounds
        )


@routes.post("/nodes/{node_id}/listen", response_class=Response)
def listen(
    site: Served,
    node_id: str,
    seconds: Annotated[float, Body(embed=True, gt=0, le=MOST_LISTEN_S)] = 5,
    loud: bool = False,
) -> Response:
    """A WAV of what it hears now. It detects nothing meanwhile, and nothing is stored."""
    import soundfile

    sound, _ = soundfile.read(io.BytesIO(site.following().listen(node_id, seconds)), dtype="float32")
    return Response(playable(sound, loud), media_type="audio/wav")


@routes.post("/nodes/{node_id}/retirement")
def retire_node(site: Served, node_id: str) -> Json:
    """Stop expecting a node that has been taken down. Its history stays."""
    with open_store(site.db) as store, writing(store):
        node = _known(store, node_id)
        [state] = find_states(store, site.views, (), node_id)
        if not (state.is_retired or state.is_away):
            raise HTTPException(409, f"{node.name} has not gone quiet. Take it down first.")
        retire(store, node_id)
    return {"retired": True}


@routes.get("/events")
def events(
    site: Served,
    node: Annotated[list[str], Query(default_factory=list)],
    label: Annotated[list[str], Query(default_factory=list)],
    finding: Annotated[list[int], Query(default_factory=list)],
    since: str | None = None,
    until: str | None = None,
    last: Annotated[int, Query(ge=1, le=10_000)] = 1000,
) -> Json:
    """The newest events that pass the filters of `boltear events`, oldest first."""
    with read_store(site.db) as store:
        only = Filter.of(node, label, since, until, finding)
        if doubt := doubt_labels(store, only):  # a misspelt one must not read as a calm joint
            raise HTTPException(400, doubt)
        return {"events": [event.row() for event in find_events(store, only, last)]}


def _known(store: Store, node_id: str) -> KnownNode:
    for node in find_nodes(store):
        if node.id == node_id:
            return node
    raise HTTPException(404, f"The store has no node with the id {node_id!r}.")
