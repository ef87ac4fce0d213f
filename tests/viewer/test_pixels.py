import numpy as np
import pytest
import tifffile
from pictured import SHAPE, write_ome, write_study

import napari_cn as cn
from napari_cn.viewer.cell_shapes import OUTLINES, SHAPES
from napari_cn.viewer.session import Session, image_layers


@pytest.fixture
def study(tmp_path):
    def make(unit="px", size=0.5, ids=None, **options):
        frame = write_study(tmp_path / "files", pixel_size=size, **options)
        frame[["x", "y"]] *= size if unit == "um" else 1
        frame["cell_id"] = frame["cell_id"].map(ids or int)
        project = cn.Project.create(tmp_path / "study", cn.Cells(frame, unit=unit))
        cn.attach_images(project, tmp_path / "files")
        return project

    return make


def values_at_cells(layer, points):
    """What a layer's full-size pixels hold where the points are in the world."""
    pixels = np.asarray(layer.data[0] if layer.multiscale else layer.data)
    places = [layer.world_to_data(points.data_to_world(point)) for point in points.data]
    return pixels[tuple(np.rint(places).astype(int).T)]


def assert_colored_alike(viewer):
    points, shapes = Session.of(viewer).layer, viewer.layers[SHAPES]
    colors = shapes.colormap.map(values_at_cells(shapes, points))
    np.testing.assert_allclose(colors, points.face_color, atol=1 / 255)


@pytest.mark.parametrize(
    ("unit", "size", "shown"),
    [("px", None, "pixel"), ("px", 0.5, "micrometer"), ("um", 0.5, "micrometer")],
)
def test_layers_are_in_register(study, viewer_model, unit, size, shown):
    Session.of(viewer_model).open(study(unit, size))
    *_, points = layers = viewer_model.layers
    assert [layer.name for layer in layers] == ["DAPI", "CD8", SHAPES, OUTLINES, "a"]
    assert {str(unit) for layer in layers for unit in layer.units} == {shown}
    assert (
        values_at_cells(layers[OUTLINES], points) == points.features["cell_id"]
    ).all()
    assert (values_at_cells(layers["DAPI"], points) == 100).all()
    assert layers["DAPI"].data_to_world((10, 250)) == (
        10 * (size or 1),
        250 * (size or 1),
    )
    assert layers[OUTLINES].contour == 1


@pytest.mark.parametrize(
    "options", [{}, {"ids": "cell {}".format}, {"first": 4_000_000_000}]
)
def test_shapes_follow_every_overlay(study, viewer_model, options):
    session = Session.of(viewer_model)
    session.open(study(**options))
    points, shapes = session.layer, viewer_model.layers[SHAPES]
    assert not shapes.visible
    cn.find_neighborhoods(points, n_cns=3)
    for column, only in (("CN", None), ("diversity", None), ("cell_type", "Left")):
        cn.color_by(points, column, only)
        assert shapes.visible
        assert_colored_alike(viewer_model)
    assert shapes.colormap.map(np.asarray(shapes.data[:1, :1]))[..., 3] == 0
    points.remove([0, 1])
    cn.color_by(points, "cell_type")
    assert_colored_alike(viewer_model)
    assert np.asarray(shapes.data[10, 10]) == 0
    cn.color_by(points, None)
    assert not shapes.visible


def test_looks_and_overlay_survive_stepping(study, viewer_model):
    project, session, layers = study(), Session.of(viewer_model), viewer_model.layers
    session.open(project, "a")
    cn.color_by(session.layer, "cell_type")
    layers["DAPI"].visible, layers["CD8"].contrast_limits = False, (5, 60)
    layers["CD8"].colormap, layers[OUTLINES].visible = "red", False
    dapi = layers["DAPI"]
    session.open(project, "b")
    assert layers["DAPI"] is dapi
    assert np.asarray(dapi.data).max() == 200
    assert [layer.visible for layer in layers] == [False, True, True, False, True]
    assert (layers["CD8"].contrast_limits, layers["CD8"].colormap.name) == (
        [5, 60],
        "red",
    )
    assert layers["CD8"].contrast_limits_range == [0, 200]
    assert_colored_alike(viewer_model)
    layers[SHAPES].visible = False
    session.open(project, "a")
    assert not layers[SHAPES].visible


