"""From lessons to models. Whatever is in the cache is the same as what would be learnt again."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from .cache import Cache, cache_key
from .lessons import EventLesson, Lessons, SceneLesson
from .library import Library, Method, Recording
from .taught import Progress, Taught, no_progress


def enrol(lessons: Lessons, state_dir: Path, progress: Progress = no_progress) -> Taught:
    """Learn what the cache lacks. A bad recording is left out and named in `problems`; a bad encoder raises."""
    enrolment = Enrolment(lessons, state_dir)
    enrolment.learn(progress)
    return enrolment.taught()


class Course(ABC):
    """The classes of one kind: their recordings, and the models that have been found or fitted so far."""

    model_kind: type[Any]

    def __init__(self, library: Library, lessons: Mapping[str, EventLesson | SceneLesson], method: Method) -> None:
        self.library = library
        self.takes = {name: library.find(lesson.examples, method) for name, lesson in lessons.items()}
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
        """In the order of the lessons."""
        return {name: self.models[name] for name in self.takes if name in self.models}


class EventCourse(Course):
    def __init__(self, library: Library, lessons: Lessons) -> None:
        # Imported here, so that a config with no events never loads onnxruntime.
        from .events.detector import Detector
        from .events.encoders import Encoders
        from .events.study import Study, study_counter_example, study_other, study_take

        self.model_kind = Detector
        self.encoders: Encoders = Encoders(lessons.encoders)
        version = _code_version("events"), self.encoders.fingerprint

        def method(study: Callable[..., Study], in_pieces: bool) -> Method:
            return Method(cache_key(study.__name__, version), Study, partial(study, encoders=self.encoders), in_pieces)

        super().__init__(library, lessons.events, method(study_take, in_pieces=False))
        counter = method(study_counter_example, in_pieces=True)
        self.counter_examples = {
            name: library.find(lesson.counter_examples, counter) for name, lesson in lessons.events.items()
        }
        self.background = library.find(lessons.background, method(study_other, in_pieces=True))

    def lists(self) -> list[list[Recording]]:
        return [*super().lists(), *self.counter_examples.values(), self.background]

    def ingredients(self, name: str) -> list[Sequence[Recording]]:
        others = [takes for other, takes in self.takes.items() if other != name and takes]
        others.sort(key=lambda takes: takes[0].key)  # so that renaming or moving a class changes no model
        return [self.takes[name], self.counter_examples[name], self.background, *others]

    def fit(self, name: str, takes: Sequence[Recording]) -> Any:
        from .events.fitting import fit_detector

        counter_examples, background, *others = map(self.library.studies, self.ingredients(name)[1:])
        return fit_detector(self.library.studies(takes), counter_examples, background, others, self.encoders)


class SceneCourse(Course):
    def __init__(self, library: Library, lessons: Lessons) -> None:
        from .scenes.fitting import SceneModel, SceneStudy, fingerprint, study_scene

        self.model_kind = SceneModel
        method = Method(cache_key(_code_version("scenes"), fingerprint()), SceneStudy, study_scene)
        super().__init__(library, lessons.scenes, method)

    def ingredients(self, name: str) -> list[Sequence[Recording]]:
        return [self.takes[name]]

    def fit(self, name: str, takes: Sequence[Recording]) -> Any:
        from .scenes.fitting import fit_scene

        return fit_scene(self.library.studies(takes))


class Enrolment:
    """Making one hashes the recordings and reads the cached models; it decodes nothing."""

    def __init__(self, lessons: Lessons, state_dir: Path) -> None:
        self.lessons = lessons
        self.library = Library(Cache(state_dir))
        self.events = EventCourse(self.library, lessons) if lessons.events else None
        self.scenes = SceneCourse(self.library, lessons) if lessons.scenes else None
        self._courses = [course for course in (self.events, self.scenes) if course]
        for course in self._courses:
            course.recall()

    @property
    def is_done(self) -> bool:
        return not any(course.missing() for course in self._courses)

    def learn(self, progress: Progress = no_progress, study_all: bool = False) -> None:
        """With `study_all`, recordings are studied even where their models are cached."""
        courses = [course for course in self._courses if study_all or course.missing()]
        recordings = [recording for course in courses for group in course.lists() for recording in group]
        total = len(recordings) + sum(len(course.missing()) for course in courses)
        for done, recording in enumerate(recordings):
            progress(done, total, recording.path.name)
            self.library.study(recording)
        for course in courses:
            course.recall()  # a recording that proved unusable changes the keys
        missing = [(course, name) for course in courses for name in course.missing()]
        for done, (course, name) in enumerate(missing, len(recordings)):
            progress(done, len(recordings) + len(missing), name)
            course.learn(name)

    def taught(self) -> Taught:
        """The result. Cache entries that it does not rest on are removed."""
        classes = [(course, name) for course in self._courses for name in course.takes]
        self.library.cache.prune(self.library.keys | {course.key(name) for course, name in classes})
        untaught = [
            f"{name!r} has no usable example, so it is not listened for. Record one."
            for course, name in classes
            if not course.takes[name]
        ]
        watches = self._watches(self.events.learnt()) if self.events else {}
        return Taught(
            watches=watches,
            encoders=self.events.encoders if self.events and watches else None,
            scenes=self.scenes.learnt() if self.scenes else {},
            problems=(*sorted(self.library.problems), *untaught),
        )

    def _watches(self, detectors: Mapping[str, Any]) -> dict[str, Any]:
        from .events.detector import Watch

        lessons = self.lessons.events
        return {
            name: Watch(detector, sensitivity=lessons[name].sensitivity, cooldown_s=lessons[name].cooldown_s)
            for name, detector in detectors.items()
        }


def _code_version(package: str) -> str:
    """A hash of the code that does the learning, so that no upgrade meets an older release's cache."""
    here = Path(__file__).parent
    digest = hashlib.sha256()
    for folder in (here.parent / "kernels", here, here / package):
        for source in sorted(folder.glob("*.py")):
            digest.update(source.read_bytes())
    return digest.hexdigest()
