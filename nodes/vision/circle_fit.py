"""Fitting a circle to a ball's outline to a fraction of a pixel, by iteratively reweighted least squares."""

import math

import numpy as np

from engine.kit.compiled import kernel


def ring(count: int, radius: float = 1.0) -> np.ndarray:
    """Evenly spaced (x, y) points on a circle around the origin."""
    angles = (np.arange(count) + 0.5) * 2 * np.pi / count
    return radius * np.column_stack([np.cos(angles), np.sin(angles)])


SPOKES = 32
"""The radial lines along which the edge is located."""
SAMPLES = 12
"""The samples along each."""
ROUNDS = 6
"""Iterations of reweighting."""
_DIRECTIONS = ring(SPOKES)
BAND = 0.36
"""Radii. The edge is searched for this far inside and outside the rough circle."""
MIN_BAND = 2.5
"""The same in pixels, for a small circle."""
HALF_WEIGHT_CONTRAST = 0.08
"""An edge of this share of the picture's brightness counts half."""
CENTRE_PRIOR = 0.3
"""The weight of the rough centre, in spokes. It steadies a fit to a short arc."""
RADIUS_PRIOR = 2.0
"""The same for the rough radius."""
ONE_SIDED_STD = 0.1
"""Radii. The error that is added if all usable spokes point one way."""
ROUGH_STD = 0.15
"""Radii. The error of the rough circle itself."""


@kernel
def fit_outline(
    image: np.ndarray, x: float, y: float, radius: float, brightness: float
) -> tuple[float, float, float, float]:
    """The x, y and radius of the outline near a rough circle in a BGR image, and the centre's standard error."""
    band = max(BAND * radius, MIN_BAND)
    offsets, strengths = _edges(image, x, y, radius, band, HALF_WEIGHT_CONTRAST * brightness)
    right = 0.0
    down = 0.0
    grown = 0.0
    error = loss_scale = band
    for _ in range(ROUNDS):
        # The Geman-McClure loss narrows with each round, so a spoke that met a hand or a seam counts less.
        xx = yy = CENTRE_PRIOR
        rr = RADIUS_PRIOR
        xy = 0.0
        xr = 0.0
        yr = 0.0
        bx = 0.0
        by = 0.0
        br = 0.0
        squares = 0.0
        for spoke in range(SPOKES):
            c = _DIRECTIONS[spoke, 0]
            s = _DIRECTIONS[spoke, 1]
            offset = offsets[spoke]
            residual = offset - right * c - down * s - grown
            weight = strengths[spoke] / (1 + (residual / loss_scale) ** 2) ** 2
            xx += weight * c * c
            yy += weight * s * s
            rr += weight
            xy += weight * c * s
            xr += weight * c
            yr += weight * s
            bx += weight * c * offset
            by += weight * s * offset
            br += weight * offset
            squares += strengths[spoke] * min(residual**2, band**2 / 4)
        xx -= xr * xr / rr
        xy -= xr * yr / rr
        yy -= yr * yr / rr
        bx -= xr * br / rr
        by -= yr * br / rr
        determinant = xx * yy - xy * xy
        right = (bx * yy - by * xy) / determinant
        down = (by * xx - bx * xy) / determinant
        grown = (br - xr * right - yr * down) / rr
        # An occluder biases the visible part of the outline, which the residuals do not show.
        error = (
            math.sqrt((squares + band**2 / 16) / rr * (xx + yy) / determinant)
            + ONE_SIDED_STD * math.hypot(xr, yr) / rr * radius
        )
        loss_scale = max(0.65 * loss_scale, 0.8)
    if max(math.hypot(right, down), abs(grown)) > min(band, radius / 2):
        return x, y, radius, ROUGH_STD * radius
    return x + right, y + down, radius + grown, min(error, ROUGH_STD * radius)


@kernel
def _edges(
    image: np.ndarray, x: float, y: float, radius: float, band: float, faint: float
) -> tuple[np.ndarray, np.ndarray]:
    """For each spoke: the edge's distance outside the circle, and its strength from 0 to 1."""
    height, width = image.shape[:2]
    offsets = np.zeros(SPOKES)
    strengths = np.zeros(SPOKES)
    colours = np.zeros((SAMPLES, 3))
    pitch = 2 * band / (SAMPLES - 1)
    for spoke in range(SPOKES):
        total = 0.0
        moment = 0.0
        for sample in range(SAMPLES):
            reach = radius - band + sample * pitch
            across = x + reach * _DIRECTIONS[spoke, 0] - 0.5
            down = y + reach * _DIRECTIONS[spoke, 1] - 0.5
            if not (0 <= across < width - 1 and 0 <= down < height - 1):
                total = 0.0
                break
            left = int(across)
            top = int(down)
            across -= left
            down -= top
            for channel in range(3):
                upper = (1 - across) * image[top, left, channel] + across * image[top, left + 1, channel]
                lower = (1 - across) * image[top + 1, left, channel] + across * image[top + 1, left + 1, channel]
                colours[sample, channel] = (1 - down) * upper + down * lower
            if sample:
                blue = colours[sample, 0] - colours[sample - 1, 0]
                green = colours[sample, 1] - colours[sample - 1, 1]
                red = colours[sample, 2] - colours[sample - 1, 2]
                # Shading and seams change the brightness, so a change of hue says more.
                change = 0.25 * green**2 + (red - green) ** 2 + (blue - green) ** 2
                total += change
                moment += change * (reach - pitch / 2 - radius)
        if total > 0:
            offsets[spoke] = moment / total
            strengths[spoke] = total / (total + faint**2 / 4)
    return offsets, strengths
