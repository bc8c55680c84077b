"""Hear a household's own sounds and scenes, taught from a few recordings. Start with `Detector`."""

from .errors import ConfigError, EarmarkError, RecordingError

TYPE_CHECKING = False  # `typing` alone would take most of the time of this import
if TYPE_CHECKING:
    from .detector import Detector, Stream
    from .messages import Event, Scene

__all__ = ["ConfigError", "Detector", "EarmarkError", "Event", "RecordingError", "Scene", "Stream"]
_MODULES = {"Detector": ".detector", "Stream": ".detector", "Event": ".messages", "Scene": ".messages"}


def __getattr__(name: str) -> object:
    """Imported on first use, since every command passes through this package."""
    from importlib import import_module

    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name], __name__), name)


def __dir__() -> list[str]:
    return __all__
