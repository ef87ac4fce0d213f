import numpy as np
import pandas as pd
import pytest

import napari_cn as cn


def squares(offsets):
    corners = np.array([[0, 0], [100, 0], [0, 100], [100, 100]])
    frames = [
        pd.DataFrame(corners + offset, columns=["x", "y"]).assign(image=f"core {i}")
        for i, offset in enumerate(offsets)
    ]
    return cn.Cells(pd.concat(frames), unit="px", pixel_size=0.5)


def test_the_view_follows_cores_that_lie_apart(viewer_model):
    cn.add_cells(viewer_model, squares([(0, 0), (4000, 1000)]))
    camera = viewer_model.scene.camera
    assert camera.center[-2:] == (25, 25)
    viewer_model.dims.set_point(0, 1)
    assert camera.center[-2:] == (525, 2025)
    assert 50 * camera.zoom == pytest.approx(min(viewer_model.canvas.size), rel=0.1)


def test_sections_on_one_another_keep_the_users_view(viewer_model):
    cn.add_cells(viewer_model, squares([(0, 0), (10, 10)]))
    camera = viewer_model.scene.camera
    camera.center, camera.zoom = (3, 4), 70
    viewer_model.dims.set_point(0, 1)
    assert (camera.center[-2:], camera.zoom) == ((3, 4), 70)
