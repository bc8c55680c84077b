"""Fitting in a child process, which can be killed, gives its memory back, and never slows the listener."""

import os
import pickle
import select
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from ..commands import give_way, module_command
from ..errors import EarmarkError
from ..models.enrolment import Learners
from ..models.model_set import ModelSet, Progress, no_progress
from ..store.config.settings import Config
from ..store.enrolment.cache import Cache
from ..store.enrolment.catalogue import Problem, Recording
from ..store.enrolment.engine import Enrolment
from ..store.enrolment.steps import Fitter, Job, Learnt

STALL_S = 30.0  # in which the child gets no CPU at all
STEP_S = 600.0  # for one fit, or one piece of a recording; the first also compiles the kernels
_WAKE_S = 0.5
_MOST_RESTARTS = 3


def enrol_in_child(config: Config, progress: Progress = no_progress) -> ModelSet:
    """No child is started if every class is cached."""
    enrolment = Enrolment(config, Cache(config.state_dir))
    enrolment.find()
    with ChildFitter(enrolment) as child:
        enrolment.learn(child, progress)
    enrolment.prune()
    return enrolment.model_set()


class ChildFitter:
    """A call raises EarmarkError if the child dies or hangs, and the next call starts another.

    Results come through a pipe, so a full or read-only cache changes nothing. `on_wait` is called twice a second.
    """

    def __init__(self, enrolment: Enrolment, on_wait: Callable[[], None] = lambda: None) -> None:
        self._setup, self._on_wait = (enrolment.learners.spec, enrolment.cache), on_wait
        self._child: subprocess.Popen[bytes] | None = None
        self._restarts = 0

    def __enter__(self) -> "ChildFitter":
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()

    def extract(self, recording: Recording) -> Problem | None:
        return self._call("extract", recording)

    def learn(self, job: Job, skipped: frozenset[str]) -> Learnt:
        return self._call("learn", job, skipped)

    def _call(self, method: str, *arguments: Any) -> Any:
        child = self._child = self._child or _start()
        try:
            reply, has_compiled = self._exchange(child, _framed((self._setup, method, arguments)))
        except (EOFError, BrokenPipeError):
            code = child.wait()
            self._stop()
            if code < 0:
                raise EarmarkError(f"Enrolment was killed by signal {-code}, perhaps for lack of memory.") from None
            raise EarmarkError("Enrolment crashed. The log has the details, and `earmark check` repeats it.") from None
        except BaseException:
            self._stop()
            raise
        # Numba never frees the compiler's memory. A new child loads the kernels from its cache, if it is writable.
        if has_compiled and self._restarts < _MOST_RESTARTS:
            self._restarts += 1
            self._stop()
        if isinstance(reply, EarmarkError):
            raise reply
        return reply

    def _exchange(self, child: "subprocess.Popen[bytes]", request: bytes) -> Any:
        """Neither pipe is allowed to block, since the child may stop at any point."""
        assert child.stdin and child.stdout
        received, cpu = bytearray(), -1
        stepped = ran = time.monotonic()
        while True:
            readable, writable, _ = select.select([child.stdout], [child.stdin] if request else [], [], _WAKE_S)
            if writable:
                request = request[os.write(child.stdin.fileno(), request) :]
            if readable:
                if not (data := os.read(child.stdout.fileno(), 2**16)):
                    raise EOFError
                received += data
                stepped = ran = time.monotonic()
            while len(received) >= (end := 4 + int.from_bytes(received[:4])):
                if end > 4:
                    return pickle.loads(received[4:end])
                del received[:end]  # an empty frame says that the work goes on
            self._on_wait()
            now = time.monotonic()
            if not readable and cpu != (cpu := _cpu_ticks(child.pid)):
                ran = now
            if now > ran + STALL_S or now > stepped + STEP_S:
                raise EarmarkError(f"Enrolment hung for {now - stepped:.0f} s, and was stopped.")

    def _stop(self) -> None:
        if child := self._child:
            self._child = None
            child.kill()
            assert child.stdin and child.stdout
            child.stdin.close()
            if _hangs_up(child.stdout.fileno(), 5000):  # a process that waits for a dead disk cannot be killed
                child.wait()
            child.stdout.close()


def _hangs_up(pipe: int, within_ms: int | None = None) -> bool:
    hang_up = select.poll()
    hang_up.register(pipe, 0)
    return bool(hang_up.poll(within_ms))


def _start() -> "subprocess.Popen[bytes]":
    command = module_command(__name__)
    try:
        # In its own session, the child does not see the terminal's Ctrl-C.
        child = subprocess.Popen(command, 0, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True)
    except OSError as error:
        raise EarmarkError(f"Cannot start enrolment: {error.strerror}. Free some memory.") from None
    assert child.stdin
    os.set_blocking(child.stdin.fileno(), False)
    return child


def _cpu_ticks(pid: int) -> int:
    try:
        return sum(map(int, Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[11:13]))
    except OSError:
        return time.monotonic_ns()  # without /proc, only STEP_S holds


def _framed(value: Any) -> bytes:
    data = pickle.dumps(value)
    return len(data).to_bytes(4) + data


def _send(pipe: IO[bytes], frame: bytes) -> None:
    pipe.write(frame)
    pipe.flush()


def _exit_with_parent() -> None:
    _hangs_up(0)
    os._exit(1)


def _serve() -> None:
    give_way()
    from numba.core.event import install_recorder

    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a library's print must not land among the replies
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    fitter = None
    with suppress(BrokenPipeError):
        while size := int.from_bytes(sys.stdin.buffer.read(4)):
            (spec, cache), method, arguments = pickle.loads(sys.stdin.buffer.read(size))
            fitter = fitter or Fitter(Learners(spec), cache, lambda: _send(replies, bytes(4)))
            with install_recorder("numba:compile") as compilations:
                try:
                    reply = getattr(fitter, method)(*arguments)
                except EarmarkError as error:
                    reply = error
            _send(replies, _framed((reply, bool(compilations.buffer))))
    os._exit(0)


if __name__ == "__main__":
    _serve()
