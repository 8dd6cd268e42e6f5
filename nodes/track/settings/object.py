"""The settings of the single-object tracker."""

from dataclasses import dataclass, field
from typing import NamedTuple

from nodes.track.settings.common import PoseModel, ResamplingSettings


class ObjectSearch(NamedTuple):
    """How widely the object is searched for, and when a find is trusted."""

    search_cells: int = 11
    """The search radius around the expected position, in cells of the shape cue."""
    near_search_cells: int = 5
    """An object in plain view is first searched for within this smaller radius."""
    near_score: float = 9.0
    """Log odds. A find with this evidence ends the search there."""
    sizing_seconds: float = 0.05
    """While the object is in plain view, its size is measured only this often."""
    peaks: int = 4
    """The peaks of the main search window that become candidates."""
    max_seeds: int = 4
    """The seeds that are tried from each cue."""
    cluster_gap: float = 0.25
    """Radii. Particles further apart than this belong to different objects."""
    new_id_radii: float = 3.0
    """A redetection that is further than this from the last position gets a new id."""
    certain_score: float = 2.0
    """Log odds. The cues learn only from an object with at least this evidence."""
    plain_score: float = 4.0
    """Log odds. With less evidence, the whole picture is searched."""
    max_score: float = 12.0
    """Log odds. The learned evidence saturates here, so that look-alikes are told apart by their paths."""
    even_score: float = 6.0
    """The log odds at which the reported confidence is one half."""
    score_unit: float = 2.5
    """The further log odds that raise the confidence to 0.73."""
    max_jump: float = 1.5
    """Radii. A move that ends further than this from the prediction may be a switch to another object."""
    redetection_penalty: float = 4.0
    """Log odds that a redetection elsewhere loses in each frame while the object is still at least half visible."""
    min_seen_match: float = 0.4
    """The match of an object that is half hidden."""
    max_verified: int = 6
    """The verifier sees this many of a frame's best candidates, which bounds its cost."""
    contending_score: float = 6.0
    """Log odds. While the object is in plain view, a candidate further behind the best is not verified."""
    min_sure_match: float = 0.95
    """An object in plain view with this match and no competitor is not verified in every frame."""
    verifying_seconds: float = 0.09
    """It is then verified this often."""
    min_promising_match: float = 0.2
    """While the object is unseen, the best candidate is tried at other sizes if it matches this well."""
    trial_scales: tuple[float, ...] = (0.75, 1.33)
    """Those sizes, as multiples of its own."""
    tile_distractors: int = 3
    """How many peaks of a searched tile are mined as negatives."""


class Verification(NamedTuple):
    """What the verifier's matches mean, and when it learns. A match is its score over the object's typical score."""

    typical_score_seconds: float = 0.7
    """The time constant of the object's typical score."""
    min_typical_score: float = 0.65
    """The typical score starts here, and never falls lower. An object that changes fast scores low."""
    min_redetection_typical_score: float = 0.75
    """The same for a redetection. Expecting less would let clutter match."""
    continuing_weight: float = 20.0
    """Log odds per unit of match, for a candidate on the object's path."""
    continuing_match: float = 0.45
    """On the path, this match is no evidence either way."""
    max_continuing_match: float = 0.6
    """On the path a better match gains nothing, or a look-alike would outbid the object while that is half hidden."""
    redetection_weight: float = 25.0
    """Log odds per unit of match, for a redetection."""
    redetection_match: float = 0.55
    """For a redetection, this match is no evidence either way. A search of a whole picture nearly always finds
    one as good.
    """
    redetection_cues_share: float = 0.4
    """The weight of the other cues in a redetection. It is low, since the candidates were chosen by those cues."""
    max_redetection_cues: float = 12.0
    """The most log odds that the other cues give a redetection, before that weight."""
    max_free_scale: float = 1.6
    """The object may come back this many times larger or smaller at no cost."""
    rescaling_weight: float = 10.0
    """Log odds per unit of the logarithm of the size beyond that. Any scene has many small blots that match a
    little.
    """
    min_trusted_match: float = 0.55
    """Under this match, the probability of having switched to another object grows."""
    min_learning_match: float = 0.62
    """Under this match nothing is learned, so that whatever slides over the object does not become it."""
    confirming_match: float = 0.85
    """The match that a redetection needs to be confirmed. A wrong one is thus never learned, and cannot confirm
    itself.
    """
    switching_seconds: float = 0.6
    """Poor matches raise the switch probability from 0 to 1 in this time."""
    confirming_seconds: float = 0.2
    """Good matches lower it from 1 to 0 in this time."""
    first_scales: tuple[float, ...] = (1.0, 0.8, 1.25)
    """The first view is learned at these multiples of its size, since a search meets the object at a rough size."""
    first_blur: float = 2.0
    """In pixels of a patch. The first view is also learned this blurred, as the object will be when it moves."""
    max_novel_score: float = 0.85
    """A view that scores higher is known well enough already."""
    positive_seconds: float = 0.09
    """The least time between two learned views."""
    first_rounds: int = 8
    """At the start little is known, so negatives and new views are learned in this many frames running."""
    mining_seconds: float = 0.19
    """The time between later rounds."""
    max_quick_rounds: int = 24
    """After this many rounds the memory of negatives is full."""
    slow_mining_seconds: float = 0.49
    """The time between rounds from then on, which only keep up with changes of the scene."""
    min_negative_offset: float = 0.75
    """In sides of the box: how far from the object a negative must lie."""
    part_scale: float = 0.4
    """Parts of the object that are this much smaller than it are negatives too."""


@dataclass
class ObjectSettings(ResamplingSettings):
    """For the method `object`, and for any selection. Each cue keeps the scale of its own evidence."""

    search: ObjectSearch = field(default_factory=ObjectSearch)
    verification: Verification = field(default_factory=Verification)
    poses: PoseModel = field(default_factory=PoseModel)
