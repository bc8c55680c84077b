"""Durations and outages, as people read them."""

_CAUSES = {
    "no_input": "could not hear: no input",
    "no_signal": "could not hear: no signal",
    "no_model": "could not hear: no class was learnt",
    "stopped": "could not hear: not running",
    "killed": "was killed or lost power at some point in this time",
}


def describe_outage(cause: str) -> str:
    return _CAUSES.get(cause, f"could not hear: {cause}")


def describe_duration(seconds: float) -> str:
    if round(seconds, 1) < 60:
        return f"{seconds:.1f} s".replace(".0 ", " ")
    minutes, rest_s = divmod(round(seconds), 60)
    large, small = (f"{minutes} min", f"{rest_s} s") if minutes < 60 else (f"{minutes // 60} h", f"{minutes % 60} min")
    return large if small.startswith("0") else f"{large} {small}"
