"""`subscribe()`: the messages of one or many daemons as a typed iterator. It loads no heavy library."""

import math
import os
import sys
import time
from collections import deque
from collections.abc import Container, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

import msgspec
import zmq

from ..daemon.backlog import BACKLOG_PREFIX, Backlog
from ..errors import ConfigError
from ..messages import Event, Scene, Status, decode
from ..store.config.settings import DEFAULT_ENDPOINT
from .follower import Follower, Notice, Place

if TYPE_CHECKING:
    from ..store.keys import ClientKey

Item = Event | Scene | Status | Notice
KeyFile = str | os.PathLike[str]

SILENT_S = 10.0  # three heartbeats
_ASK_AGAIN_S = 2.0
_REFUSALS = zmq.EVENT_HANDSHAKE_FAILED_AUTH | zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL
_HANG_UPS_TO_REFUSAL = 3  # a daemon hangs up on the wrong server key, but also when it stops


def subscribe(
    *endpoints: str, key: KeyFile | Sequence[KeyFile] | None = None, cursor: str | bytes | None = None
) -> "Subscription":
    """Follow these daemons, or the one at the default endpoint, for ever.

    key : the file that `earmark key` made, or one for each endpoint. With no endpoints, the files' own are used.
    cursor : an earlier subscription's `cursor`. What was published since then comes first.
    """
    keys: list[ClientKey | None] = []
    if key:
        from ..store.keys import read_client_key

        found = [read_client_key(Path(file)) for file in ([key] if isinstance(key, str | os.PathLike) else key)]
        endpoints = endpoints or tuple(one.endpoint for one in found)
        if len(found) != len(endpoints):
            raise ConfigError("A key file opens one daemon. Give one for each endpoint, in the same order.")
        keys += found
    endpoints = endpoints or (DEFAULT_ENDPOINT,)
    try:
        places = msgspec.json.decode(cursor or "{}", type=dict[str, Place])
    except ValueError:
        raise ConfigError("The cursor is damaged. Leave it out to start from now.") from None
    return Subscription(dict(zip(endpoints, keys or [None] * len(endpoints), strict=True)), places)


class Subscription:
    """Iterate over it, or `poll` it, from one thread."""

    def __init__(self, keys: dict[str, "ClientKey | None"], places: dict[str, Place]) -> None:
        self._places = places
        self._items: deque[tuple[str, Item, Place | None]] = deque()
        self._links: list[_Link] = []
        try:
            for endpoint, key in keys.items():
                self._links.append(_Link(endpoint, key, self._follower(endpoint)))
        except ConfigError:
            self.close()
            raise

    @property
    def cursor(self) -> str:
        """Stands just after the last item that was handed out. Save it once that item is dealt with."""
        return msgspec.json.encode(self._places).decode()

    def poll(self, timeout_s: float = math.inf) -> Item | None:
        """The next item, or None if none comes in time."""
        deadline = time.monotonic() + timeout_s
        while self._links and not self._items:
            wait_s = min(deadline, *(link.silent_at for link in self._links)) - time.monotonic()
            sockets = [(socket, zmq.POLLIN) for link in self._links for socket in link.sockets]
            ready = {socket for socket, _ in zmq.zmq_poll(sockets, max(0, math.ceil(wait_s * 1000)))}
            for link in self._links:
                link.turn(ready)
            if not ready and time.monotonic() >= deadline:
                break
        if not self._items:
            return None
        endpoint, item, place = self._items.popleft()
        if place:
            self._places[endpoint] = place
        return item

    def close(self) -> None:
        while self._links:
            self._links.pop().close()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Item:
        if (item := self.poll()) is None:
            raise StopIteration
        return item

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _follower(self, endpoint: str) -> Follower:
        items = self._items
        return Follower(endpoint, self._places.get(endpoint), lambda item, place: items.append((endpoint, item, place)))


