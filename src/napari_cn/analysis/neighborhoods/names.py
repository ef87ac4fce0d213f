"""Suggested names for neighborhoods."""

from collections.abc import Sequence

import numpy as np
import pandas as pd


def suggest_names(means: pd.DataFrame, cells: Sequence[int]) -> list[str]:
    """Name each CN after the types that are both common and enriched in it.

    No two get the same name, since that would merge them.

    >>> shares = {"Tumor": [0.9, 0.5, 0], "T": [0.1, 0.5, 0.4], "B": [0, 0, 0.6]}
    >>> suggest_names(pd.DataFrame(shares), [100, 50, 10])
    ['Tumor', 'T + Tumor', 'B + T']
    >>> suggest_names(pd.DataFrame({"CD3 + CD8": [0.5], "CD68": [0.5]}), [10])
    ['CD3 + CD8 / CD68']
    """
    means = means.fillna(0)
    overall = np.average(means, axis=0, weights=np.maximum(cells, 1e-9))
    joint = " / " if any(" + " in name for name in means) else " + "
    names: list[str] = []
    for number, (_, shares) in enumerate(means.iterrows(), 1):
        scores = (shares**2 / np.sqrt(overall.clip(min=1e-9)))[shares > 0]
        ranked = scores.sort_values(ascending=False, kind="stable")[:3]
        if ranked.empty:
            names.append("")
            continue
        least = min(2, (ranked >= ranked.iloc[0] / 6).sum())
        options = [joint.join(ranked.index[:n]) for n in range(least, 4)]
        fresh = (option for option in options if option not in names)
        names.append(next(fresh, f"{options[0]} ({number})"))
    return names
