import numpy as np
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression

from earmark.kernels.logistic import fit_logistic


def test_it_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    rows, costs = rng.normal(size=(300, 10)).astype(np.float32), rng.random(300) / 300
    signs = np.sign(rows @ rng.normal(size=10) + rng.normal(1, 1, 300))
    peer = LogisticRegression(C=100, tol=1e-8).fit(rows, signs, costs)
    assert_allclose(fit_logistic(rows, signs, costs, np.full(10, 0.01)), [*peer.coef_[0], *peer.intercept_], atol=0.01)
