"""config.yaml: finding it, and turning it into frozen settings. Recordings are not opened here."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ...errors import ConfigError
from ...models.spec import EnrolmentSpec
from .. import paths
from ..yamnet_file import yamnet_path
from . import values
from .actions import PUBLIC_NTFY, Action, ntfy_server, read_actions
from .address import checked_url
from .classes import read_classes
from .yaml_reader import MAX_BYTES, Setting, read_settings

DEFAULT_ENDPOINT = "tcp://127.0.0.1:5559"
MAX_INPUTS = 16
MAX_CHANNELS = 32
MAX_ENCODERS = 8
MAX_HISTORY_S = 3600
MAX_KEEP_DAYS = 3650


@dataclass(frozen=True, slots=True, kw_only=True)
class Input:
    device: str | None = None  # part of its name; None is the system's default
    url: str | None = field(default=None, repr=False)  # may hold a password
    verify_certificate: bool = True  # of an rtsps or https stream
    channel: int | None = None  # from 1; None takes a healthy one


@dataclass(frozen=True, slots=True, kw_only=True)
class Keep:
    days: float = 90  # of history; 0 keeps none
    clips: bool = False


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
    controls: bool  # whether commands are taken from the broker


@dataclass(frozen=True, slots=True, kw_only=True)
class Web:
    host: str  # with the port, `web.listen`
    port: int
    ntfy_server: str = PUBLIC_NTFY


@dataclass(frozen=True, slots=True, kw_only=True)
class Config(EnrolmentSpec):
    """What to enrol (events, scenes, background, encoders) and everything else. All paths are absolute."""

    path: Path
    host: str
    inputs: Mapping[str | None, Input]  # by name. The one under `input:` is named None
    publish: Publish
    state_dir: Path
    history_s: float
    keep: Keep
    actions: tuple[Action, ...]
    mqtt: Mqtt
    web: Web

    @property
    def class_names(self) -> tuple[str, ...]:
        return *self.events, *self.scenes

    def classes_on(self, input_name: str | None) -> list[str]:
        """Those that are not restricted to other inputs, enabled or not. An input with no name has them all."""
        return [
            name for name, spec in self.classes.items() if not input_name or input_name in (spec.inputs or [input_name])
        ]

    def require_classes(self) -> None:
        if not self.class_names:
            raise ConfigError(f"{self.path} lists no events or scenes. Teach one with `earmark record`.")

    def pick_input(self, name: str | None) -> str | None:
        """The key in `inputs` that a user means. With only one input, the name may be left out."""
        names = [key for key in self.inputs if key]
        if not name and len(self.inputs) == 1:
            return next(iter(self.inputs))
        if not names:
            raise ConfigError(f"{self.path} has one input, with no name. Leave the name out.")
        if found := values.find_name(name or "", names):
            return found
        raise ConfigError(f"Name one of the inputs: {', '.join(names)}.")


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
        "inputs",
        "publish",
        "state_dir",
        "encoders",
        "history_s",
        "keep",
        "actions",
        "mqtt",
        "web",
    )
    inputs = _inputs(top["input"], top["inputs"])
    input_names = [name for name in inputs if name]
    events, scenes = read_classes(top["events"], top["scenes"], input_names)
    return Config(
        path=path,
        events=events,
        scenes=scenes,
        background=top["background"].paths(),
        encoders=_encoders(top["encoders"]),
        yamnet=yamnet_path(path),
        host=top["host"].parsed(values.host_name, os.uname().nodename),
        inputs=inputs,
        publish=_publish(top["publish"]),
        state_dir=top["state_dir"].path() if top["state_dir"] else paths.default_state_dir(path),
        history_s=top["history_s"].number(300, 0, MAX_HISTORY_S),
        keep=_keep(top["keep"]),
        actions=read_actions(top["actions"], [*events, *scenes], input_names),
        mqtt=_mqtt(top["mqtt"]),
        web=_web(top["web"]),
    )


def _web(setting: Setting) -> Web:
    keys = setting.section("listen", "ntfy_server")
    host, port = keys["listen"].parsed(values.listen_address, ("127.0.0.1", values.DEFAULT_WEB_PORT))
    return Web(host=host, port=port, ntfy_server=keys["ntfy_server"].parsed(ntfy_server, PUBLIC_NTFY, may_be_url=True))


def _encoders(setting: Setting) -> tuple[str | Path, ...] | None:
    encoders: list[str | Path] = ["builtin" if item.text() == "builtin" else item.path() for item in setting.items()]
    if len(encoders) > MAX_ENCODERS:
        setting.fail(f"there are more than the limit of {MAX_ENCODERS}. Remove some.")
    return tuple(dict.fromkeys(encoders)) or None


def _inputs(one: Setting, several: Setting) -> dict[str | None, Input]:
    if not (named := several.named(values.input_name, "hall: {device: USB}", {}, MAX_INPUTS)):
        return {None: _input(one)}
    if one:
        several.fail(f"`input:` is on line {one.line} too. Give that one a name here, and remove `input:`.")
    return {name: _input(setting) for name, setting in named.items()}


def _input(setting: Setting) -> Input:
    keys = setting.section("device", "url", "channel", "verify_certificate")
    if keys["device"] and keys["url"]:
        keys["url"].fail("an input has either `device` or `url`. Remove one, or list two inputs under `inputs:`.")
    return Input(
        device=keys["device"].parsed(values.device_name, None),
        url=keys["url"].parsed(checked_url, None, may_be_url=True),
        verify_certificate=keys["verify_certificate"].flag(default=True),
        channel=keys["channel"].parsed(lambda text: values.whole_number(text, "channel", MAX_CHANNELS), None),
    )


def _keep(setting: Setting) -> Keep:
    keys, default = setting.section("days", "clips"), Keep()
    keep = Keep(days=keys["days"].number(default.days, 0, MAX_KEEP_DAYS), clips=keys["clips"].flag(default.clips))
    if keep.clips and not keep.days:
        keys["clips"].fail("clips are part of the history, which `days: 0` turns off. Change one of the two.")
    return keep


def _publish(setting: Setting) -> Publish:
    keys = setting.section("endpoint", "remote")
    endpoint = keys["endpoint"].parsed(lambda text: values.local_endpoint(text, setting.file), DEFAULT_ENDPOINT)
    return Publish(endpoint=endpoint, remote=_remote(keys["remote"]) if keys["remote"] else None)


def _remote(setting: Setting) -> Remote:
    keys = setting.section("endpoint", "clients")
    return Remote(
        endpoint=keys["endpoint"].parsed(values.remote_endpoint, "tcp://*:5560"),
        clients=tuple(item.parsed(values.client_name, "") for item in keys["clients"].items()),
    )


def _mqtt(setting: Setting) -> Mqtt:
    keys = setting.section("host", "port", "credentials_file", "tls", "ca_file", "discovery_prefix", "controls")
    tls = keys["tls"].flag(default=bool(keys["ca_file"]))
    return Mqtt(
        host=keys["host"].parsed(values.broker_host, "localhost", may_be_url=True),
        port=keys["port"].parsed(values.port, 8883 if tls else 1883),
        credentials_file=keys["credentials_file"].path() if keys["credentials_file"] else None,
        tls=tls,
        ca_file=keys["ca_file"].path() if keys["ca_file"] else None,
        discovery_prefix=keys["discovery_prefix"].parsed(values.topic_prefix, "homeassistant"),
        controls=keys["controls"].flag(default=True),
    )
