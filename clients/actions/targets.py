"""What an action does: each of its notifications, and its program. No message here shows a URL or an argument."""

import os
import re
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING

from ...errors import EarmarkError
from ...store.config.actions import DEAF, Action
from ...store.config.settings import Config
from ...store.history.words import describe_duration
from .triggers import Condition

if TYPE_CHECKING:
    from apprise import NotifyBase

_MAX_FILE_CHARACTERS = 65536
_apprise_lock = threading.Lock()  # it loads its plugins on first use


class NotDelivered(EarmarkError):
    """A notification was refused or could not be sent, so sending it again is safe."""


@dataclass(frozen=True, slots=True)
class Notification:
    title: str  # for people, such as "notification 1 (ntfy)"
    url: str = field(repr=False)

    def check(self) -> None:
        self._service()

    def perform(self, config: Config, action: Action, condition: Condition, stop: threading.Event) -> None:
        service = self._service()
        from apprise import Apprise

        service.socket_read_timeout = action.timeout_s + 1  # so that a slow answer is not taken for a refusal
        results: SimpleQueue = SimpleQueue()
        send = partial(Apprise(service).notify, message_text(action, condition), f"earmark {config.host}")
        threading.Thread(target=lambda: results.put(send(body_format="text")), daemon=True).start()
        try:
            result = results.get(timeout=action.timeout_s)
        except Empty:
            raise EarmarkError(f"no answer in {action.timeout_s:g} s. Check the service, or raise timeout_s.") from None
        if not result:
            said = " ".join(entry.message for entry in result.logs())  # it may quote the URL
            if status := re.search(r"error=(\d{3})\b", said):
                raise NotDelivered(f"the service answered with HTTP status {status[1]}. Check the URL.")
            raise NotDelivered("it could not be delivered. Check the network and the URL.")

    def _service(self) -> "NotifyBase":
        with _apprise_lock:
            try:
                from apprise import Apprise, AppriseAsset
            except ImportError:
                raise EarmarkError("Apprise is not installed. In earmark's folder: pip install '.[actions]'") from None
            service = Apprise.instantiate(self.url, asset=AppriseAsset(service_timeout=0))
        if service is None:
            raise EarmarkError("Apprise does not accept this URL. See its list of services for the form.")
        return service


@dataclass(frozen=True, slots=True)
class Program:
    title: str  # its name or path

    def check(self) -> None:
        if not shutil.which(self.title):
            raise EarmarkError("it is missing or not executable. Give its whole path, outside /home, and chmod +x it.")

    def perform(self, config: Config, action: Action, condition: Condition, stop: threading.Event) -> None:
        """Its output goes to our own. It is killed, with its children, at the time limit or when `stop` is set."""
        self.check()
        environment = os.environ | {f"EARMARK_{key.upper()}": value for key, value in _fields(condition).items()}
        try:
            process = subprocess.Popen(
                action.run, stdin=subprocess.DEVNULL, cwd=config.path.parent, env=environment, start_new_session=True
            )
        except OSError as error:
            raise EarmarkError(f"it cannot be started: {error.strerror}. A script needs a #! line.") from None
        deadline = time.monotonic() + action.timeout_s
        try:
            while process.poll() is None:
                if stop.wait(0.05):
                    raise EarmarkError("it was killed, since `earmark actions` stopped.")
                if time.monotonic() > deadline:
                    raise EarmarkError(f"it was killed after {action.timeout_s:g} s. Raise timeout_s if it needs more.")
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()
        if process.returncode:
            raise EarmarkError(f"it exited with {process.returncode}. See its output, in the log.")


@dataclass(frozen=True, slots=True)
class Unreadable:
    """Stands for the notifications in a file that cannot be used."""

    title: str
    problem: str

    def check(self) -> None:
        raise EarmarkError(self.problem)

    def perform(self, config: Config, action: Action, condition: Condition, stop: threading.Event) -> None:
        self.check()


Target = Notification | Program | Unreadable


def targets_of(action: Action) -> Iterator[Target]:
    """`notify_file` is read afresh each time."""
    urls = list(action.notify)
    if file := action.notify_file:
        try:
            with file.open(encoding="utf-8-sig") as opened:
                lines = [line.strip() for line in opened.read(_MAX_FILE_CHARACTERS).splitlines()]
            urls += [line for line in lines if line and not line.startswith("#")]
            if len(urls) == len(action.notify):
                yield Unreadable(str(file), "it is empty. Put one URL on each line.")
        except OSError as error:
            yield Unreadable(str(file), f"{error.strerror}. It must be readable, with one URL on each line.")
        except UnicodeError:
            yield Unreadable(str(file), "it is not UTF-8 text. Save it as UTF-8.")
    for number, url in enumerate(urls, 1):
        scheme = re.match(r"(\w{1,20})://", url)
        yield Notification(f"notification {number}" + (f" ({scheme[1]})" if scheme else ""), url)
    if action.run:
        yield Program(action.run[0])


def message_text(action: Action, condition: Condition) -> str:
    clock = f"{datetime.fromtimestamp(condition.time):%H:%M}"
    fields = _fields(condition) | {"time": clock}
    if action.message:
        return re.sub(rf"\{{({'|'.join(fields)})\}}", lambda found: fields[found[1]], action.message)
    where = f" ({condition.input})" if condition.input else ""
    if condition.name == DEAF:
        return f"Unable to hear{where} since {clock}. {condition.problem}".strip()
    if action.for_s:
        return f"{condition.name}{where} has lasted {describe_duration(action.for_s)}, since {clock}."
    return f"Heard {condition.name}{where} at {clock}."


def shown_name(name: str) -> str:
    return "deaf" if name == DEAF else name


def _fields(condition: Condition) -> dict[str, str]:
    return {
        "name": shown_name(condition.name),
        "input": condition.input or "",
        "confidence": "" if condition.confidence is None else f"{condition.confidence:.3f}",
        "time": datetime.fromtimestamp(condition.time).astimezone().isoformat(timespec="seconds"),
        "problem": condition.problem,
    }
