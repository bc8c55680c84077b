"""The config's `events:` and `scenes:`."""

from collections.abc import Collection
from pathlib import Path

from ...errors import ConfigError
from ...models.spec import EventSpec, SceneSpec
from . import values
from .yaml_reader import Setting

MAX_CLASSES = 500
MAX_COOLDOWN_S = 86400
_MAX_LABEL_PARTS = 5


def read_classes(
    events: Setting, scenes: Setting, inputs: Collection[str]
) -> tuple[dict[str, EventSpec], dict[str, SceneSpec]]:
    """`inputs` are the names under `inputs:`."""
    taken: dict[str, Setting] = {}
    named = [
        section.named(values.class_name, "doorbell: {examples: [sounds/doorbell]}", taken, MAX_CLASSES)
        for section in (events, scenes)
    ]
    return (
        {name: _event(setting, inputs) for name, setting in named[0].items()},
        {name: _scene(setting, inputs) for name, setting in named[1].items()},
    )


def chosen_inputs(setting: Setting, inputs: Collection[str]) -> tuple[str, ...]:
    """Empty means all."""
    if setting.items() and not inputs:
        setting.fail("no input has a name. List them under a top-level `inputs:`, or remove this line.")
    return setting.choices(inputs, "input")


def _examples(setting: Setting) -> tuple[Path, ...]:
    if not (examples := setting.paths()):
        setting.fail("a class needs recordings. Add `examples: [sounds/FOLDER]`, indented under its name.")
    return examples


def _labels(items: list[Setting]) -> tuple[str, ...]:
    """Many labels hold commas, at which YAML splits `[Baby cry, infant cry]`: such entries are joined again."""
    if not items:
        return ()
    from ...models.events.audioset import LABELS, resolve_label

    labels, known = [], {label.casefold() for label in LABELS}
    while items:
        spans = [", ".join(item.text() for item in items[: n + 1]) for n in range(min(len(items), _MAX_LABEL_PARTS))]
        last = max((n for n, span in enumerate(spans) if span.casefold() in known), default=0)
        try:
            labels.append(resolve_label(spans[last]))
        except ConfigError as error:
            items[0].fail(str(error))
        items = items[last + 1 :]
    return tuple(dict.fromkeys(labels))


def _event(setting: Setting, inputs: Collection[str]) -> EventSpec:
    keys = setting.section("examples", "label", "counter_examples", "sensitivity", "cooldown_s", "inputs", "enabled")
    default = EventSpec(examples=())
    labels = _labels(keys["label"].items())
    return EventSpec(
        examples=keys["examples"].paths() if labels else _examples(keys["examples"]),
        labels=labels,
        counter_examples=keys["counter_examples"].paths(),
        sensitivity=keys["sensitivity"].number(default.sensitivity, 0, 1),
        cooldown_s=keys["cooldown_s"].number(default.cooldown_s, 0, MAX_COOLDOWN_S),
        inputs=chosen_inputs(keys["inputs"], inputs),
        enabled=keys["enabled"].flag(default=True),
    )


def _scene(setting: Setting, inputs: Collection[str]) -> SceneSpec:
    keys = setting.section("examples", "inputs", "enabled")
    return SceneSpec(
        examples=_examples(keys["examples"]),
        inputs=chosen_inputs(keys["inputs"], inputs),
        enabled=keys["enabled"].flag(default=True),
    )
