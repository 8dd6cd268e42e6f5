"""Turning blobs into one detection for each object, with the help of the tracks' predictions.

A blob is often a part of one object, or several objects that touch. So the fragments within a predicted body are
joined, and a blob that holds several predicted bodies is split among them.
"""

import math

import numpy as np

from engine.kit.compiled import kernel
from nodes.track.masked.bodies import MASS, Blobs, mahalanobis_sq, regrouped
from nodes.track.masked.split import split
from nodes.track.settings.masked import SeparationSettings


class Separator:
    def __init__(self, settings: SeparationSettings) -> None:
        self._settings = settings
        self._typical_mass = 0.0
        self._masses: dict[int, float] = {}
        """Each track's usual mass while it is alone, by its id."""

    def separate(self, blobs: Blobs, ids: list[int], expected: np.ndarray, step: float) -> np.ndarray:
        """The objects' bodies, heaviest first. `expected` has those of the tracks with these ids, without a mass."""
        settings = self._settings
        if not len(blobs.bodies):
            return blobs.bodies
        if len(blobs.bodies) > settings.max_blobs:
            ranks = np.argsort(np.argsort(-blobs.bodies[:, MASS], kind="stable"))
            blobs = regrouped(blobs, np.where(ranks < settings.max_blobs, ranks, -1))
        covers = _covers(blobs.pixels, blobs.owners, len(blobs.bodies), expected, settings.inside_stds**2)
        masses = np.array([self._masses.get(number) or cover.sum() for number, cover in zip(ids, covers, strict=True)])
        chosen = np.where(covers.max(axis=1) > settings.claim_share * masses, covers.argmax(axis=1), -1)
        groups = self._groups(blobs, covers, chosen, step)
        chosen = np.where(chosen >= 0, np.searchsorted(np.unique(groups[groups >= 0]), groups[chosen]), -1)
        blobs = regrouped(blobs, groups)
        found = []
        gain = 1 - math.exp(-step / settings.mass_seconds)
        for number, body in enumerate(blobs.bodies):
            members = self._members(np.flatnonzero(chosen == number), masses, body[MASS])
            if len(members) > 1:
                shapes = np.column_stack([expected[members, :MASS], masses[members]])
                found += list(split(blobs.pixels[blobs.owners == number], shapes, settings.iterations, 0.0))
            else:
                found.append(body)
                masses[members] += gain * (body[MASS] - masses[members])
        self._masses = dict(zip(ids, masses.tolist(), strict=True))
        return np.array(sorted(found, key=lambda body: -body[MASS])).reshape(-1, blobs.bodies.shape[1])

    def _groups(self, blobs: Blobs, covers: np.ndarray, chosen: np.ndarray, step: float) -> np.ndarray:
        """For each blob: its own number, that of the blob that it is a fragment of, or -1 for a speck."""
        settings = self._settings
        masses = blobs.bodies[:, MASS]
        # A geometric mean over the marked pixels. Neither many specks nor one lorry change it much.
        typical = math.exp(np.average(np.log(masses), weights=masses))
        is_outgrown = self._typical_mass < settings.speck_share**2 * typical
        gain = 1.0 if is_outgrown else 1 - math.exp(-step / settings.memory_seconds)
        self._typical_mass = self._typical_mass ** (1 - gain) * typical**gain
        groups = np.where(masses >= settings.speck_share * self._typical_mass, np.arange(len(masses)), -1)
        present = np.flatnonzero(chosen >= 0)
        if len(present):
            holders = present[covers[present].argmax(axis=0)]
            is_fragment = covers[holders, np.arange(len(masses))] > settings.fragment_share * masses
            is_fragment &= masses < settings.max_fragment_share * self._typical_mass
            groups[is_fragment] = chosen[holders[is_fragment]]
            groups[chosen[present]] = chosen[present]
        return groups

    def _members(self, claimants: np.ndarray, masses: np.ndarray, total: float) -> np.ndarray:
        """Those of a blob's claimants that it has the mass for, the largest first."""
        claimants = claimants[np.argsort(-masses[claimants], kind="stable")]
        own = masses[claimants]
        is_held = total - (np.cumsum(own) - own) > self._settings.spare_share * own
        is_held[1:] &= own[1:] > self._settings.min_member_share * total / max(len(own), 1)
        return np.asarray(claimants[is_held])


@kernel
def _covers(pixels: np.ndarray, owners: np.ndarray, count: int, bodies: np.ndarray, limit_sq: float) -> np.ndarray:
    """The mass of each blob (columns) that lies within each body (rows)."""
    covers = np.zeros((len(bodies), count))
    for number in range(len(bodies)):
        body = bodies[number]
        for at in range(len(pixels)):
            if mahalanobis_sq(body, pixels[at, 0], pixels[at, 1]) < limit_sq:
                covers[number, owners[at]] += pixels[at, 2]
    return covers
