"""Telling whether an input's audio keeps pace with the clock."""

_LEAST_SPEED = 0.95  # of real time; a sound card's own clock is far closer


def too_little(source_name: str) -> str:
    return f"Part of the sound from {source_name} is lost. Check its connection, and that the machine keeps up."


class FlowWatch:
    """A CUSUM of the missing seconds. Audio that was only held up arrives later, and cancels them."""

    def __init__(self, now: float) -> None:
        self.is_short = False
        self._extreme_at = now  # when the sum was last at the end of its range that agrees with `is_short`
        self._missing_s = 0.0

    def push(self, now: float, elapsed_s: float, heard_s: float, limit_s: float) -> float | None:
        """If `is_short` changes, returns when the flow did, which was earlier."""
        self._missing_s = min(max(0.0, self._missing_s + _LEAST_SPEED * elapsed_s - heard_s), limit_s)
        if self._missing_s == (limit_s if self.is_short else 0.0):
            self._extreme_at = now
        elif self._missing_s in (0.0, limit_s):
            self.is_short, changed_at, self._extreme_at = not self.is_short, self._extreme_at, now
            return changed_at
        return None
