"""Following a known number of animals, none of which ever leaves.

In each frame the animals are assigned to the blobs, several to one if they touch, and shared blobs are split. An animal
that explains little of the foreground then moves to a blob that nobody explains, so a wrong start corrects itself.
"""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from nodes.track.masked.bodies import COLUMNS, MASS, XX, XY, YY, Blobs, distances, lengths, regrouped
from nodes.track.masked.split import split
from nodes.track.settings.masked import PopulationSettings

_FORBIDDEN = 1e6


class Population:
    """Each array has a row for each animal. Lengths are in pixels of the mask."""

    def __init__(self, count: int, settings: PopulationSettings) -> None:
        self._settings = settings
        self.bodies = np.zeros((count, COLUMNS))
        self.velocities = np.zeros((count, 2))
        self.unseen = np.zeros(count)
        """The seconds since each was seen."""
        self.is_touching = np.zeros(count, bool)
        """Whether each shared its blob when it was last seen."""
        self.masses = np.zeros(count)
        """Each one's usual mass while it is alone, or 0 until it has been found."""
        self._doubted = np.zeros(count)
        """The seconds for which a better blob has been on offer for it."""
        self._ages = np.zeros(count)
        """The seconds for which its mass has been measured."""
        self._origins = np.zeros((count, 2))
        self._is_proven = np.zeros(count, bool)
        """Whether it has gone some way from its origin, which dust and flicker do not."""

    def update(self, blobs: Blobs, step: float) -> None:
        """Take a frame's blobs, `step` seconds after the last."""
        before = self.bodies[:, :2].copy()
        was_seen = self.unseen == 0
        self.bodies[:, :2] += self.velocities * step
        self.unseen += step
        if len(blobs.bodies):
            blobs = self._without_clutter(blobs)
            typical = self._typical_mass(blobs)
            chosen = self._assign(blobs, typical)
            has_jumped = self._repair(blobs, chosen, typical, step)
            self._measure(blobs, chosen, step)
            was_seen &= ~has_jumped
            self._prove(was_seen)
        # What showed only briefly, and never went anywhere, was flicker.
        is_fleeting = ~self._is_proven & (self._ages < self._settings.flicker_seconds)
        self.masses[is_fleeting & (self.unseen > self._settings.flicker_seconds)] = 0
        self._is_proven &= self.unseen < self._settings.proof_seconds
        moved = (self.bodies[:, :2] - before) / step
        gain = 1 - np.exp(-step / self._settings.velocity_seconds)
        self.velocities += gain * (moved - self.velocities)
        self.velocities[~was_seen | (self.unseen > 0)] = 0

    def restore(self, bodies: np.ndarray, masses: np.ndarray) -> None:
        """Go on from where the animals were a moment ago."""
        self.bodies = bodies
        self.masses = masses
        self.unseen[:] = self._settings.max_search_seconds
        self._ages[:] = np.inf

    def rescale(self, across: float, down: float) -> None:
        """For a mask of another size."""
        self.bodies *= across, down, across**2, across * down, down**2, across * down
        self.velocities *= across, down
        self._origins *= across, down
        self.masses *= across * down

    def _prove(self, has_continued: np.ndarray) -> None:
        """An animal is proven by an unbroken walk, or by being heavier than one that is proven."""
        settings = self._settings
        self._origins[~has_continued] = self.bodies[~has_continued, :2]
        travel = np.linalg.norm(self.bodies[:, :2] - self._origins, axis=1)
        self._is_proven |= travel > settings.proving_lengths * (lengths(self.bodies) + settings.min_pixels)
        self._is_proven |= self.masses > self.masses.min(initial=np.inf, where=self._is_proven)

    def _without_clutter(self, blobs: Blobs) -> Blobs:
        """The largest blobs, with each satellite, such as the tip of a leg or a tail, joined to its body."""
        settings = self._settings
        largest = np.argsort(-blobs.bodies[:, MASS], kind="stable")[: settings.blobs_per_animal * len(self.masses)]
        bodies = blobs.bodies[largest]
        is_near = cdist(bodies[:, :2], bodies[:, :2]) < lengths(bodies)
        is_host = is_near & (bodies[:, None, MASS] * settings.satellite_ratio < bodies[:, MASS])
        is_host &= ~(self._is_proven.any() & self._is_intruder(blobs)[largest])
        groups = np.full(len(blobs.bodies), -1)
        groups[largest] = np.where(is_host.any(axis=1), largest[is_host.argmax(axis=1)], largest)
        return blobs if len(np.unique(groups[largest])) == len(groups) else regrouped(blobs, groups)

    def _typical_mass(self, blobs: Blobs) -> float:
        """The upper median of the largest blobs, so that one of two may be a speck."""
        masses = np.sort(blobs.bodies[:, MASS])[-len(self.masses) :]
        known = np.sort(self.masses[self.masses > 0])
        now = float(masses[len(masses) // 2])
        if len(known) < len(self.masses) or now > self._settings.intruder_ratio * known.sum():
            return now
        # While animals touch, the blobs are larger than they are.
        return min(now, float(known[len(known) // 2]))

    def _is_intruder(self, blobs: Blobs) -> np.ndarray:
        """Which blobs are far larger than all the animals together, as a hand or a shadow is."""
        return np.asarray(blobs.bodies[:, MASS] > self._settings.intruder_ratio * self.masses.sum())

    def _assign(self, blobs: Blobs, typical: float) -> np.ndarray:
        """Each animal's blob, or -1. A blob takes further animals at a cost, unless it has the mass for them."""
        settings = self._settings
        chosen = np.full(len(self.bodies), -1)
        known = np.flatnonzero(self.masses)
        bodies = self.bodies[known]
        apart = np.linalg.norm(bodies[:, None, :2] - blobs.bodies[:, :2], axis=2)
        beyond = apart * np.maximum(1 - settings.inside_stds / np.maximum(distances(blobs.bodies, bodies).T, 1e-9), 0)
        costs = (beyond + settings.centre_weight * apart) / lengths(bodies)[:, None]
        reach = settings.reach + settings.speed * np.minimum(self.unseen[known], settings.max_search_seconds)
        shortfall = np.log(np.minimum(self.masses[known], typical)[:, None] / blobs.bodies[:, MASS]).clip(0)
        is_allowed = beyond / lengths(bodies)[:, None] < reach[:, None]
        is_allowed &= shortfall < -np.log(settings.min_mass_share)
        is_allowed &= ~(self._is_proven[known, None] & self._is_intruder(blobs))
        costs = np.where(is_allowed, costs + settings.mass_weight * shortfall, _FORBIDDEN)
        # Each blob has a column for each animal that it might hold.
        places = np.minimum(is_allowed.sum(axis=0), blobs.bodies[:, MASS] / typical + 2).astype(int)
        blob_of = np.repeat(np.arange(len(places)), places)
        rank = np.arange(len(blob_of)) - np.searchsorted(blob_of, blob_of)
        lacking = (rank + 1 - blobs.bodies[blob_of, MASS] / typical).clip(0, 1) * (rank > 0)
        costs = costs[:, blob_of] + settings.sharing_cost * lacking
        rows, columns = linear_sum_assignment(costs)
        is_match = costs[rows, columns] < _FORBIDDEN
        chosen[known[rows[is_match]]] = blob_of[columns[is_match]]
        return chosen

    def _repair(self, blobs: Blobs, chosen: np.ndarray, typical: float, step: float) -> np.ndarray:
        """Move the animals that explain least to the most unexplained mass. Returns which have moved."""
        settings = self._settings
        totals = blobs.bodies[:, MASS]
        own = np.minimum(self.masses, settings.max_mass_share * typical)
        is_intruder = self._is_intruder(blobs)
        has_moved = np.zeros(len(chosen), bool)
        is_doubted = np.zeros(len(chosen), bool)
        # A blob's animals claim their own masses of it. Each explains what the others leave over, up to its own.
        claimed = np.bincount(chosen[chosen >= 0], own[chosen >= 0], len(totals))
        explained = np.where(chosen >= 0, (totals[chosen] - claimed[chosen] + own).clip(1e-9, own), 0.0)
        is_settled = self._is_proven & (explained * settings.repair_ratio >= own) & (claimed[chosen] <= own)
        is_large_enough = np.bincount(blobs.owners) >= settings.min_pixels
        for _ in chosen:
            spare = (totals - claimed) * is_large_enough
            spare[(claimed > 0) & (spare < settings.min_excess_share * typical)] = 0
            blob = int(spare.argmax())
            offered = min(spare[blob], typical)
            is_poor = ~is_doubted & (explained * settings.repair_ratio < offered) & (chosen != blob)
            is_poor &= (chosen >= 0) | (offered >= settings.min_mass_share * own)
            if not is_poor.any():
                break
            apart = np.linalg.norm(self.bodies[:, :2] - blobs.bodies[blob, :2], axis=1)
            # Prefer the one that explains least, then a lost one to one that was never found, and then the nearest.
            animal = np.lexsort((apart, self.masses == 0, explained, ~is_poor))[0]
            is_doubted[animal] = True
            claimed[blob] += min(spare[blob], settings.max_mass_share * typical)
            is_wary = is_settled[animal] or (self._is_proven[animal] and is_intruder[blob])
            delay = settings.proof_seconds if is_wary else settings.repair_seconds
            if self.masses[animal] == 0 or self._doubted[animal] >= delay:
                has_moved[animal] = True
                chosen[animal] = blob
                self.masses[animal] = offered
                self._ages[animal] = 0
                self._is_proven[animal] = False
        self._doubted = np.where(is_doubted & ~has_moved, self._doubted + step, 0.0)
        for blob in np.unique(chosen[has_moved]):
            self._spread_over(blobs.bodies[blob], np.flatnonzero(chosen == blob), has_moved)
        return has_moved

    def _spread_over(self, blob: np.ndarray, animals: np.ndarray, is_new: np.ndarray) -> None:
        """Put a blob's animals in a row along its major axis, with those that were there before in their order."""
        variances, axes = np.linalg.eigh(blob[[XX, XY, XY, YY]].reshape(2, 2))
        along = (self.bodies[animals, :2] - blob[:2]) @ axes[:, 1]
        places = np.linspace(-1, 1, 2 * len(animals) + 1)[1::2] * 2 * np.sqrt(variances[1])
        animals = animals[np.argsort(np.where(is_new[animals], 0.0, along), kind="stable")]
        self.bodies[animals] = blob
        self.bodies[animals, :2] += places[:, None] * axes[:, 1]
        self.bodies[animals, XX : YY + 1] /= len(animals)

    def _measure(self, blobs: Blobs, chosen: np.ndarray, step: float) -> None:
        settings = self._settings
        seen = np.flatnonzero(chosen >= 0)
        sharers = np.bincount(chosen[seen], minlength=len(blobs.bodies))
        alone = seen[sharers[chosen[seen]] == 1]
        self.is_touching[seen] = sharers[chosen[seen]] > 1
        self.bodies[alone] = blobs.bodies[chosen[alone]]
        # At first only a part of a resting animal may show, so early measurements are soon forgotten.
        self._ages[alone] += step
        gains = 1 - np.exp(-step / np.minimum(self._ages[alone] / 4, settings.mass_seconds))
        self.masses[alone] += gains * (self.bodies[alone, MASS] - self.masses[alone])
        for blob in np.flatnonzero(sharers > 1):
            animals = np.flatnonzero(chosen == blob)
            expected = self.bodies[animals]
            expected[:, MASS] = self.masses[animals]
            self.bodies[animals] = split(
                blobs.pixels[blobs.owners == blob], expected, settings.iterations, settings.pliancy
            )
        self.unseen[seen] = 0
