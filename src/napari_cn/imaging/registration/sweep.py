"""Correlating whole images, for rounds that are too faint or unlike to share features."""

from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from napari_cn.imaging import transforms
from napari_cn.imaging.extra import cv2
from napari_cn.imaging.registration.texture import texture
from napari_cn.imaging.transforms import Matrix

PIXELS = 40_000
"""The size to reduce images to."""
DISTINCT = 1.6
"""How far a match must stand out to be believed on its own."""
DEGREES = 10
_SCALE = 0.03
_PEAK = 10  # pixels around a peak that belong to it


def guess(fixed: NDArray, moving: NDArray, degrees: float = 0) -> tuple[Matrix, float]:
    """The best match over all shifts, small changes of scale and rotations near `degrees`.

    The number is how many times higher it scores than the best at any other place:
    about 1 for unrelated images, however regular they are.
    """
    fixed, moving = texture(fixed, 2, 8), texture(moving, 2, 8)
    size = [
        fft.next_fast_len(max(a, b) + min(a, b) // 2, real=True)
        for a, b in zip(fixed.shape, moving.shape, strict=True)
    ]
    spectrum = fft.rfft2(moving, size)
    center = complex(*fixed.shape[::-1]) / 2
    spacing = 5 / abs(center)  # a corner moves 5 pixels, about the width of a peak
    turns = np.degrees(_grid(np.radians(DEGREES), spacing)) - degrees
    poses = [
        transforms.about_point(center, turn, scale)
        for turn, scale in product(turns, 1 + _grid(_SCALE, spacing))
    ]
    scores, best = np.zeros(size, np.float32), (-np.inf, poses[0], 0, 0)
    for pose in poses:
        posed = fft.rfft2(transforms.warp(fixed, pose, fixed.shape), size)
        here = fft.irfft2(spectrum * posed.conj(), size)
        np.maximum(scores, here, out=scores)
        _, top, _, (x, y) = cv2.minMaxLoc(here)
        best = (top, pose, x, y) if top > best[0] else best
    top, pose, x, y = best
    scores = np.roll(scores, (_PEAK - y, _PEAK - x), axis=(0, 1))
    scores[: 2 * _PEAK + 1, : 2 * _PEAK + 1] = 0
    # Shifts wrap around: take the one nearest to laying center on center.
    middle = np.subtract(moving.shape, fixed.shape) / 2
    y, x = (y, x) - np.round(((y, x) - middle) / size) * size
    matrix = np.linalg.inv(transforms.similarity(1, complex(x, y)) @ pose)
    return matrix, top / max(float(scores.max()), 1e-3 * fixed.size)


def polished(fixed: NDArray, moving: NDArray, matrix: Matrix) -> Matrix:
    """The similarity near `matrix` at which the whole images correlate best."""
    from scipy.optimize import minimize

    fixed, moving = texture(fixed, 1.5, 6), texture(moving, 1.5, 6)

    center = complex(*fixed.shape[::-1]) / 2

    def nudged(by: NDArray) -> Matrix:
        turn = 1 + complex(*by[:2]) / abs(center)
        return (
            transforms.similarity(turn, center - turn * center + complex(*by[2:]))
            @ matrix
        )

    def cost(by: NDArray) -> float:
        return -float((transforms.warp(moving, nudged(by), fixed.shape) * fixed).sum())

    options = {"initial_simplex": 2 * np.eye(5, 4, -1), "xatol": 0.05, "fatol": np.inf}
    return nudged(minimize(cost, np.zeros(4), method="Nelder-Mead", options=options).x)


def _grid(most: float, spacing: float) -> NDArray[np.floating]:
    steps = round(most / spacing)
    return np.arange(-steps, steps + 1) * spacing
