"""The config's `actions:`, which `earmark actions` carries out."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from .classes import chosen_inputs
from .values import whole_number
from .yaml_reader import Setting

DEAF = "(deaf)"  # `when: deaf`, in a form that no class can be named
PUBLIC_NTFY = "https://ntfy.sh"
MAX_ACTIONS = 100
MAX_COUNT = 1000
MAX_FOR_S = 86400
MAX_PERIOD_S = 31 * 86400
MAX_TIMEOUT_S = 3600

_KEYS = (
    *("when", "inputs", "for_s", "at", "count", "within_s", "cooldown_s", "hours"),
    *("notify", "notify_file", "message", "attach", "run", "timeout_s"),
)
_CLOCK = r"([01]?[0-9]|2[0-3]|24(?=:00)):([0-5][0-9])"


@dataclass(frozen=True, slots=True, kw_only=True)
class Action:
    when: tuple[str, ...]  # names of classes, or DEAF
    inputs: tuple[str, ...] = ()  # empty means all
    for_s: float = 0.0
    at_end: bool = False
    count: int = 1
    within_s: float = 0.0
    cooldown_s: float = 0.0
    hours: tuple[int, int] | None = None  # from and until, in minutes after local midnight
    notify: tuple[str, ...] = field(default=(), repr=False)  # Apprise URLs, which are secrets
    notify_file: Path | None = None  # more of them, one a line
    message: str | None = None
    attach: bool = False
    run: tuple[str, ...] = field(default=(), repr=False)  # the program and its arguments
    timeout_s: float = 30.0
    line: int = field(default=0, compare=False)  # in the config; 0 for a switch on the page


def read_actions(setting: Setting, classes: Collection[str], inputs: Collection[str]) -> tuple[Action, ...]:
    if len(items := setting.items()) > MAX_ACTIONS:
        setting.fail(f"there are more than the limit of {MAX_ACTIONS}. One `when` can list several names.")
    return tuple(_action(item, classes, inputs) for item in items)


def ntfy_server(text: str) -> str:
    """Raises ValueError. ntfy cannot be served under a path."""
    if not re.fullmatch(r"https?://([a-z0-9.-]+|\[[0-9a-f:]+\])(:[0-9]{1,5})?/?", text.lower()):
        raise ValueError("expected a server's address with no topic or login, such as https://ntfy.example.org.")
    return text.lower().removesuffix("/")


def _action(setting: Setting, classes: Collection[str], inputs: Collection[str]) -> Action:
    keys, default = setting.section(*_KEYS), Action(when=())
    action = Action(
        when=_when(keys["when"], classes),
        inputs=chosen_inputs(keys["inputs"], inputs),
        for_s=keys["for_s"].number(default.for_s, 0, MAX_FOR_S),
        at_end=keys["at"].parsed(_is_end, default.at_end),
        count=keys["count"].parsed(lambda text: whole_number(text, "count", MAX_COUNT), default.count),
        within_s=keys["within_s"].number(default.within_s, 0.1, MAX_PERIOD_S),
        cooldown_s=keys["cooldown_s"].number(default.cooldown_s, 0, MAX_PERIOD_S),
        hours=keys["hours"].parsed(_hours, None),
        notify=tuple(item.parsed(_notification_url, "", may_be_url=True) for item in keys["notify"].items()),
        notify_file=keys["notify_file"].path() if keys["notify_file"] else None,
        message=keys["message"].text(may_be_url=True) or None,
        attach=keys["attach"].flag(default.attach),
        run=_command(keys["run"]),
        timeout_s=keys["timeout_s"].number(default.timeout_s, 0.1, MAX_TIMEOUT_S),
        line=setting.line,
    )
    if not (action.notify or action.notify_file or action.run):
        setting.fail("this action does nothing. Add `notify`, `notify_file` or `run`, lined up with `when`.")
    if action.count > 1 and not action.within_s:
        keys["count"].fail("in what time? Add `within_s`, such as `within_s: 60`.")
    if action.within_s and not keys["count"]:
        keys["within_s"].fail("how many in that time? Add `count`, such as `count: 3`.")
    if action.attach and not (action.notify or action.notify_file):
        keys["attach"].fail("only a notification can carry the sound. Add `notify` or `notify_file`, or remove this.")
    return action


def _when(setting: Setting, classes: Collection[str]) -> tuple[str, ...]:
    if not (names := setting.choices(["deaf", *classes], "event or scene")):
        setting.fail("an action needs `when:` with an event, a scene or `deaf`. Only its first line starts with `-`.")
    if "deaf" in names and any(name.casefold() == "deaf" for name in classes):
        setting.fail("`deaf` means the loss of hearing here, but a class has that name too. Rename the class.")
    return tuple(DEAF if name == "deaf" else name for name in names)


def _is_end(text: str) -> bool:
    if text.lower() not in ("start", "end"):
        raise ValueError(f"expected start or end, not {text!r}. Times of day go under `hours`.")
    return text.lower() == "end"


def _hours(text: str) -> tuple[int, int]:
    if not (found := re.fullmatch(rf"{_CLOCK}\s*[-–—]\s*{_CLOCK}", text)):
        raise ValueError(f'expected two times on a 24-hour clock, such as "22:00-07:00", not {text!r}.')
    start, stop = (60 * int(found[group]) + int(found[group + 1]) for group in (1, 3))
    if stop in (start, start - 24 * 60):
        raise ValueError("it starts and stops at the same time. For the whole day, remove this line.")
    return start, stop


def _notification_url(text: str) -> str:
    if not re.match(r"[a-zA-Z][a-zA-Z0-9]*://", text):
        raise ValueError("expected a URL such as json://HOST/PATH. A file of URLs goes under `notify_file`.")
    return text


def _command(setting: Setting) -> tuple[str, ...]:
    if not (words := setting.words()):
        return ()
    if not words[0] or (len(words) == 1 and " " in words[0] and not setting.is_list):
        setting.fail("expected the program and each argument as a list, such as [/usr/local/bin/fan, 'on'].")
    return (str(setting.items()[0].path()) if "/" in words[0] else words[0], *words[1:])
