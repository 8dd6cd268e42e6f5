"""The single-object tracker: a particle filter over a correlation filter, colour histograms and an identity
verifier.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from engine.kit.picture import Picture, Pixels
from nodes.messages import Box, Detection, Mask
from nodes.saved import checked_array
from nodes.track.cues.cue import Cue
from nodes.track.estimate import Estimate, LifeCycle
from nodes.track.object.candidates import climb, peaks, resize
from nodes.track.object.colours import ColoursCue
from nodes.track.object.detected import DetectedCue
from nodes.track.object.embedding import Embedder, hog_embedder
from nodes.track.object.extent import ExtentCue
from nodes.track.object.identity import Identity
from nodes.track.object.shape import ShapeCue
from nodes.track.object.sweep import ANY_SIZES, SPOT_REACH, Sweep
from nodes.track.particles import NEGLIGIBLE
from nodes.track.pose_particles import SWITCHED, UNSEEN, VX, PoseParticles
from nodes.track.poses import RADIUS, STRETCH, BoxSighting, box_of, pose_of
from nodes.track.settings import ObjectSettings
from nodes.track.view import COARSE_SCALE, MIN_SIDE, View, prepare
from nodes.vision.camera_motion import CameraMotion

MAX_SIDE = 4096
"""Pixels. This bounds a model that is loaded from a file."""
MAX_STRETCH = 128
"""The same for the square root of its aspect ratio."""


class _Measurement(NamedTuple):
    """A frame's likeliest candidate."""

    pose: np.ndarray
    evidence: float
    redetection_evidence: float
    match: float


