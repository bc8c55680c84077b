"""Scores with their recent past, as a calibrator reads them."""

import numpy as np

from .jit import kernel

FAR = np.float32(-2.5)  # the score of an unrelated sound, where the bank's rare sounds have 0 and its common ones -1
PAST = 3  # kept of each score: its last two values, and a moving average
VALUES = 6  # written for each score


@kernel(error_model="numpy")
def advance(scores: np.ndarray, own: np.ndarray, past: np.ndarray, out: np.ndarray, first: int) -> None:
    """Write each score's VALUES into `out` from column `first`, and update `past`.

    scores, own : (n_rows, n_scores); `own` is what the takes themselves score
    past : (n_rows, n_scores, PAST), FAR at the start
    """
    for row in range(len(scores)):
        for k in range(scores.shape[1]):
            now, kept, values = max(scores[row, k], FAR - 1), past[row, k], out[row, first + k * VALUES :]
            values[0], values[1], values[2], values[3] = now, kept[0], kept[1], kept[2]
            for i in range(4):  # a pure tone can score in the hundreds
                values[i] /= np.sqrt(np.float32(1) + abs(values[i]) / np.float32(3))
            reach = max(own[row, k], np.float32(0)) + np.float32(1)
            values[4] = min((now + np.float32(1)) / reach, np.float32(2))
            values[5] = min((kept[0] + np.float32(1)) / reach, np.float32(2))
            kept[0], kept[1], kept[2] = now, kept[0], kept[2] + (now - kept[2]) / np.float32(4)
