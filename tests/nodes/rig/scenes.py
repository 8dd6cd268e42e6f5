"""Simulated paths, and random cameras that film them. Lengths are metres, and z is up."""

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation

from nodes.rig.cameras import CameraClock, RigCamera
from nodes.rig.tracks import CameraTrack
from nodes.video.demo.room import ball_position
from nodes.vision.intrinsics import Intrinsics

SIZE = 1280, 720


def waved(seed, seconds=60, pace=0.8):
    """A path through a random point every `pace` seconds."""
    times = np.arange(-10, seconds + 10, pace)
    return CubicSpline(times, np.random.default_rng(seed).uniform((-1, -1, 0.6), (1, 1, 2), (len(times), 3)))


def tossed(times):
    return np.array([ball_position(time) for time in times])


def bouncing(times):
    """A ball that wanders at a steady speed between bounces of changing heights."""
    random = np.random.default_rng(0)
    bounces = np.cumsum(random.uniform(0.7, 1.2, 100)) - 20
    places = random.uniform(-1, 1, (2, 100))
    after = np.searchsorted(bounces, times)
    heights = 0.3 + 9.81 / 2 * (times - bounces[after - 1]) * (bounces[after] - times)
    return np.column_stack([*(np.interp(times, bounces, axis) for axis in places), heights])


def random_cameras(seed, count=3, is_fisheye=False):
    """They stand around the scene, and have other clocks than the first."""
    random = np.random.default_rng(seed)
    cameras = []
    for index in range(count):
        bearing = index * 4.5 / max(count, 3) + random.uniform(-0.3, 0.3)
        position = np.array([np.cos(bearing), np.sin(bearing), 0]) * random.uniform(4, 5) + (0, 0, random.uniform(1, 3))
        forward = random.normal((0, 0, 1.3), 0.3) - position
        right = np.cross(forward, (0, 0, 1))
        axes = np.array([right, np.cross(forward, right), forward])
        roll = Rotation.from_rotvec([0, 0, random.normal(0, 0.02)]).as_matrix()
        focal_length = random.uniform(800, 1200)
        matrix = np.array([[focal_length, 0, 639.5], [0, focal_length, 359.5], [0, 0, 1]])
        lens = Intrinsics(SIZE, matrix, np.array([random.uniform(-0.1, 0.1), 0, 0, 0]), is_fisheye)
        offset, rate = (random.uniform(-3, 3), random.uniform(0.999, 1.001)) if index else (0, 1)
        clock = CameraClock(offset, rate, random.uniform(0, 0.025))
        rotation = roll @ (axes / np.linalg.norm(axes, axis=1, keepdims=True))
        cameras.append(RigCamera("abcdefghijkl"[index], lens, rotation, position, clock))
    return cameras


def filmed(path, cameras, seconds=20, noise=0.5):
    random = np.random.default_rng(1)
    tracks = []
    for index, camera in enumerate(cameras):
        times = np.arange(0, seconds, 1 / (30, 25, 50)[index % 3])
        rows = 0.5
        for _ in range(3):  # A row's exposure time depends on the row that the object is in at that time.
            pixels = camera.project(path(camera.clock.rig_time(times, rows)))
            rows = pixels[:, 1] / SIZE[1]
        pixels[((pixels < 0) | (pixels > SIZE)).any(axis=1)] = np.nan
        tracks.append(CameraTrack(camera.name, times, pixels + random.normal(0, noise, pixels.shape), camera.lens))
    return tracks


def aligned_errors(points, truth):
    """The distances from the truth after the best similarity, and that similarity's scale."""
    points = points - points.mean(axis=0)
    truth = truth - truth.mean(axis=0)
    turned = Rotation.align_vectors(truth, points)[0].apply(points)
    scale = np.sum(turned * truth) / np.sum(turned**2)
    return np.linalg.norm(scale * turned - truth, axis=1), scale
