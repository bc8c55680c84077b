"""Who may use the page: a holder of the secret, who reached it under one of this machine's own names."""

import hmac
import ipaddress
import secrets
import socket
import subprocess
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlencode, urlsplit

from ...errors import EarmarkError
from ...store.atomic import write_atomically
from ...store.config.settings import Web
from ...store.paths import secrets_folder

# Home routers add one of these to a machine's name. Nobody on the internet can own a name under them.
_HOME_SUFFIXES = ("", ".local", ".lan", ".home", ".home.arpa", ".internal", ".localdomain")
_EVERY_ADDRESS = ("0.0.0.0", "::")
_SHORTEST_SECRET = 16


def secret_file(config_path: Path) -> Path:
    return secrets_folder(config_path) / "web"


def load_secret(config_path: Path, renew: bool = False) -> str:
    """Makes one if there is none."""
    file = secret_file(config_path)
    try:
        if renew or not file.exists():
            with suppress(FileExistsError):  # the service and its owner both made one; the first counts
                write_atomically(file, f"{secrets.token_urlsafe(24)}\n".encode(), overwrite=renew)
        secret = file.read_text(errors="replace").strip()
    except OSError as error:
        raise EarmarkError(f"Cannot use {file}: {error.strerror}. Join the group that owns its folder.") from None
    if len(secret) < _SHORTEST_SECRET:
        raise EarmarkError(f"The secret in {file} is too short. Make another: earmark web --new-secret")
    return secret


def is_secret(config_path: Path, offered: str) -> bool:
    """The file is read each time, so that a new secret shuts the old one out at once."""
    return hmac.compare_digest(offered.encode(), load_secret(config_path).encode())


def is_own_host(host_header: str, listen: Web) -> bool:
    """Any other name may be a stranger's, pointed at this machine so that their page can read ours."""
    try:
        name = (urlsplit(f"//{host_header}").hostname or "").removesuffix(".")
    except ValueError:
        return False
    hostname = socket.gethostname().lower()
    names = {"localhost", hostname, *(hostname.partition(".")[0] + suffix for suffix in _HOME_SUFFIXES)}
    return name in names or name == listen.host.lower() or _is_own_address(name)


def _is_own_address(text: str) -> bool:
    """Only an address of its own can be bound, so this follows DHCP without listing the interfaces."""
    try:
        address = ipaddress.ip_address(text)
        with socket.socket(socket.AF_INET if address.version == 4 else socket.AF_INET6, socket.SOCK_DGRAM) as probe:
            probe.bind((text, 0))
    except (ValueError, OSError):
        return False
    return not address.is_multicast


def addresses(listen: Web) -> list[str]:
    """The page's URLs, without the secret."""
    others = _network_addresses() if listen.host in _EVERY_ADDRESS else []
    return [detection_link(listen), *(f"http://{address}:{listen.port}/" for address in others)]


def detection_link(listen: Web, detection_id: str | None = None) -> str:
    """The page's first URL, which opens this detection. It has no secret: a browser remembers that for the address."""
    host = f"{socket.gethostname().partition('.')[0]}.local" if listen.host in _EVERY_ADDRESS else listen.host
    query = f"?{urlencode({'detection': detection_id})}" if detection_id else ""
    return f"http://{f'[{host}]' if ':' in host else host}:{listen.port}/{query}"


def is_loopback(listen: Web) -> bool:
    return listen.host in ("localhost", "::1") or listen.host.startswith("127.")


def _network_addresses() -> list[str]:
    """For phones that cannot resolve .local."""
    try:
        listed = subprocess.run(["hostname", "-I"], capture_output=True, text=True, check=False).stdout
    except OSError:
        return []
    return [address for address in listed.split() if ":" not in address]
