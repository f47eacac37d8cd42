"""What bench_commands.py times. Every node and server here is the job's own."""

import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import boltear
from boltear.link import attached_boards
from boltear.site.notifications import begin_notifying, send_test
from boltear.site.rollout import Rollout
from boltear.site.store import open_store, writing
from boltear.site.store.alerts import Alert, keep
from boltear.site.times import When
from command_inputs import Inputs, method_of

_ANY_PORT = "127.0.0.1:0"


@dataclass(frozen=True)
class Job:
    command: list[object] | None
    call: Callable[[], object] | None
    ready: str = ""  # a command that serves until interrupted is timed up to this text


@dataclass(frozen=True)
class Bench:
    """For one run of one job."""

    inputs: Inputs
    scratch: Path
    stack: ExitStack

    @property
    def model(self) -> Path:
        return self.inputs.usual.model("sound")

    def own_store(self) -> Path:
        return Path(shutil.copy(self.inputs.store(), self.scratch / "site.db"))

    def node(self) -> str:
        """The port of one that has heard the scene."""
        state = shutil.copytree(self.inputs.node(), self.scratch / "node")
        return self.stack.enter_context(boltear.Emulator(state=state)).port

    def fleet(self) -> tuple[list[str], Path, Path]:
        """The ports of nodes that run the model, a store that knows them, and another model."""
        db, other = self.scratch / "site.db", self.scratch / "other.model"
        ports = [self.stack.enter_context(boltear.Emulator()).port for _ in range(4 * self.inputs.scale)]
        _finish(boltear.roll_out(self.model, ports, db))
        for port in ports:
            boltear.pull(port, db)
        model = boltear.load_model(self.model)
        replace(model, settings=model.settings | {"board": "pico2"}).save(other)
        return ports, db, other


JOBS: dict[str, Callable[[Bench], Job]] = {"--help": lambda _: Job(["--help"], None)}


def _job(name: str, *kinds: str) -> Callable[[Callable[..., Job]], None]:
    """With `kinds`, there is a job for each."""

    def add(make: Callable[..., Job]) -> None:
        JOBS.update({name.format(kind): partial(make, kind) for kind in kinds} if kinds else {name: make})

    return add


@_job("demo {}", "sound", "tap", "shapelet")
def _(method: str, bench: Bench) -> Job:
    return Job(["demo", "--method", method, "--out", bench.scratch], None)


UNSIZED = {*JOBS, "export", "flash"}


@_job("train {}", "sound", "tap", "shapelet", "healthy")
def _(name: str, bench: Bench) -> Job:
    data, method = bench.inputs.data(name) / "train", method_of(name)
    command = ["train", data, "-o", bench.scratch / "model", "--method", method]
    return Job(command, lambda: boltear.train(data, method))


@_job("train sound --db")
def _(bench: Bench) -> Job:
    data, db = bench.inputs.usual.data("sound") / "train", bench.inputs.marked_store()
    return Job(["train", data, "-o", bench.scratch / "model", "--db", db], lambda: boltear.train(data, db=db))


@_job("evaluate {}", "sound", "manifest", "tap", "shapelet", "healthy")
def _(name: str, bench: Bench) -> Job:
    model = bench.inputs.usual.model(name.replace("manifest", "sound"))
    data = bench.inputs.listed() / "manifest.csv" if name == "manifest" else bench.inputs.data(name) / "test"
    command = ["evaluate", model, data, "--report", bench.scratch / "page.html"]
    return Job(command, lambda: boltear.evaluate(model, data))


@_job("classify {}", "sound", "tap", "shapelet", "healthy")
def _(name: str, bench: Bench) -> Job:
    model, data = bench.inputs.usual.model(name), bench.inputs.data(name) / "test"
    return Job(["classify", model, data], lambda: list(boltear.classify(model, data)))


@_job("classify tap --report")
def _(bench: Bench) -> Job:
    model, data, page = bench.inputs.usual.model("tap"), bench.inputs.data("tap"), bench.scratch / "page.html"
    return Job(
        ["classify", model, data / "test", "--joints", "--report", page],
        lambda: boltear.inspection_sheet(model, boltear.classify(model, data / "test")).save(page),
    )


@_job("inspect {}", "sound", "tap", "shapelet")
def _(name: str, bench: Bench) -> Job:
    data = bench.inputs.data(name) / "train"
    return Job(["inspect", data], lambda: list(boltear.inspect([data])))


@_job("load_dataset, a manifest")
def _(bench: Bench) -> Job:
    manifest = bench.inputs.listed() / "manifest.csv"
    return Job(None, lambda: boltear.load_dataset(manifest))


@_job("detect")
def _(bench: Bench) -> Job:
    model, scene = bench.model, bench.inputs.scene
    return Job(["detect", model, scene], lambda: list(boltear.detect(model, scene)))


@_job("detect --alarms")
def _(bench: Bench) -> Job:
    model, scene = bench.model, bench.inputs.scene
    return Job(
        ["detect", model, scene, "--alarms"],
        lambda: [boltear.alarms_in(found) for found in boltear.detect(model, scene)],
    )


@_job("SoundFeatures")
def _(bench: Bench) -> Job:
    seconds = boltear.open_recording(bench.inputs.scene).mono(20_000).reshape(-1, 20_000)
    return Job(None, lambda: boltear.SoundFeatures(20_000).fit_transform(seconds))


@_job("export")
def _(bench: Bench) -> Job:
    model, out = bench.model, bench.scratch
    return Job(["export", model, "-o", out], lambda: boltear.export_model(model, out))


@_job("emulate, to its port")
def _(bench: Bench) -> Job:
    scene = bench.inputs.scene
    return Job(["emulate", "--input", scene], lambda: boltear.Emulator(scene).close(), ready="--port")


