"""Warnings for a user who is teaching. They are worked out in a child process, so the caller stays small."""

import pickle
import subprocess
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ...commands import give_way, module_command
from ...store.config.settings import Config, load_config
from ..control import Control, DaemonNotRunning

if TYPE_CHECKING:
    import numpy as np

    from ...models.enrolment import Kind
    from .takes import Take

_LIMIT_S = 300
_SURE_LABEL = 0.99  # a confidence


def warning_about(config: Config, name: str, take: "Take") -> str | None:
    """Before it is saved: whether it is unlike the class's other takes, or like another class."""
    if take.kind == "background" or not (config.events or config.scenes):
        return None
    return _in_child("_take_warning", config, take.kind, name, take.excerpt())


def conflict_with(config: Config, name: str, detections: Sequence[tuple["np.ndarray", float]]) -> str | None:
    """Before detections, each given as audio and confidence, are marked wrong: whether that may silence the class."""
    if not (spec := config.events.get(name)) or not detections:
        return None
    if spec.labels and max(confidence for _, confidence in detections) >= _SURE_LABEL:
        likeness = "sounds just like the real thing"
    elif spec.examples and _in_child("_resembles_takes", config, name, [samples for samples, _ in detections]):
        likeness = "is as like the takes as they are like each other"
    else:
        return None
    return (
        f"This {likeness}, so marking it wrong may silence a real {name!r} too. "
        "If it is another sound, say what it was: it then has a class of its own, and is still reported."
    )


def warnings_without_daemon(config: Config, name: str) -> tuple[str, ...]:
    """After saving: what a running daemon would have said about the class."""
    try:
        Control(config.path).status()
    except DaemonNotRunning:
        return _in_child("_class_warnings", load_config(config.path), name) or ()
    return ()


def _in_child(function: str, *arguments: Any) -> Any:
    """None if it fails: advice must not keep a take from being saved, and enrolment reports its own failures."""
    command, request = module_command(__name__), pickle.dumps((function, arguments))
    try:
        return pickle.loads(subprocess.run(command, input=request, capture_output=True, timeout=_LIMIT_S).stdout)
    except (OSError, EOFError, pickle.UnpicklingError, subprocess.TimeoutExpired):
        return None


def _take_warning(config: Config, kind: "Kind", name: str, samples: "np.ndarray") -> str | None:
    from ...models.trial import scene_shares, try_out
    from ...store.enrolment.cache import Cache
    from ...store.enrolment.engine import Enrolment

    enrolment = Enrolment(config, Cache(config.state_dir))
    enrolment.find()
    if name in {*config.class_names} - enrolment.model_set().versions.keys():
        enrolment.run()
    model_set = enrolment.model_set()
    model_set = model_set.only(model_set.events if kind == "event" else model_set.scenes)
    if kind == "event":
        heard = [other for other, trial in try_out(model_set, [samples]).items() if trial.starts]
    else:
        heard = [other for other, share in scene_shares(model_set, samples).items() if share > 0.5]
    if other := next((other for other in heard if other != name and other in model_set.versions), None):
        return f"It sounds like {other!r}. If it is that sound, add it there instead."
    if name in (*model_set.events, *model_set.scenes) and name not in heard:
        return f"It is unlike the other takes of {name!r}. Keep it only if it should count as {name!r} too."
    return None


def _resembles_takes(config: Config, name: str, clips: list["np.ndarray"]) -> bool:
    from ...models.enrolment import Learners
    from ...store.enrolment.cache import Cache
    from ...store.enrolment.catalogue import Catalogue
    from ...store.enrolment.features import FeatureStore

    learners, cache = Learners(config), Cache(config.state_dir)
    catalogue = Catalogue(learners, cache)
    takes = catalogue.usable(catalogue.find(config.events[name].examples, "event", "take")).recordings
    counters = ([learners.events.extractor("counter_example").extract(samples)] for samples in clips)
    return bool(takes) and any(learners.events.resemblances(FeatureStore(learners, cache).sequence(takes), counters))


def _class_warnings(config: Config, name: str) -> tuple[str, ...]:
    from ...store.enrolment.engine import enrol

    model_set = enrol(config, config.state_dir)
    return (*model_set.yamnet_problems, *model_set.warnings.get(name, ()))


if __name__ == "__main__":
    give_way()
    function, arguments = pickle.load(sys.stdin.buffer)
    pickle.dump(globals()[function](*arguments), sys.stdout.buffer)
