"""Hear a household's own sounds and scenes, taught from a few recordings. Start with `Detector`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import ConfigError, EarmarkError, RecordingError

if TYPE_CHECKING:
    from .daemon.messages import Event, Scene
    from .detector import Detector, Stream

__all__ = ["ConfigError", "Detector", "EarmarkError", "Event", "RecordingError", "Scene", "Stream"]
_MODULES = {"Detector": ".detector", "Stream": ".detector", "Event": ".daemon.messages", "Scene": ".daemon.messages"}


def __getattr__(name: str) -> Any:
    """Imported on first use, since every command passes through this package."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name], __name__), name)


def __dir__() -> list[str]:
    return __all__
