"""Warnings for a user who is teaching. Each costs a child process and a few seconds."""

from ...evaluation.new_take import class_warnings, take_warning
from ...store.config import Config, load_config
from ..control import Control, DaemonNotRunning
from .takes import Take


def warning_about(config: Config, name: str, take: Take) -> str | None:
    """Before it is saved: whether it is unlike the class's other takes, or like another class."""
    return None if take.kind == "background" else take_warning(config, take.kind, name, take.excerpt())


def warnings_without_daemon(config: Config, name: str) -> tuple[str, ...]:
    """After saving: what a running daemon would have said about the class."""
    try:
        Control(config.path).status()
    except DaemonNotRunning:
        return class_warnings(load_config(config.path), name)
    return ()