class _Link:
    """The connection to one daemon."""

    def __init__(self, endpoint: str, key: "ClientKey | None", follower: Follower) -> None:
        self._endpoint, self._key, self._follower = endpoint, key, follower
        self._backlog_topic = BACKLOG_PREFIX + os.urandom(8).hex().encode()
        self._subscribed = time.monotonic()
        self._trouble: str | None = None  # already reported
        self._connect()

    def turn(self, ready: Container[object]) -> None:
        if self._monitor in ready:
            self._on_handshake_failure(int.from_bytes(self._monitor.recv_multipart()[0][:2], sys.byteorder))
        if self._socket in ready:
            with suppress(ValueError):  # not a message of ours
                self._receive(*self._socket.recv_multipart()[:2])
            self._ask_for_backlog()
        elif time.monotonic() >= self.silent_at:
            if not self._trouble:
                self._report("silent", f"No word from {self._endpoint} for {SILENT_S:g} s. Is the daemon running?")
            self.close()  # the connection may be half open, and ZeroMQ does not retry after a refusal
            self._connect()

    def close(self) -> None:
        self._socket.disable_monitor()
        for socket in self.sockets:
            socket.close(linger=0)

    def _connect(self) -> None:
        context: zmq.Context[zmq.Socket[bytes]] = zmq.Context.instance()
        self._socket = context.socket(zmq.SUB)
        self._socket.linger, self._socket.reconnect_ivl_max = 0, 1000
        self._socket.ipv6 = self._endpoint.startswith("tcp://[")
        if key := self._key:
            self._socket.curve_serverkey = key.server_key.encode()
            self._socket.curve_publickey = key.public_key.encode()
            self._socket.curve_secretkey = key.secret_key.encode()
        address = f"inproc://earmark-{os.urandom(8).hex()}"
        failures = _REFUSALS | zmq.EVENT_HANDSHAKE_FAILED_NO_DETAIL
        self._monitor = self._socket.get_monitor_socket(failures, address)
        self.sockets = [self._socket, self._monitor]
        self._socket.subscribe(b"")
        self.silent_at = time.monotonic() + SILENT_S
        self._asked: float | None = None
        self._hang_ups = 0
        try:
            self._socket.connect(self._endpoint)
        except zmq.ZMQError:
            self.close()
            raise ConfigError(f"{self._endpoint!r} is not an endpoint. Write it like {DEFAULT_ENDPOINT}") from None

    def _receive(self, topic: bytes, payload: bytes = b"") -> None:
        if topic == self._backlog_topic:
            # When in doubt, an event from just before the subscription is better than missing one from just after.
            answered = min(time.monotonic(), (self._asked or math.inf) + _ASK_AGAIN_S)
            self._follower.on_backlog(msgspec.json.decode(payload, type=Backlog), answered - self._subscribed)
        elif message := decode(payload):
            self._follower.on_message(message)
        self.silent_at, self._trouble, self._hang_ups = time.monotonic() + SILENT_S, None, 0

    def _ask_for_backlog(self) -> None:
        """Again after a while, since the answer is dropped if our queue is full."""
        if self._asked and (not self._follower.wants_backlog or time.monotonic() > self._asked + _ASK_AGAIN_S):
            self._socket.unsubscribe(self._backlog_topic)
            self._asked = None
        if not self._asked and self._follower.wants_backlog:
            self._socket.subscribe(self._backlog_topic)
            self._asked = time.monotonic()

    def _on_handshake_failure(self, event: int) -> None:
        self._hang_ups += 1
        if self._trouble != "refused" and (event & _REFUSALS or self._hang_ups >= _HANG_UPS_TO_REFUSAL):
            cause = "refuses this key" if self._key else "refuses a subscriber with no key"
            self._report(
                "refused",
                f"{self._endpoint} {cause}. Make one on its machine with `earmark key NAME`, "
                "and use it with the endpoint of publish.remote.",
            )

    def _report(self, kind: Literal["silent", "refused"], text: str) -> None:
        self._trouble = kind
        self._follower.on_trouble(kind, text)
