"""Messages as Audacity's labels."""

from collections.abc import Iterable
from itertools import pairwise

from ..daemon.messages import Event, Scene
from ..evaluation.labels import Label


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
