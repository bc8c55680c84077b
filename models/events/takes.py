"""Choosing the part of a take that is learnt, and separating it from its background."""

import numpy as np

from ...audio.description import describe_pitch
from ...audio.level import level_dbfs
from ...kernels.timing import RATE
from .finding import find_taught as find_parts
from .finding import isolate

__all__ = ["describe", "find_parts", "isolate"]


def describe(samples: np.ndarray) -> str:
    """What is learnt from a take, such as "1.2 s, tone at 3.3 kHz, -31 dB"."""
    if not (parts := isolate(samples)):
        return f"{len(samples) / RATE:.1f} s of nothing"
    learnt = np.concatenate(parts)
    return f"{len(learnt) / RATE:.1f} s, {describe_pitch(learnt)}, {level_dbfs(learnt):.0f} dB"
