"""A microphone, found by name."""

import json
import subprocess
from collections.abc import Sequence

from ...commands import module_command
from ...errors import EarmarkError
from .child import ChildSource
from .devices import Device, without_card_number

_MODULE = f"{__package__}.portaudio"


class Microphone(ChildSource):
    open_s = 8.0
    remedy = "Plug it in again or restart the sound server. `earmark doctor` can tell more."

    def __init__(self, wanted: str | None, channels: Sequence[int | None] = (None,)) -> None:
        """`wanted` is part of its name; None is the system's default."""
        request = {"wanted": wanted, "highest_channel": max(channel or 1 for channel in channels)}
        super().__init__(_MODULE, request, f"the input {wanted!r}" if wanted else "the default input", channels)

    def on_audio(self, name: str) -> None:
        self.name = f"the input {name!r}"
        self.request["pinned"] = without_card_number(name)


def list_devices() -> list[Device]:
    """Raises EarmarkError if PortAudio is missing or hangs."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(module_command(_MODULE), bufsize=0, **pipes) as child:  # type: ignore[call-overload]
        child.stdin.write(b'{"list": true}\n')
        try:
            child.wait(Microphone.open_s)
        except subprocess.TimeoutExpired:
            child.kill()
            raise EarmarkError("The sound system does not answer. Restart the sound server.") from None
        report = json.loads(child.stdout.readline() or '{"problem": "PortAudio crashed. Check ~/.asoundrc."}')
    if "problem" in report:
        raise EarmarkError(report["problem"])
    return [Device(*fields) for fields in report["devices"]]
