"""Where things live. Every function takes the path of the config, which stands for one daemon."""

import hashlib
import os
import stat
from pathlib import Path

from ..errors import EarmarkError

SYSTEM_CONFIG = Path("/var/lib/earmark/config.yaml")
SYSTEM_RUNTIME = Path("/run/earmark")
SHIPPED_CONFIG = Path(__file__).parents[1] / "config.yaml"


def user_config() -> Path:
    return base_folder("XDG_CONFIG_HOME", "~/.config") / "earmark/config.yaml"


def home_folder(config_path: Path) -> Path:
    """The config's folder. For a symlinked config it is the target's, unless `sounds/` is only beside the link."""
    if not os.path.islink(config_path):  # noqa: PTH114 - unlike Path's method, it never raises
        return config_path.parent
    return max(config_path.resolve().parent, config_path.parent, key=lambda folder: _depth(folder, Path("sounds")))


def beside(config_path: Path, entry: str) -> Path:
    """A path as the config means it: from `home_folder`, unless it exists only at the other end of a symlink."""
    path = Path(os.path.expanduser(entry))  # noqa: PTH111 - `~name` may be a plain file name
    if not os.path.islink(config_path):  # noqa: PTH114
        return config_path.parent / path
    folders = home_folder(config_path), config_path.resolve().parent, config_path.parent
    return max(folders, key=lambda folder: _depth(folder, path)) / path


def sounds_folder(config_path: Path) -> Path:
    return home_folder(config_path) / "sounds"


def secrets_folder(config_path: Path) -> Path:
    return beside(config_path, "secrets")


def own_file(config_path: Path, stem: str, suffix: str) -> Path:
    """A file beside the config. Configs that share a folder have one each."""
    config = config_path.resolve()
    return config.with_name(f"{stem}{suffix}" if config.name == "config.yaml" else f"{stem}-{config.name}{suffix}")


def default_state_dir(config_path: Path) -> Path:
    """One folder for each config, so that pruning one's cache spares the others'."""
    cache = os.environ.get("CACHE_DIRECTORY") or base_folder("XDG_CACHE_HOME", "~/.cache") / "earmark"
    return Path(cache) / _short_name(config_path)


def runtime_folder(config_path: Path) -> Path:
    """The folder of the control socket and its lock, created if it is missing."""
    if config_path.resolve() == SYSTEM_CONFIG.resolve() and SYSTEM_RUNTIME.is_dir():
        return SYSTEM_RUNTIME
    # cron and `su` leave XDG_RUNTIME_DIR unset or wrong, and must still find the user's daemon.
    uid = os.getuid()
    bases = (Path(base) for base in (os.environ.get("XDG_RUNTIME_DIR"), f"/run/user/{uid}") if base)
    own = next((base for base in bases if os.access(base, os.W_OK) and base.stat().st_uid == uid), None)
    folder = own / "earmark" if own else Path(f"/tmp/earmark-{uid}")
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise EarmarkError(
            f"Cannot create {folder}: {error.strerror}. Set XDG_RUNTIME_DIR to your own folder."
        ) from None
    found = folder.lstat()
    if found.st_uid != uid or not stat.S_ISDIR(found.st_mode):
        raise EarmarkError(f"{folder} is not a folder of yours. Remove it, or set XDG_RUNTIME_DIR to your own folder.")
    return folder


def control_socket(config_path: Path) -> Path:
    return runtime_folder(config_path) / f"{_short_name(config_path)}.sock"


def _depth(folder: Path, path: Path) -> int:
    """How many of the path's leading parts exist in the folder. The rest may be a glob, or not yet made."""
    return sum(os.path.exists(folder / part) for part in (path, *path.parents[:-1]))  # noqa: PTH110


def _short_name(config_path: Path) -> str:
    return hashlib.sha256(bytes(config_path.resolve())).hexdigest()[:12]


def base_folder(variable: str, default: str) -> Path:
    # Unlike Path.expanduser, this does not raise for an account that has no home.
    return Path(os.environ.get(variable) or os.path.expanduser(default))  # noqa: PTH111
