"""The daemon's life cycle and its loop, which sleeps until audio, a subscriber, a request or a signal comes."""

import logging
import math
import signal
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import zmq

from ..errors import EarmarkError
from ..models.model_set import ModelSet
from ..store.config.settings import Config
from .control_server import ControlServer
from .enrolment_thread import ProgressBar, no_bar
from .inputs import Inputs
from .mailbox import Mailbox
from .monitor import Monitor
from .notifier import Notifier
from .outputs import Outputs
from .pid_file import AlreadyRunning
from .reloader import Reloader
from .requests import Requests

log = logging.getLogger(__name__)


class Service:
    """`input_override` is the value of `--input`."""

    def __init__(self, config: Config, input_override: str | None = None, bar: ProgressBar = no_bar) -> None:
        self._first_config, self._input_override = config, input_override
        self._mailbox, self._notifier = Mailbox(), Notifier()
        self._reloader = Reloader(config, self._mailbox, bar, self._apply, waits_for_all=bool(input_override))
        self._control: ControlServer | None = None
        self._stopping = self._applying = False

    def run(self, on_ready: Callable[[], None] = lambda: None) -> None:
        """Until a signal, or the end of a file or pipe. Call it in the main thread."""
        signal.set_wakeup_fd(self._mailbox.wakeup_fd, warn_on_full_buffer=False)  # whichever thread the signal lands in
        signal.signal(signal.SIGHUP, lambda *_: self._mailbox.post(self._reloader.reload))
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: setattr(self, "_stopping", True))
        with ExitStack() as cleanup:
            self._open(self._first_config, cleanup)
            self._notifier.send("READY=1")
            on_ready()
            log.info("Publishing on %s.", " and ".join(self._outputs.endpoints))
            self._reloader.start()
            while not self._stopping and not self._inputs.ended:
                self._turn()

    def _open(self, config: Config, cleanup: ExitStack) -> None:
        control_problem = None
        try:
            self._control = ControlServer(config.path, self._mailbox)
            cleanup.callback(self._control.close)
        except AlreadyRunning:
            raise
        except EarmarkError as error:  # on a read-only card, it is better to publish without one
            control_problem = f"There is no control socket. {error}"
            log.warning(control_problem)
        self._outputs = Outputs(config)
        cleanup.callback(self._outputs.close)
        self._inputs = Inputs(config, self._input_override, self._outputs, self._on_change)
        cleanup.callback(self._inputs.close)
        self._monitor = Monitor(config, self._inputs, self._outputs, self._reloader, self._notifier)
        self._monitor.control_problem = control_problem
        self._requests = Requests(self._inputs, self._outputs, self._monitor, self._reloader)
        cleanup.callback(self._stop)

    def _turn(self) -> None:
        ready, publisher = self._wait(), self._outputs.publisher
        for outlet in publisher.outlets:
            if not ready.isdisjoint(outlet.sockets) and outlet.serve(publisher.recent.backlog):
                self._monitor.publish(even_if_same=True)
        self._inputs.turn(ready)
        if self._mailbox.fileno() in ready:
            self._mailbox.deliver()
            self._monitor.publish()
        if self._control and self._control.fileno() in ready:
            self._control.accept(self._requests.handle)
        self._outputs.questions.drop_old()
        self._monitor.beat()
        self._notifier.feed_watchdog()

    def _wait(self) -> set[Any]:
        watched: list[Any] = [socket for outlet in self._outputs.publisher.outlets for socket in outlet.sockets]
        watched += [self._mailbox.fileno(), *([self._control.fileno()] if self._control else []), *self._inputs.filenos]
        wait_s = min(self._monitor.heartbeat_due, self._inputs.due) - time.monotonic()
        timeout_ms = max(0, math.ceil(min(wait_s, self._notifier.feed_every_s) * 1000))
        return {item for item, _ in zmq.zmq_poll([(item, zmq.POLLIN) for item in watched], timeout_ms)}

    def _on_change(self) -> None:
        if not self._applying:  # no status shows half of one config and half of another
            self._monitor.publish()

    def _apply(self, config: Config, model_set: ModelSet, asked: bool) -> None:
        is_first = not self._inputs.listeners
        self._outputs.configure(config)
        self._applying = True
        try:
            self._inputs.configure(config, model_set, reopen_lost=asked and not is_first)
        finally:
            self._applying = False
        self._outputs.questions.configure(model_set)
        self._monitor.configure(config, model_set)
        if asked and not is_first:
            log.info("Reloaded %s.", config.path)
        for problem in (*model_set.problems, *self._outputs.publisher.problems):
            log.warning(problem)
        if not config.events and not config.scenes:
            log.info("Nothing is taught yet. Teach a sound with: earmark record event doorbell")

    def _stop(self) -> None:
        self._notifier.send("STOPPING=1")
        self._inputs.stop()
        for outlet in self._outputs.publisher.outlets:
            outlet.serve(self._outputs.publisher.recent.backlog)
        self._monitor.publish(stopped=True)
