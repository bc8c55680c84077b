"""config.yaml: finding it, and turning it into frozen settings. Recordings are not opened here."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import ConfigError
from ..models.spec import EnrolmentSpec, EventSpec, SceneSpec
from . import config_values as values
from . import paths
from .config_yaml import MAX_BYTES, Setting, read_settings

DEFAULT_ENDPOINT = "tcp://127.0.0.1:5559"
MAX_CLASSES = 500
MAX_ENCODERS = 8
MAX_HISTORY_S = 3600
MAX_COOLDOWN_S = 86400


@dataclass(frozen=True, slots=True, kw_only=True)
class Input:
    device: str | None  # part of its name; None is the system's default
    url: str | None = field(repr=False)  # may hold a password
    verify_certificate: bool = True  # of an rtsps or https stream


@dataclass(frozen=True, slots=True, kw_only=True)
class Remote:
    endpoint: str
    clients: tuple[str, ...]  # names; their public keys are in secrets/clients/


@dataclass(frozen=True, slots=True, kw_only=True)
class Publish:
    endpoint: str
    remote: Remote | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Mqtt:
    host: str
    port: int
    credentials_file: Path | None
    tls: bool
    ca_file: Path | None
    discovery_prefix: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Web:
    """The two halves of `web.listen`."""

    host: str
    port: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Config(EnrolmentSpec):
    """What to enrol (events, scenes, background, encoders) and everything else. All paths are absolute."""

    path: Path
    host: str
    input: Input
    publish: Publish
    state_dir: Path
    history_s: float
    mqtt: Mqtt
    web: Web


def find_config(path: Path | None = None) -> Path:
    if named := path or os.environ.get("EARMARK_CONFIG"):
        return Path(os.path.expanduser(named)).absolute()  # noqa: PTH111
    places = (Path("config.yaml"), paths.user_config(), paths.SYSTEM_CONFIG)
    for place in places:
        try:
            if place.exists():
                return place.absolute()
        except PermissionError:
            if place == paths.SYSTEM_CONFIG:
                return place  # loading it says how to get access
    raise ConfigError(
        f"There is no config at ./{places[0]}, {places[1]} or {places[2]}. "
        f"Name one with -c, or start from the commented one: cp {paths.SHIPPED_CONFIG} ."
    )


def load_config(path: Path) -> Config:
    try:
        with path.open("rb") as file:
            return parse_config(file.read(MAX_BYTES + 1), path)
    except PermissionError:
        raise ConfigError(f"You may not read {path}. Join the group that owns it, then log in again.") from None
    except OSError as error:
        raise ConfigError(f"Cannot read the config {path}: {error.strerror}. Name the file with -c.") from None


def parse_config(text: str | bytes, path: Path) -> Config:
    """The config that `path` would hold with this text."""
    path = path.absolute()
    top = read_settings(text, path).section(
        "events",
        "scenes",
        "background",
        "host",
        "input",
        "publish",
        "state_dir",
        "encoders",
        "history_s",
        "mqtt",
        "web",
    )
    taken: dict[str, Setting] = {}
    events, scenes = _classes(top["events"], taken), _classes(top["scenes"], taken)
    listen = top["web"].section("listen")["listen"]
    web_host, web_port = listen.parsed(values.listen_address, ("127.0.0.1", values.DEFAULT_WEB_PORT))
    return Config(
        path=path,
        events={name: _event(setting) for name, setting in events.items()},
        scenes={name: _scene(setting) for name, setting in scenes.items()},
        background=top["background"].paths(),
        encoders=_encoders(top["encoders"]),
        host=top["host"].parsed(values.host_name, os.uname().nodename),
        input=_input(top["input"]),
        publish=_publish(top["publish"]),
        state_dir=top["state_dir"].path() if top["state_dir"] else paths.default_state_dir(path),
        history_s=top["history_s"].number(300, 0, MAX_HISTORY_S),
        mqtt=_mqtt(top["mqtt"]),
        web=Web(host=web_host, port=web_port),
    )


def check_class_name(name: str) -> str:
    """The name in NFC, as the config would hold it. Raises ConfigError if it is not allowed."""
    try:
        return values.class_name(name)
    except ValueError as error:
        raise ConfigError(f"Not a class name: {error}") from None


def _classes(section: Setting, taken: dict[str, Setting]) -> dict[str, Setting]:
    """Adds each class to `taken`, by its name in one case."""
    classes = {}
    for key, setting in section.entries(example="doorbell: {examples: [sounds/doorbell]}").items():
        try:
            name = values.class_name(key)
        except ValueError as error:
            Setting(None, section.file, section.name, setting.line).fail(str(error))
        if (twin := taken.setdefault(name.casefold(), setting)) is not setting:
            setting.fail(f"the name is taken by {twin.name} on line {twin.line}, ignoring case. Rename one of them.")
        if len(taken) > MAX_CLASSES:
            setting.fail(f"there are more classes than the limit of {MAX_CLASSES}. Remove some.")
        classes[name] = setting
    return classes


def _examples(setting: Setting) -> tuple[Path, ...]:
    if not (examples := setting.paths()):
        setting.fail("a class needs recordings. Add `examples: [sounds/FOLDER]`, indented under its name.")
    return examples


def _event(setting: Setting) -> EventSpec:
    keys = setting.section("examples", "counter_examples", "sensitivity", "cooldown_s")
    default = EventSpec(examples=())
    return EventSpec(
        examples=_examples(keys["examples"]),
        counter_examples=keys["counter_examples"].paths(),
        sensitivity=keys["sensitivity"].number(default.sensitivity, 0, 1),
        cooldown_s=keys["cooldown_s"].number(default.cooldown_s, 0, MAX_COOLDOWN_S),
    )


def _scene(setting: Setting) -> SceneSpec:
    return SceneSpec(examples=_examples(setting.section("examples")["examples"]))


def _encoders(setting: Setting) -> tuple[str | Path, ...]:
    encoders: list[str | Path] = ["builtin" if item.text() == "builtin" else item.path() for item in setting.items()]
    if len(encoders) > MAX_ENCODERS:
        setting.fail(f"there are more than the limit of {MAX_ENCODERS}. Remove some.")
    return tuple(dict.fromkeys(encoders)) or EnrolmentSpec().encoders


def _input(setting: Setting) -> Input:
    keys = setting.section("device", "url", "verify_certificate")
    if keys["device"] and keys["url"]:
        keys["url"].fail("a daemon hears one input. Remove either `device` or `url`.")
    return Input(
        device=keys["device"].text() or None,
        url=keys["url"].parsed(_stream_url, None),
        verify_certificate=keys["verify_certificate"].flag(default=True),
    )


def _stream_url(text: str) -> str:
    from .address import checked_url

    return checked_url(text)


def _publish(setting: Setting) -> Publish:
    keys = setting.section("endpoint", "remote")
    endpoint = keys["endpoint"].parsed(lambda text: values.local_endpoint(text, setting.file.parent), DEFAULT_ENDPOINT)
    return Publish(endpoint=endpoint, remote=_remote(keys["remote"]) if keys["remote"] else None)


def _remote(setting: Setting) -> Remote:
    keys = setting.section("endpoint", "clients")
    return Remote(
        endpoint=keys["endpoint"].parsed(values.remote_endpoint, "tcp://*:5560"),
        clients=tuple(item.parsed(values.client_name, "") for item in keys["clients"].items()),
    )


def _mqtt(setting: Setting) -> Mqtt:
    keys = setting.section("host", "port", "credentials_file", "tls", "ca_file", "discovery_prefix")
    tls = keys["tls"].flag(default=bool(keys["ca_file"]))
    return Mqtt(
        host=keys["host"].parsed(values.broker_host, "localhost"),
        port=keys["port"].parsed(values.port, 8883 if tls else 1883),
        credentials_file=keys["credentials_file"].path() if keys["credentials_file"] else None,
        tls=tls,
        ca_file=keys["ca_file"].path() if keys["ca_file"] else None,
        discovery_prefix=keys["discovery_prefix"].parsed(values.topic_prefix, "homeassistant"),
    )
