"""The control socket: the only way to get audio from the daemon, or to give it orders."""

import socket
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import msgspec

from ..errors import EarmarkError
from ..store import paths
from .mailbox import Mailbox
from .pid_file import PidFile
from .reports import Reply, Request

Answer = Callable[[Any], None]  # takes the result, or an EarmarkError
Handler = Callable[[Request, Answer], None]

_MAX_REQUEST_BYTES = 2**16
_CLIENT_S = 10.0


class ControlServer:
    """Each connection has a thread, so a stalled client delays nobody."""

    def __init__(self, config_path: Path, mailbox: Mailbox) -> None:
        self._mailbox = mailbox
        path = paths.control_socket(config_path)
        with ExitStack() as self._cleanup:
            self._cleanup.enter_context(PidFile(path.with_suffix(".lock")))
            self._socket = self._cleanup.enter_context(socket.socket(socket.AF_UNIX))
            try:
                path.unlink(missing_ok=True)
                self._socket.bind(str(path))
                path.chmod(0o660)  # nobody can connect before `listen`
            except OSError as error:
                raise EarmarkError(f"Cannot create {path}: {error}. Set XDG_RUNTIME_DIR to your own folder.") from None
            self._cleanup.callback(_remove, path)
            self._socket.listen()
            self._socket.setblocking(False)
            self._cleanup = self._cleanup.pop_all()

    def fileno(self) -> int:
        return self._socket.fileno()

    def accept(self, handle: Handler) -> None:
        """`handle` is called in the loop."""
        with suppress(OSError, RuntimeError):  # the client has left, or there is no room for it
            connection, _ = self._socket.accept()
            threading.Thread(target=self._serve_client, args=[connection, handle], daemon=True).start()

    def close(self) -> None:
        self._cleanup.close()

    def _serve_client(self, connection: socket.socket, handle: Handler) -> None:
        with suppress(OSError), connection, connection.makefile("rb") as file:
            connection.settimeout(_CLIENT_S)
            outcome = self._outcome(file.read(_MAX_REQUEST_BYTES), handle)
            failed = isinstance(outcome, EarmarkError)
            reply = Reply(error=str(outcome), exit_code=outcome.exit_code) if failed else Reply(result=outcome)
            connection.sendall(msgspec.msgpack.encode(reply))

    def _outcome(self, data: bytes, handle: Handler) -> Any:
        try:
            request = msgspec.msgpack.decode(data, type=Request)
        except ValueError:
            return EarmarkError("The daemon does not understand this request. If earmark was upgraded, restart it.")
        outcomes: SimpleQueue = SimpleQueue()
        self._mailbox.post(lambda: handle(request, outcomes.put))
        return outcomes.get()


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
