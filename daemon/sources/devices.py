"""Choosing an audio input by name, and saying why it cannot be had."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ...errors import EarmarkError


class Device(NamedTuple):
    name: str
    number: int  # PortAudio's
    channels: int
    rate: int
    default: bool

    @property
    def config_name(self) -> str:
        """The name less the card's number, which changes when it is plugged in again."""
        return without_card_number(self.name)

    @property
    def hardware(self) -> bool:
        return "(hw:" in self.name


def without_card_number(name: str) -> str:
    return re.sub(r" \(hw:\d+,\d+\)$", "", name)


def pick_device(devices: Sequence[Device], wanted: str | None, pinned: str | None = None) -> Device:
    """`pinned` is the config name of the device that was in use: no other may take its place."""
    part = (wanted or "").casefold()
    matching = [device for device in devices if part in device.name.casefold()]
    if pinned:
        found = [device for device in matching if device.config_name == pinned]
    elif wanted:
        found = [device for device in matching if device.config_name.casefold() == part] or matching
    else:
        found = [device for device in devices if device.default]
    if len(found) == 1:
        return found[0]
    if found:
        raise EarmarkError(
            f"{len(found)} inputs match {wanted or pinned!r}. Set input.device to one of: {_names(found)}."
        )
    raise EarmarkError(hidden_card(pinned or wanted or "") or _absence(devices, wanted, pinned))


def hidden_card(wanted: str, root: Path = Path("/")) -> str | None:
    """PortAudio does not list a card that it cannot open. This says why, if the kernel knows one of that name."""
    for pcm in sorted(root.glob("proc/asound/card[0-9]*/pcm*c")):
        card, device = pcm.parent.name.removeprefix("card"), pcm.name[3:-1]
        try:
            card_name = re.findall(rf"(?m)^ *{card} \[.*?\]: .*? - (.*)$", (pcm.parents[1] / "cards").read_text())[0]
            pcm_name = re.findall(r"(?m)^name: (.*)$", (pcm / "info").read_text())[0]
            owners = re.findall(r"owner_pid *: (\d+)", (pcm / "sub0/status").read_text())
        except (OSError, IndexError):  # unplugged meanwhile
            continue
        name = f"{card_name}: {pcm_name.removeprefix(card_name).strip() or '-'}"
        if wanted.casefold() not in f"{name} (hw:{card},{device})".casefold():
            continue
        if owners:
            return busy(name, f"process {owners[0]}")
        node = root / f"dev/snd/pcmC{card}D{device}c"
        if node.exists() and not os.access(node, os.R_OK | os.W_OK):
            return f"This account may not open {name!r}. Add it to the group: sudo adduser ACCOUNT audio"
    return None


def busy(name: str, holder: str = "another program") -> str:
    return (
        f"The input {name!r} is busy: {holder} has it open. Stop that program; "
        "if it is PipeWire or PulseAudio, leave input.device out and run earmark as that user."
    )


def _absence(devices: Sequence[Device], wanted: str | None, pinned: str | None) -> str:
    if pinned:
        return f"The input {pinned!r} is gone. Plug it in again, or run `earmark reload` to take another."
    missing = f"No input matches {wanted!r}" if wanted else "There is no default input"
    others = f", or set input.device to one of: {_names(devices)}" if devices else ""
    return f"{missing}. Plug in the microphone{others}."


def _names(devices: Sequence[Device]) -> str:
    return ", ".join(repr(device.name) for device in devices)
