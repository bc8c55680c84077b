"""How each kind of class is learnt from samples. A model's code is imported only if a class of its kind is taught."""

import functools
import hashlib
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from .spec import EnrolmentSpec, EventSpec

if TYPE_CHECKING:
    from .events.encoding.views import Views

Kind = Literal["event", "scene"]
Role = Literal["take", "counter_example", "background"]
Part = tuple[int, int]  # the first sample, and the one after the last


@dataclass(frozen=True, slots=True)
class Extractor:
    """Turns audio into features: a dataclass of arrays. It raises RecordingError for audio that teaches nothing."""

    features_type: type[Any]
    extract: Callable[..., Any]  # of a piece's samples; if `whole`, of all samples and the part that the user chose
    whole: bool = False


class EventLearner:
    def __init__(self, views: "Views") -> None:
        from .events.model import EventModel

        self.model_type: type[Any] = EventModel
        self.views = views
        self.fingerprint = _code_version("events") + views.fingerprint

    def extractor(self, role: Role) -> Extractor:
        from .events.learning.examples import (
            ExampleFeatures,
            background_features,
            counter_example_features,
            take_features,
        )

        if role == "take":
            return Extractor(ExampleFeatures, lambda samples, part: take_features(samples, self.views, part), True)
        extract = counter_example_features if role == "counter_example" else background_features
        return Extractor(ExampleFeatures, functools.partial(extract, views=self.views))

    def fit(
        self, takes: Sequence[Any], counters: Sequence[Any], background: Iterable[Any], labels: Sequence[str]
    ) -> Any:
        from .events.learning.fitting import fit_event

        return fit_event(takes, counters, background, self.views, labels if self.views.yamnet else ())

    def settings(self, model: Any, spec: EventSpec) -> Any:
        from .events.model import ClassSettings

        return ClassSettings(model, sensitivity=spec.sensitivity, cooldown_s=spec.cooldown_s)

    def resemblances(self, takes: Sequence[Any], counters: Iterable[Iterable[Any]]) -> list[bool]:
        """Whether each counter-example, given as its pieces, is as like the takes as they are like each other."""
        from .events.learning.resemblance import Resemblance

        resemblance = Resemblance(takes, self.views)
        return [any(map(resemblance.holds_for, pieces)) for pieces in counters]

    def common_takes(self, model: Any) -> list[bool]:
        """For each take, whether hearing it needs a threshold under the usual one."""
        from .events.listening.rule import shipped_rule

        heads = model.heads[model.heads["is_exemplar"] & ~model.heads["is_veto"]]
        return (heads["threshold"][:, -1] < shipped_rule(self.views).threshold).tolist()

    def false_alarm_share(self, settings: Any) -> float | None:
        """The share of the bank's everyday sounds on which the class fires; None if it has no takes."""
        from .events.learning.fitting import false_alarm_share

        return false_alarm_share(settings, self.views)


class SceneLearner:
    def __init__(self, views: "Views") -> None:
        from .scenes.embeddings import SceneEncoder
        from .scenes.estimation import SceneModel, fingerprint

        self.model_type: type[Any] = SceneModel
        self.encoder = SceneEncoder(views)
        self.fingerprint = _code_version("scenes", "events/encoding") + fingerprint() + views.fingerprint

    def extractor(self, role: Role) -> Extractor:
        from .scenes.estimation import SceneFeatures, scene_features

        return Extractor(SceneFeatures, functools.partial(scene_features, encoder=self.encoder))

    def fit(
        self, takes: Sequence[Any], counters: Sequence[Any], background: Iterable[Any], labels: Sequence[str]
    ) -> Any:
        from .scenes.estimation import fit_scene

        return fit_scene(takes)


class Learners:
    """Each is made on first use. They share one `views`, so that each model is opened once."""

    def __init__(self, spec: EnrolmentSpec) -> None:
        self.spec = EnrolmentSpec(encoders=spec.encoders, yamnet=spec.yamnet)

    def __getitem__(self, kind: Kind) -> EventLearner | SceneLearner:
        return self.events if kind == "event" else self.scenes

    @functools.cached_property
    def yamnet_note(self) -> str | None:
        """Why YAMNet is not used, with the remedy."""
        return _why_no_yamnet(self.spec.encoders, self.spec.yamnet)

    @functools.cached_property
    def views(self) -> "Views":
        from .events.encoding.views import Views

        return Views(self.spec.encoders or ["builtin"], None if self.yamnet_note else self.spec.yamnet)

    def share_views(self, other: "Learners") -> None:
        """If they are the same, so that one copy stays in memory. Call it before either learner is used."""
        if other.views.fingerprint == self.views.fingerprint:
            self.views = other.views

    @functools.cached_property
    def events(self) -> EventLearner:
        return EventLearner(self.views)

    @functools.cached_property
    def scenes(self) -> SceneLearner:
        return SceneLearner(self.views)


def _why_no_yamnet(encoders: Sequence[str | Path] | None, path: Path | None) -> str | None:
    from .events.encoding.yamnet import is_intact

    if encoders is not None:
        return "The config lists `encoders`. Remove that key to use YAMNet."
    if not path or not os.access(path, os.F_OK):
        return "YAMNet is not installed. Get it with `earmark download`."
    if not is_intact(path):
        return f"YAMNet's file {path} is damaged or unreadable. Get it again with `earmark download`."
    return None


@functools.cache
def _code_version(*packages: str) -> str:
    """A hash of the code that does the learning, so that no upgrade meets an older release's cache."""
    root = Path(__file__).parents[1]
    digest = hashlib.sha256()
    for pattern in ("kernels/*.py", "audio/*.py", "models/*.py", *(f"models/{name}/**/*.py" for name in packages)):
        for source in sorted(root.glob(pattern)):
            digest.update(source.read_bytes())
    return digest.hexdigest()
