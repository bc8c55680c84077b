"""From the scores of every class's two linear heads to its confidence."""

import numpy as np

from .jit import kernel


@kernel
def confidences_of(scores: np.ndarray, biases: np.ndarray, reliefs: np.ndarray, bustle: np.ndarray) -> np.ndarray:
    """(n_rows, n_classes). Both heads must agree. The first gains its relief in a busy room, or if two classes sound.

    scores : (n_rows, 2 * n_classes), log-odds before the biases
    biases : (2 * n_classes,)
    reliefs : (n_classes,)
    bustle : (n_rows,), from 0 to 1
    """
    confidences = np.empty((len(scores), len(reliefs)), np.float32)
    for row in range(len(scores)):
        score, sounding = scores[row], 0
        for k in range(len(reliefs)):
            sounding += min(score[2 * k] + biases[2 * k] + reliefs[k], score[2 * k + 1] + biases[2 * k + 1]) > 0
        crowding = 1.0 if sounding > 1 else bustle[row]
        for k in range(len(reliefs)):
            margin = min(score[2 * k] + biases[2 * k] + crowding * reliefs[k], score[2 * k + 1] + biases[2 * k + 1])
            confidences[row, k] = 1 / (1 + np.exp(-margin))
    return confidences
