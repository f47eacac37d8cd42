"""Send the store's outbox to an MQTT broker. An alert leaves the outbox only once it is acknowledged."""

import json
import socket
import ssl
import time
import uuid
from typing import NamedTuple, Self
from urllib.parse import quote

from paho.mqtt.client import Client, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.reasoncodes import ReasonCode

from boltear.errors import BoltearError
from boltear.progress import SILENT, Progress
from boltear.site.broker import PASSWORD_VARIABLE, USERNAME_VARIABLE, Broker
from boltear.site.store import DEFAULT_STORE, Store, StorePath, open_store
from boltear.site.store.alerts import Alert, gateway_id, mark_sent, outbox

_PATIENCE_S = 10
_KEEPALIVE_S = 30
_LONGEST_RETRY_S = 30
_NO_SUBSCRIBERS = 0x10


class BrokerError(BoltearError):
    """The broker cannot be reached, or refuses us. Nothing is lost: connecting again may work."""

    def __init__(self, broker: Broker, cause: str, fix: str) -> None:
        super().__init__(f"{broker}: {cause}. {fix} Unsent alerts stay in the store.")


class _Refusal(NamedTuple):
    cause: str
    first_s: float  # on the monotonic clock
    retry_s: float


class Courier:
    """One connection, for one thread, in a `with` block.

    It speaks MQTT 5, because an older broker acknowledges a message even as it discards it.
    With `announce`, the broker tells subscribers whether this gateway is online, even if it dies.
    """

    def __init__(self, broker: Broker, store: Store, *, announce: bool = False) -> None:
        self._broker = broker
        self._store = store
        self._announces = announce
        self._session = uuid.uuid4().hex[:12]
        self._refusals: dict[str, _Refusal] = {}  # by alert
        self._answers: dict[int, ReasonCode] = {}  # by message number; 0 is the connection's
        self._client = client = Client(
            CallbackAPIVersion.VERSION2, f"boltear{self._session}", protocol=MQTTv5
        )
        client.on_connect = lambda _c, _u, _flags, reason, _p: self._answers.update({0: reason})
        client.on_publish = lambda _c, _u, number, reason, _p: self._answers.update({number: reason})
        client.username_pw_set(broker.username, broker.password)
        if broker.tls:
            client.tls_set_context(broker.tls)
        if announce:
            client.will_set(*self._presence(online=False), qos=1, retain=True)

    def __enter__(self) -> Self:
        try:
            self._connect()
        except BaseException:
            self._hang_up()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._hang_up()

    def deliver(self) -> dict[str, str]:
        """Send what waits, oldest first. Returns, by topic, why any alerts are still waiting.

        A new alert is always tried at once. After that, its topic's oldest is tried less and less often.
        """
        held: dict[str, str] = {}
        for alert in outbox(self._store):
            topic, refusal, now_s = self._topic(alert), self._refusals.get(alert.id), time.monotonic()
            if refusal and (topic in held or now_s < refusal.retry_s):
                held.setdefault(topic, refusal.cause)
            elif cause := self._send(topic, alert):
                held[topic], first_s = cause, refusal.first_s if refusal else now_s
                retry_s = now_s + min((now_s - first_s) / 4, _LONGEST_RETRY_S)
                self._refusals[alert.id] = _Refusal(cause, first_s, retry_s)
            else:
                mark_sent(self._store, alert)
                self._refusals.pop(alert.id, None)
        return held

    def idle(self, seconds: float) -> None:
        """Wait, keeping the connection alive."""
        if self._client.loop(seconds):
            raise self._broken()

    def _send(self, topic: str, alert: Alert) -> str | None:
        """Returns why it did not arrive."""
        answer = self._publish(topic, json.dumps(alert.row()))
        if answer.is_failure:
            return f"the broker refuses messages on {topic} ({answer})"
        # Just after a broker's restart its subscribers are not back yet, and it would drop the message.
        return f"nobody subscribes to {topic}" if answer.value == _NO_SUBSCRIBERS else None

    def _connect(self) -> None:
        broker = self._broker
        try:
            self._client.connect(broker.host, broker.port, _KEEPALIVE_S)
        except ssl.SSLCertVerificationError as error:
            fix = "Check the host name, or give the authority that signed it with --mqtt-ca."
            raise BrokerError(
                broker, f"its certificate is not trusted ({error.verify_message})", fix
            ) from error
        except OSError as error:
            fix = "Check the address, the port, and whether it expects TLS."
            raise BrokerError(broker, f"cannot connect ({error.strerror or error})", fix) from error
        answer = self._await(0)
        if answer.is_failure:
            fix = f"Check {USERNAME_VARIABLE} and {PASSWORD_VARIABLE}, and that it speaks MQTT 5."
            raise BrokerError(broker, f"the broker refused the connection ({answer})", fix)
        if self._announces:
            self._publish(*self._presence(online=True), retain=True)

    def _hang_up(self) -> None:
        if self._client.is_connected():
            self._client.disconnect(ReasonCode(PacketTypes.DISCONNECT, "Disconnect with will message"))
        if connection := self._client.socket():
            connection.close()

    def _publish(self, topic: str, payload: str, retain: bool = False) -> ReasonCode:
        return self._await(self._client.publish(topic, payload, qos=1, retain=retain).mid)

    def _await(self, number: int) -> ReasonCode:
        deadline = time.monotonic() + _PATIENCE_S
        while number not in self._answers:
            failed = self._client.loop(0.2) or time.monotonic() > deadline
            if failed and number not in self._answers:
                raise self._broken()
        return self._answers.pop(number)

    def _broken(self) -> BrokerError:
        fix = "Check that it is running, and whether it expects TLS or --mqtt-cert."
        return BrokerError(self._broker, "the broker hung up or stopped answering", fix)

    def _topic(self, alert: Alert) -> str:
        """Names are users' text, so they go in the message. The topic has the hardware's id."""
        source = quote(alert.node_id or gateway_id(self._store), safe="")
        return f"{self._broker.prefix}/{source}/{'alarm' if alert.kind == 'alarm' else 'health'}"

    def _presence(self, online: bool) -> tuple[str, str]:
        gateway = gateway_id(self._store)
        kind = "online" if online else "offline"
        message = {"id": f"{gateway}:{self._session}:{kind}", "kind": kind, "gateway": socket.gethostname()}
        return f"{self._broker.prefix}/{gateway}/gateway", json.dumps(message)


def send_alerts(broker: Broker, db: StorePath = DEFAULT_STORE, *, progress: Progress = SILENT) -> None:
    """Empty the outbox once. It is a failure if an alarm stays behind."""
    with open_store(db) as store, Courier(broker, store) as courier:
        held = courier.deliver()
    for topic, cause in held.items():
        if topic.endswith("/alarm"):
            raise BrokerError(broker, cause, "Run this again once that is mended.")
        progress.note(f"{broker}: {cause}. Those alerts stay in the store.")
