import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import napari_cn as cn
from napari_cn.data.samples.serial import PLANTED, sections


def planted(edges):
    """The planted pairs' partial correlations, positive where the sign is right."""
    return pd.concat(
        edges["partial_correlation"][edges["from"].isin(p) & edges["to"].isin(p)] * sign
        for p, sign in PLANTED.items()
    )


def test_the_default_finds_planted_signs_and_little_else():
    def edges(seed, **tissue):
        frame = sections(np.random.default_rng(seed), 3, 600, **tissue)
        return cn.zone_networks(cn.Cells(frame, image=False, unit="um")).edges

    found = pd.concat(planted(edges(seed)) for seed in (50, 51))
    assert len(found) == 20
    assert (found > 0).mean() >= 0.9
    even = {"planted": {}, "patchiness": 0, "gradient": 0}
    assert pd.concat(edges(seed, **even) for seed in (52, 53, 54))["firm"].mean() <= 0.1


def test_the_tables_and_columns_of_a_run(frame, run):
    cells = cn.Cells(frame, image=False, unit="um")
    result = run(cells, bootstraps=20, keep_residuals=True)
    edges, model = result.edges, result.model()
    assert list(edges)[:6] == [
        "zone",
        "from",
        "to",
        "partial_correlation",
        "sign",
        "absolute_effect",
    ]
    assert edges["zone"].unique().tolist() == ["Low", "High"]
    assert edges["firm"].equals((edges["low"] > 0) | (edges["high"] < 0))
    assert edges["sign_agreement"][edges["firm"]].min() > 0.9
    assert_frame_equal(model.edges, edges.iloc[:, :6], atol=1e-12)
    assert (
        cells.table["Tumor zone"][result.roster["row"]].tolist()
        == result.roster["zone"].tolist()
    )
    np.testing.assert_allclose(
        cells.table["Log density: B"], cn.type_densities(cells, log=True)["B"], 1e-6
    )
    high = result.residuals.xs("High", level="zone")
    np.testing.assert_allclose(model.full["High"], high.cov(), atol=0.01)
    assert set(result.log["status"]) == {"ok"}
    assert "20 bootstrap samples" in result.methods()


@pytest.mark.parametrize("trend", ["corrected", "fitted"])
def test_unit_row_order_and_workers_change_nothing(frame, run, trend):
    frame[["x", "y"]] = frame[["x", "y"]] // 7 * 7  # twins, and many equal distances
    settings = {"trend": trend, "types": ["B", "Treg"], "budget": 400, "bootstraps": 20}
    first = run(frame, workers=1, **settings)
    other = frame.assign(x=frame["x"] / 0.377, y=frame["y"] / 0.377, z=frame["z"] / 20)
    calibration = {"unit": "px", "pixel_size": 0.377, "z_scale": 20}
    second = run(
        other.sample(frac=1, random_state=0), calibration, workers=4, **settings
    )
    assert_frame_equal(first.edges, second.edges, check_exact=True)
    assert first.types == ("B", "Treg", "Tumor")
    assert not first.roster.equals(run(frame, seed=1, **settings).roster)


def test_groups_in_which_every_cell_is_an_anchor_do_not_collapse(run):
    frame = sections(np.random.default_rng(3), 3, 280, patchiness=1)
    result = run(
        frame, trend="fitted", dims=2, types=["CD8 T", "Dendritic"], budget=600
    )
    assert (result.log["anchors"] == result.log["cells"]).all()
    assert result.edges["absolute_effect"].max() > 0.1
    assert any("over 99% of the variance" in note for note in result.notes)


def test_both_fits_share_a_roster_and_equal_separate_runs(frame, run):
    both = run(frame, dims="both", budget=500, bootstraps=20)
    deep, flat = (run(frame, dims=dims, budget=500) for dims in (3, 2))
    separate = cn.compare_networks(deep, flat)
    assert_frame_equal(
        both.comparison[list(separate)], separate, atol=1e-12, check_dtype=False
    )
    first = separate.iloc[0]
    assert first["difference"] == pytest.approx(
        deep.model().partial["Low"].loc[first["from"], first["to"]]
        - flat.model().partial["Low"].loc[first["from"], first["to"]]
    )
    assert (both.comparison["low"] < both.comparison["difference"]).all()
    assert set(flat.log["section"]) == {"1", "2", "3"}
    assert flat.log["range_z"].isna().all() and (deep.log["range_z"] == 200).all()
    with pytest.raises(cn.InputError, match="different rosters"):
        cn.compare_networks(deep, run(frame, dims=2, budget=500, seed=1))
    with pytest.raises(cn.InputError, match="fitted in 2D"):
        cn.compare_networks(flat, deep)


