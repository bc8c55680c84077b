"""Applying a config, at the start and on each reload. One enrolment runs at a time; later requests wait."""

import ctypes
import logging
from collections.abc import Callable
from pathlib import Path

from ..errors import ConfigError, EarmarkError
from ..models.model_set import ModelSet
from ..store.config.settings import Config
from .enrolment_thread import EnrolmentThread, Outcome, ProgressBar
from .mailbox import Mailbox

Apply = Callable[[Config, ModelSet, bool], None]  # the flag says whether a user asked. Raises EarmarkError
Done = Callable[[EarmarkError | None], object]

log = logging.getLogger(__name__)


class Reloader:
    """A file is heard only once, so with `waits_for_all` nothing is applied until the first enrolment is over."""

    def __init__(self, config: Config, mailbox: Mailbox, bar: ProgressBar, apply: Apply, waits_for_all: bool) -> None:
        self.problem: str | None = None  # why the latest config is not in effect
        self.is_starting = True  # the first enrolment is not over, though the classes that are ready may be heard
        self._first_config, self._mailbox, self._apply = config, mailbox, apply
        self._thread = EnrolmentThread(mailbox, bar, self._on_update)
        self._waits_for_all, self._has_applied = waits_for_all, False
        self._waiting: list[Done] | None = None  # for the enrolment under way, if any
        self._queued: list[Done] = []  # came too late for it

    def start(self) -> None:
        self._enrol(self._first_config, [])

    def reload(self, done: Done = lambda error: None) -> None:
        if self._waiting is None:
            self._enrol(self._first_config.path, [done])
        else:
            self._queued.append(done)

    def _enrol(self, config: Config | Path, waiting: list[Done]) -> None:
        self._waiting, self._queued = waiting, []
        self._thread.start(config, self._on_done)

    def _on_update(self, config: Config, model_set: ModelSet) -> None:
        if (self._has_applied or not self._waits_for_all) and (error := self._try(config, model_set, asked=False)):
            self._fail(error)

    def _on_done(self, outcome: Outcome) -> None:
        self.problem, self.is_starting = None, False
        error = outcome if isinstance(outcome, EarmarkError) else self._try(*outcome, asked=True)
        if error:
            self._fail(error)
        waiting, self._waiting = self._waiting or [], None
        for done in waiting:
            done(error)
        if self._queued:
            self._enrol(self._first_config.path, self._queued)

    def _try(self, config: Config, model_set: ModelSet, asked: bool) -> EarmarkError | None:
        self._mailbox.post(_release_memory)
        try:
            self._apply(config, model_set, asked)
        except EarmarkError as error:
            return error
        self._has_applied = True
        return None

    def _fail(self, error: EarmarkError) -> None:
        if not self._has_applied and isinstance(error, ConfigError):
            raise error
        self.problem = f"The config was not applied. {error}"
        log.error(self.problem)
        if not self._has_applied:  # listen all the same, so that `record` works and the status names every class
            self._try(self._first_config, ModelSet(), asked=False)


def _release_memory() -> None:
    """Hand back what enrolment has freed: glibc would keep it."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
