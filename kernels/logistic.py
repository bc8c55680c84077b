"""Logistic regression by L-BFGS, since SciPy would cost a small Pi too much memory."""

import numpy as np

_MEMORY = 8


def fit_logistic(rows: np.ndarray, signs: np.ndarray, costs: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    """Minimise sum(costs * log(1 + exp(-signs * (rows @ w + b)))) + sum(penalties * w**2) / 2. Returns w, then b.

    rows : (n, d) float32
    signs, costs : (n,)
    penalties : (d,)
    """
    penalties = np.append(penalties, 0)

    def loss_and_slope(v: np.ndarray) -> tuple[float, np.ndarray]:
        margins = signs * (rows @ v[:-1].astype(np.float32) + v[-1])
        losses = np.logaddexp(0, -margins)
        pulls = (costs * signs * np.expm1(-losses)).astype(np.float32)
        return costs @ losses + penalties @ v**2 / 2, np.append(pulls @ rows, pulls.sum()) + penalties * v

    v = np.zeros(rows.shape[1] + 1)
    loss, slope = loss_and_slope(v)
    history: list[tuple[np.ndarray, np.ndarray]] = []
    for _ in range(60):
        step = -_newton_direction(slope, history)
        while (tried := loss_and_slope(v + step))[0] > loss and np.abs(step).max() > 1e-6:
            step /= 2
        gain, turn = loss - tried[0], tried[1] - slope
        v, (loss, slope) = v + step, tried
        if gain < 1e-5 * loss or step @ turn <= 0:
            break
        history = [*history[1 - _MEMORY :], (step, turn)]
    return v.astype(np.float32)


def _newton_direction(slope: np.ndarray, history: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """The inverse Hessian times `slope`, as the recent (step, change of slope) pairs suggest it."""
    direction, shares = slope.copy(), []
    for step, turn in reversed(history):
        shares.append(step @ direction / (step @ turn))
        direction -= shares[-1] * turn
    if history:
        step, turn = history[-1]
        direction *= step @ turn / (turn @ turn)
    for (step, turn), share in zip(history, reversed(shares), strict=True):
        direction += step * (share - turn @ direction / (step @ turn))
    return direction
