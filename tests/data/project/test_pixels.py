import json
import shutil
import tracemalloc

import dask.array as da
import numpy as np
import pytest
import zarr
from skimage.measure import block_reduce

import napari_cn as cn
from napari_cn.data.project import pixels, pyramid
from napari_cn.data.project.intake import intake


@pytest.fixture
def store(project):
    return project.store("img 0")


def noise(*shape, dtype=np.uint16):
    return np.random.default_rng(sum(shape)).integers(0, 250, shape).astype(dtype)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("shape", "dtype", "chunks"),
    [
        ((1, 1), "u1", 1),
        ((2051, 7), ">u2", 700),
        ((5, 4100), "f4", 99),
        ((4200, 3), "i2", 3000),
    ],
)
def test_each_level_is_the_mean_of_the_one_before(store, shape, dtype, chunks):
    image = noise(2, *shape, dtype=dtype)
    pixels.write_pixels(store, da.from_array(image, chunks), ["DAPI", "µ/<b>"], 0.5)
    picture = pixels.read_pixels(store)
    assert (picture.channels, picture.pixel_size) == (["DAPI", "µ/<b>"], 0.5)
    assert max(picture.levels[-1].shape) <= 1024
    for level in picture.levels:
        assert level.dtype.name == np.dtype(dtype).name
        np.testing.assert_allclose(level, image, atol=0.5)
        image = block_reduce(np.asarray(level, float), (1, 2, 2), np.nanmean, np.nan)


def test_labels_are_picked_and_never_averaged(store):
    labels = noise(2500, 9, dtype=np.int64) * 1_000_000
    pixels.write_labels(store, labels, None)
    for i, level in enumerate(pixels.read_labels(store).levels):
        np.testing.assert_array_equal(level[0], labels[:: 2**i, :: 2**i])
    assert i == 2
    assert pixels.read_pixels(store) is None


@pytest.mark.parametrize("value", [-1, 0.5, np.nan, 2**32])
def test_other_values_are_no_labels(store, value):
    with pytest.raises(cn.InputError, match="whole numbers"):
        pixels.write_labels(store, np.array([[1, value]]), None)
    assert pixels.read_labels(store) is None


def test_channels_must_agree(store):
    with pytest.raises(cn.InputError, match="one size and type"):
        pixels.write_pixels(store, [noise(4, 4), noise(4, 5)], ["a", "b"], None)


@pytest.mark.parametrize("value", [0, np.nan])
def test_a_blank_channel_can_be_shown(store, value):
    pixels.write_pixels(store, np.full((1, 4, 4), value, "f4"), ["blank"], None)
    assert pixels.read_pixels(store).limits == [(0, 1)]


def test_memory_is_a_few_bands(store):
    plane = np.broadcast_to(np.uint16(7), (40 * 1024, 256))
    tracemalloc.start()
    pixels.write_pixels(store, [plane], ["tall"], None)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < plane.nbytes / 3


def test_a_kill_at_any_step_leaves_the_old_or_the_new(store, tmp_path, monkeypatch):
    old, new = noise(1, 1100, 4), noise(2, 2100, 6)
    pixels.write_pixels(store, old, ["old"], 1.0)
    pixels.write_labels(store, old[0], 1.0)
    cells, copies = contents(store.path / "tables"), []

    def copying(function):
        def step(*args):
            # A copy of the folder is what a kill at this moment would leave.
            copies.append(shutil.copytree(store.path, tmp_path / f"{len(copies)}"))
            return function(*args)

        return step

    with monkeypatch.context() as patch:
        patch.setattr(pyramid.PlaneWriter, "add", copying(pyramid.PlaneWriter.add))
        for name in ("_write_group", "_tidy"):
            patch.setattr(pixels, name, copying(getattr(pixels, name)))
        pixels.write_pixels(store, new, ["new", "too"], 2.0)
        pixels.write_labels(store, new[0], 2.0)

    seen = set()
    for killed in map(type(store), copies):
        image, mask = pixels.read_pixels(killed), pixels.read_labels(killed)
        expected = {1.0: old, 2.0: new}
        np.testing.assert_array_equal(image.levels[0], expected[image.pixel_size])
        np.testing.assert_array_equal(mask.levels[0], expected[mask.pixel_size][:1])
        seen.add((image.pixel_size, mask.pixel_size))
    assert seen == {(1, 1), (2, 1), (2, 2)}
    assert contents(store.path / "tables") == cells

    killed = type(store)(copies[3])
    pixels.write_pixels(killed, old[:, :5], ["again"], None)
    assert [path.name for path in killed.path.glob("[0-9]*")] == ["0-2"]


def test_cancelling_leaves_the_store_as_it_was(store):
    pixels.write_pixels(store, noise(1, 8, 8), ["old"], None)
    before, runner = contents(store.path), cn.Runner()

    def planes():
        yield noise(9, 9)
        runner.cancel()
        yield noise(9, 9)

    with pytest.raises(cn.Cancelled):
        pixels.write_pixels(store, planes(), ["a", "b"], None, check=runner.check)
    assert contents(store.path) == before


def test_a_staged_store_brings_its_pixels(cells, tmp_path):
    project = cn.Project.create(tmp_path / "new")
    with intake(project) as new:
        new.write_table("img 0", cells.table[cells.table["image"] == "img 0"])
        pixels.write_pixels(new.store("img 0"), noise(1, 8, 8), ["DAPI"], 0.5)
        new.finish(cells.images.loc[["img 0"]])
    assert pixels.read_pixels(project.store("img 0")).shape == (8, 8)


def test_a_later_pixel_size_reaches_the_metadata(project, store):
    pixels.write_pixels(store, noise(1, 1100, 2), ["DAPI"], None)
    pixels.write_labels(store, noise(1100, 2), None)
    project.set_images(pixel_size=0.25)
    assert pixels.read_labels(store).pixel_size == 0.25
    ome = json.loads((store.path / "zarr.json").read_text())["attributes"]["ome"]
    scale, shift = ome["multiscales"][0]["datasets"][1]["coordinateTransformations"]
    assert (scale["scale"], shift["translation"]) == ([1, 0.5, 0.5], [0, 0.125, 0.125])
    assert ome["omero"]["channels"][0]["label"] == "DAPI"


@pytest.mark.parametrize("pixel_size", [None, 0.5])
def test_a_validator_accepts_the_store(project, store, pixel_size):
    models = pytest.importorskip("ome_zarr_models.v05")
    cn.find_neighborhoods(project, n_cns=3)
    for _ in ("first", "replaced"):
        pixels.write_pixels(store, noise(2, 1100, 30), ["DAPI", "CD8"], pixel_size)
        pixels.write_labels(store, noise(1100, 30), pixel_size)
        image = models.Image.from_zarr(zarr.open_group(store.path, mode="r"))
        assert image.labels.ome_attributes.labels == ["cells"]
        labels = zarr.open_group(store.path / "labels/cells", mode="r")
        (scales,) = models.ImageLabel.from_zarr(labels).ome_attributes.multiscales
        assert len(scales.datasets) == 2
