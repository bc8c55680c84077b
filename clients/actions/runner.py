"""Carries out actions, each target in a thread of its own, and keeps their failures."""

import logging
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable

from ...errors import EarmarkError
from ...store.config.actions import Action
from ...store.config.settings import Config
from .targets import NotDelivered, Target, shown_name, targets_of
from .triggers import MAX_AGE_S, Condition

RETRY_WAITS_S = (2.0, 5.0, 15.0, 45.0, 120.0)
MAX_RUNNING, MAX_UNFINISHED = 4, 32  # of one target
_FINISH_S = 5.0
_SKIPPED = "it was skipped, since its earlier runs have not finished."

log = logging.getLogger(__name__)

_Key = tuple[Action, Target]


class Runner:
    """`on_change` is called, from any thread, when the failures have changed."""

    def __init__(self, on_change: Callable[[], None]) -> None:
        self._on_change = on_change
        self._failures: dict[_Key, str | None] = {}  # until the target next succeeds
        self._slots: dict[_Key, threading.Semaphore] = defaultdict(lambda: threading.Semaphore(MAX_RUNNING))
        self._threads: dict[threading.Thread, _Key] = {}
        self._stopping, self._killing = threading.Event(), threading.Event()

    def start(self, config: Config, action: Action, condition: Condition) -> None:
        self._threads = {thread: key for thread, key in self._threads.items() if thread.is_alive()}
        unfinished = Counter(self._threads.values())
        log.info("%s: carrying out the action on line %d.", shown_name(condition.name), action.line)
        for target in targets_of(action):
            key = action, target
            if unfinished[key] >= MAX_UNFINISHED:
                self._note(key, _SKIPPED)
                continue
            thread = threading.Thread(
                target=self._deliver, args=(config, key, condition, self._slots[key]), daemon=True
            )
            self._threads[thread] = key
            thread.start()

    def failures(self, actions: tuple[Action, ...]) -> list[str]:
        """What is known not to work, even before its first use, and what failed when it was last used."""
        found = []
        for action in actions:
            for target in targets_of(action):
                try:
                    target.check()
                    problem = self._failures.get((action, target))
                except EarmarkError as error:
                    problem = str(error)
                if problem:
                    found.append(describe(action, target, problem))
        return found

    def close(self) -> None:
        """Gives what is running a few seconds to finish."""
        self._stopping.set()
        deadline = time.monotonic() + _FINISH_S
        for thread in self._threads:
            thread.join(max(0.0, deadline - time.monotonic()))
        self._killing.set()
        for thread in self._threads:
            thread.join(max(0.0, deadline + 1 - time.monotonic()))

    def _deliver(self, config: Config, key: _Key, condition: Condition, slots: threading.Semaphore) -> None:
        """A program, or a notification that got no answer, may have had its effect, and so is not tried again."""
        action, target = key
        for wait_s in (*RETRY_WAITS_S, None):
            if not slots.acquire(timeout=MAX_AGE_S):
                self._note(key, _SKIPPED)
                return
            try:
                target.perform(config, action, condition, self._killing)
                problem, may_retry = None, False
            except EarmarkError as error:
                problem, may_retry = str(error), isinstance(error, NotDelivered)
            finally:
                slots.release()
            self._note(key, problem)
            if not may_retry or wait_s is None or self._stopping.wait(wait_s):
                return

    def _note(self, key: _Key, problem: str | None) -> None:
        if problem != self._failures.get(key):
            self._failures[key] = problem
            self._on_change()


def describe(action: Action, target: Target, outcome: str) -> str:
    return f"The action on line {action.line} ({', '.join(map(shown_name, action.when))}), {target.title}: {outcome}"
