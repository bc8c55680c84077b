"""The daemon's status: publishing it on each change and heartbeat, telling systemd, and the fuller `Health`."""

import os
import time
from collections import Counter
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from ..kernels.timing import RATE
from ..messages import SILENCE_DBFS, Classes, InputStatus, Status
from ..models.model_set import ModelSet
from ..store.config.action_lock import action_problems
from ..store.config.settings import Config
from .flow_watch import too_little
from .inputs import Inputs, classes_for
from .notifier import Notifier
from .outputs import Outputs
from .reloader import Reloader
from .reports import Health, InputHealth, about

HEARTBEAT_S = 3.0
_HEARTBEAT_SLACK_S = 0.55  # more than a tick, so that a heartbeat needs no wake-up of its own
_STATES = ("no_input", "no_signal", "starting", "listening", "paused")  # the first that an input has stands for all


class Monitor:
    def __init__(
        self, config: Config, inputs: Inputs, outputs: Outputs, reloader: Reloader, notifier: Notifier
    ) -> None:
        self.control_problem: str | None = None
        self._inputs, self._outputs, self._reloader, self._notifier = inputs, outputs, reloader, notifier
        self._config, self._model_set = config, ModelSet()
        self._unheard: tuple[str, ...] = ()
        self._started = self.heartbeat_due = time.monotonic()
        self._action_failures: tuple[str, ...] = ()
        self._load, self._load_since = 0.0, (self._started, time.process_time())
        self._status: Status | None = None
        self._published: dict[str, Any] = {}
        self._headline = ""

    def configure(self, config: Config, model_set: ModelSet) -> None:
        self._config, self._model_set = config, model_set
        heard = {*model_set.events, *model_set.scenes}
        self._unheard = tuple(name for name in classes_for(config, None) if name not in heard)

    def note_actions(self, failures: Sequence[str]) -> None:
        self._action_failures = tuple(failures)

    def beat(self) -> None:
        """Publish the heartbeat, if it is due."""
        if (now := time.monotonic()) < self.heartbeat_due - _HEARTBEAT_SLACK_S:
            return
        (then, cpu_then), cpu = self._load_since, time.process_time()
        if now > then + 1:
            self._load, self._load_since = (cpu - cpu_then) / (now - then), (now, cpu)
        self.heartbeat_due = now + HEARTBEAT_S
        self.publish(even_if_same=True)

    def publish(self, even_if_same: bool = False, stopped: bool = False) -> Status:
        """Returns the status with the present levels, which alone are no reason to publish it."""
        inputs = {name: self._input_status(name) for name in self._inputs.names}
        self._record(inputs)
        if stopped:
            inputs = {name: replace(one, state="stopped", problem=None) for name, one in inputs.items()}
        shared = {
            "classes": _classes(self._model_set),
            "questions": len(self._outputs.questions),
            "unheard": () if self._reloader.is_starting else self._unheard,
            "problems": (
                *(about(name, one.problem) for name, one in inputs.items() if one.problem),
                *filter(None, [self._reloader.problem, self.control_problem]),
                *self._model_set.problems,
                *self._outputs.problems,
            ),
        }
        summary = shared | {
            "inputs": {name: replace(one, level_dbfs=0.0) for name, one in inputs.items()},
            "event_seq": self._outputs.stamper.last_seq["event"],
        }
        fields = shared | _combined(inputs)
        if even_if_same or summary != self._published or not self._status:
            self._published, self._status = summary, self._outputs.stamper.status(**fields)
            self._outputs.publisher.publish(self._status)
            if (headline := _headline(self._status)) != self._headline:
                self._headline = headline
                self._notifier.send(f"STATUS={headline}")
        return replace(self._status, **fields)

    def health(self) -> Health:
        inputs = {name: self._input_health(name) for name in self._inputs.names}
        now, model_set = time.monotonic(), self._model_set
        return Health(
            status=self.publish(),
            pid=os.getpid(),
            input=", ".join(dict.fromkeys(one.source for one in inputs.values())),
            endpoints=self._outputs.endpoints,
            uptime_s=now - self._started,
            load=self._load,
            faults=tuple(about(name, fault) for name, one in inputs.items() for fault in one.faults),
            notes=tuple(about(name, note) for name, one in inputs.items() for note in one.notes),
            event_counts=dict(sum(self._outputs.event_counts.values(), Counter())),
            last_events=tuple(event for event in self._outputs.publisher.recent.events if event.state == "start")[-5:],
            inputs={name: one for name, one in inputs.items() if name},
            stale=model_set.stale,
            warnings=dict(model_set.warnings),
            yamnet=model_set.yamnet,
            yamnet_note=model_set.yamnet_note,
            action_failures=action_problems(self._config, self._action_failures),
        )

    def _input_status(self, name: str | None) -> InputStatus:
        listener = self._inputs.listeners.get(name)
        scene = listener.pipeline.scene if listener else None
        state = self._inputs.state_of(name)
        return InputStatus(
            state="starting" if state == "listening" and self._reloader.is_starting else state,
            scene=scene.name if scene else None,
            open_events=self._outputs.stamper.open_on(name),
            classes=_classes(listener.pipeline.model_set) if listener else Classes(),
            level_dbfs=listener.level_dbfs if listener else SILENCE_DBFS,
            dropped_s=listener.dropped / RATE if listener else 0.0,
            problem=listener.problem if listener else None,
            paused_until=self._inputs.pauses.until(name),
        )

    def _input_health(self, name: str | None) -> InputHealth:
        counts = dict(self._outputs.event_counts[name])
        if not (found := self._inputs.source_of(name)):
            return InputHealth(source="none while paused", faults=(), event_counts=counts)
        (source, place), listener = found, self._inputs.listeners.get(name)
        is_short = listener and listener.state == "listening" and listener.flow.is_short
        return InputHealth(
            source=source.name,
            faults=(*source.faults(place), *([too_little(source.name)] if is_short else [])),
            notes=tuple(source.notes(place)),
            event_counts=counts,
        )

    def _record(self, inputs: dict[str | None, InputStatus]) -> None:
        for name, listener in self._inputs.listeners.items():
            one = inputs[name]
            has_no_model = self._unheard and one.classes == Classes() and classes_for(self._config, name)
            state = one.state
            if state == "listening":
                state = "no_model" if has_no_model else "partial" if listener.flow.is_short else state
            self._outputs.recorder.update(name, state, one.scene, listener.pipeline.position / RATE)


def _classes(model_set: ModelSet) -> Classes:
    return Classes(events=tuple(model_set.events), scenes=tuple(model_set.scenes))


def _combined(inputs: dict[str | None, InputStatus]) -> dict[str, Any]:
    """The status's fields that stand for all inputs."""
    every = list(inputs.values())
    states, pauses_end = {one.state for one in every}, [one.paused_until for one in every if one.paused_until]
    return {
        "state": next((state for state in _STATES if state in states), "stopped"),
        "scene": every[0].scene if len(every) == 1 else None,
        "level_dbfs": max(one.level_dbfs for one in every),
        "dropped_s": sum(one.dropped_s for one in every),
        "inputs": {name: one for name, one in inputs.items() if name},
        "paused_until": min(pauses_end) if pauses_end and states == {"paused"} else None,
    }


def _headline(status: Status) -> str:
    """For `systemctl status`."""
    counts = f"{len(status.classes.events)} events, {len(status.classes.scenes)} scenes"
    is_deaf = status.state == "listening" and status.unheard
    state = f"cannot hear {', '.join(status.unheard)}" if is_deaf else status.state
    return f"{state}: {status.problems[0] if status.problems else counts}"
