"""The Delaunay edges of one set of distinct points, free of arbitrary choices.

Four points on an empty circle can be triangulated in two ways, and rounding would pick
one. Neither diagonal is kept here: two points are joined when their Voronoi regions
share a border, not a mere corner. On a square grid a point has four neighbors.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import Delaunay

from napari_cn.core.arrays import Indices, ranges
from napari_cn.core.windows.order import TIE, Points

FLAT = 1e-7
"""A shape that is this much thinner than it is long has lost a dimension."""
CROWDED_FACE = 500


@dataclass(frozen=True)
class Triangulation:
    edges: Indices
    """Each edge once, with shape (edges, 2)."""
    simplices: Indices
    centers: Points
    radii: NDArray[np.float64]
    """Of each simplex's empty sphere. Infinite for a sliver along the hull."""
    exposed: Indices
    """The points on the hull, or too close to another to be told from it."""


def delaunay_edges(points: Points) -> Indices:
    """Join points of any shape: a volume, a plane however tilted, or a line."""
    points = flatten(points)
    if points.shape[1] > 1:
        return triangulate(points).edges
    chain = np.argsort(points[:, 0])
    return np.column_stack([chain[:-1], chain[1:]])


def flatten(points: Points) -> Points:
    """Drop the dimensions that the points do not extend into, keeping distances."""
    centered = points - points[0]
    _, directions = np.linalg.eigh(np.einsum("ij,ik->jk", centered, centered))
    turned = np.einsum("ij,jk->ki", centered, directions, order="C")
    extents = np.ptp(turned, axis=1)
    used = extents >= FLAT * extents.max() if len(points) > 1 else [0]
    return points if len(turned[used]) == points.shape[1] else turned[used].T


def triangulate(points: Points) -> Triangulation:
    """Triangulate points that extend into all of their two or three dimensions."""
    middle = np.array([(axis.min() + axis.max()) / 2 for axis in points.T])
    mesh = Delaunay(_off_the_hull(points - middle))
    centers, radii = _spheres(mesh)
    simplex, corner = _walls(mesh.neighbors, centers, radii)
    n_corners = mesh.simplices.shape[1]
    others = (corner[:, None] + np.arange(1, n_corners)) % n_corners
    walls = mesh.simplices.take(simplex[:, None] * n_corners + others).astype(np.intp)
    edges = walls if n_corners == 3 else _creases(walls, mesh.points)

    n = len(points)
    on_hull = mesh.neighbors[simplex, corner] < 0
    lost = mesh.coplanar[mesh.coplanar[:, 0] < n][:, [0, 2]]
    exposed = np.concatenate([walls[on_hull].ravel(), lost.ravel()])
    simplices = mesh.simplices
    if mesh.npoints > n:
        edges, exposed = edges[edges.max(axis=1) < n], exposed[exposed < n]
        radii[simplices.max(axis=1) >= n] = np.inf
        simplices = np.where(simplices < n, simplices, simplices.min(axis=1)[:, None])
    edges = _share_edges(edges, lost, n)
    return Triangulation(edges, simplices, centers + middle, radii, exposed)


def _off_the_hull(centered: Points) -> Points:
    """Enclose a stack of sections in four far points, which take over the hull.

    Qhull needs minutes for a hull with thousands of points in one face. The price is
    the edges whose smallest empty sphere is many times wider than the whole image.
    """
    faces = (axis == end for axis in centered.T for end in (axis.min(), axis.max()))
    if centered.shape[1] < 3 or max(map(np.count_nonzero, faces)) < CROWDED_FACE:
        return centered
    corners = np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]])
    return np.concatenate([centered, 50 * centered.max() * corners])


def _spheres(mesh: Delaunay) -> tuple[Points, NDArray[np.float64]]:
    """Read each simplex's sphere off its plane, which holds for flat simplices too."""
    planes = mesh.equations
    with np.errstate(divide="ignore", invalid="ignore"):
        centers = planes[:, :-2] / (-2 * mesh.paraboloid_scale * planes[:, [-2]])
    first, second = (mesh.points.take(mesh.simplices[:, i], axis=0) for i in (0, 1))
    radii = norms(centers - first)
    sliver = ~(radii * FLAT < norms(second - first))
    radii[sliver], centers[sliver] = np.inf, 0
    return centers, radii


def _walls(
    across: NDArray[np.integer], centers: Points, radii: NDArray[np.float64]
) -> tuple[Indices, Indices]:
    """Find each face between two spheres, as a simplex and the corner opposite."""
    solid = np.append(np.isfinite(radii), False)  # -1 is the outside
    inner = solid.take(across)
    once = across > np.arange(len(across))[:, None]
    simplex, corner = np.nonzero(solid[:-1, None] & (once | ~inner))
    other = across[simplex, corner]
    apart = norms(centers.take(simplex, axis=0) - centers.take(other, axis=0))
    wall = ~solid.take(other) | (apart > TIE * radii.take(simplex))
    return simplex[wall], corner[wall]


def _creases(walls: Indices, points: Points) -> Indices:
    """Find the edges where walls meet at an angle. The others are diagonals."""
    a, b, c = (points.take(corner, axis=0) for corner in walls.T)
    normals = np.cross(b - a, c - a)
    normals /= norms(normals)[:, None].clip(min=np.finfo(float).tiny)
    low, middle, high = np.sort(walls, axis=1).T
    n = len(points)
    keys = np.concatenate([low * n + middle, low * n + high, middle * n + high])
    order = np.argsort(keys)
    keys, normals = keys[order], normals.take(order % len(walls), axis=0)
    bent = (keys[1:] == keys[:-1]) & (norms(np.cross(normals[1:], normals[:-1])) > TIE)
    keys = keys[1:][bent]
    return np.column_stack(np.divmod(keys[np.diff(keys, prepend=-1) > 0], n))


def _share_edges(edges: Indices, lost: Indices, n_points: int) -> Indices:
    """Make twins of points that Qhull could not tell from their nearest vertex."""
    if not len(lost):
        return edges
    vertex = np.arange(n_points)
    vertex[lost[:, 0]] = lost[:, 1]
    return join_twins(edges, vertex)


def join_twins(edges: NDArray[np.integer], site: Indices) -> Indices:
    """Turn edges between sites into edges between the points at those sites."""
    sizes = np.bincount(site)
    starts = np.cumsum(sizes) - sizes
    shared = np.flatnonzero(sizes > 1)
    a, b = np.concatenate([edges, np.column_stack([shared, shared])]).T
    n_pairs = sizes[a] * sizes[b]
    pair = ranges(np.zeros_like(n_pairs), n_pairs)
    a, b = np.repeat(a, n_pairs), np.repeat(b, n_pairs)
    i, j = np.divmod(pair, sizes[b])
    places = np.column_stack([starts[a] + i, starts[b] + j])[(a != b) | (i < j)]
    return np.argsort(site, kind="stable")[places]


def norms(vectors: Points) -> NDArray[np.float64]:
    """The length of each row."""
    return np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
