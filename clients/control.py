"""Asking the running daemon, over its control socket. Each call is a connection of its own, so threads may share it."""

import math
import socket
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from ..daemon.reports import Health, Live, Reply, Request
from ..errors import ConfigError, EarmarkError
from ..messages import Event
from ..models.events.asking.question import Question
from ..store import paths

if TYPE_CHECKING:
    import numpy as np

_ANSWER_S, _PROMPT_S = 15.0, 3.0
_MAX_FAILURES, _MAX_FAILURE_LENGTH = 20, 500


class DaemonNotRunning(EarmarkError):
    """No daemon runs with this config."""


class DaemonNotAnswering(EarmarkError):
    """It runs, but is frozen or overloaded."""


class Control:
    """`input` is a name under `inputs:`, and None is the first. Each input has its own time line."""

    def __init__(self, config_path: Path, timeout_s: float = _ANSWER_S) -> None:
        self.config_path, self._timeout_s = config_path, timeout_s

    def status(self) -> Health:
        return self._ask(Request("status"), Health)

    def is_running(self) -> bool:
        """A frozen daemon does not count."""
        try:
            self._ask(Request("status"), Health, _PROMPT_S)
        except EarmarkError:
            return False
        return True

    def pause(self, duration_s: float = math.inf, input: str | None = None) -> Health:
        """Here None is every input. Returns once they are closed."""
        return self._ask(Request("pause", duration_s=duration_s, input=input), Health)

    def resume(self, input: str | None = None) -> Health:
        return self.pause(0, input)

    def reload(self, timeout_s: float = math.inf) -> Health:
        """Returns once the config and the recordings are in effect. Raises the config's error."""
        return self._ask(Request("reload"), Health, timeout_s)

    def live(self, since_s: float = math.inf, input: str | None = None) -> Live:
        """Confidences are the peaks after `since_s`, such as the last call's `position_s`, or else the latest."""
        return self._ask(Request("live", since_s, input=input), Live)

    def audio(self, start_s: float, end_s: float, input: str | None = None) -> "np.ndarray":
        """16 kHz float32 on the time line of `offset_s`, up to now at most; zeros for an outage.

        Raises EarmarkError if the daemon no longer holds it.
        """
        return self._samples(Request("audio", start_s, end_s, input=input))

    def clip(self, event_id: str) -> "np.ndarray":
        """A detection's audio, as far as it has been heard. Raises EarmarkError if it is not kept.

        One that `keep.clips` has saved needs no daemon.
        """
        from ..audio.decoding import read_recording
        from ..store.history.clips import Clips

        if file := Clips(self.config_path).find(event_id):
            return read_recording(file)
        return self._samples(Request("clip", event_id=event_id))

    def held_clips(self) -> list[str]:
        """The ids of the detections whose audio is in memory."""
        return self._ask(Request("held_clips"), list[str])

    def questions(self) -> list[Question]:
        """Best first."""
        return self._ask(Request("questions"), list[Question])

    def question_audio(self, clip_id: str) -> "np.ndarray":
        """16-bit. Raises EarmarkError if the question is gone."""
        import numpy as np

        return np.frombuffer(self._ask(Request("question_audio", question_id=clip_id), bytes), "<i2")

    def dismiss(self, question_id: str) -> None:
        self._ask(Request("dismiss", question_id=question_id), None)

    def report_actions(self, failures: Sequence[str]) -> None:
        """Replaces the last report."""
        shortened = tuple(failure[:_MAX_FAILURE_LENGTH] for failure in failures[:_MAX_FAILURES])
        self._ask(Request("report_actions", failures=shortened), None)

    def recent_events(self) -> list[Event]:
        """Starts and ends, oldest first."""
        return self._ask(Request("recent_events"), list[Event])

    def _samples(self, request: Request) -> "np.ndarray":
        import numpy as np

        return np.frombuffer(self._ask(request, bytes), "<i2") * np.float32(2**-15)

    def _ask(self, request: Request, kind: Any, timeout_s: float | None = None) -> Any:
        try:
            with socket.socket(socket.AF_UNIX) as connection:
                connection.settimeout(None if timeout_s == math.inf else timeout_s or self._timeout_s)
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
            raise DaemonNotAnswering("The daemon does not answer. Restart it: sudo systemctl restart earmark") from None
        except msgspec.ValidationError:
            raise EarmarkError("The running daemon is of another release than this command. Restart it.") from None
        except (ConnectionError, msgspec.DecodeError):
            raise DaemonNotRunning("The daemon stopped before it answered. See its log.") from None
        if reply.error:
            raise (ConfigError if reply.exit_code == ConfigError.exit_code else EarmarkError)(reply.error)
        return reply.result


def apply_changes(config_path: Path, *names: str | None) -> str:
    """Have the daemon learn what was saved, and say how that went, with its warnings about these classes."""
    try:
        health = Control(config_path).reload()
    except DaemonNotRunning:
        return "No daemon is running: it takes effect when one starts."
    except EarmarkError as error:
        raise EarmarkError(f"It is saved, but the daemon did not take it up. {error}") from None
    problems = health.status.problems
    outcome = ["The daemon has reloaded, but reports:", *problems] if problems else ["It is in effect now."]
    return " ".join([*outcome, *(warning for name in names for warning in health.warnings.get(name or "", ()))])
