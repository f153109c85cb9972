"""Connecting to an MQTT broker, for the sink and the client alike."""

import ssl
from pathlib import Path
from typing import Any

from paho.mqtt.client import Client, MQTTv5, MQTTv311
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.properties import Properties

from sigedge.board.daemon.settings import read_toml
from sigedge.board.devices.addresses import LOOPBACK, ConfiguredPath, HostName, Port, is_loopback
from sigedge.core.errors import SigedgeError
from sigedge.core.records import Record

_KEEPALIVE_S = 10
_FIRST_RETRY_S = 0.1


class Broker(Record):
    host: HostName = LOOPBACK
    port: Port | None = None
    tls: bool | None = None  # by default on with certificates, and for a password that leaves this machine
    ca_file: ConfiguredPath | None = None
    cert_file: ConfiguredPath | None = None
    key_file: ConfiguredPath | None = None
    credentials_file: ConfiguredPath | None = None

    @property
    def uses_tls(self) -> bool:
        exposed = self.credentials_file and not is_loopback(self.host)
        return bool(self.ca_file or self.cert_file or exposed) if self.tls is None else self.tls

    @property
    def address(self) -> tuple[str, int]:
        return self.host, self.port or (8883 if self.uses_tls else 1883)

    def client(self, longest_retry_s: float = 1, session: str = "") -> Client:
        """A client that connects and reconnects once it is started. With a session, it speaks MQTT 5."""
        client = Client(CallbackAPIVersion.VERSION2, session, protocol=MQTTv5 if session else MQTTv311)
        client.reconnect_delay_set(_FIRST_RETRY_S, longest_retry_s)  # type: ignore[arg-type]  # floats work
        if self.credentials_file:
            client.username_pw_set(*_credentials(self.credentials_file))
        if self.uses_tls:
            client.tls_set_context(self._tls_context())
        return client

    def start(self, client: Client, properties: Properties | None = None) -> None:
        # Mosquitto saves no session that began with a clean start, and so would lose it in a restart.
        session: dict[str, Any] = {"clean_start": False, "properties": properties} if properties else {}
        client.connect_async(*self.address, _KEEPALIVE_S, **session)
        client.loop_start()

    def _tls_context(self) -> ssl.SSLContext:
        try:
            context = ssl.create_default_context(cafile=self.ca_file)
            if self.cert_file:
                context.load_cert_chain(self.cert_file, self.key_file, password="")  # never a prompt
        except OSError as error:
            raise SigedgeError(
                f"Cannot load ca_file, cert_file or key_file: {error.strerror}. Give unencrypted PEM files."
            ) from error
        return context


def _credentials(path: Path) -> tuple[str, str]:
    content = read_toml(path)
    username, password = content.get("username"), content.get("password")
    if not isinstance(username, str) or not isinstance(password, str):
        raise SigedgeError(f'{path} must have the two lines username = "..." and password = "...".')
    return username, password
