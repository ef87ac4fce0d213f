import numpy as np
import pytest
from scipy.spatial.distance import cdist

from napari_cn.core.clustering.neighbors import Index
from napari_cn.threads import Threads

RNG = np.random.default_rng(0)
CLOUDS = {
    "many dimensions": RNG.normal(size=(2600, 30)),
    "a line": RNG.random((2600, 1)),
    "a lattice": np.unique(RNG.integers(8, size=(4000, 4)), axis=0).astype(float),
    "tight and far apart": RNG.normal(size=(2600, 5))
    + 1e6 * RNG.integers(2, size=(2600, 1)),
    "heavy tails": RNG.lognormal(0, 4, (2600, 6)),
    "tiny": RNG.normal(size=(13, 3)) * 1e-30,
}


@pytest.mark.parametrize("name", CLOUDS)
def test_neighbors_equal_brute_force(name):
    rows = CLOUDS[name]
    distances, indices = Index(rows).nearest(12, threads=Threads(2))
    some = np.arange(0, len(rows), 7)
    every = cdist(rows[some], rows)
    every[np.arange(len(some)), some] = np.inf
    expected = np.argsort(every, axis=1, kind="stable")[:, :12]
    assert (indices[some] == expected).all()
    assert np.allclose(
        distances[some], np.take_along_axis(every, expected, 1), 1e-12, 0
    )


def test_other_rows_can_be_asked_about():
    rows, queries = CLOUDS["many dimensions"], 3 * RNG.normal(size=(300, 30))
    assert (
        Index(rows).nearest(1, queries)[1][:, 0] == cdist(queries, rows).argmin(1)
    ).all()
