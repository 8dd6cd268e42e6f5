"""Incremental reconstruction: begin with one pair of cameras, add the others one by one, and adjust them all."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from engine.kit.errors import Refused
from nodes.rig import offsets, resection
from nodes.rig.adjustment import adjust
from nodes.rig.cameras import CameraClock
from nodes.rig.offsets import ClockMatch
from nodes.rig.pair import CameraPair
from nodes.rig.parameters import CameraView
from nodes.rig.settings import CameraPriors, RigSettings
from nodes.rig.spline import PathSpline
from nodes.rig.tracks import TrackCurve
from nodes.rig.triangulation import SAMPLES_PER_KNOT, Consensus, agreeing_points, first_path, triangulate

MAX_SEEDS = 5
"""The most pairs to begin with. Another is tried while half of the cameras or more are left out."""
MAX_PARTNERS = 2
"""The most placed cameras that a further one is paired with, to find its clock."""
ROUGH_TOLERANCE = 2.0
"""The outlier threshold is this many times as wide until all cameras are placed."""
MAX_DRIFT_KNOTS = 360
"""Of all cameras together. The adjustment's memory grows with their number times that of the path's knots."""
NO_FIT = "its track fits the others at no time offset"


class NoPairFits(Refused):
    def __init__(self) -> None:
        super().__init__(
            "no two tracks fit each other at any time offset. The cameras must stand still, and follow the same object "
            "through several turns at the same time. Check that each lens and picture size is its camera's."
        )


class Reconstruction:
    """`views` are the cameras that could be placed, in the order given, on the first one's clock."""

    def __init__(self, tracks: Sequence[TrackCurve], spacing: float, settings: RigSettings) -> None:
        """Raises `Refused` if no two cameras can be placed unambiguously."""
        self.views: list[CameraView] = []
        self.reasons: dict[str, str] = {}
        """Why each of the other cameras was left out."""
        self._tracks = tracks
        self._spacing = spacing
        self._settings = settings
        self._matches: dict[tuple[str, str], list[ClockMatch]] = {}
        self._refusals: list[tuple[float, str]] = []
        self._place_all()
        self.path = self._finish()

    def agreement(self) -> np.ndarray:
        """For each view, the share of its time in common with other cameras in which it agrees with them."""
        consensus = self._consensus(1.0)
        return np.asarray(consensus.agrees.sum(axis=1) / consensus.is_compared.sum(axis=1).clip(1))

    def _place_all(self) -> None:
        best: tuple[list[CameraView], dict[str, str]] = [], {}
        for views, is_clear in itertools.islice(self._seeds(), MAX_SEEDS):
            self.views = views
            self.reasons = {}
            self._grow()
            self._leave_out_misfits()
            # A third camera fits the path only if the pair's offset is right, so it settles a doubtful one.
            if (is_clear or len(self.views) > 2) and len(self.views) > len(best[0]):
                best = self.views, self.reasons
            if len(best[0]) > max(2, len(self._tracks) / 2):
                break
        self.views, self.reasons = best
        if not self.views:
            raise Refused(max(self._refusals)[1]) if self._refusals else NoPairFits()

    def _seeds(self) -> Iterator[tuple[list[CameraView], bool]]:
        """Placed pairs, and whether each one's offset is unambiguous. The unambiguous ones come first."""
        search = self._settings.search
        by_motion = sorted(self._tracks, key=lambda track: (not track.is_calibrated, -track.travel[-1] / track.noise))
        doubtful = []
        for first, second in itertools.combinations(by_motion, 2):
            matches = self._matches_of(first, second)
            if not matches or not offsets.is_credible(matches[0], search, second, search.min_pair_support):
                continue
            best = matches[0]
            rival = offsets.rival_of(matches, search)
            pair = CameraPair(first, second, best, search)
            if pair.planar_share() > self._settings.max_planar_share:
                self._refusals.append((best.support, _planar_text(first, second)))
            elif rival:
                self._refusals.append((best.support, _ambiguous_text(first, second, best, rival)))
                doubtful.append(pair)
            elif best.score < search.min_unconfirmed_score:
                self._refusals.append((best.support, _brief_text(first, second)))
                doubtful.append(pair)
            elif views := pair.views():
                yield views, True
        for pair in doubtful:
            if views := pair.views():
                yield views, False

    def _matches_of(self, first: TrackCurve, second: TrackCurve) -> list[ClockMatch]:
        key = first.name, second.name
        if key not in self._matches:
            self._matches[key] = offsets.match_clocks(first, second, self._settings)
        return self._matches[key]

    def _grow(self) -> None:
        """Add cameras until none of the rest fits. One that fails is tried again once the path has grown."""
        while self._adjust(ROUGH_TOLERANCE, is_thinned=True):
            placed = [view.track for view in self.views]
            waiting = [track for track in self._tracks if track not in placed]
            if not waiting:
                return
            consensus = self._consensus(ROUGH_TOLERANCE)
            waiting.sort(key=lambda track: (track.name in self.reasons, -track.travel[-1] / track.noise))
            view = next(filter(None, (self._resected(track, consensus) for track in waiting)), None)
            if view is None:
                return
            self.reasons.pop(view.track.name, None)
            self.views = [*self.views, view]
        self.views = []

    def _resected(self, track: TrackCurve, consensus: Consensus) -> CameraView | None:
        """The camera in its pose, if one offset alone makes its track fit the path. Otherwise the reason is noted."""
        search = self._settings.search
        max_error = self._settings.max_error * (1 if track.is_calibrated else ROUGH_TOLERANCE)
        self.reasons[track.name] = NO_FIT
        found: list[resection.Resection] = []
        for clocks in self._candidate_clocks(track, consensus):
            found += resection.resect(track, clocks, consensus, max_error)
            ranked = offsets.distinct([each.match for each in found], search.step * track.time_scale)
            if ranked and offsets.is_credible(ranked[0], search, track, search.min_resection_support):
                if offsets.rival_of(ranked, search):
                    self.reasons[track.name] = "its track fits the others at several time offsets"
                    return None
                return next(each.view for each in found if each.match is ranked[0])
        return None

    def _candidate_clocks(self, track: TrackCurve, consensus: Consensus) -> Iterator[list[CameraClock]]:
        """The results of ever more searches, the cheapest first."""
        search = self._settings.search
        yield resection.scan_clocks(track, consensus, search)
        # The scan takes the clocks' rates to be equal. Over a long track they are not, and a pair's match finds them.
        for view in self.views[:MAX_PARTNERS]:
            matches = self._matches_of(view.track, track)[: search.resections]
            yield [_chained(match, view.camera.clock) for match in matches if match.share > search.min_share / 2]

    def _consensus(self, tolerance: float) -> Consensus:
        return triangulate(self.views, self._spacing, tolerance * self._settings.max_error)

    def _adjust(self, tolerance: float, is_thinned: bool = False) -> PathSpline | None:
        """Choose the points that the cameras agree on, and fit everything to those. `None` if a camera has too few."""
        consensus = self._consensus(tolerance)
        if consensus.agrees.sum(axis=1).min() < offsets.MIN_MATCHES:
            return None
        views = [
            replace(view, used=agreeing_points(view, consensus.times, agrees))
            for view, agrees in zip(self.views, consensus.agrees, strict=True)
        ]
        if is_thinned:
            views = [_thinned(view, self._spacing) for view in views]
        priors = [self._priors_of(view.track) for view in views]
        self.views, path = adjust(views, first_path(consensus, self._spacing), priors, self._settings)
        return path

    def _priors_of(self, track: TrackCurve) -> CameraPriors:
        priors = self._settings.calibrated if track.is_calibrated else self._settings.uncalibrated
        if len(self.views) == 2 and track.is_calibrated:
            # Two views hardly constrain a lens, and refining it would only fit their errors.
            return replace(priors, focal_length=0.0, aspect=0.0, distortion=0.0)
        return priors

    def _finish(self) -> PathSpline:
        self.views.sort(key=lambda view: self._tracks.index(view.track))
        first = self.views[0].camera.clock
        drift_spacing = sum(view.track.times[-1] for view in self.views[1:]) / MAX_DRIFT_KNOTS
        for index, view in enumerate(self.views):
            clock = view.camera.clock
            spans = int(view.track.times[-1] / max(self._settings.drift_spacing, drift_spacing))
            has_drift = index > 0 and spans > 1 and len(self.views) > 2
            drift = tuple((time, 0.0) for time in np.linspace(0, view.track.times[-1], spans + 1).tolist())
            offset = (clock.offset - first.offset) / first.rate
            clock = CameraClock(offset, clock.rate / first.rate, clock.readout, drift if has_drift else ())
            self.views[index] = view.with_camera(clock=clock)
        path = self._adjust(ROUGH_TOLERANCE, is_thinned=True) and self._adjust(1.0)
        if path is None:
            raise NoPairFits()
        return path

    def _leave_out_misfits(self) -> None:
        """Drop the cameras that, now that all are adjusted, disagree with the others for most of their time."""
        while self.views:
            shares = self.agreement()
            if shares.min() >= self._settings.min_inlier_share:
                return
            self.reasons[self.views.pop(int(shares.argmin())).track.name] = NO_FIT
            if len(self.views) < 2:
                self.views = []


