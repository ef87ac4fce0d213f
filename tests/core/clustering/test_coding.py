import numpy as np
import pytest
from sklearn.linear_model import ElasticNet

from napari_cn.core.clustering.coding import Coder
from napari_cn.core.clustering.subspaces import unit_rows
from napari_cn.threads import Threads


def elastic_net(landmarks, x):
    known = ~np.isnan(x)
    atoms, x = landmarks[:, known], x[known]
    penalty = np.abs(atoms @ x).max() / 5
    net = ElasticNet(
        penalty / len(x), l1_ratio=0.9, fit_intercept=False, tol=1e-13, max_iter=10**5
    )
    return net.fit(atoms.T, x).coef_


@pytest.mark.parametrize(("markers", "shift"), [(2, 0), (10, 0), (10, 2), (40, 1)])
def test_coefficients_equal_scikit_learns(markers, shift):
    rows = np.random.default_rng(markers).normal(shift, 1, (86, markers))
    rows[-3:, 0] = np.nan
    landmarks, cells = np.split(unit_rows(rows), [80])
    expected = [elastic_net(landmarks, x) for x in cells]
    assert Coder(landmarks).code(cells).toarray() == pytest.approx(
        np.array(expected), abs=1e-7
    )


def test_a_landmark_is_coded_by_the_others():
    landmarks = unit_rows(np.random.default_rng(0).random((30, 6)))
    codes = Coder(landmarks).code(landmarks).toarray()
    assert not codes.diagonal().any()
    assert codes[0, 1:] == pytest.approx(
        elastic_net(landmarks[1:], landmarks[0]), abs=1e-7
    )


def test_rows_without_signal_use_nothing_and_threads_change_nothing():
    rows = unit_rows(np.random.default_rng(0).random((2500, 8)))
    rows[-1], rows[-2] = 0, np.nan
    coder = Coder(rows[:400])
    codes = coder.code(rows)
    assert np.flatnonzero(np.diff(codes.indptr) == 0).tolist() == [2498, 2499]
    assert (codes != coder.code(rows, Threads(3))).nnz == 0
