"""The settings for following the blobs of a mask. A length is an object's own, along its major axis."""

from typing import NamedTuple

from nodes.track.settings.multi import Association, BoxMotion, MultiSettings

BLOB_SCORE = 0.7
"""A blob's score as a detection. With the default threshold, four frames in a row then confirm a track."""
HAND_HELD_MOTION = BoxMotion(centre_drift=1.0, velocity_drift=15.0, size_drift=0.5, new_velocity_std=15.0)
"""For coloured things, which are waved and thrown."""


def blob_tracking() -> MultiSettings:
    """The multi-object tracker's settings for blobs.

    A thin animal's height changes as it turns, so heights are not compared. Labels are certain. The first blobs are
    often scraps of a background that is still wrong.
    """
    association = Association(height_power=0.0, other_label_factor=0.0)
    motion = BoxMotion(centre_std=0.1, velocity_drift=0.8, size_drift=0.25, new_velocity_std=4.0)
    return MultiSettings(is_camera_fixed=True, trusts_first_round=False, motion=motion, association=association)


class PopulationSettings(NamedTuple):
    """For a known number of animals."""

    velocity_seconds: float = 0.06
    """The time constant with which the velocity follows the measured steps."""
    mass_seconds: float = 2.0
    """The same for an animal's usual mass."""
    inside_stds: float = 1.5
    """A prediction this near to a blob's centroid, in the blob's standard deviations, lies within it."""
    centre_weight: float = 0.3
    """The cost of a match is the distance to the blob in lengths, plus this share of that to its centroid."""
    mass_weight: float = 0.5
    """It also has this factor on the logarithm of how many times too small the blob is."""
    sharing_cost: float = 1.0
    """And this for joining a blob that has no mass to spare."""
    reach: float = 1.0
    """Lengths. How far from its prediction an animal is sought at least."""
    speed: float = 20.0
    """Lengths per second by which that grows while it is unseen."""
    max_search_seconds: float = 0.2
    """It stops growing after this long. Beyond it, an animal takes only a blob that stays unexplained."""
    min_mass_share: float = 0.15
    """A blob with less of an animal's mass is not that animal."""
    max_mass_share: float = 1.3
    """One animal accounts for at most this many typical masses."""
    min_excess_share: float = 0.5
    """A blob with this many typical masses to spare may hold a further animal."""
    repair_ratio: float = 2.0
    """An animal moves to unexplained mass that is this many times what it explains where it is."""
    repair_seconds: float = 0.15
    """That must have held for this long."""
    min_pixels: int = 5
    """No animal moves to a smaller blob."""
    proving_lengths: float = 2.0
    """An animal that has gone this far is proven to be no speck."""
    proof_seconds: float = 2.5
    """A proven animal waits this long before it leaves a blob of its own, or takes an intruder's."""
    flicker_seconds: float = 0.5
    """An unproven one that was seen for less than this is forgotten once it has been unseen for as long."""
    intruder_ratio: float = 3.0
    """A blob with this many times the mass of all the animals is an intruder, such as a hand."""
    blobs_per_animal: int = 8
    """Only so many of the largest blobs are considered."""
    satellite_ratio: float = 6.0
    """A blob belongs to one that is this many times as heavy, if it lies within one length of that."""
    iterations: int = 3
    """Of the fit that splits a shared blob."""
    pliancy: float = 0.2
    """How far a body's shape adapts to its share of such a blob, from 0 to 1."""


class SeparationSettings(NamedTuple):
    """For any number of objects: how blobs become detections."""

    max_blobs: int = 1000
    """Only so many of the largest are considered, as in snow."""
    speck_share: float = 0.2
    """A blob with less than this share of the typical mass is dropped, unless it is a part of a known object."""
    memory_seconds: float = 10.0
    """The time constant with which the typical mass follows the blobs."""
    inside_stds: float = 2.2
    """An object's predicted body reaches this many standard deviations from its centre."""
    claim_share: float = 0.25
    """An object is in the blob that fills most of its predicted body, if that gives this share of its mass."""
    fragment_share: float = 0.6
    """A blob with this share of its mass within an object's predicted body is a part of it."""
    max_fragment_share: float = 0.5
    """Unless it has this share of the typical mass, as one of two people who came in side by side has."""
    spare_share: float = 0.1
    """A blob holds a further object only if it has this share of that one's mass to spare."""
    min_member_share: float = 0.5
    """That one must also have this share of an equal part of the blob. Otherwise it was only a fragment."""
    mass_seconds: float = 0.5
    """The time constant with which an object's usual mass follows its blob's."""
    iterations: int = 3
    """Of the fit that splits a shared blob."""
