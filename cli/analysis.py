"""What `analyze` and `evaluate` share."""

from collections.abc import Iterable
from itertools import pairwise
from typing import TYPE_CHECKING

from ..evaluation.audacity import Label
from ..messages import Event, Scene
from ..store.config.settings import Config
from .progress import progress_bar
from .text import warn

if TYPE_CHECKING:
    from ..detector import Detector


def load_detector(config: Config) -> "Detector":
    from ..detector import Detector  # loads Numba, which a usage error should not wait for

    with progress_bar("Learning") as progress:
        detector = Detector.from_config(config, progress)
    for problem in detector.problems:
        warn(problem)
    return detector


def labels_of(messages: Iterable[Event | Scene], end_s: float) -> list[Label]:
    """An Audacity label for each event, and for each scene until the next."""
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
