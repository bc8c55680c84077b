"""Opening one connection to the broker, and saying why it failed."""

import socket
import ssl
from pathlib import Path

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from ...errors import ConfigError, EarmarkError
from ...store.config.settings import Mqtt

KEEPALIVE_S = 10  # the broker declares a silent bridge offline after one and a half times this
_CREDENTIALS_FORM = "the user name alone on its first line and the password alone on its second"


def read_credentials(path: Path) -> tuple[str, str]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            lines = [line.strip() for line in file.read(4096).split("\n") if line.strip()]
    except OSError as error:
        raise ConfigError(
            f"Cannot read mqtt.credentials_file {path}: {error.strerror}. It must hold {_CREDENTIALS_FORM}."
        ) from None
    except UnicodeError:
        raise ConfigError(f"mqtt.credentials_file {path} is not UTF-8 text. Save it as UTF-8.") from None
    if len(lines) != 2:
        raise ConfigError(f"mqtt.credentials_file {path} must hold two lines: {_CREDENTIALS_FORM}.")
    return lines[0], lines[1]


def _tls_context(ca_file: Path | None) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        cause = "it holds no certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise ConfigError(f"Cannot use mqtt.ca_file {ca_file}: {cause}. Name the broker's CA, in PEM form.") from None
    # From Python 3.13 this flag refuses the home-made CAs of most Mosquitto guides, for a missing extension.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


def new_client(settings: Mqtt, client_id: str) -> Client:
    """A client for one connection only: a reconnecting one would resend its old events, however stale."""
    client = Client(CallbackAPIVersion.VERSION2, client_id, reconnect_on_failure=False)
    if settings.credentials_file:
        client.username_pw_set(*read_credentials(settings.credentials_file))
    if settings.tls:
        client.tls_set_context(_tls_context(settings.ca_file))
    return client


def connect(client: Client, settings: Mqtt) -> None:
    """Blocks until the socket is open. The broker's answer comes later, to the client's callbacks."""
    try:
        client.connect(settings.host, settings.port, KEEPALIVE_S)
    except ssl.SSLCertVerificationError as error:
        raise EarmarkError(
            f"The certificate of {describe(settings)} is not trusted: {error.verify_message.rstrip('.')}. "
            "Set mqtt.ca_file to the CA that signed it, and mqtt.host to a name that it holds."
        ) from None
    except (socket.gaierror, UnicodeError):
        raise EarmarkError(f"Cannot find {describe(settings)}. Check mqtt.host and the network.") from None
    except (ssl.SSLError, ConnectionResetError):
        raise EarmarkError(dropped(settings)) from None
    except OSError as error:
        raise EarmarkError(
            f"Cannot reach {describe(settings)}: {error.strerror or error}. "
            "Check that it runs, and mqtt.host and mqtt.port."
        ) from None
    client.loop_start()


def describe(settings: Mqtt) -> str:
    return f"the broker at {settings.host} port {settings.port}"


def dropped(settings: Mqtt) -> str:
    return f"There is no MQTT answer from {describe(settings)}. Check that mqtt.port and mqtt.tls suit it."


def refused(settings: Mqtt, reason: ReasonCode) -> str:
    file = settings.credentials_file or "a file, named by mqtt.credentials_file,"
    login = reason.getName() in ("Not authorized", "Bad user name or password")
    remedy = f"It needs a login: {file} must hold {_CREDENTIALS_FORM}." if login else "See the broker's log."
    return f"Refused by {describe(settings)}: {reason}. {remedy}"
