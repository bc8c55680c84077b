"""An input that is captured by a child process, since only a process can be stopped when a library hangs."""

import json
import os
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from ...audio.conditioning import Conditioner
from ...commands import module_command
from ...errors import EarmarkError
from ...kernels.timing import RATE
from .feed import audio_ring
from .ring import Ring
from .source import Block, Source

RESAMPLER_LAG = 640  # the most samples that soxr holds back, from 44.1 or 48 kHz
_EXIT_S = 0.2  # a killed child that takes longer is stuck in a driver, and other inputs must not wait for it


class _Capture:
    """One child process, and the audio of its one connection."""

    def __init__(self, module: str, request: dict[str, Any], channels: Sequence[int | None]) -> None:
        self._channels, self._rate, self._n_channels = channels, RATE, 1
        self.name: str | None = None
        self.problem: str | None = None
        self.conditioners: list[Conditioner] = []
        self.has_audio = self.exited = self.can_retry = False
        self._ring: Ring | None = None
        self._unfinished_line = b""
        self._broken = True  # the next frames do not follow on from any
        self._n_frames = self._n_samples = 0  # in and out, dropped ones included
        self._descriptors = Ring.descriptors()
        try:
            process = subprocess.Popen(
                module_command(module),
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,  # ALSA would flood the log, and FFmpeg would put passwords in it
                pass_fds=self._descriptors,
                process_group=0,  # away from Ctrl-C; a session of its own is scheduled apart, and wakes more often
            )
        except OSError:
            self._close_descriptors()
            raise
        self.process: Any = process  # mypy cannot know that its pipes exist
        os.set_blocking(self.filenos()[0], False)
        self.tell(json.dumps(request | {"ring": self._descriptors}))

    def filenos(self) -> list[int]:
        return [self.process.stdout.fileno(), self._descriptors[1]]

    def tell(self, line: str) -> None:
        with suppress(BrokenPipeError):
            self.process.stdin.write(line.encode() + b"\n")

    def retry(self) -> None:
        self.problem, self.can_retry = None, False
        self.tell("")

    def read(self) -> list[Block]:
        if not self._ring:
            self._read_reports()
        if not self._ring:
            return []
        n_dropped, data = self._ring.read()
        self._n_frames += n_dropped
        self._broken = self._broken or n_dropped > 0
        if not data:
            self._read_reports()
            return []
        dropped = lead = 0
        if self._broken:
            self._broken = False
            dropped = max(0, self._n_frames * RATE // self._rate - self._n_samples)
            self.conditioners = [Conditioner(self._rate, self._n_channels, channel) for channel in self._channels]
            # With this lead, each tick of input completes a tick of output at once, not when the next one arrives.
            lead = RESAMPLER_LAG if self._rate != RATE else 0
        frames = np.frombuffer(data, np.float32).reshape(-1, self._n_channels)
        monos = [conditioner.push(frames) for conditioner in self.conditioners]
        monos = [np.pad(mono, (lead, 0)) for mono in monos] if lead else monos
        self._n_frames += len(frames)
        self._n_samples += dropped + len(monos[0])
        # The input starts with the first audio that is read: nothing before it counts as dropped.
        dropped, self.has_audio = dropped if self.has_audio else 0, True
        return [Block(mono, dropped) for mono in monos]

    def kill(self) -> None:
        self.process.kill()
        self.process.stdin.close()
        self.process.stdout.close()
        if self._ring:
            self._ring.close()
        self._close_descriptors()

    def _read_reports(self) -> None:
        if (data := self.process.stdout.read(65536)) is None:
            return
        self.exited = not data
        *lines, self._unfinished_line = (self._unfinished_line + data).split(b"\n")
        for report in map(json.loads, lines):
            if "problem" in report:
                self.problem, self.can_retry = report["problem"], report.get("can_retry", False)
                continue
            self.name, self._rate, self._n_channels = report["name"], report["rate"], report["channels"]
            if (highest := max(channel or 1 for channel in self._channels)) > self._n_channels:
                self.problem = f"{self.name} has no channel {highest}. Set `channel` to at most {self._n_channels}."
            else:
                self._ring = audio_ring(self._descriptors, self._rate, self._n_channels)

    def _close_descriptors(self) -> None:
        for descriptor in self._descriptors:
            os.close(descriptor)


class ChildSource(Source):
    """Runs `module`, which calls `feed.serve`. Kills it when it stalls, and starts another after a back-off."""

    open_s = 10.0  # for the child to start and open the input
    first_retry_s, last_retry_s = 0.25, 2.0
    remedy = "Check that it is connected."

    def __init__(
        self, module: str, request: dict[str, Any], name: str, channels: Sequence[int | None] = (None,)
    ) -> None:
        if not hasattr(os, "eventfd"):
            raise EarmarkError("Microphones and streams need Linux. Here, use `--input FILE` or `--input -`.")
        self.name, self.request, self._module, self._channels = name, request, module, channels
        self._capture: _Capture | None = None
        self._dying: subprocess.Popen | None = None
        self._retry_s = self.first_retry_s
        self._started = self._due = 0.0
        self._start()

    def filenos(self) -> Sequence[int]:
        return self._capture.filenos() if self._capture and not self._capture.can_retry else ()

    def wait_s(self) -> float:
        return max(0.0, self._due - time.monotonic())

    def read(self) -> Sequence[Block]:
        now = time.monotonic()
        if not (capture := self._capture) or capture.can_retry:
            if now >= self._due:
                self._start()
            return ()
        was_open, had_audio = capture.name is not None, capture.has_audio
        if blocks := capture.read():
            self.conditioners = capture.conditioners
            if not had_audio:
                self.on_audio(str(capture.name))
            elif now > self._started + self.open_s:  # an input that flaps keeps its back-off
                self._retry_s = self.first_retry_s
            self.problem, self._due = None, now + self.stall_s
        elif capture.problem or capture.exited:
            self._fail(capture.problem or f"The capture of {self.name} has stopped. {self.remedy}")
        elif (capture.name and not was_open) or now > self._due + 1:  # if we were held up, so was the child
            self._due = now + self.stall_s
        elif now >= self._due:
            self._fail(f"No audio comes from {self.name}. {self.remedy}")
        return blocks

    def on_audio(self, name: str) -> None:
        """A connection to the input of this name has delivered its first audio."""

    def reopen(self) -> None:
        if self._capture:
            self._capture.tell("")

    def close(self) -> None:
        self._kill()
        if self._dying:
            with suppress(subprocess.TimeoutExpired):
                self._dying.wait(_EXIT_S)

    def _start(self) -> None:
        self._started = time.monotonic()
        self._due = self._started + self.open_s
        if self._capture:
            self._capture.retry()
            return
        if self._dying and self._dying.poll() is None:  # stuck in the driver, and still holding the device
            self._fail(self.problem)
            return
        try:
            self._capture = _Capture(self._module, self.request, self._channels)
        except OSError as error:
            self._fail(f"Cannot start capturing: {error.strerror}. Free some memory.")

    def _fail(self, problem: str | None) -> None:
        if not (self._capture and self._capture.can_retry):
            self._kill()
        self.problem, self._due = problem, time.monotonic() + self._retry_s
        self._retry_s = min(2 * self._retry_s, self.last_retry_s)

    def _kill(self) -> None:
        if self._capture:
            self._capture.kill()
            self._dying, self._capture = self._capture.process, None
            self.conditioners = ()
