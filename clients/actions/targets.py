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
from functools import partial
from mimetypes import types_map
from pathlib import Path
from typing import Any, ClassVar

from ...errors import EarmarkError
from ...store.config.actions import DEAF, Action
from ...store.config.settings import Config
from .conditions import MAX_AGE_S, Condition
from .content import check_message, fields, message_text, shown_name, sound
from .exchange import deliver

_MAX_FILE_CHARACTERS = 65536
_EXAMPLE_TOPIC = re.compile(r"ntfys?://(ntfy\.sh/)?my-(secret-)?topic/?(\?|$)")
_apprise_lock = threading.Lock()  # it loads its plugins on first use


@dataclass(frozen=True, slots=True)
class Notification:
    max_running: ClassVar = 2  # what Pushover allows
    max_wait_s: ClassVar = 3600.0  # its message says when the sound was
    number: int
    url: str = field(repr=False)

    @property
    def service(self) -> str:
        scheme = re.match(r"(\w{1,20})://", self.url)
        return scheme[1] if scheme else "unknown"

    @property
    def title(self) -> str:
        return f"notification {self.number} ({self.service})"

    def check(self, config: Config) -> None:
        self._plugin(config)

    def find_chat(self, config: Config) -> None:
        """Telegram names the chat of `tgram://TOKEN` only for a day after its last message. Apprise then stores it."""
        plugin = self._plugin(config)
        is_sought = getattr(plugin, "detect_owner", False) and not plugin.targets
        if is_sought and not (plugin.store.get("bot_owner") or plugin.detect_bot_owner()):
            raise EarmarkError("its chat was not found. Send the bot a message, or add the chat's id to the URL.")

    def perform(self, config: Config, action: Action, condition: Condition, stop: threading.Event) -> None:
        plugin = self._plugin(config)
        from apprise import Apprise
        from apprise.attachment.memory import AttachMemory

        plugin.socket_read_timeout = action.timeout_s + 1
        if hasattr(plugin, "smtp_host"):  # which reads with this one
            plugin.socket_connect_timeout = plugin.socket_read_timeout
        attachment, why_not = None, ""
        if action.attach and condition.name != DEAF:
            try:
                if not plugin.attachment_support:
                    raise EarmarkError("This service takes no files.")
                attachment = AttachMemory(sound(config, condition), f"{condition.name}.wav", types_map[".wav"])
            except EarmarkError as error:
                why_not = str(error)
        text, title = message_text(config, action, condition), f"earmark {config.host}"
        deliver(partial(Apprise(plugin).notify, text, title, body_format="text", attach=attachment), action.timeout_s)
        if why_not:
            raise EarmarkError(f"it was sent without the sound. {why_not}")

    def _plugin(self, config: Config) -> Any:
        if _EXAMPLE_TOPIC.match(self.url):
            raise EarmarkError(
                "nothing is sent to the example's topic, which anyone can read. "
                'Use a long random one, or "Notify my phone" on the page.'
            )
        with _apprise_lock:
            try:
                from apprise import Apprise, AppriseAsset
            except ImportError:
                raise EarmarkError("Apprise is not installed. In earmark's folder: pip install '.[actions]'") from None
            # With no time limit and no async mode, it sends in the thread that `deliver` observes.
            storage = str(state_folder(config.path) / ".apprise")
            asset = AppriseAsset(service_timeout=0, async_mode=False, storage_path=storage, storage_mode="flush")
            plugin = Apprise.instantiate(self.url, asset=asset)
        if plugin is None:
            raise EarmarkError("Apprise does not accept this URL. See its list of services for the form.")
        return plugin


@dataclass(frozen=True, slots=True)
class Program:
    max_running: ClassVar = 4
    max_wait_s: ClassVar = MAX_AGE_S
    service: ClassVar = "program"
    title: str  # its name or path

    def check(self, config: Config) -> None:
        if not shutil.which(self.title):
            raise EarmarkError("it is missing or not executable. Give its whole path, outside /home, and chmod +x it.")

    def perform(self, config: Config, action: Action, condition: Condition, stop: threading.Event) -> None:
        """Its output goes to our own. It is killed, with its children, at the time limit or when `stop` is set."""
        self.check(config)
        environment = os.environ | {f"EARMARK_{key.upper()}": value for key, value in fields(config, condition).items()}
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

    max_running: ClassVar = 1
    max_wait_s: ClassVar = MAX_AGE_S
    service: ClassVar = "unknown"
    title: str
    problem: str

    def check(self, config: Config) -> None:
        raise EarmarkError(self.problem)

    def perform(self, config: Config, action: Action, condition: Condition, stop: threading.Event) -> None:
        self.check(config)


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
    for number, url in enumerate(dict.fromkeys(urls), 1):
        yield Notification(number, url)
    if action.run:
        yield Program(action.run[0])


def state_folder(config_path: Path) -> Path:
    return Path(os.environ.get("STATE_DIRECTORY", "").split(":")[0] or config_path.resolve().parent)


def describe(action: Action, part: str, outcome: str) -> str:
    names = ", ".join(map(shown_name, action.when))
    if not action.line:
        return f"Notify my phone ({names}): {outcome}"
    return f"The action on line {action.line} ({names}), {part}: {outcome}"


def flaws(config: Config, action: Action) -> Iterator[str]:
    """What is known not to work, with nothing sent or run."""
    yield from message_problems(action)
    for target in targets_of(action):
        try:
            target.check(config)
        except EarmarkError as error:
            yield describe(action, target.title, str(error))


def message_problems(action: Action) -> Iterator[str]:
    try:
        check_message(action)
    except EarmarkError as error:
        yield describe(action, "message", str(error))
