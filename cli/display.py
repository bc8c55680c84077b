"""Messages as lines for people."""

import click

from ..messages import Event, InputStatus, Message, Scene, Status
from .text import printable

_STATE_COLOURS = {"listening": "green", "no_input": "red", "no_signal": "red"}


def describe(message: Message) -> str:
    """One line, in colour where `click.echo` finds a terminal."""
    if isinstance(message, Event) and message.state == "start":
        text = f"{click.style(printable(message.name), bold=True)} (confidence {message.confidence:.2f})"
    elif isinstance(message, Event):
        reason = "" if message.reason == "ended" else f" ({message.reason})"
        text = click.style(printable(f"{message.name} ended after {message.duration_s or 0:.1f} s{reason}"), dim=True)
    elif isinstance(message, Scene):
        text = f"scene: {click.style(printable(message.name), fg='cyan')} (confidence {message.confidence:.2f})"
    else:
        text = " ".join([overall_state(message), *(f"- {printable(problem)}" for problem in message.problems)])
    where = message.host if isinstance(message, Status) or not message.input else f"{message.host}/{message.input}"
    return f"{message.time.astimezone():%H:%M:%S}  {printable(where)}  {text}"


def overall_state(status: Status) -> str:
    if status.state == "listening" and status.unheard:
        return click.style(printable(f"cannot hear {', '.join(status.unheard)}"), fg="red")
    paused = [name for name, one in status.inputs.items() if one.state == "paused" != status.state]
    return coloured_state(status) + (printable(f" (paused: {', '.join(paused)})") if paused else "")


def coloured_state(one: Status | InputStatus) -> str:
    text = one.state
    if text == "paused":
        text += f" until {one.paused_until.astimezone():%F %T}" if one.paused_until else " until `earmark resume`"
    return click.style(printable(text), fg=_STATE_COLOURS.get(one.state, "yellow"))
