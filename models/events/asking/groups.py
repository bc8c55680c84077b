"""Grouping the sounds that match no class, by leader clustering. A sound that was heard once leaves no audio."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ....kernels.products import row_products, unit_rows
from .question import Moment
from .sounds import Sound

MOST_ASKED, MOST_CLIPS = 10, 3  # groups that hold audio, and the clips of each
_LEAST_COUNT, _FULL_COUNT = 3, 8  # occurrences that make a question, and past which more do not make a better one
_MOST_GROUPS, _MOST_MOMENTS = 1000, 200
_SAME, _MERGED = 0.76, 0.8  # the cosine of a sound to its group's centre, and of two centres that are one group
_LOOSE = 0.5  # the mean cosine within a group that is not worth a question
_CLARITY = 0.02  # what a unit of salience counts for beside the cosine, in the choice of clips
_GOES_ON_S = 1.0  # a long sound is cut into parts, which are one occurrence
_TAUGHT_STREAK = 3  # detections in a row, after which a group is taken to be a class


class Clip(NamedTuple):
    sound: Sound
    moment: Moment
    label_odds: np.ndarray


@dataclass(eq=False)
class Group:
    id: str
    slot: int
    total: np.ndarray  # of its embeddings
    n_sounds: int = 0
    count: int = 0  # occurrences
    detected_streak: int = 0
    moments: deque[Moment] = field(default_factory=lambda: deque(maxlen=_MOST_MOMENTS))
    clips: list[Clip] = field(default_factory=list)  # best first

    @property
    def worth(self) -> float:
        """Higher if it is frequent, and if its sounds are alike, as a machine's are."""
        mean_cosine = (float(self.total @ self.total) - self.n_sounds) / max(1, self.n_sounds * (self.n_sounds - 1))
        return min(self.count, _FULL_COUNT) ** 0.5 * (mean_cosine - _LOOSE)

    def fitness(self, sound: Sound) -> float:
        return float(unit_rows(self.total) @ sound.embedding) + _CLARITY * sound.salience


class Groups:
    """`label` gives a sound's label odds, or None if its audio must not be kept. It is called only for good clips."""

    def __init__(self, label: Callable[[Sound], np.ndarray | None]) -> None:
        self._label, self._n_heard = label, 0
        self._groups: dict[int, Group] = {}  # by slot
        self._centres = np.zeros((0, 0), np.float32)  # (n_slots, n_features); zeros in a free slot
        self._priorities = np.zeros(_MOST_GROUPS, np.int64)  # the lowest gives up its slot
        self._with_clips: list[Group] = []

    def best_first(self) -> list[Group]:
        return sorted((one for one in self._with_clips if one.count >= _LEAST_COUNT), key=lambda one: -one.worth)

    def add(self, sound: Sound, moment: Moment) -> None:
        group = self._nearest(sound.embedding, _SAME)
        if sound.detected:
            if group:
                group.detected_streak += 1
                if group.detected_streak == _TAUGHT_STREAK:
                    self.remove(group)
            return
        group = group or self._new_group(sound)
        last = group.moments[-1] if group.moments else None
        if last and last.source == moment.source and 0 <= moment.start_s - last.end_s < _GOES_ON_S:
            group.moments[-1] = last._replace(end_s=moment.end_s)
        else:
            group.moments.append(moment)
            group.count += 1
        group.total, group.n_sounds, group.detected_streak = group.total + sound.embedding, group.n_sounds + 1, 0
        self._centres[group.slot] = 0
        if group.n_sounds > 1 and (other := self._nearest(unit_rows(group.total), _MERGED)):
            group = self._merge(*sorted([group, other], key=lambda one: (not one.clips, -one.count)))
        self._n_heard += 1
        self._centres[group.slot] = unit_rows(group.total)
        self._priorities[group.slot] = self._n_heard + _MOST_GROUPS * min(group.count, _FULL_COUNT)
        if group.count > 1:
            self._offer_clip(group, sound, moment)

    def remove(self, group: Group) -> None:
        del self._groups[group.slot]
        self._centres[group.slot], self._priorities[group.slot] = 0, 0
        self._with_clips = [one for one in self._with_clips if one is not group]

    def forget(self, chosen: Callable[[Moment], bool]) -> None:
        """These occurrences, and their audio."""
        for group in list(self._groups.values()):
            group.clips = [clip for clip in group.clips if not chosen(clip.moment)]
            if len(left := [moment for moment in group.moments if not chosen(moment)]) < len(group.moments):
                group.moments, group.count = deque(left, _MOST_MOMENTS), len(left)
            if not left:
                self.remove(group)
        self._with_clips = [group for group in self._with_clips if group.clips]

    def _nearest(self, embedding: np.ndarray, least: float) -> Group | None:
        if not self._groups:
            return None
        cosines = row_products(embedding[None], self._centres[: max(self._groups) + 1])[0]
        return self._groups[int(cosines.argmax())] if cosines.max() >= least else None

    def _new_group(self, sound: Sound) -> Group:
        if not self._centres.size:
            self._centres = np.zeros((_MOST_GROUPS, len(sound.embedding)), np.float32)
        if (slot := int(self._priorities.argmin())) in self._groups:
            self.remove(self._groups[slot])
        group = self._groups[slot] = Group(f"new-{sound.id}", slot, np.zeros_like(sound.embedding))
        return group

    def _merge(self, kept: Group, other: Group) -> Group:
        self.remove(other)
        kept.total, kept.n_sounds = kept.total + other.total, kept.n_sounds + other.n_sounds
        kept.count += other.count
        moments = sorted([*kept.moments, *other.moments], key=lambda one: (one.time, one.source or "", one.start_s))
        kept.moments = deque(moments, _MOST_MOMENTS)
        self._keep_best(kept, other.clips)
        return kept

    def _offer_clip(self, group: Group, sound: Sound, moment: Moment) -> None:
        if len(group.clips) == MOST_CLIPS and group.fitness(sound) <= group.fitness(group.clips[-1].sound):
            return
        is_full = not group.clips and len(self._with_clips) == MOST_ASKED
        worst = min(self._with_clips, key=lambda one: one.worth) if is_full else None
        if (worst and worst.worth >= group.worth) or (label_odds := self._label(sound)) is None:
            return
        if worst:
            self._with_clips.remove(worst)
            worst.clips = []
        if not group.clips:
            self._with_clips.append(group)
        self._keep_best(group, [Clip(sound, moment, label_odds)])

    @staticmethod
    def _keep_best(group: Group, clips: list[Clip]) -> None:
        group.clips = sorted(group.clips + clips, key=lambda clip: -group.fitness(clip.sound))[:MOST_CLIPS]
