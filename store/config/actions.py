"""The config's `actions:`, which `earmark actions` carries out."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from .classes import chosen_inputs
from .yaml_reader import Setting

DEAF = "(deaf)"  # `when: deaf`, in a form that no class can be named
MAX_ACTIONS = 100
MAX_FOR_S = 86400
MAX_TIMEOUT_S = 3600


@dataclass(frozen=True, slots=True, kw_only=True)
class Action:
    when: tuple[str, ...]  # names of classes, or DEAF
    inputs: tuple[str, ...] = ()  # empty means all
    for_s: float = 0.0
    notify: tuple[str, ...] = field(default=(), repr=False)  # Apprise URLs, which are secrets
    notify_file: Path | None = None  # more of them, one a line
    message: str | None = None
    run: tuple[str, ...] = field(default=(), repr=False)  # the program and its arguments
    timeout_s: float = 30.0
    line: int = field(default=0, compare=False)  # in the config


def read_actions(setting: Setting, classes: Collection[str], inputs: Collection[str]) -> tuple[Action, ...]:
    if len(items := setting.items()) > MAX_ACTIONS:
        setting.fail(f"there are more than the limit of {MAX_ACTIONS}. One `when` can list several names.")
    return tuple(_action(item, classes, inputs) for item in items)


def _action(setting: Setting, classes: Collection[str], inputs: Collection[str]) -> Action:
    keys = setting.section("when", "inputs", "for_s", "notify", "notify_file", "message", "run", "timeout_s")
    default = Action(when=())
    action = Action(
        when=_when(keys["when"], classes),
        inputs=chosen_inputs(keys["inputs"], inputs),
        for_s=keys["for_s"].number(default.for_s, 0, MAX_FOR_S),
        notify=tuple(item.parsed(_notification_url, "", may_be_url=True) for item in keys["notify"].items()),
        notify_file=keys["notify_file"].path() if keys["notify_file"] else None,
        message=keys["message"].text(may_be_url=True) or None,
        run=_command(keys["run"]),
        timeout_s=keys["timeout_s"].number(default.timeout_s, 0.1, MAX_TIMEOUT_S),
        line=setting.line,
    )
    if not (action.notify or action.notify_file or action.run):
        setting.fail("this action does nothing. Add `notify`, `notify_file` or `run`, lined up with `when`.")
    return action


def _when(setting: Setting, classes: Collection[str]) -> tuple[str, ...]:
    if not (names := setting.choices(["deaf", *classes], "event or scene")):
        setting.fail("an action needs `when:` with an event, a scene or `deaf`. Only its first line starts with `-`.")
    if "deaf" in names and any(name.casefold() == "deaf" for name in classes):
        setting.fail("`deaf` means the loss of hearing here, but a class has that name too. Rename the class.")
    return tuple(DEAF if name == "deaf" else name for name in names)


def _notification_url(text: str) -> str:
    if not re.match(r"[a-zA-Z][a-zA-Z0-9]*://", text):
        raise ValueError("expected a URL such as ntfy://my-topic. A file of URLs goes under `notify_file`.")
    return text


def _command(setting: Setting) -> tuple[str, ...]:
    if not (words := setting.words()):
        return ()
    if not words[0] or (len(words) == 1 and " " in words[0] and not setting.is_list):
        setting.fail("expected the program and each argument as a list, such as [/usr/local/bin/fan, 'on'].")
    return (str(setting.items()[0].path()) if "/" in words[0] else words[0], *words[1:])