def test_looks_survive_an_image_without_pixels(study, viewer_model):
    project, session, layers = study(), Session.of(viewer_model), viewer_model.layers
    project.add(project.read("a").table.assign(image="bare"))
    session.open(project, "a")
    layers["CD8"].contrast_limits, layers["DAPI"].visible = (5, 60), False
    session.open(project, "bare")
    assert len(layers) == 1
    session.open(project, "b")
    assert (layers["CD8"].contrast_limits, layers["DAPI"].visible) == ([5, 60], False)


def test_opening_reads_no_pixels(study):
    project = study()
    for chunk in project.store("a").path.glob("**/0/c/*/*/*"):
        chunk.write_bytes(b"would not decode")
    assert len(image_layers(project, "a")) == 5


def test_damaged_pixels_leave_the_cells_in_view(study, caplog):
    project = study()
    (project.store("a").path / "0/zarr.json").unlink()
    assert [kind for *_, kind in image_layers(project, "a")] == ["points"]
    assert "shown without pixels" in caplog.text


def test_a_photograph_is_one_layer(study, viewer_model, tmp_path):
    project = study()
    tifffile.imwrite(
        tmp_path / "a.tif", np.full((100, 300, 3), (200, 90, 50), np.uint8)
    )
    cn.attach_images(project, tmp_path / "a.tif")
    Session.of(viewer_model).open(project)
    assert np.asarray(viewer_model.layers["Image"].data[0, 0]).tolist() == [200, 90, 50]


def test_a_pyramids_colors_reach_the_screen(study, viewer):
    session = Session.of(viewer)
    session.open(study("um", shape=(100, 2300), first=70_000))
    assert viewer.layers[SHAPES].multiscale
    cn.color_by(session.layer, "cell_type")
    for layer in viewer.layers:
        layer.visible, layer.opacity = layer.name == SHAPES, 1
    for only in ("Left", "Right"):
        cn.color_by(session.layer, "cell_type", only)
        viewer.scene.camera.center = session.layer.data_to_world(session.layer.data[-1])
        viewer.scene.camera.zoom = 12
        screen = viewer.screenshot(flash=False)
    middle = screen[screen.shape[0] // 2, screen.shape[1] // 2]
    np.testing.assert_allclose(middle, session.layer.face_color[-1] * 255, atol=2)


def test_a_large_panel_gets_layers_for_the_chosen_channels(
    study, viewer_model, tmp_path
):
    project, session, layers = study(), Session.of(viewer_model), viewer_model.layers
    names = [*(f"M{i}" for i in range(12)), "DAPI"]
    for gain, image in enumerate("ab", 1):
        pixels = (
            gain
            * np.arange(13, dtype=np.uint16)[:, None, None]
            * np.ones(SHAPE, np.uint16)
        )
        cn.attach_images(project, {image: write_ome(tmp_path / "x.tif", pixels, names)})
    session.open(project, "a")
    assert [layer.name for layer in layers][:-3] == ["M0", "M1", "M2", "DAPI"]

    cn.show_channels(viewer_model, ["M9", "M1", "M5"])
    assert [layer.name for layer in layers] == ["M1", "M5", "M9", SHAPES, OUTLINES, "a"]
    assert layers["M9"].visible
    assert layers.selection.active is session.layer
    kept = layers["M9"]
    layers.remove("M1")
    session.open(project, "b")
    assert [name for name, has in session.channels.items() if has] == ["M5", "M9"]
    assert layers["M9"] is kept
    assert values_at_cells(kept, session.layer).tolist() == [18] * len(
        session.layer.data
    )

    cn.show_channels(viewer_model)
    assert [np.asarray(x.data).max() for x in layers[:-3]] == list(range(0, 26, 2))
    with pytest.raises(cn.InputError, match="no channel 'CD8'"):
        cn.show_channels(viewer_model, "CD8")
