"""Which inputs are paused, and for how long. It is kept beside the config, since the cache may be deleted."""

import math
import time
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

import msgspec

from ..errors import ConfigError, EarmarkError
from .atomic import write_atomically
from .paths import own_file

MAX_PAUSE_S = 366 * 86400
_ALL = ""  # in place of an input's name


class _Pause(msgspec.Struct, frozen=True):
    duration_s: float | None = None  # None lasts until it is resumed
    began: float = 0.0  # Unix time
    boot_id: str = ""
    began_monotonic: float = 0.0

    @property
    def left_s(self) -> float:
        """Only a reboot makes it depend on the wall clock, which can jump."""
        if self.duration_s is None:
            return math.inf
        if self.boot_id == boot_id():
            return self.duration_s - (time.monotonic() - self.began_monotonic)
        return self.duration_s - max(time.time() - self.began, time.monotonic())


class Pauses:
    """An input's own entry overrides the one for all inputs. The input with no name has only that one."""

    def __init__(self, config_path: Path) -> None:
        self._path = own_file(config_path, "pause", ".json")
        try:
            self._pauses = msgspec.json.decode(self._path.read_bytes(), type=dict[str, _Pause])
        except FileNotFoundError:
            self._pauses = {}
        except (OSError, ValueError):  # it may have held a pause, so the safe reading is that it does
            self._pauses = {_ALL: _Pause()}

    def left_s(self, input_name: str | None) -> float:
        """0 if it is not paused, and infinite if it stays so until it is resumed."""
        return max(0.0, self._of(input_name).left_s)

    def until(self, input_name: str | None) -> datetime | None:
        """None unless it is paused for a set time."""
        pause = self._of(input_name)
        if pause.duration_s is None or pause.left_s <= 0:
            return None
        return datetime.fromtimestamp(pause.began + pause.duration_s, UTC)

    def set(self, input_name: str | None, duration_s: float) -> None:
        """A duration of 0 resumes, and None is every input. A pause of all does not shorten an input's own.

        If it cannot be saved it still takes effect in this object, and EarmarkError is raised.
        """
        if not (0 <= duration_s <= MAX_PAUSE_S or duration_s == math.inf):
            raise ConfigError("A pause lasts up to a year. For a longer one, leave the duration out.")
        pause = _Pause(None if duration_s == math.inf else duration_s, time.time(), boot_id(), time.monotonic())
        if input_name:
            self._pauses[input_name] = pause
        else:
            self._pauses = {name: own for name, own in self._pauses.items() if 0 < duration_s < own.left_s}
            self._pauses[_ALL] = pause
        try:
            if any(one.left_s > 0 for one in self._pauses.values()):
                write_atomically(self._path, msgspec.json.encode(self._pauses))
            elif self._path.exists():
                self._path.unlink()
        except OSError as error:
            raise EarmarkError(
                f"Cannot write {self._path}: {error.strerror}. A restart will undo this change. "
                "Make room or give access, and try again."
            ) from None

    def _of(self, input_name: str | None) -> _Pause:
        return self._pauses.get(input_name or _ALL) or self._pauses.get(_ALL) or _Pause(0.0)


@cache
def boot_id() -> str:
    with suppress(OSError):
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return ""
