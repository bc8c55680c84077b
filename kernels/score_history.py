"""Scores with their recent past, as a calibrator reads them, and the log-odds that it gives."""

import numpy as np

from .jit import kernel
from .perceptron import perceptron

FAR = np.float32(-2.5)  # the score of an unrelated sound, where the bank's rare sounds have 0 and its common ones -1
PAST = 4  # kept of each score: its last two values, a moving average, and 1 if there has been any
VALUES = 6  # written for each score


@kernel
def scan(
    scores: np.ndarray,
    contexts: np.ndarray,
    awake: np.ndarray,
    bounds: np.ndarray,
    odds: np.ndarray,
    classes: np.ndarray,
    own: np.ndarray,
    past: np.ndarray,
    inputs: np.ndarray,
    columns: tuple[int, int, int],
    layers: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> int:
    """Raise `odds` to those of each class's best head, tick by tick, and return how many ticks are done.

    It stops before a tick on which a class passes its bound. A tick that is not awake forgets the past.

    scores : (n_ticks, n_heads, n_slots)
    contexts : (n_ticks, n_classes, n_context), which are the first inputs
    bounds : (n_classes,)
    odds : (n_ticks, n_classes)
    classes : (n_heads,)
    own : (n_heads, n_scores), what the takes themselves score
    past : (n_heads, n_scores, PAST), FAR at the start; updated
    inputs : (n_heads, n_inputs), overwritten with what the perceptron last read
    columns : the first slot to read, the input of its first value, and the input that says whether there is a past
    """
    slot, first, flag = columns
    for tick in range(len(awake)):
        if not awake[tick]:
            past[:] = FAR
            continue
        for head in range(len(classes)):
            for i in range(contexts.shape[2]):
                inputs[head, i] = contexts[tick, classes[head], i]
            inputs[head, flag] = past[head, 0, 3] > 0
            for k in range(own.shape[1]):
                now = max(scores[tick, head, slot + k], FAR - 1)
                _describe(now, own[head, k], past[head, k], inputs[head, first + k * VALUES :])
        head_odds = perceptron(inputs, layers[0], layers[1], layers[2])
        for head in range(len(classes)):
            if head_odds[head] > bounds[classes[head]]:
                return tick
        for head in range(len(classes)):
            odds[tick, classes[head]] = max(odds[tick, classes[head]], head_odds[head])
            for k in range(own.shape[1]):
                now, kept = max(scores[tick, head, slot + k], FAR - 1), past[head, k]
                kept[0], kept[1], kept[2], kept[3] = now, kept[0], kept[2] + (now - kept[2]) / np.float32(4), 1
    return len(awake)


@kernel(error_model="numpy")
def _describe(now: np.float32, own: np.float32, past: np.ndarray, values: np.ndarray) -> None:
    values[0], values[1], values[2], values[3] = now, past[0], past[1], past[2]
    for i in range(4):  # a pure tone can score in the hundreds
        values[i] /= np.sqrt(np.float32(1) + abs(values[i]) / np.float32(3))
    reach = max(own, np.float32(0)) + np.float32(1)
    values[4] = min((now + np.float32(1)) / reach, np.float32(2))
    values[5] = min((past[0] + np.float32(1)) / reach, np.float32(2))
