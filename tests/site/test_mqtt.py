"""Alerts reach a subscriber through a real broker, or stay in the store."""

import json
import ssl
import subprocess
import time
from types import SimpleNamespace

import pytest

from boltear import BoltearError, Broker, send_alerts
from boltear.site import mqtt
from boltear.site.mqtt import Courier
from boltear.site.store import open_store
from boltear.site.store.alerts import outbox
from command import boltear as run
from command import wait_until
from scripted_node import ScriptedNode
from site_rig import Joint, Mosquitto, Subscriber, write_scene

SECRET = "correct horse battery"


@pytest.fixture
def alarmed(call_on, db):
    """A store with an alarm and a fault in its outbox."""
    node = ScriptedNode("leg/#/+ é", 1e9)
    node.rattle(20)
    node.fail("microphone dead")
    call_on(node)
    return db


def waiting(db):
    with open_store(db) as store:
        return [alert.kind for alert in outbox(store)]


def log_in(monkeypatch, password):
    monkeypatch.setenv("BOLTEAR_MQTT_USERNAME", "gateway")
    monkeypatch.setenv("BOLTEAR_MQTT_PASSWORD", password)


def certificate(folder, name, subject="IP:127.0.0.1"):
    cert, key = folder / f"{name}.pem", folder / f"{name}.key"
    options = f"-x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name}".split()
    files = ["-addext", f"subjectAltName={subject}", "-out", cert, "-keyout", key]
    subprocess.run(["openssl", "req", *options, *files], check=True, capture_output=True)
    return cert, key


@pytest.mark.system
def test_alerts_wait_out_an_outage_and_a_missing_subscriber(tmp_path, alarmed):
    server = Mosquitto(tmp_path)
    broker = Broker.from_url(f"{server.url}/mast/7")
    with pytest.raises(BoltearError, match="cannot connect"):
        send_alerts(broker, alarmed)
    with server:
        with pytest.raises(BoltearError, match="nobody subscribes"):
            send_alerts(broker, alarmed)
        assert waiting(alarmed) == ["alarm", "fault"]
        with Subscriber(server.port, "mast/7/+/alarm") as subscriber:
            send_alerts(broker, alarmed)
            (message,) = wait_until(lambda: subscriber.messages)
    assert waiting(alarmed) == ["fault"]
    assert message["topic"] == f"mast/7/{message['node_id']}/alarm" and message["id"]
    assert (message["node"], message["label"], message["rattle_s"]) == ("leg/#/+ é", "rattle", 20)


@pytest.mark.system
def test_each_alert_is_tried_even_if_older_ones_found_no_subscriber(tmp_path, alarmed, call_on):
    """A broker's own rules may be acting on them."""
    node = ScriptedNode("a", 1e9)
    for _ in range(3):
        node.rattle(20)
        node.listen(3600)
    alarms = [alert.id for alert in call_on(node).alerts]
    with (
        Mosquitto(tmp_path) as server,
        open_store(alarmed) as store,
        Courier(Broker.from_url(server.url), store) as courier,
    ):
        sent, publish = [], courier._publish
        courier._publish = lambda topic, text: sent.append(json.loads(text)["id"]) or publish(topic, text)
        assert len(courier.deliver()) == 3
        courier.deliver()
        assert [each for each in sent if each in alarms] == alarms * 2
        with Subscriber(server.port) as subscriber:
            wait_until(lambda: not courier.deliver() and len(subscriber.messages) == 5)
    assert [message["id"] for message in subscriber.messages if message["node"] == "a"] == alarms


@pytest.fixture
def clock(monkeypatch):
    """Its `ahead_s` moves the courier's time on."""
    clock = SimpleNamespace(ahead_s=0)
    clock.time = lambda: time.time() + clock.ahead_s
    clock.monotonic = lambda: time.monotonic() + clock.ahead_s
    for module in "boltear.site.mqtt", "boltear.site.store.alerts":
        monkeypatch.setattr(f"{module}.time", clock)
    return clock


