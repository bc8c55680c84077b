"""Commands from the broker. They can pause, switch a class, set a sensitivity and mark, and nothing else."""

import math
import subprocess
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from ...commands import module_command
from ...errors import EarmarkError
from ...store.config.editing import set_enabled, set_sensitivity
from ...store.config.settings import Config
from ...store.history.words import parse_duration
from ..control import Control, apply_changes

_Work = Callable[[], str]  # returns its outcome, for people
_Report = Callable[[str], object]

_MAX_PAYLOAD = 40  # characters
_SWITCH = {"ON": True, "OFF": False}


class Commands:
    """`report` gets each outcome or error, in any thread. None quotes the command, which anyone may have sent."""

    def __init__(self, report: _Report) -> None:
        self._report = report
        self._pausing, self._teaching = _Worker(report), _Worker(report)  # so that a pause never waits for learning

    def take(self, config: Config, levels: Sequence[str], payload: str) -> None:
        """`levels` are those of the topic after `set/`."""
        try:
            work = _parse(config, levels, payload.strip() if len(payload) <= _MAX_PAYLOAD else "")
        except EarmarkError as error:
            self._report(str(error))
        else:
            (self._pausing if levels[-1] == "listening" else self._teaching).add(tuple(levels), work)


class _Worker:
    """Only the latest waiting command of each topic is kept, so a flood cannot pile up."""

    def __init__(self, report: _Report) -> None:
        self._report = report
        self._waiting: dict[tuple[str, ...], _Work] = {}
        self._changed = threading.Condition()
        threading.Thread(target=self._run, daemon=True).start()

    def add(self, key: tuple[str, ...], work: _Work) -> None:
        with self._changed:
            self._waiting.pop(key, None)
            self._waiting[key] = work
            self._changed.notify()

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting)
                work = self._waiting.pop(next(iter(self._waiting)))
            try:
                self._report(work())
            except (EarmarkError, OSError) as error:
                self._report(str(error))


def _parse(config: Config, levels: Sequence[str], payload: str) -> _Work:
    match levels:
        case ["listening"]:
            return partial(_pause, config.path, None, _pause_s(payload))
        case ["input", name, "listening"] if name in config.inputs:
            return partial(_pause, config.path, name, _pause_s(payload))
        case ["class", name, "enabled"] if name in config.classes:
            if payload not in _SWITCH:
                raise EarmarkError("A class's switch takes ON or OFF.")
            return partial(_edit, config.path, name, partial(set_enabled, enabled=_SWITCH[payload]))
        case ["class", name, "sensitivity"] if name in config.events:
            with suppress(ValueError):
                if 0 <= (value := float(payload)) <= 1:
                    return partial(_edit, config.path, name, partial(set_sensitivity, sensitivity=value))
            raise EarmarkError("A sensitivity is a number from 0 to 1.")
        case ["mark"]:
            if payload not in ("right", "wrong", "undo"):
                raise EarmarkError("A mark is right, wrong or undo.")
            return partial(_mark, config.path, payload)
    raise EarmarkError("There is no such command, class or input. Check the topic.")


def _pause_s(payload: str) -> float:
    if payload in _SWITCH:
        return 0 if _SWITCH[payload] else math.inf
    if not (duration_s := parse_duration(payload)):
        raise EarmarkError("Listening takes ON, OFF, or a time to pause for, such as 30m.")
    return duration_s


def _pause(config_path: Path, input_name: str | None, duration_s: float) -> str:
    Control(config_path).pause(duration_s, input_name)
    return f"{'Paused' if duration_s else 'Resumed'} {input_name or 'listening'}."


def _edit(config_path: Path, name: str, edit: Callable[[Path, str], None]) -> str:
    edit(config_path, name)
    return f"Changed {name}. {apply_changes(config_path, name)}"


def _mark(config_path: Path, verdict: str) -> str:
    """In a process of its own, since the audio libraries would more than double the bridge's memory for good."""
    command = [*module_command(f"{__package__}.marking"), str(config_path), verdict]
    done = subprocess.run(command, stdout=subprocess.PIPE, encoding="utf-8", errors="replace", check=False)
    return done.stdout.strip() or "Marking failed. See the bridge's log."