class ObjectTracker:
    """Follows the object that `box` holds in the first image.

    Args:
        settings: They are read again in each frame.
        random: The source of all randomness, so that a seed repeats the result.
        box: The object, in pixels of the first image.
        extra_cues: The user's cues. They score circles with the box's area.
        embedder: Gives the features that verify the object's identity. `network.load_embedder` returns the best one.
    """

    def __init__(
        self,
        settings: ObjectSettings,
        random: np.random.Generator,
        box: Box,
        extra_cues: Sequence[Cue] = (),
        embedder: Embedder = hog_embedder,
    ) -> None:
        self._settings = settings
        self._tuning = settings.search
        self._random = random
        self._box = box
        self._first_stretch = math.sqrt(box.w / box.h)
        self._shape = ShapeCue(self._first_stretch)
        self._colours = ColoursCue()
        self._extent = ExtentCue()
        self._detected = DetectedCue()
        self._extra = list(extra_cues)
        self._cues = [self._shape, self._colours, self._extent, self._detected, *self._extra]
        self._camera = CameraMotion()
        self._sweep = Sweep()
        self._identity = Identity(embedder, random, settings.verification)
        self._match = 1.0
        self._since_verified = math.inf
        self._is_holding = False
        self._last_candidates = np.empty((0, 4))
        self._size: tuple[int, int] | None = None
        self._pose = self._proven_pose = np.zeros(4)
        self._life = LifeCycle(settings)
        self._unsized = 0.0
        self._plain = True
        self._to_learn: list[BoxSighting] | None = None

    def model(self) -> dict[str, np.ndarray]:
        """A copy of all that has been learned, for `from_model`."""
        if self._size is None:
            raise ValueError("nothing is learned before the first image")
        frame = {"pose": self._proven_pose, "size": self._size, "first_stretch": self._first_stretch}
        model = {name: np.array(array) for name, array in (frame | self._learned()).items()}
        return model | self._identity.verifier.arrays()

    @classmethod
    def from_model(
        cls,
        settings: ObjectSettings,
        random: np.random.Generator,
        model: Mapping[str, np.ndarray],
        extra_cues: Sequence[Cue] = (),
        embedder: Embedder = hog_embedder,
    ) -> Self:
        """A tracker that starts lost and searches for a known object. Raises `ValueError` for an unfit model."""
        stretch = float(checked_array(model, "first_stretch", ()))
        pose = checked_array(model, "pose", (4,))
        size = checked_array(model, "size", (2,))
        if not (size.min() >= MIN_SIDE and size.max() <= MAX_SIDE and 1 <= pose[RADIUS] <= MAX_SIDE):
            raise ValueError("the model's sizes are out of range")
        if not all(1 / MAX_STRETCH <= ratio <= MAX_STRETCH for ratio in (stretch, pose[STRETCH])):
            raise ValueError("the model's proportions are out of range")
        tracker = cls(settings, random, Box(0, 0, stretch**2, 1), extra_cues, embedder)
        tracker._identity.verifier.restore(model)
        for name, array in tracker._learned().items():
            array[...] = checked_array(model, name, array.shape)
        trust = model["shape_trust"]
        if not (trust[: max(np.count_nonzero(trust), 1)] > 0).all() or model["colours_histograms"].min() < 0:
            raise ValueError("the model's weights are out of range")
        tracker._pose = pose.astype(np.float64)
        tracker._size = (int(size[0]), int(size[1]))
        tracker._proven_pose = tracker._pose
        tracker.forget_position()
        return tracker

    def forget_position(self) -> None:
        """Search for the object everywhere and at any size, as after a scene cut."""
        if self._size is None:
            return
        self.learn()
        self._particles = self._new_particles(self._proven_pose, lost=True)
        self._life = LifeCycle(self._settings)
        self._camera = CameraMotion()
        self._plain = False
        self._is_holding = False
        self._sweep.knows_size = False

    def use_embedder(self, embedder: Embedder) -> None:
        """Change the verifier's features, as when a network has finished loading. Nothing learned is lost."""
        if embedder is not self._identity.verifier.embedder:
            self._identity.verifier.use(embedder)

    def mask(self) -> np.ndarray:
        """255 where the latest image has the object's colours, at the analysis size."""
        self.learn()
        return self._colours.mask()

    def update(
        self, image: Pixels, mask: Mask | None, step: float, detections: Sequence[Detection] = ()
    ) -> Sequence[Estimate]:
        """Process one frame, and return a tuple of one estimate.

        Args:
            image: The frame in BGR.
            mask: An upstream mask, which only the user's cues read.
            step: The seconds since the previous frame.
            detections: An upstream detector's boxes, as further evidence.
        """
        self.learn()
        picture = Picture.of(image)
        view = prepare(picture, mask, self._settings.size, step, detections)
        size = view.fine.shape[1], view.fine.shape[0]
        scale = np.divide(picture.size, size)
        if self._size not in (None, size):
            self._rescale(size)
        camera = self._camera.movement(view.grey)
        for cue in self._cues:
            cue.observe(view, camera.matrix if camera else None)
        self._identity.observe(view)
        sighting: BoxSighting | None
        if self._size is None:
            estimate, sighting = self._begin(size, scale)
        else:
            self._particles.resample(self._settings.particles, self._settings.resample_below)
            self._particles.predict(step, camera.scaled(COARSE_SCALE) if camera else None)
            estimate, sighting = self._estimate(view, scale, self._filter(size, step))
        if sighting and sighting.certain:
            self._proven_pose = sighting.pose
            self._sweep.knows_size = True
        self._to_learn = [sighting] if sighting else []
        pan = camera.scaled(COARSE_SCALE * float(scale[0])).to_pan(picture.size) if camera else None
        return (replace(estimate, pan=pan),)

    def learn(self) -> None:
        """Learn from the last image, unless that has been done. It is deferred so that the estimate does not wait for
        it.
        """
        sightings = self._to_learn
        self._to_learn = None
        for cue in self._cues if sightings is not None else ():
            cue.learn_all(sightings or [])
        if sightings and sightings[0].certain:
            self._identity.learn(sightings[0].pose, self._match, self._distractors)

    def _distractors(self) -> np.ndarray:
        """The poses in the last image that a search would offer if the object were gone."""
        assert self._size is not None
        grids = self._sweep.search(self._pose, self._shape, self._quick_score, self._size)
        count = self._tuning.tile_distractors if len(grids) == 1 else 1
        found = [self._peaks(grid, count)[0] for grid in grids]
        return climb(np.concatenate([*found, self._last_candidates[: self._tuning.tile_distractors]]), self._score)[0]

    def _learned(self) -> dict[str, np.ndarray]:
        self.learn()
        parts = {"shape": self._shape.arrays(), "colours": self._colours.arrays(), "extent": self._extent.arrays()}
        return {f"{cue}_{name}": array for cue, arrays in parts.items() for name, array in arrays.items()}

    def _begin(self, size: tuple[int, int], scale: np.ndarray) -> tuple[Estimate, BoxSighting]:
        self._size = size
        self._pose = pose_of(self._box, scale)
        self._particles = self._new_particles(self._pose, lost=False)
        x, y, radius, stretch = self._pose.tolist()
        estimate = self._life.seen(self._particles.cloud(scale, self._box), self._box, (0, 0), 1.0)
        return estimate, BoxSighting(x, y, radius, True, True, stretch)

    def _new_particles(self, pose: np.ndarray, lost: bool) -> PoseParticles:
        return PoseParticles(
            pose, self._settings.particles, self._random, self._settings.poses, lost, self._tuning.max_jump
        )

    def _rescale(self, size: tuple[int, int]) -> None:
        """Carry on in a picture of another size, taking it for the same view with the object's proportions kept."""
        assert self._size is not None
        across = size[0] / self._size[0]
        down = size[1] / self._size[1]
        factors = np.array([across, down, math.sqrt(across * down), 1, across, down])
        self._particles.state[:, :UNSEEN] *= factors
        self._pose = self._pose * factors[:VX]
        self._proven_pose = self._proven_pose * factors[:VX]
        self._size = size
        self._camera = CameraMotion()

    def _quick_score(self, poses: np.ndarray) -> np.ndarray:
        """The evidence that is known all over the picture."""
        return np.asarray(self._colours.score(poses) + self._given_score(poses))

    def _given_score(self, poses: np.ndarray) -> np.ndarray:
        """The evidence of detections and of the user's cues."""
        total = self._detected.score(poses)
        for cue in self._extra:
            total += cue.score(np.ascontiguousarray(poses[:, :STRETCH]))
        return total

    def _score(self, poses: np.ndarray) -> np.ndarray:
        return np.asarray(self._quick_score(poses) + self._shape.score(poses))

    def _resized(self, pose: np.ndarray, max_side: int) -> np.ndarray:
        def score(poses: np.ndarray) -> np.ndarray:
            own = self._colours.score_sizes(poses, pose) + self._extent.score(poses)
            return np.asarray(own + self._given_score(poses))

        self._extent.measure(pose)
        self._unsized = 0.0
        return resize(pose, score, self._first_stretch, max_side)

    def _candidates(self, size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
        """Search at the prediction, at the best competing hypothesis, at the cues' seeds and, if needed, everywhere."""
        state = self._particles.state
        weights = self._particles.weights
        expected = state[weights.argmax(), :VX].copy()
        expected[:2] = np.clip(expected[:2], 0, size)
        found, evidence = self._peaks(
            self._shape.look(expected, self._tuning.near_search_cells if self._plain else self._tuning.search_cells),
            self._tuning.peaks,
        )
        if self._plain and evidence < self._tuning.near_score:
            found, evidence = self._peaks(self._shape.look(expected, self._tuning.search_cells), self._tuning.peaks)
        grids = []
        if not self._plain or evidence < self._tuning.plain_score:
            grids += self._sweep.search(self._proven_pose, self._shape, self._quick_score, size)
        if self._life.unseen > 0:
            # The sweep takes spots and tiles in turn, so an unseen object gets both.
            grids += self._sweep.search(self._proven_pose, self._shape, self._quick_score, size)
        elsewhere = (
            np.abs(state[:, :2] - expected[:2]) > np.multiply(self._shape.cell(expected), self._tuning.search_cells)
        ).any(axis=1)
        competing = weights * (elsewhere | (state[:, RADIUS] != expected[RADIUS]) & (state[:, SWITCHED] == 1))
        if competing.max() > 1e-6 * weights.max():
            grids.append(self._shape.look(state[competing.argmax(), :VX].copy(), 2 * SPOT_REACH))
        seeds = [seed for cue in self._cues if cue.seeds is not None for seed in cue.seeds[: self._tuning.max_seeds]]
        grids += [self._shape.look(np.array([*seed[:STRETCH], expected[STRETCH]]), SPOT_REACH) for seed in seeds]
        return climb(np.concatenate([found, *(self._peaks(grid, 1)[0] for grid in grids)]), self._score)

    def _peaks(self, grid: np.ndarray, count: int) -> tuple[np.ndarray, float]:
        scores = self._score(grid.reshape(-1, 4))
        return peaks(grid, scores, count), float(scores.max())

    def _verify(self, candidates: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The best of the sorted candidates, their scores, and how well each matches the object."""
        if not self._identity.verifier.is_trained:
            return candidates, scores, np.ones(len(scores))
        count = self._tuning.max_verified
        if self._plain and scores[0] > self._tuning.plain_score:
            count = min(count, int(np.count_nonzero(scores > scores[0] - self._tuning.contending_score)))
        candidates = candidates[:count].copy()
        scores = scores[:count]
        is_sure = (
            self._plain
            and count == 1
            and scores[0] >= self._tuning.near_score
            and self._match >= self._tuning.min_sure_match
        )
        if is_sure and self._since_verified < self._tuning.verifying_seconds:
            return candidates, scores, np.array([self._match])
        self._since_verified = 0.0
        matches = self._identity.match(candidates)
        best = matches.argmax()
        if self._life.unseen > 0 and matches[best] > self._tuning.min_promising_match:
            trials = self._at_other_sizes(candidates[best])
            trial_matches = self._identity.match(trials)
            if trial_matches.max() > matches[best]:
                candidates[best] = trials[trial_matches.argmax()]
                matches[best] = trial_matches.max()
                scores[best] = self._score(candidates[best, None])[0]
        return candidates, scores, matches

    def _at_other_sizes(self, pose: np.ndarray) -> np.ndarray:
        """A smaller and a larger pose, each where it fits best nearby."""
        limits = np.multiply((min(ANY_SIZES), max(ANY_SIZES)), self._proven_pose[RADIUS])
        trials = np.tile(pose, (len(self._tuning.trial_scales), 1))
        trials[:, RADIUS] = np.clip(trials[:, RADIUS] * self._tuning.trial_scales, *limits)
        return np.concatenate([self._peaks(self._shape.look(trial, SPOT_REACH - 1), 1)[0] for trial in trials])

    def _filter(self, size: tuple[int, int], step: float) -> _Measurement:
        """Move and weigh the particles."""
        particles = self._particles
        self._since_verified += step
        self._last_candidates, scores = self._candidates(size)
        candidates, scores, matches = self._verify(self._last_candidates, scores)
        outside = ((candidates[:, :2] < 0) | (candidates[:, :2] > size)).any(axis=1)
        given = self._given_score(candidates)
        cues = scores - given
        # The learned evidence for each candidate: on the object's path, and off it.
        learned = np.array([cues, cues])
        if self._identity.verifier.is_trained:
            learned[0] = self._identity.continuing_evidence(matches, cues)
            scales = candidates[:, RADIUS] / self._proven_pose[RADIUS]
            learned[1] = self._identity.redetection_evidence(matches, cues, scales)
        saturated = np.clip(given + self._tuning.max_score * np.tanh(learned / self._tuning.max_score), -50, 50)
        continuing, redetection = np.where(outside, -50.0, saturated)
        if self._is_holding:
            redetection -= self._tuning.redetection_penalty
        odds = particles.odds(candidates, continuing, step, redetection)
        shares = (odds[:, :-1] * particles.weights[:, None]).sum(axis=0).reshape(2, -1).sum(axis=0)
        best = int(shares.argmax())
        evidence, redetection_evidence = (given[best] + learned[:, best]).tolist()
        self._unsized += step
        if evidence > 0 and (self._unsized >= self._tuning.sizing_seconds or not self._plain):
            candidates[best] = self._resized(candidates[best].copy(), max(size))
            scores[best] = self._score(candidates[best, None])[0]
        met = particles.move(candidates, odds, step)
        own = self._score(np.ascontiguousarray(particles.state[:, :VX]))
        particles.weigh(np.where(met >= 0, np.clip(own - scores[met], -2, 2), 0))
        return _Measurement(candidates[best], evidence, redetection_evidence, float(matches[best]))

    def _estimate(self, view: View, scale: np.ndarray, measured: _Measurement) -> tuple[Estimate, BoxSighting | None]:
        """The frame's estimate from the heaviest cluster of particles, and the sighting that the cues may
        learn from.
        """
        state = self._particles.state
        weights = self._particles.weights
        evidence = measured.evidence
        self._match = measured.match
        self._is_holding = False
        cloud = self._particles.cloud(scale, box_of(measured.pose, scale) if evidence > 0 else None)
        seen = state[:, UNSEEN] == 0
        visible = float(weights[seen].sum()) > 0.5
        counted = np.flatnonzero((seen == visible) & (weights >= NEGLIGIBLE * weights.max()))
        if not len(counted):
            counted = np.flatnonzero(seen == visible)
        members = self._particles.heaviest(counted, self._tuning.cluster_gap * self._pose[RADIUS], rounding=3)
        mean, probability = self._particles.mean(members)
        pose = mean[:VX]
        vx, vy = (mean[VX:UNSEEN] * scale).tolist()
        self._life.unseen += view.step
        self._plain = False
        if visible:
            jumped = bool(
                mean[SWITCHED] > 0.9 and math.dist(pose[:2], self._pose[:2]) > self._tuning.new_id_radii * pose[RADIUS]
            )
            switched = float(mean[SWITCHED])
            change = view.step * self._identity.switch_rate(measured.match, switched)
            state[members, SWITCHED] = np.clip(state[members, SWITCHED] + change, 0, 1)
            proven = bool(mean[SWITCHED] < 0.3)
            self._pose = pose
            self._plain = proven and evidence > self._tuning.plain_score
            self._is_holding = proven and measured.match >= self._tuning.min_seen_match
            support = evidence + switched * (measured.redetection_evidence - evidence)
            confidence = (
                probability * (1 + math.tanh((support - self._tuning.even_score) / (2 * self._tuning.score_unit))) / 2
            )
            x, y, radius, stretch = pose.tolist()
            is_certain = (
                proven
                and evidence > self._tuning.certain_score
                and measured.match >= self._settings.verification.min_learning_match
            )
            sighting = BoxSighting(x, y, radius, is_certain, proven, stretch)
            return self._life.seen(cloud, box_of(pose, scale), (vx, vy), confidence, jumped), sighting
        # A light particle may have gone from one poor candidate to the next all along, and so never been hidden.
        state[:, SWITCHED] = np.minimum(
            state[:, SWITCHED] + seen * view.step / self._settings.poses.redetection_seconds, 1
        )
        in_view = 0 <= pose[0] <= view.fine.shape[1] and 0 <= pose[1] <= view.fine.shape[0]
        return self._life.missed(cloud, box_of(pose, scale) if in_view else None, (vx, vy)), None


def warm_up() -> None:
    """Follow a square for a few frames and lose it, which takes every compiled loop through its first call."""
    settings = ObjectSettings(particles=32, size=128, coast=0.1)
    tracker = ObjectTracker(settings, np.random.default_rng(0), Box(20, 40, 20, 20))
    for left in (20, 23, 26, 200):
        image = np.full((96, 128, 3), 120, np.uint8)
        image[40:60, left : left + 20] = 20, 70, 200
        tracker.update(image, None, 1 / 30)
