"""Logging that suits a terminal, the journal or syslog, and that a flapping input cannot flood."""

import logging
import os
import sys
import time
from collections import Counter

_PRIORITIES = {logging.INFO: 6, logging.WARNING: 4}  # syslog's; 3 is an error


class RepeatLimit(logging.Filter):
    """Lets each kind of line through five times an hour."""

    def __init__(self) -> None:
        super().__init__()
        self._counts: Counter[str] = Counter()
        self._since = time.monotonic()

    def filter(self, record: logging.LogRecord) -> bool:
        if time.monotonic() > self._since + 3600:
            self._counts, self._since = Counter(), time.monotonic()
        self._counts[record.msg] += 1
        count = self._counts[record.msg]
        if count == 5:
            record.msg += " (This keeps happening, and is not logged again this hour.)"
        return count <= 5


class _Lines(logging.Formatter):
    """The journal stamps lines itself, and reads their priority from a prefix."""

    def __init__(self, for_journal: bool) -> None:
        super().__init__()
        self._for_journal = for_journal

    def format(self, record: logging.LogRecord) -> str:
        if self._for_journal:
            prefix = f"<{_PRIORITIES.get(record.levelno, 3)}>"
        else:
            prefix = time.strftime("%F %T ") + (
                f"{record.levelname.title()}: " if record.levelno > logging.INFO else ""
            )
        return "\n".join(prefix + line for line in super().format(record).splitlines())


class _Stderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        try:
            print(self.format(record), file=sys.stderr, flush=True)  # a progress bar may stand in for sys.stderr
        except OSError:  # a full card or a closed terminal must not stop the listening
            return


def set_up_logging(to_syslog: bool) -> None:
    handler: logging.Handler
    if to_syslog:
        from logging.handlers import SysLogHandler

        handler = SysLogHandler("/dev/log", SysLogHandler.LOG_DAEMON)
        handler.ident = "earmark: "
    else:
        stream = os.fstat(2)
        handler = _Stderr()
        handler.setFormatter(_Lines(os.environ.get("JOURNAL_STREAM") == f"{stream.st_dev}:{stream.st_ino}"))
    logger = logging.getLogger("earmark")
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
