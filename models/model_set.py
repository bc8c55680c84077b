"""The result of enrolment: all that listening needs. Importing this is free."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import RecordingError

if TYPE_CHECKING:
    import numpy as np

    from .events.encoding.views import Views
    from .events.model import ClassSettings
    from .scenes.embeddings import SceneEncoder
    from .scenes.estimation import SceneModel

Progress = Callable[[int, int, str], None]  # steps done, steps in all, what is being worked on


def no_progress(done: int, total: int, label: str) -> None:
    """The Progress of a caller that shows none."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Asking:
    """What is not to be asked about."""

    answered: frozenset[str] = frozenset()  # the ids of sounds and detections
    ignored: Mapping[Path, list["np.ndarray"]] = field(default_factory=dict)  # the embeddings of each file's sounds


@dataclass(frozen=True, slots=True, kw_only=True)
class ModelSet:
    events: Mapping[str, "ClassSettings"] = field(default_factory=dict)
    views: "Views | None" = None  # None if no event is taught, unless it is `asking`
    asking: Asking | None = None  # with it, the pipeline cuts out sounds for questions
    scenes: Mapping[str, "SceneModel"] = field(default_factory=dict)
    scene_encoder: "SceneEncoder | None" = None  # None if no scene is taught
    problems: tuple[str, ...] = ()  # recordings and classes that were left out, each with its remedy
    stale: tuple[str, ...] = ()  # classes that could not be learnt again, and keep their last good model
    warnings: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # by class: what teaching did not achieve
    yamnet: bool = False  # whether the classes use it
    yamnet_note: str | None = None  # why not, with the remedy; None if it is used or nothing is taught
    yamnet_problems: tuple[str, ...] = ()  # those of `problems` that are labelled classes with no YAMNet
    versions: Mapping[str, str] = field(default_factory=dict)  # by class; each changes when its model does

    def only(self, names: Collection[str]) -> "ModelSet":
        """These classes alone, on the same views."""
        events = {name: settings for name, settings in self.events.items() if name in names}
        scenes = {name: model for name, model in self.scenes.items() if name in names}
        views, scene_encoder = self.views if events or self.asking else None, self.scene_encoder if scenes else None
        return replace(self, events=events, views=views, scenes=scenes, scene_encoder=scene_encoder)

    def complete(self) -> "ModelSet":
        """Itself; raises RecordingError if anything was left out. Lacking YAMNet counts only if no class is left."""
        excused = self.yamnet_problems if self.events or self.scenes else ()
        if problems := [problem for problem in self.problems if problem not in excused]:
            raise RecordingError("\n".join(problems))
        return self
