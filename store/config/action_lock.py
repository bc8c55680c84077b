"""Whether `earmark actions` runs for a config.

An abstract socket is the lock, since the service and its owner may have no folder that both can write.
"""

import hashlib
import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from ...errors import EarmarkError
from .phone import load_phone
from .settings import Config

NOT_RUNNING = (
    "`earmark actions` is not running, so nothing is sent or run. "
    "Start it: earmark actions, or sudo systemctl start earmark-actions"
)


@contextmanager
def only_instance(config_path: Path) -> Iterator[None]:
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as lock:
        try:
            lock.bind(_address(config_path))
        except OSError:
            raise EarmarkError(
                "`earmark actions` already runs for this config, and a second would do everything twice. "
                "To try an action: earmark actions --try NAME"
            ) from None
        yield


def action_problems(config: Config, reported: Sequence[str]) -> tuple[str, ...]:
    """What it last reported, if it runs; or else that it does not, if it has anything to do."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as probe:
        if probe.connect_ex(_address(config.path)) == 0:
            return tuple(reported)
    is_needed = bool(config.actions)
    with suppress(EarmarkError):  # the page reports it
        phone = load_phone(config.path)
        is_needed |= bool(phone.topic and phone.on)
    return (NOT_RUNNING,) if is_needed else ()


def _address(config_path: Path) -> str:
    return f"\0earmark-actions-{hashlib.sha256(bytes(config_path.resolve())).hexdigest()}"
