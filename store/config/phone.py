"""What the page's "Notify my phone" keeps: an ntfy topic and its switches. It can name no address or program.

Call the functions that change it inside `editing`.
"""

from pathlib import Path
from typing import Annotated

import msgspec
from msgspec.structs import replace

from ...errors import EarmarkError
from ..atomic import write_atomically
from ..paths import own_file, secrets_folder
from .settings import Config


class Phone(msgspec.Struct, frozen=True, kw_only=True):
    v: int = 1
    topic: Annotated[str, msgspec.Meta(pattern=r"\A[\w-]*\Z")] = ""  # whoever knows it can read the messages
    server: str = ""  # for which the topic was made; it is only compared with the config's
    on: tuple[str, ...] = ()  # names of classes, or DEAF


def phone_file(config_path: Path) -> Path:
    return secrets_folder(config_path) / own_file(config_path, "ntfy", ".json").name


def load_phone(config_path: Path) -> Phone:
    file = phone_file(config_path)
    try:
        return msgspec.json.decode(file.read_bytes(), type=Phone)
    except FileNotFoundError:
        return Phone()
    except OSError as error:
        raise EarmarkError(f"Cannot read {file}: {error.strerror}. Join the group that owns it.") from None
    except ValueError:
        raise EarmarkError(f'{file} is damaged. Delete it, and set up "Notify my phone" again.') from None


def save_phone(config_path: Path, phone: Phone) -> None:
    write_atomically(phone_file(config_path), msgspec.json.encode(phone))


def set_switch(config: Config, name: str, on: bool) -> bool:
    """Returns whether it was on."""
    phone = load_phone(config.path)
    if (was_on := name in phone.on) != on:
        save_phone(config.path, replace(phone, on=tuple(sorted({*phone.on} ^ {name}))))
    return was_on


def rename_switch(config: Config, old: str, new: str) -> None:
    set_switch(config, new, set_switch(config, old, on=False))
