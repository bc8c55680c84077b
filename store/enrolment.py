"""From recordings to models. Whatever is in the cache is the same as what would be learnt again."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from ..models.model_set import ModelSet, Progress, no_progress
from ..models.spec import EnrolmentSpec, EventSpec, SceneSpec
from .cache import Cache, cache_key
from .features import Extractor, FeatureStore, Recording


def enrol(spec: EnrolmentSpec, state_dir: Path, progress: Progress = no_progress) -> ModelSet:
    """Learn what the cache lacks. A bad recording is left out and named in `problems`; a bad encoder raises."""
    enrolment = Enrolment(spec, state_dir)
    enrolment.learn(progress)
    return enrolment.model_set()


class Trainer(ABC):
    """The classes of one kind: their recordings, and the models that have been found or fitted so far."""

    model_kind: type[Any]

    def __init__(self, library: FeatureStore, spec: Mapping[str, EventSpec | SceneSpec], method: Extractor) -> None:
        self.library = library
        self.takes = {name: library.find(class_spec.examples, method) for name, class_spec in spec.items()}
        self.models: dict[str, Any] = {}

    @abstractmethod
    def ingredients(self, name: str) -> list[Sequence[Recording]]:
        """Everything that the class's model depends on, its own takes first."""

    @abstractmethod
    def fit(self, name: str, takes: Sequence[Recording]) -> Any:
        """A model from these takes. All ingredients must have been studied."""

    def lists(self) -> list[list[Recording]]:
        """Every list of recordings, to be edited in place."""
        return list(self.takes.values())

    def key(self, name: str) -> str:
        return cache_key([[recording.key for recording in group] for group in self.ingredients(name)])

    def missing(self) -> list[str]:
        return [name for name, takes in self.takes.items() if takes and name not in self.models]

    def recall(self) -> None:
        for recordings in self.lists():
            recordings[:] = self.library.usable(recordings)
        found = {name: self.library.cache.load(self.key(name), self.model_kind) for name in self.takes}
        self.models = {name: entry[0] for name, entry in found.items() if entry}

    def learn(self, name: str) -> None:
        self.models[name] = self.fit(name, self.takes[name])
        self.library.cache.store(self.key(name), [self.models[name]])

    def learnt(self) -> dict[str, Any]:
        """In the order of the config."""
        return {name: self.models[name] for name in self.takes if name in self.models}


class EventTrainer(Trainer):
    def __init__(self, library: FeatureStore, spec: EnrolmentSpec) -> None:
        # Imported here, so that a config with no events never loads onnxruntime.
        from ..models.events.detector import Detector
        from ..models.events.encoders import Encoders
        from ..models.events.study import Study, study_counter_example, study_other, study_take

        self.model_kind = Detector
        self.encoders: Encoders = Encoders(spec.encoders or ["builtin"])
        version = _code_version("events"), self.encoders.fingerprint

        def method(study: Callable[..., Study], in_pieces: bool) -> Extractor:
            return Extractor(
                cache_key(study.__name__, version), Study, partial(study, encoders=self.encoders), in_pieces
            )

        super().__init__(library, spec.events, method(study_take, in_pieces=False))
        counter = method(study_counter_example, in_pieces=True)
        self.counter_examples = {
            name: library.find(class_spec.counter_examples, counter) for name, class_spec in spec.events.items()
        }
        self.background = library.find(spec.background, method(study_other, in_pieces=True))

    def lists(self) -> list[list[Recording]]:
        return [*super().lists(), *self.counter_examples.values(), self.background]

    def ingredients(self, name: str) -> list[Sequence[Recording]]:
        others = [takes for other, takes in self.takes.items() if other != name and takes]
        others.sort(key=lambda takes: takes[0].key)  # so that renaming or moving a class changes no model
        return [self.takes[name], self.counter_examples[name], self.background, *others]

    def fit(self, name: str, takes: Sequence[Recording]) -> Any:
        from ..models.events.fitting import fit_detector

        counter_examples, background, *others = map(self.library.studies, self.ingredients(name)[1:])
        return fit_detector(self.library.studies(takes), counter_examples, background, others, self.encoders)


