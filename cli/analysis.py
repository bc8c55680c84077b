"""The daemon's decisions on a file, as fast as they can be made."""

import time
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

from ..audio.decoding import stated_duration_s, stream_recording
from ..daemon.messages import Event, Scene, Stamper
from ..evaluation.labels import Label
from ..kernels.timing import RATE
from ..models.model_set import ModelSet, Progress, no_progress
from ..models.pipeline import Pipeline

_LONG_FILE_S = 120  # anything shorter is done before a bar could be read


class Analysis:
    """One run over one file, in constant memory."""

    def __init__(self, model_set: ModelSet, file: Path, host: str) -> None:
        self.file = file
        self.pipeline = Pipeline(model_set)
        self._stamper = Stamper(host, file=bytes(file).decode(errors="replace"))

    @property
    def heard_s(self) -> float:
        return self.pipeline.position / RATE

    def messages(
        self, progress: Progress = no_progress, on_block: Callable[[np.ndarray, np.ndarray], None] | None = None
    ) -> Iterator[Event | Scene]:
        """`on_block` is given each block of samples, and the confidences of the hops that it completed."""
        origin = time.time()
        total_s = round(stated_duration_s(self.file) or 0) if self.file.is_file() else 0  # a pipe reads only once
        for block in stream_recording(self.file):
            for decision in self.pipeline.push(block):
                yield self._stamper.decision(decision, origin)
            if on_block:
                on_block(block, self.pipeline.confidences)
            if max(total_s, self.heard_s) > _LONG_FILE_S:
                progress(round(self.heard_s), total_s, self.file.name)
        for decision in self.pipeline.finish():
            yield self._stamper.decision(decision, origin)


def labels_of(messages: Iterable[Event | Scene], end_s: float) -> list[Label]:
    """A label for each event, and for each scene until the next."""
    labels, starts, scenes = [], {}, []
    for message in messages:
        if isinstance(message, Scene):
            scenes.append((message.offset_s, message.name))
        elif message.state == "start":
            starts[message.id] = message.offset_s
        else:
            labels.append(Label(starts.pop(message.id), message.offset_s, message.name))
    labels += [Label(start, stop, name) for (start, name), (stop, _) in pairwise([*scenes, (end_s, "")])]
    return sorted(labels)