def _chained(match: ClockMatch, first: CameraClock) -> CameraClock:
    """The clock of a match's second camera, given that of its first."""
    rate = first.rate / match.rate
    return CameraClock(first.offset - rate * match.offset, rate)


def _thinned(view: CameraView, spacing: float) -> CameraView:
    """The view with only as many points as the spline needs."""
    stride = int(spacing / SAMPLES_PER_KNOT / view.track.frame_seconds + 0.1)
    return replace(view, used=view.used[:: max(stride, 1)])


def _planar_text(first: TrackCurve, second: TrackCurve) -> str:
    return (
        f"the poses of {first.name} and {second.name} are ambiguous: the path is straight or flat, or they film from "
        "one place. Set the cameras well apart, and move the object in all three directions."
    )


def _brief_text(first: TrackCurve, second: TrackCurve) -> str:
    return (
        f"the time offset of {second.name} from {first.name} is ambiguous: they share so little motion that it may "
        "fit by chance. Film for longer, with the object in both pictures."
    )


def _ambiguous_text(first: TrackCurve, second: TrackCurve, *matches: ClockMatch) -> str:
    seconds = [first.start + match.middle - second.start - match.second_time(match.middle) for match in matches]
    return (
        f"the time offset of {second.name} from {first.name} is ambiguous: {seconds[0]:.2f} s and {seconds[1]:.2f} s "
        "fit about as well. Film for longer, and move the object in a way that does not repeat."
    )
