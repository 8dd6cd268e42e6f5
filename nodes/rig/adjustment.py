"""Bundle adjustment of unsynchronised cameras and one moving point, by Levenberg-Marquardt with a Cauchy loss.

The point's path is a spline, so each observation is compared with the path at the very time of its exposure. The
spline's block of the normal equations is banded, and is eliminated first (the Schur complement).

The first camera fixes the world's axes and the clock. The distance between the first two fixes the scale.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import linalg

from nodes.rig.parameters import FIXED_COUNT, OFFSET, POSITION, RATE, CameraView, Linearised
from nodes.rig.settings import CameraPriors, RigSettings
from nodes.rig.spline import PathSpline

FIRST_DAMPING = 1e-6
MIN_DAMPING = 1e-10
MAX_DAMPING = 1e3
SCALE_STIFFNESS = 1e6
"""The weight that holds the first two cameras' distance, against the largest weight on the second one's position."""


class _NormalEquations(NamedTuple):
    path_band: np.ndarray
    path_gradient: np.ndarray
    coupling: np.ndarray
    """Between the control points' coordinates and the cameras' parameters."""
    cameras: np.ndarray
    camera_gradient: np.ndarray


class _Evaluation(NamedTuple):
    views: Sequence[CameraView]
    path: PathSpline
    linearised: list[Linearised]
    cost: float


def adjust(
    views: Sequence[CameraView], path: PathSpline, priors: Sequence[CameraPriors], settings: RigSettings
) -> tuple[list[CameraView], PathSpline]:
    """The cameras and the path that fit the views' used points best."""
    stop = settings.stop if all(view.track.is_calibrated for view in views) else settings.uncalibrated_stop
    problem = _Problem(views, path, priors, settings)
    best = problem.evaluate(views, path)
    damping = FIRST_DAMPING
    for _ in range(stop.steps):
        trial, damping = problem.improve(best, damping)
        gain = best.cost - trial.cost
        best = trial
        if gain < stop.min_gain * best.cost:
            break
    return list(best.views), best.path


