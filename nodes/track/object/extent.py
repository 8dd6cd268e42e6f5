"""The scale cue: how much the object's size and aspect ratio have changed.

One 1-D correlation filter runs along a range of scales, as in DSST (Danelljan et al., 2014), and one along aspect
ratios.
"""

import math

import numpy as np

from engine.kit.compiled import fast_kernel
from nodes.track.cues.cue import Cue, Sighting
from nodes.track.object.features import CHANNELS, describe
from nodes.track.poses import RADIUS, STRETCH, BoxSighting, X, Y, sides
from nodes.track.view import View
from nodes.vision.pyramid import Pyramid

CELLS = 7
"""The feature grid's side."""
CONTEXT = 1.2
"""The grid covers this many times the box's sides."""
SCALE_COUNT = 9
"""The samples along each filter's axis."""
LOG_STEP = 0.06
"""The logarithm of the ratio between neighbouring samples."""
PEAK_STD = 0.8
"""Samples: the width of the desired response."""
LEARNING_SECONDS = 0.8
"""The filters' time constant."""
WEIGHT = 12.0
"""Log odds per unit of response."""
_STEPS = np.arange(SCALE_COUNT) - SCALE_COUNT // 2
_FREQUENCIES = SCALE_COUNT // 2 + 1
_WAVES = np.exp(-2j * np.pi * np.outer(np.arange(_FREQUENCIES), _STEPS) / SCALE_COUNT)
_FADED_WAVES = _WAVES * np.hanning(SCALE_COUNT + 2)[1:-1]
_TRANSFORM = np.array([_FADED_WAVES.real, _FADED_WAVES.imag], np.float32)
_FINE_STEPS = np.linspace(-3, 3, 61)
_INVERSE = np.exp(2j * np.pi * np.outer(_FINE_STEPS, np.arange(_FREQUENCIES)) / SCALE_COUNT) * 2 / SCALE_COUNT
_INVERSE[:, 0] /= 2


class ExtentCue(Cue):
    """Marks down sizes and proportions that fit worse than the best, around the pose last measured in this frame."""

    def __init__(self) -> None:
        # By axis (scale or aspect), real and imaginary part, frequency and feature.
        self._filters = np.zeros((2, 2, _FREQUENCIES, CELLS * CELLS * CHANNELS), np.float32)
        self._powers = np.zeros((2, _FREQUENCIES))
        self._pose: np.ndarray | None = None

    def observe(self, view: View, camera: np.ndarray | None) -> None:
        self._pyramid = Pyramid(view.fine, view.coarse)
        self._step = view.step
        self._pose = None

    def measure(self, pose: np.ndarray) -> None:
        """Run both filters around a pose."""
        width, height = (CONTEXT * side / CELLS for side in sides(pose))
        ratios = np.exp(LOG_STEP * _STEPS)
        windows = np.empty((2, SCALE_COUNT, 4))
        windows[..., :2] = pose[:2]
        windows[..., 2] = width * ratios
        windows[..., 3] = height * ratios, height / ratios
        features = describe(self._pyramid, windows.reshape(-1, 4), CELLS, CELLS)
        self._spectra = _spectra(features.reshape(2, SCALE_COUNT, -1))
        self._pose = pose
        matches = _match(self._filters, self._spectra) / (self._powers + 1e-2)
        responses = (matches[:, None] * _INVERSE).real.sum(axis=2)
        self._log_odds = WEIGHT * (responses - responses.max(axis=1, keepdims=True))

    def score(self, circles: np.ndarray) -> np.ndarray:
        if self._pose is None:
            return np.zeros(len(circles))
        offsets = np.log(circles[:, RADIUS:] / self._pose[RADIUS:]) / LOG_STEP
        log_odds = sum(np.interp(offsets[:, axis], _FINE_STEPS, self._log_odds[axis]) for axis in range(2))
        near = np.hypot(circles[:, X] - self._pose[X], circles[:, Y] - self._pose[Y]) < self._pose[RADIUS] / 2
        return np.asarray(near * log_odds)

    def learn(self, sighting: Sighting | None) -> None:
        if not (isinstance(sighting, BoxSighting) and sighting.certain):
            return
        pose = sighting.pose
        if not self._powers.any():
            self.measure(pose)
        if self._pose is None or math.dist(pose[:2], self._pose[:2]) > pose[RADIUS] / 4:
            return
        rate = 1 - math.exp(-min(self._step, 0.2) / LEARNING_SECONDS) if self._powers.any() else 1.0
        offsets = np.log(pose[RADIUS : STRETCH + 1] / self._pose[RADIUS:]) / LOG_STEP
        peaks = np.exp(-((_STEPS - offsets[:, None]) ** 2) / (2 * PEAK_STD**2))
        _blend_in(self._filters, self._powers, self._spectra, (peaks[:, None] * _WAVES).sum(axis=2), rate)

    def arrays(self) -> dict[str, np.ndarray]:
        """What has been learned, not copied."""
        return {"filters": self._filters, "powers": self._powers}


@fast_kernel
def _spectra(features: np.ndarray) -> np.ndarray:
    """The Fourier transform along each filter's axis, with the mean removed."""
    spectra = np.zeros((2, 2, _FREQUENCIES, features.shape[2]), np.float32)
    for axis in range(2):
        for part in range(2):
            for frequency in range(_FREQUENCIES):
                spectrum = spectra[axis, part, frequency]
                wave = _TRANSFORM[part, frequency]
                for sample in range(SCALE_COUNT):
                    line = features[axis, sample]
                    weight = wave[sample] - wave.sum() / np.float32(SCALE_COUNT)
                    for at in range(len(line)):
                        spectrum[at] += weight * line[at]
    return spectra


@fast_kernel
def _match(filters: np.ndarray, spectra: np.ndarray) -> np.ndarray:
    matches = np.empty((2, _FREQUENCIES), np.complex128)
    for axis in range(2):
        for frequency in range(_FREQUENCIES):
            real = imaginary = np.float32(0)
            for at in range(spectra.shape[3]):
                cosine = spectra[axis, 0, frequency, at]
                sine = spectra[axis, 1, frequency, at]
                real += filters[axis, 0, frequency, at] * cosine - filters[axis, 1, frequency, at] * sine
                imaginary += filters[axis, 0, frequency, at] * sine + filters[axis, 1, frequency, at] * cosine
            matches[axis, frequency] = complex(real, imaginary)
    return matches


@fast_kernel
def _blend_in(filters: np.ndarray, powers: np.ndarray, spectra: np.ndarray, wanted: np.ndarray, rate: float) -> None:
    kept = np.float32(1 - rate)
    for axis in range(2):
        for frequency in range(_FREQUENCIES):
            gain = rate * wanted[axis, frequency]
            power = np.float32(0)
            real = np.float32(gain.real)
            imaginary = np.float32(gain.imag)
            reals = filters[axis, 0, frequency]
            imaginaries = filters[axis, 1, frequency]
            for at in range(spectra.shape[3]):
                cosine = spectra[axis, 0, frequency, at]
                sine = spectra[axis, 1, frequency, at]
                # The tiny constant keeps weights that only fade from becoming denormal, and slow.
                reals[at] = kept * reals[at] + real * cosine + imaginary * sine + np.float32(1e-20)
                imaginaries[at] = kept * imaginaries[at] + imaginary * cosine - real * sine + np.float32(1e-20)
                power += cosine * cosine + sine * sine
            powers[axis, frequency] += rate * (power - powers[axis, frequency])
