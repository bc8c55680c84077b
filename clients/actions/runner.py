"""Carries out actions, each target in a thread of its own, and keeps what waits and what failed.

Only `failures` may be called from another thread. `now` is steady time.
"""

import hashlib
import logging
import threading
import time
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from queue import SimpleQueue
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from ...errors import EarmarkError
from ...store.config.actions import Action
from ...store.config.settings import Config
from .conditions import Condition
from .content import shown_name
from .exchange import NotDelivered
from .targets import Notification, Target, describe, flaws, targets_of
from .triggers import fingerprint

RETRY_WAITS_S = (5.0, 10.0, 20.0, 45.0, 120.0)  # Pushover asks for 5 s at least
MAX_WAITING = 32  # for one target
_FINISH_S = 5.0
_SKIPPED = "it was skipped, since it had waited too long, or too many were waiting."

log = logging.getLogger(__name__)


class Delivery(msgspec.Struct, frozen=True, kw_only=True):
    action: str  # its fingerprint
    target: str  # a digest, since the URL is a secret
    condition: Condition
    due: float
    n_tries: int = 0


class Job(NamedTuple):
    delivery: Delivery
    action: Action
    target: Target


class Runner:
    def __init__(self, waiting: Sequence[Delivery] = (), failed: Mapping[str, str] | None = None) -> None:
        self.waiting = list(waiting)
        self.failed = dict(failed or {})  # by `_key`, until the target next succeeds
        self._running: dict[threading.Thread, Job] = {}
        self._outcomes: SimpleQueue[tuple[threading.Thread, EarmarkError | None]] = SimpleQueue()
        self._killing = threading.Event()

    @property
    def is_busy(self) -> bool:
        return bool(self._running)

    def add(self, action: Action, condition: Condition, now: float) -> None:
        where = f"the action on line {action.line}" if action.line else "the phone's notification"
        log.info("%s: carrying out %s.", shown_name(condition.name), where)
        n_waiting = Counter(delivery.target for delivery in self.waiting)
        for target in targets_of(action):
            if n_waiting[digest := _digest(action, target)] < MAX_WAITING:
                self.waiting.append(Delivery(action=fingerprint(action), target=digest, condition=condition, due=now))
            else:
                self.failed[_key(action, target)] = _SKIPPED

    def take_due(self, actions: Sequence[Action], now: float) -> list[Job]:
        """They leave `waiting`. Save that before `start`, so that a kill cannot repeat them."""
        self.collect(now)
        jobs: list[Job] = []
        for delivery in [delivery for delivery in self.waiting if delivery.due <= now]:
            if job := _find(actions, delivery):
                n_running = sum(other.delivery.target == delivery.target for other in (*self._running.values(), *jobs))
                if now - delivery.due > job.target.max_wait_s:
                    self.failed.setdefault(_key(job.action, job.target), _SKIPPED)
                elif n_running < job.target.max_running:
                    jobs.append(job)
                else:
                    continue
            self.waiting.remove(delivery)
        return jobs

    def start(self, config: Config, jobs: Iterable[Job], now: float) -> None:
        for job in jobs:
            condition = job.delivery.condition
            condition = replace(condition, seen=condition.seen - now + time.monotonic())
            thread = threading.Thread(target=self._perform, args=(config, job, condition), daemon=True)
            self._running[thread] = job
            thread.start()

    def collect(self, now: float) -> None:
        while not self._outcomes.empty():
            thread, error = self._outcomes.get()
            delivery, action, target = self._running.pop(thread)
            self.failed.pop(_key(action, target), None)
            if error:
                self.failed[_key(action, target)] = str(error)
            if isinstance(error, NotDelivered) and delivery.n_tries < len(RETRY_WAITS_S):
                due = now + RETRY_WAITS_S[delivery.n_tries]
                self.waiting.append(replace(delivery, due=due, n_tries=delivery.n_tries + 1))

    def forget_others(self, actions: Sequence[Action]) -> None:
        known = set(map(fingerprint, actions))
        self.failed = {key: problem for key, problem in self.failed.items() if key.partition("-")[0] in known}

    def failures(self, config: Config, actions: Sequence[Action]) -> list[str]:
        """What is known not to work, even before its first use, and what failed when it was last used."""
        found: list[str] = []
        for action in actions:
            found += flaws(config, action)
            for target in targets_of(action):
                problem = self.failed.get(_key(action, target))
                try:
                    if isinstance(target, Notification):
                        target.find_chat(config)
                except EarmarkError as error:
                    problem = str(error)
                if problem:
                    found.append(describe(action, target.title, problem))
        return list(dict.fromkeys(found))

    def close(self) -> None:
        """Gives what is running a few seconds to finish."""
        deadline = time.monotonic() + _FINISH_S
        for thread in self._running:
            thread.join(max(0.0, deadline - time.monotonic()))
        self._killing.set()
        for thread in self._running:
            thread.join(max(0.0, deadline + 1 - time.monotonic()))

    def _perform(self, config: Config, job: Job, condition: Condition) -> None:
        error: EarmarkError | None = EarmarkError("it failed unexpectedly. See the log.")
        try:
            job.target.perform(config, job.action, condition, self._killing)
            error = None
        except EarmarkError as raised:
            error = raised
        finally:
            self._outcomes.put((threading.current_thread(), error))


def _find(actions: Sequence[Action], delivery: Delivery) -> Job | None:
    """Its target as the config now has it. A notification outlives an edit of its action, if it keeps its URL."""
    same = [action for action in actions if fingerprint(action) == delivery.action]
    for action in same or (action for action in actions if delivery.condition.name in action.when):
        for target in targets_of(action):
            if _digest(action, target) == delivery.target:
                return Job(delivery, action, target)
    return None


def _digest(action: Action, target: Target) -> str:
    """Actions share a URL, and its limits, but never a program."""
    text = target.url if isinstance(target, Notification) else fingerprint(action) + target.title
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _key(action: Action, target: Target) -> str:
    return f"{fingerprint(action)}-{_digest(action, target)}"