class _Problem:
    def __init__(
        self, views: Sequence[CameraView], path: PathSpline, priors: Sequence[CameraPriors], settings: RigSettings
    ) -> None:
        self._priors = priors
        self._loss_scale = settings.loss_scale
        self._information = [view.prior_information(each) for view, each in zip(views, priors, strict=True)]
        self._starts = np.cumsum([0, *(view.size for view in views)])
        self._is_free = np.concatenate([view.prior(each)[1] > 0 for view, each in zip(views, priors, strict=True)])
        self._is_free[: RATE + 1] = False
        self._differences = path.second_differences()
        noise_length = np.median([view.noise_length(path.at(view.rig_times())) for view in views])
        self._smoothing = float(settings.smoothing / noise_length) ** 2

    def evaluate(self, views: Sequence[CameraView], path: PathSpline) -> _Evaluation:
        linearised = [view.linearised(path) for view in views]
        cost = self._smoothing * np.sum((self._differences.matrix() @ path.controls) ** 2)
        for index, view in enumerate(views):
            distances = view.prior(self._priors[index])[0]
            cost += distances @ self._information[index] @ distances
            cost += self._loss_scale**2 * np.log1p(self._scaled_squares(view, linearised[index])).sum()
        return _Evaluation(views, path, linearised, float(cost))

    def improve(self, current: _Evaluation, damping: float) -> tuple[_Evaluation, float]:
        """One step, with as much damping as it needs to lower the cost. Also returns the damping for the next."""
        equations = self._normal_equations(current)
        while damping < MAX_DAMPING:
            try:
                path_change, camera_change = self._solve(equations, damping)
            except linalg.LinAlgError:
                damping *= 100
                continue
            changes = np.split(camera_change, self._starts[1:-1])
            views = [view.moved(change) for view, change in zip(current.views, changes, strict=True)]
            trial = self.evaluate(views, replace(current.path, controls=current.path.controls + path_change))
            if trial.cost < current.cost:
                return trial, max(damping / 10, MIN_DAMPING)
            damping *= 30
        return current, damping

    def _scaled_squares(self, view: CameraView, linearised: Linearised) -> np.ndarray:
        return np.asarray((linearised.errors**2).sum(axis=1) / (self._loss_scale * view.track.noise) ** 2)

    def _normal_equations(self, current: _Evaluation) -> _NormalEquations:
        controls = current.path.controls
        differences = self._differences.matrix()
        total = _NormalEquations(
            self._differences.normal_band(np.tile(self._smoothing * np.eye(3), (len(controls) - 2, 1, 1))),
            self._smoothing * (differences.T @ (differences @ controls)),
            np.zeros((controls.size, self._starts[-1]), order="F"),
            linalg.block_diag(*self._information),
            np.zeros(self._starts[-1]),
        )
        for index, view in enumerate(current.views):
            place = slice(self._starts[index], self._starts[index + 1])
            total.camera_gradient[place] = self._information[index] @ view.prior(self._priors[index])[0]
            own = total._replace(
                coupling=total.coupling[:, place],
                cameras=total.cameras[place, place],
                camera_gradient=total.camera_gradient[place],
            )
            self._add_view(own, view, current.linearised[index])
        # Nothing in the pictures fixes the scale, so the second camera may not move along the baseline.
        baseline = current.views[1].camera.position - current.views[0].camera.position
        second = total.cameras[self._starts[1] :, self._starts[1] :][POSITION, POSITION]
        second += SCALE_STIFFNESS * second.max() * np.outer(baseline, baseline) / (baseline @ baseline)
        return total

    def _add_view(self, equations: _NormalEquations, view: CameraView, linearised: Linearised) -> None:
        """Add one camera's observations, reweighted for the loss, to equations over its own parameters."""
        roots = (1 + self._scaled_squares(view, linearised)) ** -0.5 / view.track.noise
        errors = linearised.errors * roots[:, None]
        by_point = linearised.by_point * roots[:, None, None]
        by_camera = linearised.by_camera * roots[:, None, None]
        transposed = np.ascontiguousarray(by_point.swapaxes(1, 2))
        to_controls = linearised.basis.matrix().T
        point_by_camera = transposed @ by_camera
        flat = by_camera.reshape(-1, FIXED_COUNT)
        fixed = slice(FIXED_COUNT)
        equations.path_band[:] += linearised.basis.normal_band(transposed @ by_point)
        equations.path_gradient[:] += to_controls @ np.einsum("nij,ni->nj", by_point, errors)
        equations.coupling[:, fixed] = (to_controls @ point_by_camera.reshape(len(roots), -1)).reshape(-1, FIXED_COUNT)
        equations.cameras[fixed, fixed] += flat.T @ flat
        equations.camera_gradient[fixed] += flat.T @ errors.ravel()
        if view.camera.clock.drift:
            drift = slice(FIXED_COUNT, None)
            to_knots = view.drift_basis().matrix()
            time_by_camera = np.einsum("ni,nij->nj", by_camera[..., OFFSET], by_camera)
            for axis in range(3):
                weighted = to_knots * point_by_camera[:, axis, OFFSET, None]
                equations.coupling[axis::3, drift] = (to_controls @ weighted).toarray()
            equations.cameras[drift, fixed] = to_knots.T @ time_by_camera
            equations.cameras[fixed, drift] = equations.cameras[drift, fixed].T
            equations.cameras[drift, drift] += (to_knots.T @ (to_knots * time_by_camera[:, OFFSET, None])).toarray()
            equations.camera_gradient[drift] += to_knots.T @ (by_camera[..., OFFSET] * errors).sum(axis=1)

    def _solve(self, equations: _NormalEquations, damping: float) -> tuple[np.ndarray, np.ndarray]:
        """The changes of the control points, and of the cameras' parameters."""
        band = equations.path_band.copy()
        band[0] *= 1 + damping
        factor = linalg.cholesky_banded(band, lower=True, check_finite=False)
        coupling = linalg.lapack.dtbtrs(factor, equations.coupling, uplo="L")[0]
        gradient = linalg.lapack.dtbtrs(factor, equations.path_gradient.ravel(), uplo="L")[0]
        schur = equations.cameras - coupling.T @ coupling
        # Damping the reduced system leaves the cameras free to move together with the path.
        schur += np.diag(damping * np.abs(schur.diagonal()) + 1e-9)
        free = np.flatnonzero(self._is_free)
        camera_change = np.zeros(len(schur))
        right_side = coupling.T @ gradient - equations.camera_gradient
        camera_change[free] = linalg.cho_solve(linalg.cho_factor(schur[np.ix_(free, free)]), right_side[free])
        path_change = linalg.lapack.dtbtrs(factor, -gradient - coupling @ camera_change, uplo="L", trans="T")[0]
        return path_change.reshape(-1, 3), camera_change