@pytest.fixture
def published(monkeypatch):
    """The kind of each message that a courier sends."""
    kinds, publish = [], Courier._publish

    def noted(self, topic, payload, retain=False):
        kinds.append(json.loads(payload)["kind"])
        return publish(self, topic, payload, retain)

    monkeypatch.setattr(Courier, "_publish", noted)
    return kinds


@pytest.mark.system
def test_repeats_grow_rare_but_a_new_subscriber_gets_the_alarm(tmp_path, alarmed, clock, published):
    """To the gateway, mosquitto without a subscriber is the same as EMQX with a rule."""
    with Mosquitto(tmp_path) as server, open_store(alarmed) as store:
        for hour in range(24):  # the count outlasts a connection
            with Courier(Broker.from_url(server.url), store, announce=True) as courier:
                for second in range(0, 3600, 600 if hour else 5):
                    clock.ahead_s = 3600 * hour + second
                    assert "--mqtt-proof broker" in str(courier.deliver())
        assert 9 <= published.count("alarm") <= 11
        with Courier(Broker.from_url(server.url), store, announce=True) as courier:
            assert courier.deliver()
            with Subscriber(server.port) as subscriber:
                clock.ahead_s += 30
                assert not courier.deliver()
                assert wait_until(lambda: subscriber.of_kind("alarm"))


@pytest.mark.system
def test_the_brokers_word_can_be_enough(tmp_path, alarmed):
    with Mosquitto(tmp_path) as server:
        send_alerts(Broker.from_url(server.url, proof="broker"), alarmed)
    assert waiting(alarmed) == []


@pytest.mark.system
def test_an_alarm_sent_just_after_an_outage_is_sent_once_more(
    tmp_path, alarmed, clock, published, monkeypatch
):
    monkeypatch.setattr(mqtt, "_NO_SUBSCRIBERS", None)  # as with VerneMQ, which never says so
    with (
        Mosquitto(tmp_path) as server,
        open_store(alarmed) as store,
        Courier(Broker.from_url(server.url), store, after_outage=True) as courier,
    ):
        assert not courier.deliver() and not courier.deliver()
        with Subscriber(server.port) as subscriber:
            clock.ahead_s = 120
            courier.deliver()
            assert wait_until(lambda: subscriber.of_kind("alarm"))
    assert published.count("alarm") == 2 and waiting(alarmed) == []


@pytest.mark.system
def test_a_receipt_proves_delivery(tmp_path, alarmed, monkeypatch):
    with Mosquitto(tmp_path) as server:
        broker = Broker.from_url(server.url, proof="receipt")
        with (
            monkeypatch.context() as patch,
            Subscriber(server.port, "boltear/+/+", receipt=lambda _: "[junk"),
        ):
            patch.setattr(mqtt, "_RECEIPT_S", 0.1)
            with pytest.raises(BoltearError, match="no receipt has come"):
                send_alerts(broker, alarmed)
        assert waiting(alarmed) == ["alarm", "fault"]
        with Subscriber(server.port, "boltear/+/+", receipt=lambda payload: payload):
            send_alerts(broker, alarmed)
    assert waiting(alarmed) == []


@pytest.mark.system
def test_a_broker_that_retains_nothing_still_gets_alerts_and_presence(tmp_path, alarmed):
    with (
        Mosquitto(tmp_path, "allow_anonymous true", "retain_available false") as server,
        Subscriber(server.port) as subscriber,
    ):
        with (
            open_store(alarmed) as store,
            Courier(Broker.from_url(server.url), store, announce=True) as courier,
        ):
            courier.deliver()
        wait_until(lambda: subscriber.of_kind("offline"))
    assert [message["kind"] for message in subscriber.messages] == ["online", "alarm", "fault", "offline"]


@pytest.mark.system
def test_an_alarm_that_the_broker_discards_stays_in_the_store(tmp_path, alarmed):
    (tmp_path / "acl").write_text("topic read #\ntopic write boltear/+/health\n")
    with (
        Mosquitto(tmp_path, "allow_anonymous true", f"acl_file {tmp_path}/acl") as server,
        Subscriber(server.port),
        pytest.raises(BoltearError, match="Not authorized"),
    ):
        send_alerts(Broker.from_url(server.url), alarmed)
    assert waiting(alarmed) == ["alarm"]


