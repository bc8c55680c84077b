"""What a daemon publishes: two ZeroMQ frames, a topic and a JSON object."""

import os
from collections import Counter
from datetime import UTC, datetime
from typing import Any

import msgspec

from .kernels.timing import RATE
from .models.decisions import Decision, EventStart, SceneChange

VERSION = 1
SILENCE_DBFS = -120.0


class _Header(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, tag_field="type"):
    v: int
    time: datetime  # when it happened, in UTC. The clock can jump: order by run and seq
    host: str
    run: str  # new at each start
    seq: int  # from 1, rising by one within each type
    file: str | None = None  # under `analyze`


class Event(_Header, frozen=True, kw_only=True, tag="event"):
    name: str
    state: str  # "start" or "end"
    confidence: float
    id: str  # shared by a start and its end
    offset_s: float  # when it happened, from the start of the input
    decided_s: float  # how much audio had been heard by then
    duration_s: float | None = None  # on an end
    reason: str | None = None  # on an end: "ended", "input_lost", "reload" or "stopped"
    input: str | None = None  # where the config has `inputs:`

    @property
    def topic(self) -> str:
        return f"event/{self.name}/{self.state}"


class Scene(_Header, frozen=True, kw_only=True, tag="scene"):
    name: str  # UNKNOWN_SCENE when nothing taught fits
    confidence: float
    offset_s: float
    decided_s: float
    input: str | None = None

    @property
    def topic(self) -> str:
        return f"scene/{self.name}/start"


class Classes(msgspec.Struct, frozen=True, kw_only=True):
    events: tuple[str, ...] = ()
    scenes: tuple[str, ...] = ()


class InputStatus(msgspec.Struct, frozen=True, kw_only=True):
    state: str
    scene: str | None
    open_events: tuple[str, ...]
    classes: Classes  # those that this input listens for
    level_dbfs: float
    dropped_s: float
    problem: str | None  # why it cannot hear
    paused_until: datetime | None = None  # if it is paused for a set time


class Status(_Header, frozen=True, kw_only=True, tag="status"):
    """With several inputs: the worst state, no scene, every open event, the highest level and the sum of the drops.

    The state is "paused" only if every input is, so that it never hides an open microphone.
    """

    state: str  # "starting", "listening", "no_input", "no_signal", "paused" or "stopped"
    scene: str | None  # None until one is decided
    open_events: tuple[str, ...]  # names
    classes: Classes
    level_dbfs: float  # at least SILENCE_DBFS
    dropped_s: float
    problems: tuple[str, ...]
    event_seq: int  # of the run's last event message, or 0: shows a subscriber that it missed some
    unheard: tuple[str, ...] = ()  # classes of the config that have no model
    inputs: dict[str, InputStatus] = {}  # where the config has `inputs:`
    paused_until: datetime | None = None  # when the first input opens again, if all are paused
    questions: int = 0  # that wait for `earmark review`

    @property
    def can_hear(self) -> bool:
        """Every input that is not paused is listening, there is such an input, and every class can be heard."""
        return self.state == "listening" and not self.unheard

    @property
    def is_healthy(self) -> bool:
        """It can hear, or was told not to."""
        return self.can_hear or self.state == "paused"

    @property
    def by_input(self) -> dict[str | None, InputStatus]:
        """`inputs`; or for a config with `input:`, its one input under None."""
        if self.inputs:
            return dict(self.inputs.items())
        fields = {name: getattr(self, name) for name in InputStatus.__struct_fields__ if name != "problem"}
        problem = self.problems[0] if self.state.startswith("no_") and self.problems else None
        return {None: InputStatus(**fields, problem=problem)}

    @property
    def topic(self) -> str:
        return "status"


Message = Event | Scene | Status
_TYPES: dict[str, type[Message]] = {"event": Event, "scene": Scene, "status": Status}


class _Envelope(msgspec.Struct):
    type: str


def to_json(message: Message) -> bytes:
    return msgspec.json.encode(message)


def encode(message: Message) -> list[bytes]:
    return [message.topic.encode(), to_json(message)]


def decode(payload: bytes) -> Message | None:
    """The second frame as a message; None if its type is from a later release. Raises ValueError if it is damaged."""
    kind = _TYPES.get(msgspec.json.decode(payload, type=_Envelope).type)
    return msgspec.json.decode(payload, type=kind) if kind else None


class Stamper:
    """Turns one run's decisions into its messages."""

    def __init__(self, host: str, file: str | None = None) -> None:
        self.host, self.file = host, file
        self.run = os.urandom(8).hex()
        self.last_seq: Counter[str] = Counter()  # by type
        self.open_events: dict[tuple[str | None, str], Event] = {}  # the starts that have had no end, by input and name

    def decision(self, decision: Decision, origin: float, input_name: str | None = None) -> Event | Scene:
        """`origin` is the Unix time of sample 0. Live, work it out afresh each time, since the clock can jump."""
        kind = "scene" if isinstance(decision, SceneChange) else "event"
        fields: dict[str, Any] = self._header(kind, datetime.fromtimestamp(origin + decision.at_sample / RATE, UTC)) | {
            "name": decision.name,
            "confidence": round(float(decision.confidence), 3),
            "offset_s": _seconds(decision.at_sample),
            "decided_s": _seconds(decision.decided_sample),
            "input": input_name,
        }
        if isinstance(decision, SceneChange):
            return Scene(**fields)
        if isinstance(decision, EventStart):
            start = Event(**fields, state="start", id=f"{self.run}-{fields['seq']}")
            self.open_events[input_name, decision.name] = start
            return start
        start = self.open_events.pop((input_name, decision.name))
        duration_s = _seconds(decision.duration_samples)
        return Event(**fields, state="end", id=start.id, duration_s=duration_s, reason=decision.reason)

    def open_on(self, input_name: str | None) -> tuple[str, ...]:
        """The names of this input's open events."""
        return tuple(name for where, name in self.open_events if where == input_name)

    def status(self, **fields: Any) -> Status:
        """Takes every field of Status but the header, `open_events` and `event_seq`."""
        header = self._header("status", datetime.now(UTC))
        names = tuple(dict.fromkeys(name for _, name in self.open_events))
        return Status(**header, open_events=names, event_seq=self.last_seq["event"], **fields)

    def _header(self, kind: str, time: datetime) -> dict[str, Any]:
        self.last_seq[kind] += 1
        seq = self.last_seq[kind]
        return {"v": VERSION, "time": time, "host": self.host, "run": self.run, "seq": seq, "file": self.file}


def _seconds(samples: int) -> float:
    return int(samples) / RATE
