"""`--daemonize`: leave the terminal, and tell the command that was typed whether the start worked."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from daemon import DaemonContext

from ..errors import EarmarkError
from .pid_file import PidFile


def run_detached(serve: Callable[[Callable[[], None]], None], pid_path: Path, keep_stdin: bool) -> None:
    """Returns once the detached process has called the function that `serve` is given; or raises its error.

    Call it before any socket is opened or any thread is started.
    """
    readable, writable = os.pipe()
    if pid := os.fork():
        os.close(writable)
        os.waitpid(pid, 0)
        with os.fdopen(readable) as pipe:
            report = pipe.readline() or "1The daemon died while it started. Run it without --daemonize to see why."
            if report[0] != "0":
                error = EarmarkError((report[1:] + pipe.read()).strip())
                error.exit_code = int(report[0])
                raise error
        return

    def tell(report: str) -> None:
        with suppress(BrokenPipeError):
            os.write(writable, f"{report}\n".encode(errors="replace"))

    umask = os.umask(0o077)  # python-daemon's default is 0
    context = DaemonContext(
        detach_process=True,
        umask=umask,
        pidfile=PidFile(pid_path),
        files_preserve=[writable],
        stdin=sys.stdin if keep_stdin else None,
    )
    exit_code = 1
    try:
        with context:
            serve(lambda: tell("0"))
        exit_code = 0
    except EarmarkError as error:
        tell(f"{error.exit_code}{error}")
    finally:
        os._exit(exit_code)
