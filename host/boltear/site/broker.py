"""Which MQTT broker to use, and how to prove who is who."""

import os
import ssl
from dataclasses import dataclass, field
from os import PathLike
from typing import Literal, Self, get_args
from urllib.parse import unquote, urlsplit

from boltear.errors import BoltearError

USERNAME_VARIABLE = "BOLTEAR_MQTT_USERNAME"
PASSWORD_VARIABLE = "BOLTEAR_MQTT_PASSWORD"
CLEARTEXT_VARIABLE = "BOLTEAR_MQTT_ALLOW_CLEARTEXT"

_PORTS = {"mqtt": 1883, "mqtts": 8883}
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")

File = str | PathLike[str]

# What takes an alert out of the outbox: the broker's acknowledgement unless it says that nobody subscribes,
# any acknowledgement, or a receipt from whoever got the alert.
Proof = Literal["subscriber", "broker", "receipt"]


@dataclass(frozen=True)
class Broker:
    host: str
    port: int
    prefix: str = "boltear"  # of every topic
    tls: ssl.SSLContext | None = field(default=None, repr=False)
    username: str | None = field(default=None, repr=False)
    password: str | None = field(default=None, repr=False)
    proof: Proof = "subscriber"

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'mqtts' if self.tls else 'mqtt'}://{host}:{self.port}"

    @classmethod
    def from_url(
        cls,
        url: str,
        *,
        ca: File | None = None,
        cert: File | None = None,
        key: File | None = None,
        proof: Proof = "subscriber",
    ) -> Self:
        """`url` is mqtt[s]://HOST[:PORT][/PREFIX]. The user name and password come from the environment.

        `ca` replaces the system's authorities; `cert` and `key` are this machine's own. All are PEM files.
        """
        scheme, host, port, prefix = _split(url)
        if proof not in get_args(Proof):
            raise BoltearError(
                f"{proof!r} is no proof of delivery. Choose from {', '.join(get_args(Proof))}."
            )
        username, password = (os.environ.get(name) or None for name in (USERNAME_VARIABLE, PASSWORD_VARIABLE))
        if password and not username:
            raise BoltearError(f"{PASSWORD_VARIABLE} is set, but {USERNAME_VARIABLE} is not. Set both.")
        if scheme == "mqtts":
            return cls(host, port, prefix, _tls_context(ca, cert, key), username, password, proof)
        if ca or cert or key:
            raise BoltearError(f"mqtt://{host} does not use TLS, so it takes no certificates. Use mqtts://.")
        if password and host not in _THIS_MACHINE and os.environ.get(CLEARTEXT_VARIABLE) != "1":
            raise BoltearError(
                f"mqtt://{host} would send the password unencrypted. Use mqtts://, or on a network that "
                f"you trust set {CLEARTEXT_VARIABLE}=1."
            )
        return cls(host, port, prefix, None, username, password, proof)


def _split(url: str) -> tuple[str, str, int, str]:
    """No message here repeats the URL, which may hold a secret."""
    if "@" in url or "?" in url:
        raise BoltearError(
            "The MQTT URL must not hold credentials: other users can read a command's arguments. "
            f"Put them in {USERNAME_VARIABLE} and {PASSWORD_VARIABLE}."
        )
    try:
        parts = urlsplit(url)
        host, port = (parts.hostname or "").encode("idna").decode(), parts.port or _PORTS.get(parts.scheme)
    except ValueError:
        host, port = "", None
    if not host or not port or parts.scheme not in _PORTS:
        raise BoltearError(
            "The MQTT URL must look like mqtts://HOST[:PORT][/PREFIX], or mqtt:// without TLS."
        )
    prefix = unquote(parts.path).strip("/") or Broker.prefix
    if set(prefix + url) & set("+#") or prefix.startswith("$") or not prefix.isprintable():
        raise BoltearError("The MQTT URL's topic prefix cannot hold + or #, or start with $. Choose another.")
    return parts.scheme, host, port, prefix


def _tls_context(ca: File | None, cert: File | None, key: File | None) -> ssl.SSLContext:
    if key and not cert:
        raise BoltearError(f"{key}: a key needs its certificate. Add --mqtt-cert.")
    try:
        context = ssl.create_default_context(cafile=ca)
    except OSError as error:
        raise BoltearError(
            f"{ca}: cannot load it ({error.strerror}). Give a PEM certificate file."
        ) from error
    if cert:
        try:
            context.load_cert_chain(cert, key, password="")  # never prompt: a service has nobody to ask
        except OSError as error:
            raise BoltearError(
                f"{cert}: cannot load it with its key ({error.strerror}). Give a PEM certificate and the "
                "matching key, without a passphrase."
            ) from error
    return context
