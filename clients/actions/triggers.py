"""Decides when each action is due. There is no socket, thread or clock: `now` is steady time, and `wall` Unix time."""

import hashlib
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

import msgspec

from ...messages import Event, Scene, Status
from ...store.config.actions import DEAF, Action
from ..subscriber import Item
from .conditions import MAX_AGE_S, MAX_PAUSE_S, Condition, Conditions, End, Span, age_s
from .limits import Tally

LEAST_DEAF_S, LEAST_STARTING_S = 10.0, 120.0  # so that an ordinary restart is no alarm
MAX_GAP_S = 60.0
_HEARTBEAT_S = 4.0

Firing = tuple[Action, Condition]


class Gap(msgspec.Struct, frozen=True, kw_only=True):
    """The time after a condition in which, for one action, its return would be the same occurrence."""

    action: str  # its fingerprint
    ended: Condition  # with the time of its end
    span: Span
    max_s: float
    closes: float  # steady time


@lru_cache(maxsize=1024)
def fingerprint(action: Action) -> str:
    """The same wherever the action stands in the config, and free of its secrets."""
    return hashlib.sha256(repr((replace(action, line=0), action.notify, action.run)).encode()).hexdigest()[:16]


class Triggers:
    """Without `conditions`, nothing that is under way is news."""

    def __init__(
        self,
        conditions: Sequence[Condition] | None = None,
        known: Sequence[str] = (),
        gaps: Sequence[Gap] = (),
        tallies: Mapping[str, Tally] | None = None,
    ) -> None:
        self._conditions = Conditions(conditions or ())
        self.actions: dict[str, Action] = {}
        self.gaps, self.tallies = list(gaps), dict(tallies or {})
        self._known = set(known)
        self._is_first_status = conditions is None
        self._is_starting = False

    @property
    def conditions(self) -> list[Condition]:
        return list(self._conditions.by_key.values())

    def configure(self, actions: Sequence[Action]) -> None:
        """A new or edited action does not fire for what has already lasted long enough."""
        self.actions = {fingerprint(action): action for action in actions}
        for condition in self.conditions:
            condition.done |= set(self._reached(condition, condition.seen - condition.since)) - self._known
        self._known = set(self.actions)
        self.gaps = [gap for gap in self.gaps if gap.action in self.actions]
        self.tallies = {key: self.tallies.get(key) or Tally() for key in self.actions}

    def step(self, item: Item | None, now: float, wall: float) -> list[Firing]:
        """Call it for each item, and with None at `next_due`."""
        firings: list[Firing] = []
        told = now - age_s(item, wall) if isinstance(item, Event | Scene) else now  # when the daemon said it
        to_wall, before = wall - now, dict(self._conditions.by_key)
        for end in self._conditions.push(item, now, wall):
            if now - told <= MAX_AGE_S:
                firings += self._fire(end.condition, end.lasted_s, told, to_wall)
            if end.is_final:
                self._open_gaps(end, told)
        for condition in self.conditions:
            if before.get(condition.key) is not condition:
                self._bridge(condition)
                if self._is_first_status and isinstance(item, Status):
                    condition.done.update(self._reached(condition, 0.0))
        if isinstance(item, Status | Event | Scene):
            firings += self._close_gaps(told, now, to_wall)
        if item and not isinstance(item, Event | Scene):
            self._is_starting = isinstance(item, Status) and item.state == "starting"
            self._is_first_status &= not isinstance(item, Status)
        for condition in self.conditions:
            if condition.paused is None:  # between messages it is taken to last, unless a heartbeat is missed
                is_current = condition.name == DEAF or (item is None and now - condition.seen <= _HEARTBEAT_S)
                until = now if is_current else condition.seen
                firings += self._fire(condition, until - condition.since, until, to_wall)
        return firings

    def next_due(self, now: float) -> float:
        moments = (condition.since + wait_s for condition in self.conditions for _, wait_s in self._waiting(condition))
        return min((moment for moment in moments if moment > now), default=math.inf)

    def _fire(self, condition: Condition, lasted_s: float, at: float, to_wall: float) -> Iterator[Firing]:
        for key in self._reached(condition, lasted_s):
            action, tally = self.actions[key], self.tallies[key]
            is_state = not action.at_end and (action.for_s or condition.name == DEAF)
            if is_state and not tally.is_open(action, at, at + to_wall):
                continue  # it fires later, if it still lasts
            condition.done.add(key)
            if not action.at_end and tally.admits(action, condition.input, at, at + to_wall):
                yield action, msgspec.structs.replace(condition, time=_span(condition, key).time)

    def _open_gaps(self, end: End, told: float) -> None:
        ended = msgspec.structs.replace(end.condition, time=end.time)
        for key, action in self._actions_for(ended):
            if action.for_s or action.at_end:
                span = _span(end.condition, key)
                span = Span(span.time, span.lasted_s + end.lasted_s, span.gaps_s)
                # The last term keeps the gaps to half of a span, so short uses never add up to a long one.
                max_s = min(MAX_GAP_S, action.for_s / 2, span.lasted_s - 2 * span.gaps_s)
                closes = max(told, ended.seen + max_s)
                self.gaps.append(Gap(action=key, ended=ended, span=span, max_s=max_s, closes=closes))

    def _bridge(self, condition: Condition) -> None:
        for gap in [gap for gap in self.gaps if gap.ended.key == condition.key]:
            gap_s = condition.since - gap.ended.seen
            if gap.ended.run == condition.run and gap.ended.end_s is not None and condition.offset_s is not None:
                gap_s = max(0.0, condition.offset_s - gap.ended.end_s)
            if gap_s <= gap.max_s:
                self.gaps.remove(gap)
                condition.earlier[gap.action] = Span(gap.span.time, gap.span.lasted_s + gap_s, gap.span.gaps_s + gap_s)
                condition.done |= gap.ended.done & {gap.action}

    def _close_gaps(self, told: float, now: float, to_wall: float) -> Iterator[Firing]:
        for gap in [gap for gap in self.gaps if gap.closes <= told or gap.ended.key in self._conditions.by_key]:
            self.gaps.remove(gap)
            action, at = self.actions[gap.action], min(told, gap.closes)
            is_due = action.at_end and gap.action in gap.ended.done and now - at <= MAX_PAUSE_S
            if is_due and self.tallies[gap.action].admits(action, gap.ended.input, at, at + to_wall):
                yield action, gap.ended

    def _reached(self, condition: Condition, lasted_s: float) -> list[str]:
        return [key for key, wait_s in self._waiting(condition) if wait_s <= lasted_s]

    def _waiting(self, condition: Condition) -> Iterator[tuple[str, float]]:
        """The actions for which it has yet to last long enough, and how long that is."""
        least_s = (LEAST_STARTING_S if self._is_starting else LEAST_DEAF_S) if condition.name == DEAF else 0.0
        for key, action in self._actions_for(condition):
            if key not in condition.done:
                yield key, max(action.for_s - _span(condition, key).lasted_s, least_s)

    def _actions_for(self, condition: Condition) -> Iterator[tuple[str, Action]]:
        for key, action in self.actions.items():
            is_here = not action.inputs or condition.input is None or condition.input in action.inputs
            if condition.name in action.when and is_here:
                yield key, action


def _span(condition: Condition, key: str) -> Span:
    return condition.earlier.get(key) or Span(condition.time)