def test_a_saved_roster_repeats_a_run_and_fits_no_other_cells(frame, run, tmp_path):
    frame["part"] = np.where(frame["x"] < 170, "=left", "007")
    first, path = run(frame, zones="part", budget=300), tmp_path / "roster.csv"
    first.save_roster(path)
    assert_frame_equal(run(frame, zones="part", roster=path).edges, first.edges)
    path.write_text(path.read_text("utf-8-sig").replace(",", ";"), "cp1252")  # by Excel
    assert_frame_equal(run(frame, zones="part", roster=path).edges, first.edges)
    with pytest.raises(cn.InputError, match="does not fit"):
        run(frame.sample(frac=1, random_state=0), zones="part", roster=first.roster)
    with pytest.raises(cn.InputError, match="each listed once"):
        run(frame, zones="part", roster=pd.concat([first.roster] * 2))


def test_zones_come_from_cns_or_from_an_intensity(frame, run):
    cells = cn.Cells(frame.assign(panCK=frame["x"] * 1.01), image=False, unit="um")
    cn.find_neighborhoods(cells, n_cns=3, multi_seed=False)
    assert list(run(cells, zones="CN").model().counts) == ["1", "2", "3"]
    assert "Tumor zone" not in cells.table
    run(cells, zone_column="panCK", zones=5)
    spans = cells.table.groupby("Tumor zone", observed=True)["panCK"].agg(
        ["min", "max"]
    )
    assert (
        len(spans) == 5
        and (spans["min"].to_numpy()[1:] >= spans["max"].to_numpy()[:-1]).all()
    )
    with pytest.raises(cn.InputError, match="the very column"):
        run(cells, zones="Tumor zone")


def test_precomputed_densities_give_the_same_networks(frame, run):
    expected = run(frame, trend="broad")
    raw = cn.type_densities(cn.Cells(frame, image=False, unit="um"))
    table = frame.drop(columns="cell_type").join(raw)
    found = run(table, densities=list(raw), log_densities=True)
    assert_frame_equal(found.edges, expected.edges, atol=1e-3)


def test_constant_absent_and_missing_values_are_reported(frame, run):
    rng = np.random.default_rng(0)
    frame[["a", "b"]], frame["flat"] = rng.normal(size=(len(frame), 2)), 0.5
    frame.loc[3, "b"] = frame.loc[4, "x"] = np.nan
    result = run(frame, densities=["a", "b", "flat"], tumor="a")
    assert set(result.edges["from"]) | set(result.edges["to"]) == {"a", "b"}
    assert result.model().inactive == ["flat"]
    notes = " ".join(result.notes)
    assert "without edges: 'flat'" in notes and "lacking a density: 1 cell" in notes
    assert "no position, section or specimen: 1 cell" in notes
    assert pd.isna(result.source.table.loc[4, "Tumor zone"])

    both = pd.concat(
        [frame.assign(case="P"), frame.query("cell_type != 'B'").assign(case="Q")]
    )
    result = run(both, specimen="case")
    assert "Specimen Q: Absent or constant, and so without edges: 'B'." in result.notes
    assert result.edges.query("`from` == 'B'")["specimen"].unique().tolist() == ["P"]


@pytest.mark.parametrize(
    ("change", "settings", "message"),
    [
        (lambda f: f.iloc[::300], {}, "Too few cells"),
        (lambda f: f.iloc[::80].assign(x=f["x"] * 9), {}, "cells of .* too few"),
        (lambda f: f.assign(cell_type=""), {}, "No cell has a type in 'cell_type'"),
        (None, {"budget": 5}, "Too few cells.*Raise the budget"),
        (None, {"budget": 5000}, "fewer than the budget of 5,000"),
        (lambda f: f.assign(zone="all"), {"zones": "zone"}, "only one zone, 'all'"),
        (lambda f: f.assign(ck=0.5), {"zones": "ck"}, "same at every cell"),
        (None, {"tumor": "tumour"}, "no cell has the tumor type 'tumour'.*'Tumor'"),
        (None, {"types": ["B", "NK"]}, "type 'NK'"),
        (None, {"section": "slice"}, "no column 'slice'"),
        (None, {"zones": 3}, "2 or 5"),
        (None, {"dims": 4}, "dims must be"),
        (None, {"bandwith": 20}, "no setting 'bandwith'"),
        (None, {"bandwidth": 30_000}, "Check the unit"),
        (lambda f: f.assign(x=f["x"] * 1000, y=f["y"] * 1000), {}, "Check the unit"),
        (None, {"densities": ["cell_type", "section"]}, "must be numbers"),
        (lambda f: f.query("section == 1"), {"dims": "both"}, "several sections"),
        (lambda f: f.assign(x=np.nan), {}, "No cell has both"),
    ],
)
def test_bad_input_is_named(frame, run, change, settings, message):
    with pytest.raises(cn.InputError, match=f"(?i){message}"):
        run(change(frame) if change else frame, **settings)


