"""The steps that a recipe may use, and their settings."""

import math

from nodes.degrade.values import Setting

MAX_SCALE = 16
_BORDER = Setting("mirror", words=("mirror", "symmetric", "replicate", "wrap"))
_SAMPLING = {"stride": Setting(1, 1, MAX_SCALE, int), "offset": Setting(0.0, -MAX_SCALE, MAX_SCALE)}
_SIZE = Setting(21, 1, 101, int)

STEPS: dict[str, dict[str, Setting]] = {
    "blur": {
        "shape": Setting("gaussian", words=("gaussian", "generalized", "plateau")),
        "sigma": Setting(None, 0, 50),
        "variance": Setting(None, 0, 2500),
        "anisotropic": Setting(False, kind=bool),
        "angle": Setting(None, -2 * math.pi, 2 * math.pi),
        "beta": Setting(1.0, 0.1, 10),
        "size": _SIZE,
        "border": _BORDER,
        **_SAMPLING,
    },
    "kernel": {"border": _BORDER, **_SAMPLING},
    "varying_blur": {
        "pattern": Setting(5, 1, 6, int),
        "least": Setting(0.7, 0.01, 100),
        "most": Setting(10.0, 0.01, 100),
        "block": Setting(40, 4, 4096, int),
        "size": _SIZE,
        **_SAMPLING,
    },
    "sinc": {"cutoff": Setting(math.pi / 2, 0.01, math.pi), "size": _SIZE},
    "sharpen": {"amount": Setting(0.5, 0, 10), "sigma": Setting(8.0, 0.1, 50), "threshold": Setting(10.0, 0, 255)},
    "resize": {
        "method": Setting("bicubic", words=("nearest", "bilinear", "bicubic", "area", "box", "matlab")),
        "factor": Setting(None, 0.01, 4),
        "divisor": Setting(None, 0.25, 100),
        "of": Setting(None, words=("current", "hr", "lr")),
        "exact_step": Setting(False, kind=bool),
        "round": Setting(False, kind=bool),
        "border": Setting("symmetric", words=("symmetric", "replicate")),
        "clip": Setting(True, kind=bool),
    },
    "noise": {
        "kind": Setting("gaussian", words=("gaussian", "speckle", "poisson", "sensor", "collected")),
        "colour": Setting("independent", words=("independent", "grey", "correlated")),
        "sigma": Setting(10.0, 0, 255),
        "gain": Setting(1.0, 0, 100),
        "levels": Setting(None, 1, 1e6),
        "shot": Setting(0.001, 0, 1),
        "read": Setting(0.002, 0, 1),
    },
    "jpeg": {"quality": Setting(75.0, 1, 100), "codec": Setting("libjpeg", words=("libjpeg", "simulated"))},
}

NOISE_SETTINGS = {
    "gaussian": ("colour", "sigma"),
    "speckle": ("colour", "sigma"),
    "poisson": ("colour", "gain", "levels"),
    "sensor": ("shot", "read"),
    "collected": ("gain",),
}
