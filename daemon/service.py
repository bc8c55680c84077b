"""The daemon's loop. It sleeps until a tick of audio, a subscriber, a request or a signal arrives."""

import gc
import logging
import math
import os
import signal
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import zmq
from msgspec.structs import replace

from ..errors import ConfigError, EarmarkError
from ..kernels.timing import RATE
from ..models.decisions import Decision, EventStart
from ..models.model_set import ModelSet
from ..store.config import Config
from .control_server import Answer, ControlServer
from .enrolment_thread import Outcome, ProgressBar, no_bar, release_memory, start_enrolment
from .listener import Listener
from .mailbox import Mailbox
from .messages import SILENCE_DBFS, Classes, Stamper, Status
from .notifier import Notifier
from .pid_file import AlreadyRunning
from .publisher import Publisher
from .reports import Health, Request
from .sources.choice import open_source
from .sources.source import Source
from .views import held_audio, live_view

HEARTBEAT_S = 3.0
_HEARTBEAT_SLACK_S = 0.55  # more than a tick, so that a heartbeat needs no wake-up of its own
_FIRST_RETRY_S = 15.0  # after enrolment has failed at the start

log = logging.getLogger(__name__)


class Service:
    """`input_override` is the value of `--input`."""

    def __init__(self, config: Config, input_override: str | None = None, bar: ProgressBar = no_bar) -> None:
        self._config, self._input_override, self._bar = config, input_override, bar
        self._mailbox, self._notifier, self._stamper = Mailbox(), Notifier(), Stamper(config.host)
        self._control: ControlServer | None = None
        self._listener: Listener | None = None  # once the first enrolment is over
        self._control_problems: list[str] = []
        self._teaching_problems: list[str] = []
        self._classes = Classes()
        self._stopping = False
        self._awaiting: list[Answer] | None = None  # the teaching under way, if any
        self._queued: list[Answer] = []  # came too late for it
        self._retry_s, self._retry_due = _FIRST_RETRY_S, math.inf
        self._event_counts: Counter[str] = Counter()
        self._started = self._heartbeat_due = time.monotonic()
        self._load, self._load_since = 0.0, (self._started, time.process_time())
        self._status: Status | None = None
        self._published: dict[str, Any] = {}

    def run(self, on_ready: Callable[[], None] = lambda: None) -> None:
        """Until a signal, or the end of a file or pipe. Call it in the main thread."""
        signal.set_wakeup_fd(self._mailbox.bell, warn_on_full_buffer=False)  # whichever thread the signal lands in
        signal.signal(signal.SIGHUP, lambda *_: self._mailbox.post(self._reload))
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: setattr(self, "_stopping", True))
        with ExitStack() as cleanup:
            self._open_control(cleanup)
            self._publisher = Publisher(self._config, self._stamper.run)
            cleanup.callback(self._publisher.close)
            self._source = open_source(self._config.input, self._input_override)
            cleanup.callback(lambda: self._source.close())
            cleanup.callback(self._say_goodbye)
            self._notifier.send("READY=1")
            on_ready()
            log.info("Publishing on %s.", " and ".join(self._endpoints()))
            self._awaiting = []
            start_enrolment(self._config, self._bar, self._mailbox, self._on_taught)
            while not self._stopping and not self._source.ended:
                self._turn()

    def _open_control(self, cleanup: ExitStack) -> None:
        try:
            self._control = ControlServer(self._config.path, self._mailbox, self._on_request)
            cleanup.callback(self._control.close)
        except AlreadyRunning:
            raise
        except EarmarkError as error:  # on a read-only card, it is better to publish without one
            self._control_problems = [f"There is no control socket. {error}"]
            log.warning(self._control_problems[0])

    def _turn(self) -> None:
        ready = self._wait()
        for outlet in self._publisher.outlets:
            if not ready.isdisjoint(outlet.sockets) and outlet.serve(self._publisher.recent.backlog):
                self._published = {}
        if self._listener:
            self._listener.turn()
        if self._mailbox.fileno() in ready:
            self._mailbox.deliver()
        if self._control and self._control.fileno() in ready:
            self._control.accept()
        now = time.monotonic()
        if now >= self._retry_due:
            self._reload()
        if now >= self._heartbeat_due - _HEARTBEAT_SLACK_S:
            self._beat(now)
        self._publish_status()
        self._notifier.feed_watchdog()

    def _wait(self) -> set[Any]:
        watched: list[Any] = [socket for outlet in self._publisher.outlets for socket in outlet.sockets]
        watched += [self._mailbox.fileno(), *([self._control.fileno()] if self._control else [])]
        wait_s = min(self._heartbeat_due - time.monotonic(), self._notifier.feed_every_s)
        if self._listener:
            watched += self._source.filenos()
            wait_s = min(wait_s, self._source.wait_s())
        ready = zmq.zmq_poll([(item, zmq.POLLIN) for item in watched], max(0, math.ceil(wait_s * 1000)))
        return {item for item, _ in ready}

    def _beat(self, now: float) -> None:
        (then, cpu_then), cpu = self._load_since, time.process_time()
        if now > then + 1:
            self._load, self._load_since = (cpu - cpu_then) / (now - then), (now, cpu)
        self._heartbeat_due, self._published = now + HEARTBEAT_S, {}

    def _announce(self, decisions: list[Decision], origin: float) -> None:
        for decision in decisions:
            self._publisher.publish(self._stamper.decision(decision, origin))
            if isinstance(decision, EventStart):
                self._event_counts[decision.name] += 1
        self._publish_status()

    def _publish_status(self, state: str | None = None) -> Status:
        """If it has changed, or `_published` was cleared."""
        listener = self._listener
        scene = listener.pipeline.scene if listener else None
        hearing = [listener.problem] if listener and listener.problem else []
        fields: dict[str, Any] = {
            "state": state or (listener.state if listener else "starting"),
            "scene": scene.name if scene else None,
            "classes": self._classes,
            "unheard": tuple(
                name
                for name in (*self._config.events, *self._config.scenes)
                if listener and name not in (*self._classes.events, *self._classes.scenes)
            ),
            "dropped_s": listener.dropped / RATE if listener else 0.0,
            "problems": (*hearing, *self._teaching_problems, *self._publisher.problems, *self._control_problems),
        }
        summary = fields | {"event_seq": self._stamper.last_seq["event"]}
        if summary != self._published or not self._status:
            old, self._published = self._status, summary
            self._status = self._stamper.status(**fields, level_dbfs=listener.level_dbfs if listener else SILENCE_DBFS)
            self._publisher.publish(self._status)
            if not old or _headline(old) != _headline(self._status):
                self._notifier.send(f"STATUS={_headline(self._status)}")
        return self._status

    def _say_goodbye(self) -> None:
        self._notifier.send("STOPPING=1")
        if self._listener:
            self._listener.stop()
        for outlet in self._publisher.outlets:
            outlet.serve(self._publisher.recent.backlog)
        self._publish_status("stopped")

    def _reload(self, answer: Answer = lambda outcome: None) -> None:
        self._retry_due = math.inf
        self._queued.append(answer)
        self._teach_for_queued()

    def _teach_for_queued(self) -> None:
        if self._queued and self._awaiting is None:
            self._awaiting, self._queued = self._queued, []
            start_enrolment(self._config.path, self._bar, self._mailbox, self._on_taught)

    def _on_taught(self, outcome: Outcome) -> None:
        failure = outcome if isinstance(outcome, EarmarkError) else None
        if not isinstance(outcome, EarmarkError):
            try:
                self._apply(*outcome)
            except EarmarkError as error:
                failure = error
        if failure:
            self._on_failure(failure)
        for answer in self._awaiting or []:
            answer(failure or self._health())
        self._awaiting = None
        self._mailbox.post(release_memory)
        self._teach_for_queued()

    def _apply(self, config: Config, model_set: ModelSet) -> None:
        if self._listener:
            self._publisher.configure(config)
            # Starting a lost input afresh lets another microphone of the same description take its place.
            if not self._input_override and (config.input != self._config.input or self._source.problem):
                self._source = open_source(config.input)
                self._listener.switch(self._source)
            self._listener.history.resize(config.history_s)
            self._listener.retrain(model_set)
            log.info("Reloaded %s.", config.path)
        else:
            self._start_listening(self._source, model_set)
        self._config, self._stamper.host = config, config.host
        self._classes = Classes(events=tuple(model_set.events), scenes=tuple(model_set.scenes))
        self._teaching_problems = list(model_set.problems)
        self._retry_s = math.inf
        for problem in (*model_set.problems, *self._publisher.problems):
            log.warning(problem)
        if not config.events and not config.scenes:
            log.info("Nothing is taught yet. Teach a sound with: earmark record event doorbell")

    def _on_failure(self, error: EarmarkError) -> None:
        if not self._listener:
            if isinstance(error, ConfigError):
                raise error
            self._start_listening(self._source, ModelSet())
        problem = f"The config was not applied. {error}"
        log.error(problem)
        self._teaching_problems = [problem, *(self._listener.pipeline.model_set.problems if self._listener else ())]
        # Only until something has been taught: nobody may be there to ask again.
        self._retry_due, self._retry_s = time.monotonic() + self._retry_s, 2 * self._retry_s

    def _start_listening(self, source: Source, model_set: ModelSet) -> None:
        from ..models.pipeline import Pipeline  # the enrolment thread has loaded it

        self._listener = Listener(source, Pipeline(model_set), self._config.history_s, self._announce)
        gc.freeze()  # or each full collection would stall the loop to walk the libraries' objects

    def _on_request(self, request: Request, answer: Answer) -> None:
        try:
            match request.command:
                case "reload":
                    self._reload(answer)
                case "status":
                    answer(self._health())
                case "recent_events":
                    answer(list(self._publisher.recent.events))
                case "live":
                    answer(live_view(self._listener, self._stamper.run, request.start_s))
                case "audio":
                    answer(held_audio(self._listener, request.start_s, request.end_s))
                case _:
                    raise EarmarkError(f"The daemon has no command {request.command!r}. Restart it after an upgrade.")
        except EarmarkError as error:
            answer(error)

    def _endpoints(self) -> tuple[str, ...]:
        return tuple(outlet.endpoint for outlet in self._publisher.outlets)

    def _health(self) -> Health:
        level_dbfs = self._listener.level_dbfs if self._listener else SILENCE_DBFS
        return Health(
            status=replace(self._publish_status(), level_dbfs=level_dbfs),
            pid=os.getpid(),
            input=self._source.name,
            endpoints=self._endpoints(),
            uptime_s=time.monotonic() - self._started,
            load=self._load,
            faults=tuple(self._source.faults()),
            event_counts=dict(self._event_counts),
            last_events=tuple(event for event in self._publisher.recent.events if event.state == "start")[-5:],
        )


def _headline(status: Status) -> str:
    """For `systemctl status`."""
    counts = f"{len(status.classes.events)} events, {len(status.classes.scenes)} scenes"
    return f"{status.state}: {status.problems[0] if status.problems else counts}"