class SceneTrainer(Trainer):
    def __init__(self, library: FeatureStore, spec: EnrolmentSpec) -> None:
        from ..models.scenes.fitting import SceneModel, SceneStudy, fingerprint, study_scene

        self.model_kind = SceneModel
        method = Extractor(cache_key(_code_version("scenes"), fingerprint()), SceneStudy, study_scene)
        super().__init__(library, spec.scenes, method)

    def ingredients(self, name: str) -> list[Sequence[Recording]]:
        return [self.takes[name]]

    def fit(self, name: str, takes: Sequence[Recording]) -> Any:
        from ..models.scenes.fitting import fit_scene

        return fit_scene(self.library.studies(takes))


class Enrolment:
    """Making one hashes the recordings and reads the cached models; it decodes nothing."""

    def __init__(self, spec: EnrolmentSpec, state_dir: Path) -> None:
        self.spec = spec
        self.library = FeatureStore(Cache(state_dir))
        self.events = EventTrainer(self.library, spec) if spec.events else None
        self.scenes = SceneTrainer(self.library, spec) if spec.scenes else None
        self._trainers = [trainer for trainer in (self.events, self.scenes) if trainer]
        for trainer in self._trainers:
            trainer.recall()

    @property
    def is_done(self) -> bool:
        return not any(trainer.missing() for trainer in self._trainers)

    def learn(self, progress: Progress = no_progress, study_all: bool = False) -> None:
        """With `study_all`, recordings are studied even where their models are cached."""
        trainers = [trainer for trainer in self._trainers if study_all or trainer.missing()]
        recordings = [recording for trainer in trainers for group in trainer.lists() for recording in group]
        total = len(recordings) + sum(len(trainer.missing()) for trainer in trainers)
        for done, recording in enumerate(recordings):
            progress(done, total, recording.path.name)
            self.library.study(recording)
        for trainer in trainers:
            trainer.recall()  # a recording that proved unusable changes the keys
        missing = [(trainer, name) for trainer in trainers for name in trainer.missing()]
        for done, (trainer, name) in enumerate(missing, len(recordings)):
            progress(done, len(recordings) + len(missing), name)
            trainer.learn(name)

    def model_set(self) -> ModelSet:
        """The result. Cache entries that it does not rest on are removed."""
        classes = [(trainer, name) for trainer in self._trainers for name in trainer.takes]
        self.library.cache.prune(self.library.keys | {trainer.key(name) for trainer, name in classes})
        untaught = [
            f"{name!r} has no usable example, so it is not listened for. Record one."
            for trainer, name in classes
            if not trainer.takes[name]
        ]
        events = self._settings(self.events.learnt()) if self.events else {}
        return ModelSet(
            events=events,
            encoders=self.events.encoders if self.events and events else None,
            scenes=self.scenes.learnt() if self.scenes else {},
            problems=(*sorted(self.library.problems), *untaught),
        )

    def _settings(self, detectors: Mapping[str, Any]) -> dict[str, Any]:
        from ..models.events.detector import ClassSettings

        spec = self.spec.events
        return {
            name: ClassSettings(detector, sensitivity=spec[name].sensitivity, cooldown_s=spec[name].cooldown_s)
            for name, detector in detectors.items()
        }


def _code_version(package: str) -> str:
    """A hash of the code that does the learning, so that no upgrade meets an older release's cache."""
    root = Path(__file__).parents[1]
    digest = hashlib.sha256()
    for folder in (root / "kernels", root / "audio", root / "models", root / "models" / package):
        for source in sorted(folder.glob("*.py")):
            digest.update(source.read_bytes())
    return digest.hexdigest()
