"""Durations and outages, as people read and write them."""

import re

_UNITS_S = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_AMOUNT = r"(\d{1,9}(?:\.\d+)?) ?((?:second|sec|minute|min|hour|hr|day|week)s?|[smhdw]) ?"
_CAUSES = {
    "no_input": "could not hear: no input",
    "no_signal": "could not hear: no signal",
    "no_model": "could not hear: no class was learnt",
    "stopped": "could not hear: not running",
    "dropped": "could not hear: frozen, or too slow",
    "partial": "heard only part of this time",
    "clock_set": "may not have run: its clock was set forward across this time",
    "paused": "was paused",
    "killed": "was killed or lost power at some point in this time",
}


def describe_outage(cause: str) -> str:
    return _CAUSES.get(cause, f"could not hear: {cause}")


def parse_duration(text: str) -> float | None:
    """Seconds, from text such as `90s`, `1h30m` or `2 days`. None if it is no duration."""
    if not re.fullmatch(f"(?:{_AMOUNT})+", text := text.strip().lower()):
        return None
    return sum(float(number) * _UNITS_S[unit[0]] for number, unit in re.findall(_AMOUNT, text))


def describe_duration(seconds: float) -> str:
    if round(seconds, 1) < 60:
        return f"{seconds:.1f} s".replace(".0 ", " ")
    minutes, rest_s = divmod(round(seconds), 60)
    large, small = (f"{minutes} min", f"{rest_s} s") if minutes < 60 else (f"{minutes // 60} h", f"{minutes % 60} min")
    return large if small.startswith("0") else f"{large} {small}"