def test_pixels_are_remarked_on_and_never_mixed_with_um(frame, run):
    assert "no pixel size" in run(frame, {"unit": "px"}).notes[-1]
    mixed = {"image": "section", "unit": "px", "pixel_size": {"1": 0.5}}
    with pytest.raises(cn.InputError, match="in pixels for '2', '3'"):
        run(frame, mixed)


def test_cancelling_saves_nothing(frame, run):
    cells = cn.Cells(frame, image=False, unit="um")
    runner = cn.Runner(2, lambda stage, *_: "trends" in stage and runner.cancel())
    with pytest.raises(cn.Cancelled):
        run(cells, workers=runner)
    assert not cells.runs


def test_the_result_is_in_the_report(frame, run, tmp_path):
    frame["cell_type"] = frame["cell_type"].replace("B", "<b>$a_b$")
    cn.write_report(run(frame, dims="both").source, tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "3D against 2D" in page and "not contact" in page
    assert "<b>$a_b$" not in page


def test_merfish_sections_are_refused_until_centered(shared_data, run):
    frame = pd.read_parquet(shared_data / "3d/moffitt2018_merfish_serial.parquet")
    cells = cn.Cells(frame, unit="um")
    settings = {"tumor": "Inhibitory", "section": "Bregma", "specimen": "Animal_ID"}
    with pytest.raises(cn.InputError, match="not registered"):
        run(cells, **settings)
    result = run(cells, align="center", budget=2000, trend="broad", **settings)
    assert result.fits[["specimen", "dims", "sections"]].to_numpy().tolist() == [
        [animal, 3, 12] for animal in "127"
    ]
    assert len(result.edges) == 3 * 2 * 36


def test_a_lymph_node_volume_and_a_keren_image(shared_data, run):
    frame = pd.read_parquet(shared_data / "3d/stoltzfus2020_lymphnode_3d.parquet")
    kept = frame["source_file"].str.contains(
        "CD31|RescDC|CD169|Langerhans|SIRPaLOW|CD301b"
    )
    tumor = "export_Statistics_BloodVessels__CD31High.csv"
    roles = {"cell_type": "source_file", "cell_id": False}
    result = run(frame[kept], roles, tumor=tumor, budget=2000)
    assert result.fits.loc[0, ["dims", "sections"]].tolist() == [3, 8]
    frame = pd.read_parquet(shared_data / "cohorts/keren2018_tnbc_mibi.parquet")
    image = frame[frame["ImageName"] == "patient4"]
    result = run(image, {"unit": "px", "pixel_size": 0.39}, tumor="Epithelial")
    assert result.fits.loc[0, ["dims", "cells"]].tolist() == [2, len(image)]
    assert set(result.log["status"]) == {"ok"}


def test_a_summary_without_intervals_calls_no_edge_infirm(frame, run):
    assert "firm" not in repr(run(frame))
    assert "firm" in repr(run(frame, bootstraps=20))


def test_a_type_of_one_cell_has_no_firm_edges(frame, run):
    types = frame["cell_type"].astype(str).mask(frame.index == frame.index[900], "A")
    result = run(frame.assign(cell_type=types), bootstraps=20, dims="both")
    for table in (result.edges, result.comparison):
        rare = table[["from", "to"]].eq("A").any(axis=1)
        assert rare.any()
        assert not table.loc[rare, "firm"].any()
        assert table["low"].isna().equals(rare)
    assert "Under 10 cells, so no firm edges: 'A'." in result.notes
    assert not any("Too small an area" in note for note in result.notes)
    assert result.plots["changes"].draw(pairs=28).axes


def test_zones_out_of_the_tumors_reach_are_pointed_out(run):
    rng = np.random.default_rng(0)
    x, y = rng.uniform(0, (1500, 200), (3000, 2)).T
    others = rng.choice(["B", "T"], 3000)
    for reach, expected in ((100, True), (1500, False)):
        types = np.where((x < reach) & (rng.random(3000) < 0.5), "Tumor", others)
        frame = pd.DataFrame({"x": x, "y": y, "cell_type": types})
        notes = " ".join(run(frame, zones=5).notes)
        assert ("'Very Low', 'Low', 'Intermediate'" in notes) == expected
