"""Sharing out a period among hearing, deafness and what is not known. Overlapping outages count once."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise

import msgspec

Span = tuple[float, float]

# Where they overlap, the first counts.
_FIELDS = ("deaf_s", "paused_s", "uncertain_s", "unrecorded_s", "heard_s")
_FIELD_OF_CAUSE = {"paused": "paused_s"} | dict.fromkeys(("killed", "partial", "clock_set"), "uncertain_s")


class Coverage(msgspec.Struct, frozen=True, kw_only=True):
    """They add up to the part of the period that is past."""

    heard_s: float  # by every input
    deaf_s: float  # on one input or more
    paused_s: float
    uncertain_s: float  # it heard some of that time, or none
    unrecorded_s: float  # before the history began, or older than it keeps


def share_out(
    edges: Sequence[float], outages: Iterable[tuple[str, Span]], recorded_since: float, now: float
) -> list[Coverage]:
    """For each period between two of these rising times. Each outage comes with its cause."""
    spans: Mapping[str, list[Span]] = {field: [] for field in _FIELDS}
    spans["unrecorded_s"].append((edges[0], recorded_since))
    spans["heard_s"].append((edges[0], now))
    for cause, span in outages:
        spans[_FIELD_OF_CAUSE.get(cause, "deaf_s")].append(span)
    periods = [(start, min(stop, now)) for start, stop in pairwise(edges)]
    union: list[Span] = []
    running = [[0.0] * len(periods)]
    for field in _FIELDS:
        union = _merged(union + spans[field])
        running.append([sum(overlap_s(span, period) for span in union) for period in periods])
    return [
        Coverage(**{field: round(more - less, 3) for field, (less, more) in zip(_FIELDS, pairwise(sums), strict=True)})
        for sums in zip(*running, strict=True)
    ]


def overlap_s(one: Span, other: Span) -> float:
    return max(0.0, min(one[1], other[1]) - max(one[0], other[0]))


def _merged(spans: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, stop in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(stop, merged[-1][1])
        else:
            merged.append((start, stop))
    return merged
