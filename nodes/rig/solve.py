"""From the cameras' tracks to the rig and the path, in the world's axes and units."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.kit.errors import Refused, choose, folded
from nodes.rig.cameras import CameraClock, LeftOutCamera, Rig, RigCamera
from nodes.rig.gravity import EARTH_GRAVITY, Gravity, find_gravity
from nodes.rig.parameters import CameraView
from nodes.rig.path import Path3d, sampled_path, with_inliers
from nodes.rig.reconstruction import NoPairFits, Reconstruction
from nodes.rig.settings import RigSettings
from nodes.rig.tracks import CameraTrack, TrackCurve, UselessTrack

MAX_CAMERAS = 12
MAX_POINTS = 1_500_000
"""Of all cameras together."""
MAX_KNOTS = 50_000
"""Of the path's spline. With `MAX_POINTS`, this bounds the memory."""
MAX_FRAME_SECONDS = 2.0
"""Rows that lie further apart are most likely timed in milliseconds."""
MIN_FRAMES_PER_KNOT = 1.25
MAX_GRAVITY_ERROR = 0.15
"""Where a distance gives the scale, flights that miss the Earth's gravity by a larger share are not believed."""
LEVEL_WEIGHT = 100.0
"""Without gravity, how much more it counts that the cameras do not roll than that they do not tilt."""

KnownDistance = tuple[str, str, float]
"""Two cameras' names, and the metres between them."""


@dataclass(frozen=True, eq=False)
class RigSolution:
    rig: Rig
    path: Path3d
    inlier_shares: dict[str, float]
    """For each camera, the share of its time in common with others in which it agrees with them."""
    flights: int
    """The free flights that were found."""
    gravity: float | None
    """Their acceleration, in the rig's units. Where a known distance gave the scale, this is a check on it."""


def solve_rig(
    tracks: Sequence[CameraTrack], distance: KnownDistance | None = None, settings: RigSettings | None = None
) -> RigSolution:
    """Find the cameras' clocks, poses and lenses, and the path of the object that they tracked.

    The first camera that is not left out gives the clock and the origin. It looks along +y, and +z is up. The scale is
    from `distance`, or else from free flights. Without either, the first two cameras are one unit apart.

    Raises:
        Refused: The tracks are too many or too long, or do not determine a rig.
    """
    settings = settings or RigSettings()
    names = [track.name for track in tracks]
    check_request(names, distance)
    try:
        found, reasons = _reconstruct(tracks, settings, 1.0)
    except NoPairFits as refusal:
        # A smooth track may still wander about the object's centre, which its jitter does not show.
        try:
            found, reasons = _reconstruct(tracks, settings, settings.rough_noise)
        except Refused:
            raise refusal from None
    views = [with_inliers(view, found.path, settings.max_error) for view in found.views]
    path = sampled_path(views, found.path)
    up = _up_in_pictures([view.camera for view in views])
    gravity = find_gravity(path.times, path.points, path.step, -up, _noise_length(views, path), settings.flights)
    scale = _scale(views, distance, gravity, reasons)
    measured = float(scale * np.linalg.norm(gravity.acceleration)) if gravity else None
    is_upright = measured is not None and abs(measured / EARTH_GRAVITY - 1) < MAX_GRAVITY_ERROR
    axes = _axes(-gravity.acceleration if gravity and is_upright else up, views[0].camera)
    origin = views[0].camera.position
    start = views[0].track.start
    cameras = tuple(
        replace(
            view.camera,
            rotation=view.camera.rotation @ axes.T,
            position=scale * axes @ (view.camera.position - origin),
            clock=_on_given_times(view, start),
        )
        for view in views
    )
    left_out = tuple(LeftOutCamera(place, name, reasons[name]) for place, name in enumerate(names) if name in reasons)
    path = replace(
        path,
        times=path.times + start,
        points=scale * (path.points - origin) @ axes.T,
        velocities=scale * path.velocities @ axes.T,
    )
    shares = {view.track.name: float(share) for view, share in zip(views, found.agreement(), strict=True)}
    rig = Rig(cameras, bool(distance or gravity), is_upright, left_out)
    return RigSolution(rig, path, shares, gravity.flights if gravity else 0, measured)


def check_request(names: Sequence[str], distance: KnownDistance | None) -> None:
    """Refuse what is wrong whatever the tracks hold."""
    if not 2 <= len(names) <= MAX_CAMERAS:
        raise Refused(f"give the tracks or clips of 2 to {MAX_CAMERAS} cameras, not of {len(names)}.")
    if len(set(map(folded, names))) < len(names):
        raise Refused(f"the cameras need distinct names, and these are not: {', '.join(names)}.")
    if distance:
        if choose(distance[0], names, "camera") == choose(distance[1], names, "camera"):
            raise Refused("a known distance must lie between two different cameras.")
        if not 0 < distance[2] < math.inf:
            raise Refused(f"a known distance must be a number of metres above zero, not {distance[2]:g}.")


