"""The loop of `earmark actions`: it follows the daemon and the config, and reports failures to the daemon."""

import logging
import threading
import time
from contextlib import suppress
from pathlib import Path

from ...errors import ConfigError, EarmarkError
from ...messages import Status
from ...store.config.action_lock import only_instance
from ...store.config.settings import Config, load_config
from ..control import Control
from ..subscriber import Subscription, subscribe
from .runner import Runner
from .state import StateFile

REPORT_S = 30.0
_CONFIG_CHECK_S = 1.0

log = logging.getLogger(__name__)


class ActionService:
    def __init__(self, config_path: Path) -> None:
        self._config_stamp = _stamp(config_path)
        self._config = load_config(config_path)
        self._state = StateFile(config_path)
        self._cursor, self._triggers = self._state.load()
        self._report_due = threading.Event()
        self._runner = Runner(self._report_due.set)
        self._config_problem = self._state_problem = self._daemon = ""
        self._stopping = False

    def stop(self) -> None:
        """Any thread or signal handler may call this."""
        self._stopping = True

    def run(self) -> None:
        with only_instance(self._config.path):
            self._apply(self._config)
            threading.Thread(target=self._report, daemon=True).start()
            while not self._stopping:
                with self._subscribe() as subscription:
                    endpoint = self._config.publish.endpoint
                    while not self._stopping and endpoint == self._config.publish.endpoint:
                        self._turn(subscription)
            self._save(stopped=True)
            self._runner.close()

    def _subscribe(self) -> Subscription:
        try:
            return subscribe(self._config.publish.endpoint, cursor=self._cursor)
        except ConfigError:  # the cursor is damaged
            return subscribe(self._config.publish.endpoint)

    def _turn(self, subscription: Subscription) -> None:
        now = time.monotonic()
        item = subscription.poll(min(_CONFIG_CHECK_S, self._triggers.next_due(now) - now))
        self._read_config()
        firings = self._triggers.step(item, time.monotonic(), time.time())
        self._cursor = subscription.cursor
        self._save(force=bool(firings))  # first, so that a kill cannot repeat them
        for action, condition in firings:
            self._runner.start(self._config, action, condition)
        if isinstance(item, Status) and item.run != self._daemon:
            self._daemon = item.run
            self._report_due.set()

    def _read_config(self) -> None:
        if (stamp := _stamp(self._config.path)) == self._config_stamp:
            return
        self._config_stamp = stamp
        try:
            self._apply(load_config(self._config.path))
        except ConfigError as error:
            self._config_problem = f"The actions are as they were before the config was changed. {error}"
        self._report_due.set()

    def _apply(self, config: Config) -> None:
        if config is self._config or config.actions != self._config.actions:
            log.info("Actions in %s: %d.", config.path, len(config.actions))
        self._config, self._config_problem = config, ""
        self._triggers.configure(config.actions, time.monotonic())

    def _save(self, *, force: bool = False, stopped: bool = False) -> None:
        try:
            if self._state.save(self._cursor or "{}", self._triggers, force=force, stopped=stopped):
                self._state_problem = ""
        except OSError as error:
            self._state_problem = (
                f"Cannot write {self._state.path}: {error.strerror}. Until it can, a restart may repeat an action."
            )

    def _report(self) -> None:
        """In a thread, so that neither loading Apprise nor a frozen daemon delays an action."""
        logged: list[str] = []
        while not self._stopping:
            self._report_due.clear()
            own = filter(None, (self._config_problem, self._state_problem))
            failures = [*own, *self._runner.failures(self._config.actions)]
            for failure in failures:
                if failure not in logged:
                    log.warning("%s", failure)
            logged = failures
            with suppress(EarmarkError):
                Control(self._config.path).report_actions(failures)
            self._report_due.wait(REPORT_S)


def _stamp(path: Path) -> tuple[int, ...]:
    try:
        found = path.stat()
    except OSError:
        return ()
    return found.st_ino, found.st_size, found.st_ctime_ns
