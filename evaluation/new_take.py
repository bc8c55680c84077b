"""Warnings for a user who is teaching. They are worked out in a child process, so the caller stays small."""

import os
import pickle
import subprocess
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np

    from ..models.enrolment import Kind
    from ..store.config import Config

_LIMIT_S = 300


def take_warning(config: "Config", kind: "Kind", name: str, samples: "np.ndarray") -> str | None:
    """Whether 16 kHz mono samples that are not saved yet sound like another class, or unlike this one."""
    return _in_child("_take_warning", config, kind, name, samples) if config.events or config.scenes else None


def class_warnings(config: "Config", name: str) -> tuple[str, ...]:
    """Learn the config, and say which of this class's takes and corrections do not have their effect."""
    return _in_child("_class_warnings", config, name) or ()


def _in_child(function: str, *arguments: Any) -> Any:
    """None if it fails: advice must not keep a take from being saved, and enrolment reports its own failures."""
    command, request = [sys.executable, "-P", "-m", __name__], pickle.dumps((function, arguments))
    try:
        return pickle.loads(subprocess.run(command, input=request, capture_output=True, timeout=_LIMIT_S).stdout)
    except (OSError, EOFError, pickle.UnpicklingError, subprocess.TimeoutExpired):
        return None


def _take_warning(config: "Config", kind: "Kind", name: str, samples: "np.ndarray") -> str | None:
    from ..models.trial import scene_shares, try_out
    from ..store.cache import Cache
    from ..store.enrolment import Enrolment

    enrolment = Enrolment(config, Cache(config.state_dir))
    enrolment.find()
    if name in {*config.events, *config.scenes} - enrolment.model_set().versions.keys():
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


def _class_warnings(config: "Config", name: str) -> tuple[str, ...]:
    from ..store.enrolment import enrol

    return enrol(config, config.state_dir).warnings.get(name, ())


if __name__ == "__main__":
    os.nice(10)
    function, arguments = pickle.load(sys.stdin.buffer)
    pickle.dump(globals()[function](*arguments), sys.stdout.buffer)
