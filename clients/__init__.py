"""Programs that talk to the daemon. `subscribe` is the one to use in your own."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..messages import Event, Scene, Status
    from .subscriber import Notice, Subscription, subscribe

__all__ = ["Event", "Notice", "Scene", "Status", "Subscription", "subscribe"]


def __getattr__(name: str) -> Any:
    """Imported on first use, since every command passes through this package."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from . import subscriber

    return getattr(subscriber, name)
