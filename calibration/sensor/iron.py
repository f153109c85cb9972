"""Hard- and soft-iron correction of a three-axis DC magnetometer, by fitting an ellipsoid."""

import numpy as np

from sigedge.core.arrays import Array, require_bounded
from sigedge.core.errors import SigedgeError
from sigedge.core.records import Record
from sigedge.core.streams import HopStream

_LEAST_SAMPLES = 50
_MOST_SAMPLES = 50_000  # more add time and no accuracy
_DIRECTIONS = 80
_LEAST_COVERAGE = 0.45
_LEAST_THICKNESS = 0.15
_MOST_SCATTER = 0.1
_REMEDY = "Turn the sensor slowly through all orientations, upside down too, away from other iron."

Vector = tuple[float, float, float]


class IronCalibration(Record):
    """corrected = matrix @ (reading - offset)."""

    offset: Vector
    matrix: tuple[Vector, Vector, Vector]
    field: float  # the strength of the corrected field during the rotations
    coverage: float  # the share of directions visited
    scatter: float  # RMS deviation of the corrected strength, as a share of it

    @property
    def unit(self) -> None:
        return None

    def stream(self, channels: int, rate_hz: float | None) -> HopStream:
        _require_three(channels)
        matrix, offset = np.array(self.matrix), np.array(self.offset)[:, None, None]
        return HopStream(
            lambda windows: np.einsum("ij,jhn->ihn", matrix, windows - offset), channels, 0, 1, 1
        )

    def described(self) -> list[tuple[str, str]]:
        return [
            ("Calibration of", "a magnetometer's hard and soft iron"),
            ("Offset", ", ".join(f"{one:.5g}" for one in self.offset)),
            ("Matrix", "; ".join(" ".join(f"{one:.4f}" for one in row) for row in self.matrix)),
            ("Field strength", f"{self.field:.5g}, with {self.scatter:.1%} of scatter"),
            ("Directions covered", f"{self.coverage:.0%}"),
        ]


def calibrate_iron(readings: Array, field: float | None = None) -> IronCalibration:
    """From [3, samples] taken while the sensor turns in a steady field, whose strength may be known."""
    _require_three(len(readings))
    require_bounded(readings)
    points = readings.T[~np.isnan(readings).any(axis=0)]
    points = points[:: len(points) // _MOST_SAMPLES + 1]
    if len(points) < _LEAST_SAMPLES:
        raise SigedgeError(
            f"Got {len(points)} complete readings, and the fit needs {_LEAST_SAMPLES}. {_REMEDY}"
        )
    middle, scale = points.mean(axis=0), np.linalg.norm(points.std(axis=0))
    spreads = np.linalg.svd(points - middle, compute_uv=False)
    if not spreads[2] > _LEAST_THICKNESS * spreads[0]:
        raise SigedgeError(
            f"The rotations cover too little: the readings lie on a line or in a plane. {_REMEDY}"
        )
    points = (points - middle) / scale

    weights = np.ones(len(points))
    for _ in range(4):
        centre, to_sphere = _fit_ellipsoid(points, weights)
        on_sphere = (points - centre) @ to_sphere
        misses = np.linalg.norm(on_sphere, axis=1) - 1
        cells = np.argmax(on_sphere @ _even_directions().T, axis=1)
        counts = np.bincount(cells)
        # Neither a long rest in one direction nor a passing disturbance may dominate.
        weights = 1 / np.sqrt(
            np.maximum(counts[cells], counts.mean())
            * (1 + (misses / (4 * np.median(np.abs(misses)) + 1e-12)) ** 2)
        )
    coverage, scatter = np.count_nonzero(counts) / _DIRECTIONS, np.sqrt(np.mean(misses**2))
    if scatter > _MOST_SCATTER:
        raise SigedgeError(
            f"The readings miss the best ellipsoid by {scatter:.0%}: "
            "the rotations cover too little to stand out of "
            f"the noise, or the field changed. {_REMEDY}"
        )
    if coverage < _LEAST_COVERAGE:
        raise SigedgeError(
            f"The rotations cover too little: {coverage:.0%} of all directions, where {_LEAST_COVERAGE:.0%} "
            f"are needed. {_REMEDY}"
        )
    field = field or scale / np.cbrt(np.linalg.det(to_sphere))
    return IronCalibration(
        offset=(middle + scale * centre).tolist(),
        matrix=(to_sphere * field / scale).tolist(),
        field=field,
        coverage=coverage,
        scatter=scatter,
    )


def _fit_ellipsoid(points: Array, weights: Array) -> tuple[Array, Array]:
    """The centre, and the symmetric matrix that takes the ellipsoid to a unit sphere without turning it."""
    x, y, z = points.T
    # Fixing the quadric's trace makes the fit independent of where the origin lies.
    terms = np.column_stack([x * x - z * z, y * y - z * z, 2 * x * y, 2 * x * z, 2 * y * z, 2 * points, x**0])
    xx, yy, xy, xz, yz, *linear, constant = np.linalg.lstsq(
        terms * weights[:, None], -np.sum(points**2, axis=1) * weights, rcond=None
    )[0]
    quadric = np.eye(3) + np.array([[xx, xy, xz], [xy, yy, yz], [xz, yz, -xx - yy]])
    sizes, axes = np.linalg.eigh(quadric)
    centre = -np.linalg.lstsq(quadric, linear, rcond=None)[0]
    radius_squared = centre @ quadric @ centre - constant
    if sizes[0] < sizes[2] / 16 or radius_squared <= 0:
        raise SigedgeError(
            f"The rotations cover too little to fix an ellipsoid, or the field changed. {_REMEDY}"
        )
    return centre, axes * np.sqrt(sizes / radius_squared) @ axes.T


def _even_directions() -> Array:
    """[directions, 3] on a Fibonacci spiral."""
    height = 1 - (2 * np.arange(_DIRECTIONS) + 1) / _DIRECTIONS
    around = np.sqrt(1 - height**2) * np.exp(1j * np.pi * (3 - np.sqrt(5)) * np.arange(_DIRECTIONS))
    return np.column_stack([around.real, around.imag, height])


def _require_three(channels: int) -> None:
    if channels != 3:
        raise SigedgeError(
            f"Iron correction needs three axes, and the data have {channels}. Pick them with --columns."
        )
