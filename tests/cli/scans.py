"""Exact projections of ellipsoids, in the geometry that docs/reconstruct.md describes."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

# Attenuation, centre and half axes, as (z, y, x) in half sides of the volume.
BODY = (
    (0.02, (0, 0, 0), (0.7, 0.8, 0.65)),
    (0.03, (0.1, -0.35, 0.2), (0.25, 0.2, 0.25)),
    (-0.01, (-0.1, 0.3, -0.15), (0.3, 0.3, 0.2)),
)


@dataclass(frozen=True)
class Scan:
    degrees: np.ndarray
    rows: int = 12
    columns: int = 96
    center: float | None = None
    center_row: float | None = None
    source: float | None = None
    detector: float | None = None
    pixel: float = 1
    half_side: float = 48  # In pixels at the axis.
    body: tuple = BODY

    @property
    def unit(self):
        return self.pixel * (self.source / self.detector if self.source else 1)

    @property
    def options(self):
        cone = "--source-distance", self.source, "--detector-distance", self.detector
        row = ("--center-row", self.center_row) if self.center_row else ()
        return "--pixel", self.pixel, *(cone if self.source else ()), *row

    def but(self, **changes):
        return replace(self, **changes)

    def project(self):
        angle = np.radians(self.degrees)[:, None, None]
        middle_row = (self.rows - 1) / 2
        center = (self.columns - 1) / 2 if self.center is None else self.center
        u = (np.arange(self.columns) - center) * self.unit
        v = (np.arange(self.rows)[:, None] - middle_row) * self.unit
        point = np.stack(np.broadcast_arrays(v, -u * np.sin(angle), u * np.cos(angle)), -1)
        toward = np.stack([0 * angle, np.cos(angle), np.sin(angle)], -1)
        lift = np.array([(self.center_row or middle_row) - middle_row, 0, 0]) * self.unit
        ray = point - self.source * toward - lift if self.source else -toward
        ray = ray / np.linalg.norm(ray, axis=-1, keepdims=True)
        total, scale = 0, self.half_side * self.unit
        for value, middle, axes in self.body:
            p, d = (point / scale - middle) / axes, ray / scale / axes
            a, b, c = (d * d).sum(-1), (p * d).sum(-1), (p * p).sum(-1) - 1
            total = total + value * 2 * np.sqrt(np.maximum(b * b - a * c, 0)) / a
        return total.astype(np.float32)

    def places(self, shape, voxel=1):
        grid = np.indices(shape).transpose(1, 2, 3, 0) - (np.array(shape) - 1) / 2
        return grid * voxel / self.half_side

    def truth(self, shape, voxel=1):
        places = self.places(shape, voxel)
        return sum(v * ((((places - c) / a) ** 2).sum(-1) < 1) for v, c, a in self.body)

    def check(self, volume, voxel=1, tolerance=0.01, height=1):
        """The attenuation away from edges, up to that height, and the second ellipsoid's place."""
        truth, places = self.truth(volume.shape, voxel), self.places(volume.shape, voxel)
        # A cone shows the outer slices only in some views.
        nearest = 1 - self.half_side * self.unit / self.source if self.source else 1
        middle_row = (self.rows - 1) / 2
        seen = (middle_row - abs((self.center_row or middle_row) - middle_row)) * nearest
        is_seen = abs(places[..., 0]) <= min(height, seen / self.half_side)
        width = 2 * int(np.ceil(3 / min(voxel, 1.5))) + 1
        is_flat = ndimage.maximum_filter(truth, width) == ndimage.minimum_filter(truth, width)
        is_flat &= is_seen & (np.hypot(*places.T[1:]).T < 0.95)
        levels = np.unique(truth[is_flat])
        assert len(levels) == len(self.body) + 1
        for level in levels:
            errors = volume[is_flat & (truth == level)] - level
            assert abs(errors.mean()) < tolerance * (level or 0.02)
            assert errors.std() < 8 * tolerance * 0.02
        value, middle, axes = self.body[1]
        near = is_seen & ((((places - middle) / axes) ** 2).sum(-1) < 1.7)
        found, expected = (
            ndimage.center_of_mass(near * (x > 0.02 + value / 2)) for x in (volume, truth)
        )
        np.testing.assert_allclose(found, expected, atol=0.15)


def evenly(views, arc):
    return np.arange(views) * arc / views


PARALLEL = Scan(evenly(150, 180))
CONE = Scan(evenly(240, 360), rows=64, source=150, detector=240, pixel=0.8)
