"""Zone networks: speed against gpboost and scikit-learn, memory, and recovery.

python benchmarks/networks.py [process] [densities] [memory] [recovery] [recovery_fitted]
"""

import json
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import harness
import numpy as np
import pandas as pd
from tissues import slide

Work = Callable[[], object]

BANDWIDTH = 30.0
ANCHORS, NEIGHBORS, ITERATIONS = 5000, 15, 30
SEEDS = range(2000, 2020)
"""The defaults were chosen on seeds below 10."""


def stack(n_cells: int, n_sections: int = 10) -> pd.DataFrame:
    """Nine types in sections 20 µm apart."""
    sections = [
        slide(n_cells // n_sections, 9, seed).assign(z=20.0 * seed)
        for seed in range(n_sections)
    ]
    return pd.concat(sections, ignore_index=True)


def field() -> tuple[np.ndarray, np.ndarray]:
    """The places of 50,000 cells in random order, and one type's log density there."""
    import napari_cn as cn
    from napari_cn.data.samples.serial import sections

    table = sections(np.random.default_rng(SEEDS[0]), n_sections=8, side=955)
    table = table.sample(50_000, random_state=0, ignore_index=True)
    cells = cn.Cells(table, image=False, unit="um")
    values = cn.type_densities(cells, log=True)["CD8 T"]
    return table[["x", "y", "z"]].to_numpy(), values.to_numpy()


def gpboost_model(points: np.ndarray) -> Any:
    import gpboost

    return gpboost.GPModel(
        gp_coords=points[:ANCHORS],
        cov_function="matern_ard",
        cov_fct_shape=1.5,
        gp_approx="vecchia",
        num_neighbors=NEIGHBORS,
        vecchia_ordering="none",
    )


def our_process(out: str) -> Work:
    from napari_cn.core.networks.kriging import krige
    from napari_cn.core.networks.vecchia import fit_process
    from napari_cn.runner import cores
    from napari_cn.threads import Threads

    harness.preload("scipy.optimize")
    points, values = field()

    def work() -> None:
        anchors, known = points[:ANCHORS], values[:ANCHORS]
        start = 0.01, np.ptp(anchors, axis=0) / 10
        fit = fit_process(anchors, known, *start, NEIGHBORS, ITERATIONS)
        scaled, centered = points / fit.ranges, known[:, None] - fit.mean
        threads = Threads(cores())
        krige(
            scaled[:ANCHORS], centered, scaled, fit.ratio, 2 * NEIGHBORS, None, threads
        )
        found = [fit.mean, fit.nugget, fit.variance, *fit.ranges]
        Path(out).write_text(json.dumps(found))

    return work


def gpboost_process(out: str, start: str) -> Work:
    points, values = field()
    gpboost_model(points[:100])  # loads the library

    def work() -> None:
        model, ones = gpboost_model(points), np.ones((len(points), 1))
        limits = {"maxit": ITERATIONS, "delta_rel_conv": 1e-3}
        if start == "our":
            variance, extents = values[:ANCHORS].var(), np.ptp(points, axis=0)
            limits["init_cov_pars"] = np.array(
                [variance / 100, variance, *extents / 10]
            )
        model.fit(values[:ANCHORS], X=ones[:ANCHORS], params=limits)
        model.set_prediction_data(
            vecchia_pred_type="order_obs_first_cond_obs_only",
            num_neighbors_pred=2 * NEIGHBORS,
        )
        model.predict(gp_coords_pred=points, X_pred=ones, predict_response=False)
        found = [np.ravel(model.get_coef())[0], *np.ravel(model.get_cov_pars())]
        Path(out).write_text(json.dumps(found))

    return work


def process() -> None:
    """gpboost can stall from its own start, so it gets ours too. It scores every fit."""
    points, values = field()

    def scored(job: harness.Job, *args: str) -> tuple[harness.Cost, float]:
        with tempfile.TemporaryDirectory() as folder:
            cost = harness.measure(job, str(out := Path(folder, "fit.json")), *args)
            mean, *parameters = json.loads(out.read_text())
        model, centered = gpboost_model(points), values[:ANCHORS] - mean
        return cost, -model.neg_log_likelihood(np.array(parameters), centered)

    ours, our_score = scored(our_process)
    for start in ("its own", "our"):
        peer, score = scored(gpboost_process, start)
        case = (
            f"Fit 5,000 anchors, predict 50,000 cells; gpboost from {start} start "
            f"(log-likelihood {our_score:,.1f} against {score:,.1f})"
        )
        harness.compare(case, ours, peer, 3)


def our_densities(n_cells: int) -> Work:
    import napari_cn as cn

    cells, find = cn.Cells(slide(n_cells, 9), unit="um"), cn.type_densities
    return lambda: find(cells, BANDWIDTH)


def sklearn_densities(n_cells: int, n_asked: int) -> Work:
    from sklearn.neighbors import KernelDensity

    table = slide(n_cells, 9)
    models = [
        KernelDensity(bandwidth=BANDWIDTH, rtol=1e-6).fit(cells[["x", "y"]].to_numpy())
        for _, cells in table.groupby("cell_type", observed=True)
    ]
    asked = table[["x", "y"]].to_numpy()[:n_asked]
    return lambda: [model.score_samples(asked) for model in models]


def densities(n_cells: int = 1_000_000, n_asked: int = 2000) -> None:
    """scikit-learn answers cell by cell, so it is timed on some and scaled to all."""
    peer = harness.measure(sklearn_densities, n_cells, n_asked)
    harness.compare(
        f"Densities of 9 types at {n_cells:,} cells; scikit-learn, from {n_asked:,} cells",
        harness.measure(our_densities, n_cells),
        replace(peer, seconds=peer.seconds * n_cells / n_asked),
        10,
    )


def whole(trend: str) -> Work:
    import napari_cn as cn

    cells, find = cn.Cells(stack(250_000), unit="um"), cn.zone_networks
    return lambda: find(cells, "type 00", budget=50_000, trend=trend)


def memory() -> None:
    for trend in ("corrected", "fitted"):
        cost = harness.measure(whole, trend)
        print(
            f"| 9 types × 5 zones × 50,000 cells, {trend} trend "
            f"| {cost.seconds:.1f} s, {cost.megabytes:,.0f} MB "
            f"| under 2,000 MB{'' if cost.megabytes < 2000 else ', missed'} |",
            flush=True,
        )


def simulated_edges(trend: str, **tissue: Any) -> pd.DataFrame:
    import napari_cn as cn
    from napari_cn.data.samples.serial import sections

    tables = (sections(np.random.default_rng(seed), **tissue) for seed in SEEDS)
    cells = (cn.Cells(table, image=False, unit="um") for table in tables)
    return pd.concat([cn.zone_networks(each, trend=trend).edges for each in cells])


def recovery_row(trend: str, n_sections: int, side: float) -> None:
    """Right signs, median attraction and repulsion, and firm edges where none exist."""
    from napari_cn.data.samples.serial import PLANTED

    size = {"n_sections": n_sections, "side": side}
    edges = simulated_edges(trend, **size)
    found = {
        sign: edges["partial_correlation"][edges["from"].isin(p) & edges["to"].isin(p)]
        for p, sign in PLANTED.items()
    }
    right = np.mean([np.sign(values) == sign for sign, values in found.items()])
    patchy = simulated_edges(trend, planted={}, **size)
    even = simulated_edges(trend, planted={}, patchiness=0, gradient=0, **size)
    print(
        f"| `{trend}` | {n_sections} | {right:.1%} | {found[1].median():+.2f} "
        f"| {found[-1].median():+.2f} | {patchy['firm'].mean():.1%} "
        f"| {even['firm'].mean():.1%} |",
        flush=True,
    )


def recovery() -> None:
    for trend in ("corrected", "broad"):
        recovery_row(trend, 5, 800)
    recovery_row("corrected", 1, 1200)


def recovery_fitted() -> None:
    recovery_row("fitted", 5, 800)


if __name__ == "__main__":
    harness.main(
        process=process,
        densities=densities,
        memory=memory,
        recovery=recovery,
        recovery_fitted=recovery_fitted,
    )
