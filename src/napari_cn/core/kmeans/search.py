"""The search for the best optimum, from a coarse summary down to the points.

Real tissue has many optima of nearly the same inertia. Summaries are quick to search
but misjudge such close calls, so each level hands several unlike solutions to the next.
Solutions travel between levels as their `totals`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import cycle

import numpy as np
from numpy.random import Generator

from napari_cn.core.kmeans.lloyd import Solutions
from napari_cn.core.kmeans.moves import shake, starts, swap
from napari_cn.core.kmeans.points import Floats, Points, between, explained, means
from napari_cn.core.kmeans.summary import border, summarize
from napari_cn.threads import Threads

Move = Callable[[Solutions, Generator], Floats]

_FINE = 6000  # points in the summary that all teams share
_COARSE = 500  # points in each team's own summary
_TEAMS = 2
_STARTS = 20  # per team
_MOST_CENTERS = 600  # over a team's starts, which bounds the work for a large k
_FINALISTS = 6
_SHAKES = 10  # per team
_BORDER = 5000, 40_000  # the fewest and the most points kept apart in the last steps
# How far `_apart` two solutions are, as a share of the inertia:
_UNLIKE = 0.02
_SAME = 0.0005


@dataclass(frozen=True)
class Search:
    points: Points
    k: int
    threads: Threads

    def quick(self, rng: Generator) -> Floats:
        """The totals of the optimum that one start leads to."""
        few = self._summary(self.points, _COARSE * 4, rng, self.threads)
        start = Solutions.around(few, starts(few, self.k, 1, rng))
        return self._polish(start.settle(50).totals[0])

    def thorough(self, rng: Generator) -> Floats:
        """The totals of the best optimum found."""
        fine = self._summary(self.points, _FINE, rng, self.threads)
        seen = self.threads.map(lambda own: self._team(fine, own), rng.spawn(_TEAMS))
        finalists = self._leaders(np.concatenate(seen), _FINALISTS, within=0.01)
        polished = self.threads.map(self._polish, list(finalists))
        best = self._leaders(np.stack(polished), _TEAMS, within=0.0005)
        if len(self.points) > 8 * _BORDER[1]:  # too thin a border to shake within
            return best[0]
        tasks = list(zip(cycle(best), rng.spawn(_TEAMS), strict=False))
        last = np.stack(self.threads.map(lambda task: self._unstick(*task), tasks))
        return self._polish(last[explained(last).argmax()])

    def _team(self, fine: Points, rng: Generator) -> Floats:
        """Every solution met on the way from many starts."""
        coarse = self._summary(fine, _COARSE, rng, Threads(1, self.threads.check))
        count = min(_STARTS, max(_MOST_CENTERS // self.k, 5))
        found = Solutions.around(coarse, starts(coarse, self.k, count, rng))
        seen = self._explore(found.settle(8), [swap] * (min(self.k, 30) + 2), 6, rng)
        found = Solutions.around(
            fine, means(self._leaders(seen, _FINALISTS, within=0.1))
        )
        return self._explore(found.settle(12), [swap, swap, shake, shake], 8, rng)

    def _unstick(self, totals: Floats, rng: Generator) -> Floats:
        """Cross the low ridges between close optima, which no summary shows."""
        near = self._border(totals, 1 / 3)
        best = Solutions.around(near, means(totals)[None])
        for _ in range(2 if _BORDER[0] < len(near) < _BORDER[1] / 2 else 1):  # if cheap
            self.threads.check()
            tried = best.take(np.zeros(_SHAKES + 1, int))
            centers = shake(tried, rng)
            centers[0] = means(best.totals[0])  # one is left as it is
            tried.settle(12, centers)
            best = tried.take(explained(tried.totals).argmax(0, keepdims=True)).settle(
                40
            )
        return best.totals[0]

    def _polish(self, totals: Floats) -> Floats:
        """Lloyd's iteration on all points, at the cost of those near a border."""
        for _ in range(5):
            self.threads.check()
            near, before = self._border(totals, 1 / 8), means(totals)
            totals = Solutions.around(near, before[None]).settle(40).totals[0]
            if _apart(totals, before) <= _SAME * self.points.inertia(totals):
                break
        return totals

    def _explore(
        self, found: Solutions, moves: Sequence[Move], steps: int, rng: Generator
    ) -> Floats:
        """Try each move on each solution, keeping what helps; return all that was met."""
        seen = []
        for move in moves:
            self.threads.check()
            trial = found.take(np.arange(len(found))).settle(steps, move(found, rng))
            better = explained(trial.totals) > explained(found.totals)
            found.labels[better] = trial.labels[better]
            found.totals[better] = trial.totals[better]
            seen.append(trial.totals)
        return np.concatenate([found.settle(steps).totals, *seen])

    def _leaders(self, seen: Floats, count: int, within: float) -> Floats:
        """The best unlike solutions, at most a share `within` above the lowest inertia."""
        inertia = self.points.inertia(seen)
        lowest, order = inertia.min(), np.argsort(inertia, kind="stable")
        left = seen[order[inertia[order] <= lowest + within * abs(lowest)]]
        leaders: list[Floats] = []
        while len(left) and len(leaders) < count:
            leaders.append(left[0])
            left = left[1:][_apart(left[1:], means(left[0])) > _UNLIKE * lowest]
        return np.stack(leaders)

    def _summary(
        self, points: Points, size: int, rng: Generator, threads: Threads
    ) -> Points:
        return summarize(points, max(size, 20 * self.k), rng, threads)

    def _border(self, totals: Floats, share: float) -> Points:
        size = int(np.clip(len(self.points) * share, *_BORDER))
        return border(self.points, means(totals), size)


def _apart(totals: Floats, centers: Floats) -> Floats:
    """The inertia added by moving each cluster's center to the nearest of `centers`."""
    return (between(means(totals), centers).min(axis=-1) * totals[..., -1]).sum(axis=-1)
