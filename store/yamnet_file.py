"""YAMNet's file, which earmark does not ship: where it is kept, and fetching it."""

import os
from pathlib import Path

from . import paths

_NAME = "yamnet.tflite"


def download_path(config_path: Path | None) -> Path:
    """Where `earmark download` keeps it: beside the service's config, or else in the user's data folder."""
    if named := os.environ.get("EARMARK_YAMNET"):
        return Path(os.path.expanduser(named)).absolute()  # noqa: PTH111
    if config_path and config_path.resolve() == paths.SYSTEM_CONFIG.resolve():
        return paths.SYSTEM_CONFIG.with_name(_NAME)
    return paths.base_folder("XDG_DATA_HOME", "~/.local/share") / "earmark" / _NAME


def yamnet_path(config_path: Path | None = None) -> Path:
    """Where to read it. A user who has no copy shares the service's."""
    own, shared = download_path(config_path), paths.SYSTEM_CONFIG.with_name(_NAME)
    if not os.environ.get("EARMARK_YAMNET") and not os.access(own, os.F_OK) and os.access(shared, os.R_OK):
        return shared
    return own
