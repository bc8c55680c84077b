"""What travels over the control socket: one request, then one reply, as MessagePack."""

from typing import Generic, TypeVar

import msgspec

from ..messages import SILENCE_DBFS, Event, Status

T = TypeVar("T")


def about(input_name: str | None, text: str) -> str:
    """The text, with the input's name if it has one."""
    return f"{input_name}: {text}" if input_name else text


class Request(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    command: str
    start_s: float = 0.0
    end_s: float = 0.0
    duration_s: float = 0.0
    input: str | None = None  # None is the first; for a pause, all
    event_id: str = ""
    question_id: str = ""  # or the id of one of its clips
    failures: tuple[str, ...] = ()


class Reply(msgspec.Struct, Generic[T], frozen=True, kw_only=True):
    result: T | None = None
    error: str | None = None
    exit_code: int = 0


class InputHealth(msgspec.Struct, frozen=True, kw_only=True):
    source: str  # the device or the camera, for people
    faults: tuple[str, ...]
    notes: tuple[str, ...] = ()
    event_counts: dict[str, int]


class Health(msgspec.Struct, frozen=True, kw_only=True):
    status: Status  # as published: state, scene, level, drops, problems, classes
    pid: int
    input: str  # the sources
    endpoints: tuple[str, ...]
    uptime_s: float
    load: float  # the listening process's recent share of one core
    faults: tuple[str, ...]  # of the channels and levels; the daemon hears in spite of them
    notes: tuple[str, ...] = ()  # about channels that are unusual but in order
    event_counts: dict[str, int]  # starts since the daemon's own
    last_events: tuple[Event, ...]  # the last few starts, oldest first
    inputs: dict[str, InputHealth] = {}  # where the config has `inputs:`
    stale: tuple[str, ...] = ()  # classes that could not be learnt afresh, and use their last good model
    warnings: dict[str, tuple[str, ...]] = {}  # about what was taught, by class
    yamnet: bool = False  # is in use
    yamnet_note: str | None = None  # why not
    action_failures: tuple[str, ...] = ()

    @property
    def can_hear(self) -> bool:
        return self.status.can_hear

    @property
    def by_input(self) -> dict[str | None, InputHealth]:
        """`inputs`; or for a config with `input:`, its one input under None."""
        only = InputHealth(source=self.input, faults=self.faults, notes=self.notes, event_counts=self.event_counts)
        return dict(self.inputs.items()) or {None: only}


class Live(msgspec.Struct, frozen=True, kw_only=True):
    run: str
    state: str
    input: str | None = None
    position_s: float = 0.0  # now, on the time line of `offset_s`
    oldest_s: float = 0.0  # the history holds the audio from here to `position_s`
    level_dbfs: float = SILENCE_DBFS
    confidences: dict[str, float] = {}  # each class's peak since the moment asked for
    thresholds: dict[str, float] = {}  # of events
    open_events: tuple[str, ...] = ()  # names
    scene: str | None = None
    scene_confidence: float = 0.0
