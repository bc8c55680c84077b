"""Asking the running daemon, over its control socket. Each call is a connection of its own, so threads may share it."""

import math
import socket
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from ..daemon.messages import Event
from ..daemon.reports import Health, Live, Reply, Request
from ..errors import ConfigError, EarmarkError
from ..store import paths

if TYPE_CHECKING:
    import numpy as np

_ANSWER_S = 15.0


class DaemonNotRunning(EarmarkError):
    """No daemon runs with this config."""


class Control:
    def __init__(self, config_path: Path) -> None:
        self.config_path = config_path

    def status(self) -> Health:
        return self._ask(Request("status"), Health)

    def reload(self) -> Health:
        """Returns once the config and the recordings are in effect. Raises the config's error."""
        return self._ask(Request("reload"), Health, timeout_s=None)

    def live(self, since_s: float = math.inf) -> Live:
        """Confidences are the peaks after `since_s`, such as the last call's `position_s`, or else the latest."""
        return self._ask(Request("live", since_s), Live)

    def audio(self, start_s: float, end_s: float) -> "np.ndarray":
        """16 kHz float32 on the time line of `offset_s`, up to now at most; zeros for an outage.

        Raises EarmarkError if the daemon no longer holds it.
        """
        import numpy as np

        return np.frombuffer(self._ask(Request("audio", start_s, end_s), bytes), "<i2") * np.float32(2**-15)

    def recent_events(self) -> list[Event]:
        """Starts and ends, oldest first."""
        return self._ask(Request("recent_events"), list[Event])

    def _ask(self, request: Request, kind: Any, timeout_s: float | None = _ANSWER_S) -> Any:
        try:
            with socket.socket(socket.AF_UNIX) as connection:
                connection.settimeout(timeout_s)
                connection.connect(str(paths.control_socket(self.config_path)))
                connection.sendall(msgspec.msgpack.encode(request))
                connection.shutdown(socket.SHUT_WR)
                with connection.makefile("rb") as file:
                    reply = msgspec.msgpack.decode(file.read(), type=Reply[kind])
        except (FileNotFoundError, ConnectionRefusedError):
            raise DaemonNotRunning(
                f"No daemon runs with {self.config_path}. Start one: earmark run, or sudo systemctl start earmark"
            ) from None
        except PermissionError:
            raise EarmarkError(
                "You may not talk to the daemon. Join its group (sudo adduser $USER earmark), then log in again."
            ) from None
        except (TimeoutError, BlockingIOError):
            raise EarmarkError("The daemon does not answer. Restart it: sudo systemctl restart earmark") from None
        except msgspec.ValidationError:
            raise EarmarkError("The running daemon is of another release than this command. Restart it.") from None
        except (ConnectionError, msgspec.DecodeError):
            raise DaemonNotRunning("The daemon stopped before it answered. See its log.") from None
        if reply.error:
            raise (ConfigError if reply.exit_code == ConfigError.exit_code else EarmarkError)(reply.error)
        return reply.result


def apply_changes(config_path: Path) -> str:
    """Have the daemon learn what was saved, and say how that went."""
    try:
        problems = Control(config_path).reload().status.problems
    except DaemonNotRunning:
        return "No daemon is running: it takes effect when one starts."
    except EarmarkError as error:
        raise EarmarkError(f"It is saved, but the daemon did not take it up. {error}") from None
    return " ".join(["The daemon has reloaded, but reports:", *problems]) if problems else "It is in effect now."
