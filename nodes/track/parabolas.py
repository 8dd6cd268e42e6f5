"""The best way to cut a path into parabolas, by dynamic programming."""

import numpy as np

from engine.kit.compiled import kernel


@kernel
def cut_into_parabolas(path: np.ndarray, weights: np.ndarray, price: float, longest: float) -> np.ndarray:
    """For rows of (time, x, y), where each piece starts, followed by the number of rows.

    It minimises the weighted squared misses plus `price` for each piece. No piece lasts over `longest`.
    """
    best = np.full(len(path) + 1, np.inf)
    starts = np.zeros(len(path) + 1, np.int64)
    best[0] = 0
    for last in range(len(path)):
        s0 = 0.0
        s1 = 0.0
        s2 = 0.0
        s3 = 0.0
        s4 = 0.0
        x0 = 0.0
        x1 = 0.0
        x2 = 0.0
        y0 = 0.0
        y1 = 0.0
        y2 = 0.0
        squares = 0.0
        for first in range(last, -1, -1):
            t = path[last, 0] - path[first, 0]
            x = path[first, 1] - path[last, 1]
            y = path[first, 2] - path[last, 2]
            if t > longest:
                break
            w = weights[first]
            s0 = s0 + w
            s1 = s1 + w * t
            s2 = s2 + w * t**2
            s3 = s3 + w * t**3
            s4 = s4 + w * t**4
            x0 = x0 + w * x
            x1 = x1 + w * x * t
            x2 = x2 + w * x * t**2
            y0 = y0 + w * y
            y1 = y1 + w * y * t
            y2 = y2 + w * y * t**2
            squares += w * (x**2 + y**2)
            misses = 0.0
            if last - first >= 3:
                # Orthogonalising 1, t and t^2 in turn gives what each of them explains.
                linear = s2 - s1**2 / s0 + 1e-12
                mixed = (s3 - s1 * s2 / s0) / linear
                curved = s4 - s2**2 / s0 - mixed**2 * linear + 1e-12
                misses = squares
                for m0, m1, m2 in ((x0, x1, x2), (y0, y1, y2)):
                    slope = m1 - m0 * s1 / s0
                    misses -= m0**2 / s0 + slope**2 / linear + (m2 - m0 * s2 / s0 - mixed * slope) ** 2 / curved
            if best[first] + misses + price < best[last + 1]:
                best[last + 1] = best[first] + misses + price
                starts[last + 1] = first
    cuts = [len(path)]
    while cuts[-1] > 0:
        cuts.append(starts[cuts[-1]])
    return np.array(cuts[::-1])


def warm_up() -> None:
    cut_into_parabolas(np.zeros((1, 3)), np.ones(1), 1.0, 1.0)
