"""One connection to an MQTT broker."""

import sys
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from paho.mqtt.reasoncodes import ReasonCode

from sigedge.board.daemon.broker import Broker
from sigedge.board.daemon.sinks.outbox import Entry

_MESSAGES_IN_FLIGHT, _BYTES_IN_FLIGHT = 200, 1 << 22
_LONGEST_RETRY_S = 2.0


class Link:
    """It never reconnects. After that, paho would let new messages overtake those that it sends again."""

    def __init__(self, broker: Broker, on_change: Callable[[], None]) -> None:
        self.connected_s: float | None = None  # on the monotonic clock
        self.trouble, self.is_over = "", False
        self._on_change, self._broker = on_change, broker
        self._in_flight: deque[Entry] = deque()
        self._in_flight_bytes = self._acknowledgements = self._counted = 0
        self._client = client = broker.client(_LONGEST_RETRY_S)
        client.max_inflight_messages_set(_MESSAGES_IN_FLIGHT)
        client.on_connect, client.on_disconnect = self._on_connect, self._on_disconnect
        client.on_connect_fail = lambda *_: self._note(f"cannot be reached: {sys.exc_info()[1]}")
        client.on_publish = self._on_publish

    @property
    def has_room(self) -> bool:
        return len(self._in_flight) < _MESSAGES_IN_FLIGHT and self._in_flight_bytes < _BYTES_IN_FLIGHT

    def start(self) -> None:
        self._broker.start(self._client)

    def publish(self, topic: str, entry: Entry) -> None:
        self._in_flight.append(entry)
        self._in_flight_bytes += len(entry.payload)
        self._client.publish(topic, entry.payload, qos=1)

    def acknowledged(self) -> list[Entry]:
        """Since the last call. Brokers acknowledge in order."""
        count = min(self._acknowledgements - self._counted, len(self._in_flight))
        entries = [self._in_flight.popleft() for _ in range(count)]
        self._counted += count
        self._in_flight_bytes -= sum(len(entry.payload) for entry in entries)
        return entries

    def close(self) -> None:
        self.is_over = True
        self._client.disconnect()

    def _on_connect(
        self, _client: Any, _data: Any, _flags: Any, reason: ReasonCode, _properties: Any
    ) -> None:
        self.connected_s = None if reason.is_failure else time.monotonic()
        self._note(f"refuses the connection ({reason}). Check credentials_file" if reason.is_failure else "")

    def _on_disconnect(self, *_: Any) -> None:
        if not self.is_over:
            self.trouble = self.trouble or "has closed the connection"
            self.close()
        self._on_change()

    def _on_publish(self, *_: Any) -> None:
        self._acknowledgements += 1
        self._on_change()

    def _note(self, trouble: str) -> None:
        self.trouble = trouble
        self._on_change()
