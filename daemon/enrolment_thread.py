"""Turning a config into models in a thread, while the loop goes on, and trying again after a failure."""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import Future, wait
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from ..errors import EarmarkError
from ..kernels.timing import HOP
from ..models.model_set import ModelSet, Progress, no_progress
from ..store.config.settings import Config, load_config
from .mailbox import Mailbox

if TYPE_CHECKING:
    from ..store.enrolment.engine import Enrolment

T = TypeVar("T")
Outcome = tuple[Config, ModelSet] | EarmarkError
ProgressBar = Callable[[], AbstractContextManager[Progress]]

INTERIM_S = 15.0  # between the results of a long enrolment
POLL_S = 3.0  # between looks at files that are missing or damaged
FIRST_RETRY_S, LAST_RETRY_S = 15.0, 3600.0  # after a crash or a hang; the wait doubles
FIND_S = 600.0  # for listing and hashing every recording

log = logging.getLogger(__name__)


class _Superseded(BaseException):
    """A request has ended a wait or a retry. It is no Exception, which would count as a failure of one class."""


def no_bar() -> AbstractContextManager[Progress]:
    return nullcontext(no_progress)


class EnrolmentThread:
    """Every callback is called in the loop.

    `on_update` gets the models that nobody asked for: those that are ready during a long enrolment, and a retry's.
    """

    def __init__(self, mailbox: Mailbox, bar: ProgressBar, on_update: Callable[[Config, ModelSet], None]) -> None:
        self._mailbox, self._bar, self._on_update = mailbox, bar, on_update
        self._requests: deque[tuple[Config | Path, Callable[[Outcome], None]]] = deque()
        self._requested = threading.Event()
        self._config: Config | None = None  # the one to try again
        self._enrolment: Enrolment | None = None  # the latest that came to an end
        self._delivered = ModelSet()
        self._problem_files: Mapping[Path, object] = {}  # files whose change calls for a retry, as they were
        self._retry_s, self._retry_due = FIRST_RETRY_S, math.inf
        threading.Thread(target=self._run, name="enrolment", daemon=True).start()

    def start(self, config: Config | Path, done: Callable[[Outcome], None]) -> None:
        self._requests.append((config, done))
        self._requested.set()

    def _run(self) -> None:
        while True:
            with suppress(_Superseded):
                self._wait()
                self._retry()
            self._requested.clear()
            while self._requests:
                self._answer(*self._requests.popleft())

    def _check_requests(self, wait_s: float | None = 0) -> None:
        if self._requested.wait(wait_s):
            raise _Superseded

    def _wait(self) -> None:
        """Until a retry is due, or the files with problems have changed and then stayed the same."""
        previous = self._problem_files
        while time.monotonic() < self._retry_due:
            self._check_requests(POLL_S if self._problem_files or self._retry_due < math.inf else None)
            with suppress(TimeoutError):
                now = _in_thread(self._list_files, self._check_requests)
                if now == previous != self._problem_files:
                    return
                previous = now

    def _list_files(self) -> Mapping[Path, object]:
        from ..store.enrolment.catalogue import listing

        return {pattern: listing(pattern) for pattern in self._problem_files}

    def _answer(self, config: Config | Path, done: Callable[[Outcome], None]) -> None:
        outcome = self._attempt(config, self._bar, lambda: None)
        if not isinstance(outcome, EarmarkError):
            self._delivered = outcome[1]
        elif not self._config and isinstance(config, Config):  # at the start, nobody may be there to ask again
            self._config = config
            self._schedule(should_retry=True)
        self._mailbox.post(lambda: done(outcome))

    def _retry(self) -> None:
        assert self._config
        outcome = self._attempt(self._config, no_bar, self._check_requests)
        if isinstance(outcome, EarmarkError):
            log.error("Enrolment failed again. %s", outcome)
            self._problem_files = {}
            self._schedule(should_retry=True)
        elif (outcome[1].versions, outcome[1].problems) != (self._delivered.versions, self._delivered.problems):
            self._update(*outcome)

    def _schedule(self, should_retry: bool) -> None:
        self._retry_due = time.monotonic() + self._retry_s if should_retry else math.inf
        self._retry_s = min(2 * self._retry_s, LAST_RETRY_S) if should_retry else FIRST_RETRY_S

    def _update(self, config: Config, model_set: ModelSet) -> None:
        self._delivered = model_set
        self._mailbox.post(lambda: self._on_update(config, model_set))

    def _attempt(self, config: Config | Path, bar: ProgressBar, on_wait: Callable[[], None]) -> Outcome:
        try:
            config = config if isinstance(config, Config) else load_config(config)
            with bar() as progress:
                enrolment = self._enrol(config, progress, on_wait)
            model_set = self._model_set(config, enrolment)
            _warm_up(model_set, self._delivered)
        except EarmarkError as error:
            return error
        except Exception as error:  # whatever went wrong, what was learnt before still works
            log.exception("Enrolment crashed.")
            return EarmarkError(f"Enrolment crashed with {type(error).__name__}. The log has the details.")
        self._config, self._enrolment, self._problem_files = config, enrolment, enrolment.problem_files()
        self._schedule(enrolment.has_transient_problem)
        return config, model_set

    def _model_set(self, config: Config, enrolment: "Enrolment") -> ModelSet:
        from ..store.enrolment.asking import asking_model_set

        return asking_model_set(enrolment, self._delivered) if config.history_s else enrolment.model_set()

    def _enrol(self, config: Config, progress: Progress, on_wait: Callable[[], None]) -> "Enrolment":
        # Imported here, so that the sockets are served while Numba and onnxruntime load.
        from ..store.enrolment.cache import Cache
        from ..store.enrolment.engine import Enrolment
        from .enroller import ChildFitter

        enrolment = Enrolment(config, Cache(config.state_dir), self._enrolment)
        due = time.monotonic() + INTERIM_S

        def deliver_interim() -> None:
            nonlocal due
            on_wait()
            if time.monotonic() > due:
                due = time.monotonic() + INTERIM_S
                ready = self._model_set(config, enrolment)
                # After a change of encoders, the old models go on until every class has a new one.
                heard = self._delivered.versions.keys() & {*config.class_names}
                if ready.versions and ready.versions != self._delivered.versions and heard <= ready.versions.keys():
                    _warm_up(ready, self._delivered)
                    self._update(config, ready)

        try:
            _in_thread(enrolment.find, deliver_interim)
        except TimeoutError:
            enrolment.give_up(
                f"Its files could not be read within {FIND_S:.0f} s. Check the disk or share they are on."
            )
            return enrolment
        with ChildFitter(enrolment, deliver_interim) as child:
            enrolment.learn(child, progress)
        enrolment.prune()
        return enrolment


def _in_thread(work: Callable[[], T], on_wait: Callable[[], None]) -> T:
    """Reading from a dead network share never returns, and cannot be interrupted. Raises TimeoutError."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, name="files", daemon=True).start()
    deadline = time.monotonic() + FIND_S
    while wait([future], 0.5).not_done and time.monotonic() < deadline:
        on_wait()
    return future.result(0)


def _warm_up(model_set: ModelSet, in_use: ModelSet) -> None:
    """Open the models and load the kernels here, since on a Pi that takes longer than the ring buffer lasts."""
    from ..models.events.encoding.yamnet import WINDOW
    from ..models.pipeline import Pipeline

    if model_set.views is in_use.views:  # the loop has run them already
        model_set = model_set.only(model_set.scenes)
    noise_then_tone = np.sin(np.arange(24 * HOP, dtype=np.float32) ** 2) / 1000
    noise_then_tone[6 * HOP : 8 * HOP] += np.sin(np.arange(2 * HOP)) / 10
    Pipeline(model_set).push(noise_then_tone)
    if model_set.views and model_set.views.yamnet:  # the pipeline opens it only for a sound that is in doubt
        model_set.views.second_stage(noise_then_tone[None, :WINDOW])
