"""The loop of `earmark actions`: it follows the daemon and the config, and reports failures to the daemon."""

import logging
import threading
import time
from contextlib import suppress
from pathlib import Path

from ...errors import ConfigError, EarmarkError
from ...messages import Status
from ...store.config.action_lock import only_instance
from ...store.config.actions import Action
from ...store.config.phone import phone_file
from ...store.config.settings import Config, load_config
from ..control import Control
from ..subscriber import Subscription, subscribe
from . import phone
from .state import State

REPORT_S = 30.0
_IDLE_S, _BUSY_S = 1.0, 0.1  # between looks at the config, and at what is running

log = logging.getLogger(__name__)


class ActionService:
    def __init__(self, config_path: Path) -> None:
        self._stamps = _stamps(config_path)
        self._config = load_config(config_path)
        self._actions: tuple[Action, ...] = ()
        self._state = State(config_path)
        self._report_due = threading.Event()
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
            self._state.runner.close()
            self._state.runner.collect(self._state.now())
            self._save(stopped=True)

    def _subscribe(self) -> Subscription:
        try:
            return subscribe(self._config.publish.endpoint, cursor=self._state.cursor)
        except ConfigError:  # the cursor is damaged
            return subscribe(self._config.publish.endpoint)

    def _turn(self, subscription: Subscription) -> None:
        state, triggers, runner = self._state, self._state.triggers, self._state.runner
        now, failed = state.now(), dict(runner.failed)
        item = subscription.poll(min(_BUSY_S if runner.is_busy else _IDLE_S, triggers.next_due(now) - now))
        self._read_config()
        time.tzset()  # the time zone may have been changed
        now, state.cursor = state.now(), subscription.cursor
        for action, condition in triggers.step(item, now, time.time()):
            runner.add(action, condition, now)
        jobs = runner.take_due(self._actions, now)
        self._save()
        runner.start(self._config, jobs, now)
        daemon = item.run if isinstance(item, Status) else self._daemon
        if daemon != self._daemon or runner.failed != failed:
            self._daemon = daemon
            self._report_due.set()

    def _read_config(self) -> None:
        if (stamps := _stamps(self._config.path)) == self._stamps:
            return
        self._stamps = stamps
        try:
            self._apply(load_config(self._config.path))
        except ConfigError as error:
            self._apply(self._config)  # a topic may have been retired
            self._config_problem = f"The actions are as they were before the config was changed. {error}"
        self._report_due.set()

    def _apply(self, config: Config) -> None:
        actions, self._config_problem = config.actions, ""
        try:
            actions += phone.actions(config)
        except EarmarkError as error:
            self._config_problem = str(error)
        if actions != self._actions or not self._daemon:
            log.info("Actions for %s: %d.", config.path, len(actions))
        self._config, self._actions = config, actions
        self._state.triggers.configure(actions)
        self._state.runner.forget_others(actions)

    def _save(self, *, stopped: bool = False) -> None:
        try:
            if self._state.save(stopped=stopped):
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
            failures = [*own, *self._state.runner.failures(self._config, self._actions)]
            for failure in failures:
                if failure not in logged:
                    log.warning("%s", failure)
            logged = failures
            with suppress(EarmarkError):
                Control(self._config.path).report_actions(failures)
            self._report_due.wait(REPORT_S)


def _stamps(config_path: Path) -> list[tuple[int, int, int]]:
    """They change with the config, and with the phone's switches."""
    stamps = []
    for path in (config_path, phone_file(config_path)):
        with suppress(OSError):
            found = path.stat()
            stamps.append((found.st_ino, found.st_size, found.st_ctime_ns))
    return stamps