@pytest.mark.system
def test_pull_over_tls_with_a_password_and_a_client_certificate(tmp_path, db, monkeypatch):
    (cert, key), (own_cert, own_key) = certificate(tmp_path, "broker"), certificate(tmp_path, "gateway")
    subprocess.run(["mosquitto_passwd", "-b", "-c", tmp_path / "users", "gateway", SECRET], check=True)
    settings = f"certfile {cert}", f"keyfile {key}", f"cafile {own_cert}", "require_certificate true"
    tls = ssl.create_default_context(cafile=cert)
    tls.load_cert_chain(own_cert, own_key)
    with (
        Mosquitto(tmp_path, *settings, f"password_file {tmp_path}/users") as server,
        Subscriber(server.port, login=("gateway", SECRET), tls=tls) as subscriber,
        Joint(tmp_path, "a").start(write_scene(tmp_path / "scene.wav", 15, [(1, 14)])) as joint,
    ):
        url = f"mqtts://127.0.0.1:{server.port}"
        command = "pull", "--port", joint.port, "--db", db, "--mqtt", url
        trust, own = ("--mqtt-ca", cert), ("--mqtt-cert", own_cert, "--mqtt-key", own_key)
        for password, options, status, words in [
            (SECRET, own, 1, "certificate is not trusted"),
            (SECRET, trust, 1, url),
            (f"in{SECRET}", trust + own, 1, "refused the connection"),
            (SECRET, trust + own, 0, "no new events"),
        ]:
            assert not subscriber.messages
            log_in(monkeypatch, password)
            result = run(*command, *options, status=status)
            assert words in result.stderr
            assert SECRET not in result.stdout + result.stderr
        assert wait_until(lambda: subscriber.of_kind("alarm"))
    assert SECRET.encode() not in db.read_bytes()


@pytest.mark.system
def test_a_certificate_for_another_name_is_not_trusted(tmp_path, alarmed):
    cert, key = certificate(tmp_path, "broker", "DNS:localhost")
    with (
        Mosquitto(tmp_path, f"certfile {cert}", f"keyfile {key}", "allow_anonymous true") as server,
        pytest.raises(BoltearError, match=r"not trusted.*mismatch"),
    ):
        send_alerts(Broker.from_url(f"mqtts://127.0.0.1:{server.port}", ca=cert), alarmed)


# From here on, URLs are only parsed.


@pytest.mark.parametrize(
    "url",
    [
        "mqtt://me:hunter2@127.0.0.1",
        "mqtt://me:hunter2/x@127.0.0.1",
        "mqtt://127.0.0.1?password=hunter2",
        "mqtt://127.0.0.1:hunter2",
        "127.0.0.1",
        "http://127.0.0.1",
        "mqtt://127.0.0.1/a/#",
        "mqtt://127.0.0.1/%2B",
        "",
    ],
)
def test_a_bad_url_is_refused_without_being_repeated(url):
    with pytest.raises(BoltearError, match="MQTT URL") as refusal:
        Broker.from_url(url)
    assert "hunter2" not in str(refusal.value)


def test_a_password_leaves_the_machine_in_clear_only_on_request(monkeypatch):
    log_in(monkeypatch, SECRET)
    monkeypatch.setattr("boltear.site.broker._THIS_MACHINE", ())
    with pytest.raises(BoltearError, match="unencrypted"):
        Broker.from_url("mqtt://127.0.0.1")
    monkeypatch.setenv("BOLTEAR_MQTT_ALLOW_CLEARTEXT", "1")
    broker = Broker.from_url("mqtt://127.0.0.1")
    assert broker.password == SECRET and SECRET not in f"{broker} {broker!r}"


def test_certificates_that_cannot_serve_are_refused(tmp_path):
    (tmp_path / "ca.pem").write_text("no certificate")
    with pytest.raises(BoltearError, match=r"ca\.pem: cannot load"):
        Broker.from_url("mqtts://127.0.0.1", ca=tmp_path / "ca.pem")
    with pytest.raises(BoltearError, match="does not use TLS"):
        Broker.from_url("mqtt://127.0.0.1", ca=tmp_path / "ca.pem")