def _reconstruct(
    tracks: Sequence[CameraTrack], settings: RigSettings, noise_factor: float
) -> tuple[Reconstruction, dict[str, str]]:
    """Also returns why each camera that is left out is."""
    for track in tracks:
        if np.ndim(track.times) != 1 or np.shape(track.pixels) != (np.size(track.times), 2):
            raise Refused(f"{track.name}: a track needs (n,) times and (n, 2) pixels.")
    if (count := sum(np.size(track.times) for track in tracks)) > MAX_POINTS:
        raise Refused(f"the tracks hold {count:,} points, and the limit is {MAX_POINTS:,}. Use a part of them.")
    curves = []
    reasons = {}
    for track in tracks:
        try:
            curves.append(TrackCurve(track, noise_factor))
        except UselessTrack as error:
            reasons[track.name] = str(error)
    if len(curves) < 2:
        causes = "; ".join(f"{name}: {reason}" for name, reason in reasons.items())
        raise Refused(f"two cameras must see the object move. {causes}.")
    found = Reconstruction(curves, _knot_spacing(curves), settings)
    return found, reasons | found.reasons


def _knot_spacing(curves: Sequence[TrackCurve]) -> float:
    """The median of what the tracks ask for, since one bad track may ask for anything."""
    spacing = float(np.median([curve.knot_spacing() for curve in curves]))
    # Between knots that lie closer than two cameras' frames, the spline could follow each camera separately.
    spacing = max(spacing, MIN_FRAMES_PER_KNOT * sorted(curve.frame_seconds for curve in curves)[1])
    for curve in curves:
        if curve.frame_seconds > MAX_FRAME_SECONDS:
            raise Refused(f"the rows of {curve.name} are {curve.frame_seconds:g} s apart. Its times must be seconds.")
    longest = max(curves, key=lambda curve: curve.times[-1])
    if longest.times[-1] > MAX_KNOTS * spacing:
        raise Refused(
            f"{longest.name} spans {longest.times[-1]:,.0f} s, and the limit for motion this fast is "
            f"{MAX_KNOTS * spacing:,.0f} s. Use a part of it."
        )
    return spacing


def _up_in_pictures(cameras: Sequence[RigCamera]) -> np.ndarray:
    """The direction that is nearest to up in all pictures, and above all perpendicular to their rows."""
    rights, downs, _ = np.array([camera.rotation for camera in cameras]).swapaxes(0, 1)
    up = np.linalg.solve(LEVEL_WEIGHT * rights.T @ rights + len(cameras) * np.eye(3), -downs.sum(axis=0))
    return np.asarray(up / np.linalg.norm(up) if up.any() else -downs[0])


def _noise_length(views: Sequence[CameraView], path: Path3d) -> float:
    return float(np.median([view.noise_length(path.points) for view in views]))


def _scale(
    views: Sequence[CameraView], distance: KnownDistance | None, gravity: Gravity | None, reasons: dict[str, str]
) -> float:
    positions = {view.track.name: view.camera.position for view in views}
    if distance:
        ends = [choose(name, [*positions, *reasons], "camera") for name in distance[:2]]
        for name in set(ends) & set(reasons):
            raise Refused(f"the known distance ends at {name}, which is left out: {reasons[name]}.")
        return distance[2] / float(np.linalg.norm(positions[ends[0]] - positions[ends[1]]))
    if gravity:
        return EARTH_GRAVITY / float(np.linalg.norm(gravity.acceleration))
    return 1 / float(np.linalg.norm(views[1].camera.position - views[0].camera.position))


def _axes(up: np.ndarray, first: RigCamera) -> np.ndarray:
    """The world's axes as rows: z is up, and y is level and leads away from the first camera."""
    z = up / np.linalg.norm(up)
    right, _, forward = first.rotation
    # A camera that looks straight up or down has no level view, so its rows give the x axis.
    x = np.cross(forward, z) if abs(forward @ z) < 0.95 else right - (right @ z) * z
    x /= np.linalg.norm(x)
    return np.array([x, np.cross(z, x), z])


def _on_given_times(view: CameraView, rig_start: float) -> CameraClock:
    """The view's clock for the times as they were given, and not as counted from each track's start."""
    clock = view.camera.clock
    start = view.track.start
    drift = tuple((time + start, seconds) for time, seconds in clock.drift)
    offset = rig_start + clock.offset - clock.rate * start
    return CameraClock(float(offset), float(clock.rate), float(clock.readout), drift)
