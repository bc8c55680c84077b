"""The sound of an RTSP or HTTP stream, such as a camera's."""

from collections.abc import Sequence

from ...errors import ConfigError
from ...store.config.address import checked_url, without_secrets
from .child import ChildSource
from .feed import CAMERA_REMEDY, LOGIN_REFUSED

_REFUSED_RETRY_S = 60.0  # cameras lock out an address that keeps failing


class UrlSource(ChildSource):
    open_s = 20.0
    stall_s = 4.0  # Wi-Fi pauses, and TCP then delivers what was held up
    last_retry_s = 3.0
    remedy = CAMERA_REMEDY

    def __init__(self, url: str, verify_certificate: bool = True, channels: Sequence[int | None] = (None,)) -> None:
        try:
            url = checked_url(url)
        except ValueError as error:
            raise ConfigError(f"Cannot use the input: {error}") from None
        request = {"url": url, "verify_certificate": verify_certificate}
        super().__init__(f"{__package__}.stream", request, without_secrets(url), channels)

    def reopen(self) -> None:
        """Zeros come from a muted or gated microphone: connecting again would mend nothing, and lose audio."""

    def _fail(self, problem: str | None) -> None:
        if problem and LOGIN_REFUSED in problem:
            self._retry_s = _REFUSED_RETRY_S
        super()._fail(problem)
