"""Enrolment in a child process, which takes its memory with it when it exits and never slows the listener."""

import dataclasses
import gc
import os
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from io import BufferedIOBase
from typing import IO, Any

from ..errors import EarmarkError
from ..models.model_set import ModelSet, Progress, no_progress
from ..store.config import Config
from ..store.enrolment import Enrolment, enrol


def enrol_in_child(config: Config, progress: Progress = no_progress) -> ModelSet:
    """Blocks, in any thread. No child is started if every class is cached. Raises EarmarkError.

    The result comes back through a pipe, so a full or read-only cache changes nothing.
    An exception from `progress` cancels the enrolment.
    """
    cached = Enrolment(config, config.state_dir)
    if cached.is_done:
        return cached.model_set()
    model_set = _ask_child(config, progress)
    return dataclasses.replace(
        model_set, encoders=cached.events.encoders if cached.events and model_set.events else None
    )


def _ask_child(config: Config, progress: Progress) -> ModelSet:
    command = [sys.executable, "-P", "-m", __name__]  # -P: import nothing from the working folder
    try:
        # In its own session, the child does not see the terminal's Ctrl-C.
        child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True)
    except OSError as error:
        raise EarmarkError(f"Cannot start enrolment: {error.strerror}. Free some memory, then reload.") from None
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError), child:
        assert child.stdin and child.stdout
        _send(child.stdin, config)
        while isinstance(reply := pickle.load(child.stdout), tuple):
            progress(*reply)
        if isinstance(reply, EarmarkError):
            raise reply
        return reply
    if child.returncode < 0:
        raise EarmarkError(
            f"Enrolment was killed by signal {-child.returncode}. If memory ran out, use shorter examples."
        )
    raise EarmarkError("Enrolment crashed. The log has the details, and `earmark check` repeats it.")


def _send(pipe: IO[bytes] | BufferedIOBase, value: Any) -> None:
    pickle.dump(value, pipe)
    pipe.flush()


def _exit_with_parent() -> None:
    os.read(0, 1)  # returns when the parent closes the pipe or dies
    os._exit(1)


def _serve() -> None:
    os.nice(10)
    gc.set_threshold(50_000)  # importing Numba makes many objects and hardly any garbage
    sys.modules.setdefault("scipy", None)  # type: ignore[arg-type]  # Numba would load it for nothing
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a library's print must not land among the replies
    with suppress(EOFError, BrokenPipeError):
        config = pickle.load(sys.stdin.buffer)
        threading.Thread(target=_exit_with_parent, daemon=True).start()
        try:
            model_set = enrol(config, config.state_dir, lambda *step: _send(replies, step))
            _send(replies, dataclasses.replace(model_set, encoders=None))
        except EarmarkError as error:
            _send(replies, error)
    os._exit(0)  # tearing down the libraries would only keep the parent waiting


if __name__ == "__main__":
    _serve()
