"""Making heads: one for all the recordings of a sound, or an exemplar for some windows of one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ....audio.activity import smoothed
from ....kernels.products import unit_rows
from ..encoding.views import Views
from ..listening.rule import HeadScorer, shipped_rule
from .discriminant import Discriminant
from .examples import ExampleFeatures

_RECORDED_SHARE = 0.3  # of a take's mean; the rest is its augmented plays
_EXEMPLAR_FOCUS = 4  # an exemplar is of the windows that hold most of the sound, or it would fire on their room
# An exemplar's threshold, as a share of its self-score and a little less. Other noise and timing can cost that much.
_LOWEST_SHARE, _HIGHEST_SHARE, _SLACK = 0.72, 0.92, 0.6
_PITCH_SPAN = 15  # bins: 6% either way
_BAND_RANGE = 0.015  # of a take's strongest band
_LEAST_MATCH = 0.02  # a sound with no pitch matches itself by less


def mean_row(example: ExampleFeatures, in_tune: bool = False) -> np.ndarray:
    """The windows that hold most of the sound count most."""
    weights = example.shares * (example.in_tune | (not in_tune))
    for part, share in ((example.as_recorded, _RECORDED_SHARE), (~example.as_recorded, 1 - _RECORDED_SHARE)):
        weights[part] *= share / (weights[part].sum() + 1e-12)
    return weights @ example.rows.astype(np.float32) / weights.sum()


class HeadMaker:
    def __init__(self, mean: np.ndarray, background: np.ndarray, views: Views) -> None:
        self._discriminant, self._views, self._pitch = Discriminant(mean, background, views), views, views.pitch

    def of_mean(self, mean: np.ndarray) -> np.ndarray:
        """A head that scores the embeddings alone."""
        return self._discriminant.head(mean)[0]

    def shared(self, examples: Sequence[ExampleFeatures]) -> tuple[np.ndarray, np.ndarray]:
        """The head, and its score for the bank's sounds. Its self-score is the median peak of the plays."""
        facts = ((mean_row(one), self._pitch_contrast(one), one.tonality, one.purity, one.bands) for one in examples)
        means, contrasts, tonalities, purities, spectra = zip(*facts, strict=True)
        head, bank_scores = self._discriminant.head(np.mean(means, 0))
        units, n = unit_rows(np.array(contrasts)), len(examples)
        agreement = (np.square(units.sum(0)).sum() - np.square(units).sum()) / (n * (n - 1)) if n > 1 else 1
        head["tonality"], head["purity"] = np.mean(tonalities), np.max(purities)
        head["bands"] = np.any([one > _BAND_RANGE * one.max() for one in spectra], 0)
        head["weights"][0, self._views.columns[self._pitch]] = np.mean(contrasts, 0)
        scores, matches = zip(*(self._peaks(head, _played(one)) for one in examples), strict=True)
        head["self_score"] = np.median(np.hstack(scores), 1)
        self._set_pitch(head, np.median(np.hstack(matches)), head["tonality"] * max(0, agreement))
        return head, bank_scores

    def exemplar(self, heard: ExampleFeatures) -> tuple[np.ndarray, np.ndarray]:
        """The same for windows as they were recorded. Its self-score is the lowest peak of their plays, as heard."""
        fullest = replace(heard, shares=heard.shares**_EXEMPLAR_FOCUS)
        head, bank_scores = self._discriminant.head(mean_row(fullest))
        head["is_exemplar"] = True
        head["weights"][0, self._views.columns[self._pitch]] = self._pitch_contrast(fullest)
        scores, matches = self._peaks(head, heard)
        head["self_score"] = scores.min(1)
        self._set_pitch(head, matches.min(), heard.tonality)
        head["self_score"] = heard.peaks(self.replay(head, heard)[0][:, :, 0].T).min(0)
        head["threshold"] = _LOWEST_SHARE * head["self_score"] - _SLACK
        return head, bank_scores

    def keep_out(self, heads: np.ndarray, others: ExampleFeatures) -> None:
        """Raise the exemplars' thresholds above these windows in place, as far as their own sound allows."""
        needed = self.replay(heads, others)[0].max(1).T + _SLACK
        heads["threshold"] = np.maximum(heads["threshold"], np.minimum(needed, _HIGHEST_SHARE * heads["self_score"]))

    def replay(self, heads: np.ndarray, example: ExampleFeatures) -> tuple[np.ndarray, np.ndarray]:
        """Each stage's scores as a listener has them, (n_stages, n_windows, n_heads), and the last one's margins."""
        return HeadScorer(heads, self._views, shipped_rule(self._views)).replay(
            example.rows.astype(np.float32), example.ticks
        )

    def _pitch_contrast(self, example: ExampleFeatures) -> np.ndarray:
        """Its peaks less their surroundings, which matches the same pitch and not one a few per cent away."""
        peaks = mean_row(example, in_tune=True)[self._views.columns[self._pitch]]
        return peaks - smoothed(peaks, _PITCH_SPAN)

    def _peaks(self, head: np.ndarray, example: ExampleFeatures) -> tuple[np.ndarray, np.ndarray]:
        """Each play's highest score in one window, (n_stages, n_plays), and each in-tune play's highest pitch match."""
        views, rows, weights = self._views, example.rows.astype(np.float32), head["weights"][0]
        pitch, second = views.columns[self._pitch], slice(views.first_width, views.head_width)
        first = rows[:, : pitch.start] @ weights[: pitch.start]
        stages = np.stack([first, first * head["gain"] + rows[:, second] @ weights[second]], 1)[:, : views.n_stages]
        matches = example.only(example.in_tune).peaks(rows[example.in_tune, pitch] @ weights[pitch])
        return example.peaks(stages + head["bias"]).T, matches

    def _set_pitch(self, head: np.ndarray, own_match: float, weight: np.ndarray) -> None:
        template = head["weights"][0, self._views.columns[self._pitch]]
        has_pitch = own_match > _LEAST_MATCH * np.linalg.norm(template)
        template /= own_match if has_pitch else np.inf
        head["pitch_weight"] = weight * has_pitch


def _played(example: ExampleFeatures) -> ExampleFeatures:
    return example.only(~example.as_recorded)
