"""Lloyd's iteration, on many solutions at once."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from napari_cn.core.arrays import Integers
from napari_cn.core.kmeans.points import Floats, Points, means, membership

# Centers overshoot by this share of their last step, which speeds up the slow drift
# along flat valleys that tissue data has.
_MOMENTUM = 0.5


@dataclass(frozen=True)
class Solutions:
    """Several partitions of the same points into k clusters."""

    points: Points
    labels: Integers
    """(solutions, n)"""
    totals: Floats
    """(solutions, k, d + 1), as from `Points.totals`."""

    @classmethod
    def around(cls, points: Points, centers: Floats) -> Self:
        """Give each point to its nearest in each set of centers (solutions, k, d)."""
        labels, k = points.nearest(centers), centers.shape[1]
        return cls(points, labels, np.stack([points.totals(row, k) for row in labels]))

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, which: Integers) -> Self:
        """Copies of some of the solutions."""
        return type(self)(self.points, self.labels[which], self.totals[which])

    def settle(self, steps: int, centers: Floats | None = None) -> Self:
        """Iterate in place, from other `centers` if given, until no point moves."""
        moving: Integers = np.arange(len(self))
        if centers is not None:
            moving = self._reassign(moving, centers)
        before = means(self.totals)
        for _ in range(steps):
            if not len(moving):
                break
            now = means(self.totals[moving])
            ahead = np.rint(now + _MOMENTUM * (now - before[moving]))
            before[moving] = now
            moving = self._reassign(moving, ahead)
        return self

    def _reassign(self, which: Integers, centers: Floats) -> Integers:
        """Give the solutions `which` new centers; return those in which a point moved.

        Only the points that moved are added and subtracted, which is exact on the grid.
        """
        new, old = self.points.nearest(centers), self.labels[which]
        changed = new != old
        moved = np.flatnonzero(changed)
        solution, point = np.divmod(moved, len(self.points))
        _, k, d = centers.shape
        ends = np.stack([new.ravel()[moved], old.ravel()[moved]], axis=1)
        signed = self.points.weights[point, None] * [1, -1]
        flows = membership(ends + k * solution[:, None], signed, k * len(which))
        carried = np.ones((len(point), d + 1))
        carried[:, :-1] = self.points.positions.take(point, axis=0)
        self.totals[which] += (flows @ carried).reshape(len(which), k, d + 1)
        self.labels[which] = new
        return which[changed.any(axis=1)]
