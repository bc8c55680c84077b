"""Tells whether a notification that failed may have arrived all the same.

Apprise gives one result for a refusal, a lost reply and one bad recipient among several. So what its thread writes is
counted from Python's audit events, HTTP statuses come from urllib3's log, and exceptions from Apprise's.
Importing this module installs those hooks.
"""

import logging
import re
import smtplib
import socket
import sys
import threading
from collections.abc import Callable
from typing import Any

from ...errors import EarmarkError

_TRY_LATER = (429, 503)  # after any other 5xx, the server or the one behind it may have acted
_REQUEST_LINE = re.compile(rb"[A-Z]+ \S+ HTTP/")
_END_OF_MAIL = b"\r\n.\r\n"
_URLLIB3 = "urllib3.connectionpool"
_STATUS_ARGUMENT = 6  # of urllib3's line for a response


class NotDelivered(EarmarkError):
    """A notification surely reached nobody, and may if it is sent again."""


def deliver(send: Callable[[], object], timeout_s: float) -> None:
    """Calls `send`, which is true on success. Raises NotDelivered, or EarmarkError if it must not be repeated."""
    exchange = _Exchange(send)
    exchange.start()
    exchange.join(timeout_s)
    exchange.is_abandoned = True
    if not exchange.succeeded:
        raise (NotDelivered if exchange.may_repeat() else EarmarkError)(exchange.cause(timeout_s))


class _Exchange(threading.Thread):
    def __init__(self, send: Callable[[], object]) -> None:
        super().__init__(daemon=True)
        self._send = send
        self.succeeded = self.is_abandoned = False
        self.is_counted = False  # it speaks HTTP or SMTP
        self.n_written = 0  # requests and mails
        self.statuses: list[int] = []
        self.error: BaseException | None = None

    def run(self) -> None:
        self.succeeded = bool(self._send())

    def may_repeat(self) -> bool:
        if not self.is_counted:
            return isinstance(self.error, ConnectionRefusedError | socket.gaierror)
        n_deferred = sum(status in _TRY_LATER for status in self.statuses)
        return self.n_written == n_deferred and _smtp_code(self.error) < 500

    def cause(self, timeout_s: float) -> str:
        if self.is_alive():
            return f"no answer in {timeout_s:g} s. Check the service, or raise timeout_s."
        if status := next((status for status in self.statuses if status >= 400), None):
            remedy = "Check the URL." if status < 500 and status not in _TRY_LATER else "Check the service."
            return f"the service answered with HTTP status {status}. {remedy}"
        if code := _smtp_code(self.error):
            return f"the mail server answered with code {code}. Check the URL's login and recipients."
        if self.n_written and not self.may_repeat():
            return "it was sent, but the service did not confirm it. Check the service and the URL."
        return "it could not be delivered. Check the network and the URL."


def _smtp_code(error: BaseException | None) -> int:
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        return min(code for code, _ in error.recipients.values())
    return error.smtp_code if isinstance(error, smtplib.SMTPResponseException) else 0


def _on_audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in ("http.client.send", "smtplib.connect", "smtplib.send"):
        return
    if isinstance(exchange := threading.current_thread(), _Exchange):
        data = arguments[1]
        exchange.is_counted = True
        if isinstance(data, bytes) and (_REQUEST_LINE.match(data) or data.endswith(_END_OF_MAIL)):
            exchange.n_written += 1  # before the next line, so that `deliver` sees every write that is not stopped
            if exchange.is_abandoned:
                raise TimeoutError


class _Log(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if not isinstance(exchange := threading.current_thread(), _Exchange):
            return
        if record.name == _URLLIB3:
            exchange.is_counted = True
            if isinstance(record.args, tuple) and len(record.args) > _STATUS_ARGUMENT:
                exchange.statuses.append(int(str(record.args[_STATUS_ARGUMENT])))
        else:
            exchange.error = sys.exception() or exchange.error  # Apprise logs while it handles one


sys.addaudithook(_on_audit)
for _logger in map(logging.getLogger, (_URLLIB3, "apprise")):
    _logger.addHandler(_Log())
    _logger.setLevel(logging.DEBUG)
    _logger.propagate = False  # their lines quote URLs
