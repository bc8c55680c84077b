"""What the daemon answers on its control socket."""

import math
from typing import Any

from ..errors import EarmarkError
from ..kernels.timing import RATE
from ..messages import Event
from .control_server import Answer
from .inputs import Inputs
from .monitor import Monitor
from .outputs import Outputs
from .reloader import Reloader
from .reports import Live, Request


class Requests:
    def __init__(self, inputs: Inputs, outputs: Outputs, monitor: Monitor, reloader: Reloader) -> None:
        self._inputs, self._outputs, self._monitor, self._reloader = inputs, outputs, monitor, reloader

    def handle(self, request: Request, answer: Answer) -> None:
        if request.command == "reload":
            self._reloader.reload(lambda error: answer(error or self._monitor.health()))
            return
        try:
            answer(self._result(request))
        except EarmarkError as error:
            answer(error)

    def _result(self, request: Request) -> Any:
        match request.command:
            case "status":
                return self._monitor.health()
            case "pause":
                self._inputs.pause(self._inputs.find(request.input) if request.input else None, request.duration_s)
                return self._monitor.health()
            case "live":
                return self._live(self._inputs.find(request.input), request.start_s)
            case "audio":
                return self._audio(self._inputs.find(request.input), request.start_s, request.end_s)
            case "recent_events":
                return self._recent_events()
            case "clip":
                return self._clip(request.event_id)
            case "held_clips":
                pending = [id_ for listener in self._inputs.listeners.values() for id_ in listener.cutter.pending]
                return [*self._outputs.clips.by_id, *pending]
            case "questions":
                return self._outputs.questions.questions()
            case "question_audio":
                return self._outputs.questions.audio(request.question_id)
            case "dismiss":
                return self._outputs.questions.dismiss(request.question_id)
            case "report_actions":
                return self._monitor.note_actions(request.failures)
        raise EarmarkError(f"The daemon has no command {request.command!r}. Restart it after an upgrade.")

    def _live(self, name: str | None, since_s: float) -> Live:
        run = self._outputs.stamper.run
        if not (listener := self._inputs.listeners.get(name)):
            return Live(run=run, state=self._inputs.state_of(name), input=name)
        scene = listener.pipeline.scene
        return Live(
            run=run,
            state=listener.state,
            input=name,
            position_s=listener.audio.position / RATE,
            oldest_s=listener.audio.oldest / RATE,
            level_dbfs=listener.level_dbfs,
            confidences=listener.peaks(since_s * RATE + 0.5),
            thresholds={name: float(threshold) for name, threshold in listener.pipeline.thresholds.items()},
            open_events=self._outputs.stamper.open_on(name),
            scene=scene.name if scene else None,
            scene_confidence=float(scene.confidence) if scene else 0.0,
        )

    def _audio(self, name: str | None, start_s: float, end_s: float) -> bytes:
        if math.isnan(start_s) or math.isnan(end_s):
            raise EarmarkError("The start and the end of the audio must be numbers of seconds.")
        if not (listener := self._inputs.listeners.get(name)):
            return b""
        start, stop = (round(min(max(seconds * RATE, 0), listener.audio.position)) for seconds in (start_s, end_s))
        return listener.audio.between(start, stop).tobytes()

    def _recent_events(self) -> list[Event]:
        of_clips = [event for clip in self._outputs.clips.by_id.values() for event in clip.events]
        by_seq = {event.seq: event for event in (*of_clips, *self._outputs.publisher.recent.events)}
        return [by_seq[seq] for seq in sorted(by_seq)]

    def _clip(self, event_id: str) -> bytes:
        if clip := self._outputs.clips.by_id.get(event_id):
            return clip.samples.tobytes()
        for listener in self._inputs.listeners.values():
            if event_id in listener.cutter.pending:
                return listener.cutter.so_far(event_id).samples.tobytes()
        raise EarmarkError("That detection's audio is gone. To keep such audio for a week, set keep.clips to true.")
