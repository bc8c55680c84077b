"""The library: teach from files or arrays, and hear either, with no daemon."""

import os
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from .arguments import EventOptions, File, Recordings, spec_from_arguments
from .audio.arrays import ArrayConverter
from .audio.decoding import stated_duration_s, stream_recording
from .errors import ConfigError, RecordingError
from .kernels.timing import RATE
from .messages import Event, Scene, Stamper
from .models.decisions import Decision
from .models.model_set import ModelSet, Progress, no_progress
from .models.pipeline import Pipeline
from .store.config.settings import Config, find_config, load_config
from .store.enrolment.cache import MemoryCache
from .store.enrolment.engine import Enrolment, enrol

_LONG_FILE_S = 120  # anything shorter is done before a progress bar could be read


class Detector:
    """Taught events and scenes. Anything that cannot be learnt raises an EarmarkError, which names the cause.

    A recording is a file, a folder, a glob, or a pair of samples and their rate. An event is given as its recordings,
    or as a dict with the keys of an event in the config. Nothing that is taught here is written to disk.
    Threads may share a Detector, each with streams of its own.
    """

    def __init__(
        self,
        events: Mapping[str, Recordings | EventOptions] | None = None,
        scenes: Mapping[str, Recordings] | None = None,
        background: Recordings = (),
        *,
        encoders: File | list[File] | None = None,
    ) -> None:
        spec, arrays = spec_from_arguments(events or {}, scenes or {}, background, encoders)
        model_set = Enrolment(spec, MemoryCache(), arrays=arrays).run()
        if model_set.problems:
            raise RecordingError("\n".join(model_set.problems))
        self._model_set, self._host = model_set, os.uname().nodename

    @classmethod
    def from_config(cls, path: File | Config | None = None, progress: Progress = no_progress) -> Self:
        """The classes of a config, which is found as the commands find it. It shares that config's cache."""
        config = path if isinstance(path, Config) else load_config(find_config(Path(path) if path else None))
        config.require_classes()
        detector = cls.__new__(cls)
        detector._model_set, detector._host = enrol(config, config.state_dir, progress).complete(), config.host
        return detector

    @property
    def events(self) -> list[str]:
        return list(self._model_set.events)

    @property
    def scenes(self) -> list[str]:
        return list(self._model_set.scenes)

    @property
    def warnings(self) -> list[str]:
        """Takes that are not heard again exactly once, and counter-examples that still fire or sound like the takes."""
        return [warning for warnings in self._model_set.warnings.values() for warning in warnings]

    @property
    def problems(self) -> list[str]:
        """A config's labelled classes that were left out for lack of YAMNet."""
        return list(self._model_set.problems)

    def analyze(self, audio: File | ArrayLike, rate: float | None = None) -> list[Event | Scene]:
        """All decisions on a file, or on samples at this rate: (n,) or (n, channels), float or integer."""
        if isinstance(audio, str | os.PathLike):
            return list(self.stream(RATE).read(audio))
        if rate is None:
            raise RecordingError("An array needs its rate: analyze(samples, 48000).")
        stream = self.stream(rate)
        return stream.push(audio) + stream.finish()

    def stream(self, rate: float) -> "Stream":
        """A new stream, with a time line and a `run` of its own."""
        return Stream(self._model_set, rate, self._host)


class Stream:
    """One stream of audio, heard in constant memory. How it is cut into blocks changes no decision."""

    def __init__(self, model_set: ModelSet, rate: float, host: str) -> None:
        self._converter = ArrayConverter(rate)
        self._stamper, self._origin = Stamper(host), time.time()
        self._is_finished = False
        self.pipeline = Pipeline(model_set)

    @property
    def heard_s(self) -> float:
        return self.pipeline.position / RATE

    def push(self, block: ArrayLike) -> list[Event | Scene]:
        """The decisions that this block brings: (n,) or (n, channels), float or integer."""
        self._check_open()
        return self._stamped(self.pipeline.push(self._converter.push(block)))

    def finish(self) -> list[Event | Scene]:
        """The audio is over: hear a sound at its very end, and end the open events."""
        self._check_open()
        self._is_finished = True
        return self._stamped(self.pipeline.push(self._converter.flush()) + self.pipeline.finish())

    def read(
        self,
        file: File,
        progress: Progress = no_progress,
        on_block: Callable[[np.ndarray, np.ndarray], None] | None = None,
    ) -> Iterator[Event | Scene]:
        """Hear a whole file, whatever its rate, and finish.

        `on_block` is given each block of 16 kHz samples, and the confidences of the hops that it completed.
        """
        self._check_open()
        path = Path(file)
        self._stamper.file = bytes(path).decode(errors="replace")
        total_s = round(stated_duration_s(path) or 0) if path.is_file() else 0  # a pipe reads only once
        for block in stream_recording(path):
            yield from self._stamped(self.pipeline.push(block))
            if on_block:
                on_block(block, self.pipeline.confidences)
            if max(total_s, self.heard_s) > _LONG_FILE_S:
                progress(round(self.heard_s), total_s, path.name)
        yield from self.finish()

    def _check_open(self) -> None:
        if self._is_finished:
            raise ConfigError("This stream is finished. Start another with Detector.stream().")

    def _stamped(self, decisions: list[Decision]) -> list[Event | Scene]:
        return [self._stamper.decision(decision, self._origin) for decision in decisions]
