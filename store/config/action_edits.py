"""Edits of `actions:` that follow a class. They change which names an action has, and never what it does."""

from typing import Any

import msgspec

from .editing import as_list
from .values import find_name
from .yaml_edit import Keys, value_at, with_value, without_key


class DetachedAction(msgspec.Struct, frozen=True):
    """An action that a class was taken out of."""

    settings: dict[str, Any]  # all but `when`
    was_shared: bool  # with other names, which it went on serving


def with_class_renamed(text: str, old: str, new: str) -> str:
    for keys, action in _actions(text):
        when = action["when"]
        for place, name in [([n], one) for n, one in enumerate(when)] if isinstance(when, list) else [([], when)]:
            if find_name(name or "", [old]):
                text = with_value(text, [*keys, "when", *place], new)
    return text


def without_class(text: str, name: str) -> tuple[str, list[DetachedAction]]:
    """An action that names nothing else goes too."""
    detached, unused = [], []
    for keys, action in _actions(text):
        others = [one for one in as_list(action["when"]) if not find_name(one, [name])]
        if others != as_list(action["when"]):
            detached.append(DetachedAction(_settings(action), was_shared=bool(others)))
            if others:
                text = with_value(text, [*keys, "when"], others)
            else:
                unused.append(action)
    if unused:
        kept = [action for _, action in _actions(text) if action not in unused]
        is_list = isinstance(value_at(text, ["actions"]), list)
        text = with_value(text, ["actions"], kept) if is_list else without_key(text, ["actions"])
    return text, detached


def with_class_attached(text: str, name: str, detached: list[DetachedAction]) -> str:
    for one in detached:
        actions = _actions(text)
        alike = [(keys, as_list(action["when"])) for keys, action in actions if _settings(action) == one.settings]
        if any(find_name(name, when) for _, when in alike):
            continue
        if alike and one.was_shared:
            text = with_value(text, [*alike[0][0], "when"], [*alike[0][1], name])
        else:
            text = with_value(text, ["actions"], [*(action for _, action in actions), {"when": name} | one.settings])
    return text


def _actions(text: str) -> list[tuple[Keys, dict[str, Any]]]:
    """Where each is, and what it holds. A bare action stands for a list of one."""
    actions = value_at(text, ["actions"]) or []
    if isinstance(actions, dict):
        return [(["actions"], actions)]
    return [(["actions", n], action) for n, action in enumerate(actions) if action]


def _settings(action: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in action.items() if key != "when"}
