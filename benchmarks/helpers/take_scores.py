"""Scores `find_parts` and `isolate` on simulated takes, whose taught sound is known."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from earmark.models.events.learning.takes import find_parts, isolate
from earmark.training.takes.simulation import Take

_WHOLE = 0.9  # of the sound's energy
_CLEAN_DB = 6.0


def _scores(take: Take) -> tuple[float, float]:
    """The share of the sound's energy within the parts, and the signal-to-distortion ratio of what is learnt."""
    learnt, within, energy = np.zeros_like(take.sound), 0.0, np.square(take.sound).sum() + 1e-20
    for (start, stop), part in zip(find_parts(take.samples), isolate(take.samples), strict=True):
        learnt[start:stop] = part
        within += np.square(take.sound[start:stop]).sum()
    return within / energy, 10 * np.log10(energy / (np.square(learnt - take.sound).sum() + 1e-20))


def table(takes: Iterable[Take]) -> Iterator[str]:
    """Markdown. A take is learnt right if its sound is kept whole, and is well above all that is added or lost."""
    by_trait = defaultdict(list)
    for take in takes:
        scores = _scores(take)
        for trait in ("all", *(take.traits or ["tidy"])):
            by_trait[trait].append(scores)
    yield "| Takes | Count | Kept whole | Learnt right | Median signal to distortion |\n|---|---|---|---|---|"
    for trait, rows in sorted(by_trait.items()):
        shares, ratios_db = np.array(rows).T
        whole, right = np.mean(shares > _WHOLE), np.mean((shares > _WHOLE) & (ratios_db > _CLEAN_DB))
        yield f"| {trait} | {len(rows)} | {whole:.0%} | {right:.0%} | {np.median(ratios_db):.0f} dB |"
