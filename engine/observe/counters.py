"""What is counted at each node."""

from dataclasses import dataclass, field, replace

from engine.context import NodeFigures
from engine.frame import Stamp


@dataclass
class Counters:
    frames_in: int = 0
    frames_out: int = 0
    """The frames for which it gave a result. For a node without outputs, the frames that it finished."""
    dropped: int = 0
    seconds: float = 0.0
    lane_drops: dict[int, int] = field(default_factory=dict)
    """At a source: the frames that each `latest` branch was too busy for."""
    last: Stamp | None = None
    counts: NodeFigures = field(default_factory=dict)
    gauges: NodeFigures = field(default_factory=dict)
    """`counts`, `gauges` and `set_counts` are the node's own figures, from its context."""
    errors: int = 0
    """Exceptions after which the run went on."""
    age: float = 0.0
    """With a console: the seconds from the last frame's capture until the node had finished it."""
    set_counts: NodeFigures = field(default_factory=dict)
    """Totals that already include the time before a restart."""

    @property
    def totals(self) -> NodeFigures:
        return self.counts | self.set_counts

    def copy(self) -> "Counters":
        """Safe while the node's thread goes on counting."""
        return replace(
            self,
            lane_drops=dict(self.lane_drops),
            counts=dict(self.counts),
            gauges=dict(self.gauges),
            set_counts=dict(self.set_counts),
        )

    def __add__(self, later: "Counters") -> "Counters":
        lanes = self.lane_drops.keys() | later.lane_drops.keys()
        return Counters(
            self.frames_in + later.frames_in,
            self.frames_out + later.frames_out,
            self.dropped + later.dropped,
            self.seconds + later.seconds,
            {lane: self.lane_drops.get(lane, 0) + later.lane_drops.get(lane, 0) for lane in lanes},
            later.last or self.last,
            self.counts | {key: self.counts.get(key, 0) + value for key, value in later.counts.items()},
            later.gauges,
            self.errors + later.errors,
            later.age,
            self.set_counts | later.set_counts,
        )
