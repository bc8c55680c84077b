"""An action's `hours`, `cooldown_s` and `count`. Times are monotonic, but for `wall`, which is Unix time."""

from datetime import datetime

import msgspec

from ...store.config.actions import Action

_SAME_SOUND_S = 1.0  # two inputs that report within this have heard one sound


class Tally(msgspec.Struct):
    """What one action remembers, over all its names and inputs."""

    fired: float | None = None
    counted: list[float] = []  # since it fired
    last: tuple[float, str | None] | None = None  # the time and input of the last that was counted

    def is_open(self, action: Action, now: float, wall: float) -> bool:
        return _is_in_hours(action, wall) and not self._is_cooling(action, now)

    def admits(self, action: Action, input_name: str | None, now: float, wall: float) -> bool:
        """Notes an occurrence, and returns whether the action fires for it."""
        if not _is_in_hours(action, wall):
            return False
        if action.count > 1:
            if self.last and self.last[1] != input_name and abs(now - self.last[0]) < _SAME_SOUND_S:
                return False
            self.last = now, input_name
            self.counted = [time for time in (*self.counted, now) if now - time <= action.within_s][-action.count :]
            if len(self.counted) < action.count:
                return False
        if self._is_cooling(action, now):
            return False
        self.fired, self.counted = now, []
        return True

    def _is_cooling(self, action: Action, now: float) -> bool:
        return bool(action.cooldown_s) and self.fired is not None and now - self.fired < action.cooldown_s


def _is_in_hours(action: Action, wall: float) -> bool:
    if not action.hours:
        return True
    (start, stop), local = action.hours, datetime.fromtimestamp(wall)
    minute = 60 * local.hour + local.minute
    return start <= minute < stop if start < stop else not stop <= minute < start
