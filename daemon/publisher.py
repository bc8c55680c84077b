"""The ZeroMQ sockets: a plain one for this machine and, if asked for, an encrypted one for others."""

import errno
import socket
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import msgspec
import zmq
from zmq.utils import z85

from ..errors import EarmarkError
from ..messages import Event, Message, encode
from ..store import keys
from ..store.config.settings import Config
from .backlog import BACKLOG_PREFIX, Backlog, RecentEvents

_LINGER_MS = 500  # for the last messages to leave
_MAX_SUBSCRIPTION_BYTES = 4096
_EVERYTHING = (b"e", b"s")  # event, scene and status: all but the backlogs of other subscribers
_MAX_AT_ONCE = 100  # so that a crowd of subscribers cannot keep the loop from listening


class Outlet:
    """One bound socket. It has a context of its own, since only ending that frees the port at a known moment."""

    def __init__(self, endpoint: str, setting: str, secret: bytes | None = None) -> None:
        self.endpoint = endpoint
        self.secret = secret
        self.clients: frozenset[bytes] = frozenset()
        _refuse_takeover(endpoint, setting)
        self._context = zmq.Context()
        self._socket = self._context.socket(zmq.XPUB)
        self._socket.xpub_manual = True
        self._socket.maxmsgsize = _MAX_SUBSCRIPTION_BYTES
        self._socket.ipv6 = endpoint.startswith("tcp://[")
        self.sockets = [self._socket]
        if secret:
            self._authenticator = self._context.socket(zmq.REP)
            self._authenticator.bind("inproc://zeromq.zap.01")
            self.sockets.append(self._authenticator)
            self._socket.curve_server, self._socket.curve_secretkey = True, secret
        try:
            self._socket.bind(endpoint)
        except zmq.ZMQError as error:
            self.close()
            if error.errno == errno.EADDRINUSE:
                raise _taken(endpoint, setting) from None
            raise EarmarkError(
                f"Cannot publish on {endpoint}: {zmq.strerror(error.errno or 0)}. Change {setting}."
            ) from None

    def send(self, topic: bytes, payload: bytes) -> None:
        """Never waits: ZeroMQ drops what a stalled subscriber has no room for."""
        self._socket.send(topic, zmq.SNDMORE)
        self._socket.send(payload)

    def serve(self, backlog: Callable[[], Backlog]) -> bool:
        """Admit clients, and take their subscriptions. Returns whether anybody subscribed."""
        if self.secret and self._authenticator.poll(0):
            version, request_id, *_, public_key = self._authenticator.recv_multipart()
            admitted = z85.encode(public_key) in self.clients
            self._authenticator.send_multipart([version, request_id, b"200" if admitted else b"400", b"", b"", b""])
        subscribed = False
        for _ in range(_MAX_AT_ONCE):
            try:
                frame = self._socket.recv(zmq.NOBLOCK)
            except zmq.Again:
                break
            action, topic = {b"\1": zmq.SUBSCRIBE, b"\0": zmq.UNSUBSCRIBE}.get(frame[:1]), frame[1:]
            if action is None:
                continue
            for prefix in [topic] if topic else _EVERYTHING:
                self._socket.setsockopt(action, prefix)
            if action == zmq.SUBSCRIBE and topic.startswith(BACKLOG_PREFIX):
                self.send(topic, msgspec.json.encode(backlog()))
            elif action == zmq.SUBSCRIBE:
                subscribed = True
        return subscribed

    def close(self) -> None:
        self._context.destroy(_LINGER_MS)


class Publisher:
    def __init__(self, config: Config, run: str) -> None:
        self.recent = RecentEvents(run)
        self.outlets: list[Outlet] = []
        self.problems: list[str] = []
        self.configure(config)

    def configure(self, config: Config) -> None:
        """Subscribers stay connected if nothing changes for them. Raises EarmarkError if an endpoint is taken."""
        problems: list[str] = []
        with ExitStack() as undo:
            outlets = [self._outlet(undo, config.publish.endpoint, "publish.endpoint", None, frozenset())]
            if remote := config.publish.remote:
                secret, clients = _remote_keys(config.path, remote.clients, problems)
                if secret:
                    outlets.append(self._outlet(undo, remote.endpoint, "publish.remote.endpoint", secret, clients))
            undo.pop_all()
        for outlet in set(self.outlets) - set(outlets):
            outlet.close()
        self.outlets, self.problems = outlets, problems

    def publish(self, message: Message) -> None:
        frames = encode(message)
        for outlet in self.outlets:
            outlet.send(*frames)
        if isinstance(message, Event):
            self.recent.add(message)

    def close(self) -> None:
        for outlet in self.outlets:
            outlet.close()

    def _outlet(
        self, undo: ExitStack, endpoint: str, setting: str, secret: bytes | None, clients: frozenset[bytes]
    ) -> Outlet:
        outlet = next((o for o in self.outlets if (o.endpoint, bool(o.secret)) == (endpoint, bool(secret))), None)
        if outlet and (outlet.secret != secret or outlet.clients - clients):
            self.outlets.remove(outlet)  # a key is checked only on connecting, so revoking one means hanging up
            outlet.close()
            outlet = None
        if not outlet:
            outlet = Outlet(endpoint, setting, secret)
            undo.callback(outlet.close)
        outlet.clients = clients
        return outlet


def _remote_keys(
    config_path: Path, names: tuple[str, ...], problems: list[str]
) -> tuple[bytes | None, frozenset[bytes]]:
    """A key that cannot be read shuts its holder out, and is added to `problems`."""

    def read(reader: Callable[..., bytes], *arguments: str) -> bytes | None:
        try:
            return reader(config_path, *arguments)
        except EarmarkError as error:
            problems.append(str(error))
            return None

    return read(keys.server_secret), frozenset(key for name in names if (key := read(keys.client_public, name)))


def _refuse_takeover(endpoint: str, setting: str) -> None:
    """ZeroMQ deletes whatever is at an ipc path before it binds."""
    path = Path(endpoint.removeprefix("ipc://"))
    if not endpoint.startswith("ipc:///") or not path.exists():
        return
    if not path.is_socket():
        raise EarmarkError(f"{path} exists and is not a socket. Change {setting}.")
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        if probe.connect_ex(str(path)) != errno.ECONNREFUSED:
            raise _taken(endpoint, setting)


def _taken(endpoint: str, setting: str) -> EarmarkError:
    return EarmarkError(f"{endpoint} is already in use, perhaps by another earmark. Stop that, or change {setting}.")
