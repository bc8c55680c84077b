"""The page's "Notify my phone": one random ntfy topic, and a switch for each class."""

import secrets
import threading
import time
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from ...errors import ConfigError, EarmarkError
from ...store.config import phone as stored
from ...store.config.actions import DEAF, PUBLIC_NTFY, Action
from ...store.config.editing import editing
from ...store.config.settings import Config
from ...store.sounds.class_edits import find_class
from ..web.access import is_loopback
from .conditions import Condition
from .content import shown_name
from .targets import Notification, targets_of

COOLDOWN_S = 60.0  # the public server takes 250 messages a day
DEAF_FOR_S = 300.0
_TEST_TIMEOUT_S = 10.0


def describe(config: Config) -> dict[str, Any]:
    """For the page. It holds no URL or program of the config's actions."""
    phone, server = stored.load_phone(config.path), config.web.ntfy_server
    topic, (scheme, host) = _topic(config, phone), server.split("://")
    return {
        "server": server,
        "is_public": host == PUBLIC_NTFY.split("://")[1],
        "topic": topic,
        "url": topic and f"{server}/{topic}",
        "app_url": topic and f"ntfy://{host}/{topic}{'?secure=false' if scheme == 'http' else ''}",
        "on": [name for name in (*config.class_names, DEAF) if name in phone.on],
        "cooldown_s": COOLDOWN_S,
        "others": [
            {"when": list(map(shown_name, action.when)), "services": [target.service for target in targets_of(action)]}
            for action in config.actions
        ],
    }


def make_topic(config_path: Path) -> None:
    """Unless there is one."""
    with editing(config_path) as config:
        if not _topic(config, phone := stored.load_phone(config.path)):
            topic = f"earmark-{secrets.token_hex(12)}"
            stored.save_phone(config.path, replace(phone, topic=topic, server=config.web.ntfy_server))


def retire(config_path: Path) -> bool:
    """Forgets the topic and keeps the switches. Returns whether there was one."""
    with editing(config_path) as config:
        if (phone := stored.load_phone(config.path)).topic:
            stored.save_phone(config.path, stored.Phone(on=phone.on))
        return bool(phone.topic)


def set_switch(config_path: Path, name: str, on: bool) -> None:
    with editing(config_path) as config:
        stored.set_switch(config, name if name == DEAF else find_class(config, name).name, on)


def send_test(config: Config) -> None:
    if not (topic := _topic(config, stored.load_phone(config.path))):
        raise ConfigError('There is no topic yet. Set up "Notify my phone" first.')
    action = Action(when=(), message="This is a test. Notifications reach this phone.", timeout_s=_TEST_TIMEOUT_S)
    try:
        notification = Notification(1, _url(config, topic))
        notification.perform(config, action, Condition(name="", time=time.time()), threading.Event())
    except EarmarkError as error:
        raise EarmarkError(f"The test through {config.web.ntfy_server} failed: {error}") from None


def actions(config: Config) -> tuple[Action, ...]:
    """One for each switch that is on, so that each has its own cooldown. Raises EarmarkError."""
    phone = stored.load_phone(config.path)
    if not (phone.topic and phone.on):
        return ()
    if not _topic(config, phone):
        raise EarmarkError('web.ntfy_server has changed, so the phone gets nothing. Set up "Notify my phone" again.')
    where = " ({input})" if len(config.inputs) > 1 else ""
    message = None if is_loopback(config.web) else f"Heard {{name}}{where} at {{time}}. {{link}}"
    return tuple(
        Action(
            when=(name,),
            for_s=DEAF_FOR_S if name == DEAF else 0.0,
            cooldown_s=COOLDOWN_S,
            notify=(_url(config, phone.topic),),
            message=None if name == DEAF else message,
        )
        for name in (*config.class_names, DEAF)
        if name in phone.on
    )


def _topic(config: Config, phone: stored.Phone) -> str | None:
    """A topic serves only the server to which the user agreed."""
    return phone.topic if phone.topic and phone.server == config.web.ntfy_server else None


def _url(config: Config, topic: str) -> str:
    """Without `mode`, Apprise takes a host that it cannot parse for a topic on the public server."""
    return f"{config.web.ntfy_server.replace('http', 'ntfy', 1)}/{topic}?mode=private&image=no"
