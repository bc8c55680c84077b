"""Turning a config into something ready to listen with, in a thread, while the loop keeps turning."""

import ctypes
import logging
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

import numpy as np

from ..errors import EarmarkError
from ..kernels.timing import HOP
from ..models.model_set import ModelSet, Progress, no_progress
from ..store.config import Config, load_config
from .mailbox import Mailbox

Outcome = tuple[Config, ModelSet] | EarmarkError
ProgressBar = Callable[[], AbstractContextManager[Progress]]

log = logging.getLogger(__name__)


def no_bar() -> AbstractContextManager[Progress]:
    return nullcontext(no_progress)


class Enroller:
    """Every callback is called in the loop. `on_update` gets the models that nobody asked for."""

    def __init__(self, mailbox: Mailbox, bar: ProgressBar, on_update: Callable[[Config, ModelSet], None]) -> None:
        self._mailbox, self._bar, self._on_update = mailbox, bar, on_update

    def start(self, config: Config | Path, done: Callable[[Outcome], None]) -> None:
        start_enrolment(config, self._bar, self._mailbox, done)


def start_enrolment(config: Config | Path, bar: ProgressBar, mailbox: Mailbox, done: Callable[[Outcome], None]) -> None:
    """`done` is called in the loop."""

    def work() -> None:
        outcome: Outcome
        try:
            outcome = _teach(config if isinstance(config, Config) else load_config(config), bar)
        except EarmarkError as error:
            outcome = error
        except Exception as error:  # whatever went wrong, what was taught before still works
            log.exception("Enrolment crashed.")
            outcome = EarmarkError(f"Enrolment crashed with {type(error).__name__}. The log has the details.")
        mailbox.post(lambda: done(outcome))

    threading.Thread(target=work, name="enrolment", daemon=True).start()


def release_memory() -> None:
    """Hand back what teaching has freed: glibc would keep it."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def _teach(config: Config, bar: ProgressBar) -> tuple[Config, ModelSet]:
    # Imported here, so that the sockets are served while Numba and onnxruntime load.
    from ..models.pipeline import Pipeline
    from .enroller import enrol_in_child

    with bar() as progress:
        model_set = enrol_in_child(config, progress)
    # A rehearsal loads or compiles the kernels, which on a Pi takes longer than the ring buffer lasts.
    noise_then_tone = np.sin(np.arange(12 * HOP, dtype=np.float32) ** 2) / 1000
    noise_then_tone[6 * HOP : 8 * HOP] += np.sin(np.arange(2 * HOP)) / 10
    Pipeline(model_set).push(noise_then_tone)
    return config, model_set
