"""What `earmark actions` remembers across its restarts, so that it neither repeats an action nor misses one."""

import os
import time
from pathlib import Path

import msgspec
from msgspec.structs import replace

from ...store.atomic import write_atomically
from .triggers import MAX_PAUSE_S, Condition, Triggers


class _State(msgspec.Struct, kw_only=True):
    v: int = 1
    cursor: str
    time: float  # Unix time. The conditions' monotonic times count from this moment
    stopped: bool
    actions: list[str]
    conditions: list[Condition]


class StateFile:
    def __init__(self, config_path: Path) -> None:
        config = config_path.resolve()
        name = "actions-state.json" if config.name == "config.yaml" else f"actions-state-{config.name}.json"
        self.path = Path(os.environ.get("STATE_DIRECTORY", "").split(":")[0] or config.parent) / name
        self._saved: object = None

    def load(self) -> tuple[str | None, Triggers]:
        """The cursor and the triggers. A missing or damaged file means starting from now."""
        try:
            state = msgspec.json.decode(self.path.read_bytes(), type=_State)
        except (OSError, ValueError):
            return None, Triggers()
        now, away_s = time.monotonic(), max(0.0, time.time() - state.time)
        if state.stopped and away_s > MAX_PAUSE_S:
            return state.cursor, Triggers(known=state.actions)
        conditions = [replace(_shifted(one, now - away_s), paused=now) for one in state.conditions]
        return state.cursor, Triggers(conditions, state.actions)

    def save(self, cursor: str, triggers: Triggers, *, force: bool = False, stopped: bool = False) -> bool:
        """Writes only if something that an action names has changed, and returns whether it did. Raises OSError."""
        if not triggers.actions:
            return False
        names = {name for action in triggers.actions.values() for name in action.when}
        conditions = [one for one in triggers.conditions.values() if one.name in names]
        summary = cursor == "{}", list(triggers.actions), [(one.input, one.name, one.time) for one in conditions]
        if summary == self._saved and not (force or stopped):
            return False
        self._saved = summary
        state = _State(
            cursor=cursor,
            time=time.time(),
            stopped=stopped,
            actions=list(triggers.actions),
            conditions=[_shifted(one, -time.monotonic()) for one in conditions],
        )
        write_atomically(self.path, msgspec.json.encode(state))
        return True


def _shifted(condition: Condition, seconds: float) -> Condition:
    return replace(condition, since=condition.since + seconds, seen=condition.seen + seconds)
