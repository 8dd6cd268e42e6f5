"""The solver's tuning.

A length in "noise units" is a multiple of a track's `noise`, so that it holds for any picture size and tracker. A
track's "spread" is its points' median distance from their centre, and its "time scale" is the time that the object
takes to travel that far.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class OffsetSearch:
    step: float = 0.1
    """Time scales between the offsets that are tried. The true one is then near enough for refinement to reach it."""
    window: float = 100.0
    """Time scales that are compared at once. Over this long, clocks that differ by 0.1% part by one step."""
    windows: int = 3
    """The most windows that are tried, since the other camera may have missed one."""
    samples: int = 128
    """Points of a window that are compared at each offset."""
    hypotheses: int = 10
    """Eight-point samples at each offset. Neighbouring offsets add their chances."""
    coarse_tolerance: float = 0.03
    """The epipolar error that half a step causes, as a share of a track's spread."""
    tolerance: float = 3.0
    """Noise units. The scale of the epipolar error after refinement."""
    peaks: int = 24
    """The best offsets that are refined and compared."""
    resections: int = 5
    """The best offsets of each search at which a further camera's pose is sought."""
    min_share: float = 0.5
    """An offset is believed only if it explains this share of what both cameras saw."""
    min_pair_support: float = 3.0
    """Spreads of travel that an offset must explain. Almost any two shorter curves fit an epipolar geometry."""
    min_resection_support: float = 1.5
    """The same for a further camera, which is held against a 3-D path and so needs less."""
    short_track: float = 10.0
    """Spreads of travel. In a longer track some piece fits by chance more easily, so both limits grow with it."""
    max_support_growth: float = 4.0
    """They grow to at most this multiple, since chance fits of that length are rare however long the track is."""
    min_unconfirmed_score: float = 6.0
    """A pair whose match scores less is believed only if a third camera fits its path."""
    max_rival_support: float = 0.45
    """Another offset that fits as well makes the best ambiguous if it explains this share of what the best does."""
    max_rival_misfit: float = 2.0
    """It fits as well if it leaves unexplained less than this many times the share that the best leaves."""


@dataclass(frozen=True)
class CameraPriors:
    """Standard deviations of what the bundle adjustment may change. Zero holds a parameter fixed."""

    rate: float = 0.002
    """Phones run up to 0.1% off their nominal frame rate."""
    readout: float = 0.02
    """Seconds. A rolling shutter takes less than one frame."""
    drift: float = 0.001
    """Seconds that a clock wanders in one second, as a random walk."""
    focal_length: float = 0.005
    """A share. Focusing changes a calibrated lens by about this much."""
    aspect: float = 0.0
    """A share of the vertical focal length alone."""
    distortion: float = 0.02
    """Of k1 and k2."""


@dataclass(frozen=True)
class FlightRules:
    window: float = 0.4
    """Seconds. The shortest flight that counts, which is a toss of 20 cm."""
    min_sag: float = 10.0
    """Noise units by which a window must bow from its chord, so that its acceleration is well measured."""
    max_misfit: float = 0.025
    """The RMS distance of a window from its parabola, as a share of that bow."""
    agreement: float = 0.08
    """The share by which two accelerations may differ and be the same. It allows for some air resistance."""
    min_flights: int = 3
    dominance: float = 3.0
    """Gravity must hold this many times as long as any other acceleration of a like size."""
    max_tilt: float = 60.0
    """Degrees between gravity and what is down in the cameras' pictures."""
    max_candidates: int = 2000
    """More windows are thinned, since each is compared with every other."""


@dataclass(frozen=True)
class StopRule:
    """When Levenberg-Marquardt ends."""

    steps: int = 15
    min_gain: float = 1e-3
    """The share of the cost that a step must save for another to follow."""


@dataclass(frozen=True)
class RigSettings:
    flights: FlightRules = FlightRules()
    search: OffsetSearch = OffsetSearch()
    calibrated: CameraPriors = CameraPriors()
    """For a camera with a lens file. The principal point is never refined, since the pose would trade against it."""
    uncalibrated: CameraPriors = CameraPriors(focal_length=0.3, aspect=0.01, distortion=0.1)
    stop: StopRule = StopRule()
    uncalibrated_stop: StopRule = StopRule(steps=60, min_gain=1e-4)
    """Unknown focal lengths lie in a long, flat valley of the cost."""
    rough_noise: float = 3.0
    """If no two tracks fit each other, they are tried again with noise units this many times as large."""
    loss_scale: float = 1.5
    """Noise units. The Cauchy loss halves the weight of a reprojection error of this size."""
    max_error: float = 12.0
    """Noise units. A point with a larger reprojection error is an outlier."""
    smoothing: float = 0.02
    """The weight of the spline's second differences against reprojection errors, both in noise units.

    It only bridges gaps. A larger one rewards a smaller path, and so lengthens the focal lengths.
    """
    drift_spacing: float = 10.0
    """Seconds between the knots of a clock's drift."""
    min_inlier_share: float = 0.5
    """A camera that agrees with the others in less of their common time is left out."""
    max_planar_share: float = 0.85
    """If one homography explains more of two cameras' points, those do not determine their relative pose."""