@_job("flash")
def _(bench: Bench) -> Job:
    model, port = bench.model, bench.stack.enter_context(boltear.Emulator()).port
    return Job(["flash", model, "--port", port], lambda: boltear.flash(model, port))


@_job("flash --all{}", "", " --rollback")
def _(rollback: str, bench: Bench) -> Job:
    if attached_boards():
        raise SystemExit("`flash --all` would change the attached boards too. Unplug them, or use --skip.")
    ports, db, other = bench.fleet()
    if not rollback:
        return Job(["flash", other, "--all", "--db", db], lambda: _finish(boltear.roll_out(other, ports, db)))
    _finish(boltear.roll_out(other, ports, db))
    return Job(["flash", "--all", "--rollback", "--db", db], lambda: _finish(boltear.undo_rollout(ports, db)))


@_job("{}", "status", "bench")
def _(name: str, bench: Bench) -> Job:
    port = bench.node()
    return Job([name, "--port", port], lambda: getattr(boltear, name)(port))


@_job("record")
def _(bench: Bench) -> Job:
    port = bench.stack.enter_context(boltear.Emulator(bench.inputs.scene, fast=True)).port
    seconds = 30 * bench.inputs.scale
    return Job(
        ["record", bench.scratch, "--label", "a", "--seconds", seconds, "--port", port],
        lambda: boltear.record(bench.scratch, "a", seconds=seconds, port=port),
    )


@_job("pull")
def _(bench: Bench) -> Job:
    port, db = bench.node(), bench.scratch / "site.db"
    return Job(["pull", "--port", port, "--db", db], lambda: boltear.pull(port, db))


@_job("monitor, to its first row")
def _(bench: Bench) -> Job:
    port, db = bench.node(), bench.scratch / "site.db"
    return Job(
        ["monitor", "--port", port, "--db", db],
        lambda: bench.stack.enter_context(boltear.Monitor([port], db)).news(timeout_s=60),
        ready='"kind"',
    )


@_job("serve, to its address")
def _(bench: Bench) -> Job:
    port, db = bench.node(), bench.scratch / "site.db"
    return Job(
        ["serve", "--port", port, "--db", db, "--listen", _ANY_PORT],
        lambda: bench.stack.enter_context(
            boltear.Server(db, fleet=boltear.Fleet([port], db), listen=_ANY_PORT)
        ),
        ready="http://",
    )


@_job("serve --store-only, to its address")
def _(bench: Bench) -> Job:
    db = bench.inputs.store()
    return Job(
        ["serve", "--store-only", "--db", db, "--listen", _ANY_PORT],
        lambda: bench.stack.enter_context(boltear.Server(db, listen=_ANY_PORT)),
        ready="http://",
    )


@_job("events")
def _(bench: Bench) -> Job:
    db = bench.inputs.store()
    return Job(["events", "--db", db], lambda: list(boltear.stored_events(db, last=1000)))


@_job("events --alerts")
def _(bench: Bench) -> Job:
    db = bench.inputs.store()
    return Job(["events", "--db", db, "--alerts"], lambda: boltear.stored_alerts(db))


@_job("events --clips")
def _(bench: Bench) -> Job:
    db, out = bench.inputs.store(), bench.scratch
    return Job(["events", "--db", db, "--clips", out], lambda: boltear.save_stored_clips(out, db))


@_job("events --report")
def _(bench: Bench) -> Job:
    db, page = bench.inputs.store(), bench.scratch / "page.html"
    return Job(["events", "--db", db, "--report", page], lambda: boltear.history_report(db).save(page))


@_job("findings")
def _(bench: Bench) -> Job:
    db = bench.inputs.store()
    return Job(["findings", "--db", db], lambda: boltear.stored_findings(db))


@_job("mark")
def _(bench: Bench) -> Job:
    db = bench.own_store()  # finding 1 has a tenth of its events
    return Job(["mark", 1, "loose", "--by", "a", "--db", db], lambda: boltear.mark(1, "loose", db, by="a"))


@_job("report")
def _(bench: Bench) -> Job:
    db, page = bench.inputs.store(), bench.scratch / "page.html"
    return Job(["report", "-o", page, "--db", db], lambda: boltear.monthly_report(db).save(page))


@_job("report --wind")
def _(bench: Bench) -> Job:
    db, page, wind = bench.own_store(), bench.scratch / "page.html", bench.inputs.weather() / "wind.csv"

    def call() -> None:
        boltear.import_wind(wind, db)
        boltear.monthly_report(db).save(page)

    return Job(["report", "-o", page, "--db", db, "--wind", wind], call)


@_job("notify")
def _(bench: Bench) -> Job:
    url, file = bench.stack.enter_context(_webhook()), bench.scratch / "urls.txt"
    file.write_text("\n".join(f"{url}/{number}" for number in range(2 * bench.inputs.scale)))
    return Job(["notify", file], lambda: send_test(boltear.Notifier.from_file(file)))


@_job("send_notifications")
def _(bench: Bench) -> Job:
    db, notifier = bench.own_store(), boltear.Notifier([bench.stack.enter_context(_webhook())])
    with open_store(db) as store:
        begin_notifying(store, notifier)
        with writing(store):
            for number in range(20 * bench.inputs.scale):
                keep(store, Alert(f"new-{number}", "quiet", str(number), None, When.at(0), "No answer."))
    return Job(None, lambda: boltear.send_notifications(notifier, db))


def _finish(rollout: Rollout) -> None:
    rollout.wait()
    if unfinished := [step for step in rollout.steps if step.state != "done"]:
        raise SystemExit(str(unfinished[0]))


@contextmanager
def _webhook() -> Iterator[str]:
    """The Apprise URL of a server on loopback that takes any message."""

    class Sink(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response_only(200)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Sink) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"json://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
