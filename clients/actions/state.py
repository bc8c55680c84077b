"""What `earmark actions` remembers across its restarts, so that it neither repeats an action nor misses one."""

import time
from pathlib import Path

import msgspec
from msgspec.structs import replace

from ...store.atomic import write_atomically
from ...store.paths import own_file
from ...store.pauses import boot_id
from .conditions import MAX_PAUSE_S, Condition
from .limits import Tally
from .runner import Delivery, Runner
from .targets import state_folder
from .triggers import Gap, Triggers

_CLOCK_STEP_S = 5.0


class _State(msgspec.Struct, kw_only=True):
    v: int = 1
    cursor: str
    time: float  # this and the next two are the moment of saving: Unix time,
    steady: float = 0.0  # the time by which all below are counted,
    monotonic: float = 0.0  # and the machine's, which is comparable within one boot
    boot: str = ""
    stopped: bool
    actions: list[str]
    conditions: list[Condition]
    gaps: list[Gap] = []
    tallies: dict[str, Tally] = {}
    waiting: list[Delivery] = []
    failed: dict[str, str] = {}


class State:
    """A missing or damaged file means starting from now."""

    def __init__(self, config_path: Path) -> None:
        self.path = state_folder(config_path) / own_file(config_path, "actions-state", ".json").name
        self.cursor: str | None = None
        self.triggers, self.runner = Triggers(), Runner()
        self._origin = self._saved_to_wall = 0.0
        self._saved = b""
        try:
            state = msgspec.json.decode(self.path.read_bytes(), type=_State)
        except (OSError, ValueError):
            return
        is_same_boot = state.boot and state.boot == boot_id()
        away_s = max(0.0, time.monotonic() - state.monotonic if is_same_boot else time.time() - state.time)
        self._origin = time.monotonic() - state.steady - away_s
        conditions = [replace(one, paused=self.now(), resumed=None) for one in state.conditions]
        is_stale = state.stopped and away_s > MAX_PAUSE_S
        self.cursor, self.runner = state.cursor, Runner(state.waiting, state.failed)
        self.triggers = Triggers(None if is_stale else conditions, state.actions, state.gaps, state.tallies)

    def now(self) -> float:
        """Steady time: it goes on over a restart, and setting the clock does not move it."""
        return time.monotonic() - self._origin

    def save(self, *, stopped: bool = False) -> bool:
        """Writes only if something that an action names has changed, and returns whether it did. Raises OSError."""
        triggers, runner, cursor = self.triggers, self.runner, self.cursor or "{}"
        if not triggers.actions:
            return False
        names = {name for action in triggers.actions.values() for name in action.when}
        conditions = [one for one in triggers.conditions if one.name in names]
        under_way = [(one.key, one.time, sorted(one.done)) for one in conditions]
        kept = triggers.tallies, len(triggers.gaps), runner.waiting, runner.failed
        summary, to_wall = msgspec.json.encode((cursor == "{}", under_way, kept)), time.time() - self.now()
        if summary == self._saved and abs(to_wall - self._saved_to_wall) < _CLOCK_STEP_S and not stopped:
            return False
        self._saved, self._saved_to_wall = summary, to_wall
        state = _State(
            cursor=cursor,
            time=time.time(),
            steady=self.now(),
            monotonic=time.monotonic(),
            boot=boot_id(),
            stopped=stopped,
            actions=list(triggers.actions),
            conditions=conditions,
            gaps=triggers.gaps,
            tallies=triggers.tallies,
            waiting=runner.waiting,
            failed=runner.failed,
        )
        write_atomically(self.path, msgspec.json.encode(state))
        return True
